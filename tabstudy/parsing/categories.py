"""Normalise the spellings of the labels of a categorical column."""

import re
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from tabstudy.core.schema import ColumnSchema
from tabstudy.io.cells import factorize_cells, is_missing_cell
from tabstudy.io.names import normalize_label


class Levels:
    """The known labels of a column, with a lookup that accepts equivalent spellings."""

    def __init__(self, labels: Sequence[str]) -> None:
        self.labels = list(labels)
        self.dtype = pd.CategoricalDtype(pd.Index(self.labels, dtype="str"))
        self._index_by_key = {normalize_label(label): index for index, label in enumerate(labels)}
        numbers = [_parse_decimal(label) for label in labels]
        counts = Counter(numbers)
        self._index_by_number = {
            number: index
            for index, number in enumerate(numbers)
            if number is not None and counts[number] == 1
        }

    def find_index(self, label: str) -> int | None:
        """Return the index of `label` among the levels, or None if it is unseen.

        Numeric labels also match by value: 2134 matches 02134, since pandas and spreadsheets drop
        the leading zero.
        """
        index = self._index_by_key.get(normalize_label(label))
        if index is None and (number := _parse_decimal(label)) is not None:
            return self._index_by_number.get(number)
        return index


def _parse_decimal(label: str) -> Decimal | None:
    is_number = re.fullmatch(r"[+-]?\d+([.,]\d+)?", label)
    return Decimal(label.replace(",", ".")) if is_number else None


def learn_levels(labels: list[str | None], codes: np.ndarray) -> Levels:
    """Return the most frequent spelling of each label, sorted without regard to case.

    Args:
        labels: The unique labels. None is a missing value.
        codes: Each row's index in `labels`, of shape (n_rows,).
    """
    label_counts: Counter[str] = Counter()
    for label, count in zip(labels, np.bincount(codes).tolist(), strict=True):
        if label is not None:
            label_counts[label] += count
    labels_by_frequency = sorted(sorted(label_counts, reverse=True), key=label_counts.__getitem__)
    spelling_by_key = {normalize_label(label): label for label in labels_by_frequency}
    return Levels([spelling_by_key[key] for key in sorted(spelling_by_key)])


def build_categorical(
    labels: list[str | None], codes: np.ndarray, levels: Levels
) -> pd.Categorical:
    """Return a categorical whose categories are `levels`, followed by any unseen labels.

    Args:
        labels: The unique labels. None is a missing value.
        codes: Each row's index in `labels`, of shape (n_rows,).
        levels: The known labels.
    """
    unseen_labels: dict[str, tuple[int, str]] = {}
    indices = []
    for label in labels:
        index = -1 if label is None else levels.find_index(label)
        if label is not None and index is None:
            index = unseen_labels.setdefault(
                normalize_label(label), (len(levels.labels) + len(unseen_labels), label)
            )[0]
        indices.append(index)
    dtype = levels.dtype
    if unseen_labels:
        all_labels = levels.labels + [label for _, label in unseen_labels.values()]
        dtype = pd.CategoricalDtype(pd.Index(all_labels, dtype="str"))
    row_codes = np.array(indices, dtype=np.int32)[codes]
    return pd.Categorical.from_codes(row_codes, dtype=dtype, validate=False)


def restore_missing_label(values: Any, column: ColumnSchema) -> Any:
    """Replace missing values by `column.gap_label`, if the column has that label.

    pandas reads a label such as `None` as a missing value. The replacement gives a frame that
    pandas has read the same predictions as its file.
    """
    if column.gap_label is None or not values.isna().any():
        return values
    spellings = [
        label
        for label in values.categories
        if normalize_label(label) == normalize_label(column.gap_label)
    ]
    return values.fillna(spellings[0]) if spellings else values


def respell_labels(values: pd.Series, known_labels: Sequence[str]) -> pd.Series:
    """Respell the labels that match `known_labels`. Unseen labels keep their spelling."""
    codes, labels = _factorize_labels(values)
    return pd.Series(
        build_categorical(labels, codes, Levels(known_labels)), values.index, name=values.name
    )


def concat_frames(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Concatenate cleaned frames, with one spelling of each label across all of them."""
    if len(frames) == 1:
        return frames[0]
    combined = pd.concat(frames, ignore_index=True)
    for name in frames[0].select_dtypes("category"):
        codes, labels = _factorize_labels(combined[name])
        combined[name] = build_categorical(labels, codes, learn_levels(labels, codes))
    return combined


def _factorize_labels(values: pd.Series) -> tuple[np.ndarray, list[str | None]]:
    codes, unique_values = factorize_cells(values)
    return codes, [None if is_missing_cell(label) else label for label in unique_values]
