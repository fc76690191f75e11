"""Drop rows that are not data: blank rows, separator rows, extra headers and a total row."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from tabstudy.io.cells import MISSING_TOKENS, Cells, convert_to_text, format_cell, match_pattern
from tabstudy.io.header import Header
from tabstudy.io.names import normalize_label
from tabstudy.io.sheets import Sheet

# Every character that `str.strip` removes. Arrow's \s matches ASCII only.
_WHITESPACE_PATTERN = r"[\t-\r\x1c-\x1f\x85\p{Z}]"
_SEPARATOR_OR_BLANK_PATTERN = rf"^{_WHITESPACE_PATTERN}*([=*_-][ =*_-]+)?$"
_TOTAL_LABEL_PATTERN = re.compile(r"(grand )?totals?:?|sum:?")
_MIN_ROWS_BELOW_HEADER = 10  # fewer rows are too little evidence that a column is numeric
_SAMPLE_ROWS, _SAMPLE_COLUMNS = 100, 100


def drop_filler_rows(sheet: Sheet, header: Header, keep_blank: bool, is_last_chunk: bool) -> Sheet:
    """Drop blank rows, separator rows (`---,===`) and repeated headers.

    Args:
        sheet: A file, or one chunk of it.
        header: The expected header. With numbered columns, no row is a repeated header.
        keep_blank: Whether to keep blank rows, except those at the end of the file.
        is_last_chunk: Whether `sheet` ends the file.
    """
    cells = sheet.cells
    separator_rows = blank_rows = header_rows = separator_or_blank_rows = _find_matching_rows(
        cells, _is_separator_or_blank
    )
    if len(separator_or_blank_rows):
        blank_rows = _find_matching_rows(
            cells.loc[separator_or_blank_rows], lambda column: column.str.strip() == ""
        )
        separator_rows = separator_or_blank_rows.difference(blank_rows)
    if not header.is_numbered:
        header_rows = _find_matching_rows(
            cells, lambda column: column.str.strip() == column.name.strip()
        )
    header_rows = header_rows.difference(separator_or_blank_rows)
    if keep_blank and len(blank_rows):
        data_rows = cells.index.difference(separator_or_blank_rows.union(header_rows))
        last_data_row = max(data_rows[-1:], default=-1) if is_last_chunk else len(cells)
        blank_rows = blank_rows[blank_rows > last_data_row]
    return _drop_rows(sheet, blank=blank_rows, ruled=separator_rows, repeated_header=header_rows)


def _drop_rows(sheet: Sheet, **rows_by_reason: pd.Index) -> Sheet:
    """Drop rows, and count them in `skipped` by reason."""
    counts = +Counter({reason: len(rows) for reason, rows in rows_by_reason.items()})
    if not counts:
        return sheet
    cells = sheet.cells.drop(index=np.concatenate(list(rows_by_reason.values())))
    return replace(sheet, cells=cells.reset_index(drop=True), skipped=sheet.skipped + counts)


def _is_separator_or_blank(column: pd.Series) -> np.ndarray:
    # pandas would match this pattern in Python, a cell at a time.
    return match_pattern(convert_to_text(column), _SEPARATOR_OR_BLANK_PATTERN)


def _find_matching_rows(cells: pd.DataFrame, predicate: Callable[[pd.Series], Cells]) -> pd.Index:
    """Return the index of the rows in which every cell satisfies `predicate`.

    Each column tests only the remaining rows, and few remain after the first column.
    """
    rows = cells.index
    for _, column in cells.items():
        remaining_cells = column if len(rows) == len(cells) else column[rows]
        rows = rows[predicate(remaining_cells.astype("str").fillna(""))]
        if rows.empty:
            break
    return rows


def drop_second_header(sheet: Sheet) -> Sheet:
    """Drop a first row of descriptions or units.

    Such a row has text and no number above the numeric columns, and none of its cells recurs.
    """
    if len(sheet.cells) <= _MIN_ROWS_BELOW_HEADER:
        return sheet
    has_text_above_numbers = False
    for _, column in sheet.cells.iloc[:_SAMPLE_ROWS, :_SAMPLE_COLUMNS].items():
        first_cell, *other_cells = (format_cell(cell).strip() for cell in column)
        if first_cell.lower() in MISSING_TOKENS:
            continue
        if first_cell in other_cells or _is_number(first_cell):
            return sheet
        values = [cell for cell in other_cells if cell.lower() not in MISSING_TOKENS]
        if values and not re.match(r"\W*\d", first_cell):  # `<5` and `12 kg` are data
            has_text_above_numbers |= all(map(_is_number, values))
    if not has_text_above_numbers:
        return sheet
    return replace(
        sheet,
        cells=sheet.cells.iloc[1:].reset_index(drop=True),
        skipped=sheet.skipped + Counter(second_header=1),
    )


def _is_number(text: str) -> bool:
    """Return whether `text` is a number in any notation, with an optional sign or symbol."""
    return re.fullmatch(r"\W*\d[\d.,'’\s]*([eE][+-]?\d+)?\W*", text) is not None


def drop_total_row(sheet: Sheet) -> Sheet:
    """Drop a last row that starts with `Total`, unless another row has the same label."""
    cells = sheet.cells
    if len(cells) < 2:
        return sheet
    last_row = [format_cell(cell) for cell in cells.iloc[-1]]
    label_index = next((index for index, cell in enumerate(last_row) if cell.strip()), 0)
    if (
        _TOTAL_LABEL_PATTERN.fullmatch(normalize_label(last_row[label_index]))
        and (cells.iloc[:, label_index] == last_row[label_index]).sum() == 1
    ):
        return replace(sheet, cells=cells.iloc[:-1], skipped=sheet.skipped + Counter(total=1))
    return sheet
