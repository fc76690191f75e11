"""The residuals of the target, for steps that search for columns that explain them."""

import numpy as np

from tabstudy.core.table import Table
from tabstudy.features.supervised import compute_weighted_mean

_MAX_CLASSES = 4  # only the most frequent classes get a residual
_PRIOR_ROWS = 20  # shrinks each bin's mean to 0


class Residuals:
    """The residuals of a random sample of rows, initially around the weighted mean.

    Attributes:
        row_indices: The sampled rows, none of which has weight 0.
        weights: Their weights, scaled to a mean of 1.
        values: The residuals, of shape (outputs, rows). An output is a numeric target or the
            indicator of a class.
    """

    def __init__(self, table: Table, max_rows: int, random: np.random.Generator) -> None:
        weights = np.ones(len(table)) if table.weights is None else table.weights
        self.row_indices = np.sort(random.permutation(np.flatnonzero(weights))[:max_rows])
        self.weights = weights[self.row_indices] / weights[self.row_indices].mean()
        target = table.target[self.row_indices]
        if table.classes:
            most_frequent = np.argsort(-np.bincount(target), kind="stable")
            target = target == most_frequent[: min(len(table.classes) - 1, _MAX_CLASSES), None]
        targets = np.atleast_2d(target).astype(float)
        self.values = targets - compute_weighted_mean(targets.T, self.weights)[:, None]

    def subtract_bin_means(self, bins: np.ndarray, fraction: float) -> None:
        """Subtract `fraction` of each bin's shrunk mean from the residuals of its rows."""
        bin_weights = np.bincount(bins, self.weights) + _PRIOR_ROWS
        for residual in self.values:
            residual -= fraction * (np.bincount(bins, self.weights * residual) / bin_weights)[bins]

    def compute_gain(self, bins: np.ndarray) -> float:
        """Return the reduction in squared error from the bins' means, corrected for noise.

        For weighted residuals e, each bin adds (sum(e)^2 - sum(e^2)) / (weight + prior). Its
        expectation is 0 if the residuals are independent noise.
        """
        bin_weights = np.bincount(bins, self.weights) + _PRIOR_ROWS
        weighted = self.values * self.weights
        cross_products = (
            np.bincount(bins, residual) ** 2 - np.bincount(bins, residual * residual)
            for residual in weighted
        )
        return sum(float((products / bin_weights).sum()) for products in cross_products)
