"""Learn the decision threshold that turns a probability into a label."""

from dataclasses import replace

import numpy as np

from tabstudy.core.errors import ConfigError
from tabstudy.core.task import Decision, Task
from tabstudy.evaluation.metric import Metric
from tabstudy.evaluation.metrics import build_metrics
from tabstudy.evaluation.outcome import Outcome

_GRID_SIZE = 20  # thresholds tried in each of two rounds


def get_threshold_metric(task: Task) -> Metric:
    """Return the first of the study's metrics that depends on the threshold."""
    metrics = build_metrics(task)
    for name in task.metrics:
        if metrics[name].depends_on_decision:
            return metrics[name]
    raise ConfigError(
        "decision.threshold: auto needs a metric that depends on the threshold, such as f1, "
        f"accuracy or cost; got {list(task.metrics)}."
    )


def learn_decision(outcome: Outcome, task: Task) -> Decision:
    """Return the study's decision, with `threshold: auto` resolved on the rows of `outcome`."""
    if task.decision.threshold != "auto":
        return task.decision
    threshold = _search_threshold(outcome, get_threshold_metric(task))
    return task.decision.model_copy(update={"threshold": threshold})


def _search_threshold(outcome: Outcome, metric: Metric) -> float | None:
    """Search a coarse and then a fine grid. Return None if the rows hold only one class."""
    scores = outcome.scores[:, 1]
    if len(np.unique(outcome.truth)) < 2:
        return None

    def find_best_index(thresholds: np.ndarray) -> int:
        values = [
            metric(replace(outcome, factors=[t, 1 - t], decided_classes=None)) for t in thresholds
        ]
        losses = np.nan_to_num(-metric.sign * np.array(values), nan=np.inf)
        return int(np.lexsort((np.abs(thresholds - 0.5), losses))[0])  # a tie goes towards 0.5

    def normalize_thresholds(thresholds: np.ndarray) -> np.ndarray:
        return np.unique(thresholds.round(6).clip(1e-6, 1 - 1e-6))

    # The quantiles of each class, so that a rare class's range is tried as closely as the other's.
    levels = np.linspace(0, 1, _GRID_SIZE + 1)
    by_class = [np.quantile(scores[outcome.truth == label], levels) for label in (0, 1)]
    coarse = normalize_thresholds(np.concatenate([*by_class, [0, 0.5]]))
    best_index = find_best_index(coarse)
    neighborhood = np.linspace(
        coarse[max(best_index - 1, 0)], coarse[min(best_index + 1, len(coarse) - 1)], _GRID_SIZE
    )
    fine = normalize_thresholds(np.append(neighborhood, coarse[best_index]))
    return float(fine[find_best_index(fine)])
