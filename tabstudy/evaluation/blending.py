"""Learn a blend's weights by greedy ensemble selection on out-of-fold loss.

Reference: Caruana et al., "Ensemble selection from libraries of models", ICML 2004.
"""

from collections.abc import Callable, Sequence

import numpy as np

from tabstudy.core.task import Task

LossFunction = Callable[[np.ndarray], np.ndarray]

_SELECTION_STEP_COUNT = 25
_MIN_RELATIVE_GAIN = 0.0003  # the fraction of the loss that a member must save to be kept
_PENALTY_ROWS = 10  # the strength of the L2 penalty on the weights, in rows
_EPSILON = 1e-9
_PRODUCT_LENGTH = 16  # _EPSILON ** _PRODUCT_LENGTH does not underflow a float


def blend_scores(scores: Sequence[np.ndarray], weights: Sequence[float]) -> np.ndarray:
    """Return the weighted sum of the members' `scores`, skipping members with a weight of 0."""
    terms = [weight * member for member, weight in zip(scores, weights, strict=True) if weight]
    return np.asarray(sum(terms))


def learn_weights(
    scores: Sequence[np.ndarray], truth: np.ndarray, row_weights: np.ndarray | None, task: Task
) -> list[float]:
    """Return the members' weights, which are non-negative and sum to 1.

    Each step adds, with replacement, the member that minimizes
    `loss(w) * (1 + _PENALTY_ROWS * sum(w²) / row_count)`. Members that save less than
    _MIN_RELATIVE_GAIN of that are then pruned. With no rows, the weights are equal.

    Args:
        scores: Each member's out-of-fold scores, of shape (rows, classes) or (rows, 1).
        truth: The target values or class indices, of shape (rows,).
        row_weights: The row weights, or None if they are equal.
        task: Selects the loss.
    """
    if len(truth) == 0 or len(scores) == 1:
        return [1 / len(scores)] * len(scores)
    # Each row's one score that the loss reads: its value, or its true class's probability.
    column = truth if task.is_classification else 0
    member_scores = np.array([member[np.arange(len(truth)), column] for member in scores])
    compute_mean_losses = _build_mean_loss(member_scores, truth, row_weights, task)

    def compute_penalized_losses(blend_weights: np.ndarray) -> np.ndarray:
        """Penalize uneven weights, since with few rows sampling variance can favour one member."""
        return np.asarray(
            compute_mean_losses(blend_weights)
            * (1 + _PENALTY_ROWS * (blend_weights**2).sum(axis=1) / len(truth))
        )

    selection_counts, identity = np.zeros(len(member_scores)), np.eye(len(member_scores))
    best_weights, min_loss = selection_counts, np.inf
    for step in range(1, _SELECTION_STEP_COUNT + 1):
        losses = compute_penalized_losses((selection_counts + identity) / step)
        best_index = int(np.argmin(losses))
        selection_counts = selection_counts + identity[best_index]
        if losses[best_index] < min_loss:
            best_weights, min_loss = selection_counts / step, losses[best_index]

    # A member with a negligible gain would only slow the final fit and every prediction.
    while np.count_nonzero(best_weights) > 1:
        pruned_weights = (best_weights * (1 - identity))[best_weights > 0]
        pruned_weights /= pruned_weights.sum(axis=1, keepdims=True)
        losses = compute_penalized_losses(pruned_weights)
        if losses.min() > min_loss * (1 + _MIN_RELATIVE_GAIN):
            break
        best_weights = pruned_weights[np.argmin(losses)]
    return list(best_weights.tolist())


def _build_mean_loss(
    member_scores: np.ndarray, truth: np.ndarray, row_weights: np.ndarray | None, task: Task
) -> LossFunction:
    """Build the function from weights of shape (blends, members) to each blend's mean loss."""
    if row_weights is not None or not task.is_classification:
        compute_row_losses = _build_row_loss(truth, task)
        return lambda blend_weights: np.average(
            compute_row_losses(blend_weights @ member_scores), axis=1, weights=row_weights
        )
    # Logarithms would take most of the time, so probabilities are multiplied in groups first.
    padding = ((0, 0), (0, -len(truth) % _PRODUCT_LENGTH))
    member_scores = np.pad(member_scores.clip(_EPSILON), padding, constant_values=1)

    def compute_log_losses(blend_weights: np.ndarray) -> np.ndarray:
        products = (
            (blend_weights @ member_scores)
            .reshape(len(blend_weights), _PRODUCT_LENGTH, -1)
            .prod(axis=1)
        )
        return np.asarray(-np.log(products).sum(axis=1) / len(truth))

    return compute_log_losses


def _build_row_loss(truth: np.ndarray, task: Task) -> LossFunction:
    """Build the per-row loss: log loss, or for regression the error of the primary metric."""
    primary_metric = task.metrics[0] if task.metrics else ""
    if task.is_classification:
        return lambda blended: -np.log(blended.clip(_EPSILON))
    if primary_metric == "mae":
        return lambda blended: np.abs(blended - truth)
    if primary_metric == "mape":
        return lambda blended: np.abs(blended - truth) / np.abs(truth).clip(_EPSILON)
    if primary_metric == "rmsle":
        return lambda blended: (np.log1p(blended.clip(0)) - np.log1p(truth.clip(0))) ** 2
    return lambda blended: (blended - truth) ** 2
