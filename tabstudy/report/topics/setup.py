"""The lines beside the answer that state how the study is configured, and why."""

from tabstudy.report.document import Reason
from tabstudy.report.parts.formatting import (
    format_count,
    format_list,
    format_percent,
    format_value,
    join_sentences,
)
from tabstudy.report.parts.inputs import ReportInputs
from tabstudy.report.topics import lags


def build_reasons(inputs: ReportInputs) -> list[Reason]:
    study = inputs.study
    lines = {
        "Split": describe_split(inputs),
        "Why this split": join_sentences(study.reasons.split),
        "Lags": lags.describe_horizon(inputs),
        "Weights": f"Each row counts by its {study.weight}, in fitting and in every score. Counts "
        "of rows, and the views of the data, are not weighted."
        if study.weight
        else "",
        "Decision": describe_decision(inputs),
        "Target": f"Models learn log(1 + {study.target}). Scores are in the target's own units."
        if study.transform
        else "",
        "Monotone": _describe_monotone_constraints(inputs),
    }
    return [
        *(Reason(label=label, text=text) for label, text in lines.items() if text),
        *_describe_dropped_columns(inputs),
        *_describe_audit(inputs),
    ]


def describe_split(inputs: ReportInputs) -> str:
    """Describe the test split, with row counts and group overlap measured from the table."""
    study, train_indices, test_indices = (
        inputs.study,
        inputs.train_indices,
        inputs.test_indices,
    )
    method_text = {
        "files": "The test rows are the data set's own test file",
        "random": "Test rows are drawn at random",
        "group": f"Whole groups are held out, by {study.group or 'equal predictors'}",
        "time": "The latest rows are held out, so the score is for later times",
    }[study.split.by]
    parts = [
        f"{method_text}: {len(test_indices):,} rows, beside {len(train_indices):,} for training"
    ]
    if study.split.by == "time" and (periods := inputs.summary.periods):
        train_period, test_period = (
            " to ".join(dict.fromkeys(periods[side])) for side in ("train", "test")
        )
        parts.append(f"Training covers {train_period}, and testing {test_period}")
    if study.split.gap:
        parts.append(
            f"A gap of {format_count(study.split.gap, 'period')} comes before any scored rows"
        )
    if study.group:
        groups = inputs.table.rows["group"]
        sizes = groups.value_counts()
        min_size_text = "" if sizes.nunique() == 1 else f"{sizes.min():,} to "
        overlap_fraction = groups.iloc[test_indices].isin(groups.iloc[train_indices]).mean()
        overlap_text = "none is on both sides"
        if overlap_fraction:
            overlap_text = (
                f"{format_percent(overlap_fraction)} of the test rows share theirs with training "
                "rows"
            )
        parts.append(
            f"Each {study.group} has {min_size_text}{format_count(sizes.max(), 'row')}, and "
            f"{overlap_text}"
        )
    return join_sentences(*parts)


def describe_decision(inputs: ReportInputs) -> str:
    settings, classes = inputs.study.decision, inputs.classes
    if isinstance(threshold := inputs.entries[inputs.champion].decision.threshold, float):
        return join_sentences(
            f"A row is called {classes[1]} above a probability of {format_value(threshold)}",
            "That threshold was learnt on out-of-fold scores"
            if settings.threshold == "auto"
            else "",
        )
    if settings.weights:
        factors = format_list(
            f"{label} by {format_value(factor)}" for label, factor in settings.weights.items()
        )
        return f"Before the likeliest class is taken, probabilities are multiplied: {factors}."
    if settings.costs:
        costs_text = format_list(
            f"{format_value(settings.costs.get(label, 1.0))} for {label}" for label in classes
        )
        return f"Each row gets the call with the least expected cost. A miss costs {costs_text}."
    return ""


def _describe_monotone_constraints(inputs: ReportInputs) -> str:
    monotone = inputs.study.monotone
    verbs = {"increasing": "falls", "decreasing": "rises"}
    rules = format_list(
        f"never {verbs[direction]} as {name} rises" for name, direction in monotone.items()
    )
    return f"The champion's score {rules}." if monotone else ""


def _describe_dropped_columns(inputs: ReportInputs) -> list[Reason]:
    """List the dropped columns. A configured reason appears only if its column is dropped."""
    dropped, reasons = inputs.study.drop, inputs.study.reasons
    leaks = [name for name in dropped if name in reasons.leaks]
    explained = [name for name in dropped if name in reasons.drop and name not in leaks]
    lines = [("Leak, dropped", f"{name}: {reasons.leaks[name]}") for name in leaks]
    lines += [("Dropped", f"{name}: {reasons.drop[name]}") for name in explained]
    if others := [name for name in dropped if name not in leaks + explained]:
        lines.append(("Dropped", format_list(others, max_count=20)))
    return [Reason(label=label, text=join_sentences(text)) for label, text in lines]


def _describe_audit(inputs: ReportInputs) -> list[Reason]:
    findings = inputs.summary.audit
    lines = [
        Reason(
            label="Leak, allowed",
            text=join_sentences(finding.evidence, f"The study's reason: {finding.allowed}"),
            caution=True,
        )
        for finding in findings
        if finding.allowed
    ]
    notes = [finding.evidence for finding in findings if not finding.allowed]
    if not lines:
        notes.insert(0, "It found no leak in the columns that are kept")
    return [*lines, Reason(label="Audit", text=join_sentences(*notes))] if notes else lines
