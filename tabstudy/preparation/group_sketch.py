"""A fixed-size sketch of a table's groups, to tell whether new rows come from the same groups.

It is a random projection of the groups' shares of the rows (an AMS sketch), so it preserves inner
products and stores no label.
"""

import numpy as np
import pandas as pd

from tabstudy.core.limits import MIN_ROWS_TO_STORE
from tabstudy.preparation.derived_features import extract_column_arrays
from tabstudy.preparation.lags import hash_series_keys

_MIN_OVERLAP = 0.5  # four standard errors of the estimate for disjoint groups


def sketch_groups(
    frame: pd.DataFrame, group: str | None, min_group_size: int = MIN_ROWS_TO_STORE
) -> list[float]:
    """Sketch the groups of `frame` with at least `min_group_size` rows, or return [] if none."""
    if group is None:
        return []
    keys = hash_series_keys(extract_column_arrays(frame[[group]]), [group], len(frame))
    keys, sizes = np.unique(keys[keys != 0], return_counts=True)
    is_kept = sizes >= min_group_size
    if not is_kept.any():
        return []
    digests, shares = pd.util.hash_array(keys[is_kept]), sizes[is_kept] / len(frame)
    signs = (np.where(digests >> np.uint64(bit) & np.uint64(1), 1, -1) for bit in range(64))
    return [float(f"{shares @ sign:.3g}") for sign in signs]


def estimate_group_overlap(first: list[float], second: list[float]) -> float:
    """Estimate 2 a·b / (a·a + b·b) for the groups' shares a and b behind two sketches.

    It is 1 for the same groups in the same shares, and 0 unless the overlap is significant.
    """
    if not (first and second):
        return 0
    overlap = 2 * np.dot(first, second) / (np.dot(first, first) + np.dot(second, second))
    return float(overlap) if overlap >= _MIN_OVERLAP else 0
