"""Reshape data frames, and convert them to the grids that a page shows."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from tabstudy.report.document import Cell, Grid


def stack_frames(parts: Mapping[str, pd.DataFrame], key: str) -> pd.DataFrame:
    """Concatenate frames, with each frame's name in a first column called `key`."""
    nonempty_parts = {name: part for name, part in parts.items() if len(part)}
    if not nonempty_parts:
        return pd.DataFrame(columns=[key])
    return pd.concat(nonempty_parts, names=[key]).reset_index(key).reset_index(drop=True)


def get_top_row(table: pd.DataFrame, by: str | pd.Series, ascending: bool = False) -> pd.Series:
    """Return the row with the maximum of `by`, or the minimum if `ascending`. NaN sorts last."""
    key = (table[by] if isinstance(by, str) else by).reset_index(drop=True)
    return table.iloc[key.sort_values(ascending=ascending, kind="stable").index[0]]


def build_grid(header: Sequence[str], rows: Iterable[Sequence[str | Cell]], **options: Any) -> Grid:
    """Return a `Grid`, converting strings to cells. `options` are its other fields."""
    cells = [[Cell(text=cell) if isinstance(cell, str) else cell for cell in row] for row in rows]
    return Grid(header=list(header), rows=cells, **options)


def build_heatmap(
    table: pd.DataFrame,
    row_key: str,
    column_key: str,
    build_cell: Callable[[Any], Cell],
    titles: tuple[str, str],
    **options: Any,
) -> Grid:
    """Return a shaded grid.

    Args:
        table: One row per cell, in display order.
        row_key: The column of `table` with the grid's row labels.
        column_key: The column of `table` with the grid's column labels.
        build_cell: Converts a row of `table`, as a named tuple, to a cell.
        titles: The titles of the vertical and the horizontal axis.
        **options: Other fields of `Grid`.
    """
    cells = {
        (getattr(row, row_key), getattr(row, column_key)): build_cell(row)
        for row in table.itertuples()
    }
    header = list(table[column_key].unique())
    rows = [
        [label, *(cells[label, column_label] for column_label in header)]
        for label in table[row_key].unique()
    ]
    return build_grid([titles[0], *header], rows, kind="heatmap", across=titles[1], **options)
