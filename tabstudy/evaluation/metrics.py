"""Every metric, for any task, under many weightings of the rows at once.

A weighting is a column of `weights`: the rows' own weights, times a bootstrap draw's counts.
A metric that is undefined comes out as NaN.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from tabstudy.core.task import Task
from tabstudy.evaluation.custom_metrics import load_custom_metric
from tabstudy.evaluation.metric import Metric, MetricComputation
from tabstudy.evaluation.outcome import Outcome


def average_defined(values: np.ndarray | Sequence[np.ndarray] | Sequence[float]) -> np.ndarray:
    """Return the mean over axis 0 of the values that are not NaN, or NaN if there are none."""
    values = np.asarray(values)
    with np.errstate(invalid="ignore"):
        return np.asarray(np.nansum(values, axis=0) / np.sum(~np.isnan(values), axis=0))


def _compute_mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.asarray(values @ weights / weights.sum(axis=0))


def _compute_absolute_errors(outcome: Outcome) -> np.ndarray:
    return np.asarray(np.abs(outcome.truth - outcome.decided))


def _compute_r2(outcome: Outcome, weights: np.ndarray) -> np.ndarray:
    if outcome.variance is not None:
        return 1 - _compute_mean(_compute_absolute_errors(outcome) ** 2, weights) / outcome.variance
    centred = outcome.truth - outcome.truth.mean()
    mean_square = _compute_mean(centred**2, weights)
    variance = mean_square - _compute_mean(centred, weights) ** 2
    return np.where(
        variance > 1e-12 * mean_square,
        1 - _compute_mean(_compute_absolute_errors(outcome) ** 2, weights) / variance,
        np.nan,
    )


def _compute_rmsle(outcome: Outcome, weights: np.ndarray) -> np.ndarray:
    """Compute RMSLE. A negative prediction counts as 0, and a negative target makes it NaN."""
    truth = np.where(outcome.truth < 0, np.nan, outcome.truth)
    errors = np.log1p(truth) - np.log1p(outcome.decided.clip(0))
    return np.asarray(np.sqrt(_compute_mean(errors**2, weights)))


def _compute_cost(costs: np.ndarray, outcome: Outcome, weights: np.ndarray) -> np.ndarray:
    return _compute_mean(costs[outcome.truth] * (outcome.decided != outcome.truth), weights)


def _compute_log_loss(outcome: Outcome, weights: np.ndarray) -> np.ndarray:
    probabilities = outcome.scores[np.arange(len(outcome.truth)), outcome.truth]
    return _compute_mean(-np.log(np.maximum(probabilities, np.finfo(float).eps)), weights)


def _compute_brier_score(outcome: Outcome, weights: np.ndarray) -> np.ndarray:
    class_count = outcome.scores.shape[1]
    squares = ((outcome.scores - np.eye(class_count)[outcome.truth]) ** 2).sum(axis=1)
    return _compute_mean(squares / 2 if class_count == 2 else squares, weights)


def _compute_roc_auc(outcome: Outcome, weights: np.ndarray) -> np.ndarray:
    """Compute the macro-averaged one-vs-rest ROC AUC. Tied scores count as half."""
    areas = [
        np.einsum("td,td->d", negatives, positives.cumsum(axis=0) - positives / 2)
        / (positives.sum(axis=0) * negatives.sum(axis=0))
        for positives, negatives in outcome.count_by_threshold(weights)
    ]
    return average_defined(areas)


def _compute_average_precision(outcome: Outcome, weights: np.ndarray) -> np.ndarray:
    areas = []
    for positives, negatives in outcome.count_by_threshold(weights):
        precision = positives.cumsum(axis=0) / np.maximum(
            (positives + negatives).cumsum(axis=0), 1e-300
        )
        areas.append(np.einsum("td,td->d", positives, precision) / positives.sum(axis=0))
    return average_defined(areas)


# Each rate, from a class's weighted counts: true positives (tp), actual, predicted and all rows.
_RATES: dict[str, Callable[..., np.ndarray]] = {
    "precision": lambda tp, actual, predicted, total: tp / predicted,
    "recall": lambda tp, actual, predicted, total: tp / actual,
    "f1": lambda tp, actual, predicted, total: 2 * tp / (actual + predicted),
    "specificity": lambda tp, actual, predicted, total: 1 - (predicted - tp) / (total - actual),
}


def _compute_rate(
    rate_name: str, average: int | str, outcome: Outcome, weights: np.ndarray
) -> np.ndarray:
    """Compute one of _RATES. `average` is a class index, "macro" or "weighted"."""
    counts = outcome.compute_confusion(weights)
    actual, predicted = counts.sum(axis=1), counts.sum(axis=0)
    rates = _RATES[rate_name](np.einsum("ccd->cd", counts), actual, predicted, actual.sum(axis=0))
    if isinstance(average, int):
        return np.asarray(rates[average])
    # A class that is in the rows makes the average undefined if its own rate is.
    class_weights = actual if average == "weighted" else (actual > 0) | ~np.isnan(rates)
    return np.asarray(
        np.where(class_weights > 0, rates * class_weights, 0).sum(axis=0)
        / class_weights.sum(axis=0)
    )


def _define_loss(compute: MetricComputation, needs_probabilities: bool = False) -> Metric:
    return Metric(compute, sign=-1, needs_probabilities=needs_probabilities, bounds=(0, np.inf))


def _define_proportion(compute: MetricComputation, uses_decision: bool = False) -> Metric:
    return Metric(compute, depends_on_decision=uses_decision, bounds=(0, 1))


_REGRESSION = {
    "r2": Metric(_compute_r2, bounds=(-np.inf, 1)),
    "rmse": _define_loss(
        lambda outcome, weights: np.sqrt(
            _compute_mean(_compute_absolute_errors(outcome) ** 2, weights)
        )
    ),
    "mae": _define_loss(
        lambda outcome, weights: _compute_mean(_compute_absolute_errors(outcome), weights)
    ),
    "rmsle": _define_loss(_compute_rmsle),
    "mape": _define_loss(
        lambda outcome, weights: _compute_mean(
            _compute_absolute_errors(outcome) / np.abs(outcome.truth), weights
        )
    ),
}
_CLASSIFICATION = {
    "accuracy": _define_proportion(
        lambda outcome, weights: _compute_mean(outcome.truth == outcome.decided, weights),
        uses_decision=True,
    ),
    "balanced_accuracy": _define_proportion(
        partial(_compute_rate, "recall", "macro"), uses_decision=True
    ),
    "roc_auc": _define_proportion(_compute_roc_auc),
    "average_precision": _define_proportion(_compute_average_precision),
    "log_loss": _define_loss(_compute_log_loss, needs_probabilities=True),
    "brier": _define_loss(_compute_brier_score, needs_probabilities=True),
}


def build_metrics(task: Task) -> dict[str, Metric]:
    """Return the built-in metrics of `task` and the custom ones that it lists, by name."""
    metrics = _build_classification_metrics(task) if task.is_classification else dict(_REGRESSION)
    for name in task.metrics:
        if name not in metrics and (user_metric := load_custom_metric(name, task.classes)):
            metrics[name] = user_metric
    return metrics


def _build_classification_metrics(task: Task) -> dict[str, Metric]:
    suffixes: dict[str, int | str] = {"": 1} if len(task.classes) == 2 else {}
    suffixes |= {f"_{label}": index for index, label in enumerate(task.classes)}
    suffixes |= {"_macro": "macro", "_weighted": "weighted"}
    metrics = _CLASSIFICATION | {
        rate + suffix: _define_proportion(partial(_compute_rate, rate, average), uses_decision=True)
        for suffix, average in suffixes.items()
        for rate in _RATES
    }
    if task.decision.costs:
        costs = np.array([task.decision.costs.get(label, 1.0) for label in task.classes])
        metrics["cost"] = Metric(
            partial(_compute_cost, costs), sign=-1, depends_on_decision=True, bounds=(0, np.inf)
        )
    return metrics
