"""Evaluate a study's models and their blend, and select the champion."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import joblib
import numpy as np

from tabstudy.core import filesystem, paths
from tabstudy.core.errors import ConfigError
from tabstudy.core.predictions import Predictions
from tabstudy.core.runs import Run
from tabstudy.core.settings import Study
from tabstudy.core.table import Table
from tabstudy.core.task import Decision, Task
from tabstudy.core.threads import limit_native_threads
from tabstudy.evaluation import calibration, last_value
from tabstudy.evaluation.cross_fitting import (
    CrossFitResult,
    PostProcessing,
    cross_fit,
    subsample_rows,
)
from tabstudy.evaluation.metrics import build_metrics
from tabstudy.evaluation.scoring import ScoredPredictions, add_custom_metric_columns, rank_models

_MIN_CALIBRATION_GAIN = 0.002  # the fraction of the log loss that calibration must save
_MAX_CALIBRATION_COST = 0.01  # the fraction of any secondary metric that calibration may cost

_ModelResult = tuple[
    PostProcessing, ScoredPredictions, dict[str, dict[str, float]]
]  # the last: scores by split
type EvaluationCache = dict[str, tuple[str, _ModelResult]]  # by model, with a digest of its inputs


class Entry(PostProcessing):
    """An evaluated model or blend: its post-processing, scores and training runs."""

    name: str
    scores: dict[str, dict[str, float]]
    runs: dict[str, Run]  # of the members that were trained
    eligible: bool  # to be champion: it obeys the study's monotone constraints

    @classmethod
    def load(cls, directory: Path) -> Self:
        """Load it from a model's `directory` in data/evaluated."""
        return cls.model_validate(filesystem.read_json(directory / paths.ENTRY))

    @property
    def figures(self) -> dict[str, Any]:
        """The content of its metric file."""
        figures: dict[str, Any] = dict(self.scores)
        if list(self.weights) != [self.name]:
            figures["weights"] = {name: round(share, 3) for name, share in self.weights.items()}
        if not self.eligible:
            figures["monotone"] = False
        return figures


@dataclass(frozen=True)
class Evaluation:
    """The entries and predictions of a study's models, by name, and the champion's name."""

    entries: dict[str, Entry]
    scored: Mapping[str, ScoredPredictions]
    champion: str

    def save(self, directory: Path) -> None:
        """Save each entry, and the champion again, so that finalize depends on no other model."""
        for subdirectory, name in {
            **{name: name for name in self.entries},
            paths.CHAMPION: self.champion,
        }.items():
            filesystem.write_json(
                directory / subdirectory / paths.ENTRY, self.entries[name].model_dump()
            )
            self.scored[name].predictions.save(directory / subdirectory / paths.PREDICTIONS)


def evaluate_study(
    study: Study,
    table: Table,
    runs: Mapping[str, Run],
    predictions: Mapping[str, Predictions],
    cache: EvaluationCache | None = None,
) -> Evaluation:
    """Blend, calibrate, decide and score each model, and select the champion.

    Args:
        study: The study's settings.
        table: The prepared table that the models were trained on.
        runs: The training run of each model, by name.
        predictions: The raw out-of-fold and test predictions of each model, by name.
        cache: Results to reuse in a sweep, whose points share most of their models.
    """
    limit_native_threads()  # on problems this small, more threads only add overhead
    predictions = dict(predictions)
    if table.last_value and paths.LAST_VALUE not in predictions:
        predictions[paths.LAST_VALUE] = last_value.predict_last_value(table)
    predictions = {
        name: add_custom_metric_columns(predictions[name], table, study.task)
        for name in sorted(predictions)
    }
    any_model = next(iter(predictions.values()))
    train_indices = [
        any_model.find_prediction_indices(table, indices)
        for indices, _ in table.build_outer_splits()
    ]

    eligible = [name for name in predictions if name not in runs or runs[name].is_monotone]
    if not eligible:
        raise ConfigError("No model can obey `monotone`. Add a booster, a forest or a tree.")
    # The baseline would degrade the equal-weight blend of a time split's first fold.
    blend_members = [name for name in eligible if name not in runs or not runs[name].is_baseline]
    members = {name: [name] for name in predictions}
    members.setdefault(paths.BLEND, blend_members or eligible)  # unless a model has taken its name

    entries, scored = {}, {}
    for name, member_names in members.items():
        post_processing, scored[name], scores = _evaluate_with_cache(
            name, {n: predictions[n] for n in member_names}, train_indices, study, cache
        )
        entries[name] = Entry(
            **dict(post_processing),
            name=name,
            scores=scores,
            runs={member: runs[member] for member in post_processing.weights if member in runs},
            eligible=set(member_names) <= set(eligible),
        )
    return Evaluation(entries, scored, _select_champion(study, entries, scored))


def _evaluate_with_cache(
    name: str,
    members: Mapping[str, Predictions],
    train_indices: Sequence[np.ndarray],
    study: Study,
    cache: EvaluationCache | None,
) -> _ModelResult:
    if cache is None or len(members) > 1:
        return _evaluate_model(name, members, train_indices, study)
    digest = joblib.hash([members, train_indices, repr(study.task), study.calibrate])
    if name not in cache or cache[name][0] != digest:
        cache[name] = digest, _evaluate_model(name, members, train_indices, study)
    return cache[name][1]


def _evaluate_model(
    name: str, members: Mapping[str, Predictions], train_indices: Sequence[np.ndarray], study: Study
) -> _ModelResult:
    result = _cross_fit_model(name, members, train_indices, study)
    without_cached_folds = ScoredPredictions(result.scored.predictions)
    return result.post_processing, without_cached_folds, result.scored.compute_scores(study.task)


def _cross_fit_model(
    name: str, members: Mapping[str, Predictions], train_indices: Sequence[np.ndarray], study: Study
) -> CrossFitResult:
    """Cross-fit a model, with calibration where the study requires it or it improves the scores."""
    uncalibrated = cross_fit(members, train_indices, study.task, calibrate=False)
    is_margin = uncalibrated.scored.predictions.output == "margin"
    if is_margin and study.calibrate is False and study.decision != Decision():
        raise ConfigError(
            f"{name} gives margins, and the study's decision needs probabilities. Set calibrate "
            "to auto, or remove the model."
        )
    if not study.classes or study.calibrate is False:
        return uncalibrated
    is_required = study.calibrate is True or is_margin
    if (
        not is_required
        and _compute_in_sample_gain(uncalibrated.scored, study.task) < _MIN_CALIBRATION_GAIN / 2
    ):
        return uncalibrated  # which avoids calibrating each fold
    calibrated = cross_fit(
        members, train_indices, study.task, calibrate=True, weights=uncalibrated.weights
    )
    if is_required or _is_calibration_better(uncalibrated.scored, calibrated.scored, study):
        return calibrated
    return uncalibrated


def _compute_in_sample_gain(uncalibrated: ScoredPredictions, task: Task) -> float:
    """Return the fraction of the folds' log loss saved by a calibration fitted on the same rows."""
    outcome = uncalibrated.select_outcome(
        subsample_rows(np.concatenate(uncalibrated.predictions.folds), uncalibrated.predictions)
    )
    logits = calibration.compute_logits(outcome.scores, outcome.output)
    log_loss = build_metrics(task)["log_loss"]
    scores = calibration.compute_probabilities(logits, *calibration.fit_platt_scaling(outcome))
    before, after = float(log_loss(outcome)), float(log_loss(replace(outcome, scores=scores)))
    return 1 - after / before if before > 0 else 0.0


def _is_calibration_better(
    uncalibrated: ScoredPredictions, calibrated: ScoredPredictions, study: Study
) -> bool:
    """Return whether log loss falls, with the primary metric no worse and the others in tolerance.

    The tolerance keeps calibration from undoing class weights that were set to raise recall.
    """
    metrics = build_metrics(study.task)
    tolerances = [("log_loss", -_MIN_CALIBRATION_GAIN), (study.metrics[0], 1e-9)]
    tolerances += [(name, _MAX_CALIBRATION_COST) for name in study.metrics[1:]]
    for name, tolerance in tolerances:
        (undefined_before, before), (undefined_after, after) = (
            s.compute_rank_key(metrics[name]) for s in (uncalibrated, calibrated)
        )
        if undefined_after > undefined_before or after > before + tolerance * abs(before):
            return False
    return True


def _select_champion(
    study: Study, entries: Mapping[str, Entry], scored: Mapping[str, ScoredPredictions]
) -> str:
    """Return the pinned champion, or else the eligible model that is best in cross-validation."""
    if study.champion is not None:
        if not entries[study.champion].eligible:
            raise ConfigError(f"{study.champion} cannot obey `monotone`, so cannot be champion.")
        return study.champion
    ranked = rank_models(study.task, {n: s for n, s in scored.items() if entries[n].eligible})
    if not ranked:
        raise ConfigError(
            f"{study.metrics[0]} is undefined for every model. Put another metric first."
        )
    return ranked[0]
