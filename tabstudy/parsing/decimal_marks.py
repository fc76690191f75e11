"""Detect whether a file writes 1.5 or 1,5, and reject it if a number is ambiguous."""

from collections.abc import Iterable
from functools import cached_property

import pyarrow as pa

from tabstudy.core.errors import DataError
from tabstudy.core.schema import Schema
from tabstudy.io.cells import Cells, filter_by_pattern, has_character, select_text_cells
from tabstudy.io.sheets import Sheet
from tabstudy.parsing import numbers

_MARK_BY_DELIMITER = {",": ".", ";": ","}
# Limits on the cells with a mark that are examined. These suffice, and more only cost time.
_MAX_VOTES, _MAX_VOTES_PER_COLUMN = 100_000, 10_000


class _MarkVotes:
    """The cells that are valid under only one decimal mark, and the majority mark among them."""

    def __init__(self, text: pa.Array) -> None:
        cells_with_mark = filter_by_pattern(text, "[.,]")[:_MAX_VOTES]
        self.cells = {
            mark: filter_by_pattern(cells_with_mark, pattern)
            for mark, pattern in numbers.UNAMBIGUOUS_NUMBER_PATTERNS.items()
        }
        self.majority_mark: str | None = None
        if len(self.cells["."]) != len(self.cells[","]):
            self.majority_mark = max(self.cells, key=lambda mark: len(self.cells[mark]))


class DecimalMarkDetector:
    """Detects the decimal mark of each column of one file. `columns` are all its numeric ones."""

    def __init__(self, sheet: Sheet, columns: Iterable[Cells], schema: Schema) -> None:
        self._sheet, self._columns, self._schema = sheet, columns, schema
        self._conventional_mark = _MARK_BY_DELIMITER.get(sheet.delimiter or "")

    def detect_mark(self, text: pa.Array, expected_mark: str | None) -> str | None:
        """Return the decimal mark of the column whose text cells are `text`.

        Args:
            text: The text cells of one numeric column.
            expected_mark: The learned mark, or before training the declared one, if any.

        Raises:
            DataError: If a cell such as `1,234` is ambiguous and the file does not resolve it.
        """
        if not has_character(text, ","):
            if not has_character(text, "."):
                return expected_mark
            # A point is ambiguous only where the decimal mark may be a comma.
            if "," not in (self._conventional_mark, expected_mark) and not self._sheet.is_workbook:
                return "."
        ambiguous_cells = filter_by_pattern(text, numbers.AMBIGUOUS_NUMBER_PATTERN)
        # In comma-delimited text, JSON and Parquet, the decimal mark is almost always a point.
        assumes_point = not self._sheet.is_free_form or self._sheet.delimiter == ","
        if self._schema.learnt and (expected_mark is not None or assumes_point):
            expected_mark = expected_mark or "."
            return (
                self._resolve_against_training(text, ambiguous_cells, expected_mark)
                if len(ambiguous_cells)
                else expected_mark
            )
        if mark := self._count_votes(text).majority_mark or expected_mark:
            return mark
        if len(ambiguous_cells) and not assumes_point:
            raise _build_ambiguity_error(ambiguous_cells)
        return "."

    def _resolve_against_training(
        self, text: pa.Array, ambiguous_cells: pa.Array, expected_mark: str
    ) -> str:
        """Return `expected_mark`, unless the delimiter and the cells both indicate the opposite."""
        opposite_mark, votes = numbers.OPPOSITE_MARK[expected_mark], self._count_votes(text)
        # This delimiter indicates that the file was written in a locale with the opposite mark.
        if (
            self._conventional_mark == opposite_mark
            and self._sheet.delimiter != self._schema.delimiter
        ):
            # Require votes for exactly one mark, or a row's value would depend on the other rows.
            if bool(len(votes.cells[expected_mark])) == bool(len(votes.cells[opposite_mark])):
                raise _build_ambiguity_error(ambiguous_cells)
            return opposite_mark if votes.majority_mark == opposite_mark else expected_mark
        if votes.majority_mark == opposite_mark and not len(_MarkVotes(text).cells[expected_mark]):
            raise DataError(
                f'training had "{expected_mark}" as the decimal mark, but this file has '
                f'"{votes.cells[opposite_mark][0]}", so "{ambiguous_cells[0]}" could be either. '
                "Set the file's mark with --decimal."
            )
        return expected_mark

    def _count_votes(self, text: pa.Array) -> _MarkVotes:
        """Return the votes of the column, or those of the whole file if the column is tied."""
        votes = _MarkVotes(text)
        return votes if votes.majority_mark else self._file_votes

    @cached_property
    def _file_votes(self) -> _MarkVotes:
        cells_with_mark = [
            filter_by_pattern(select_text_cells(cells), "[.,]") for cells in self._columns
        ]
        return _MarkVotes(
            pa.concat_arrays([text[:_MAX_VOTES_PER_COLUMN] for text in cells_with_mark])
        )


def _build_ambiguity_error(ambiguous_cells: pa.Array) -> DataError:
    return DataError(
        f'the column has "{ambiguous_cells[0]}", and nothing shows whether that mark is '
        "a decimal or a thousands separator. Set the decimal mark: --decimal for add and predict, "
        "or the decimal key in the data set's YAML."
    )
