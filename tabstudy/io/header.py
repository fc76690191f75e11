"""Locate the header row of a file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

from tabstudy.core.dataset import Dataset
from tabstudy.core.errors import DataError
from tabstudy.core.schema import Schema
from tabstudy.io.names import match_columns

HEAD_ROW_COUNT = 60  # the header must be in these first rows, which allows for a title page


@dataclass(frozen=True)
class Header:
    """The expected header of a file.

    Attributes:
        names: The aliases of each expected column name.
        column_orders: The possible column orders of a file that has no header row.
        is_numbered: Whether the columns are named only by their 1-based numbers.
    """

    names: Mapping[str, Sequence[str]]
    column_orders: list[list[str]] = field(default_factory=list)
    is_numbered: bool = False

    @classmethod
    def from_dataset(cls, dataset: Dataset | Schema, target: str | None = None) -> Self:
        """Build the header of `dataset`. A headerless file may omit the `target` column."""
        aliases = {name: column.aliases for name, column in dataset.columns.items()}
        if dataset.header:
            return cls(aliases)
        is_numbered = all(name.isdecimal() for name in aliases)
        column_order = (
            build_numbered_names(max(map(int, aliases))) if is_numbered else list(aliases)
        )
        return cls(
            aliases, [column_order, [name for name in column_order if name != target]], is_numbered
        )

    def count_names(self, row: Sequence[str]) -> int:
        """Return the number of expected names that occur in `row`."""
        return len(match_columns(row, self.names))

    def locate_data(self, rows: list[list[str]]) -> tuple[int, list[str]]:
        """Return the index of the first data row among `rows`, and the column names."""
        filled_counts = [sum(bool(cell.strip()) for cell in row) for row in rows]
        if not any(filled_counts):
            raise DataError("the file is empty.")
        # A title or note has few non-empty cells. A table row has over half the maximum.
        table_rows = [
            index for index, count in enumerate(filled_counts) if 2 * count > max(filled_counts)
        ]
        first_index = table_rows[0]
        if self.is_numbered:
            start_index = next(
                index for index, row in enumerate(rows) if len(row) == len(rows[first_index])
            )
            return start_index, self.assign_names_by_position(
                rows[start_index]
            ) or build_numbered_names(len(rows[start_index]))
        # Stop at the first row with over half of the names: matching all rows of a wide file is
        # slow.
        candidates = (
            index for index in table_rows if 2 * self.count_names(rows[index]) > len(self.names)
        )
        best_index = next(candidates, None)
        if best_index is None:
            best_index = max(
                range(len(rows)),
                key=lambda index: (self.count_names(rows[index]), index in table_rows),
            )
        if self._is_header(rows, best_index):
            return best_index + 1, rows[best_index]
        if names := self.assign_names_by_position(rows[first_index]):
            return first_index, names
        return first_index + 1, rows[first_index]

    def count_title_rows(self, rows: list[list[str]], start_index: int) -> int:
        """Count the non-blank rows before the data at `start_index`, excluding the header row."""
        count = sum(any(cell.strip() for cell in row) for row in rows[:start_index])
        has_header = not self.is_numbered and (
            not self.column_orders or self._is_header(rows, start_index - 1)
        )
        return max(count - has_header, 0)

    def _is_header(self, rows: list[list[str]], index: int) -> bool:
        # If the header is optional, require two names: one may be a data cell that equals a name.
        return index >= 0 and self.count_names(rows[index]) >= (2 if self.column_orders else 1)

    def assign_names_by_position(self, row: Sequence[str]) -> list[str] | None:
        """Return the first column order that fits the data `row`, or None if none fits."""
        for column_order in self.column_orders:
            if len(row) >= len(column_order) and not "".join(row[len(column_order) :]).strip():
                return column_order + [""] * (len(row) - len(column_order))
        return None


def build_numbered_names(count: int) -> list[str]:
    return [str(number) for number in range(1, count + 1)]
