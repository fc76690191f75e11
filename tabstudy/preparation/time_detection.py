"""Detect a table's time and series, and whether a random split has an optimistic bias."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from tabstudy.core.dataset import Dataset
from tabstudy.core.derivation import TimeAxis
from tabstudy.core.problem import Problem
from tabstudy.preparation import periods, time_columns
from tabstudy.preparation.naming import is_attribute_date, normalize_name
from tabstudy.preparation.time_dependence import Residuals

_MAX_CANDIDATES = 8  # each takes a sort and a regression; the likeliest are tried first
_MAX_SORTED_ROWS = 1_000_000  # bounds the run time on a large table
_BLOCK_COUNT, _BLOCK_ROWS = 100, 150  # a large table is sampled in blocks of consecutive rows
_MIN_DATED_ROWS = 20  # fewer rows with a time give no evidence
MIN_DATED_FRACTION = 0.9  # a split by time discards the rows without a time
_MAX_WEEK_NUMBER = 53  # a counter that exceeds this is not the week of a year


@dataclass(frozen=True)
class TemporalStructure:
    """The temporal structure of a table, for one choice of time columns."""

    columns: list[str]
    clock: TimeAxis
    series: list[str] | None  # the series keys; [] for a single series, None for no series
    evidence: str | None  # why a random split has an optimistic bias, if it has one
    crosses_series: bool  # whether the dependence also holds between series
    is_autocorrelated: bool  # whether the target is autocorrelated within a series


@dataclass(frozen=True)
class Observations:
    """The rows that have a target, which is a float or a class index."""

    frame: pd.DataFrame
    types: Mapping[str, str]  # of the candidates for time columns and series keys
    predictors: Sequence[str]
    target: np.ndarray
    groups: np.ndarray  # codes of rows that are dependent for reasons other than time

    @classmethod
    def from_problem(
        cls,
        frame: pd.DataFrame,
        target: np.ndarray,
        groups: np.ndarray,
        dataset: Dataset,
        problem: Problem,
    ) -> Self:
        """Collect the observations, excluding the columns that cannot be the time or a series."""
        excluded = {problem.target, problem.weight}
        # A table's only date still orders its rows when it is dropped. But a dropped date beside
        # others may be the date of the outcome.
        dates = {name for name, column in dataset.columns.items() if column.type == "date"}
        if dates - set(problem.drop):
            excluded |= (dates & set(problem.drop)) - set(problem.time_columns)
        types = {
            name: column.type for name, column in dataset.columns.items() if name not in excluded
        }
        return cls(frame, types, problem.list_predictors(dataset), target, groups)


def detect_time(
    observations: Observations, declared: Sequence[str] = ()
) -> TemporalStructure | None:
    """Return the first candidate time with evidence of temporal dependence, or None.

    If `declared` names time columns, they are the only candidate.
    """
    if declared:
        candidates = [list(declared)]
    else:
        candidates = list(
            time_columns.generate_time_candidates(observations.frame, observations.types)
        )[:_MAX_CANDIDATES]
    structures = (
        analyze_time_columns(observations, columns, bool(declared)) for columns in candidates
    )
    return next((structure for structure in structures if structure and structure.evidence), None)


def analyze_time_columns(
    observations: Observations, columns: list[str], is_declared: bool = True
) -> TemporalStructure | None:
    """Measure the temporal dependence with `columns` as the time.

    Args:
        observations: The rows to analyse.
        columns: The time columns.
        is_declared: Whether the user named `columns`. If not, they must also look like a time, and
            be present in `MIN_DATED_FRACTION` of the rows.

    Returns:
        The temporal structure, or None if `columns` cannot be the time.
    """
    parts = periods.assign_time_parts(columns, observations.types)
    values = {name: observations.frame[name].to_numpy() for name in columns}
    clock = periods.learn_clock(values, parts)
    period = periods.compute_periods(values, clock)
    dated_indices = np.flatnonzero(~np.isnan(period))
    if len(dated_indices) < _MIN_DATED_ROWS or (
        not is_declared and len(dated_indices) < MIN_DATED_FRACTION * len(period)
    ):
        return None
    key_types = {
        name: column_type for name, column_type in observations.types.items() if name not in columns
    }
    series = time_columns.find_series(observations.frame, key_types, period, clock)
    # Without a year or a complete date, a column could be a season or a duration. So could a
    # counter, unless it exceeds the weeks of a year.
    is_calendar = clock.unit != "number" and not {"whole", "year"}.isdisjoint(parts.values())
    is_counter = (
        normalize_name(columns[0]) != "time"
        and len(columns) == 1
        and np.nanmax(period) > _MAX_WEEK_NUMBER
    )
    if not (is_declared or is_calendar or is_counter or series is not None):
        return None

    series_codes = np.zeros(len(period), dtype=np.int64)
    if series:
        series_codes = (
            observations.frame.groupby(series, dropna=False, observed=True).ngroup().to_numpy()
        )
    shuffled = np.random.RandomState(0).permutation(dated_indices)[:_MAX_SORTED_ROWS]
    row_indices = _sample_blocks(shuffled[np.lexsort((period[shuffled], series_codes[shuffled]))])
    predictor_names = [name for name in observations.predictors if name not in columns]
    predictors = observations.frame[predictor_names].iloc[row_indices]
    timestamps = periods.assemble_timestamps(
        {name: column[row_indices] for name, column in values.items()}, parts
    )
    residuals = Residuals(
        observations.target[row_indices],
        predictors,
        timestamps,
        period[row_indices],
        series_codes[row_indices],
    )
    # Without series, a group's rows may all have one time, so each group counts as one sample.
    effective_sample_size = (
        len(np.unique(observations.groups[row_indices])) if series is None else len(row_indices)
    )

    cross_correlation = residuals.compute_cross_group_correlation(
        observations.groups[row_indices], effective_sample_size
    )
    autocorrelation = residuals.compute_autocorrelation() if series is not None else 0
    may_have_trend = (is_calendar or series is not None) and not is_attribute_date(columns[0])
    trend_fraction = (
        residuals.compute_trend_fraction(effective_sample_size) if may_have_trend else 0
    )
    time_names, unexplained = ", ".join(columns), "of what the other columns do not explain."
    evidence = None
    if autocorrelation or cross_correlation:
        series_phrase = (
            f"of one {', '.join(series)} " if series and autocorrelation > cross_correlation else ""
        )
        correlation = max(autocorrelation, cross_correlation)
        evidence = (
            f"rows {series_phrase}that are neighbours in {time_names} share {correlation:.0%} "
            f"{unexplained}"
        )
    elif trend_fraction:
        evidence = f"the course of {time_names} accounts for {trend_fraction:.0%} {unexplained}"
    is_autocorrelated = series is not None and residuals.is_autocorrelated()
    return TemporalStructure(
        columns,
        clock,
        series,
        evidence,
        bool(cross_correlation or trend_fraction),
        is_autocorrelated,
    )


def _sample_blocks(sorted_indices: np.ndarray) -> np.ndarray:
    """Return evenly spaced blocks of `sorted_indices`, or all of them if they are few."""
    if len(sorted_indices) <= _BLOCK_COUNT * _BLOCK_ROWS:
        return sorted_indices
    starts = np.linspace(0, len(sorted_indices) - _BLOCK_ROWS, _BLOCK_COUNT).astype(int)
    return sorted_indices[(starts[:, None] + np.arange(_BLOCK_ROWS)).ravel()]
