"""The account of a proposed study that `add` prints."""

from collections import Counter
from collections.abc import Iterator, Sequence

from tabstudy.core.errors import format_names
from tabstudy.inference.proposal import Proposal
from tabstudy.io.encodings import LEGACY_ENCODING
from tabstudy.io.sheets import describe_skipped

_METRIC_REASONS = {
    "r2": "the share of the target's variance that a model explains",
    "log_loss": "it rewards good probabilities, and needs no threshold",
}


def describe_proposal(proposal: Proposal, excluded_models: Sequence[str] = ()) -> str:
    """Return each inferred setting, with the flag or key that reverses it."""
    summary, reasons = proposal.summary, proposal.reasons
    problem, rows, columns = summary.problem, summary.rows, summary.dataset.columns
    dropped = [f"{rows['no_target']:,} dropped for having no target"]
    if rows.get("no_time"):
        dropped.append(f"{rows['no_time']:,} for having no time")
    skipped = {
        key.removeprefix("skipped_"): count
        for key, count in rows.items()
        if key.startswith("skipped_")
    }
    types = Counter(column.type for column in columns.values())
    unreadable = [f"{c.unreadable:,} in {n}" for n, c in summary.changes.items() if c.unreadable]
    lines = {
        "rows": [
            f"{rows['read']:,} read, {', '.join(dropped)}; {rows['train']:,} to train and "
            f"{rows['test']:,} to test"
        ],
        "skipped": [f"rows that are not data: {describe_skipped(skipped)}"] if skipped else [],
        "columns": [
            ", ".join(f"{count} {kind}" for kind, count in types.most_common())
            + f" (each one's type in conf/dataset/{problem.dataset}.yaml)"
        ],
        "read as": list(_describe_parsing(proposal)),
        "unreadable": [", ".join(unreadable) + "; these cells are missing"] if unreadable else [],
        "not read": [f"{name}: {why}" for name, why in _find_unused_columns(proposal).items()],
        "target": [f"{proposal.task_reason} (--task)"],
        "split": [f"{reasons.split} (--group, --time, --test, or the split key)"],
        "lags": [f"{reasons.lags} (the lags key; null for none)"] if reasons.lags else [],
        "allowed": [f"{name}: {why} (the allow key)" for name, why in problem.allow.items()],
        "metric": [f"{proposal.metrics[0]}: {_METRIC_REASONS[proposal.metrics[0]]} (metrics key)"],
        "models": [f"the {proposal.lineup} line-up (--lineup)"],
        "left out": [f"{name}, which takes no weights" for name in excluded_models],
        "report": ["to get one too, run `tabstudy repro` in place of `dvc repro`"],
    }
    return "\n".join(
        f"{'' if index else label + ':':<13}{text}"
        for label, texts in lines.items()
        for index, text in enumerate(texts)
    )


def _describe_parsing(proposal: Proposal) -> Iterator[str]:
    summary = proposal.summary
    if proposal.encoding == LEGACY_ENCODING and not summary.dataset.encoding:
        yield "the text is Windows-1252, since it is not UTF-8 (--encoding)"
    if summary.dataset.decimal == ",":
        yield "numbers have a decimal comma (--decimal)"
    for name, column in summary.dataset.columns.items():
        rules = {
            f"{format_names(column.missing)} means no value (missing)": column.missing,
            f"{format_names(column.keep)} is a label and not a missing value (keep)": column.keep,
            f"{format_names(column.strip)} is taken off its ends (strip)": column.strip,
            f"amounts in {', '.join(column.units)} (units)": column.units,
            "a limit such as <5 or 85+ is its number (limits)": column.limits,
            "the day comes first (--monthfirst)": column.dayfirst,
            "the month comes first (--dayfirst)": column.dayfirst is False,
            f"two-digit years end in {column.latest_year} (latest_year)": column.latest_year,
            "times, in hours (type)": column.type == "time",
        }
        if applied := [text for text, applies in rules.items() if applies]:
            yield f"{name}: {'; '.join(applied)}"


def _find_unused_columns(proposal: Proposal) -> dict[str, str]:
    """Return each column that no model will read, with the reason and how to change that."""
    problem, dataset = proposal.summary.problem, proposal.summary.dataset
    used = {problem.target, *problem.list_predictors(dataset)}
    unused = {}
    for name in [name for name in dataset.columns if name not in used]:
        if name in problem.drop:
            unused[name] = f"{proposal.reasons.leaks[name]} (to use it, move it from drop to allow)"
        elif name == problem.weight:
            unused[name] = "the row weights (--weight)"
        elif name == problem.group:
            unused[name] = (
                "the group (to use it, remove the group key, and set its type to category)"
            )
        else:
            unused[name] = "an identifier (to use it, set its type to category or number)"
    return unused | proposal.undeclared
