"""Choose a new study's split, then adjust the study until the audit finds no leak."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tabstudy.core.dataset import Dataset
from tabstudy.core.errors import ConfigError, DataError
from tabstudy.core.problem import Lags, Problem, Split
from tabstudy.core.summary import Finding, Summary
from tabstudy.parsing.datasets import CleanedDataset
from tabstudy.preparation import naming, periods, time_detection
from tabstudy.preparation.derived_features import encode_groups
from tabstudy.preparation.splitting import select_rows
from tabstudy.preparation.tables import prepare_table
from tabstudy.preparation.targets import encode_target

MIN_ROWS = 20  # also of groups or times: enough for a test set and five folds
# An identifier with more distinct values per row has accidental duplicates, not groups.
_MAX_GROUP_UNIQUE_FRACTION = 0.9

Update = dict[str, Any]  # new values for fields of Problem


@dataclass
class Reasons:
    """The explanations of the split, the lags, and each column dropped as a leak."""

    split: str = ""
    lags: str = ""
    leaks: dict[str, str] = field(default_factory=dict)


def choose_split(
    cleaned: CleanedDataset, dataset: Dataset, problem: Problem
) -> tuple[Summary, Reasons]:
    """Return the summary of a study that passes the audit, and the reasons for its settings.

    The summary's problem has the split, and any group, time, lags and columns to drop.
    """
    reasons = Reasons()
    has_test_file = "test" in dataset.files
    problem = problem.model_copy(update={"split": Split(by="files" if has_test_file else "random")})
    if mismatch := problem.describe_mismatch(dataset):
        raise ConfigError(f"{problem.dataset}: {mismatch}")
    problem = problem.model_copy(update=_choose_initial_split(cleaned, dataset, problem, reasons))
    while True:
        summary = prepare_table(cleaned, dataset, problem)[1]
        update = _resolve_next_finding(summary, cleaned, reasons)
        if not update:
            return summary, reasons
        problem = problem.model_copy(update=update)
        if not problem.list_predictors(dataset):
            raise DataError(
                " ".join(["No column is left to predict from.", *reasons.leaks.values()])
            )


def _choose_initial_split(
    cleaned: CleanedDataset, dataset: Dataset, problem: Problem, reasons: Reasons
) -> Update:
    """Return the split that the user asked for, or that the table suggests before any audit."""
    if problem.time_columns:
        structure = time_detection.analyze_time_columns(
            _collect_observations(cleaned, dataset, problem), problem.time_columns
        )
        return _configure_time_split(
            structure, problem.time_columns, problem, "That was asked for.", reasons
        )
    group = problem.group or _find_repeated_identifier(cleaned, dataset)
    if problem.group is None and (group is not None or problem.split.by == "files"):
        # The audit checks time only in a random split, so check it here. With a group, the
        # dependence must also hold between groups.
        structure = time_detection.detect_time(
            _collect_observations(cleaned, dataset, problem, group)
        )
        if (
            structure
            and (structure.crosses_series or group is None)
            and _is_test_file_later(cleaned, structure)
        ):
            return _configure_time_split(
                structure,
                structure.columns,
                problem,
                f"In a random split, {structure.evidence}",
                reasons,
            )
    if problem.split.by == "files":
        reasons.split = "The test rows are the file that was given."
        return {"group": group}
    if group is not None:
        reasons.split = f"By {group}, " + ("as asked." if problem.group else "which repeats.")
        return {"group": group, "split": Split(by="group")}
    if date := _find_sorted_date(cleaned, dataset):
        observations = _collect_observations(cleaned, dataset, problem)
        structure = time_detection.detect_time(observations) or time_detection.analyze_time_columns(
            observations, [date]
        )
        reason = "The rows are in order of that date."
        if structure and structure.evidence:
            reason = f"In a random split, {structure.evidence}"
        return _configure_time_split(
            structure, structure.columns if structure else [date], problem, reason, reasons
        )
    reasons.split = "At random: no group or time was found that ties rows together."
    return {"split": Split(stratify=_can_stratify(cleaned, problem))}


def _find_repeated_identifier(cleaned: CleanedDataset, dataset: Dataset) -> str | None:
    """Return the first identifier whose values repeat enough to form groups, if any."""
    for name, column in dataset.columns.items():
        if column.type == "id" and (naming.is_person(name) or naming.is_identifier(name)):
            values = cleaned.frame[name]
            if MIN_ROWS <= values.nunique() < _MAX_GROUP_UNIQUE_FRACTION * values.count():
                return name
    return None


def _find_sorted_date(cleaned: CleanedDataset, dataset: Dataset) -> str | None:
    """Return the first date column by which the rows are sorted, if any."""
    for name, column in dataset.columns.items():
        if column.type == "date" and not naming.is_attribute_date(name):
            times = cleaned.frame[name].dropna()
            is_sorted = times.is_monotonic_increasing or times.is_monotonic_decreasing
            is_complete = len(times) >= time_detection.MIN_DATED_FRACTION * len(cleaned.frame)
            if is_sorted and is_complete and times.nunique() >= MIN_ROWS:
                return name
    return None


def _can_stratify(cleaned: CleanedDataset, problem: Problem) -> bool:
    """Return whether each class can be in both the training and the test set."""
    if not problem.classes:
        return False
    counts = cleaned.frame[problem.target].value_counts()
    return bool(counts.min() >= 2 and len(counts) <= problem.split.test_size * counts.sum())


def _resolve_next_finding(summary: Summary, cleaned: CleanedDataset, reasons: Reasons) -> Update:
    """Return the update that fixes the audit's next finding, or {} if there is none."""
    problem = summary.problem
    leaks = [finding for finding in summary.audit if finding.is_blocking]
    target_leaks = [leak for leak in leaks if leak.kind == "target"]
    reasons.leaks |= {str(leak.culprit): leak.evidence for leak in target_leaks}
    if leaks and leaks[0].kind == "group":
        return _resolve_group_leak(leaks[0], problem, reasons)
    if leaks and leaks[0].kind == "time":
        columns, reason = leaks[0].columns, f"In a random split, {leaks[0].evidence}"
        structure = time_detection.analyze_time_columns(
            _collect_observations(cleaned, summary.dataset, problem), columns
        )
        return _configure_time_split(structure, columns, problem, reason, reasons)
    if target_leaks:
        return {"drop": problem.drop + [leak.culprit for leak in target_leaks]}
    repeats = [finding for finding in summary.audit if finding.kind == "repeats"]
    if repeats and problem.split.by == "random":
        reasons.split = f"At random, with equal rows kept together. Otherwise {repeats[0].evidence}"
        return {"split": Split(by="group", stratify=problem.split.stratify)}
    return {}


def _resolve_group_leak(leak: Finding, problem: Problem, reasons: Reasons) -> Update:
    """Return the update that splits by the leaking group, or else allows the leak."""
    if problem.split.by == "files":
        reason = "The test file was given, and its scores are for ones that are known."
        return {
            "group": problem.group or leak.culprit,
            "allow": problem.allow | {leak.culprit: reason},
        }
    if problem.group is None:
        reasons.split = f"By {leak.culprit}. In a split by row, {leak.evidence}"
        return {"group": leak.culprit, "split": Split(by="group")}
    reason = f"The split is by {problem.group}, so scores hold only for new values of it."
    return {"allow": problem.allow | {leak.culprit: reason}}


def _collect_observations(
    cleaned: CleanedDataset, dataset: Dataset, problem: Problem, group: str | None = None
) -> time_detection.Observations:
    target = encode_target(cleaned.frame[problem.target], problem)
    frame = select_rows(cleaned.frame, target.index)
    groups = np.arange(len(frame)) if group is None else encode_groups(frame[group], sort=False)
    return time_detection.Observations.from_problem(
        frame, target.to_numpy(), groups, dataset, problem
    )


def _is_test_file_later(
    cleaned: CleanedDataset, structure: time_detection.TemporalStructure
) -> bool:
    """Return whether the test file, if there is one, follows all the training rows."""
    if not cleaned.in_test_file.any():
        return True
    period = periods.compute_periods(cleaned.frame, structure.clock)
    return bool(period[cleaned.in_test_file].min() > period[~cleaned.in_test_file].max())


def _configure_time_split(
    structure: time_detection.TemporalStructure | None,
    columns: list[str],
    problem: Problem,
    reason: str,
    reasons: Reasons,
) -> Update:
    """Return the update for a split by time, with lags if the target is autocorrelated."""
    reasons.split = f"By time ({', '.join(columns)}). {reason}"
    update: Update = {
        "time": columns[0] if len(columns) == 1 else columns,
        "split": Split(by="time"),
    }
    if structure is None or structure.series is None or not structure.is_autocorrelated:
        return update
    group = problem.group or next(iter(structure.series), None)
    lags = Lags(horizon=1, series=[name for name in structure.series if name != group])
    series_phrase = (
        f"Each {', '.join(structure.series)} is a series, and a" if structure.series else "A"
    )
    reasons.lags = (
        f"{series_phrase} row is told its earlier targets, up to one period "
        f"({periods.format_period(structure.clock)}) before it. Raise the horizon to how many "
        "periods ahead you must predict."
    )
    return update | {"group": group, "lags": lags}
