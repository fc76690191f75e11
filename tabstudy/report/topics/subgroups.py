"""The champion's test metrics in each subgroup that the study names."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from tabstudy.report.document import Chart, Panel
from tabstudy.report.parts import bands, charts, uncertainty
from tabstudy.report.parts.formatting import format_list
from tabstudy.report.parts.frames import stack_frames
from tabstudy.report.parts.inputs import ReportInputs


def compute_subgroup_metrics(inputs: ReportInputs, name: str) -> pd.DataFrame:
    """Return each subgroup's recall and false-positive rate for the last class, or its MAE."""
    test = inputs.test_outcomes[inputs.champion]
    if inputs.classes:
        positive_class = len(inputs.classes) - 1
        values, estimate_metric = test.decided == positive_class, uncertainty.estimate_rate
        metric_masks = {
            "recall": test.truth == positive_class,
            "false-positive rate": test.truth != positive_class,
        }
    else:
        values, estimate_metric = np.abs(test.decided - test.truth), uncertainty.estimate_mean
        metric_masks = {"mean absolute error": np.ones(len(values), dtype=bool)}
    column = inputs.table.features[name].iloc[inputs.test_indices]
    subgroups = bands.bin_column(column, 10, inputs.get_formatter(name))
    rows = []
    for metric, metric_mask in metric_masks.items():
        for subgroup in subgroups.cat.categories:
            mask = metric_mask & (subgroups == subgroup).to_numpy()
            weights = None if test.weights is None else test.weights[mask]
            estimate = estimate_metric(values[mask], inputs.test_design.take(mask), weights)
            rows.append((subgroup, metric, mask.sum(), *estimate))
    table = pd.DataFrame(rows, columns=["subgroup", "rate", "of", "value", "low", "high"])
    return table.assign(low=table["low"].clip(0))


def describe_differences(table: pd.DataFrame, formatter: Callable[[float], str]) -> str:
    """Name the subgroups whose intervals do not overlap. `table` holds one metric."""
    ranked = table.dropna(subset="low").sort_values("value", kind="stable")
    labels = pd.Series([f"{row.subgroup} ({formatter(row.value)})" for row in ranked.itertuples()])
    lower_by_higher: dict[str, list[str]] = {}  # keyed by the significantly higher subgroups
    for lower, high in zip(labels, ranked["high"], strict=True):
        if higher_text := format_list(
            labels[(ranked["low"] > high).to_numpy()], max_count=len(labels)
        ):
            lower_by_higher.setdefault(higher_text, []).append(lower)
    if not lower_by_higher:
        return "No two subgroups clearly differ."
    clauses = [
        f"for {format_list(low, max_count=len(low))} than for {high}"
        for high, low in lower_by_higher.items()
    ]
    return f"It is clearly lower {'; and '.join(clauses)}."


def _build_subgroup_chart(
    inputs: ReportInputs, name: str, metric: str, table: pd.DataFrame
) -> Chart:
    formatter = inputs.format_mean
    tooltips = [
        charts.format_tooltip(
            row.subgroup,
            {
                metric: formatter(row.value),
                "95% interval": f"{formatter(row.low)} to {formatter(row.high)}",
                "rows": f"{row.of:,}",
            },
        )
        for row in table.itertuples()
    ]
    labels = [f"{row.subgroup} ({row.of:,})" for row in table.itertuples()]
    scatter = charts.build_scatter(
        table["value"], labels, tooltips, inputs.get_colour(inputs.champion)
    )
    return charts.build_chart(
        [charts.add_error_bars(scatter, "x", table["low"], table["high"])],
        metric,
        caption=f"{metric.capitalize()} by {name}",
        finding=describe_differences(table, formatter),
        xaxis=charts.PERCENT_AXIS if inputs.classes else {},
    )


def build_panels(inputs: ReportInputs) -> Iterator[Panel]:
    names = [name for name in inputs.study.report.subgroups if name in inputs.table.features]
    if not names:
        return
    table = stack_frames({name: compute_subgroup_metrics(inputs, name) for name in names}, "column")
    metric_text = f"How far off {inputs.champion} is"
    if inputs.classes:
        metric_text = (
            f"How often {inputs.champion} finds a row that is {inputs.classes[-1]} (recall), "
            "and how often it says so of one that is not (false-positive rate)"
        )
    yield Panel(
        name="subgroups",
        title=f"By {format_list(names)}",
        finding=f"{metric_text}, on the test rows.",
        table=table,
        charts=[
            _build_subgroup_chart(inputs, name, metric, part)
            for (name, metric), part in table.groupby(["column", "rate"], sort=False)
        ],
        note="In brackets are the rows that a figure is of. Two subgroups clearly differ where "
        "their 95% intervals do not overlap.",
        width="pairs",
    )
