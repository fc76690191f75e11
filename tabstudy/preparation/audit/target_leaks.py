"""Find the columns that leak the target, alone or through a formula."""

import math
from typing import Any

import numpy as np
import pandas as pd

from tabstudy.core.problem import Problem
from tabstudy.core.summary import Finding
from tabstudy.parsing.numbers import read_amount
from tabstudy.preparation.audit import formulas
from tabstudy.preparation.audit.formulas import Formula
from tabstudy.preparation.audit.leaks import TargetDistances, create_leak_finding
from tabstudy.preparation.derived_features import extract_column_arrays

_MAX_SAMPLE_ROWS = 40_000  # bounds the sort of each column, yet holds enough of a rare class
_MIN_GROUPS = 100  # with fewer, one row per group is too small a sample
_MIN_PAIRS = 30  # fewer may all agree by chance
# The explained fraction from which a column is a leak. Legitimate predictors seldom reach it, and
# come closer for a numeric target than for a class.
_CLASSIFICATION_THRESHOLD, _REGRESSION_THRESHOLD = 0.98, 0.995
_RARE_CLASS_DISAGREEMENTS = 15  # a class is rare if fewer random pairs are expected to disagree
_MIN_ODDS = 1e6  # the odds against a rare class aligning with a column by chance
_MIN_LINEAR_MATCH_FRACTION = 0.55  # low enough to detect a formula whose result is clipped


def find_column_leaks(
    predictors: pd.DataFrame,
    target: pd.Series,
    groups: pd.Series,
    train_indices: np.ndarray,
    problem: Problem,
) -> list[Finding]:
    """Return a finding for each predictor that alone determines the target.

    `train_indices` holds the indices of the training rows, shuffled.
    """
    # Sample one row per group. Otherwise any column that is constant within a group would appear to
    # determine its target.
    first_indices = train_indices[~groups.iloc[train_indices].duplicated()]
    sample_indices = (first_indices if len(first_indices) >= _MIN_GROUPS else train_indices)[
        :_MAX_SAMPLE_ROWS
    ]
    distances = TargetDistances(target.iloc[sample_indices])
    findings = []
    for name, values in extract_column_arrays(predictors).items():
        column = values[sample_indices]
        # A smooth series is a function of its date. The time check handles that case.
        may_be_time = column.dtype.kind == "M" and not (distances.is_class or pd.isna(column).any())
        if may_be_time or name in problem.time_columns:
            continue
        explained_fraction = _compute_explained_fraction(column, distances)
        if explained_fraction >= (
            _CLASSIFICATION_THRESHOLD if distances.is_class else _REGRESSION_THRESHOLD
        ):
            evidence = (
                f"{name} alone accounts for {explained_fraction:.1%} of the variation in "
                f"{target.name}."
            )
            findings.append(create_leak_finding("target", [name], name, evidence, problem))
    return findings


def _compute_explained_fraction(column: Any, distances: TargetDistances) -> float:
    """Return the fraction of the target's variation that `column` explains.

    With the rows sorted by `column`, it is 1 - (mean target distance of adjacent rows) / (that of
    random pairs). It is 0 if there are too few rows.
    """
    if column.dtype.kind == "f":
        codes = np.where(np.isnan(column), -np.inf, column)
    else:
        codes = pd.factorize(column, sort=True)[0]
    order = np.argsort(codes, kind="stable")
    left_indices, right_indices = order[:-1], order[1:]
    is_boundary = codes[left_indices] != codes[right_indices]
    # In a low-cardinality column, only rows with equal values are paired.
    has_few_values = is_boundary.mean() < 0.5
    if has_few_values:
        left_indices, right_indices = left_indices[~is_boundary], right_indices[~is_boundary]
    if len(left_indices) < _MIN_PAIRS or distances.expected_distance == 0:
        return 0
    if (
        distances.is_class
        and distances.expected_distance * len(left_indices) < _RARE_CLASS_DISAGREEMENTS
    ):
        rare_count = len(left_indices) - int(np.bincount(distances.values[left_indices]).max())
        # Count the arrangements of the rare rows. Ten rows already exceed the threshold.
        if math.comb(len(left_indices), min(rare_count, 10)) < _MIN_ODDS * len(left_indices):
            return 0
    # Even a column that separates the classes perfectly has one disagreement at each boundary.
    boundary_count = distances.class_count - 1 if distances.is_class and not has_few_values else 0
    disagreement = distances.compute_distances(left_indices, right_indices).sum() - boundary_count
    return float(min(1, 1 - disagreement / (distances.expected_distance * len(left_indices))))


def find_formula_leaks(
    sample: pd.DataFrame, encoded_target: pd.Series, problem: Problem
) -> list[Finding]:
    """Return a finding for each formula of the numeric and date columns that gives the target."""
    if (target := _decode_numeric_target(encoded_target, problem)) is None:
        return []
    numbers, dates = sample.select_dtypes("float"), sample.select_dtypes("datetime")
    if dates.shape[1]:
        numbers = pd.concat(
            [numbers, (dates - pd.Timestamp(0, unit="s")) / pd.Timedelta(days=1)], axis=1
        )
    findings = []
    while formula := (
        formulas.find_arithmetic_formula(numbers, target)
        or formulas.find_linear_formula(numbers, target, _MIN_LINEAR_MATCH_FRACTION)
    ):
        suspects = [name for name in formula.columns if name in problem.allow] or formula.columns
        # The later date is the one that is unknown at prediction time.
        if set(suspects) <= set(dates):
            culprit = max(suspects, key=lambda name: numbers[name].mean())
        else:
            culprit = min(
                suspects, key=lambda name: _score_without_column(formula, name, numbers, target)
            )
        evidence = f"{formula}. The likeliest culprit is {culprit}."
        findings.append(create_leak_finding("target", formula.columns, culprit, evidence, problem))
        numbers = numbers.drop(columns=culprit)
    return findings


def _decode_numeric_target(target: pd.Series, problem: Problem) -> pd.Series | None:
    """Return the target as floats if it is numeric or has 3+ numeric classes, else None."""
    if target.dtype.kind == "f":
        return target
    values = np.array([read_amount(label) for label in problem.classes])
    if len(values) < 3 or np.isnan(values).any():
        return None
    return pd.Series(values[target], target.index, name=target.name)


def _score_without_column(
    formula: Formula, removed_column: str, numbers: pd.DataFrame, target: pd.Series
) -> float:
    """Return the Spearman correlation of `formula` with the target, without one column.

    That column, `removed_column`, is replaced by its least-squares estimate from the others.
    """
    imputed = numbers.fillna(numbers.median()).fillna(0)
    others = imputed.drop(columns=removed_column).to_numpy()
    design = np.column_stack([others, np.ones(len(imputed))])
    imputed[removed_column] = design @ np.linalg.lstsq(design, imputed[removed_column])[0]
    with np.errstate(all="ignore"):
        estimate = pd.Series(formula.compute(imputed), index=target.index)
        return float(np.nan_to_num(estimate.rank().corr(target.rank())))
