"""Find the candidates for a table's time columns, and the columns that identify its series."""

import re
from collections.abc import Iterator, Mapping
from itertools import combinations

import numpy as np
import pandas as pd

from tabstudy.core.derivation import TimeAxis
from tabstudy.preparation import periods
from tabstudy.preparation.naming import is_attribute_date, is_birth_date, normalize_name

_COUNTER_PATTERN = re.compile(
    r"(time ?)?(t|time|period|step|wave|date|week|day|month|quarter|stamp)"
    r"( (id|no|num|number|index))?"
)
_PART_RANGES = {
    "year": (0, 2200),
    "quarter": (1, 4),
    "month": (1, 12),
    "week": (0, 53),
    "day": (1, 31),
    "day_of_year": (1, 366),
    "hour": (0, 24),
    "minute": (0, 59),
}
# The combinations of parts that locate a time within its year, finest first.
_CALENDARS = [("month", "day"), ("day_of_year",), ("week",), ("month",), ("quarter",), ()]
# A single part is a candidate only with such a prefix: `fiscal_year`, but not `model_year`.
_TIME_PREFIXES = ("", "fiscal", "calendar", "survey", "date")
# The series keys tried alone (per column type) and in pairs. The limits bound the run time.
_MAX_SINGLE_KEYS, _MAX_PAIRED_KEYS = 30, 12
_SERIES_SAMPLE_ROWS = 200_000  # series are detected in the first periods, up to about this size
_MIN_SERIES_PERIODS = 3


def generate_time_candidates(frame: pd.DataFrame, types: Mapping[str, str]) -> Iterator[list[str]]:
    """Yield candidate time columns: dates, then sets of date parts, then counters.

    Counters are numeric columns with a name such as `period`.
    """
    types = {name: column_type for name, column_type in types.items() if not is_birth_date(name)}
    parts_by_prefix = _group_parts_by_prefix(frame, types)

    dates = sorted(
        (name for name, column_type in types.items() if column_type == "date"),
        key=is_attribute_date,
    )
    hours = [
        name
        for name, column_type in types.items()
        if column_type == "time" and normalize_name(name) in ("time", "hour")
    ]
    if "hour" in parts_by_prefix.get("", {}):
        hours.append(parts_by_prefix[""]["hour"])
    for name in dates:
        timestamps = frame[name].dropna()
        yield [name, *hours[:1]] if (timestamps == timestamps.dt.normalize()).all() else [name]

    for prefix, parts in parts_by_prefix.items():
        required_parts = [
            "year",
            *next(calendar for calendar in _CALENDARS if set(calendar) <= set(parts)),
        ]
        if "hour" in parts and ("day" in required_parts or "day_of_year" in required_parts):
            required_parts += ["hour", "minute"]
        columns = [parts[part] for part in required_parts if part in parts]
        if len(columns) > 1 or (columns and prefix in _TIME_PREFIXES):
            yield columns

    part_columns = {name for parts in parts_by_prefix.values() for name in parts.values()}
    for name, column_type in types.items():
        if (
            column_type == "number"
            and name not in part_columns
            and _COUNTER_PATTERN.fullmatch(normalize_name(name))
        ):
            yield [name]


def _group_parts_by_prefix(
    frame: pd.DataFrame, types: Mapping[str, str]
) -> dict[str, dict[str, str]]:
    """Return the columns that are time parts, by the rest of their name and then by part.

    For example, `order_year` and `order_month` have the prefix `order`.
    """
    parts_by_prefix: dict[str, dict[str, str]] = {}
    for name, column_type in types.items():
        part, prefix = periods.parse_part_name(name)
        if column_type == "month" and not part:
            part = "month"
        if part and column_type in ("number", "month") and _is_valid_part(frame[name], part):
            parts_by_prefix.setdefault(prefix, {})[part] = name
    return parts_by_prefix


def _is_valid_part(column: pd.Series, part: str) -> bool:
    low, high = _PART_RANGES[part]
    values = column.dropna().unique()
    is_weekday = part == "day" and values.max(initial=0) <= 7
    return not is_weekday and bool(((values % 1 == 0) & (values >= low) & (values <= high)).all())


def find_series(
    frame: pd.DataFrame, types: Mapping[str, str], period: np.ndarray, clock: TimeAxis
) -> list[str] | None:
    """Find the columns that, with the period, identify a row.

    Args:
        frame: The rows.
        types: The type of each column that may be a series key.
        period: Each row's period, NaN where the time is missing.
        clock: The clock that `period` was computed with.

    Returns:
        One or two column names, [] if the table is a single series, or None if it has no series.
    """
    dated_indices = np.flatnonzero(~np.isnan(period))
    times, ranks = np.unique(period[dated_indices], return_inverse=True)
    # If most periods have no row, the rows are separate events.
    if len(times) < _MIN_SERIES_PERIODS or len(times) < 0.5 * (times[-1] - times[0]):
        return None
    # A few periods may repeat, as an hour does when daylight saving time ends.
    if len(times) >= 0.95 * len(dated_indices):
        return [] if clock.is_regular else None
    max_periods = max(_MIN_SERIES_PERIODS, len(times) * _SERIES_SAMPLE_ROWS // len(dated_indices))
    row_indices, ranks = dated_indices[ranks < max_periods], ranks[ranks < max_periods]
    period_count = int(ranks.max()) + 1
    keys = _encode_key_candidates(frame, types, row_indices)
    # A key with too few values to identify the rows may need a second key.
    coarse_keys = [name for name in keys if keys[name].max() * period_count < len(row_indices)]
    for names in [*combinations(keys, 1), *combinations(coarse_keys[:_MAX_PAIRED_KEYS], 2)]:
        codes, unique_keys = pd.factorize(keys[names[0]] * len(row_indices) + keys[names[-1]])
        # A high-cardinality key could be unique in each period by chance, so series must have rows
        # in a third of the periods. Up to 2% of the rows may be duplicates.
        is_dense = len(unique_keys) * period_count <= 3 * len(row_indices)
        if is_dense and len(pd.unique(codes * period_count + ranks)) >= 0.98 * len(row_indices):
            return list(names)
    return None


def _encode_key_candidates(
    frame: pd.DataFrame, types: Mapping[str, str], row_indices: np.ndarray
) -> dict[str, np.ndarray]:
    """Return the codes of each column whose values recur, the likeliest types first."""
    keys = {}
    for column_type in ("category", "id", "number"):
        names = [name for name in types if types[name] == column_type]
        for name in names[:_MAX_SINGLE_KEYS]:
            codes, unique_values = pd.factorize(
                frame[name].iloc[row_indices], use_na_sentinel=False
            )
            # A series has at least 2.5 rows on average.
            if 2 <= len(unique_values) <= len(row_indices) / 2.5:
                keys[name] = codes
    return keys
