"""A column's histogram, and the test of whether new values have drifted from it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import xlogy

from tabstudy.core import limits
from tabstudy.core.section import Section
from tabstudy.evaluation.sampling_design import SamplingDesign
from tabstudy.serving.dependence import Dependence, NewSample, compute_p_value

# The smallest drift that matters: credit scoring's usual bound on the population stability index.
MIN_STABILITY_INDEX = 0.1
_QUANTILE_BINS = 10
_COMMON_SHARE = 0.05  # a value with this share of the rows has a bin of its own
_DOMINANT_SHARE = 0.5  # beside a value or bin with this share, the others are also tested alone
_MAX_LEVELS = 30


@dataclass(frozen=True)
class Shift:
    """The result of a drift test on one column."""

    stability_index: float  # the population stability index (PSI)
    p_value: float  # of a chi-squared test that both sets of rows come from one distribution
    before: np.ndarray  # the share of the rows in each bin
    after: np.ndarray


class Distribution(Section):
    """A histogram whose last bin holds the missing values.

    The other bins are the ranges between `edges`, or else `levels` and one bin for all other
    labels. Free text is binned by its length.
    """

    edges: list[float] = []
    levels: list[str] | None = None
    counts: list[int] = []
    median: float | None = None
    mean: float = 0
    deviation: float = 0
    dependence: Dependence | None = None  # None for independent rows, and in format 2

    @classmethod
    def from_column(cls, column: pd.Series, design: SamplingDesign | None = None) -> Self:
        """Bin `column`. With a `design`, also estimate the dependence between its rows."""
        if isinstance(column.dtype, pd.CategoricalDtype):
            counts = column.value_counts(sort=False).sort_values(ascending=False, kind="stable")
            distribution = cls(
                levels=list(
                    map(str, counts.index[counts >= limits.MIN_ROWS_TO_STORE][:_MAX_LEVELS])
                )
            )
        else:
            distribution = cls._from_numbers(extract_numbers(column))
        indices = distribution.assign_bins(column)
        counts = np.bincount(indices, minlength=distribution.bin_count).tolist()
        dependence = None if design is None else Dependence.estimate(indices, design)
        return distribution.model_copy(update={"counts": counts, "dependence": dependence})

    @classmethod
    def _from_numbers(cls, values: np.ndarray) -> Self:
        if len(values) == 0:
            return cls()
        return cls(
            edges=_choose_edges(values).tolist(),
            median=np.median(values),
            mean=values.mean(),
            deviation=values.std(),
        )

    @property
    def bin_count(self) -> int:
        return len(self.edges if self.levels is None else self.levels) + 2

    def assign_bins(self, column: pd.Series) -> np.ndarray:
        """Return the index of each row's bin."""
        if self.levels is None:
            present_bins = np.searchsorted(self.edges, extract_numbers(column))
        else:
            indices = pd.Index(self.levels, dtype="str").get_indexer(column.dropna().astype("str"))
            present_bins = indices % (len(self.levels) + 1)  # -1 is any other
        bins = np.full(len(column), self.bin_count - 1)
        bins[column.notna().to_numpy()] = present_bins
        return bins

    def measure_shift(self, column: pd.Series, sample: NewSample) -> Shift:
        """Test whether `column`, whose rows `sample` describes, has this distribution."""
        bins = self.assign_bins(column)
        counts = np.array([self.counts, np.bincount(bins, minlength=self.bin_count)])
        before, after = counts / counts.sum(axis=1, keepdims=True)
        # Without a stored estimate, the reference is assumed to be as dependent as the new rows.
        dependence = self.dependence
        if dependence is None and (dependence := Dependence.estimate(bins, sample.design)):
            dependence = dependence.resize(sum(self.counts))

        tables = [counts[:, counts.any(axis=0)]]
        # One dominant bin, such as that of zeros or of missing values, dilutes a shift of the rest.
        rest = counts[:, counts.any(axis=0) & (np.arange(self.bin_count) != before.argmax())]
        if before.max() >= _DOMINANT_SHARE and rest.shape[1] > 1 and rest.any(axis=1).all():
            tables.append(rest)
        shifts = []
        for table in tables:
            effects = np.ones(max(table.shape[1] - 1, 1))
            if dependence is not None:
                effects = dependence.compute_design_effects(sum(self.counts), sample, len(effects))
            p_value = compute_p_value(_compute_chi_squared(table), effects)
            shifts.append(Shift(_compute_stability_index(table), p_value, before, after))
        shift = min(
            shifts, key=lambda shift: (shift.stability_index < MIN_STABILITY_INDEX, shift.p_value)
        )
        return replace(shift, p_value=min(shift.p_value * len(shifts), 1))  # Bonferroni


def _choose_edges(values: np.ndarray) -> np.ndarray:
    """Choose bin edges at the deciles of `values`, or of those other than a dominant value.

    A common value, such as a count of 0, gets a bin of its own, to see moves to either side. Any
    other edge is midway between two values, so that no single row's value is stored.
    """
    distinct, counts = np.unique(values, return_counts=True)
    common = distinct[counts >= max(_COMMON_SHARE * len(values), limits.MIN_ROWS_TO_STORE)]
    if counts.max() >= _DOMINANT_SHARE * len(values):
        counts[counts.argmax()] = 0
    bin_count = min(_QUANTILE_BINS, int(counts.sum()) // limits.MIN_ROWS_TO_STORE)
    ranks = np.linspace(0, counts.sum(), bin_count + 1)[1:-1]
    indices = np.searchsorted(counts.cumsum(), ranks)
    indices = indices[indices < len(distinct) - 1]
    lower, upper = distinct[indices], distinct[indices + 1]
    midpoints = (lower / 2 + upper / 2)[~np.isin(lower, common) & ~np.isin(upper, common)]
    return np.unique(np.concatenate([midpoints, common, np.nextafter(common, -np.inf)]))


def _compute_chi_squared(counts: np.ndarray) -> float:
    """Compute the statistic of homogeneity of the two rows of `counts`."""
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    # Pearson's form makes too much of one row in a rare bin, and the likelihood ratio of many
    # sparse bins. The smaller errs in neither way.
    pearson = ((counts - expected) ** 2 / expected).sum()
    return float(min(pearson, 2 * xlogy(counts, counts / expected).sum()))


def _compute_stability_index(counts: np.ndarray) -> float:
    """Compute the population stability index between the two rows of `counts`."""
    # Half a row in each bin keeps the index finite where one side has an empty bin.
    old, new = (counts + 0.5) / (counts + 0.5).sum(axis=1, keepdims=True)
    return float(((new - old) * np.log(new / old)).sum())


def extract_numbers(column: pd.Series) -> np.ndarray:
    """Return the non-missing values of a numeric column, or else the lengths of its texts."""
    present = column.dropna()
    return (present if present.dtype.kind in "fi" else present.astype("str").str.len()).to_numpy(
        float
    )
