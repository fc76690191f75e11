"""Measure the temporal dependence of the target that the predictors do not explain.

If it is strong, a random split has an optimistic bias: a model can infer a test row's target from
its neighbours in time.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from tabstudy.preparation.audit.leaks import CRITICAL_Z_SCORE
from tabstudy.preparation.derived_features import extract_date_part

# The minimum effect size, as a fraction of the residual variance and of the target's within-series
# variance. A smaller effect does not change a score materially.
_MIN_RESIDUAL_FRACTION, _MIN_TOTAL_FRACTION = 0.1, 0.01
_MIN_PAIRS = 15  # with fewer, the standard error is unreliable
# Limits on the size of the regression, which bound the run time.
_MAX_TERMS, _MAX_LEVELS, _MAX_CLASSES, _PREDICTOR_KNOTS = 300, 50, 5, 4
_MIN_ROWS_PER_TERM = 8  # with fewer, the regression overfits the residuals that are measured
# Limits that keep the trend, a linear spline in time, smooth.
_MAX_TREND_KNOTS, _MIN_PERIODS_PER_KNOT, _MIN_ROWS_PER_KNOT = 20, 4, 25
# For each seasonal part: its number of values, and the minimum span of the data in days.
_SEASONS = {"hour": (24, 7), "day_of_week": (7, 28), "month": (12, 700)}


class Residuals:
    """The residuals of an additive model of the target, with a fixed effect for each series.

    All arguments have one entry per row, sorted by series and then by time.

    Args:
        target: Floats, or integer class indices.
        predictors: The predictor columns, without the time columns.
        timestamps: The times, from which seasonal terms are built if they are dates.
        periods: The times as periods.
        series: Integer series codes.
    """

    def __init__(
        self,
        target: np.ndarray,
        predictors: pd.DataFrame,
        timestamps: np.ndarray,
        periods: np.ndarray,
        series: np.ndarray,
    ) -> None:
        self._periods, self._target = periods, _encode_target_matrix(target)
        self._rows_per_series = len(series) / len(np.unique(series))
        # The indices of the rows whose next row is a later one of the same series.
        self._predecessor_indices = np.flatnonzero((np.diff(series) == 0) & (np.diff(periods) > 0))
        terms = np.column_stack(
            [
                _build_design_matrix(predictors, self._target, periods),
                *_generate_seasonal_terms(timestamps),
            ]
        )
        knot_count = min(
            len(np.unique(periods)) // _MIN_PERIODS_PER_KNOT, len(periods) // _MIN_ROWS_PER_KNOT
        )
        trend_basis = _build_spline_basis(periods, min(knot_count, _MAX_TREND_KNOTS))
        self._trend_term_count = trend_basis.shape[1]
        no_terms = terms[:, :0]
        self._variance = float((_compute_residuals(self._target, no_terms, series) ** 2).mean())
        self._residuals = _compute_residuals(self._target, terms, series)
        self._detrended = _compute_residuals(self._target, np.hstack([terms, trend_basis]), series)
        self._winsorized = self._detrended
        # Winsorise, so that a few large series or outliers do not dominate.
        if target.dtype.kind == "f":
            clipped = np.clip(self._detrended, *np.quantile(self._detrended, [0.1, 0.9]))
            self._winsorized = _compute_residuals(clipped, no_terms, series)

    def compute_cross_group_correlation(
        self, groups: np.ndarray, effective_sample_size: int
    ) -> float:
        """Return the residual correlation of neighbours in time that are in different groups.

        It is 0 if negligible or not significant. `effective_sample_size` counts independent rows.
        """
        order = np.random.RandomState(0).permutation(len(groups))
        order = order[np.argsort(self._periods[order], kind="stable")]
        boundaries = np.flatnonzero(np.diff(groups[order]) != 0)
        return self._compute_pair_correlation(
            order[boundaries], order[boundaries + 1], effective_sample_size
        )

    def compute_autocorrelation(self) -> float:
        """Return the lag-1 residual autocorrelation, or 0 if negligible or not significant."""
        # Subtracting the mean of a series of T rows biases its autocorrelation by about
        # -1 / (T - 1) (Nickell, 1981).
        bias = 1 / max(self._rows_per_series - 1, 1)
        return self._compute_pair_correlation(
            self._predecessor_indices, self._predecessor_indices + 1, len(self._detrended), bias
        )

    def is_autocorrelated(self) -> bool:
        """Return whether the target itself has a significant lag-1 autocorrelation."""
        current = self._target[self._predecessor_indices + 1]
        previous = self._target[self._predecessor_indices]
        min_correlation = max(
            _MIN_RESIDUAL_FRACTION, CRITICAL_Z_SCORE / np.sqrt(max(len(current), 1))
        )
        return bool((current * previous).sum() > min_correlation * (current**2).sum())

    def compute_trend_fraction(self, effective_sample_size: int) -> float:
        """Return the fraction of the residual variance that a trend in time explains.

        It is 0 if negligible or not significant.
        """
        mse_without_trend = float((self._residuals**2).mean())
        mse_with_trend = float((self._detrended**2).mean())
        # Without a trend, k spline terms reduce the sum of squares by the residual variance times a
        # chi-squared variable with mean k and variance 2k.
        critical_value = self._trend_term_count + 2 * CRITICAL_Z_SCORE * np.sqrt(
            2 * self._trend_term_count
        )
        min_reduction = max(
            mse_with_trend * critical_value / effective_sample_size,
            _MIN_RESIDUAL_FRACTION * mse_without_trend,
            _MIN_TOTAL_FRACTION * self._variance,
        )
        return (
            1 - mse_with_trend / mse_without_trend
            if mse_without_trend - mse_with_trend > min_reduction
            else 0
        )

    def _compute_pair_correlation(
        self,
        left_indices: np.ndarray,
        right_indices: np.ndarray,
        effective_sample_size: int,
        bias: float = 0,
    ) -> float:
        """Return the residual correlation of row pairs, or 0 if negligible or not significant."""
        values = self._winsorized
        if len(left_indices) < _MIN_PAIRS or not values.any():
            return 0
        products = (values[left_indices] * values[right_indices]).mean(axis=1) / (values**2).mean()
        correlation = float(products.mean()) + bias
        standard_error = float(products.std()) / np.sqrt(
            min(len(left_indices), effective_sample_size)
        )
        is_significant = correlation > max(
            _MIN_RESIDUAL_FRACTION, CRITICAL_Z_SCORE * standard_error
        )
        is_material = (
            correlation * (self._detrended**2).mean() > _MIN_TOTAL_FRACTION * self._variance
        )
        return min(correlation, 1) if is_significant and is_material else 0


def _encode_one_hot(values: np.ndarray | pd.Series, max_levels: int) -> np.ndarray:
    """Return a 0/1 column for each of the `max_levels` most frequent values."""
    codes = pd.factorize(values, use_na_sentinel=False)[0]
    frequent_codes = np.argsort(-np.bincount(codes), kind="stable")[:max_levels]
    return (codes[:, None] == frequent_codes).astype(float)


def _encode_target_matrix(target: np.ndarray) -> np.ndarray:
    """Return the centred target, of shape (row_count, 1), or one-hot for classes."""
    if target.dtype.kind == "i":
        terms = _encode_one_hot(target, _MAX_CLASSES)
    else:  # winsorise, so that outliers do not dominate
        terms = np.clip(target, *np.quantile(target, [0.005, 0.995]))[:, None]
    return terms - terms.mean(axis=0)


def _build_spline_basis(values: np.ndarray, knot_count: int) -> np.ndarray:
    """Return a linear spline basis, max(value - knot, 0), with knots at quantiles.

    The first knot is the minimum, which gives the linear term. `knot_count` excludes it.
    """
    knots = np.unique(np.quantile(values, np.linspace(0, 1, knot_count + 2)[:-1]))
    return np.maximum(values[:, None] - knots, 0)


def _build_design_matrix(
    predictors: pd.DataFrame, target: np.ndarray, periods: np.ndarray
) -> np.ndarray:
    """Return the terms of an additive model, those most correlated with the target first."""
    blocks = []
    for _, column in predictors.items():
        if isinstance(column.dtype, pd.CategoricalDtype):
            blocks.append(_encode_one_hot(column, _MAX_LEVELS))
        elif column.dtype.kind in "fM" and column.notna().any():
            values = column.fillna(column.median()).to_numpy().astype(float)
            inner_product = _standardize_columns(values) @ _standardize_columns(periods)
            is_time_proxy = abs(inner_product) > 0.99 * len(periods)
            # A copy of the time, such as a fractional year, is excluded.
            if not is_time_proxy:
                knot_count = _PREDICTOR_KNOTS if predictors.shape[1] <= _MAX_TERMS else 0
                blocks.append(_build_spline_basis(values, knot_count))

    def compute_relevance(block: np.ndarray) -> float:
        return float(np.abs(_standardize_columns(block).T @ target).max())

    terms = np.hstack(
        [np.zeros((len(target), 0)), *sorted(blocks, key=compute_relevance, reverse=True)]
    )
    return terms[:, : min(_MAX_TERMS, len(target) // _MIN_ROWS_PER_TERM)]


def _generate_seasonal_terms(timestamps: np.ndarray) -> Iterator[np.ndarray]:
    """Yield one-hot terms for the hour, weekday and month, where the data spans enough days.

    Models have these as features, so seasonality is not a leak.
    """
    if timestamps.dtype.kind == "M":
        span_days = (timestamps.max() - timestamps.min()) / np.timedelta64(1, "D")
        for part, (level_count, min_days) in _SEASONS.items():
            # Require five rows for each level.
            if span_days >= min_days and len(timestamps) >= 5 * level_count:
                yield _encode_one_hot(extract_date_part(timestamps, part), level_count)


def _standardize_columns(terms: np.ndarray) -> np.ndarray:
    centred = terms - terms.mean(axis=0)
    return centred / np.maximum(centred.std(axis=0), 1e-12)


def _compute_residuals(target: np.ndarray, terms: np.ndarray, series: np.ndarray) -> np.ndarray:
    """Return the residuals of a regression with a fixed effect for each series.

    With x and y demeaned within each series, they are y - x (x'x + 0.01 I)^-1 x'y. The ridge
    penalty keeps the system non-singular.
    """
    stacked = pd.DataFrame(np.hstack([target, _standardize_columns(terms)]))
    centred = (stacked - stacked.groupby(series).transform("mean")).to_numpy()
    y, x = np.split(centred, [target.shape[1]], axis=1)
    return y - x @ np.linalg.solve(x.T @ x + 0.01 * np.eye(x.shape[1]), x.T @ y)
