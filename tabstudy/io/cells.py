"""Convert raw cells of any type to text, factorize them, and match them against patterns."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

# Lower-case tokens that denote a missing value: all of pandas's default `na_values` except "None",
# which may be a category label, plus "?", "nat" and spreadsheet errors.
MISSING_TOKENS = frozenset(
    ["", "?", "na", "n/a", "nan", "-nan", "nat", "null", "<na>", "#n/a", "#n/a n/a", "#na"]
    + ["1.#ind", "-1.#ind", "1.#qnan", "-1.#qnan", "#div/0!", "#value!", "#ref!"]
)
_EMPTY_TEXT_ARRAY = pa.array([], pa.large_string())

type Cells = pd.Series | np.ndarray


class PercentCell(float):
    """A spreadsheet cell that stores a fraction and is formatted as a percentage."""


def is_missing_cell(cell: object) -> bool:
    """Return whether `cell` is None, `pd.NA`, NaN or NaT."""
    return cell is None or cell is pd.NA or cell != cell  # NaN and NaT differ from themselves


def format_cell(cell: object) -> str:
    """Return `cell` as text: "" if it is missing, and without ".0" if it is a whole float."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, PercentCell):
        return f"{100 * cell:.12g}%"
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")  # binary values stay distinct
    if is_missing_cell(cell):
        return ""
    return str(cell).removesuffix(".0") if isinstance(cell, float | np.floating) else str(cell)


def extract_columns(frame: pd.DataFrame) -> list[Cells]:
    """Return the columns of `frame`, as NumPy arrays where their dtype allows.

    For a one-row frame, constructing a Series per column would cost more than parsing the cells.
    """
    dtypes = set(frame.dtypes.tolist())
    if len(dtypes) == 1 and isinstance(dtypes.pop(), np.dtype):
        return list(frame.to_numpy().T)
    return [
        column.to_numpy() if isinstance(column.dtype, np.dtype) else column
        for _, column in frame.items()
    ]


def build_text_array(cells: Iterable[str]) -> pa.Array:
    return pa.array(list(cells), pa.large_string())


def get_arrow_text(cells: Cells) -> pa.Array | None:
    """Return the Arrow array of a column with a string dtype, or None for any other dtype."""
    if isinstance(cells, np.ndarray) or not isinstance(cells.dtype, pd.StringDtype):
        return None
    array = pa.array(cells.array, pa.large_string())
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def factorize_cells(cells: Cells | pa.Array) -> tuple[np.ndarray, list[Any]]:
    """Encode `cells` as integer codes into their unique values.

    Returns:
        The codes, of shape (n_rows,), and the unique values, which include missing values.
        `unique_values[codes[i]]` is cell `i`.
    """
    text = cells if isinstance(cells, pa.Array) else get_arrow_text(cells)
    if text is not None:
        encoded = text.dictionary_encode(null_encoding="encode")
        return encoded.indices.to_numpy(), encoded.dictionary.to_pylist()
    if cells.dtype != object:
        codes, unique_values = pd.factorize(pd.Series(cells), use_na_sentinel=False)
        return codes, unique_values.tolist()
    # The key includes the type, since True == 1. An unhashable list or map is keyed by its text.
    keys = [
        (type(cell), cell if isinstance(cell, Hashable) else str(cell)) for cell in cells.tolist()
    ]
    code_by_key = {key: index for index, key in enumerate(dict.fromkeys(keys))}
    return np.array([code_by_key[key] for key in keys], dtype=int), [
        cell for _, cell in code_by_key
    ]


def convert_to_text(cells: Cells) -> pa.Array:
    """Convert every cell to text, whatever its type."""
    if (text := get_arrow_text(cells)) is not None:
        return text
    if cells.dtype.kind in "iu":
        return pa.array(cells).cast(pa.large_string())
    codes, unique_values = factorize_cells(cells)
    return build_text_array(map(format_cell, unique_values)).take(codes)


def select_text_cells(cells: Cells) -> pa.Array:
    """Return only the cells that are strings. Typed numbers and dates have no notation."""
    if (text := get_arrow_text(cells)) is not None:
        return text
    strings = (
        [cell for cell in cells.tolist() if isinstance(cell, str)]
        if cells.dtype.kind == "O"
        else []
    )
    return build_text_array(strings) if strings else _EMPTY_TEXT_ARRAY


def has_character(text: pa.Array, character: str) -> bool:
    """Return whether the data buffer of `text` contains `character`. Far faster than a regex."""
    content = text.buffers()[2]
    return content is not None and character.encode() in content.to_pybytes()


def match_pattern(text: pa.Array, pattern: str) -> np.ndarray:
    """Return a Boolean mask of the cells that contain the RE2 `pattern`. Nulls give False."""
    is_match = pc.match_substring_regex(text, pattern)
    return np.array(is_match.fill_null(False) if is_match.null_count else is_match)


def filter_by_pattern(text: pa.Array, pattern: str) -> pa.Array:
    """Return the cells that contain the RE2 `pattern`."""
    return text.filter(pc.match_substring_regex(text, pattern))
