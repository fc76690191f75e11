"""The permutation importance of the user's columns for the champion."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from tabstudy.report.document import Panel
from tabstudy.report.parts import charts
from tabstudy.report.parts.formatting import (
    format_count,
    format_list,
    format_number,
    format_range,
    join_sentences,
)
from tabstudy.report.parts.inputs import ReportInputs
from tabstudy.report.parts.sampling import subsample_indices

_PERMUTATION_COUNT = 3
_MAX_PERMUTED_COLUMNS = 40
_MAX_PLOTTED_COLUMNS = 12
_MAX_ROWS = 5_000
_MAX_TOTAL_ROWS = 120_000  # summed over all permutations, since a blend is slow to predict


def group_columns_by_origin(inputs: ReportInputs) -> dict[str, list[str]]:
    """Group the champion's inputs by source column, by descending association with the target.

    A column and its derived columns are permuted together, since they carry the same information.
    """
    input_columns, derived = inputs.get_predictor(inputs.champion).inputs, inputs.summary.derived
    # Untested columns, such as text, may be important, so they sort first.
    rank = {name: index for index, name in enumerate(inputs.columns_by_association)}
    column_groups: dict[str, list[str]] = {}
    for name in sorted(input_columns, key=lambda name: rank.get(name, -1)):
        origin = derived[name].origin if name in derived else name
        label = f"past {origin}" if origin == inputs.study.target else origin
        column_groups.setdefault(label, []).append(name)
    return column_groups


def compute_importances(inputs: ReportInputs, column_groups: dict[str, list[str]]) -> pd.DataFrame:
    """Return the mean, minimum and maximum loss of test score from permuting each group."""
    max_rows = min(_MAX_ROWS, _MAX_TOTAL_ROWS // (_PERMUTATION_COUNT * len(column_groups)))
    test = inputs.table.select_rows(subsample_indices(inputs.test_indices, max_rows))
    metric, row_count, rng = inputs.metric, len(test), np.random.RandomState(0)
    original_score = metric(inputs.predict_outcome(inputs.champion, test))
    # All permutations of a group are stacked, and predicted in one call.
    copies = test.select_rows(np.tile(np.arange(row_count), _PERMUTATION_COUNT))
    permuted_indices = np.concatenate(
        [rng.permutation(row_count) for _ in range(_PERMUTATION_COUNT)]
    )
    rows = []
    for label, names in column_groups.items():
        features = copies.features.reset_index(drop=True)
        for name in names:
            features[name] = features[name].array.take(permuted_indices)
        outcome = inputs.predict_outcome(inputs.champion, copies, features)
        score_losses = [
            metric.sign * (original_score - metric(outcome.take(part)))
            for part in np.split(np.arange(len(copies)), _PERMUTATION_COUNT)
        ]
        rows.append(
            (label, np.mean(score_losses), np.min(score_losses), np.max(score_losses), row_count)
        )
    table = pd.DataFrame(rows, columns=["column", "loss", "least", "most", "rows"])
    return table.dropna().sort_values("loss", ascending=False, kind="stable")


def describe_importances(champion: str, metric: str, table: pd.DataFrame, reference: float) -> str:
    best = table.iloc[0]
    if not best["least"] > 1e-12:
        return (
            f"No column stands out: shuffling none of them steadily worsens {champion}'s {metric}."
        )
    tied_columns = table["column"].iloc[1:][table["most"].iloc[1:] >= best["least"]]
    return join_sentences(
        f"{champion} relies most on {best['column']}: shuffling it worsens {metric} by "
        f"{format_number(best['loss'], reference)}",
        f"It relies about as much on {format_list(tied_columns, max_count=4)}"
        if len(tied_columns)
        else "",
    )


def build_panels(inputs: ReportInputs) -> Iterator[Panel]:
    column_groups = group_columns_by_origin(inputs)
    if len(column_groups) < 2 or inputs.champion == inputs.baseline:
        return
    table = compute_importances(inputs, dict(list(column_groups.items())[:_MAX_PERMUTED_COLUMNS]))
    if table.empty:
        return
    champion, metric = inputs.champion, inputs.metric_name
    reference = inputs.get_test_score(champion)
    shown = table.head(np.clip((table["loss"] > 0).sum(), 3, _MAX_PLOTTED_COLUMNS))
    tooltips = [
        charts.format_tooltip(
            row.column,
            {
                f"{metric} worsens by": format_number(row.loss, reference),
                "three shuffles": format_range(row.least, row.most, reference),
            },
        )
        for row in shown.itertuples()
    ]
    bars = charts.build_horizontal_bars(shown["column"], shown["loss"], tooltips)
    trace = charts.add_error_bars(bars, "x", shown["least"], shown["most"])
    yield Panel(
        name="permutation",
        title="What the champion relies on",
        finding=describe_importances(champion, metric, table, reference),
        table=shown,
        charts=[
            charts.build_chart([trace], f"how much {metric} worsens when the column is shuffled")
        ],
        note=join_sentences(
            f"On {format_count(table['rows'].iloc[0], 'test row')}. Whiskers span three shuffles",
            "A column is shuffled together with those derived from it"
            if inputs.summary.derived
            else "",
            f"Only the {_MAX_PERMUTED_COLUMNS} columns most related to the target were tried"
            if len(column_groups) > _MAX_PERMUTED_COLUMNS
            else "",
        ),
        width="half",
    )
