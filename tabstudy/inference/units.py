"""Infer the units of a numeric column's cells."""

import math
from collections import Counter
from collections.abc import Mapping

from tabstudy.core import limits
from tabstudy.parsing import numbers

_CURRENCIES = (
    "usd",
    "eur",
    "gbp",
    "chf",
    "jpy",
    "cad",
    "aud",
    "inr",
    "sek",
    "kr",
    "rs",
    "r$",
    "us$",
)
# Families of units that one column may mix, with their conversion factors.
_MONTH_FACTORS: dict[str, float] = {"year": 12, "yr": 12, "month": 1, "mo": 1}
_UNIT_FAMILIES: list[dict[str, float]] = [
    _MONTH_FACTORS,
    {"mg": 1e-6, "g": 1e-3, "kg": 1, "t": 1000, "lb": 0.45359237, "oz": 0.028349523125},
    {"k": 1e3, "m": 1e6, "b": 1e9, "bn": 1e9},
    {"mm": 1e-3, "cm": 0.01, "m": 1, "km": 1000, "in": 0.0254, "ft": 0.3048, "mi": 1609.344},
    {"ml": 1e-3, "cl": 0.01, "l": 1},
    {"kb": 1e-3, "mb": 1, "gb": 1000, "tb": 1e6},
]
_MIN_UNIQUE_AMOUNTS = 10  # with fewer, cells such as `1st` or `3A` are read as labels


def infer_units(cells: Mapping[str, int]) -> dict[str, float]:
    """Return the conversion factor of each unit in a column, or {} if it has none.

    The only unit of a column has the factor 1. Mixed units have the factors of their family, and
    years and months are always converted to months.

    Args:
        cells: Each distinct cell, and its number of rows.
    """
    counts: Counter[str] = Counter()
    for cell, count in cells.items():
        if not math.isnan(numbers.read_amount(cell)):  # the e of 1e-5 is not a unit
            continue
        starts_with_amount = cell.lstrip("<>=≤≥ -+$€£¥₹.")[:1].isdigit()
        for _, unit in numbers.split_amounts(cell.replace("+", "")):
            is_word = unit[:1].isalpha() or unit.startswith("°")
            # Only a currency precedes its amount: `Room 5` is a label.
            if is_word and (starts_with_amount or unit in _CURRENCIES):
                counts[unit] += count
    # A rare word may be private data, and must not be written to the settings.
    min_count = max(limits.MIN_ROWS_TO_STORE, 0.002 * sum(cells.values()))
    frequent_units = [unit for unit, count in counts.most_common() if count >= min_count]
    singular = {unit.removesuffix("s") for unit in frequent_units}
    family = next((factors for factors in _UNIT_FAMILIES if singular <= set(factors)), {})
    if frequent_units and family is _MONTH_FACTORS:  # a later file may have months beside years
        return {"year": 12, "month": 1} | {unit: family[unit] for unit in sorted(singular)}
    if not frequent_units or len(cells) <= _MIN_UNIQUE_AMOUNTS:
        return {}
    # A lone k means thousands, but a lone m is ambiguous.
    if singular == {"k"} or len(singular) > 1:
        return {unit: factor for unit, factor in family.items() if unit in singular}
    return {frequent_units[0]: 1}
