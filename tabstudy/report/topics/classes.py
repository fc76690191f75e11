"""The champion's per-class metrics and confusion matrix."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from tabstudy.evaluation import curves
from tabstudy.report.document import Cell, Panel
from tabstudy.report.parts.formatting import format_count, format_percent, join_sentences
from tabstudy.report.parts.frames import build_grid, build_heatmap, get_top_row
from tabstudy.report.parts.inputs import ReportInputs

_PER_CLASS_METRICS = ("precision", "recall", "f1")
_MAX_CONFUSION_CLASSES = 20


def build_panels(inputs: ReportInputs) -> Iterator[Panel]:
    if inputs.classes:
        yield _build_class_panel(inputs, compute_class_metrics(inputs))
        yield _build_confusion_panel(inputs)


def compute_class_metrics(inputs: ReportInputs) -> pd.DataFrame:
    """Return each class's metrics and error counts, in rows and, if there are any, in groups."""
    test, available = inputs.test_outcomes[inputs.champion], inputs.available_metrics
    is_error, rows = test.truth != test.decided, []
    for index, label in enumerate(inputs.classes):
        is_class = test.truth == index
        row = {
            "class": label,
            **{rate: available[f"{rate}_{label}"](test) for rate in _PER_CLASS_METRICS},
        }
        row |= {
            "rows": is_class.sum(),
            "missed": (is_class & is_error).sum(),
            "false_alarms": (is_error & (test.decided == index)).sum(),
        }
        if inputs.study.group:
            row["groups"] = len(np.unique(inputs.test_design.groups[is_class]))
            row["groups_missed"] = len(np.unique(inputs.test_design.groups[is_class & is_error]))
        rows.append(row)
    return pd.DataFrame(rows)


def _build_class_panel(inputs: ReportInputs, table: pd.DataFrame) -> Panel:
    lowest_recall, group = get_top_row(table, "recall", ascending=True), inputs.study.group
    finding = f"{inputs.champion} misses no test row."
    if table["missed"].any():
        finding = (
            f"Recall is lowest for the class {lowest_recall['class']}: {inputs.champion} misses "
            f"{lowest_recall['missed']:,} of {format_count(lowest_recall['rows'], 'row')}."
        )
        if group:
            finding += (
                f" Counted by {group}, it misses at least one such row for "
                f"{lowest_recall['groups_missed']:,} of the {lowest_recall['groups']:,} that have "
                "any."
            )
    rows = [
        [label, *map(format_percent, values[:3]), *(f"{count:,}" for count in values[3:])]
        for label, *values in table.itertuples(index=False)
    ]
    return Panel(
        name="classes",
        title="Each class",
        finding=finding,
        table=table,
        grids=[build_grid([name.replace("_", " ") for name in table], rows)],
        note=join_sentences(
            "Precision is how often a call of the class is right, and recall how many of its rows "
            "are found",
            "Rates are weighted, and counts are not" if inputs.study.weight else "",
        ),
        width="full" if group else "half",
    )


def _build_confusion_panel(inputs: ReportInputs) -> Panel:
    table = curves.tabulate_confusion(inputs.test_outcomes[inputs.champion], inputs.classes)
    totals = table.groupby("actual")["rows"].sum()
    off_diagonal = table[table["actual"] != table["predicted"]]
    worst = get_top_row(off_diagonal, "rows")
    finding = join_sentences(
        f"{inputs.champion} makes {format_count(off_diagonal['rows'].sum(), 'error')} in "
        f"{format_count(totals.sum(), 'test row')}",
        f"The commonest is to take {worst['actual']} for {worst['predicted']} ({worst['rows']:,})"
        if worst["rows"]
        else "",
    )

    def build_cell(row: Any) -> Cell:
        share = row.rows / max(1, totals[row.actual])
        tooltip = f"{format_percent(share)} of the {row.actual} rows are called {row.predicted}"
        return Cell(text=f"{row.rows:,}", tip=tooltip, shade=share)

    frequent_classes = totals.nlargest(_MAX_CONFUSION_CLASSES).index
    shown = table[
        table["actual"].isin(frequent_classes) & table["predicted"].isin(frequent_classes)
    ]
    return Panel(
        name="confusion",
        title="Confusion matrix",
        finding=finding,
        table=shown,
        grids=[build_heatmap(shown, "actual", "predicted", build_cell, ("actual", "predicted"))],
        note=join_sentences(
            "A darker cell holds more of its actual class",
            f"These are the {_MAX_CONFUSION_CLASSES} commonest classes"
            if len(shown) < len(table)
            else "",
        ),
        width="half" if len(frequent_classes) <= 6 else "full",
    )
