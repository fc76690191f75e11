"""The true targets of some rows and a model's scores: the input of every metric."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from tabstudy.core.task import Output


@dataclass(frozen=True)
class Outcome:
    """Targets of shape (rows,) and scores of shape (rows, classes), or (rows, 1) for regression."""

    truth: np.ndarray
    scores: np.ndarray
    output: Output
    factors: Sequence[float] | None = None  # the decision: see `decide`
    weights: np.ndarray | None = None
    decided_classes: np.ndarray | None = None  # each row's class, where it has been decided already
    columns: pd.DataFrame | None = None  # of the rows, for the user's own metrics
    variance: float | None = None  # R²'s denominator, where it is not that of these rows

    def take(self, index: np.ndarray) -> Self:
        """Select rows by position or by boolean mask."""
        return replace(
            self,
            truth=self.truth[index],
            scores=self.scores[index],
            weights=None if self.weights is None else self.weights[index],
            decided_classes=None if self.decided_classes is None else self.decided_classes[index],
            columns=None if self.columns is None else self.columns.iloc[index],
        )

    @cached_property
    def decided(self) -> np.ndarray:
        return (
            apply_decision(self.scores, self.output, self.factors)
            if self.decided_classes is None
            else self.decided_classes
        )

    @cached_property
    def _confusion_indicators(self) -> csr_array:
        class_count = self.scores.shape[1]
        return _build_indicator_matrix(
            self.truth * class_count + self.decided, class_count * class_count
        )

    @cached_property
    def _threshold_indicators(self) -> list[tuple[csr_array, csr_array]]:
        """For each ranked class: indicators of its positives and negatives, by falling score."""
        class_count = self.scores.shape[1]
        indicators = []
        for label in [1] if class_count == 2 else range(class_count):
            distinct, rank = np.unique(-self.scores[:, label], return_inverse=True)
            is_positive = self.truth == label
            indicators.append(
                (
                    _build_indicator_matrix(rank, len(distinct), is_positive),
                    _build_indicator_matrix(rank, len(distinct), ~is_positive),
                )
            )
        return indicators

    def compute_confusion(self, weights: np.ndarray) -> np.ndarray:
        """Return weighted counts of shape (true classes, decided classes, weightings)."""
        class_count = self.scores.shape[1]
        return np.asarray(self._confusion_indicators @ weights).reshape(
            class_count, class_count, -1
        )

    def count_by_threshold(self, weights: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """Return each ranked class's weighted positives and negatives, (thresholds, weightings)."""
        return [
            (positives @ weights, negatives @ weights)
            for positives, negatives in self._threshold_indicators
        ]


def apply_decision(
    scores: np.ndarray, output: Output, factors: Sequence[float] | None = None
) -> np.ndarray:
    """Return each row's value, or the index of the class with the largest `scores * factors`.

    `factors` apply only to probabilities. A tie goes to the class with the lower index.
    """
    if output == "value":
        return scores[:, 0]
    weighted = scores * factors if factors and output == "probability" else scores
    return np.asarray(weighted.argmax(axis=1))


def _build_indicator_matrix(
    bins: np.ndarray, bin_count: int, mask: np.ndarray | None = None
) -> csr_array:
    """Return a sparse (bins, rows) matrix with a 1 at the bin of each row that `mask` selects."""
    rows = np.arange(len(bins)) if mask is None else np.flatnonzero(mask)
    return csr_array((np.ones(len(rows)), (bins[rows], rows)), shape=(bin_count, len(bins)))
