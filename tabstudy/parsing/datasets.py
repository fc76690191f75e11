"""Read a data set's files as one table of typed columns, and count what cleaning changed."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from tabstudy.core import limits
from tabstudy.core.dataset import TEXT_FORMAT_KEYS, Dataset, get_role_sort_key
from tabstudy.core.errors import DataError, format_names
from tabstudy.core.memory import release_memory
from tabstudy.core.schema import Schema
from tabstudy.core.summary import Changes
from tabstudy.core.text_format import UNDECLARED, TextFormat
from tabstudy.io.cells import factorize_cells, format_cell
from tabstudy.io.header import Header
from tabstudy.io.reader import read_chunks, read_file
from tabstudy.io.sheets import Sheet, select_columns
from tabstudy.parsing import categories, cleaning, conventions

_MAX_UNREADABLE_FRACTION = 0.25  # a higher fraction indicates a wrong type or a wrong column
_MAX_EXAMPLE_ROWS = 20_000  # per cause; enough to find its most frequent cell


@dataclass(frozen=True)
class CleanedDataset:
    """A data set as one typed table, with a record of what cleaning changed.

    Attributes:
        frame: The rows of the training file, then of any appended files, then of any test file.
        in_test_file: A Boolean mask of shape (n_rows,).
        schema: The schema that was learned from the training file.
        changes: The counts of changed cells, by column.
        examples: The most frequent changed cell, by column and cause.
        skipped: The counts of rows that are not data, by reason.
    """

    frame: pd.DataFrame
    in_test_file: np.ndarray
    schema: Schema
    changes: dict[str, Changes]
    examples: dict[str, dict[str, str]]
    skipped: Counter[str] = field(default_factory=Counter)


def declare_text_format(
    dataset: Dataset, roles: Collection[str], directory: Path, options: TextFormat
) -> Dataset:
    """Set `encoding` and `delimiter` for the new files under `roles`.

    A new file takes the user's `options`. Without them it keeps what the training file declared,
    if detection chooses that for it.
    """
    training_format = dataset.get_text_format("train")
    text_format = replace(training_format, encoding=options.encoding, delimiter=options.delimiter)
    update: dict[str, dict[str, str]] = {
        key: {
            role: value
            for role, value in getattr(dataset, key).items()
            if role in dataset.files.keys() - roles
        }
        for key in TEXT_FORMAT_KEYS
    }
    for role in roles if text_format != UNDECLARED else ():
        sheet = next(
            read_chunks(directory / dataset.files[role], Header.from_dataset(dataset), text_format)
        )
        for key, values in update.items():
            value = getattr(sheet, key)
            if value and value in (getattr(options, key), getattr(training_format, key)):
                values[role] = value
    return dataset.model_copy(update=update)


def read_dataset(name: str, dataset: Dataset, directory: Path) -> CleanedDataset:
    """Read and clean all files of the data set `name` from `directory`."""
    sheets = {role: read_file(dataset, role, directory) for role in dataset.files}
    cleaned = clean_sheets(name, dataset, sheets)
    del sheets
    release_memory()
    return cleaned


def clean_sheets(name: str, dataset: Dataset, sheets: Mapping[str, Sheet]) -> CleanedDataset:
    """Learn the schema from the training sheet, then clean and concatenate all `sheets`.

    Args:
        name: The name of the data set, for error messages.
        dataset: Its settings.
        sheets: The raw cells of its files, by role.

    Raises:
        DataError: If a file has no rows, lacks a column, or has too many unreadable cells in one.
    """
    advice = f"Rename it, or edit conf/dataset/{name}.yaml."
    schema, frames = dataset.build_declared_schema(), []
    counts: dict[str, Counter[str]] = {column: Counter() for column in dataset.columns}
    examples: dict[str, dict[str, str]] = {}
    for role in sorted(sheets, key=get_role_sort_key):
        sheet = select_columns(sheets[role], dataset, dataset.columns, advice)
        if sheet.cells.empty:
            raise DataError(f"{sheet.name} has no rows.")
        raw_columns = dict(sheet.cells.items())
        if role == "train":
            schema = file_schema = conventions.learn_schema(sheet, raw_columns, schema)
        else:
            file_schema = conventions.resolve_file_schema(sheet, raw_columns, schema)
        typed_columns = {}
        for column_name, column in file_schema.columns.items():
            typed_columns[column_name], causes = cleaning.clean_column(
                raw_columns[column_name], column
            )
            release_memory()
            if not causes.any():
                continue
            counts[column_name].update(cleaning.count_causes(causes))
            if (is_unreadable := causes == cleaning.UNREADABLE).mean() > _MAX_UNREADABLE_FRACTION:
                unreadable_cells = raw_columns[column_name][is_unreadable].unique()[:3]
                raise DataError(
                    f"{sheet.name}: {is_unreadable.sum():,} of {len(causes):,} cells in "
                    f'"{column_name}" are not a {column.type}, such as '
                    f"{format_names(unreadable_cells)}. "
                    f"Correct the file, or the column in conf/dataset/{name}.yaml."
                )
            if column.type != "id" and (
                column_examples := _find_examples(raw_columns[column_name], causes)
            ):
                examples.setdefault(column_name, column_examples)
        frames.append(pd.DataFrame(typed_columns, copy=False))
    combined = categories.concat_frames(frames)
    changes = {column_name: Changes(**count) for column_name, count in counts.items()}
    first_test_row = len(combined) - (len(frames[-1]) if "test" in sheets else 0)
    in_test_file = np.arange(len(combined)) >= first_test_row
    skipped = sum((sheet.skipped for sheet in sheets.values()), Counter[str]())
    return CleanedDataset(combined, in_test_file, schema, changes, examples, skipped)


def _find_examples(cells: pd.Series, causes: np.ndarray) -> dict[str, str]:
    """Return the most frequent cell of each cause, unless it is rare enough to identify a row."""
    examples = {}
    for cause_code, cause in enumerate(cleaning.CAUSES, start=1):
        row_indices = np.flatnonzero(causes == cause_code)[:_MAX_EXAMPLE_ROWS]
        if cause_code != cleaning.BLANK and len(row_indices) >= limits.MIN_ROWS_TO_STORE:
            codes, unique_values = factorize_cells(cells.iloc[row_indices])
            if (counts := np.bincount(codes)).max() >= limits.MIN_ROWS_TO_STORE:
                examples[cause] = format_cell(unique_values[counts.argmax()])
    return examples
