"""Seeded subsampling, which bounds the time and size of a report on a large table."""

import numpy as np

from tabstudy.core.table import Table


def subsample_indices(indices: np.ndarray, max_count: int) -> np.ndarray:
    """Return `indices`, or a sorted random sample of `max_count` if there are more."""
    if len(indices) <= max_count:
        return indices
    return np.sort(np.random.default_rng(0).choice(indices, max_count, replace=False))


def subsample_rows(table: Table, max_count: int) -> Table:
    if len(table) <= max_count:
        return table
    return table.select_rows(subsample_indices(np.arange(len(table)), max_count))
