"""Test whether two models differ significantly, in one metric or in all that a study lists."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
from scipy.special import stdtr

from tabstudy.core.markdown import format_score
from tabstudy.evaluation.bootstrap import Scorer, estimate_statistics
from tabstudy.evaluation.metric import Metric
from tabstudy.evaluation.outcome import Outcome
from tabstudy.evaluation.sampling_design import MIN_CLUSTERS, SamplingDesign
from tabstudy.evaluation.scoring import ScoredPredictions

SIGNIFICANCE_LEVEL = 0.05
_MAX_BOOTSTRAP_ROWS = 60_000  # exceeded only to reach _MIN_BOOTSTRAP_GROUPS
_MIN_BOOTSTRAP_GROUPS = 2_000
_ROUNDING_TOLERANCE = 1e-12  # a smaller difference is floating-point error

OutcomePairs = Sequence[tuple[Outcome, Outcome]]  # before and after, for each fold


@dataclass(frozen=True)
class Comparison:
    """The difference in one metric, with its 95% confidence interval and verdict."""

    difference: float  # after minus before, in the metric's own units
    low: float
    high: float
    verdict: Literal["better", "worse", "noise", "unchanged", "not comparable"]
    reason: str = ""  # for a verdict that the interval does not explain

    @property
    def change(self) -> str:
        difference, low, high = (
            format_score(v, "+") for v in (self.difference, self.low, self.high)
        )
        return difference if np.isnan(self.low) else f"{difference} ({low} to {high})"


def compare_on_metric(
    before: ScoredPredictions, after: ScoredPredictions, metric: Metric
) -> Comparison:
    """Compare two models on one metric. See `compare_on_metrics`."""
    return compare_on_metrics(before, after, {"": metric})[""]


def compare_on_metrics(
    before: ScoredPredictions, after: ScoredPredictions, metrics: Mapping[str, Metric]
) -> dict[str, Comparison]:
    """Compare two models' out-of-fold predictions of the same rows, with Holm's correction.

    The bootstrap measures sampling variance but not training variance, so alone it would often find
    a change of seed significant. The corrected t-test on the folds must therefore agree, unless the
    scores are equal and only the decision changed: one fit has no training variance.
    """
    predictions = after.predictions
    design = SamplingDesign.from_rows(predictions.rows, predictions.forward)
    design = design.take(np.concatenate(predictions.folds))
    pairs = list(zip(before.folds, after.folds, strict=True))
    is_same_fit = np.allclose(
        before.predictions.scores, after.predictions.scores, 1e-9, _ROUNDING_TOLERANCE
    )
    return _compare_pairs(pairs, design, metrics, test_folds=not is_same_fit)


def compare_fitted_models(
    before: Outcome, after: Outcome, design: SamplingDesign, metrics: Mapping[str, Metric]
) -> dict[str, Comparison]:
    """Compare two saved models on new rows. Neither is refitted, so only the rows vary."""
    return _compare_pairs([(before, after)], design, metrics, test_folds=False)


def _compare_pairs(
    pairs: OutcomePairs, design: SamplingDesign, metrics: Mapping[str, Metric], test_folds: bool
) -> dict[str, Comparison]:
    """Return each metric's comparison. With `test_folds`, the t-test on the folds must agree."""
    factory = partial(_build_difference_scorer, pairs, list(metrics.values()))
    (differences,) = estimate_statistics(
        [factory], design, _MAX_BOOTSTRAP_ROWS, _MIN_BOOTSTRAP_GROUPS
    )
    estimates = dict(zip(metrics, differences, strict=True))
    # By metric: a row for each fold, with the score before and the score after.
    scores = {
        name: np.array([[metric(outcome) for outcome in pair] for pair in pairs])
        for name, metric in metrics.items()
    }
    fold_differences = {
        name: fold_scores[:, 1] - fold_scores[:, 0] for name, fold_scores in scores.items()
    }
    p_values = {name: estimates[name].p_value for name in metrics}
    if test_folds:
        p_values = {
            name: max(p_values[name], _compute_fold_p_value(fold_differences[name]))
            for name in metrics
        }
    corrected_p_values = apply_holm_correction(p_values)

    comparisons = {}
    for name, metric in metrics.items():
        difference, (low, high) = estimates[name].value, estimates[name].interval
        statistics = difference, low, high
        had_scores, has_scores = ~np.isnan(scores[name]).all(axis=0)
        if had_scores and not has_scores:
            comparisons[name] = Comparison(*statistics, "worse", "it had a score, and now has none")
        elif np.isnan(difference):
            comparisons[name] = Comparison(*statistics, "not comparable")
        elif not (np.abs([difference, *estimates[name].draws]) > _ROUNDING_TOLERANCE).any():
            comparisons[name] = Comparison(0.0, 0.0, 0.0, "unchanged")
        elif design.cluster_count < MIN_CLUSTERS:
            reason = f"a verdict needs {MIN_CLUSTERS} groups, and there are {design.cluster_count}"
            comparisons[name] = Comparison(*statistics, "not comparable", reason)
        elif not (low > _ROUNDING_TOLERANCE or high < -_ROUNDING_TOLERANCE):
            comparisons[name] = Comparison(*statistics, "noise")
        elif corrected_p_values[name] < SIGNIFICANCE_LEVEL:
            is_better = metric.sign * difference > 0
            comparisons[name] = Comparison(*statistics, "better" if is_better else "worse")
        elif test_folds and not is_significant_across_folds(fold_differences[name]):
            comparisons[name] = Comparison(
                *statistics, "noise", _describe_fold_disagreement(fold_differences[name])
            )
        else:
            reason = (
                f"the interval excludes zero, but p = {p_values[name]:.3f} is "
                f"{corrected_p_values[name]:.3f} after Holm's correction for {len(metrics)} metrics"
            )
            comparisons[name] = Comparison(*statistics, "noise", reason)
    return comparisons


def _build_difference_scorer(
    pairs: OutcomePairs, metrics: Sequence[Metric], mask: np.ndarray
) -> Scorer:
    """Build the scorer of each metric's mean difference over the folds, on the rows of `mask`."""
    subsets = [
        (before.take(fold_mask), after.take(fold_mask))
        for (before, after), fold_mask in zip(pairs, _split_by_fold(mask, pairs), strict=True)
        if fold_mask.any()
    ]

    def score_differences(weights: np.ndarray) -> np.ndarray:
        parts = list(zip(subsets, _split_by_fold(weights, subsets), strict=True))
        differences = np.array(
            [
                [
                    metric.evaluate_draws(after, w) - metric.evaluate_draws(before, w)
                    for metric in metrics
                ]
                for (before, after), w in parts
            ]
        )
        # A fold counts by the share of its rows that a weighting keeps, so that the variance
        # includes the differences between the folds.
        shares = np.array([w.mean(axis=0) for _, w in parts])[:, None] * ~np.isnan(differences)
        with np.errstate(invalid="ignore"):
            return np.asarray(np.nansum(differences * shares, axis=0) / shares.sum(axis=0))

    return score_differences


def _split_by_fold(values: np.ndarray, pairs: OutcomePairs) -> list[np.ndarray]:
    return np.split(values, np.cumsum([len(new.truth) for _, new in pairs])[:-1])


def _compute_fold_p_value(differences: np.ndarray) -> float:
    """Return the two-sided p-value of the corrected resampled t-test on the folds' `differences`.

    For k folds the variance of the mean is (1 / k + 1 / (k - 1)) * s², which allows for their
    shared training rows (Nadeau and Bengio, "Inference for the generalization error", 2003).
    """
    defined = differences[~np.isnan(differences)]
    fold_count = len(defined)
    if fold_count < 2:
        return 1.0
    standard_error = np.sqrt((1 / fold_count + 1 / (fold_count - 1)) * defined.var(ddof=1))
    return float(
        2 * stdtr(fold_count - 1, -abs(defined.mean()) / (standard_error + _ROUNDING_TOLERANCE))
    )


def is_significant_across_folds(differences: np.ndarray) -> bool:
    return _compute_fold_p_value(differences) < SIGNIFICANCE_LEVEL


def _describe_fold_disagreement(differences: np.ndarray) -> str:
    defined = differences[~np.isnan(differences)]
    if len(defined) < 2:
        return "the interval excludes zero, but one fold cannot show the training variance"
    return (
        f"the interval excludes zero, but over the {len(defined)} folds the change runs from "
        f"{format_score(defined.min(), '+')} to {format_score(defined.max(), '+')}, which training "
        f"variance could cause (p = {_compute_fold_p_value(defined):.2f})"
    )


def apply_holm_correction(p_values: Mapping[str, float]) -> dict[str, float]:
    """Adjust `p_values` by the Holm-Bonferroni method, which bounds the family-wise error rate."""
    corrected, running_max = {}, 0.0
    for rank, name in enumerate(sorted(p_values, key=lambda name: p_values[name])):
        running_max = max(running_max, (len(p_values) - rank) * p_values[name])
        corrected[name] = min(running_max, 1.0)
    return corrected
