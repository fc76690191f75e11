"""Convert raw cells to typed columns by a schema, and record the cause of each change.

One row and a million rows take the same code path. Arrow converts the cells in plain notation.
Every other unique cell is parsed once, by a function of only that cell and the schema.
"""

import math
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tabstudy.core.schema import ColumnSchema
from tabstudy.io.cells import (
    MISSING_TOKENS,
    Cells,
    PercentCell,
    build_text_array,
    convert_to_text,
    factorize_cells,
    format_cell,
    get_arrow_text,
    is_missing_cell,
    match_pattern,
)
from tabstudy.parsing import dates, numbers
from tabstudy.parsing.categories import Levels, build_categorical, learn_levels

# The causes of a change to a cell. Their integer codes start at 1, in this order.
CAUSES = ("blank", "placeholder", "unreadable", "out_of_range", "repaired", "converted")
UNCHANGED, BLANK, PLACEHOLDER, UNREADABLE, OUT_OF_RANGE, REPAIRED, CONVERTED = range(7)
_MISSING_TOKEN_ARRAY, _NONE_TOKEN = (
    build_text_array(MISSING_TOKENS),
    pa.scalar("None", pa.large_string()),
)
_ISO_DATE_PATTERN = (
    r"^[1-9]\d{3}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])([ T]\d\d:\d\d(:\d\d(\.\d{1,6})?)?Z?)?$"
)
_MAX_FLOAT32 = float(np.finfo(np.float32).max)  # tree models compute in float32

# A column's typed values, and the cause code of each value.
TypedColumn = tuple[Any, np.ndarray]


def clean_column(cells: Cells, column: ColumnSchema, levels: Levels | None = None) -> TypedColumn:
    """Convert `cells` to the type of `column`.

    Args:
        cells: The raw cells, of shape (n_rows,).
        column: The type and notation of the column.
        levels: The known labels of a categorical column. By default, each label gets its most
            frequent spelling in `cells`.

    Returns:
        The typed values and the int8 cause codes, both of shape (n_rows,).
    """
    if column.type == "number":
        return _clean_numbers(cells, column)
    if column.type == "category":
        return _clean_labels(cells, column, levels)
    if column.type == "date":
        return _clean_dates(cells, column)
    if column.type == "month":
        return _parse_unique_numbers(cells, column, lambda cell, _: dates.read_month(cell))
    if column.type == "time":
        return _parse_unique_numbers(cells, column, dates.read_hours)
    return _clean_text(cells, column)


def count_causes(causes: np.ndarray) -> dict[str, int]:
    """Return the number of changed cells by cause name, omitting zero counts."""
    counts = np.bincount(causes)[1:].tolist()
    return {cause: count for cause, count in zip(CAUSES, counts, strict=False) if count}


def is_missing(causes: np.ndarray) -> np.ndarray:
    """Return a mask of the cells whose cause code means that the value is missing."""
    return (causes >= BLANK) & (causes <= OUT_OF_RANGE)


def _convert_mask_to_causes(is_blank: np.ndarray) -> np.ndarray:
    return is_blank.view(np.int8)  # True is 1, which is BLANK, and False is UNCHANGED


def _is_placeholder(lowercase_text: pa.Array, column: ColumnSchema) -> np.ndarray:
    return np.array(
        pc.is_in(lowercase_text, build_text_array(token.lower() for token in column.missing))
    )


def _strip_cells(cells: list[Any], column: ColumnSchema) -> tuple[list[Any], list[int]]:
    """Strip whitespace, quotes and `column.strip` from each cell.

    Returns:
        The stripped cells, with None for a missing value, and their cause codes.
    """
    placeholders = {token.lower() for token in column.missing}
    missing_tokens = (
        MISSING_TOKENS - {token.lower() for token in column.keep} if column.keep else MISSING_TOKENS
    )
    stripped_cells: list[Any] = []
    causes = []
    for cell in cells:
        cause = UNCHANGED
        if isinstance(cell, str):
            text = cell.strip()
            lowercase_text, cell = text.lower(), text.strip(column.strip + ' "')
            if lowercase_text in missing_tokens or (text == "None" and column.type != "category"):
                cause = BLANK
            elif lowercase_text in placeholders or not cell:
                cause = PLACEHOLDER
            elif cell != text:
                cause = REPAIRED
        elif is_missing_cell(cell):
            cause = BLANK
        elif placeholders and format_cell(cell).lower() in placeholders:
            cause = PLACEHOLDER
        stripped_cells.append(None if cause in (BLANK, PLACEHOLDER) else cell)
        causes.append(cause)
    return stripped_cells, causes


def _parse_unique_numbers(
    cells: Cells | pa.Array, column: ColumnSchema, parse_cell: Callable[[Any, ColumnSchema], float]
) -> TypedColumn:
    """Apply `parse_cell` once to each unique cell, and broadcast the results to the rows."""
    codes, unique_values = factorize_cells(cells)
    stripped_cells, causes = _strip_cells(unique_values, column)
    values = [math.nan if cell is None else parse_cell(cell, column) for cell in stripped_cells]
    for index, (cell, value) in enumerate(zip(stripped_cells, values, strict=True)):
        if cell is not None and math.isnan(value):
            causes[index] = UNREADABLE
        elif causes[index] == UNCHANGED and column.type == "number" and not _is_plain_number(cell):
            causes[index] = CONVERTED
    return np.array(values, dtype=float)[codes], np.array(causes, dtype=np.int8)[codes]


def _is_plain_number(cell: object) -> bool:
    if isinstance(cell, str):
        return re.fullmatch(r"[+-]?\d*[.,]?\d*([eE][+-]?\d+)?", cell) is not None
    return not isinstance(cell, PercentCell)


def _parse_number(cell: object, column: ColumnSchema) -> float:
    if isinstance(cell, PercentCell):
        return round(100 * cell, 10) if column.percent == 1 else float(cell)
    if isinstance(cell, int | float | Decimal | np.number):
        return float(cell) if -_MAX_FLOAT32 <= cell <= _MAX_FLOAT32 else math.nan
    return numbers.read_number(format_cell(cell), column)


def _clean_numbers(cells: Cells, column: ColumnSchema) -> TypedColumn:
    if cells.dtype.kind in "fiub":
        if isinstance(cells, np.ndarray):
            values = cells.astype(float)
        else:
            values = cells.to_numpy(float, na_value=np.nan, copy=True)
        causes = _convert_mask_to_causes(np.isnan(values))
    elif (text := get_arrow_text(cells)) is not None:
        values, causes = _parse_number_text(text, column)
    else:
        values, causes = _parse_unique_numbers(cells, column, _parse_number)

    # Numeric placeholders are compared by value, so -999 also matches -999.0.
    checks = [(values == numbers.read_amount(token), PLACEHOLDER) for token in column.missing]
    checks.append((np.abs(values) > _MAX_FLOAT32, UNREADABLE))
    if column.min is not None:
        checks.append((values < column.min, OUT_OF_RANGE))
    if column.max is not None:
        checks.append((values > column.max, OUT_OF_RANGE))
    for is_invalid, cause in reversed(checks):  # so that the first failed check sets the cause
        if np.count_nonzero(is_invalid):
            values[is_invalid], causes[is_invalid] = np.nan, cause
    return values, causes


def _parse_number_text(text: pa.Array, column: ColumnSchema) -> TypedColumn:
    if column.decimal != ",":
        try:
            values = np.array(text.cast(pa.float64()))
            return values, _convert_mask_to_causes(np.isnan(values))
        except pa.ArrowInvalid:
            pass  # a cell is not in plain notation, so partition the cells below
    is_plain = match_pattern(text, numbers.PLAIN_NUMBER_PATTERNS[column.decimal or "."])
    values, causes = np.empty(len(text)), np.zeros(len(text), dtype=np.int8)
    if is_plain.any():
        plain_text = text.filter(is_plain)
        if column.decimal == ",":
            plain_text = pc.replace_substring(plain_text, ",", ".")
        values[is_plain] = plain_text.cast(pa.float64())
        text = text.filter(~is_plain)
    values[~is_plain], causes[~is_plain] = _parse_unique_numbers(text, column, _parse_number)
    return values, causes


def _clean_dates(cells: Cells, column: ColumnSchema) -> TypedColumn:
    """Return time-zone-naive timestamps, rounded to the second, and their cause codes."""
    if cells.dtype.kind == "M" and not column.missing:
        datetime_index = pd.DatetimeIndex(cells)
        if datetime_index.tz is not None:
            datetime_index = (
                datetime_index.tz_convert("UTC") if column.utc else datetime_index
            ).tz_localize(None)
        timestamps = datetime_index.to_numpy("datetime64[us]")
        causes = _convert_mask_to_causes(np.isnat(timestamps))
    elif (text := get_arrow_text(cells)) is not None:
        timestamps, causes = _parse_date_text(text, column)
    else:
        timestamps, causes = _parse_unique_dates(cells, column)
    rounded_timestamps = (timestamps + np.timedelta64(500, "ms")).astype("datetime64[s]")
    return rounded_timestamps.astype("datetime64[us]"), causes


def _parse_date_text(text: pa.Array, column: ColumnSchema) -> TypedColumn:
    if not column.missing:
        try:
            timestamps = np.array(text.cast(pa.timestamp("us")))
            return timestamps, _convert_mask_to_causes(np.isnat(timestamps))
        except pa.ArrowInvalid:
            pass  # a cell is not in plain notation, so partition the cells below
    is_plain = match_pattern(text, _ISO_DATE_PATTERN)
    if column.missing:  # a placeholder may be a valid date, such as 9999-12-31
        is_plain &= ~_is_placeholder(pc.utf8_lower(text), column)
    timestamps, causes = np.empty(len(text), "datetime64[us]"), np.zeros(len(text), dtype=np.int8)
    try:
        # Z is an offset of 0, so such a time is the same whether or not it is converted to UTC.
        timestamps[is_plain] = pc.utf8_rtrim(text.filter(is_plain), "Z").cast(pa.timestamp("us"))
    except pa.ArrowInvalid:  # such as for 30 February
        return _parse_unique_dates(text, column)
    timestamps[~is_plain], causes[~is_plain] = _parse_unique_dates(text.filter(~is_plain), column)
    return timestamps, causes


def _parse_unique_dates(cells: Cells | pa.Array, column: ColumnSchema) -> TypedColumn:
    """Parse each unique cell once as a date, and broadcast the results to the rows."""
    codes, unique_values = factorize_cells(cells)
    stripped_cells, causes = _strip_cells(unique_values, column)
    timestamps = [
        None if cell is None else dates.read_date(cell, column) for cell in stripped_cells
    ]
    for index, (cell, timestamp) in enumerate(zip(stripped_cells, timestamps, strict=True)):
        if cell is not None and timestamp is None:
            causes[index] = UNREADABLE
    return np.array(pa.array(timestamps, pa.timestamp("us")))[codes], np.array(causes, np.int8)[
        codes
    ]


def _clean_labels(cells: Cells, column: ColumnSchema, levels: Levels | None) -> TypedColumn:
    codes, unique_values = factorize_cells(cells)
    stripped_cells, causes = _strip_cells(unique_values, column)
    labels = [None if cell is None else format_cell(cell) for cell in stripped_cells]
    levels = levels or learn_levels(labels, codes)
    for index, label in enumerate(labels):
        level_index = None if label is None else levels.find_index(label)
        if level_index is not None and levels.labels[level_index] != label:
            causes[index] = REPAIRED
    return build_categorical(labels, codes, levels), np.array(causes, dtype=np.int8)[codes]


def _clean_text(cells: Cells, column: ColumnSchema) -> TypedColumn:
    """Apply the rules of `_strip_cells` in Arrow: identifiers and free text seldom repeat."""
    text = convert_to_text(cells)
    text = pc.utf8_trim_whitespace(text.fill_null("") if text.null_count else text)
    lowercase_text, stripped = pc.utf8_lower(text), pc.utf8_trim(text, column.strip + ' "')

    causes = np.where(pc.equal(text, stripped), UNCHANGED, REPAIRED).astype(np.int8)
    causes[np.array(pc.binary_length(stripped)) == 0] = PLACEHOLDER
    if column.missing:
        causes[_is_placeholder(lowercase_text, column)] = PLACEHOLDER
    causes[
        np.array(pc.is_in(lowercase_text, _MISSING_TOKEN_ARRAY))
        | np.array(pc.equal(text, _NONE_TOKEN))
    ] = BLANK
    if column.type == "id" and pc.any(pc.ends_with(stripped, ".0")).as_py():
        # pandas writes integers with ".0" in a column that has a missing value.
        stripped = pc.replace_substring_regex(stripped, r"^(\d+)\.0$", r"\1")
    if (is_null := (causes == BLANK) | (causes == PLACEHOLDER)).any():
        stripped = pc.if_else(is_null, None, stripped)
    return pd.array(stripped, dtype="str"), causes
