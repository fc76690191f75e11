"""Prediction intervals by normalized conformal prediction.

A small scale model predicts the magnitude of a row's out-of-fold error. The interval is
`prediction + scale * [q_low, q_high]`, where q are quantiles of `error / scale`.

Reference: Lei et al., "Distribution-free predictive inference for regression", JASA 2018.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from tabstudy.core.columns import Columns
from tabstudy.core.errors import ConfigError
from tabstudy.core.predictions import Predictions
from tabstudy.core.runs import Recipe
from tabstudy.core.settings import Model
from tabstudy.core.table import Table
from tabstudy.evaluation.sampling_design import SamplingDesign
from tabstudy.modeling.executors import THREAD_EXECUTOR, Executor
from tabstudy.modeling.predictor import Predictor
from tabstudy.modeling.single import fit_model

_PREDICTION_COLUMN = "tabstudy:prediction"
_QUANTILE_COUNT = 1_001
_FOLD_COUNT = 3
_MAX_ROWS, _MAX_COLUMNS = 30_000, 40
_MIN_SCALE = 0.1  # relative to the mean absolute error, so that no interval has zero width
_REPORTED_LEVELS = (0.5, 0.8, 0.9, 0.95)


@dataclass(frozen=True)
class Intervals:
    """A fitted conformal predictor."""

    scale_model: Predictor  # predicts a row's absolute error over the mean absolute error
    errors: Sequence[float]  # evenly spaced quantiles of error / scale
    is_positive: bool  # whether no training row's target was below 0
    error_count: int  # the effective number of independent errors behind `errors`

    @property
    def max_level(self) -> float:
        """The highest supported level: a new error passes each extreme of n with p = 1/(n+1)."""
        return (self.error_count - 1) / (self.error_count + 1)

    def compute_bounds(self, frame: Columns, predicted: np.ndarray, level: float) -> np.ndarray:
        """Return the lower and upper bounds at `level`, of shape (rows, 2)."""
        if not 0 < level < 1:
            raise ConfigError(
                f"The interval level must be between 0 and 1, such as 0.9; got {level}."
            )
        if level > self.max_level:
            required_count = math.ceil(round((1 + level) / (1 - level), 6))
            raise ConfigError(
                f"The interval level must be at most {math.floor(self.max_level * 1e4) / 1e4} for "
                f"this model; got {level}. That level needs {required_count:,} independent "
                f"out-of-fold errors, and the model has {self.error_count:,}. Ask for a lower "
                "level, or train on more rows, groups or periods."
            )
        levels = np.linspace(0, 1, len(self.errors))
        low, high = np.interp([(1 - level) / 2, (1 + level) / 2], levels, self.errors)
        scales = _predict_scales(self.scale_model, frame, predicted)[:, None]
        bounds = predicted[:, None] + scales * [min(low, 0), max(high, 0)]
        if self.is_positive:
            bounds[:, 0] = np.maximum(bounds[:, 0], np.minimum(predicted, 0))
        return np.asarray(bounds)


def fit_intervals(
    table: Table,
    predictions: Predictions,
    inputs: Sequence[str],
    executor: Executor = THREAD_EXECUTOR,
) -> Intervals:
    """Fit intervals to a model's out-of-fold errors.

    Args:
        table: All rows of the study.
        predictions: The model's out-of-fold and test predictions.
        inputs: The features that the model reads.
        executor: Runs the fits of the scale model.
    """
    scored_indices = np.sort(np.concatenate(predictions.folds))
    scored_indices = np.sort(np.random.RandomState(0).permutation(scored_indices)[:_MAX_ROWS])
    rows = table.select_rows(predictions.find_table_indices(table)[scored_indices])
    predicted = predictions.scores[scored_indices, 0]
    errors = rows.target - predicted
    scales = np.abs(errors) / (np.abs(errors).mean() or 1)
    features = rows.features[_select_scale_features(rows.features[list(inputs)], scales)]
    rows = replace(
        rows,
        features=features.assign(**{_PREDICTION_COLUMN: predicted}),
        rows=rows.rows.assign(target=scales),
        history=[],
    )
    # With a time split, errors grow with drift, so only the latest folds are used.
    splits = (
        rows.build_inner_splits(_FOLD_COUNT, 0)[-2 if table.forward else 0 :]
        if len(rows) >= 200
        else []
    )
    recipe = _build_scale_recipe(len(rows))
    with executor.open_workers(
        _fit_scale_model, (rows, recipe), [recipe], is_large=table.is_large
    ) as run:
        scale_model, *fold_models = run(
            [np.arange(len(rows)), *(train_indices for train_indices, _ in splits)]
        )
    if not splits:  # too few rows or periods to fit a scale model
        constant_recipe = Recipe(
            model=Model(regressor="sklearn.dummy.DummyRegressor", encoding="ordinal")
        )
        scale_model = fit_model(rows, constant_recipe).predictor
        fold_models, splits = [scale_model], [(scored_indices, np.arange(len(rows)))]
    ratios = np.concatenate(
        [
            errors[indices]
            / _predict_scales(model, rows.features.iloc[indices], predicted[indices])
            for model, (_, indices) in zip(fold_models, splits, strict=True)
        ]
    )
    # Weibull's positions are those of conformal prediction: the k-th of n is at k / (n + 1).
    quantiles = np.quantile(ratios, np.linspace(0, 1, _QUANTILE_COUNT), method="weibull")
    is_positive = bool(table.target[table.build_test_split()[0]].min() >= 0)
    # The groups of a time series recur in new rows, so only its periods are a sample.
    design = (
        SamplingDesign(np.arange(len(rows)), rows.periods)
        if table.forward
        else SamplingDesign(rows.fold_groups)
    )
    error_count = count_effective_errors(
        ratios, design.take(np.hstack([indices for _, indices in splits]))
    )
    rounded = [float(f"{value:.6g}") for value in quantiles]
    return Intervals(scale_model, rounded, is_positive, error_count)


def count_effective_errors(errors: np.ndarray, design: SamplingDesign) -> int:
    """Divide the number of errors by the design effect of their distance from the median rank."""
    extremity = np.abs(pd.Series(errors).rank().to_numpy() - (len(errors) + 1) / 2)
    variance = design.estimate_variance(extremity).value
    if not variance > 0:  # too few groups to measure it, or no variation
        return design.cluster_count
    effective_count = round(extremity.var(ddof=1) / variance)
    min_count = design.cluster_count if design.block_codes is None else 1
    return int(np.clip(effective_count, min_count, len(errors)))


def infer_error_count(quantiles: Sequence[float], row_count: int) -> int:
    """Return an upper bound on the number of errors of a format-2 model, which did not store it.

    The quantiles of n errors are constant over the first and the last 1 / (n + 1) of the levels.
    Where tied errors make other parts constant too, the bound is `row_count`.
    """
    is_constant = np.diff(quantiles) == 0
    leading, trailing = int(is_constant.argmin()), int(is_constant[::-1].argmin())
    if 0 < leading == trailing == is_constant.sum() / 2:
        return min(len(is_constant) // leading - 1, row_count)
    return row_count


def measure_coverage(
    intervals: Intervals, table: Table, predictions: Predictions
) -> dict[str, float]:
    """Return the fraction of the test rows that are covered at each supported reported level."""
    test_indices = predictions.test_indices[:: 1 + len(predictions.test_indices) // _MAX_ROWS]
    rows, coverages = table.select_rows(predictions.find_table_indices(table)[test_indices]), {}
    predicted = predictions.scores[test_indices, 0]
    for level in (level for level in _REPORTED_LEVELS if level <= intervals.max_level):
        low, high = intervals.compute_bounds(rows.features, predicted, level).T
        is_covered = (low <= rows.target) & (rows.target <= high)
        coverages[str(level)] = round(float(np.mean(is_covered)), 4)
    return coverages


def _select_scale_features(features: pd.DataFrame, scales: np.ndarray) -> list[str]:
    """Return up to _MAX_COLUMNS columns, by the between-bin sum of squares of `scales`."""
    usable = features.select_dtypes(["number", "category"])
    if usable.shape[1] <= _MAX_COLUMNS:
        return list(usable)
    strengths = {}
    for name, column in usable.items():
        ranks = pd.factorize(column, sort=True)[0] + 1
        bins = ranks * 8 // (ranks.max() + 1)
        strengths[name] = (np.bincount(bins, scales - 1) ** 2 / np.bincount(bins).clip(1)).sum()
    return sorted(strengths, key=lambda name: -strengths[name])[:_MAX_COLUMNS]


def _build_scale_recipe(row_count: int) -> Recipe:
    """Return a recipe with large leaves and few trees, since absolute errors are very noisy."""
    params = {
        "max_iter": 25,
        "learning_rate": 0.15,
        "max_leaf_nodes": 6,
        "max_bins": 32,
        "min_samples_leaf": max(40, row_count // 100),
        "early_stopping": False,
    }
    regressor = "sklearn.ensemble.HistGradientBoostingRegressor"
    return Recipe(model=Model(regressor=regressor, encoding="ordinal", params=params))


def _fit_scale_model(shared: tuple[Table, Recipe], indices: np.ndarray) -> Predictor:
    rows, recipe = shared
    return fit_model(rows, recipe, indices).predictor


def _predict_scales(scale_model: Predictor, frame: Columns, predicted: np.ndarray) -> np.ndarray:
    columns = {name: frame[name] for name in scale_model.inputs if name != _PREDICTION_COLUMN}
    scales = scale_model.predict_scores(columns | {_PREDICTION_COLUMN: pd.Series(predicted)})[:, 0]
    return np.asarray(scales.clip(_MIN_SCALE))
