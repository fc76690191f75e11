"""Univariate tests of association with the target, used to rank columns."""

import numpy as np
import pandas as pd
from scipy import stats

from tabstudy.core.table import Table
from tabstudy.evaluation.sampling_design import SamplingDesign
from tabstudy.report.parts.bands import bin_column, is_numeric_column

_MAX_ROWS = 100_000
_MIN_GROUPS = 100  # with fewer groups, one row per group is too small a sample


def compute_associations(train: Table) -> pd.DataFrame:
    """Test each numeric or categorical column against the target.

    With at least `_MIN_GROUPS` groups, one random row per group is tested. Otherwise the p-value is
    adjusted for the design effect.

    Returns:
        One row per column, by descending strength: column, test, strength (in [0, 1]), p, and
            related (significant at 5% after the Bonferroni correction).
    """
    shuffled_indices = np.random.RandomState(0).permutation(len(train))
    group_representatives = shuffled_indices[
        ~train.rows["group"].iloc[shuffled_indices].duplicated()
    ]
    rows = train.select_rows(
        (group_representatives if len(group_representatives) >= _MIN_GROUPS else shuffled_indices)[
            :_MAX_ROWS
        ]
    )
    testable_features = rows.features.drop(columns=train.history).select_dtypes(
        ["float", "category"]
    )
    design = SamplingDesign.from_rows(rows.rows, train.forward)
    records = [
        (name, *_test_association(column, rows, design))
        for name, column in testable_features.items()
    ]
    table = pd.DataFrame(records, columns=["column", "test", "strength", "p"])
    table["related"] = table["p"] * len(table) < 0.05  # Bonferroni's correction
    return table.sort_values("strength", ascending=False, kind="stable")


def _test_association(
    column: pd.Series, rows: Table, design: SamplingDesign
) -> tuple[str, float, float]:
    """Return the name of the test, the effect size in [0, 1], and the p-value.

    The effect size is abs(rho) for Spearman's test (two numeric variables), Cramér's V for the
    chi-squared test (two categorical ones), and sqrt(H / (n - 1)) for the Kruskal-Wallis test (one
    of each). The effect size and p-value are NaN if a variable is constant or n < 3.
    """
    is_numeric = is_numeric_column(column)
    values = column.to_numpy() if is_numeric else bin_column(column, 50).cat.codes.to_numpy()
    is_present = ~np.isnan(values)
    values, target = values[is_present], rows.target[is_present]
    if is_numeric == bool(rows.classes):
        test_name = "Kruskal-Wallis"
    else:
        test_name = "Spearman" if is_numeric else "chi-squared"
    if len(values) < 3 or np.ptp(values) == 0 or np.ptp(target) == 0:
        return test_name, np.nan, np.nan
    if test_name == "Spearman":
        result = stats.spearmanr(values, target)
        strength, degrees_of_freedom = abs(result.statistic), 1
    elif test_name == "chi-squared":
        counts = stats.contingency.crosstab(values, target).count
        result = stats.chi2_contingency(counts)
        strength, degrees_of_freedom = stats.contingency.association(counts), result.dof
    else:
        numbers, labels = (values, target) if is_numeric else (target, values)
        samples = [numbers[labels == label] for label in np.unique(labels)]
        result = stats.kruskal(*samples)
        strength, degrees_of_freedom = (
            np.sqrt(max(result.statistic, 0) / (len(values) - 1)),
            len(samples) - 1,
        )
    if design.pair_share == 0 and design.block_codes is None:
        return test_name, strength, result.pvalue
    design = design if is_present.all() else design.take(is_present)
    return (
        test_name,
        strength,
        _adjust_p_value(result.pvalue, degrees_of_freedom, values, target, design),
    )


def _adjust_p_value(
    p_value: float,
    degrees_of_freedom: int,
    values: np.ndarray,
    target: np.ndarray,
    design: SamplingDesign,
) -> float:
    """Adjust a p-value for dependent rows, in the manner of the Rao-Scott correction.

    The design effect is that of the covariance of the ranks, and at least 1. The statistic chi2 /
    (degrees_of_freedom * design_effect) is referred to an F distribution.
    """
    products = np.prod(stats.rankdata([values, target], axis=1) - (len(values) + 1) / 2, axis=0)
    variance = design.estimate_variance(products)
    if not variance.value > 0:  # too few groups to estimate the variance
        return p_value
    design_effect = max(variance.value * len(products) / products.var(ddof=1), 1)
    f_statistic = stats.chi2.isf(p_value, degrees_of_freedom) / degrees_of_freedom / design_effect
    return float(stats.f.sf(f_statistic, degrees_of_freedom, variance.degrees_of_freedom))
