"""Which rows depend on each other, and the sampling variance that follows from it.

Every interval and significance test takes its variance and degrees of freedom from here.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

MIN_CLUSTERS = 5  # groups or periods: fewer give no usable variance estimate
_MAX_BLOCKS = 32
_MAX_AUTOCORRELATION = 0.9  # of adjacent blocks: the long-run variance diverges at 1
_MIN_SERIAL_DEGREES_OF_FREEDOM = 2


class Variance(NamedTuple):
    """An estimated sampling variance, with the degrees of freedom of its Student distribution."""

    value: float
    degrees_of_freedom: float


@dataclass(frozen=True)
class SamplingDesign:
    """Each row's group and, where the rows form a time series, its period."""

    groups: np.ndarray
    periods: np.ndarray | None = None

    @classmethod
    def from_rows(cls, rows: pd.DataFrame, use_periods: bool = True) -> Self:
        """Build the design of the `rows` frame of a Table or of Predictions."""
        has_periods = use_periods and "period" in rows
        return cls(rows["group"].to_numpy(), rows["period"].to_numpy() if has_periods else None)

    def take(self, index: np.ndarray) -> Self:
        """Select rows by position or by boolean mask."""
        periods = None if self.periods is None else self.periods[index]
        return replace(self, groups=self.groups[index], periods=periods)

    @cached_property
    def group_codes(self) -> np.ndarray:
        """Each row's group, numbered from 0."""
        return np.asarray(pd.factorize(self.groups)[0])

    @cached_property
    def group_sizes(self) -> np.ndarray:
        return np.bincount(self.group_codes)

    @cached_property
    def pair_share(self) -> float:
        """The share of the ordered pairs of rows that are two rows of one group."""
        return float(self.group_sizes @ (self.group_sizes - 1) / len(self.groups) ** 2)

    @cached_property
    def period_count(self) -> int:
        """The number of whole periods that have rows, or 0 without periods."""
        return 0 if self.periods is None else len(pd.unique(np.floor(self.periods)))

    @cached_property
    def block_codes(self) -> np.ndarray | None:
        """Each row's block of consecutive periods, or None with under MIN_CLUSTERS periods."""
        if self.periods is None:
            return None
        distinct, ranks = np.unique(self.periods, return_inverse=True)
        if len(distinct) < MIN_CLUSTERS:
            return None
        return ranks * min(len(distinct), _MAX_BLOCKS) // len(distinct)

    @cached_property
    def cluster_codes(self) -> np.ndarray:
        """The units that are resampled: the groups, unless they are a few parallel time series.

        Those count as fixed, and their rows' dependence is measured by the blocks of periods.
        """
        if len(self.group_sizes) < MIN_CLUSTERS and self.block_codes is not None:
            return np.arange(len(self.groups))
        return self.group_codes

    @property
    def cluster_count(self) -> int:
        return int(self.cluster_codes.max()) + 1

    def count_effective_clusters(self, weights: np.ndarray | None = None) -> float:
        """Compute Kish's effective number of clusters, sum(size)² / sum(size²)."""
        sizes = np.bincount(self.cluster_codes, weights).astype(float)
        return float(sizes.sum() ** 2 / (sizes @ sizes))

    def estimate_variance(self, values: np.ndarray, weights: np.ndarray | None = None) -> Variance:
        """Estimate the variance of the weighted mean of `values`, which has one value per row."""
        weights = np.ones(len(values)) if weights is None else weights
        influence = weights / weights.sum() * (values - np.average(values, weights=weights))
        by_cluster = np.bincount(self.cluster_codes, influence)
        by_block = None if self.block_codes is None else np.bincount(self.block_codes, influence)
        return self.adjust_variance(by_cluster @ by_cluster, by_block, weights)

    def adjust_variance(
        self,
        cluster_variance: float,
        block_influence: np.ndarray | None,
        weights: np.ndarray | None = None,
    ) -> Variance:
        """Correct a plug-in variance for a small number of clusters and for serial correlation.

        The result is the larger of the variances over clusters and over blocks of periods, with
        Satterthwaite's degrees of freedom. It is NaN with under MIN_CLUSTERS clusters.

        Args:
            cluster_variance: The statistic's variance if the clusters are independent.
            block_influence: Each block's contribution to the statistic's error, in time order.
            weights: The row weights.
        """
        if self.cluster_count < MIN_CLUSTERS:
            return Variance(np.nan, np.nan)
        degrees = max(self.count_effective_clusters(weights) - 1, 1)
        clustered = Variance(cluster_variance * (degrees + 1) / degrees, degrees)
        if block_influence is None:
            return clustered
        serial = estimate_long_run_variance(block_influence)
        if not serial.value > clustered.value:
            return clustered
        share = clustered.value / serial.value
        inverse_degrees = share**2 / degrees + (1 - share) ** 2 / serial.degrees_of_freedom
        return Variance(serial.value, 1 / inverse_degrees)


def estimate_long_run_variance(block_sums: np.ndarray) -> Variance:
    """Estimate the variance of the total of a time series of `block_sums`, as an AR(1) process.

    With lag-1 autocorrelation r, it is (1 + r) / (1 - r) times that of independent blocks. The
    degrees of freedom are from the delta method, and include the error of r.
    """
    centered, count = block_sums - block_sums.mean(), len(block_sums)
    sum_of_squares = float(centered @ centered)
    if sum_of_squares == 0:
        return Variance(0.0, count - 1)
    autocorrelation = centered[1:] @ centered[:-1] / sum_of_squares
    autocorrelation += (1 + 4 * autocorrelation) / count  # the estimator's first-order bias
    autocorrelation = np.clip(autocorrelation, 0, _MAX_AUTOCORRELATION)
    inflation = float((1 + autocorrelation) / (1 - autocorrelation))
    return Variance(
        sum_of_squares * inflation * count / (count - 1),
        max(count / (1 + 2 * inflation), _MIN_SERIAL_DEGREES_OF_FREEDOM),
    )
