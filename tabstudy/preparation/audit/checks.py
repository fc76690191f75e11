"""Run the leak audit, which needs no domain knowledge. docs/splits.md gives the rules."""

import json
from collections.abc import Sequence

import numpy as np
import pandas as pd

from tabstudy.core.dataset import Dataset
from tabstudy.core.errors import DataError
from tabstudy.core.problem import Problem
from tabstudy.core.summary import Finding
from tabstudy.preparation import time_detection
from tabstudy.preparation.audit import formulas
from tabstudy.preparation.audit.group_leaks import find_group_leaks
from tabstudy.preparation.audit.leaks import create_leak_finding
from tabstudy.preparation.audit.target_leaks import find_column_leaks, find_formula_leaks

# An exact relation is visible in a small sample, and the search tries thousands of formulas.
_FORMULA_SAMPLE_ROWS = 4_000


def run_audit(
    frame: pd.DataFrame, rows: pd.DataFrame, dataset: Dataset, problem: Problem
) -> list[Finding]:
    """Return the group, target and time leaks, linear identities and duplicate test rows.

    Args:
        frame: The cleaned columns of the rows that the study uses.
        rows: The `target`, `group`, `profile` and `is_test` of the same rows.
        dataset: The data set's settings.
        problem: The study's settings.
    """
    train_indices = np.random.RandomState(0).permutation(np.flatnonzero(~rows["is_test"]))
    predictors = frame[problem.list_predictors(dataset)]
    target = rows["target"].rename(problem.target)

    findings = []
    if problem.split.by != "time":
        findings += find_group_leaks(frame, rows, train_indices, dataset, problem)
    target_leaks = find_column_leaks(predictors, target, rows["group"], train_indices, problem)
    sample = predictors.iloc[
        train_indices[:_FORMULA_SAMPLE_ROWS]
    ].copy()  # copy() consolidates the columns into one block.
    candidates = sample.drop(columns=[finding.culprit for finding in target_leaks])
    target_leaks += find_formula_leaks(
        candidates, target.iloc[train_indices[:_FORMULA_SAMPLE_ROWS]], problem
    )
    findings += target_leaks
    # While a column leaks the target, the residuals that the time check uses are meaningless.
    if not any(finding.is_blocking for finding in target_leaks):
        findings += _find_time_leaks(frame, rows, dataset, problem)
    for identity in formulas.find_linear_identities(sample.select_dtypes("float")):
        columns = [identity.result, *identity.columns]
        findings.append(Finding(kind="identity", columns=columns, evidence=f"{identity}."))
    return findings + _find_duplicate_test_rows(rows)


def enforce_audit(name: str, problem: Problem, findings: Sequence[Finding]) -> None:
    """Raise DataError, with the settings that fix it, if the study has a disallowed leak."""
    leaks = [finding for finding in findings if finding.is_blocking]
    if not leaks:
        return

    def format_json(value: object) -> str:
        return json.dumps(value, ensure_ascii=False)

    lines = [f"The leak audit stopped {name}."]
    for finding in findings:
        if not finding.allowed:
            lines.append(
                f"  {finding.kind}{' leak' if finding.is_blocking else ''}: {finding.evidence}"
            )
    lines.append(f"In conf/study/{name}.yaml, set:")
    if culprits := {
        finding.culprit: finding.evidence for finding in leaks if finding.kind == "target"
    }:
        lines.append(f"  drop: {format_json([*problem.drop, *culprits])}")
        lines.append(f"  reasons: {format_json({'leaks': culprits})}")
    split_leak = next((finding for finding in leaks if finding.kind != "target"), None)
    if split_leak and split_leak.kind == "time":
        time = split_leak.columns if len(split_leak.columns) > 1 else split_leak.culprit
        lines += [f"  time: {format_json(time)}", "  split: {by: time}"]
    elif split_leak:
        lines += [
            f"  group: {format_json(split_leak.culprit)}",
            "  split: {by: group}  # or by time",
        ]
    reasons = problem.allow | {str(finding.culprit): "why this is fair" for finding in leaks}
    lines += ["or, to keep it, give a reason:", f"  allow: {format_json(reasons)}"]
    raise DataError("\n".join([*lines, "Then run `tabstudy sync`."]))


def _find_time_leaks(
    frame: pd.DataFrame, rows: pd.DataFrame, dataset: Dataset, problem: Problem
) -> list[Finding]:
    # With no group, a split by group is a random split that keeps duplicates together.
    is_random = problem.split.by == "random" or (problem.split.by == "group" and not problem.group)
    if not is_random or "test" in dataset.files:
        return []
    target, groups = rows["target"].to_numpy(), rows["group"].to_numpy()
    observations = time_detection.Observations.from_problem(frame, target, groups, dataset, problem)
    if (structure := time_detection.detect_time(observations, problem.time_columns)) is None:
        return []
    return [
        create_leak_finding(
            "time", structure.columns, structure.columns[0], str(structure.evidence), problem
        )
    ]


def _find_duplicate_test_rows(rows: pd.DataFrame) -> list[Finding]:
    profiles, is_test = rows["profile"].to_numpy(), rows["is_test"].to_numpy()
    duplicate_count = int(np.isin(profiles[is_test], profiles[~is_test], kind="table").sum())
    if not duplicate_count:
        return []
    evidence = (
        f"{duplicate_count:,} of {is_test.sum():,} test rows equal a training row in every "
        "predictor."
    )
    return [Finding(kind="repeats", columns=[], evidence=evidence)]
