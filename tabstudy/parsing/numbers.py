"""Parse formatted numbers: `1,234.5`, `1.234,5`, `(12)`, `$5`, `7%`, `<0.5`, `2 kg`."""

import math
import re
import unicodedata

from tabstudy.core.schema import ColumnSchema

OPPOSITE_MARK = {".": ",", ",": "."}
# Patterns for Arrow, whose \d matches only ASCII digits.
PLAIN_NUMBER_PATTERNS = {
    ".": r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$",
    ",": r"^[+-]?\d+(,\d+)?([eE][+-]?\d+)?$",
}
_STANDALONE_TEMPLATE = r"(^|[^\d.,])({})($|[^\d.,])"  # not a part of a longer number
# A number such as 1,234, whose mark may be a decimal or a thousands separator.
AMBIGUOUS_NUMBER_PATTERN = _STANDALONE_TEMPLATE.format(r"[1-9]\d{0,2}[.,]\d{3}")
# By decimal mark, the numbers that are valid under only that mark: those without exactly three
# digits after it, those whose integer part cannot be a thousands group (0.123, 1234.567), and those
# with a second separator (1,234.5 or 1,234,567).
UNAMBIGUOUS_NUMBER_PATTERNS = {
    mark: _STANDALONE_TEMPLATE.format(
        rf"\d*[{mark}](\d\d?|\d{{4,}})|(0|\d{{4,}})?[{mark}]\d{{3}}"
        rf"|\d{{1,3}}([{other}]\d{{2,3}})+([{mark}]\d+|[{other}]\d{{3}})"
    )
    for mark, other in OPPOSITE_MARK.items()
}

_SYMBOLS = "$€£¥₹% "
_BOUND_REGEX = re.compile(r"^(?:[<>]=?|[≤≥])\s*|(?<=\d)\s*\+(?=\D*$)")
_AMOUNT_REGEX = re.compile(r"(-?(?:\d{1,3}(?:[ '’\xa0\u202f]\d{3})+|\d|\.\d)(?:[\d.,]*\d)?)")


def _compile_number_regex(decimal: str) -> re.Pattern[str]:
    group_separator = f"[{OPPOSITE_MARK[decimal]} '’]"
    integer_part = rf"(\d+|[1-9]\d{{0,2}}({group_separator}\d{{2,3}})*{group_separator}\d{{3}})"
    return re.compile(rf"[+-]?({integer_part}([{decimal}]\d*)?|[{decimal}]\d+)([eE][+-]?\d+)?")


_NUMBER_REGEXES = {mark: _compile_number_regex(mark) for mark in OPPOSITE_MARK}
_FLOAT_TRANSLATIONS = {
    mark: str.maketrans(mark, ".", f"{other} '’") for mark, other in OPPOSITE_MARK.items()
}


def read_number(text: str, column: ColumnSchema) -> float:
    """Return the value of `text` in the notation and units of `column`, or NaN.

    With `column.limits`, a censored value such as `<1.5` or `85+` is read as its bound.
    """
    if column.limits:
        text = _BOUND_REGEX.sub("", text)
    decimal = column.decimal or "."
    value = read_amount(text, decimal)
    if math.isnan(value):
        return sum_amounts(text, column.units, decimal) if column.units else value
    return round(value / 100, 12) if column.percent == 0.01 and "%" in text else value


def read_amount(text: str, decimal: str = ".") -> float:
    """Return the value of a number without a unit, or NaN.

    The opposite decimal mark is tried only if `text` is invalid under `decimal`.
    """
    text = unicodedata.normalize("NFKC", text).replace("−", "-").strip(_SYMBOLS)
    if text.startswith("(") and text.endswith(")"):
        text = "-" + text[1:-1]
    elif text.endswith("-"):
        text = "-" + text[:-1]
    if text.startswith(("-", "+")):
        text = text[0] + text[1:].strip(_SYMBOLS)
    for mark in (decimal, OPPOSITE_MARK[decimal]):
        if _NUMBER_REGEXES[mark].fullmatch(text):
            return float(text.translate(_FLOAT_TRANSLATIONS[mark]))
    return math.nan


def split_amounts(text: str) -> list[tuple[str, str]]:
    """Split `text` into (number, lower-case unit) pairs. A lone unit may be a prefix: `USD 5`."""
    prefix, *parts = _AMOUNT_REGEX.split(text.casefold())
    units = [unit.removesuffix("and ").strip(" ,.\xa0\u202f") for unit in parts[1::2]]
    if units == [""]:
        units = [prefix.strip(_SYMBOLS)]
    return list(zip(parts[::2], units, strict=True))


def _get_unit_factor(unit: str, units: dict[str, float]) -> float:
    """Return the conversion factor of `unit`, singular or plural, or NaN if it is unknown."""
    factors = {name.casefold(): factor for name, factor in units.items()}
    for word in (unit, re.split(r"\W", unit)[0]):
        for spelling in (word, word.removesuffix("s"), f"{word}s"):
            if word and spelling in factors:
                return factors[spelling]
    return math.nan


def sum_amounts(text: str, units: dict[str, float], decimal: str = ".") -> float:
    """Return the sum of each number in `text` times the factor of its unit, or NaN.

    With `units={"year": 12, "month": 1}`, `2 Years and 3 Months` is 27.
    """
    values = [
        read_amount(amount, decimal) * _get_unit_factor(unit, units)
        for amount, unit in split_amounts(text)
    ]
    return sum(values) if values else math.nan
