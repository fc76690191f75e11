"""Compute a model's cross-validation and test scores, and rank models by the former."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from tabstudy.core import paths
from tabstudy.core.predictions import USER_COLUMN_PREFIX, Predictions
from tabstudy.core.table import Table
from tabstudy.core.task import Decision, Output, Task
from tabstudy.evaluation.metric import Metric
from tabstudy.evaluation.metrics import average_defined, build_metrics
from tabstudy.evaluation.outcome import Outcome


@dataclass(frozen=True)
class ScoredPredictions:
    """A model's predictions. `decision` applies only where they hold no decided labels."""

    predictions: Predictions
    decision: Decision = Decision()

    @classmethod
    def load(cls, directory: Path) -> Self:
        """Load it from a model's `directory` in data/evaluated."""
        return cls(Predictions.load(directory / paths.PREDICTIONS))

    def select_outcome(self, indices: np.ndarray) -> Outcome:
        """Return the outcome of the rows at `indices`."""
        predictions = self.predictions
        renames = {
            n: n.removeprefix(USER_COLUMN_PREFIX)
            for n in predictions.rows
            if n.startswith(USER_COLUMN_PREFIX)
        }
        columns = (
            predictions.rows[list(renames)].rename(columns=renames).iloc[indices]
            if renames
            else None
        )
        return Outcome(
            predictions.target[indices],
            predictions.scores[indices],
            predictions.output,
            self.decision.compute_factors(predictions.classes),
            weights=None if predictions.weights is None else predictions.weights[indices],
            decided_classes=None if predictions.decided is None else predictions.decided[indices],
            columns=columns,
        )

    @cached_property
    def folds(self) -> list[Outcome]:
        folds = [self.select_outcome(indices) for indices in self.predictions.folds]
        if self.predictions.forward and not self.predictions.classes:
            return _pool_variance(folds)
        return folds

    @cached_property
    def test(self) -> Outcome:
        return self.select_outcome(self.predictions.test_indices)

    def compute_rank_key(self, metric: Metric) -> tuple[int, float]:
        """Return the key that sorts models from best to worst.

        It is the number of folds on which `metric` is undefined for this model but not for a
        perfect one, and then the mean score, signed so that lower is better.
        """
        scores = [metric(replace(fold)) for fold in self.folds]  # copies free their caches
        undefined = [f for f, score in zip(self.folds, scores, strict=True) if math.isnan(score)]
        undefined_count = sum(
            not math.isnan(metric(_build_perfect_outcome(fold))) for fold in undefined
        )
        mean = float(average_defined(scores))
        return undefined_count, math.inf if math.isnan(mean) else -metric.sign * mean

    def compute_cv_score(self, metric: Metric) -> float:
        """Return the mean of `metric` over the folds.

        A fold that no model could score is skipped. Any other fold without a score makes the
        result NaN, so that models are compared on the same rows.
        """
        undefined_count, loss = self.compute_rank_key(metric)
        return math.nan if undefined_count or math.isinf(loss) else -metric.sign * loss

    def compute_scores(self, task: Task) -> dict[str, dict[str, float]]:
        """Return the rounded "cv" and "test" scores, as a metric file holds them."""
        metrics = build_metrics(task)
        return {
            "cv": _round_defined_scores(
                {name: self.compute_cv_score(metrics[name]) for name in task.metrics}
            ),
            "test": _round_defined_scores(
                {name: metrics[name](self.test) for name in task.metrics}
            ),
        }


def _pool_variance(folds: list[Outcome]) -> list[Outcome]:
    """Give R² one denominator, so that its mean over the folds is the R² of all their rows.

    One period's variance can be near 0, and that fold would then decide the champion.
    """
    weights = [np.ones(len(f.truth)) if f.weights is None else f.weights for f in folds]
    truth, row_weights = np.concatenate([fold.truth for fold in folds]), np.concatenate(weights)
    sum_of_squares = row_weights @ (truth - np.average(truth, weights=row_weights)) ** 2
    return [
        replace(fold, variance=sum_of_squares / len(folds) / fold_weights.sum())
        for fold, fold_weights in zip(folds, weights, strict=True)
    ]


def _build_perfect_outcome(fold: Outcome) -> Outcome:
    if fold.output == "value":
        return replace(fold, scores=fold.truth[:, None])
    scores = np.eye(fold.scores.shape[1])[fold.truth]
    return replace(fold, scores=scores, output="probability", decided_classes=fold.truth)


def _round_defined_scores(scores: Mapping[str, float]) -> dict[str, float]:
    return {
        name: round_score(name, value) for name, value in scores.items() if not math.isnan(value)
    }


def round_score(metric: str, value: float) -> float:
    """Round to four decimals, or to four significant digits where that is finer.

    Below 1e-12 a score is floating-point noise, unless it is in the unit of the target.
    """
    value = round(value, 4) if abs(value) >= 0.1 else float(f"{value:.4g}")
    return (value if metric in ("rmse", "mae") else round(value, 12)) + 0.0  # never -0.0


def rank_models(task: Task, models: Mapping[str, ScoredPredictions]) -> list[str]:
    """Return the models that have a score for the primary metric, best cross-validation first.

    Ties are broken by name, but against the blend, which costs more to fit and to serve.
    """
    metric = build_metrics(task)[task.metrics[0]]
    # Copies, so that the folds of all the models are not cached at once.
    ranks = {name: replace(scored).compute_rank_key(metric) for name, scored in models.items()}
    losses = {name: float(f"{loss:.10g}") for name, (_, loss) in ranks.items()}  # in any unit
    return sorted(
        (name for name in ranks if not math.isinf(ranks[name][1])),
        key=lambda name: (ranks[name][0], losses[name], name == paths.BLEND, name),
    )


def list_custom_metric_columns(task: Task) -> list[str]:
    """Return the columns of the table that the custom metrics read."""
    metrics = build_metrics(task)
    return [column for name in task.metrics for column in metrics[name].columns]


def add_custom_metric_columns(predictions: Predictions, table: Table, task: Task) -> Predictions:
    """Return `predictions` with the columns of `table` that the custom metrics read."""
    names = list_custom_metric_columns(task)
    if not names:
        return predictions
    indices = predictions.find_table_indices(table)
    columns = {USER_COLUMN_PREFIX + name: table.columns[name].array[indices] for name in names}
    return replace(predictions, rows=predictions.rows.assign(**columns))


def build_outcome(table: Table, scores: np.ndarray, output: Output, decision: Decision) -> Outcome:
    """Return the outcome of a predictor's `scores` for the rows of `table`."""
    factors = decision.compute_factors(table.classes)
    return Outcome(table.target, scores, output, factors, table.weights, columns=table.columns)
