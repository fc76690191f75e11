"""The number of rows that were read, dropped, and kept for each split."""

from collections.abc import Iterator

import pandas as pd

from tabstudy.report.document import Panel
from tabstudy.report.parts.frames import build_grid
from tabstudy.report.parts.inputs import ReportInputs

_ROW_STATUS_LABELS = {
    "no_target": "dropped: no target",
    "no_time": "dropped: no time",
    "repeated_in_train": "dropped: repeated in training",
    "seen_in_train": "dropped: test rows that occur in training",
    "in_gap": "kept, in the gap before the test rows",
    "train": "kept for training",
    "test": "kept for testing",
}


def build_panels(inputs: ReportInputs) -> Iterator[Panel]:
    counts = inputs.summary.rows
    status_counts = [
        (_ROW_STATUS_LABELS.get(key, key.replace("_", " ")), row_count)
        for key, row_count in counts.items()
        if row_count
    ]
    read_count, kept_count = counts["read"], len(inputs.table)
    yield Panel(
        name="rows",
        title="Rows",
        finding=f"All {read_count:,} rows that were read are kept."
        if read_count == kept_count
        else f"Of {read_count:,} rows read, {kept_count:,} are kept and "
        f"{read_count - kept_count:,} dropped.",
        table=pd.DataFrame(status_counts, columns=["rows", "count"]),
        grids=[
            build_grid(
                ["rows", "count"],
                [(status, f"{row_count:,}") for status, row_count in status_counts],
            )
        ],
        width="half",
    )
