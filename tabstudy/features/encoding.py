"""The last stage of a feature set: encode columns as the matrix that the estimator reads."""

from typing import Any, Self

import numpy as np

from tabstudy.core.columns import Columns
from tabstudy.core.errors import ConfigError
from tabstudy.core.levels import encode_levels, learn_levels
from tabstudy.core.limits import MIN_ROWS_TO_STORE
from tabstudy.core.memory import LARGE_CELLS
from tabstudy.core.ranges import compute_column_offset
from tabstudy.core.settings import Encoding
from tabstudy.estimators.base import ColumnStructure
from tabstudy.features.step import match_columns

NO_FEATURES_MESSAGE = "the feature set leaves no number or category to learn from."
# A column's most frequent categories get one indicator each: _INDICATOR_CELLS / row count of them,
# clipped to these bounds. Rarer ones share the pooled level's indicator, or else the all-zero row.
_INDICATOR_CELLS, _INDICATOR_COUNT_BOUNDS = 1_000_000, (50, 500)
# The same budget and bounds for the segments of each numeric column's spline.
_SPLINE_CELLS, _SEGMENT_COUNT_BOUNDS = 2_000_000, (5, 12)
_BLOCK_CELLS = 500_000  # the cells that are imputed and scaled at once
_FLOAT32_MAX = np.finfo(np.float32).max  # tree models use float32
# `robust` maps a z-score to z / sqrt(1 + (z / limit)^2), which stays within this limit.
_SOFT_CLIP_LIMIT = 3


class Encoder:
    """Encode numeric and categorical columns as a matrix.

    The matrix has, in order: numbers, categories, a missing-value indicator for each number that
    had missing values in training, and spline segments. docs/configuration.md describes each
    encoding.
    """

    is_large_ = False  # if true, the matrix is float32, to halve its memory

    def __init__(self, encoding: Encoding) -> None:
        self.encoding = encoding

    @property
    def has_indicators(self) -> bool:
        """Whether each category gets a column of its own, and numbers are scaled."""
        return self.encoding not in ("native", "ordinal")

    def fit(self, frame: Columns, weights: np.ndarray | None = None) -> Self:
        """Learn levels, medians, scales and spline knots from the training rows.

        Raises:
            ConfigError: If `frame` has no column.
        """
        self.numbers_ = match_columns(frame, None, ["number"])
        self.levels_ = {
            name: self._select_levels(frame, name)
            for name in match_columns(frame, None, ["category"])
        }
        self.missing_indices_: list[int] = []  # indices into `numbers_`
        # One row for each spline segment: index into `numbers_`, both knots, and training mean.
        self.pieces_ = np.empty((0, 4))
        if len(list(frame)) == 0:
            raise ConfigError(NO_FEATURES_MESSAGE)
        row_count, number_count = len(frame[next(iter(frame))]), len(self.numbers_)
        self.is_large_ = row_count * (number_count + len(self.levels_)) > LARGE_CELLS and not any(
            compute_column_offset(frame[name].to_numpy(dtype=float)) for name in self.numbers_
        )
        if self.encoding == "native":
            return self
        segment_count = int(
            np.clip(_SPLINE_CELLS // max(row_count * number_count, 1), *_SEGMENT_COUNT_BOUNDS)
        )
        self.medians_, self.means_, self.scales_ = (
            np.zeros(number_count),
            np.zeros(number_count),
            np.ones(number_count),
        )
        segments = []
        for index, name in enumerate(self.numbers_):
            column = _mask_out_of_range(frame[name].to_numpy(dtype=float, copy=True))
            is_missing = np.isnan(column)
            if is_missing.all():
                continue
            if is_missing.any():
                self.missing_indices_.append(index)
            observed = column[~is_missing], None if weights is None else weights[~is_missing]
            column[is_missing] = self.medians_[index] = _compute_quantiles(
                *observed, np.array([0.5])
            )[0]
            if self.has_indicators:
                self.means_[index], self.scales_[index] = self._compute_mean_and_scale(
                    column, weights
                )
            if self.encoding == "splines":
                segments += [
                    [index, *segment]
                    for segment in _build_spline_segments(column, weights, segment_count)
                ]
        self.pieces_ = np.array(segments).reshape(-1, 4)
        return self

    @property
    def origins(self) -> list[tuple[str, str | None]]:
        """The source column of each matrix column, and its level if it is an indicator."""
        origins: list[tuple[str, str | None]] = [(name, None) for name in self.numbers_]
        for name, levels in self.levels_.items():
            origins += (
                [(name, level) for level in levels] if self.has_indicators else [(name, None)]
            )
        origins += [(self.numbers_[index], "(missing)") for index in self.missing_indices_]
        return origins + [(self.numbers_[int(index)], None) for index in self.pieces_[:, 0]]

    @property
    def parts(self) -> ColumnStructure:
        """The source index and type of each matrix column, for estimators that group them."""
        origins = self.origins
        column_types = np.array(
            ["number" if level is None else "indicator" for _, level in origins], "U9"
        )
        column_types[len(column_types) - len(self.pieces_) :] = "piece"
        return ColumnStructure(
            np.unique([name for name, _ in origins], return_inverse=True)[1], column_types
        )

    @property
    def names(self) -> list[str]:
        """A readable name for each column of the matrix."""
        names = [name if level is None else f"{name} = {level}" for name, level in self.origins]
        for index, (_, low, high, _) in enumerate(self.pieces_, len(names) - len(self.pieces_)):
            names[index] += f" from {low:.4g} to {high:.4g}"
        return names

    @property
    def categories(self) -> dict[int, int]:
        """The level count of each categorical column of a `native` matrix, by index."""
        if self.encoding != "native":
            return {}
        sizes = [max(len(levels), 1) for levels in self.levels_.values()]
        return dict(enumerate(sizes, start=len(self.numbers_)))

    def transform(self, frame: Columns) -> np.ndarray:
        """Return the matrix of `frame`, with shape (rows, len(self.names))."""
        row_count = len(frame[next(iter(frame))])
        widths = [len(levels) if self.has_indicators else 1 for levels in self.levels_.values()]
        ends = np.cumsum(
            [len(self.numbers_), *widths, len(self.missing_indices_), len(self.pieces_)]
        )
        # Tree models read the matrix by column, and the others by row.
        order: Any = "C" if self.has_indicators else "F"
        matrix = np.empty((row_count, ends[-1]), np.float32 if self.is_large_ else float, order)
        numbers, *categories, missing_flags, segments = np.split(matrix, ends[:-1], axis=1)

        with np.errstate(over="ignore"):
            for index, name in enumerate(self.numbers_):
                numbers[:, index] = frame[name].values
        for block, (name, levels) in zip(categories, self.levels_.items(), strict=True):
            codes = encode_levels(frame[name], levels)[:, None]
            if self.has_indicators:
                block[:] = codes == np.arange(len(levels))
            elif self.encoding == "native":
                block[:] = np.where(codes < 0, np.nan, codes)
            else:
                block[:] = codes
        block_row_count = 1 + _BLOCK_CELLS // max(ends[-1], 1)
        for start in range(0, row_count, block_row_count):
            row_slice = slice(start, start + block_row_count)
            self._impute_and_scale(
                _mask_out_of_range(numbers[row_slice]),
                missing_flags[row_slice],
                segments[row_slice],
            )
        return matrix

    def _impute_and_scale(
        self, numbers: np.ndarray, missing_flags: np.ndarray, segments: np.ndarray
    ) -> None:
        """Impute and scale `numbers`, and compute the other two blocks, all in place."""
        if self.encoding == "native":
            return
        missing_flags[:] = np.isnan(numbers[:, self.missing_indices_])
        filled = np.where(np.isnan(numbers), self.medians_, numbers)
        if self.has_indicators:
            source, low, high, mean = self.pieces_.T
            segments[:] = ((filled[:, source.astype(int)] - low) / (high - low)).clip(0, 1) - mean
            filled = (filled - self.means_) / self.scales_
        if self.encoding in ("robust", "splines"):
            filled /= np.sqrt(1 + (filled / _SOFT_CLIP_LIMIT) ** 2)
        numbers[:] = filled

    def _select_levels(self, frame: Columns, name: str) -> list[str]:
        levels = learn_levels(frame[name])
        if not self.has_indicators:
            return levels
        counts = np.bincount(encode_levels(frame[name], levels) + 1, minlength=len(levels) + 1)[1:]
        max_count = np.clip(_INDICATOR_CELLS // len(frame[name]), *_INDICATOR_COUNT_BOUNDS)
        most_frequent = np.argsort(-counts, kind="stable")[:max_count]
        return [levels[index] for index in sorted(most_frequent)]

    def _compute_mean_and_scale(
        self, column: np.ndarray, weights: np.ndarray | None
    ) -> tuple[float, float]:
        """Return the weighted mean and standard deviation. A constant column has scale 1."""
        if self.encoding != "onehot":  # winsorize, so that outliers do not inflate the scale
            low, high = _compute_quantiles(column, weights, np.array([0.02, 0.98]))
            column = column.clip(low, high) if high > low else column
        mean = np.average(column, weights=weights)
        deviation = np.sqrt(np.average((column - mean) ** 2, weights=weights))
        return mean, deviation if np.ptp(column) > 0 and deviation > 0 else 1


def _mask_out_of_range(numbers: np.ndarray) -> np.ndarray:
    """Replace values outside the range of float32 with NaN, in place."""
    numbers[(numbers > _FLOAT32_MAX) | (numbers < -_FLOAT32_MAX)] = np.nan
    return numbers


def _compute_quantiles(
    values: np.ndarray, weights: np.ndarray | None, probabilities: np.ndarray
) -> np.ndarray:
    """Return weighted quantiles. Integer weights are equivalent to repeated rows."""
    if weights is None or not weights.any():
        return np.quantile(values, probabilities, method="averaged_inverted_cdf")
    from_below = np.quantile(values, probabilities, weights=weights, method="inverted_cdf")
    from_above = -np.quantile(-values, 1 - probabilities, weights=weights, method="inverted_cdf")
    return np.asarray((from_below + from_above) / 2)


def _choose_knots(column: np.ndarray, weights: np.ndarray | None, max_count: int) -> np.ndarray:
    """Return up to `max_count` quantiles, none of which is a value that only a few rows hold.

    Such a quantile is replaced by the mean of the FEWEST_TO_QUOTE values around it in sorted order.
    """
    values = np.sort(column if weights is None else column[weights > 0])
    probabilities = np.linspace(0.005, 0.995, min(max_count, len(values) // MIN_ROWS_TO_STORE))
    if len(probabilities) == 0:
        return probabilities
    knots = _compute_quantiles(column, weights, probabilities)
    starts, ends = np.searchsorted(values, knots), np.searchsorted(values, knots, "right")
    window_starts = ((starts + ends - MIN_ROWS_TO_STORE) // 2).clip(
        0, len(values) - MIN_ROWS_TO_STORE
    )
    means = values[window_starts[:, None] + np.arange(MIN_ROWS_TO_STORE)].mean(axis=1)
    return np.unique(np.where(ends - starts >= MIN_ROWS_TO_STORE, knots, means))


def _build_spline_segments(
    column: np.ndarray, weights: np.ndarray | None, count: int
) -> list[tuple[float, float, float]]:
    """Return (low knot, high knot, mean) for each segment of a linear spline.

    A segment's basis function is clip((x - low) / (high - low), 0, 1), and the knots are quantiles.
    A penalty on the coefficients then favours a smooth curve.
    """
    knots = _choose_knots(column, weights, count + 1)
    if len(knots) < 3:
        return []
    return [
        (low, high, np.average(((column - low) / (high - low)).clip(0, 1), weights=weights))
        for low, high in zip(knots, knots[1:], strict=False)
    ]
