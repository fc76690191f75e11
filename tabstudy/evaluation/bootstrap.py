"""Confidence intervals by a cluster bootstrap, corrected for few clusters and for time series."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from tabstudy.evaluation.metric import Metric
from tabstudy.evaluation.outcome import Outcome
from tabstudy.evaluation.sampling_design import SamplingDesign

DRAW_COUNT = 1_000
_MAX_BATCH_CELLS = 400_000  # rows x draws held at once: few enough to stay in the processor's cache
_MAX_SCORES = 40_000  # max rows x classes that `estimate_scores` resamples
_MAX_CLASSES = 20  # caps the divisor of `max_scores`, to keep enough rows per class
_MIN_SAMPLED_CLUSTERS = 200  # overrides the row limit, for a stable variance

# Maps weights of shape (rows, weightings) to values of shape (metrics, weightings).
type Scorer = Callable[[np.ndarray], np.ndarray]
# Builds the scorer of the rows that a boolean mask selects.
type ScorerFactory = Callable[[np.ndarray], Scorer]


@dataclass(frozen=True)
class Estimate:
    """A statistic and its sampling distribution. Estimates from one call are paired."""

    value: float
    draws: np.ndarray  # uncorrected cluster bootstrap replicates
    block_influence: np.ndarray | None  # from the delete-a-block jackknife, for a time series
    design: SamplingDesign
    bounds: tuple[float, float] = (-np.inf, np.inf)  # the statistic's range

    def __sub__(self, other: Self) -> Self:
        influence = self.block_influence
        return replace(
            self,
            value=self.value - other.value,
            draws=self.draws - other.draws,
            block_influence=None if influence is None else influence - other.block_influence,
            bounds=(-np.inf, np.inf),
        )

    @cached_property
    def _corrected_draws(self) -> np.ndarray:
        """The defined draws, rescaled to the design's variance and to Student's quantiles.

        This is the expanded percentile interval, at every level. The result is [NaN] where most
        draws are undefined or the design has too few clusters.
        """
        draws = np.sort(self.draws[~np.isnan(self.draws)])
        if 2 * len(draws) < len(self.draws):
            return np.array([np.nan])
        variance = self.design.adjust_variance(draws.var(), self.block_influence)
        # The offset keeps every level off 0.5, where both quantiles are 0.
        levels = (np.arange(len(draws)) + 0.499) / len(draws)
        scale = stdtrit(variance.degrees_of_freedom, levels) / ndtri(levels)
        scale *= np.sqrt(variance.value / (draws.var() or 1))
        median = np.median(draws)
        return np.asarray(median + (draws - median) * scale)

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% confidence interval, or NaN where there is none."""
        low, high = np.quantile(self._corrected_draws, [0.025, 0.975]).clip(*self.bounds)
        return float(low), float(high)

    @property
    def p_value(self) -> float:
        """The two-sided p-value of the hypothesis that the statistic is 0."""
        draws = self._corrected_draws
        return min(1.0, 2 * (1 - float(max(np.mean(draws > 0), np.mean(draws < 0)))))

    def classify_difference(self, metric: Metric) -> str:
        """Return "better", "worse", "tie" or "undefined", from the interval of a difference."""
        low, high = sorted(metric.sign * end for end in self.interval)
        if np.isnan(low):
            return "undefined"
        if low > 1e-12:
            return "better"
        return "worse" if high < -1e-12 else "tie"


def draw_bootstrap_weights(groups: np.ndarray, seed: int) -> Iterator[np.ndarray]:
    """Yield how often each row is drawn, in batches of shape (rows, draws)."""
    codes, unique_groups = pd.factorize(groups)
    rng, group_count = np.random.default_rng(seed), len(unique_groups)
    batch_size = max(8, _MAX_BATCH_CELLS // len(groups))
    for start in range(0, DRAW_COUNT, batch_size):
        draw_count = min(batch_size, DRAW_COUNT - start)
        drawn_groups = rng.integers(group_count, size=(group_count, draw_count))
        flat_indices = drawn_groups * draw_count + np.arange(draw_count)
        counts = np.bincount(flat_indices.ravel(), minlength=group_count * draw_count)
        yield counts.reshape(group_count, draw_count).astype(float)[codes]


def subsample_groups(
    groups: np.ndarray, max_rows: int, min_groups: int
) -> tuple[np.ndarray, float]:
    """Sample about `max_rows` rows, in at least `min_groups` whole groups.

    A large table is bootstrapped from such a sample, for speed. The standard error falls with the
    square root of the number of groups, so the caller scales the draws by sqrt(fraction).

    Returns:
        The mask of the sampled rows, and the fraction of the groups that were sampled.
    """
    codes, unique_groups = pd.factorize(groups)
    group_count = len(unique_groups)
    groups_within_limit = group_count * max_rows // len(groups)
    sampled_count = min(group_count, max(min_groups, groups_within_limit))
    group_ranks = np.random.default_rng(0).permutation(group_count)
    return group_ranks[codes] < sampled_count, sampled_count / group_count


def estimate_statistics(
    factories: Sequence[ScorerFactory], design: SamplingDesign, max_rows: int, min_clusters: int
) -> list[list[Estimate]]:
    """Estimate each factory's statistics, on the same draws.

    The bootstrap uses about `max_rows` rows, in at least `min_clusters` clusters. The values and
    the jackknife use all rows.
    """
    is_sampled, fraction = subsample_groups(design.cluster_codes, max_rows, min_clusters)
    scorers = [build_scorer(is_sampled) for build_scorer in factories]
    batches = [
        [score(weights) for score in scorers]
        for weights in draw_bootstrap_weights(design.cluster_codes[is_sampled], seed=0)
    ]
    estimates = []
    all_draws = np.concatenate(batches, axis=2)
    for build_scorer, score_sample, draws in zip(factories, scorers, all_draws, strict=True):
        score = score_sample if fraction == 1 else build_scorer(np.ones_like(is_sampled))
        values = score(np.ones((len(is_sampled), 1)))
        if fraction < 1:
            sample_values = score_sample(np.ones((is_sampled.sum(), 1)))
            draws = values + (draws - sample_values) * np.sqrt(fraction)
        blocks = design.block_codes
        influence = None if blocks is None else _compute_block_influence(score, values, blocks)
        estimates.append(
            [
                Estimate(
                    float(value), draws[i], None if influence is None else influence[i], design
                )
                for i, value in enumerate(values[:, 0])
            ]
        )
    return estimates


def _compute_block_influence(score: Scorer, values: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    """Compute each block's contribution to the error of `values`, by leaving the block out."""
    shares = np.bincount(blocks) / len(blocks)
    batch_count = min(len(shares), 1 + len(shares) * len(blocks) // _MAX_BATCH_CELLS)
    jackknife_values = [
        score((blocks[:, None] != omitted).astype(float))
        for omitted in np.array_split(np.arange(len(shares)), batch_count)
    ]
    return np.nan_to_num((values - np.hstack(jackknife_values)) * (1 - shares))


def estimate_scores(
    outcomes: Mapping[str, Outcome],
    metrics: Mapping[str, Metric],
    design: SamplingDesign,
    max_scores: int = _MAX_SCORES,
) -> dict[tuple[str, str], Estimate]:
    """Estimate each metric of each outcome, keyed by both names. The outcomes share their rows."""

    def build_scorer(outcome: Outcome, mask: np.ndarray) -> Scorer:
        subset = outcome.take(mask)
        return lambda weights: np.array(
            [m.evaluate_draws(subset, weights) for m in metrics.values()]
        )

    class_count = np.clip(next(iter(outcomes.values())).scores.shape[1], 2, _MAX_CLASSES)
    estimates = estimate_statistics(
        [partial(build_scorer, outcome) for outcome in outcomes.values()],
        design,
        int(max_scores // class_count),
        _MIN_SAMPLED_CLUSTERS,
    )
    return {
        (outcome_name, metric_name): replace(estimate, bounds=metrics[metric_name].bounds)
        for outcome_name, by_metric in zip(outcomes, estimates, strict=True)
        for metric_name, estimate in zip(metrics, by_metric, strict=True)
    }


def compute_wilson_interval(successes: int, total: int) -> tuple[float, float]:
    """Return Wilson's 95% score interval of the proportion `successes / total`."""
    if total == 0:
        return np.nan, np.nan
    z = 1.959963984540054
    half_width = z * np.sqrt(successes * (total - successes) / total + z**2 / 4)
    return (successes + z**2 / 2 - half_width) / (total + z**2), (
        successes + z**2 / 2 + half_width
    ) / (total + z**2)
