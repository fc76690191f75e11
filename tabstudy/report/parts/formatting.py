"""Format numbers and lists for readers: no exponents, and "undefined" for non-finite values."""

import math
from collections.abc import Iterable
from numbers import Integral

import pandas as pd

UNDEFINED = "undefined"
_MAX_DECIMALS = 12


def format_number(value: float, reference: float | None = None, sign: bool = False) -> str:
    """Format `value` with about four significant digits.

    Args:
        value: The number to format.
        reference: If given and finite, it sets the number of decimals instead of `value`.
        sign: Whether to prefix a positive result with "+".
    """
    if not math.isfinite(value):
        return UNDEFINED
    decimals = _choose_decimals(
        value if reference is None or not math.isfinite(reference) else reference
    )
    rounded = round(float(value), decimals) + 0.0  # adding zero turns -0.0 into 0.0
    return f"{rounded:{'+' if sign and rounded else ''},.{decimals}f}"


def _choose_decimals(value: float) -> int:
    magnitude = abs(value)
    if isinstance(value, Integral) or magnitude >= 1000:
        return 0
    if magnitude >= 1:
        return 3 - int(math.log10(magnitude))
    if magnitude >= 0.01 or magnitude < 10**-_MAX_DECIMALS:
        return 4
    return min(_MAX_DECIMALS, 2 - math.floor(math.log10(magnitude)))


def format_value(value: float) -> str:
    """Format a value of a column, without trailing zeros."""
    if 1800 <= value < 2200 and float(value).is_integer():
        return str(int(value))  # no comma, since it may be a year
    text = format_number(value)
    return text.rstrip("0").rstrip(".") if "." in text else text


def format_date(days: float) -> str:
    """Format a number of days since 1970-01-01 as an ISO date."""
    if not math.isfinite(days):
        return UNDEFINED
    return str(pd.Timestamp(math.floor(days) * 86_400, unit="s").date())


def format_percent(fraction: float) -> str:
    """Format a fraction as a percentage. Only 0 gives "0.0%", and only 1 gives "100.0%"."""
    if not math.isfinite(fraction):
        return UNDEFINED
    if 1e-12 < fraction < 0.0005:
        return "under 0.1%"
    if 0.9995 <= fraction < 1 - 1e-12:
        return "over 99.9%"
    return f"{round(fraction, 3) + 0.0:,.1%}"


def format_range(
    low: float, high: float, reference: float | None = None, sign: bool = False
) -> str:
    """Format an interval as "low to high". The options are those of `format_number`."""
    if math.isnan(low):
        return UNDEFINED
    return f"{format_number(low, reference, sign)} to {format_number(high, reference, sign)}"


def format_count(count: float, noun: str) -> str:
    """Format a count with its noun, such as "1 row" or "1,200 rows"."""
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"


def format_list(items: Iterable[object], conjunction: str = "and", max_count: int = 8) -> str:
    """Format items as "a, b and c". Above `max_count` items, the list ends in "N more"."""
    names = [str(item) for item in items]
    if len(names) > max_count:
        names = [*names[: max_count - 1], f"{len(names) - max_count + 1:,} more"]
    return (
        f"{', '.join(names[:-1])} {conjunction} {names[-1]}" if len(names) > 1 else "".join(names)
    )


def join_sentences(*parts: str) -> str:
    """Join the non-empty parts, adding a full stop where one is missing."""
    nonempty_parts = [part.strip() for part in parts if part.strip()]
    return " ".join(
        part if part.endswith((".", "?", "!")) else f"{part}." for part in nonempty_parts
    )
