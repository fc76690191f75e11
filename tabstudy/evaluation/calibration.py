"""Probability calibration by Platt scaling, for any number of classes.

The calibrated probabilities are softmax(slope * logits + offsets).
"""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from tabstudy.core.task import Output
from tabstudy.evaluation.outcome import Outcome

_MIN_PROBABILITY = 1e-12  # a probability of 0, as a tree gives, has no logarithm
_MIN_SLOPE = 0.01  # so that calibration keeps the order of the scores
_PRIOR_ROWS = 1.0  # the strength of the L2 penalty towards the identity, in rows


def compute_logits(scores: np.ndarray, output: Output) -> np.ndarray:
    """Convert probabilities or margins of shape (rows, classes) to logits."""
    if output == "probability":
        return np.log(scores.clip(_MIN_PROBABILITY))
    return scores / 2 if scores.shape[1] == 2 else scores  # two classes hold the margin twice


def compute_probabilities(
    logits: np.ndarray, slope: float = 1.0, offsets: list[float] | float = 0.0
) -> np.ndarray:
    """Return softmax(slope * logits + offsets), of shape (rows, classes)."""
    scaled = slope * logits + offsets
    odds = np.exp(scaled - scaled.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def convert_for_blending(scores: np.ndarray, output: Output) -> np.ndarray:
    """Return scores that can be averaged, by converting margins to probabilities."""
    return compute_probabilities(compute_logits(scores, output)) if output == "margin" else scores


def fit_platt_scaling(outcome: Outcome) -> tuple[float, list[float]]:
    """Return the slope and the per-class offsets that minimize the penalized log loss.

    The penalty is `_PRIOR_ROWS * |parameters - identity|² / 2`, where the identity has a slope of
    1 and offsets of 0. With no rows, the result is the identity.
    """
    row_count, class_count = outcome.scores.shape
    if row_count == 0:
        return 1.0, [0.0] * class_count
    inputs = compute_logits(outcome.scores, outcome.output)
    inputs = np.asfortranarray((inputs - inputs.max(axis=1, keepdims=True)).clip(-50))
    weights = (
        np.ones(row_count) if outcome.weights is None else outcome.weights / outcome.weights.mean()
    )
    truth = np.asfortranarray(np.eye(class_count)[outcome.truth] * weights[:, None])
    identity = np.append(1.0, np.zeros(class_count))

    def compute_loss_and_gradient(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        log_probabilities = log_softmax(parameters[0] * inputs + parameters[1:], axis=1)
        errors, deviation = (
            np.exp(log_probabilities) * weights[:, None] - truth,
            parameters - identity,
        )
        gradient = np.append((errors * inputs).sum(), errors.sum(axis=0)) + _PRIOR_ROWS * deviation
        return (
            _PRIOR_ROWS * deviation @ deviation / 2 - (truth * log_probabilities).sum()
        ) / row_count, gradient / row_count

    bounds = [(_MIN_SLOPE, None), *[(None, None)] * class_count]
    slope, *offsets = (
        minimize(compute_loss_and_gradient, identity, jac=True, bounds=bounds).x.round(4).tolist()
    )
    return slope, offsets
