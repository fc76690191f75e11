"""The candidates of each hyperparameter search, and their scores."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from tabstudy.core.runs import Run
from tabstudy.report.document import Panel
from tabstudy.report.parts.formatting import format_count, format_number, format_range, format_value
from tabstudy.report.parts.frames import build_grid, stack_frames
from tabstudy.report.parts.inputs import ReportInputs

_MAX_EXPANDED_ROWS = 8


def _format_hyperparameter(value: Any) -> str:
    return (
        format_value(value) if isinstance(value, float) else json.dumps(value, ensure_ascii=False)
    )


def tabulate_candidates(run: Run, sign: int) -> pd.DataFrame:
    """Return the selected candidate, then the others by score. A NaN fold gives a NaN mean."""
    rows = []
    for candidate in run.candidates:
        scores = np.array(candidate.scores, dtype=float)
        rows.append(
            {
                "settings": ", ".join(
                    f"{key}={_format_hyperparameter(value)}"
                    for key, value in candidate.params.items()
                ),
                "chosen": candidate.params.items() <= run.model.params.items(),
                "score": scores.mean(),
                **{
                    f"fold {fold_number}": score
                    for fold_number, score in enumerate(scores, start=1)
                },
            }
        )
    return pd.DataFrame(rows).sort_values(["chosen", "score"], ascending=[False, sign < 0])


def build_panels(inputs: ReportInputs) -> Iterator[Panel]:
    runs = {name: run for name, run in inputs.runs.items() if run.candidates}
    parts = {name: tabulate_candidates(run, inputs.metric.sign) for name, run in runs.items()}
    grids = []
    for name, part in parts.items():
        best, header = part.iloc[0], ["settings", *part.columns[2:]]
        rows = [[settings, *map(format_number, scores)] for settings, _, *scores in part.to_numpy()]
        finding = (
            f"Of {format_count(len(part), 'candidate')}, it chose {best['settings']}, with "
            f"{format_number(best['score'])}. They score from "
            f"{format_range(part['score'].min(), part['score'].max())}."
        )
        grids.append(build_grid(header, rows[:_MAX_EXPANDED_ROWS], caption=name, finding=finding))
        if collapsed_rows := rows[_MAX_EXPANDED_ROWS:]:
            grids.append(
                build_grid(
                    header,
                    collapsed_rows,
                    caption=format_count(len(collapsed_rows), "more candidate"),
                    folded=True,
                )
            )
    if parts:
        yield Panel(
            name="search",
            title="Searches",
            finding=f"Each candidate's {inputs.metric_name}, on its search's own folds.",
            table=stack_frames(parts, "model"),
            grids=grids,
        )
