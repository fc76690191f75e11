"""Cross-validate a model, and refit it on all the training rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from joblib import Memory

from tabstudy.core import filesystem, memory, paths
from tabstudy.core.columns import select_frame_rows
from tabstudy.core.errors import TabstudyError
from tabstudy.core.predictions import Predictions
from tabstudy.core.runs import Candidate, Recipe, Run
from tabstudy.core.table import Table
from tabstudy.modeling import serialization
from tabstudy.modeling.executors import THREAD_EXECUTOR, Executor
from tabstudy.modeling.single import Fit, fit_model
from tabstudy.modeling.sizing import resolve_params


@dataclass(frozen=True)
class CrossValidated:
    """A model's out-of-fold and test predictions, and its refit on all training rows."""

    recipe: Recipe  # with plain values, and with the rounds that early stopping found
    refit: Fit
    predictions: Predictions

    def save(self, directory: Path, candidates: Sequence[Candidate] = ()) -> None:
        """Write the predictions, the model and the run record to `directory`."""
        self.predictions.save(directory / paths.PREDICTIONS)
        packages = serialization.save_model(self.refit.predictor, directory / paths.MODEL)
        submit_jobs = Run(
            **dict(self.recipe),
            columns=self.refit.single.features.encoder.names,
            candidates=list(candidates),
            is_baseline=self.refit.is_baseline,
            is_monotone=self.refit.is_monotone,
            sha256=filesystem.compute_checksum(directory / paths.MODEL),
            versions=serialization.collect_versions(packages),
        )
        filesystem.write_json(directory / paths.RUN, submit_jobs.model_dump())


class _Job(NamedTuple):
    recipe: Recipe
    fold: int | None  # an index into the table's folds, or None for the refit


class _Result(NamedTuple):
    row_indices: np.ndarray  # the indices of the scored rows
    scores: np.ndarray
    stop: tuple[int, int] | None
    refit: Fit | None


def train_model(
    table: Table, recipe: Recipe, executor: Executor = THREAD_EXECUTOR, cache: Memory | None = None
) -> CrossValidated:
    """Cross-validate `recipe` on the table's folds, and refit it on all training rows.

    Args:
        table: The study's table, with its test rows.
        recipe: The model and its feature steps.
        executor: Runs the fits.
        cache: Stores the fits of slow feature steps, so that a study's models share them.

    Raises:
        TabstudyError: If a fit fails, or a score is not finite.
    """
    recipe = resolve_params(recipe, table.select_labels(table.build_test_split()[0]))
    # By time, the latest folds are the longest to fit and the most like the refit.
    jobs = [_Job(recipe, fold) for fold in reversed(range(len(table.build_outer_splits())))]
    with executor.open_workers(
        _fit_and_score, (table, cache), [recipe], len(jobs) + 1, table.is_large
    ) as submit_jobs:
        fold_results = submit_jobs(jobs)
        results = []
        if recipe.model.early_stopping:
            # The refit takes its rounds from all folds but one, so that it runs beside that one.
            results = list(islice(fold_results, max(1, len(jobs) - 1)))
            stops = [result.stop for result in results if result.stop]
            recipe = recipe.model_copy(update={"stops": stops})
        refit_results = submit_jobs([_Job(recipe, None)])
        results += [*fold_results, *refit_results]
    refit = results[-1].refit
    assert refit is not None
    parts = [(result.row_indices, result.scores) for result in results]
    predictions = Predictions.from_parts(table, parts, refit.predictor.output)
    if not np.isfinite(predictions.scores).all():
        raise TabstudyError("the model gave scores that are not finite. Check its hyperparameters.")
    return CrossValidated(recipe, refit, predictions)


def _fit_and_score(shared: tuple[Table, Memory | None], job: _Job) -> _Result:
    table, cache = shared
    train_indices, scored_indices = (
        table.build_test_split() if job.fold is None else table.build_outer_splits()[job.fold]
    )
    fitted = fit_model(table, job.recipe, train_indices, cache)
    scores = fitted.predictor.predict_scores(select_frame_rows(table.features, scored_indices))
    if table.is_large:
        memory.release_memory()
    return _Result(scored_indices, scores, fitted.stop, fitted if job.fold is None else None)
