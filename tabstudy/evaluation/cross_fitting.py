"""Cross-fit the post-processing of the models: blend weights, calibration and the decision.

Each fold's rows get what was learned from the folds that its models were trained on, which with a
time split are the earlier ones. The test rows and the saved model get what was learned from all.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tabstudy.core.predictions import Predictions
from tabstudy.core.section import Section
from tabstudy.core.task import Decision, Task
from tabstudy.evaluation import blending, calibration, decisions
from tabstudy.evaluation.outcome import apply_decision
from tabstudy.evaluation.scoring import ScoredPredictions

_MAX_SCORES = 400_000  # rows times classes to learn from: ample for so few parameters


class Calibration(Section):
    """The parameters of Platt scaling."""

    slope: float
    offsets: list[float]


class PostProcessing(Section):
    """The learned steps from the members' scores to a decision."""

    weights: dict[str, float]  # by member. A single model is its own only member.
    calibration: Calibration | None = None
    decision: Decision = Decision()  # with `threshold: auto` resolved to a number


@dataclass(frozen=True)
class CrossFitResult:
    """The cross-fitted predictions, and the post-processing that the saved model gets."""

    post_processing: PostProcessing  # from all folds
    scored: ScoredPredictions
    weights: list[dict[str, float]]  # for each fold, and then for the test rows


def cross_fit(
    members: Mapping[str, Predictions],
    train_indices: Sequence[np.ndarray],
    task: Task,
    calibrate: bool,
    weights: list[dict[str, float]] | None = None,
) -> CrossFitResult:
    """Blend, calibrate and decide each fold's rows with parameters learned on other folds.

    Args:
        members: The out-of-fold and test predictions of each member, on the same rows.
        train_indices: For each fold, the indices of the predictions that it may learn from.
        task: The classes, metrics and decision settings.
        calibrate: Whether to apply Platt scaling.
        weights: The blend weights from an earlier call with the same members, to reuse.
    """
    first = next(iter(members.values()))
    output = (
        "probability"
        if calibrate or (len(members) > 1 and task.is_classification)
        else first.output
    )
    member_scores = {
        name: calibration.convert_for_blending(p.scores, p.output) for name, p in members.items()
    }
    stages = list(
        zip(
            [*train_indices, np.concatenate(first.folds)],
            [*first.folds, first.test_indices],
            strict=True,
        )
    )
    scores, decided = np.empty_like(first.scores), np.zeros(len(first.rows), np.int16)
    stage_results = []

    for stage_index, (fit_indices, scored_indices) in enumerate(stages):
        fit_indices = subsample_rows(fit_indices, first)
        outcome = ScoredPredictions(first).select_outcome(fit_indices)
        if weights is None:
            fit_scores = [member[fit_indices] for member in member_scores.values()]
            weight_values = blending.learn_weights(fit_scores, outcome.truth, outcome.weights, task)
            blend_weights = dict(zip(members, weight_values, strict=True))
        else:
            blend_weights = weights[stage_index]
        indices = np.concatenate([fit_indices, scored_indices])
        if output == "margin":
            blended = first.scores[indices]
        else:
            blended = blending.blend_scores(
                [member_scores[name][indices] for name in blend_weights],
                list(blend_weights.values()),
            )
        outcome = replace(outcome, scores=blended[: len(fit_indices)], output=output)

        scaling = None
        if calibrate:
            slope, offsets = calibration.fit_platt_scaling(outcome)
            scaling = Calibration(slope=slope, offsets=offsets)
            blended = calibration.compute_probabilities(
                calibration.compute_logits(blended, output), slope, offsets
            )
        decision = decisions.learn_decision(
            replace(outcome, scores=blended[: len(fit_indices)]), task
        )
        scores[scored_indices] = blended[len(fit_indices) :]
        if task.is_classification:
            decided[scored_indices] = apply_decision(
                scores[scored_indices], output, decision.compute_factors(task.classes)
            )
        nonzero_weights = {name: weight for name, weight in blend_weights.items() if weight}
        stage_results.append(
            PostProcessing(weights=nonzero_weights, calibration=scaling, decision=decision)
        )

    predictions = replace(
        first, scores=scores, output=output, decided=decided if task.is_classification else None
    )
    return CrossFitResult(
        stage_results[-1],
        ScoredPredictions(predictions),
        [stage.weights for stage in stage_results],
    )


def subsample_rows(indices: np.ndarray, predictions: Predictions) -> np.ndarray:
    """Return a sorted random subset of `indices` that holds at most _MAX_SCORES scores."""
    max_rows = _MAX_SCORES // predictions.scores.shape[1]
    if len(indices) <= max_rows:
        return indices
    return np.sort(np.random.RandomState(0).choice(indices, max_rows, replace=False))
