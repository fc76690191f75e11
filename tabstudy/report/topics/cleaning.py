"""The cells that parsing changed, by column and rule."""

from collections.abc import Iterator

import pandas as pd

from tabstudy.core.dataset import Column
from tabstudy.core.summary import Summary
from tabstudy.report.document import Cell, Panel
from tabstudy.report.parts.formatting import (
    format_count,
    format_list,
    format_percent,
    format_value,
    join_sentences,
)
from tabstudy.report.parts.frames import build_grid
from tabstudy.report.parts.inputs import ReportInputs

_MISSING_VALUE_CAUSES = ["placeholder", "unreadable", "out_of_range"]
_OUTCOMES = {
    "blank": "missing",
    "repaired": "repaired",
    "converted": "valid",
}
_OUTCOMES |= dict.fromkeys(_MISSING_VALUE_CAUSES, "made missing")
_MAX_EXPANDED_ROWS = 10


def build_panels(inputs: ReportInputs) -> Iterator[Panel]:
    table = tabulate_changes(inputs.summary)
    if table.empty:
        return
    read_count = inputs.summary.rows["read"]
    rows = [
        (
            row.column,
            row.rule,
            row.example,
            Cell(
                text=f"{row.cells:,} ({format_percent(row.cells / read_count)}) "
                f"{_OUTCOMES[row.cause]}"
            ),
        )
        for row in table.itertuples()
    ]
    header = ["column", "rule", "example", "cells"]
    grids = [build_grid(header, rows[:_MAX_EXPANDED_ROWS], kind="words")]
    if collapsed_rows := rows[_MAX_EXPANDED_ROWS:]:
        caption = format_count(len(collapsed_rows), "more rule")
        grids.append(build_grid(header, collapsed_rows, kind="words", caption=caption, folded=True))
    yield Panel(
        name="cleaning",
        title="Cleaning and missing values",
        finding=describe_cleaning(table),
        table=table,
        grids=grids,
        note=f"Counted over all {read_count:,} rows read, test rows included. An example is given "
        "only where five or more rows hold it.",
    )


def tabulate_changes(summary: Summary) -> pd.DataFrame:
    """Return one row per column and rule that changed a cell, by descending cell count."""
    rows = [
        (
            name,
            cause,
            _describe_rule(cause, summary.dataset.columns[name]),
            summary.examples.get(name, {}).get(cause, ""),
            cell_count,
        )
        for name, counts in summary.changes.items()
        for cause, cell_count in counts.model_dump().items()
        if cell_count
    ]
    table = pd.DataFrame(rows, columns=["column", "cause", "rule", "example", "cells"])
    return table.sort_values("cells", ascending=False, kind="stable")


def _describe_rule(cause: str, column: Column) -> str:
    if cause == "out_of_range":
        bounds = {"below": column.min, "above": column.max}
        return " or ".join(
            f"{side} {format_value(bound)}" for side, bound in bounds.items() if bound is not None
        )
    if cause == "converted" and column.units:
        units = (f"{unit} = {format_value(factor)}" for unit, factor in column.units.items())
        return f"units are converted: {format_list(units)}"
    if cause == "repaired" and column.type == "category":
        return "spellings of a label are merged, and stray characters stripped"
    return {
        "blank": "blank in the file",
        "placeholder": "a placeholder that stands for no value",
        "unreadable": f"not a {column.type}",
        "repaired": "stray characters are stripped",
        "converted": "read by its format, such as a unit, a currency or marks for thousands",
    }[cause]


def describe_cleaning(table: pd.DataFrame) -> str:
    blank_count, repaired_count, invalidated_count = (
        table["cells"][table["cause"].isin(causes)].sum()
        for causes in (["blank"], ["repaired"], _MISSING_VALUE_CAUSES)
    )
    missing_counts = (
        table[table["cause"].isin(["blank", *_MISSING_VALUE_CAUSES])]
        .groupby("column")["cells"]
        .sum()
    )
    actions = []
    if invalidated_count:
        actions.append(f"made {format_count(invalidated_count, 'cell')} missing")
    if repaired_count:
        actions.append(f"repaired {format_count(repaired_count, 'cell')}")
    parts = [f"Cleaning {format_list(actions)}" if actions else "No cell needed a repair"]
    if blank_count:
        parts.append(f"The file had {format_count(blank_count, 'blank cell')}")
    if len(missing_counts):
        most_missing_columns = missing_counts.index[missing_counts == missing_counts.max()]
        parts.append(
            f"The most gaps, {missing_counts.max():,}, are in "
            f"{format_list(most_missing_columns, max_count=3)}"
        )
    return join_sentences(*parts)
