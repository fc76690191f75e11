"""How a column's bins are correlated within groups and over time, for the drift test.

Pearson's statistic on dependent rows is distributed as sum(d[i] * chi2(1)), where the design
effects d are all 1 for independent rows (Rao and Scott's correction).
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.sparse import coo_array
from scipy.special import chdtrc, chdtri, ndtri, stdtrit

from tabstudy.core.section import Section
from tabstudy.evaluation.sampling_design import (
    MIN_CLUSTERS,
    SamplingDesign,
    estimate_long_run_variance,
)

_SERIAL_TEST_LEVEL = 0.05
_TAIL_QUANTILE = 0.995  # at which Student's correction is exact: the drift test's two-sided 1%


@dataclass(frozen=True)
class NewSample:
    """The design of the rows that are compared with a reference."""

    design: SamplingDesign
    has_groups: bool = True  # False if the study has a group column that the file lacks
    # The overlap of its groups with the reference's, in [0, 1]. Shared group effects cancel.
    group_overlap: float = 0

    def take(self, index: np.ndarray) -> Self:
        """Select rows by position."""
        return replace(self, design=self.design.take(index))


class Dependence(Section):
    """The eigenvalues, in descending order, of the covariance of two rows' standardized bins."""

    group_correlations: list[float]  # of two rows of one group
    serial_correlations: list[float]  # of two rows, summed over all lags between their periods
    row_count: int
    pair_share: float  # the probability that two rows are in one group
    period_count: float

    @classmethod
    def estimate(cls, bins: np.ndarray, design: SamplingDesign) -> Self | None:
        """Estimate it from each row's bin. Return None if the design has no dependent rows."""
        has_pairs = MIN_CLUSTERS <= len(design.group_sizes) < len(bins)
        if not has_pairs and design.block_codes is None:
            return None
        counts = np.bincount(bins)
        bins, shares = (np.cumsum(counts > 0) - 1)[bins], counts[counts > 0] / len(bins)
        return cls(
            group_correlations=_estimate_group_correlations(bins, shares, design)
            if has_pairs
            else [],
            serial_correlations=_estimate_serial_correlations(bins, shares, design),
            row_count=len(bins),
            pair_share=design.pair_share,
            period_count=design.period_count,
        )

    def resize(self, row_count: int) -> Self:
        """Return that of `row_count` rows, with as many rows in each group and period."""
        ratio = row_count / self.row_count
        update = {"pair_share": self.pair_share / ratio, "period_count": self.period_count * ratio}
        return self.model_copy(update={"row_count": row_count, **update})

    def compute_design_effects(
        self, reference_rows: int, sample: NewSample, dimension: int
    ) -> np.ndarray:
        """Compute the `dimension` design effects of a difference in bin shares.

        Where the sample lacks its group or time column, it is assumed to have as many rows in a
        group or period as the reference.
        """
        design = sample.design
        assumed = self.resize(len(design.groups))
        pair_share = design.pair_share if sample.has_groups else assumed.pair_share
        variances = _pad_eigenvalues(self.group_correlations, dimension) * (
            1 - sample.group_overlap
        )
        variances *= self.pair_share + min(pair_share, 1)
        if self.serial_correlations:
            serial = _pad_eigenvalues(self.serial_correlations, dimension)
            period_count = design.period_count or assumed.period_count
            # A sample varies no more than a single row does.
            variances += serial / self.period_count + np.minimum(serial / period_count, 1)
        return 1 + variances / (1 / reference_rows + 1 / len(design.groups))


def compute_p_value(statistic: float, design_effects: np.ndarray) -> float:
    """Compute P(sum(design_effects * chi2(1)) > statistic), by matching three moments."""
    first, second, third = (np.sum(design_effects**power) for power in (1, 2, 3))
    degrees = second**3 / third**2
    return float(chdtrc(degrees, max((statistic - first) * second / third + degrees, 0)))


def _estimate_group_correlations(
    bins: np.ndarray, shares: np.ndarray, design: SamplingDesign
) -> list[float]:
    has_pair = design.group_sizes[design.group_codes] > 1
    counts = coo_array(
        (np.ones(has_pair.sum()), (design.group_codes[has_pair], bins[has_pair])),
        shape=(len(design.group_sizes), len(shares)),
    ).tocsr()
    joint = (counts.T @ counts).toarray() - np.diag(counts.sum(axis=0))  # of pairs of rows
    centering = (np.eye(len(shares)) - shares) / np.sqrt(shares)
    eigenvalues = np.linalg.eigvalsh(centering.T @ joint @ centering / joint.sum())[:0:-1]
    inflation = _compute_student_inflation(max(design.count_effective_clusters() - 1, 1))
    return list((eigenvalues * inflation).clip(0, 1).round(6))


def _estimate_serial_correlations(
    bins: np.ndarray, shares: np.ndarray, design: SamplingDesign
) -> list[float]:
    """Estimate them from the blocks' bin counts. Return [] unless those vary significantly.

    A linear trend is removed first, since a trend that continues is drift.
    """
    if design.block_codes is None or len(shares) < 2:
        return []
    block_count, bin_count = design.block_codes.max() + 1, len(shares)
    cells = design.block_codes * bin_count + bins
    counts = np.bincount(cells, minlength=block_count * bin_count).reshape(block_count, bin_count)
    sizes = counts.sum(axis=1, keepdims=True)
    # For independent rows, these have unit variance in each of bin_count - 1 directions.
    residuals = (counts - sizes * shares) / np.sqrt(sizes * shares)
    trend = np.sqrt(sizes) * np.vander(np.arange(block_count), 2)
    residuals -= trend @ np.linalg.lstsq(trend, residuals)[0]
    if (residuals**2).sum() < chdtri((block_count - 2) * (bin_count - 1), _SERIAL_TEST_LEVEL):
        return []
    excesses = []
    for component in np.linalg.svd(residuals, full_matrices=False)[2][: bin_count - 1]:
        variance = estimate_long_run_variance(residuals @ component).value
        design_effect = variance / (block_count - 1)
        excesses.append(max(design_effect - 1, 0) * _compute_student_inflation(block_count - 2))
    rows_per_period = len(bins) / design.period_count
    return [float(f"{excess / rows_per_period:.4g}") for excess in sorted(excesses, reverse=True)]


def _compute_student_inflation(degrees_of_freedom: float) -> float:
    """Compute the factor on a variance that allows for the error of its estimate."""
    return float(stdtrit(degrees_of_freedom, _TAIL_QUANTILE) / ndtri(_TAIL_QUANTILE)) ** 2


def _pad_eigenvalues(eigenvalues: list[float], dimension: int) -> np.ndarray:
    """Keep the largest `dimension` eigenvalues, or pad them with the smallest."""
    padding = eigenvalues[-1:] or [0.0]
    return np.array((eigenvalues + padding * dimension)[:dimension])
