"""Infer a new study's task, classes and metrics from its target."""

import numpy as np
import pandas as pd

from tabstudy.core import limits
from tabstudy.core.dataset import Column
from tabstudy.core.errors import DataError
from tabstudy.core.schema import ColumnSchema
from tabstudy.inference.splits import MIN_ROWS
from tabstudy.io.names import normalize_label
from tabstudy.parsing import numbers
from tabstudy.parsing.cleaning import clean_column

_MAX_NUMERIC_CLASSES = 10  # as in digits or ratings; more values are a count or a measurement
_SAMPLE_ROWS = 100_000  # enough to distinguish low from high cardinality
_POSITIVE_LABELS = ("1", "true", "yes", "y")
_IMBALANCED_FRACTION = 0.95  # with this majority class, a constant prediction has high accuracy


def declare_target(cells: pd.Series, column: Column, task: str | None) -> tuple[Column, str]:
    """Declare the target as a category or a number.

    Args:
        cells: The target column as it was read.
        column: The declaration inferred from `cells`.
        task: "classification" or "regression", or None to infer it.

    Returns:
        The declaration, and the reason for the task.
    """
    category = Column(type="category", missing=column.missing, keep=column.keep, strip=column.strip)
    number = column if column.type == "number" else Column(type="number")
    if task is not None:
        return category if task == "classification" else number, f"{task}, as asked"
    if column.type in ("date", "time"):
        raise DataError(
            f'The target "{cells.name}" holds {column.type}s. Give it as a number, such as days, '
            "or use --task classification."
        )
    sample = cells.iloc[:: len(cells) // _SAMPLE_ROWS + 1]
    unique_labels = clean_column(sample, ColumnSchema(**dict(category)))[0].categories
    if column.type != "number":
        return category, f"classification: it holds {len(unique_labels)} labels"
    schema, max_classes = ColumnSchema(**dict(column)), _MAX_NUMERIC_CLASSES
    are_integers = all(
        numbers.read_number(label, schema) % 1 == 0 for label in unique_labels[:max_classes]
    )
    if len(unique_labels) <= 2 or (len(unique_labels) <= max_classes and are_integers):
        return category, f"classification: it holds only {len(unique_labels)} different numbers"
    return column, "regression: it holds numbers"


def infer_classes(target: pd.Series) -> list[str]:
    """Return the class labels in order, or [] for a numeric target.

    Raises:
        TabstudyError: `target` has too few rows, only one value, or too many classes.
    """
    if target.count() < MIN_ROWS:
        raise DataError(
            f'Too few rows: {target.count()} have a value for "{target.name}", and five folds and '
            f"a test split need at least {MIN_ROWS}."
        )
    if target.nunique() < 2:
        raise DataError(
            f'"{target.name}" has one class or value only, so there is nothing to predict.'
        )
    if target.dtype.kind == "f":
        return []
    counts = target.value_counts(sort=False)
    # With more classes, most would have one row.
    max_classes = min(limits.MAX_CLASSES, target.count() // 2)
    limits.check_limit(max_classes, len(counts), f'The classes in "{target.name}"')
    labels = list(counts.index)
    # The positive class goes last: the affirmative label, or else the rarer one.
    if len(labels) == 2:
        labels.sort(key=lambda label: (normalize_label(label) in _POSITIVE_LABELS, -counts[label]))
    elif np.isfinite(list(map(numbers.read_amount, labels))).all():
        labels.sort(key=numbers.read_amount)
    return [
        normalize_label(label) if normalize_label(label).isdigit() else label for label in labels
    ]


def choose_metrics(target: pd.Series) -> list[str]:
    """Return the metrics that suit `target`, the primary metric first."""
    if target.dtype.kind == "f":
        return ["r2", "rmse", "mae"]
    is_imbalanced = target.value_counts(normalize=True).max() >= _IMBALANCED_FRACTION
    return ["log_loss", "roc_auc", "average_precision" if is_imbalanced else "accuracy"]
