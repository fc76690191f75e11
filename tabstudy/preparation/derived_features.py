"""Plan and compute a study's features: date parts, group history and lags."""

from collections.abc import Container
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.indexers import BaseIndexer

from tabstudy.core.columns import Columns
from tabstudy.core.dataset import Dataset
from tabstudy.core.derivation import Derivation, Feature, LagDefinition
from tabstudy.core.problem import Problem
from tabstudy.core.ranges import convert_to_numbers
from tabstudy.preparation import lags, periods

DATE_PARTS = ("month", "day_of_week", "hour")


def extract_column_arrays(frame: pd.DataFrame) -> dict[str, Any]:
    """Return each column as an array: NumPy for floats and dates, pandas for other types."""
    return {
        name: column.to_numpy() if column.dtype.kind in "fM" else column.array
        for name, column in frame.items()
    }


def plan_derivation(frame: pd.DataFrame, dataset: Dataset, problem: Problem) -> Derivation:
    """Return the features of `problem`, with the clock and lag settings that compute them."""
    types = {name: column.type for name, column in dataset.columns.items()}
    features: dict[str, Feature] = {}

    def add_feature(feature: Feature) -> None:
        name = "_".join(filter(None, (feature.source, feature.kind, feature.label)))
        while name in types or name in features:  # the user's column keeps its name
            name += "_"
        features[name] = feature

    predictors = problem.list_predictors(dataset)
    for name in predictors:
        features[name] = Feature(source=name)
        if types[name] == "date":
            for part in DATE_PARTS:
                add_feature(Feature(source=name, kind=part))
    for name in problem.history:
        if name in predictors:
            add_feature(Feature(source=name, kind="history"))
    clock = memory = None
    if problem.time_columns:
        clock = periods.learn_clock(frame, periods.assign_time_parts(problem.time_columns, types))
    if clock and problem.lags:
        memory = LagDefinition(
            target=problem.target,
            horizon=problem.lags.horizon,
            series=problem.series_columns,
            classes=problem.classes,
        )
        for feature in lags.plan_lag_features(memory, clock, problem.cut):
            add_feature(feature)
    return Derivation(features=features, group=problem.group, clock=clock, memory=memory)


def select_features_by_kind(derivation: Derivation, kinds: Container[str]) -> dict[str, Feature]:
    """Return the features whose `kind` is in `kinds`, by name."""
    return {name: feature for name, feature in derivation.features.items() if feature.kind in kinds}


def describe_feature(feature: Feature, derivation: Derivation, is_number: bool) -> str:
    """Return the report's description of a derived feature."""
    if feature.kind in DATE_PARTS:
        return f"the {feature.kind.replace('_', ' ')} of {feature.source}"
    if feature.kind == "history":
        statistic = "running median" if is_number else "last known value"
        return f"the {statistic} of {feature.source} over the same {derivation.group}'s rows so far"
    subject = feature.source if feature.label is None else f"({feature.source} is {feature.label})"
    return lags.LAG_DESCRIPTIONS[feature.kind].format(subject)


def derive_features(
    frame: pd.DataFrame, dataset: Dataset, problem: Problem
) -> tuple[pd.DataFrame, list[str]]:
    """Compute the features of `frame` with an empty target history.

    Returns:
        The features, and the names of the group history features among them.
    """
    derivation = plan_derivation(frame, dataset, problem)
    target_dtype = float if problem.cut or not problem.classes else int
    empty_history = pd.DataFrame(
        {"series": [], "period": [], "target": np.array([], dtype=target_dtype)}
    )
    features = compute_all_features(
        extract_column_arrays(frame), derivation, empty_history if derivation.memory else None
    )
    return features, list(select_features_by_kind(derivation, ["history"]))


def compute_all_features(
    columns: Columns, derivation: Derivation, target_history: pd.DataFrame | None
) -> pd.DataFrame:
    """Compute the row, group history and lag features.

    `target_history` comes from `build_target_history`, or is None in a study without lags.
    """
    features = compute_row_features(columns, derivation) | compute_history_features(
        columns, derivation
    )
    if target_history is not None:
        features |= compute_lag_features(
            lags.TargetHistory(target_history, derivation), columns, derivation
        )[0]
    return pd.DataFrame(features, copy=False)


def compute_row_features(columns: Columns, derivation: Derivation) -> dict[str, Any]:
    """Compute the features that depend on one row only: columns and date parts."""
    return {
        name: _convert_dates(columns[feature.source], feature.kind)
        for name, feature in select_features_by_kind(derivation, ["column", *DATE_PARTS]).items()
    }


def _convert_dates(values: Any, kind: str = "column") -> Any:
    """Convert dates to days since 1970, or to the date part `kind`. Keep other types."""
    if values.dtype.kind != "M":
        return values
    days = convert_to_numbers(values)
    if kind == "column":
        return days
    return np.where(np.isnan(days), np.nan, extract_date_part(values, kind))


def extract_date_part(timestamps: np.ndarray, part: str) -> np.ndarray:
    """Return the month (1 to 12), the day of the week (0 for Monday) or the hour."""
    if part == "month":
        return timestamps.astype("datetime64[M]").view(np.int64) % 12 + 1
    if part == "day_of_week":  # day 0, 1970-01-01, was a Thursday
        return (timestamps.astype("datetime64[D]").view(np.int64) + 3) % 7
    return timestamps.astype("datetime64[h]").view(np.int64) % 24


def _compute_series_and_periods(
    columns: Columns, derivation: Derivation
) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's series key and period. The study must have lags."""
    assert derivation.memory is not None
    assert derivation.clock is not None
    period = periods.compute_periods(columns, derivation.clock)
    return lags.hash_series_keys(columns, derivation.memory.series, len(period)), period


def build_target_history(
    columns: Columns, target: pd.Series, derivation: Derivation
) -> pd.DataFrame:
    """Return the `series`, `period` and `target` frame that `lags.TargetHistory` takes.

    `target` is encoded, and its index holds row indices into `columns`.
    """
    series, period = _compute_series_and_periods(columns, derivation)
    row_indices = target.index.to_numpy()
    return pd.DataFrame(
        {"series": series[row_indices], "period": period[row_indices], "target": target.to_numpy()}
    )


def compute_lag_features(
    target_history: lags.TargetHistory, columns: Columns, derivation: Derivation
) -> tuple[dict[str, Any], np.ndarray]:
    """Return the rows' lag features, and the periods since each one's last known target."""
    features = select_features_by_kind(derivation, lags.LAG_DESCRIPTIONS)
    return target_history.compute_features(
        features, *_compute_series_and_periods(columns, derivation)
    )


def encode_groups(groups: Any, sort: bool = True) -> np.ndarray:
    """Return an integer code for each row's group. Each missing value gets a new code."""
    codes, unique_groups = pd.factorize(groups, sort=sort)
    return np.where(codes < 0, len(unique_groups) + np.cumsum(codes < 0) - 1, codes)


class _GroupExpandingIndexer(BaseIndexer):
    """Expanding windows that restart with each group.

    `index_array` holds, for each row, the index of the first row of its group.
    """

    def get_window_bounds(  # pandas checks these parameters by name
        self,
        num_values: int = 0,
        min_periods: int | None = None,
        center: bool | None = None,
        closed: str | None = None,
        step: int | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        return self.index_array, np.arange(1, num_values + 1)


def compute_history_features(columns: Columns, derivation: Derivation) -> dict[str, Any]:
    """Compute the group history features, over each group's rows up to the current one.

    They are the expanding median of a numeric column, and the last non-missing value of any other.
    """
    features = select_features_by_kind(derivation, ["history"])
    if not features or derivation.clock is None:
        return {}
    codes = encode_groups(columns[str(derivation.group)], sort=False)
    order = np.lexsort((periods.assemble_timestamps(columns, derivation.clock.parts), codes))
    inverse_order, row_indices = np.argsort(order), np.arange(len(order))
    group_starts = np.searchsorted(codes[order], codes[order])
    values = {name: _convert_dates(columns[feature.source]) for name, feature in features.items()}

    history = {}
    if numeric_names := [name for name in features if values[name].dtype.kind == "f"]:
        # Concatenate the columns, so that one rolling median computes them all.
        concatenated = pd.Series(np.concatenate([values[name][order] for name in numeric_names]))
        window_starts = (group_starts + len(order) * np.arange(len(numeric_names))[:, None]).ravel()
        medians = concatenated.rolling(
            _GroupExpandingIndexer(index_array=window_starts), min_periods=1
        ).median()
        by_column = medians.to_numpy().reshape(len(numeric_names), len(order))
        history = dict(zip(numeric_names, by_column[:, inverse_order], strict=True))
    for name in features.keys() - numeric_names:
        last_valid_indices = np.maximum.accumulate(
            np.where(values[name].isna()[order], -1, row_indices)
        )
        source_indices = np.where(last_valid_indices >= group_starts, order[last_valid_indices], -1)
        history[name] = values[name].take(source_indices[inverse_order], allow_fill=True)
    return {name: history[name] for name in features}
