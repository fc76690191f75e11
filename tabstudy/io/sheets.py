"""The raw cells of a file, and the selection of the expected columns from them."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

import pandas as pd

from tabstudy.core import limits
from tabstudy.core.dataset import Dataset
from tabstudy.core.errors import DataError, format_names
from tabstudy.io.header import Header
from tabstudy.io.names import match_columns, normalize_label

# also matches an empty name
_SAVED_INDEX_PATTERN = re.compile(r"|unnamed: \d+|__index_level_\d+__")


@dataclass(frozen=True)
class Sheet:
    """The raw cells of a file or chunk: text, or numbers and dates if the format is typed."""

    name: str
    cells: pd.DataFrame
    delimiter: str | None = None  # of a file of delimited text
    is_workbook: bool = False
    nested_columns: list[str] = field(
        default_factory=list
    )  # columns of lists or maps, excluded from `cells`
    encoding: str | None = None  # of a text file
    skipped: Counter[str] = field(default_factory=Counter)  # rows that are not data, by reason

    @property
    def is_free_form(self) -> bool:
        """Whether the format allows titles, separator rows, totals, or an absent header."""
        return self.delimiter is not None or self.is_workbook


def describe_skipped(skipped: Mapping[str, int]) -> str:
    """Return counts of skipped rows as text, such as "2 blank, 1 repeated header"."""
    return ", ".join(f"{count:,} {reason.replace('_', ' ')}" for reason, count in skipped.items())


def check_column_count(column_count: int) -> None:
    limits.check_limit(limits.MAX_COLUMNS, column_count, "its columns")


def find_columns(
    sheet: Sheet, header: Header, required: Collection[str] = (), advice: str = ""
) -> dict[str, int]:
    """Return the index in `sheet` of each column of `header` that is present.

    Raises:
        DataError: If a `required` column is absent, with `advice` appended, or is duplicated.
    """
    actual_names = [str(name) for name in sheet.cells.columns.tolist()]
    indices_by_name = match_columns(actual_names, header.names)
    if missing_names := [name for name in required if name not in indices_by_name]:
        raise DataError(
            f"{sheet.name} has no column {format_names(missing_names)}. "
            f"Found {format_names(actual_names)}. {advice}"
        )
    if duplicate_names := [name for name in required if len(indices_by_name[name]) > 1]:
        raise DataError(
            f"{sheet.name} has more than one column {format_names(duplicate_names)}. Rename one."
        )
    return {name: indices_by_name[name][0] for name in header.names if name in indices_by_name}


def select_columns(sheet: Sheet, dataset: Dataset, required: Collection[str], advice: str) -> Sheet:
    """Keep the data set's columns, under their declared names."""
    indices = find_columns(sheet, Header.from_dataset(dataset), required, advice)
    cells = sheet.cells.iloc[:, list(indices.values())].set_axis(list(indices), axis=1)
    return replace(sheet, cells=cells.reset_index(drop=True))


def is_saved_index(name: str) -> bool:
    """Return whether `name` is one that a pandas index gets in a saved file."""
    return _SAVED_INDEX_PATTERN.fullmatch(normalize_label(name)) is not None
