"""Read the sheet of a workbook that has the expected columns. Cells keep their types."""

from collections import Counter
from collections.abc import Sequence
from typing import IO, Any

import pandas as pd
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetVisibleEnum,
)

from tabstudy.core.errors import DataError, format_names
from tabstudy.io import xlsx
from tabstudy.io.cells import PercentCell, format_cell
from tabstudy.io.header import HEAD_ROW_COUNT, Header
from tabstudy.io.sheets import Sheet, check_column_count


def read_workbook(name: str, stream: IO[bytes], header: Header) -> Sheet:
    """Read the visible sheet that best matches `header`."""
    sheet = _select_sheet(_load_visible_sheets(stream), header)
    check_column_count(sheet.width)
    rows: list[list[Any]] = sheet.to_python()
    row_offset, column_offset = sheet.start or (0, 0)
    for row, column in xlsx.find_percent_cells(stream, sheet.name):
        if isinstance(value := rows[row - row_offset][column - column_offset], float):
            rows[row - row_offset][column - column_offset] = PercentCell(value)
    head = _format_rows(rows[:HEAD_ROW_COUNT])
    start_index, names = header.locate_data(head)
    _fill_merged_cells(rows, sheet, start_index)
    cells = pd.DataFrame(rows[start_index:], columns=names, dtype=object)
    skipped = +Counter(title=header.count_title_rows(head, start_index))
    return Sheet(name, cells, is_workbook=True, skipped=skipped)


def _load_visible_sheets(stream: IO[bytes]) -> list[CalamineSheet]:
    try:
        workbook = CalamineWorkbook.from_filelike(stream)
        visible_names = [
            sheet.name
            for sheet in workbook.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible
        ]
        if not visible_names:
            raise DataError("the workbook has no visible sheet.")
        # Calamine loads a whole sheet, so fail first if every sheet is over the column limit.
        check_column_count(
            min(xlsx.estimate_min_column_count(stream, name) for name in visible_names)
        )
        return [workbook.get_sheet_by_name(name, load_merged_cells=True) for name in visible_names]
    except CalamineError as error:
        raise DataError(f"the content is not a valid workbook ({error}).") from None


def _select_sheet(sheets: list[CalamineSheet], header: Header) -> CalamineSheet:
    """Return the sheet whose header has the most expected names. An empty sheet ranks last."""
    name_counts = [
        max(
            map(header.count_names, _format_rows(sheet.to_python(nrows=HEAD_ROW_COUNT))), default=-1
        )
        for sheet in sheets
    ]
    best_sheets = [
        sheet for sheet, count in zip(sheets, name_counts, strict=True) if count == max(name_counts)
    ]
    if len(best_sheets) > 1 and max(name_counts) > 0:
        raise DataError(
            f"the sheets {format_names(sheet.name for sheet in best_sheets)} match the "
            "expected columns equally well. Save one as a separate file."
        )
    return best_sheets[0]


def _fill_merged_cells(rows: list[list[Any]], sheet: CalamineSheet, start_index: int) -> None:
    """Copy each merged range's value to all its cells, except in titles above `start_index`."""
    try:
        merged_ranges = sheet.merged_cell_ranges
    except MergedCellsNotSupported:  # in an OpenDocument file
        return
    row_offset, column_offset = sheet.start or (0, 0)
    for (first_row, first_column), (last_row, last_column) in merged_ranges:
        if first_row - row_offset >= start_index and first_column >= column_offset:
            merged_rows = rows[first_row - row_offset : last_row - row_offset + 1]
            for cells in merged_rows:
                for index in range(
                    first_column - column_offset, min(last_column - column_offset + 1, len(cells))
                ):
                    cells[index] = merged_rows[0][first_column - column_offset]


def _format_rows(rows: Sequence[Sequence[object]]) -> list[list[str]]:
    return [[format_cell(cell) for cell in row] for row in rows]
