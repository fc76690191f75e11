"""Search for a model's hyperparameters, on folds that are separate from the study's."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
from joblib import Memory
from tqdm import tqdm

from tabstudy.core.errors import DataError, TabstudyError
from tabstudy.core.predictions import Predictions
from tabstudy.core.runs import Candidate, Recipe
from tabstudy.core.settings import Range, Search
from tabstudy.core.table import Table
from tabstudy.core.task import Output, Task
from tabstudy.evaluation.cross_fitting import cross_fit
from tabstudy.evaluation.metrics import build_metrics
from tabstudy.evaluation.scoring import add_custom_metric_columns
from tabstudy.modeling.executors import THREAD_EXECUTOR, Executor
from tabstudy.modeling.single import Encoded, encode_training_rows, fit_encoded
from tabstudy.modeling.sizing import resolve_params

Params = dict[str, Any]
Fold = tuple[Encoded, np.ndarray]  # the training rows, and the validation matrix

# The trials that TPE proposes at once. It is fixed, so the core count does not affect results.
_TPE_BATCH_SIZE = 4
_SEED_OFFSET = 7919  # makes the search's folds differ from the study's at equal seeds
_UNDEFINED_SCORE = -1e300  # the score of a candidate whose metric is undefined on a fold


def tune_hyperparameters(
    train: Table,
    recipe: Recipe,
    task: Task,
    executor: Executor = THREAD_EXECUTOR,
    cache: Memory | None = None,
) -> tuple[Recipe, list[Candidate]]:
    """Run the recipe's grid or sampled search, if it has one.

    Args:
        train: The training rows.
        recipe: The model, with its search space, and its feature steps.
        task: Its first metric ranks the candidates.
        executor: Runs the fits.
        cache: Stores the fits of slow feature steps.

    Returns:
        The recipe with the best hyperparameters, and every candidate with its fold scores.
    """
    search = recipe.model.search
    if search is None:
        return recipe, []
    recipe = resolve_params(recipe, train)
    splits = train.build_search_splits(search.folds, (search.seed + _SEED_OFFSET) % 2**32)
    if not splits:
        raise DataError("the training rows have too few periods for a search.")
    fold = np.zeros(len(train), dtype=int)
    for number, (_, scored) in enumerate(splits, start=1):
        fold[scored] = number
    train = replace(train, rows=train.rows.assign(fold=fold))
    with executor.open_workers(
        _encode_fold, (train, recipe, cache), [recipe], is_large=train.is_large
    ) as encode_all:
        encoded = list(encode_all(splits))

    metric = build_metrics(task)[task.metrics[0]]
    candidates: list[Candidate] = []
    ranks: list[tuple[int, float]] = []
    with (
        executor.open_workers(
            _score_candidate, (encoded, recipe), [recipe], is_large=train.is_large
        ) as score_all,
        tqdm(total=search.size, desc="search", unit="candidate", disable=None) as progress,
    ):

        def evaluate_candidates(batch: Sequence[Params]) -> list[float]:
            """Cross-validate and record each candidate. A higher returned score is better."""
            results = score_all(
                [(params, fold_index) for params in batch for fold_index in range(len(splits))]
            )
            for params in batch:
                fold_results = [next(results) for _ in splits]
                parts = [
                    (split[1], score)
                    for split, (score, _) in zip(splits, fold_results, strict=True)
                ]
                raw = Predictions.from_parts(train, parts, output=fold_results[-1][1])
                train_indices = [
                    raw.find_prediction_indices(train, positions) for positions, _ in splits
                ]
                members = {"candidate": add_custom_metric_columns(raw, train, task)}
                scored = cross_fit(
                    members, train_indices, task, calibrate=raw.output == "margin"
                ).scored
                scores = [
                    None if math.isnan(score) else score for score in map(metric, scored.folds)
                ]
                candidates.append(Candidate(params=params, scores=scores))
                ranks.append(scored.compute_rank_key(metric))
                progress.update()
            return [
                _UNDEFINED_SCORE if undefined_count else -loss
                for undefined_count, loss in ranks[-len(batch) :]
            ]

        if search.trials is None:
            evaluate_candidates(_build_grid(search))
        else:
            _run_sampled_search(search, evaluate_candidates)
    if all(score is None for candidate in candidates for score in candidate.scores):
        raise TabstudyError(f"{task.metrics[0]} is undefined for every candidate of the search.")
    return recipe.override_params(candidates[ranks.index(min(ranks))].params), candidates


def _build_grid(search: Search) -> list[Params]:
    # Sort by name, because DVC ignores the order of a map and the first candidate wins a tie.
    axes = {name: axis for name, axis in sorted(search.space.items()) if isinstance(axis, list)}
    return [dict(zip(axes, point, strict=True)) for point in product(*axes.values())]


def _run_sampled_search(
    search: Search, evaluate_candidates: Callable[[Sequence[Params]], list[float]]
) -> None:
    """Propose `search.size` candidates with Optuna, and evaluate them in batches."""
    import optuna  # slow to import, and only a sampled search needs it

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sampler: optuna.samplers.BaseSampler
    if search.sampler == "tpe":
        sampler, batch_size = (
            optuna.samplers.TPESampler(seed=search.seed, n_startup_trials=2 * _TPE_BATCH_SIZE),
            _TPE_BATCH_SIZE,
        )
    else:
        sampler, batch_size = optuna.samplers.RandomSampler(search.seed), search.size
    study = optuna.create_study(direction="maximize", sampler=sampler)
    for start in range(0, search.size, batch_size):
        trials = [study.ask() for _ in range(min(batch_size, search.size - start))]
        proposed = [
            {name: _suggest_value(trial, name, search.space[name]) for name in sorted(search.space)}
            for trial in trials
        ]
        for trial, score in zip(trials, evaluate_candidates(proposed), strict=True):
            study.tell(trial, score)


def _suggest_value(trial: Any, name: str, axis: list[Any] | Range) -> Any:
    if isinstance(axis, list):
        return axis[trial.suggest_categorical(name, range(len(axis)))]
    is_integer = isinstance(axis.low, int) and isinstance(axis.high, int)
    return (trial.suggest_int if is_integer else trial.suggest_float)(
        name, axis.low, axis.high, log=axis.log
    )


def _encode_fold(
    shared: tuple[Table, Recipe, Memory | None], split: tuple[np.ndarray, np.ndarray]
) -> Fold:
    """Fit the feature set once for each fold, since no candidate changes it."""
    table, recipe, cache = shared
    encoded = encode_training_rows(table, recipe, split[0], cache)
    return encoded, encoded.domain.encode_rows(encoded.features, table.features.iloc[split[1]])


def _score_candidate(
    shared: tuple[list[Fold], Recipe], job: tuple[Params, int]
) -> tuple[np.ndarray, Output]:
    """Fit one candidate on one fold, and return its validation scores and their type."""
    (folds, recipe), (params, fold_index) = shared, job
    encoded, matrix = folds[fold_index]
    fitted = fit_encoded(encoded, recipe.override_params(params))
    return fitted.score_matrix(matrix), fitted.predictor.output
