"""95% intervals of a rate and of a mean, for weighted rows in groups or in time order."""

import numpy as np
from scipy.special import stdtrit

from tabstudy.evaluation.bootstrap import compute_wilson_interval
from tabstudy.evaluation.sampling_design import SamplingDesign


def estimate_rate(
    values: np.ndarray, design: SamplingDesign, weights: np.ndarray | None = None
) -> tuple[float, float, float]:
    """Return (rate, low, high): the weighted mean of booleans and its 95% Wilson interval.

    The interval uses the effective sample size min(rate * (1 - rate) / variance + 1, n), where
    `design` estimates the variance of the rate. If that variance is zero, it uses the effective
    number of clusters. All three are NaN if there is no row with positive weight.
    """
    row_count = len(values)
    if row_count == 0 or (weights is not None and not weights.any()):
        return np.nan, np.nan, np.nan
    rate = float(np.clip(np.average(values, weights=weights), 0, 1))
    variance, degrees_of_freedom = design.estimate_variance(values.astype(float), weights)
    if variance > 1e-20:
        effective_size = min(rate * (1 - rate) / variance + 1, row_count)
        # Korn and Graubard's adjustment, where the variance has fewer degrees of freedom.
        effective_size *= (
            stdtrit(max(effective_size - 1, degrees_of_freedom), 0.975)
            / stdtrit(degrees_of_freedom, 0.975)
        ) ** 2
    else:
        effective_size = design.count_effective_clusters(weights)
    return rate, *compute_wilson_interval(rate * effective_size, effective_size)  # type: ignore[arg-type]


def estimate_mean(
    values: np.ndarray, design: SamplingDesign, weights: np.ndarray | None = None
) -> tuple[float, float, float]:
    """Return (mean, low, high): the weighted mean and its 95% Student's t interval.

    `design` gives the variance and its degrees of freedom. All three are NaN if there is no row
    with positive weight.
    """
    if len(values) == 0 or (weights is not None and not weights.any()):
        return np.nan, np.nan, np.nan
    mean = float(np.average(values, weights=weights))
    variance, degrees_of_freedom = design.estimate_variance(values, weights)
    margin = stdtrit(degrees_of_freedom, 0.975) * np.sqrt(variance)
    return mean, mean - margin, mean + margin
