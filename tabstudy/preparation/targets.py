"""Encode a study's target for models: as a number, or as a class index."""

import numpy as np
import pandas as pd

from tabstudy.core.errors import DataError, format_names
from tabstudy.core.problem import Problem
from tabstudy.parsing.categories import respell_labels


def encode_target(target: pd.Series, problem: Problem) -> pd.Series:
    """Return numbers unchanged and labels as class indices, without missing values."""
    if problem.cut or not problem.classes:
        return target.dropna()
    return encode_labels(target, problem.classes)


def encode_labels(target: pd.Series, classes: list[str]) -> pd.Series:
    """Return each non-missing label's index in `classes`. Raise DataError if it has none."""
    labels = respell_labels(target.dropna(), classes)
    if unknown_labels := list(labels.cat.categories[len(classes) :]):
        raise DataError(
            f'"{target.name}" has {format_names(unknown_labels)}, but the study\'s classes are '
            f"{format_names(classes)}. Correct the file, or the classes."
        )
    return labels.cat.codes.astype(np.int64)


def compute_cut_edges(target: pd.Series, problem: Problem) -> list[float]:
    """Return the quantiles that divide the training targets into classes of equal size."""
    edges = np.quantile(target, np.linspace(0, 1, len(problem.classes) + 1)[1:-1])
    class_sizes = np.bincount(np.searchsorted(edges, target), minlength=len(problem.classes))
    if empty_classes := [
        label for label, size in zip(problem.classes, class_sizes, strict=True) if not size
    ]:
        raise DataError(
            f"cut leaves {format_names(empty_classes)} with no rows, since "
            f"{target.value_counts().max():,} of the {len(target):,} training rows have one value "
            f'of "{problem.target}". Ask for fewer classes, or predict the number.'
        )
    return list(map(float, edges))
