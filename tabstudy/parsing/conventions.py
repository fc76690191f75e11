"""Learn the number and date notation of a training file, and enforce it on later files."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tabstudy.core.errors import DataError, TabstudyError
from tabstudy.core.schema import ColumnSchema, Schema
from tabstudy.io.cells import (
    Cells,
    PercentCell,
    convert_to_text,
    factorize_cells,
    filter_by_pattern,
    has_character,
    select_text_cells,
)
from tabstudy.io.names import normalize_label
from tabstudy.io.sheets import Sheet
from tabstudy.parsing import dates
from tabstudy.parsing.cleaning import CONVERTED, clean_column
from tabstudy.parsing.decimal_marks import DecimalMarkDetector

TWO_DIGIT_YEAR_PATTERN = r"^\s*\d\d?[./ -](?:\d\d?|[A-Za-z]{3,9})[./ -](?P<year>\d\d)(?:\D|$)"
_MAX_MIDPOINT_YEAR = 2044  # years 25 to 45 are 2025 to 2045, and years 40 to 60 are 1940 to 1960
_SPREADSHEET_PIVOT_YEAR = 29  # spreadsheets read 29 as 2029, and 30 as 1930
_SAMPLE_ROWS = 10_000  # enough to detect a column's notation, at a bounded cost


@dataclass(frozen=True)
class Notation:
    """The user's overrides of the training notation for one file. None keeps the learned value."""

    decimal: str | None = None
    dayfirst: bool | None = None


TRAINING_NOTATION = Notation()


def learn_schema(sheet: Sheet, columns: Mapping[str, pd.Series], declared_schema: Schema) -> Schema:
    """Complete `declared_schema` with the notation of the training file.

    Args:
        sheet: The training file.
        columns: Its raw cells, by declared column name.
        declared_schema: The schema from the data set's settings.
    """
    schema = resolve_file_schema(sheet, columns, declared_schema)
    learners = {
        "number": _learn_percent_scale,
        "date": _learn_offset_and_century,
        "time": _learn_minutes_first,
        "category": _learn_missing_label,
    }
    learned_fields = {
        name: learners[column.type](columns[name], column)
        for name, column in schema.columns.items()
        if column.type in learners
    }
    # An integer column gets the majority decimal mark of the other columns. If none has a mark, a
    # point is assumed, except in formats where decimal commas are equally common.
    marks = [
        column.decimal
        for column in schema.columns.values()
        if column.type == "number" and column.decimal
    ]
    mark: str | None = "," if marks.count(",") > marks.count(".") else "."
    if not marks and (sheet.is_workbook or sheet.delimiter == ";"):
        mark = None
    for name, column in schema.columns.items():
        if column.type == "number":
            learned_fields[name]["decimal"] = column.decimal or mark
    return schema.replace_column_fields(learned_fields).model_copy(
        update={"delimiter": sheet.delimiter, "learnt": True}
    )


def resolve_file_schema(
    sheet: Sheet,
    columns: Mapping[str, Cells],
    schema: Schema,
    notation: Notation = TRAINING_NOTATION,
) -> Schema:
    """Return `schema` with the decimal marks and the day-month order of one file.

    Once the schema is learned, the parsed value of a cell never depends on other rows.

    Args:
        sheet: The file.
        columns: Its raw cells, by declared column name.
        schema: The declared or learned schema.
        notation: The user's overrides for this file.

    Raises:
        DataError: If the notation is ambiguous, or contradicts the learned one. A different decimal
            mark is accepted if the delimiter shows that the file is from another locale.
    """
    if overrides := {key: value for key, value in vars(notation).items() if value is not None}:
        schema = schema.replace_column_fields(dict.fromkeys(schema.columns, overrides))
    numeric_columns = [
        cells for name, cells in columns.items() if schema.columns[name].type == "number"
    ]
    detector = DecimalMarkDetector(sheet, numeric_columns, schema)
    changes: dict[str, dict[str, Any]] = {}
    for name, cells in columns.items():
        column = schema.columns[name]
        if column.type not in ("number", "date"):
            continue
        text = select_text_cells(cells)
        try:
            if len(text) and column.type == "date":
                dayfirst = _detect_dayfirst(text, column.dayfirst, schema.learnt)
                if dayfirst != column.dayfirst:
                    changes[name] = {"dayfirst": dayfirst}
            elif len(text) and not (notation.decimal and schema.learnt):
                decimal = detector.detect_mark(text, column.decimal)
                if decimal != column.decimal:
                    changes[name] = {"decimal": decimal}
            if column.percent_sizes:
                _check_percent_scale(cells, column.model_copy(update=changes.get(name)))
        except TabstudyError as error:
            raise DataError(f'{sheet.name}, column "{name}": {error}') from None
    return schema.replace_column_fields(changes)


def _detect_dayfirst(
    text: pa.Array, expected_dayfirst: bool | None, is_learned: bool
) -> bool | None:
    """Return whether the day precedes the month, so that 01/02/2024 is in February.

    The result is None if the order is undeclared, no date shows it, and no date is ambiguous.
    """
    numeric_dates = filter_by_pattern(text, dates.DAY_AND_MONTH_PATTERN).unique()
    if not len(numeric_dates):
        return expected_dayfirst
    parts = pc.extract_regex(numeric_dates, dates.DAY_AND_MONTH_PATTERN)
    first, second = (np.array(parts.field(index).cast(pa.int64())) for index in (0, 1))
    day_first_dates = numeric_dates.filter((first > 12) & (first <= 31) & (second <= 12))
    month_first_dates = numeric_dates.filter((second > 12) & (second <= 31) & (first <= 12))
    ambiguous_dates = numeric_dates.filter((first <= 12) & (second <= 12) & (first != second))
    if is_learned and expected_dayfirst is not None:
        conflicting_dates = month_first_dates if expected_dayfirst else day_first_dates
        if len(conflicting_dates) and len(ambiguous_dates):
            raise DataError(
                f"training had the {'day' if expected_dayfirst else 'month'} first, but this file "
                f'has "{conflicting_dates[0]}", so "{ambiguous_dates[0]}" could be either. '
                "Set the file's order with --dayfirst or --monthfirst."
            )
        return expected_dayfirst
    if len(day_first_dates) and len(month_first_dates):
        raise DataError(
            f'"{day_first_dates[0]}" has the day first and "{month_first_dates[0]}" the '
            "month. Use one order."
        )
    if len(day_first_dates) or len(month_first_dates):
        return len(day_first_dates) > 0
    if expected_dayfirst is None and len(ambiguous_dates):
        raise DataError(
            f'"{ambiguous_dates[0]}" may have the day or the month first. Write dates as '
            "2024-12-31, or set the order: --dayfirst or --monthfirst for add and predict, or the "
            "column's dayfirst key in the data set's YAML."
        )
    return expected_dayfirst


def _check_percent_scale(cells: Cells, column: ColumnSchema) -> None:
    """Raise if a column that had values such as `24%` in training may now have fractions (0.24).

    A number without a percent sign is always read in percentage points. That is ambiguous if no
    cell has the sign, and the non-zero values have the training magnitude only when multiplied by
    100:

        median(|x|) < min(training_median / 10, training_maximum / 50)
    """
    assert column.percent_sizes is not None
    training_median, training_maximum = column.percent_sizes
    values, causes = clean_column(cells, column)
    values = values[np.abs(values) > 0]
    if not len(values) or (causes == CONVERTED).any():
        return
    if np.median(np.abs(values)) < min(training_median / 10, training_maximum / 50):
        raise DataError(
            f"training had percentages such as {training_median:.3g}%, so the scale of "
            f"{values[0]:g} is ambiguous. Write it with a percent sign: {100 * values[0]:g}% or "
            f"{values[0]:g}%."
        )


def _learn_percent_scale(cells: pd.Series, column: ColumnSchema) -> dict[str, Any]:
    """Learn the value of "1%": 1 in a column of percentage points, 0.01 in one of fractions."""
    sample = cells if len(cells) <= _SAMPLE_ROWS else cells.iloc[:: len(cells) // _SAMPLE_ROWS]
    magnitudes = np.abs(clean_column(sample, column)[0])
    magnitudes = magnitudes[magnitudes > 0]
    if not len(magnitudes):
        return {"percent": 1.0}
    if has_character(text := select_text_cells(sample), "%"):
        is_mostly_percent = 2 * len(filter_by_pattern(text, "%")) > len(
            filter_by_pattern(text, r"\d")
        )
        percent_sizes = float(np.median(magnitudes)), float(magnitudes.max())
        return {"percent": 1.0, "percent_sizes": percent_sizes if is_mostly_percent else None}
    has_percent_format = sample.dtype == object and any(
        isinstance(cell, PercentCell) for cell in sample
    )
    return {"percent": 0.01 if has_percent_format or magnitudes.max() <= 1 else 1.0}


def _learn_offset_and_century(cells: pd.Series, column: ColumnSchema) -> dict[str, Any]:
    """Learn whether times have UTC offsets, and the 100-year window for two-digit years.

    The window is centred on the column's range of years, and ends no earlier than its last year.
    """
    text = convert_to_text(cells.iloc[:: len(cells) // _SAMPLE_ROWS + 1])
    learned_fields: dict[str, Any] = {
        "utc": len(filter_by_pattern(text, dates.UTC_OFFSET_PATTERN)) > 0
    }
    if column.latest_year is None:
        years = _extract_years(text, r"(?:^|\D)(?P<year>(?:1[6-9]|2[01])\d\d)(?:\D|$)")
        if len(two_digit_years := _extract_years(text, TWO_DIGIT_YEAR_PATTERN)):
            years = _expand_two_digit_years(two_digit_years)
        first_year, last_year = (int(years[0]), int(years[-1])) if len(years) else (2000, 2000)
        learned_fields["latest_year"] = max(last_year, (first_year + last_year) // 2 + 50)
    return learned_fields


def _extract_years(text: pa.Array, pattern: str) -> np.ndarray:
    """Return the sorted unique values of the group `year` of `pattern`."""
    captures = pc.extract_regex(filter_by_pattern(text, pattern), pattern)
    return np.unique(captures.field("year").cast(pa.int64()))


def _expand_two_digit_years(two_digit_years: np.ndarray) -> np.ndarray:
    """Convert sorted unique two-digit years to sorted four-digit years.

    Modulo 100, the range of years starts after the longest interval that has no data. The century
    is the latest that puts the midpoint of the range at or before `_MAX_MIDPOINT_YEAR`.
    """
    year_differences = np.diff(two_digit_years, append=two_digit_years[0] + 100)
    # If all 100 years occur, no interval is empty, so use the spreadsheet convention.
    pivot_year = (
        two_digit_years[year_differences.argmax()]
        if year_differences.max() > 1
        else _SPREADSHEET_PIVOT_YEAR
    )
    max_last_year = _MAX_MIDPOINT_YEAR + ((pivot_year - two_digit_years) % 100).max() // 2
    last_year = max_last_year - (max_last_year - pivot_year) % 100
    return np.sort(last_year - (last_year - two_digit_years) % 100)


def _learn_minutes_first(cells: pd.Series, _: ColumnSchema) -> dict[str, Any]:
    """Learn whether two-part times are MM:SS, as 59:30 is in a column that also has 1:02:03."""
    text = select_text_cells(cells)
    has_seconds = len(filter_by_pattern(text, r"^\d+:\d\d:\d\d")) > 0
    has_minutes = len(filter_by_pattern(text, r"^(2[5-9]|[3-5]\d):\d\d(\.\d+)?$")) > 0
    return {"minutes_first": has_seconds and has_minutes}


def _learn_missing_label(cells: pd.Series, column: ColumnSchema) -> dict[str, Any]:
    """Find a label of the column that pandas would read as a missing value, such as `None`."""
    labels = {cell.strip() for cell in factorize_cells(cells)[1] if isinstance(cell, str)}
    placeholders = {normalize_label(token) for token in column.missing}
    tokens = [
        token for token in ("None", *column.keep) if normalize_label(token) not in placeholders
    ]
    return {"gap_label": next((token for token in tokens if token in labels), None)}
