"""Check a new table's header, and resolve the column names that the user gives."""

from collections import Counter
from dataclasses import replace

import numpy as np

from tabstudy.core.errors import ConfigError, DataError, describe_unknown_name, format_names
from tabstudy.io.cells import format_cell
from tabstudy.io.names import match_columns
from tabstudy.io.sheets import Sheet, is_saved_index
from tabstudy.parsing import numbers

_HEADER_SAMPLE_ROWS, _HEADER_SAMPLE_COLUMNS = 200, 100  # inspected to detect a missing header
_UNNAMED_SAMPLE_ROWS = 1_000  # inspected to detect values in an unnamed column


def select_named_columns(sheet: Sheet) -> tuple[Sheet, dict[str, str]]:
    """Return `sheet` without its unnamed columns, and the reason for each exclusion.

    The reasons also cover the nested columns, which the reader has already removed.
    """
    names = [str(name).strip() for name in sheet.cells.columns]
    named_indices = [index for index, name in enumerate(names) if not is_saved_index(name)]
    if duplicates := [
        name
        for name, count in Counter(names[index] for index in named_indices).items()
        if count > 1
    ]:
        raise DataError(
            f"{sheet.name} has more than one column {format_names(duplicates)}. Rename one."
        )
    undeclared = dict.fromkeys(sheet.nested_columns, "it holds lists or maps; flatten it to use it")
    for index in sorted(set(range(len(names))) - set(named_indices)):
        if any(
            format_cell(cell).strip() for cell in sheet.cells.iloc[:_UNNAMED_SAMPLE_ROWS, index]
        ):
            undeclared[f"column {index + 1}"] = "it has no name; give it one to use it"
    return replace(
        sheet, cells=sheet.cells.set_axis(names, axis=1).iloc[:, named_indices]
    ), undeclared


def require_header(sheet: Sheet, target: str) -> None:
    """Raise DataError if the first row of `sheet` appears to be data."""
    if sheet.is_free_form and _lacks_header(sheet, target):
        raise DataError(
            f"{sheet.name} seems to have no header: its first row is like the others. Add one, or "
            "use --no-header and give the target's number, counting from 1."
        )


def _lacks_header(sheet: Sheet, target: str) -> bool:
    """Return whether the first row looks like data: numbers above the numeric columns."""
    head = sheet.cells.iloc[:_HEADER_SAMPLE_ROWS, :_HEADER_SAMPLE_COLUMNS]
    target_indices = match_columns(list(head.columns), {target: ()}).get(target)
    cells = [[format_cell(cell).strip() for cell in column] for _, column in head.items()]
    names = [str(name).strip() for name in head.columns]
    parsed_names = np.array([numbers.read_amount(name) for name in names])
    is_numeric = [
        any(np.isfinite(numbers.read_amount(cell)) for cell in column[:5]) for column in cells
    ]
    numeric_headers = parsed_names[is_numeric]
    # Consecutive integers are valid names: pandas numbers columns 0, 1, 2, and a table may have a
    # column for each year.
    is_consecutive = len(numeric_headers) > 1 and (np.diff(numeric_headers) == 1).all()
    are_numbers = (
        len(numeric_headers) > 0 and np.isfinite(numeric_headers).all() and not is_consecutive
    )
    if target_indices is None or np.isfinite(parsed_names[target_indices[0]]):
        return bool(are_numbers)
    # The target's name is in the first row, but it may be a value: `y` among y and n, or `spam`
    # among spam and ham.
    is_name_in_values = [name in column for name, column in zip(names, cells, strict=True)]
    is_all_text = not len(numeric_headers) and sum(is_name_in_values) > 1
    return is_name_in_values[target_indices[0]] and bool(are_numbers or is_all_text)


def find_column(name: str, sheet: Sheet) -> str:
    """Return the header in `sheet` that `name` matches, or raise ConfigError."""
    headers = list(sheet.cells.columns)
    matches = match_columns(headers, {name: ()})
    if name in sheet.nested_columns:
        raise ConfigError(f'{sheet.name}: column "{name}" holds lists or maps.')
    if name not in matches:
        raise ConfigError(
            f"{sheet.name}: {describe_unknown_name('column', name, headers)} "
            f"Found {format_names(headers)}."
        )
    return str(headers[matches[name][0]])


def find_time_columns(hint: str, sheet: Sheet) -> list[str]:
    """Return the headers for `hint`: one column name, or several separated by commas."""
    names = [hint] if match_columns(list(sheet.cells.columns), {hint: ()}) else hint.split(",")
    return [find_column(name, sheet) for name in names]
