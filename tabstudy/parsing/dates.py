"""Parse dates, months, times of day and durations in their common formats."""

import math
import re
from datetime import UTC, date, datetime, time, timedelta
from functools import partial

import dateutil.parser

from tabstudy.core.schema import ColumnSchema
from tabstudy.parsing import numbers

MONTH_NAMES = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
]
_MONTH_NUMBERS = {
    spelling.lower(): float(number)
    for number, name in enumerate(MONTH_NAMES, start=1)
    for spelling in (name, name[:3], name[:4], str(number), f"{number:02}", f"{number}.0")
}
_MONTH_NAME_PATTERN = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
DAY_AND_MONTH_PATTERN = (
    r"^\s*(?P<first>\d\d?)[./-](?P<second>\d\d?)[./-](?P<year>\d{4}|\d\d)(?:\D|$)"
)
_DAY_AND_MONTH_REGEX = re.compile(DAY_AND_MONTH_PATTERN)
# Other formats that include a year, so that dateutil never uses a default year.
_DATE_WITH_YEAR_REGEX = re.compile(
    rf"\d{{4}}[./-]\d\d?[./-]\d|\d{{4}}[ -]{_MONTH_NAME_PATTERN}"
    rf"|\d\d?[ -]{_MONTH_NAME_PATTERN}[ -]\d\d"
    rf"|.{{0,20}}\b{_MONTH_NAME_PATTERN}[ ,.-]+(?:\d\d?\w*,? )?\d{{4}}",
    re.IGNORECASE,
)
_YEAR_PATTERN = r"(?P<year>(?:1[6-9]|2[01])\d\d)"
_PERIOD_REGEXES = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"{_YEAR_PATTERN}(?:[-/M ]| M)(?P<month>\d\d?)",
        rf"{_YEAR_PATTERN}(?P<month>\d\d)",
        rf"(?P<month>\d\d?)[-/]{_YEAR_PATTERN}",
        rf"{_YEAR_PATTERN}[-/: ]?Q(?P<quarter>[1-4])",
        rf"Q(?P<quarter>[1-4])[-/ ]?{_YEAR_PATTERN}",
        rf"{_YEAR_PATTERN}[- ]?W(?P<week>\d\d?)",
    )
]
# A time of day followed by an offset from UTC, and optionally by a zone's name in parentheses.
UTC_OFFSET_PATTERN = (
    r"(?i)\d:\d\d(:[\d.,]+)?( ?[ap]m)? ?(Z|UTC|GMT|(UTC|GMT)? ?[+-]\d\d?(:?\d\d)?)( \(.*\))?"
    r"( \d{4})?\s*$"
)
# dateutil gives `GMT+1` the POSIX meaning, which is UTC-1, so that prefix is removed before it
# parses. So is the zone name that JavaScript appends.
_ZONE_NAME_REGEX = re.compile(r"(?:UTC|GMT) ?(?=[+-]\d)|(?<=\d) \(.*\)$", re.IGNORECASE)
# Hours from UTC, for the abbreviations that have one meaning. CST, IST and BST have several.
_ZONE_OFFSET_HOURS = {
    **{"EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7},
    **{"WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9},
}
_CLOCK_REGEX = re.compile(
    r"(?:(?P<days>-?\d+) days?,? ?\+?)?"
    r"(?:(?P<minus>-)?(?P<clock>\d+(?::[0-5]\d){1,2}(?:[.,]\d+)?|\d\d?(?= ?[ap])))?"
    r" ?(?:(?P<meridiem>[ap])\.?m\.?)?",
    re.IGNORECASE,
)
_HOURS_PER_UNIT = {
    **dict.fromkeys(("week", "wk", "w"), 168.0),
    **dict.fromkeys(("day", "d", "dt"), 24.0),  # the T of P1DT2H
    **dict.fromkeys(("hour", "hr", "h"), 1.0),
    **dict.fromkeys(("minute", "min", "m"), 1 / 60),
    **dict.fromkeys(("second", "sec", "s"), 1 / 3600),
    "ms": 1 / 3_600_000,
}


def read_month(cell: object) -> float:
    """Return the month number (1 to 12) of a date, a month name or a number, or else NaN."""
    if isinstance(cell, date):
        return float(cell.month)
    return _MONTH_NUMBERS.get(str(cell).lower().rstrip("."), math.nan)


def is_date_like(text: str) -> bool:
    """Return whether `text` has a date format. A bare number, such as a serial date, has none."""
    date_match = _DAY_AND_MONTH_REGEX.match(text) or _DATE_WITH_YEAR_REGEX.match(text)
    return bool(
        date_match
        or (not text.isdigit() and any(regex.fullmatch(text) for regex in _PERIOD_REGEXES))
    )


def read_date(cell: object, column: ColumnSchema) -> datetime | None:
    """Return `cell` as a time-zone-naive datetime, or None if it cannot be parsed."""
    try:
        if isinstance(cell, datetime):
            timestamp: datetime | None = cell
        elif isinstance(cell, date):
            timestamp = datetime(cell.year, cell.month, cell.day)
        else:
            timestamp = _parse_date(str(cell).removesuffix(".0"), column)
        if timestamp is not None and timestamp.tzinfo is not None:
            return (timestamp.astimezone(UTC) if column.utc else timestamp).replace(tzinfo=None)
    except ValueError, OverflowError:
        return None
    return timestamp


def _parse_date(text: str, column: ColumnSchema) -> datetime | None:
    if match := _DAY_AND_MONTH_REGEX.match(text):
        day, month = int(match["first"]), int(match["second"])
        if month > 12 or (day <= 12 and not column.dayfirst):
            day, month = month, day
        year = _expand_year(int(match["year"]), column)
        text = f"{year:04}-{month:02}-{day:02} {text[match.end() :].strip()}".strip()
    if re.fullmatch(r"\d{4}-\d\d-\d\d(?:[ T]\d\d:[\d:.+Z-]+)?|\d{8}(?:T[\d+Z-]+)?", text):
        return datetime.fromisoformat(text)
    if period := next(filter(None, (pattern.fullmatch(text) for pattern in _PERIOD_REGEXES)), None):
        parts = {name: int(part) for name, part in period.groupdict().items()}
        if "week" in parts:
            return datetime.fromisocalendar(parts["year"], parts["week"], 1)
        month = parts["month"] if "month" in parts else 3 * parts["quarter"] - 2
        return datetime(parts["year"], month, 1)
    if _DATE_WITH_YEAR_REGEX.match(text):
        timestamp: datetime = dateutil.parser.parse(
            _ZONE_NAME_REGEX.sub("", text),
            default=datetime(2000, 1, 1),
            tzinfos=partial(_get_offset_seconds, column),
        )
        has_two_digit_year = str(timestamp.year) not in text
        return (
            timestamp.replace(year=_expand_year(timestamp.year % 100, column))
            if has_two_digit_year
            else timestamp
        )
    return _convert_epoch_offset(numbers.read_amount(text))


def _get_offset_seconds(column: ColumnSchema, zone: str | None, offset: int | None) -> int | None:
    """Return a time's offset from UTC, or None if it has none or the column ignores offsets."""
    if offset is not None or zone is None or not column.utc:
        return offset
    if zone not in _ZONE_OFFSET_HOURS:
        raise ValueError(f"The time zone {zone} is unknown or ambiguous.")
    return 3600 * _ZONE_OFFSET_HOURS[zone]


def _expand_year(year: int, column: ColumnSchema) -> int:
    """Map a two-digit `year` into the 100 years that end at `column.latest_year`."""
    # A model of format 1 has no `latest_year`, and keeps the sliding window it was trained with.
    latest_year = column.latest_year or date.today().year + 49
    return year if year >= 100 else latest_year - (latest_year - year) % 100


def _convert_epoch_offset(offset: float) -> datetime | None:
    """Interpret `offset` as a spreadsheet serial date, or a Unix time in seconds or milliseconds.

    The three ranges are disjoint. Serial dates cover 1927 to 2119, and Unix times 1973 to 2128. A
    value outside them gives None.
    """
    if 10_000 <= offset <= 80_000:
        return datetime(1899, 12, 30) + timedelta(days=offset)
    if 1e8 <= offset <= 5e9:
        return datetime(1970, 1, 1) + timedelta(seconds=offset)
    if 1e11 <= offset <= 5e12:
        return datetime(1970, 1, 1) + timedelta(milliseconds=offset)
    return None


def read_hours(cell: object, column: ColumnSchema) -> float:
    """Return a time of day or a duration in hours, or NaN if `cell` cannot be parsed.

    Accepted formats include `13:48`, `1:48 pm`, `3 days 04:00:00` and `1h 30m`.
    """
    if isinstance(cell, timedelta):
        return cell.total_seconds() / 3600
    text = cell.strftime("%H:%M:%S.%f") if isinstance(cell, time | datetime) else str(cell)
    match = _CLOCK_REGEX.fullmatch(text)
    if match and (match["clock"] or match["days"]):
        return _convert_clock_to_hours(match, column)
    if 0 <= (day_fraction := numbers.read_amount(text)) < 1:  # as a spreadsheet stores a time
        return round(day_fraction * 86_400, 3) / 3600
    return numbers.sum_amounts(text, _HOURS_PER_UNIT)


def _convert_clock_to_hours(match: re.Match[str], column: ColumnSchema) -> float:
    parts = [float(part) for part in (match["clock"] or "0").replace(",", ".").split(":")]
    if column.minutes_first and len(parts) == 2:
        parts.insert(0, 0)
    if match["meridiem"]:
        parts[0] = parts[0] % 12 + (12 if match["meridiem"].lower() == "p" else 0)
    seconds = sum(
        part * unit_seconds for part, unit_seconds in zip(parts, (3600, 60, 1), strict=False)
    )
    return (86_400 * int(match["days"] or 0) + (-seconds if match["minus"] else seconds)) / 3600
