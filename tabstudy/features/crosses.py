"""Feature crosses: target encoding of combinations of columns, which a search selects.

Examples are a shop in a given week, or a car's make and trim. A tree would need many splits to
isolate each combination.
"""

from dataclasses import dataclass
from itertools import product
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import NonNegativeInt

from tabstudy.core.columns import Columns
from tabstudy.core.levels import encode_levels, learn_levels
from tabstudy.core.limits import MIN_ROWS_TO_STORE
from tabstudy.core.table import Table
from tabstudy.features.residuals import Residuals
from tabstudy.features.step import get_column_type
from tabstudy.features.supervised import Target, convert_to_numbers, find_indices

Cross = tuple[int, ...]  # column indices

_MAX_COLUMNS = 200  # with more columns, a short random search finds nothing
_MAX_SEARCH_ROWS = 15_000
_RANDOM_CANDIDATE_COUNT, _MAX_RANDOM_CROSS_SIZE = 60, 6  # random candidates, and columns in each
_MAX_CANDIDATES = 12  # the best candidates of one iteration start the next
# Hill climbing: the steps for each cross, and the neighbours evaluated in each step.
_MAX_CLIMB_STEPS, _NEIGHBOUR_COUNT = 4, 20
# A cross is kept if it explains at least _MIN_GAIN + _MIN_GAIN_ROWS / n of the residual sum of
# squares, where n is the number of residuals. A smaller gain is likely to be noise.
_MIN_GAIN, _MIN_GAIN_ROWS = 0.004, 10
_BIN_COUNT, _PRIOR_ROWS = 32, 2  # the prior shrinks each combination's mean to 0
# Saved models hold keys that were computed with this multiplier, so it must not change.
_HASH_MULTIPLIER = 0x9E3779B97F4A7C15


@dataclass(kw_only=True, eq=False, repr=False)
class Crosses(Target):
    """Add the mean target of each combination of values, for up to `most` sets of columns."""

    default_types = ("category", "number")
    skips_constrained = True
    suffix = "cross"
    most: NonNegativeInt = 4
    smooth: float | Literal["auto"] = 1

    def learn(self, frame: pd.DataFrame, table: Table, seed: int) -> Columns:
        crosses = []
        can_search = self.most and frame.shape[1] <= _MAX_COLUMNS
        if can_search and (splits := table.build_inner_splits(self.folds, seed)):
            fold = np.zeros(len(table), int)
            for fold_number, (_, validation_indices) in enumerate(splits, 1):
                fold[validation_indices] = fold_number
            crosses = _CrossSearch(frame, table, fold, seed).select_crosses(self.most)
        self.crosses_ = [[str(frame.columns[index]) for index in cross] for cross in crosses]
        self.distinct_ = {
            name: _learn_distinct_values(frame[name]) for names in self.crosses_ for name in names
        }
        self.columns_ = list(self.distinct_)  # scoring then reads only these columns
        return super().learn(self._compute_keys(frame), table, seed)

    def make(self, frame: pd.DataFrame) -> Columns:
        return super().make(self._compute_keys(frame))

    def _compute_keys(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Return a column for each cross, with the hash of each row's combination."""
        codes = {
            name: _encode_values(frame[name], values) for name, values in self.distinct_.items()
        }
        keys = {
            " × ".join(cross): _hash_codes(np.array([codes[name] for name in cross]))
            for cross in self.crosses_
        }
        return pd.DataFrame(keys, copy=False)


def _learn_distinct_values(column: pd.Series) -> list[str] | np.ndarray:
    """Return a category's levels, or the numbers that at least FEWEST_TO_QUOTE rows hold."""
    if get_column_type(column) == "category":
        return learn_levels(column)
    numbers, counts = np.unique(convert_to_numbers(column), return_counts=True)
    return numbers[counts >= MIN_ROWS_TO_STORE]


def _encode_values(column: pd.Series, distinct: list[str] | np.ndarray) -> np.ndarray:
    """Return each value's index in `distinct`, or -1 if it has none."""
    if isinstance(distinct, list):
        return encode_levels(column, distinct)
    return find_indices(distinct, convert_to_numbers(column))


def _hash_codes(columns: np.ndarray) -> np.ndarray:
    """Hash codes of shape (columns, rows) to one key a row: sum_j code_j * M^(j+1) mod 2^64."""
    factors = np.cumprod(np.full(len(columns), _HASH_MULTIPLIER, np.uint64))
    return np.asarray((columns.astype(np.uint64) * factors[:, None]).sum(axis=0))


class _CrossSearch(Residuals):
    """A greedy search for the crosses whose out-of-fold means best predict the residuals.

    The residuals exclude each column's binned main effect, which any model can learn.
    """

    def __init__(self, frame: pd.DataFrame, table: Table, fold: np.ndarray, seed: int) -> None:
        self.random = np.random.default_rng(seed)
        super().__init__(table, _MAX_SEARCH_ROWS, self.random)
        rows = self.row_indices
        self.fold, self.fold_count = fold[rows], fold.max() + 1
        self.min_row_count = MIN_ROWS_TO_STORE * len(rows) / len(table)  # scaled to the sample

        codes, bins = [], []
        for _, column in frame.items():
            is_number = get_column_type(column) == "number"
            values = (
                convert_to_numbers(column)[rows] if is_number else column.cat.codes.to_numpy()[rows]
            )
            _, code, counts = np.unique(values, return_inverse=True, return_counts=True)
            codes.append(code)
            needs_binning = is_number and len(counts) > _BIN_COUNT
            bins.append(
                ((counts.cumsum() - counts) * _BIN_COUNT // len(rows))[code]
                if needs_binning
                else code
            )
        self.codes = np.array(codes)
        cardinalities = self.codes.max(axis=1) + 1
        self.usable_indices = np.flatnonzero(
            (cardinalities > 1) & (cardinalities < 0.9 * len(rows))
        )
        # The first pass removes only part of each main effect, because columns are correlated.
        for fraction, code in product((0.6, 1), bins):
            self.subtract_bin_means(code, fraction)

    def select_crosses(self, max_count: int) -> list[Cross]:
        """Return up to `max_count` crosses. Each is subtracted from the residuals in turn."""
        initial: set[Cross] = {(int(index),) for index in self.usable_indices}
        initial |= {
            self._sample_columns(self.random.integers(2, _MAX_RANDOM_CROSS_SIZE + 1))
            for _ in range(_RANDOM_CANDIDATE_COUNT)
        }
        candidates, selected = sorted(initial - {()}), list[Cross]()
        while candidates and len(selected) < max_count:
            gains = {cross: self._compute_cross_gain(cross) for cross in candidates}
            candidates = sorted(candidates, key=gains.__getitem__, reverse=True)[:_MAX_CANDIDATES]
            cross = self._improve_cross(candidates[0], gains)
            if cross in selected or gains[cross] < _MIN_GAIN + _MIN_GAIN_ROWS / self.values.size:
                break
            selected.append(cross)
            self.values -= self._predict_residuals(cross)
        return selected

    def _sample_columns(self, count: int | np.integer) -> Cross:
        return tuple(sorted(self.random.permutation(self.usable_indices)[:count].tolist()))

    def _improve_cross(self, cross: Cross, gains: dict[Cross, float]) -> Cross:
        """Hill-climb from `cross` by adding or removing one column, and update `gains`."""
        for _ in range(_MAX_CLIMB_STEPS):
            neighbours = [
                tuple(sorted({*cross} ^ {index}))
                for index in self._sample_columns(_NEIGHBOUR_COUNT)
            ]
            gains |= {
                other: self._compute_cross_gain(other)
                for other in neighbours
                if other and other not in gains
            }
            best = max([cross, *filter(None, neighbours)], key=gains.__getitem__)
            if best == cross:
                break
            cross = best
        return cross

    def _compute_cross_gain(self, cross: Cross) -> float:
        """Return the fraction of the residual sum of squares that `cross` explains."""
        explained = (self._predict_residuals(cross) ** 2 @ self.weights).sum()
        return float(explained / ((self.values**2 @ self.weights).sum() + 1e-300))

    def _predict_residuals(self, cross: Cross) -> np.ndarray:
        """Predict the residuals by the out-of-fold mean of each row's combination.

        The means are multiplied by their non-negative least-squares coefficient. The result has the
        shape of the residuals.
        """
        group = pd.factorize(_hash_codes(self.codes[list(cross)]))[0]
        group_fold = group * self.fold_count + self.fold

        def sum_other_folds(values: np.ndarray) -> np.ndarray:
            return np.asarray(
                np.bincount(group, values)[group] - np.bincount(group_fold, values)[group_fold]
            )

        means = np.array([sum_other_folds(self.weights * residual) for residual in self.values])
        means /= sum_other_folds(self.weights) + _PRIOR_ROWS
        # The step stores no mean for a rarer combination.
        means *= (
            np.bincount(group)[group] - np.bincount(group_fold)[group_fold] >= self.min_row_count
        )
        covariance = ((means * self.values) @ self.weights).sum()
        return np.asarray(means * max(covariance, 0) / ((means**2 @ self.weights).sum() + 1e-300))
