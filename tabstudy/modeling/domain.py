"""Keep the rows that an estimator scores within the domain of the rows that it was fitted on."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from tabstudy.core import ranges
from tabstudy.core.columns import Columns
from tabstudy.core.limits import MIN_ROWS_TO_STORE
from tabstudy.features.sets import Features
from tabstudy.features.step import get_column_type

_MIN_MISSING_COUNT = 5  # an estimator cannot learn from fewer rows what a missing value means


@dataclass
class Domain:
    """The ranges and typical values of a fit's training rows. It stores no category's label.

    Each `statistics` array has a row for each column, as `_compute_statistics` returns it.
    """

    input_names: list[str]  # the numeric inputs of the feature set
    input_statistics: np.ndarray
    derived_indices: list[int]  # the matrix columns of the steps' numeric outputs
    derived_statistics: np.ndarray
    category_fills: dict[int, int]  # by matrix column, the code for a missing or unseen category
    offsets: dict[int, float]  # by matrix column, subtracted because estimators use float32

    @classmethod
    def fit(
        cls,
        features: Features,
        frame: Columns,
        matrix: np.ndarray,
        target: np.ndarray,
        classifies: bool,
    ) -> Self:
        """Learn from the training rows, as `frame` and as the `matrix` that `features` made."""
        encoder = features.encoder
        input_statistics = {
            name: _compute_statistics(column.to_numpy(dtype=float))
            for name in features.inputs
            if get_column_type(column := frame[name]) == "number"
        }
        derived_names = {name for step in features.steps.values() for name in step.output_names_}
        derived_statistics = {
            index: _compute_statistics(matrix[:, index])
            for index, name in enumerate(encoder.numbers_)
            if name in derived_names
        }
        category_fills = {}
        for index, (name, level) in enumerate(encoder.origins):
            if level is None and name in encoder.levels_:
                is_known = matrix[:, index] >= 0
                if _is_rare(~is_known):
                    codes = matrix[is_known, index].astype(int)
                    category_fills[index] = _find_typical_code(codes, target[is_known], classifies)
        offsets = map(ranges.compute_column_offset, matrix.T[: len(encoder.numbers_)])
        return cls(
            input_names=list(input_statistics),
            input_statistics=np.reshape(list(input_statistics.values()), (-1, 3)),
            derived_indices=list(derived_statistics),
            derived_statistics=np.reshape(list(derived_statistics.values()), (-1, 3)),
            category_fills=category_fills,
            offsets={index: offset for index, offset in enumerate(offsets) if offset},
        )

    def encode_rows(self, features: Features, frame: Columns) -> np.ndarray:
        """Return the matrix of `frame`, with missing values filled and outliers limited."""
        filled, limited = {name: frame[name] for name in features.inputs}, {}
        inputs = [np.asarray(filled[name].values, dtype=float) for name in self.input_names]
        for index in _find_irregular_columns(inputs, self.input_statistics):
            name, (low, high, fill) = self.input_names[index], self.input_statistics[index]
            values = _fill_missing(inputs[index], fill)
            if values is not inputs[index]:
                filled[name] = pd.Series(values, filled[name].index, name=name)
            if (bounded := ranges.limit_outliers(values, low, high)) is not values:
                limited[name] = pd.Series(bounded, filled[name].index, name=name)
        matrix = features.transform(filled | limited)
        if limited and self.derived_indices:
            self._restore_derived(matrix, features.transform(filled))

        for index, (low, high, fill) in zip(
            self.derived_indices, self.derived_statistics, strict=True
        ):
            values = _fill_missing(matrix[:, index], fill)
            matrix[:, index] = ranges.limit_outliers(values, low, high)
        for index, code in self.category_fills.items():
            matrix[~(matrix[:, index] >= 0), index] = code  # NaN or -1, by the encoding
        self.subtract_offsets(matrix)
        return matrix

    def subtract_offsets(self, matrix: np.ndarray) -> None:
        """Shift the columns of `matrix` in place. The training matrix needs only this."""
        for index, offset in self.offsets.items():
            matrix[:, index] -= offset

    def _restore_derived(self, matrix: np.ndarray, unlimited: np.ndarray) -> None:
        """Copy derived columns from `unlimited` in the rows where none of them is an outlier.

        So `end - start` stays correct when both dates have moved far past their training range.
        """
        lower, upper = ranges.widen_range(*self.derived_statistics.T[:2])
        derived = unlimited[:, self.derived_indices]
        is_plausible = ~((derived < lower) | (derived > upper)).any(axis=1)
        matrix[np.ix_(is_plausible, self.derived_indices)] = derived[is_plausible]


def _compute_statistics(values: np.ndarray) -> tuple[float, float, float]:
    """Return a column's minimum, maximum and fill, which is NaN if missing values were learned."""
    fill = _compute_median(values) if _is_rare(~np.isfinite(values)) else np.nan
    return *ranges.compute_rounded_range(values), fill


def _find_irregular_columns(columns: list[np.ndarray], statistics: np.ndarray) -> list[int]:
    """Return the indices of the columns with an outlier or a value to fill.

    One vectorised check of all columns keeps the latency of a single row low.
    """
    if not columns:
        return []
    values, (low, high, fills) = np.array(columns), statistics.T
    lower, upper = ranges.widen_range(low[:, None], high[:, None])
    has_outlier = ((values < lower) | (values > upper)).any(axis=1)
    needs_fill = np.isnan(values).any(axis=1) & ~np.isnan(fills)
    return list(np.flatnonzero(has_outlier | needs_fill).tolist())


def _fill_missing(values: np.ndarray, fill: float) -> np.ndarray:
    """Replace NaN with `fill`. If no value changes, the result is `values` itself."""
    if math.isnan(fill) or not np.count_nonzero(is_missing := np.isnan(values)):
        return values
    return np.where(is_missing, fill, values)


def _is_rare(is_missing: np.ndarray) -> bool:
    """Return whether too few values are missing to learn from, and fewer than half of them."""
    return bool(np.count_nonzero(is_missing) < min(_MIN_MISSING_COUNT, len(is_missing) / 2))


def _compute_median(values: np.ndarray) -> float:
    """Return the mean of the few middle values, which unlike the median is not one row's value."""
    sample = ranges.sample_sorted(values)
    start = max(len(sample) - MIN_ROWS_TO_STORE, 0) // 2
    return float(sample[start : start + MIN_ROWS_TO_STORE].mean(dtype=float))


def _find_typical_code(codes: np.ndarray, target: np.ndarray, classifies: bool) -> int:
    """Return the category whose mean target, or class distribution, is closest to that of all rows.

    The sampling variance of its mean is added to the squared distance, so that a small category
    does not win by chance.
    """
    counts = np.bincount(codes)
    sizes = counts.clip(1)[:, None]
    if classifies:
        overall = np.bincount(target) / len(target)
        cells = np.bincount(codes * len(overall) + target, minlength=len(counts) * len(overall))
        deviations = cells.reshape(len(counts), -1) / sizes - overall
        variance = 1 - overall @ overall
    else:
        deviations = np.bincount(codes, target - target.mean())[:, None] / sizes
        variance = target.var()
    errors = (deviations**2).sum(axis=1) + variance / sizes[:, 0]
    return int(np.argmin(np.where(counts > 0, errors, np.inf)))
