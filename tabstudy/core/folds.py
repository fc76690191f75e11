"""Assign rows to folds. Every split of the training rows is built from these functions."""

import numpy as np
import pandas as pd

from tabstudy.core.errors import DataError

IndexPairs = list[tuple[np.ndarray, np.ndarray]]  # (training indices, validation indices) by fold

# Values of the `fold` column, besides the cross-validation folds, which are numbered from 1.
TEST = -1
GAP = -2  # rows within `split.gap` of the test rows: excluded from the fit that scores those
WARM_UP = 0  # the earliest rows of a split by time: trained on, never scored


def assign_folds(groups: np.ndarray, target: np.ndarray, fold_count: int, seed: int) -> np.ndarray:
    """Return each row's fold, from 1 to `fold_count`. All rows of a group get the same fold.

    An integer `target` holds class indices, and the folds are stratified by it.
    """
    codes, distinct = pd.factorize(groups)
    if len(distinct) < fold_count:
        raise DataError(
            f"{fold_count} folds need at least {fold_count} separate rows or groups, but there are "
            f"{len(distinct)}. Add rows, or ask for fewer folds."
        )
    shuffled = np.random.RandomState(seed).permutation(len(distinct))
    if target.dtype.kind == "i":
        # Sort the groups by mean class index, and assign them round-robin.
        stratum = np.bincount(codes, target) / np.bincount(codes)
        shuffled = shuffled[np.argsort(stratum[shuffled], kind="stable")]
    fold_of_group = np.empty(len(distinct), dtype=np.int64)
    fold_of_group[shuffled] = np.arange(len(distinct)) % fold_count + 1
    return fold_of_group[codes]


def assign_forward_folds(periods: np.ndarray, fold_count: int, gap: int = 0) -> np.ndarray:
    """Return each row's block of consecutive periods, numbered from WARM_UP to `fold_count`.

    There are fewer blocks if there are too few distinct periods.
    """
    distinct, codes = np.unique(periods, return_inverse=True)
    # Periods within `gap` of the first would have no training rows, so they are merged with it.
    last_merged_code = np.searchsorted(distinct, distinct[0] + gap, side="right") - 1
    usable_period_count = len(distinct) - last_merged_code
    if usable_period_count < 2:
        raise DataError(
            f"Folds by time need training rows that are more than {gap} periods apart. Add "
            "periods, or lower split.gap or split.test_size."
        )
    return (
        np.maximum(codes - last_merged_code, 0)
        * min(fold_count + 1, usable_period_count)
        // usable_period_count
    )


def find_indices(mask: np.ndarray) -> np.ndarray:
    """Return the indices at which `mask` is true, as int32: folds hold several for each row."""
    return np.flatnonzero(mask).astype(np.int32)


def build_fold_pairs(folds: np.ndarray) -> IndexPairs:
    """Return the training and validation indices of each fold, given each row's fold."""
    return [
        (find_indices(folds != fold), find_indices(folds == fold))
        for fold in range(1, folds.max() + 1)
    ]


def build_forward_pairs(folds: np.ndarray, periods: np.ndarray, gap: int = 0) -> IndexPairs:
    """Return expanding-window splits: a fold trains on rows more than `gap` periods before it."""
    validation_indices = [find_indices(folds == fold) for fold in range(1, folds.max() + 1)]
    return [
        (find_indices(periods + gap < periods[rows].min()), rows)
        for rows in validation_indices
        if len(rows)
    ]
