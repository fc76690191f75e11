"""Mappings of columns by name, for where a DataFrame would be slow to build or copy too much."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

Columns = Mapping[str, Any]

_COPIED_CELLS = 1_000_000  # up to this many cells are copied once, not on every access


class LazyColumns(Columns):
    """A mapping that fetches a column on each access, and caches nothing."""

    def __init__(self, names: Iterable[str], fetch: Callable[[str], pd.Series]) -> None:
        self._names, self._fetch = dict.fromkeys(names), fetch

    def __getitem__(self, name: str) -> pd.Series:
        if name not in self._names:
            raise KeyError(name)
        return self._fetch(name)

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


def select_frame_rows(frame: pd.DataFrame, indices: np.ndarray) -> Columns:
    """Return the rows of `frame` at `indices`, with a new index from 0.

    A large selection is lazy, so that only the column in use is copied.
    """
    columns, index = dict(frame.items()), pd.RangeIndex(len(indices))
    rows = LazyColumns(
        columns,
        lambda name: pd.Series(columns[name].array[indices], index, name=name, copy=False),
    )
    return rows if len(indices) * len(columns) > _COPIED_CELLS else dict(rows)
