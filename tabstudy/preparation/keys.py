"""Hash rows by their values, or by their identifier, group and time."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

# Rows hashed at a time. pandas hashes text as Python strings, which take tens of MB per chunk.
_CHUNK_ROWS = 250_000


def encode_row_profiles(frame: pd.DataFrame) -> np.ndarray:
    """Return an integer code for each row. Equal rows have the same code."""
    return np.asarray(pd.factorize(_hash_rows(frame))[0])


def compute_row_keys(frame: pd.DataFrame, names: Sequence[str | None]) -> np.ndarray | None:
    """Return the hash by which `monitor` distinguishes rows with equal values.

    Args:
        frame: The rows.
        names: The identifier, group and time columns. None entries are ignored.

    Returns:
        A uint64 array of shape (row_count,), or None if `frame` lacks one of the columns.
    """
    key_columns = sorted({name for name in names if name is not None})
    if not set(key_columns) <= set(frame):
        return None
    if not key_columns or frame.empty:
        return np.zeros(len(frame), dtype=np.uint64)
    # Dates are not converted: their text depends on whether any other row has a time of day.
    text_columns = [name for name in key_columns if frame[name].dtype.kind != "M"]
    return _hash_rows(frame[key_columns], text_columns)


def _hash_rows(frame: pd.DataFrame, text_columns: Sequence[str] = ()) -> np.ndarray:
    hashes = []
    for start in range(0, len(frame), _CHUNK_ROWS):
        chunk = frame.iloc[start : start + _CHUNK_ROWS]
        if text_columns:
            chunk = chunk.astype(dict.fromkeys(text_columns, "str"))
        hashes.append(pd.util.hash_pandas_object(chunk, index=False))
    return np.concatenate(hashes)
