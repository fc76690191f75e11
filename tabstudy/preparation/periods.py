"""Convert time to a period index, from a date, a number, or parts in several columns."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from tabstudy.core.derivation import TimeAxis
from tabstudy.core.errors import ConfigError, format_names
from tabstudy.parsing.dates import MONTH_NAMES
from tabstudy.preparation.naming import normalize_name

type Columns = Mapping[str, Any] | pd.DataFrame

_DAY_SECONDS = 86_400
# The spellings of each time part. The first match is used, so longer ones come first.
_PART_PATTERNS = {
    "day_of_year": "day ?of ?(the )?year|doy|yday",
    "day": "day ?of ?(the )?month|mday|day|dd|tag|jour|dia",
    "week": "week ?of ?(the )?year|week ?(number|num|no)|week|wk",
    "year": "year|yr|yyyy|jahr|annee|anio",
    "quarter": "quarter|qtr",
    "month": "month|mnth|mon|mo|mm|monat|mois|mes",
    "hour": "hour|hr|hh|stunde",
    "minute": "minute|min",
}
_PART_SECONDS = {
    "week": 7 * _DAY_SECONDS,
    "day": _DAY_SECONDS,
    "day_of_year": _DAY_SECONDS,
    "hour": 3600,
    "minute": 60,
}
# The shortest step that counts as a month: 28 days, less a weekend for trading days.
_MIN_MONTH_STEP = np.timedelta64(26, "D")
# The fraction of steps that must be similar. The others may span weekends, nights or missing rows.
_MIN_REGULAR_FRACTION = 0.3
# The relative difference between similar steps: 1990.08 and 1990.17 are one month apart.
_STEP_TOLERANCE = 0.15
# A time further than this from an integer period could be rounded to the wrong period.
_MAX_PERIOD_OFFSET = 0.3
_MIN_PERIODS = 30  # the span that irregular events need for the folds
_UNIT_NAMES = {
    1: "second",
    60: "minute",
    3600: "hour",
    _DAY_SECONDS: "day",
    7 * _DAY_SECONDS: "week",
}


def parse_part_name(name: str) -> tuple[str, str]:
    """Return the time part that `name` denotes and the rest of the name, or ("", "")."""
    for part, spellings in _PART_PATTERNS.items():
        # Some surveys write imonth and iday for the date of the interview.
        remainder, match_count = re.subn(rf"\bi?({spellings})\b", "", normalize_name(name))
        if match_count:
            return part, " ".join(remainder.split())
    return "", ""


def assign_time_parts(columns: Sequence[str], types: Mapping[str, str]) -> dict[str, str]:
    """Return the time part that each column holds, or "whole" for a complete time."""
    if len(columns) == 1:
        return {columns[0]: "whole"}
    by_type = {"date": "whole", "time": "hour", "month": "month"}
    parts = {name: by_type.get(types[name]) or parse_part_name(name)[0] for name in columns}
    if "" in parts.values() or len(set(parts.values())) < len(parts):
        raise ConfigError(
            f"time has the columns {format_names(columns)}, whose names must say which part each "
            "is: year, quarter, month, week, day, day_of_year, hour or minute."
        )
    return parts


def assemble_timestamps(columns: Columns, parts: Mapping[str, str]) -> np.ndarray:
    """Return each row's time: a datetime64, or a number for a single numeric column."""
    values = {part: np.asarray(columns[name]) for name, part in parts.items()}
    if list(values) == ["whole"]:
        return values["whole"]
    if "whole" in values:
        timestamps = values["whole"].astype("datetime64[s]")
    else:
        year = values.get("year", 2000)  # a leap year, so that 29 February is valid
        months = values.get("month", 3 * values.get("quarter", 1) - 2) - 1
        timestamps = _convert_to_datetime(12 * (year - 1970) + months, "M").astype("datetime64[s]")
    for part, seconds in _PART_SECONDS.items():
        if part in values and not (part == "week" and "day" in values):
            first_value = 0 if part in ("hour", "minute") else 1
            timestamps = timestamps + _convert_to_datetime(
                (values[part] - first_value) * seconds, "s"
            ).view("timedelta64[s]")
    return timestamps


def _convert_to_datetime(values: np.ndarray | int, unit: str) -> np.ndarray:
    return np.asarray(values, dtype=float).round().astype(f"datetime64[{unit}]")


def learn_clock(columns: Columns, parts: dict[str, str]) -> TimeAxis:
    """Infer the unit, origin, step and season of the time columns.

    The step is the typical difference between consecutive distinct times. For irregular events it
    is the largest of a day, an hour and a minute that gives `_MIN_PERIODS` periods.
    """
    times = pd.unique(assemble_timestamps(columns, parts))
    times = np.sort(times[~pd.isna(times)])
    unit = "second" if times.dtype.kind == "M" else "number"
    if len(times) < 2:
        return TimeAxis(parts=parts, unit=unit)
    if unit == "second" and np.diff(times).min() >= _MIN_MONTH_STEP:
        steps = np.diff(times) / np.timedelta64(1, "D")
        is_weekly = (steps % 7 == 0).all() and len(steps) > 2
        unit = "second" if is_weekly else "month"
    numeric_times = _convert_to_unit(times, unit)
    steps = np.diff(numeric_times)
    typical_step = float(np.quantile(steps, _MIN_REGULAR_FRACTION, method="lower"))
    similar_steps = steps[np.abs(steps - typical_step) <= _STEP_TOLERANCE * typical_step]
    if len(similar_steps) >= _MIN_REGULAR_FRACTION * len(steps) and typical_step > 0:
        step = float(similar_steps.mean())
    elif unit == "second":
        span = numeric_times[-1] - numeric_times[0]
        step = next((size for size in (_DAY_SECONDS, 3600, 60) if span >= _MIN_PERIODS * size), 1)
    else:
        step = 1 if (numeric_times % 1 == 0).all() else float(np.median(steps))
    offsets = (numeric_times - numeric_times[0]) / step
    return TimeAxis(
        parts=parts,
        unit=unit,
        origin=numeric_times[0],
        step=step,
        is_regular=bool(np.abs(offsets - offsets.round()).max() < _MAX_PERIOD_OFFSET),
        season=_infer_season_length(unit, step),
    )


def _convert_to_unit(times: np.ndarray, unit: str) -> np.ndarray:
    if unit == "number":
        return times.astype(float)
    truncated = times.astype("datetime64[M]" if unit == "month" else "datetime64[s]")
    return np.where(np.isnat(truncated), np.nan, truncated.view(np.int64))


def _infer_season_length(unit: str, step: float) -> int | None:
    """Return the periods in the shortest day, week or year that `step` divides, if any."""
    if unit == "number":
        return None
    # The year is 52 weeks, so that weekdays align.
    cycles = [12] if unit == "month" else [_DAY_SECONDS, 7 * _DAY_SECONDS, 364 * _DAY_SECONDS]
    return next(
        (round(cycle / step) for cycle in cycles if cycle > step and cycle % step == 0), None
    )


def compute_periods(columns: Columns, clock: TimeAxis) -> np.ndarray:
    """Return each row's period, (time - origin) / step, or NaN where the time is missing.

    Periods are rounded to integers if the clock is regular.
    """
    offsets = (
        _convert_to_unit(assemble_timestamps(columns, clock.parts), clock.unit) - clock.origin
    ) / clock.step
    return offsets.round() if clock.is_regular else offsets


def format_period(clock: TimeAxis) -> str:
    """Return the length of one period as text, such as `1 hour` or `3 months`."""
    if clock.unit == "number":
        return f"a step of {clock.step:.4g} in {next(iter(clock.parts))}"
    if clock.unit == "month":
        count, name = clock.step, "month"
    else:
        size = max((size for size in _UNIT_NAMES if clock.step % size == 0), default=1)
        count, name = clock.step / size, _UNIT_NAMES[size]
    return f"{count:g} {name}{'' if count == 1 else 's'}"


def format_timestamp(timestamp: np.datetime64 | float, is_month: bool) -> str:
    """Return a time as text: a date, a month's name if `is_month`, or a number."""
    if isinstance(timestamp, np.datetime64):
        return str(timestamp.astype("datetime64[m]")).replace("T", " ").removesuffix(" 00:00")
    return MONTH_NAMES[int(timestamp) - 1] if is_month else f"{timestamp:.10g}"
