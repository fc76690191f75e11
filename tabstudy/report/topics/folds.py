"""Train, fold and test scores, which show variance between folds and overfitting."""

from collections.abc import Iterator

import pandas as pd

from tabstudy.report.document import LegendEntry, Panel
from tabstudy.report.parts import charts
from tabstudy.report.parts.colours import INK
from tabstudy.report.parts.formatting import format_number, format_range
from tabstudy.report.parts.inputs import ReportInputs
from tabstudy.report.parts.sampling import subsample_rows

_MAX_TRAIN_ROWS = 5_000
# For each split: the Plotly marker symbol, the legend character, and the marker size.
_MARKERS = {
    "train": ("square-open", "□", 10),
    "fold": ("circle", "●", 7),
    "test": ("diamond-open", "◇", 13),
}


def collect_scores(inputs: ReportInputs) -> pd.DataFrame:
    train, rows = subsample_rows(inputs.train_sample, _MAX_TRAIN_ROWS), []
    for name in inputs.plotted_models:
        rows.append((name, "train", inputs.metric(inputs.predict_outcome(name, train))))
        for fold_number, score in enumerate(inputs.cross_validation[name].folds, start=1):
            rows.append((name, f"fold {fold_number}", score))
        rows.append((name, "test", inputs.get_test_score(name)))
    return pd.DataFrame(rows, columns=["model", "rows", "score"])


def build_panels(inputs: ReportInputs) -> Iterator[Panel]:
    table = collect_scores(inputs)
    split_names = table["rows"].str.split().str[0]
    traces = []
    for split_name, (symbol, _, size) in _MARKERS.items():
        part = table[split_names == split_name]
        tooltips = [
            charts.format_tooltip(
                f"{row.model}, {row.rows}", {inputs.metric_name: format_number(row.score)}
            )
            for row in part.itertuples()
        ]
        colour_values = inputs.get_colours(part["model"])
        traces.append(
            charts.build_scatter(
                part["score"], part["model"], tooltips, colour_values, symbol=symbol, size=size
            )
        )
    legend = [
        LegendEntry(name=split_name, colour=INK, symbol=marker[1])
        for split_name, marker in _MARKERS.items()
    ]
    champion_scores = table[table["model"] == inputs.champion].groupby(split_names)["score"]
    min_scores, max_scores = champion_scores.min(), champion_scores.max()
    yield Panel(
        name="folds",
        title="Train, fold and test scores",
        finding=f"{inputs.champion} scores {format_number(max_scores['train'])} on its own "
        f"training rows, {format_range(min_scores['fold'], max_scores['fold'])} on the folds, and "
        f"{format_number(max_scores['test'])} on the test rows.",
        table=table,
        charts=[charts.build_chart(traces, inputs.metric_name, legend=legend)],
        note=f"A train score is of up to {_MAX_TRAIN_ROWS:,} rows. Where it is far better than the "
        "folds', the model has learnt its rows by heart.",
        width="half",
    )
