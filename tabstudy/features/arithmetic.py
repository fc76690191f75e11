"""A step that searches for informative sums, differences, products and ratios of columns."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np
import pandas as pd
from pydantic import NonNegativeInt

from tabstudy.core.columns import Columns
from tabstudy.core.table import Table
from tabstudy.features.residuals import Residuals
from tabstudy.features.step import Step

Pair = tuple[str, str, str]  # left column, operator, right column

_OPERATIONS = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide}
_MAX_SEARCH_ROWS, _MAX_SEARCH_COLUMNS = 5_000, 14
_MIN_DISTINCT_VALUES = 5  # a tree can isolate fewer values without a derived column
# Above this ratio of standard deviations, a sum is dominated by one of its columns.
_MAX_SCALE_RATIO = 4
_BIN_COUNT = 16
# A pair is kept if gain > _MIN_GAIN_ROWS * SSE / n, where SSE is the residual sum of squares of the
# n sampled rows. A smaller gain is likely to be noise.
_MIN_GAIN_ROWS = 10
_MAX_CANDIDATES = 40  # the best pairs of one iteration are the candidates of the next


@dataclass(kw_only=True, eq=False, repr=False)
class Arithmetic(Step):
    """Add up to `most` arithmetic combinations of two numeric columns.

    A tree would need many splits to approximate one. Pairs are selected greedily, by how much the
    means of their quantile bins reduce the residual sum of squares.
    """

    skips_constrained = True
    replaces = "nothing"
    most: NonNegativeInt = 12

    def learn(self, frame: pd.DataFrame, table: Table, seed: int) -> None:
        residuals = Residuals(table, _MAX_SEARCH_ROWS, np.random.default_rng(seed))
        numbers = {
            str(name): column.to_numpy(dtype=float)[residuals.row_indices]
            for name, column in frame.items()
        }
        column_bins = {
            name: _assign_quantile_bins(values)
            for name, values in numbers.items()
            if len(pd.unique(values)) >= _MIN_DISTINCT_VALUES
        }
        names = _select_highest_gain(column_bins, column_bins, residuals, _MAX_SEARCH_COLUMNS)
        # Remove most of each column's main effect. The remainder favours pairs that combine two
        # main effects.
        for fraction, name in product((0.5, 0.6), names):
            residuals.subtract_bin_means(column_bins[name], fraction)

        bins = {
            pair: _assign_quantile_bins(_evaluate_pair(pair, numbers))
            for pair in _list_candidate_pairs(names, numbers)
        }
        self.pairs_: list[Pair] = []
        pairs = list(bins)
        while pairs and len(self.pairs_) < self.most:
            best, *pairs = _select_highest_gain(pairs, bins, residuals, _MAX_CANDIDATES)
            squared_error = (residuals.values**2 @ residuals.weights).sum()
            min_gain = _MIN_GAIN_ROWS * squared_error / len(residuals.row_indices)
            if residuals.compute_gain(bins[best]) <= min_gain:
                break
            self.pairs_.append(best)
            residuals.subtract_bin_means(bins[best], 0.7)
            pairs = [pair for pair in pairs if pair[::2] != best[::2]]
        # Scoring then reads only the columns of the selected pairs.
        self.columns_ = list(dict.fromkeys(name for pair in self.pairs_ for name in pair[::2]))

    def make(self, frame: pd.DataFrame) -> Columns:
        numbers = {name: frame[name].to_numpy(dtype=float) for name in self.columns_}
        return {" ".join(pair): _evaluate_pair(pair, numbers) for pair in self.pairs_}


def _select_highest_gain[Key](
    keys: Iterable[Key], bins: Mapping[Key, np.ndarray], residuals: Residuals, count: int
) -> list[Key]:
    """Return the `count` keys whose bins explain the most of `residuals`, best first."""
    return sorted(keys, key=lambda key: -residuals.compute_gain(bins[key]))[:count]


def _list_candidate_pairs(names: list[str], numbers: dict[str, np.ndarray]) -> list[Pair]:
    """List the candidates: every product and ratio, and sums and differences at similar scales."""
    deviations = {name: np.nanstd(numbers[name]) for name in names}
    pairs = []
    for first, second in combinations(names, 2):
        has_similar_scale = (
            1 / _MAX_SCALE_RATIO < deviations[first] / deviations[second] < _MAX_SCALE_RATIO
        )
        pairs += [(first, operator, second) for operator in ("+-*/" if has_similar_scale else "*/")]
    return pairs


def _evaluate_pair(pair: Pair, numbers: dict[str, np.ndarray]) -> np.ndarray:
    """Return the pair's value for each row, with NaN where it is not finite."""
    first, operator, second = pair
    values = _OPERATIONS[operator](numbers[first], numbers[second])
    return np.where(np.isfinite(values), values, np.nan)


def _assign_quantile_bins(values: np.ndarray) -> np.ndarray:
    """Return each value's quantile bin. Missing values have a separate bin."""
    edges = np.sort(values)[np.arange(1, _BIN_COUNT + 1) * len(values) // _BIN_COUNT - 1]
    return np.where(np.isnan(values), _BIN_COUNT, np.searchsorted(edges, values))
