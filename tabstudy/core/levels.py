"""Select the labels of a category that a saved model may store, and pool the others."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tabstudy.core.limits import MIN_ROWS_TO_STORE

POOLED_LEVEL = "(under 5 rows)"  # Saved models store this text, so it is part of their format.


def find_frequent_labels(column: pd.Series) -> list[str]:
    """Return a categorical column's labels that occur in MIN_ROWS_TO_STORE rows or more."""
    labels = column.array
    counts = np.bincount(labels.codes[labels.codes >= 0], minlength=len(labels.categories))
    frequent = labels.categories[counts >= MIN_ROWS_TO_STORE].tolist()
    return [str(label) for label in frequent if label != POOLED_LEVEL]


def learn_levels(column: pd.Series) -> list[str]:
    """Return the frequent labels, then POOLED_LEVEL if the others have MIN_ROWS_TO_STORE rows.

    A smaller pool gets no level, since its statistics would be those of single rows.
    """
    labels = find_frequent_labels(column)
    pooled_count = np.count_nonzero((encode_levels(column, labels) < 0) & (column.array.codes >= 0))
    return [*labels, POOLED_LEVEL] if pooled_count >= MIN_ROWS_TO_STORE else labels


def encode_levels(column: pd.Series, levels: Sequence[str]) -> np.ndarray:
    """Return each row's index in `levels`, or -1 for a missing value.

    Any other label gets the index of POOLED_LEVEL, or -1 if `levels` has none.
    """
    indices = {level: index for index, level in enumerate(levels)}
    labels, default = column.array, indices.get(POOLED_LEVEL, -1)
    label_indices = [indices.get(label, default) for label in labels.categories.tolist()]
    return np.asarray(np.array([*label_indices, -1])[labels.codes])
