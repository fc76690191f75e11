"""Bin a column into a few labelled categories. Every category in a report comes from here."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from tabstudy.core.limits import MIN_ROWS_TO_STORE
from tabstudy.report.parts.formatting import format_value

MISSING_LABEL, OTHER_LABEL = "(missing)", "(other)"
Formatter = Callable[[float], str]


def is_numeric_column(column: pd.Series) -> bool:
    return bool(column.dtype.kind == "f")


def get_frequent_labels(column: pd.Series) -> list[str]:
    """Return the labels that are frequent enough to disclose, by descending frequency."""
    counts = column.value_counts()
    return [str(label) for label in counts.index[counts >= MIN_ROWS_TO_STORE]]


def bin_column(column: pd.Series, max_bins: int, formatter: Formatter = format_value) -> pd.Series:
    """Return `column` as at most `max_bins` categories, plus one for missing values.

    Numbers get ordered quantile bins. Rare and surplus categories are pooled as `OTHER_LABEL`.
    """
    if is_numeric_column(column):
        labels = label_bins(column, _assign_quantile_bins(column, max_bins), formatter)
    else:
        kept_labels = get_frequent_labels(column)
        if column.nunique() > max_bins:
            kept_labels = kept_labels[: max_bins - 1]
        labels = column.astype("category").cat.set_categories(
            list(dict.fromkeys([*kept_labels, OTHER_LABEL]))
        )
        labels = labels.mask(labels.isna() & column.notna(), OTHER_LABEL)
    if MISSING_LABEL not in labels.cat.categories:
        labels = labels.cat.add_categories(MISSING_LABEL)
    return labels.fillna(MISSING_LABEL).cat.remove_unused_categories()


def label_bins(
    column: pd.Series, bin_ids: pd.Series, formatter: Formatter = format_value
) -> pd.Series:
    """Label each row with the minimum and maximum of its bin, so that merged values show."""
    bounds = column.groupby(bin_ids).agg(["min", "max"])
    names = [_format_range(low, high, formatter) for low, high in bounds.to_numpy()]
    if len(set(names)) < len(names):  # rounding gave two bins the same label
        names = [_format_range(low, high, repr) for low, high in bounds.to_numpy().tolist()]
    codes = bounds.index.get_indexer(bin_ids)
    return pd.Series(pd.Categorical.from_codes(codes, names), index=column.index)


def _format_range(low: float, high: float, formatter: Formatter) -> str:
    return " to ".join(dict.fromkeys([formatter(low), formatter(high)]))


def _assign_quantile_bins(column: pd.Series, max_bins: int) -> pd.Series:
    """Return each row's bin id, for bins of about equal frequency."""
    counts = column.value_counts().sort_index()
    if len(counts) <= max_bins:
        return column
    # Cap the counts, so that a dominant value such as zero uses only one bin.
    capped_counts = counts.clip(upper=counts.sum() / max_bins)
    return column.map(
        (capped_counts.cumsum() - capped_counts / 2) * max_bins // capped_counts.sum()
    )


def assign_equal_width_bins(column: pd.Series, bin_count: int = 30) -> pd.Series:
    """Return the centre of each value's bin, for bins of equal width.

    Above 1,000 rows, values beyond the 0.5% and 99.5% quantiles are clipped to the end bins.
    """
    low, high = column.quantile([0.005, 0.995])
    if len(column) <= 1000 or not high > low:
        low, high = column.min(), column.max()
    if not high > low:
        return column
    width = (high - low) / bin_count
    if (column.dropna() % 1 == 0).all():  # every bin spans the same number of integers
        width, low = np.ceil(width), np.floor(low) - 0.5
        bin_count = int((high - low) // width) + 1
    return low + (((column - low) // width).clip(0, bin_count - 1) + 0.5) * width


def is_disclosable(column: pd.Series, level: str | None = None) -> bool:
    """Return whether a column's name, or its category `level`, may appear in a report.

    Enough rows must hold `level`, or differ from the column's mode. Column names are checked
    because a feature step can name a column after a word or a category.
    """
    if level is not None and not is_numeric_column(column):
        return bool((column == level).sum() >= MIN_ROWS_TO_STORE)
    return bool(len(column) - column.value_counts(dropna=False).max() >= MIN_ROWS_TO_STORE)
