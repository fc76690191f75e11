"""The distribution of the target, overall and by the most associated columns."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from tabstudy.core.limits import MIN_ROWS_TO_STORE
from tabstudy.report.document import Cell, Chart, Grid, Panel
from tabstudy.report.parts import bands, charts, colours
from tabstudy.report.parts.formatting import (
    format_count,
    format_list,
    format_number,
    format_percent,
    format_value,
    join_sentences,
)
from tabstudy.report.parts.frames import build_heatmap, get_top_row, stack_frames
from tabstudy.report.parts.inputs import ReportInputs
from tabstudy.report.topics.columns import build_histogram, compute_distribution

_MIN_RELIABLE_ROWS = 20  # a mean of fewer rows is too noisy to report as an extreme
_MAX_CLASSES = 8
_SPREAD_NOTE = "A dot is the mean, and its whisker spans the middle 80% of the rows."


def build_panels(inputs: ReportInputs) -> Iterator[Panel]:
    frame, report_settings = inputs.train_sample.features, inputs.study.report
    ranked_features = frame[inputs.columns_by_association].loc[
        :, lambda columns: columns.nunique() > 1
    ]
    yield _build_distribution_panel(inputs)
    numeric_columns = list(ranked_features.select_dtypes("float"))
    if numeric_columns and len(table := aggregate_by_number(inputs, numeric_columns[0])) > 1:
        yield _build_number_panel(inputs, numeric_columns[0], table)
    categories = [name for name in report_settings.categories if name in frame]
    categories = categories or list(ranked_features.select_dtypes("category"))[:3]
    parts = {name: aggregate_by_category(inputs, name) for name in categories}
    if parts := {name: part for name, part in parts.items() if len(part) > 1}:
        yield _build_category_panel(inputs, parts)
    pairs = [pair for pair in report_settings.pairs if set(pair) <= set(frame)]
    if not pairs and ranked_features.shape[1] > 1:
        pairs = [(ranked_features.columns[0], ranked_features.columns[1])]
    if pairs:
        yield _build_pair_panel(inputs, pairs)


def _build_distribution_panel(inputs: ReportInputs) -> Panel:
    name, classes = inputs.study.target, inputs.classes
    target = inputs.table.rows["target"].iloc[inputs.train_indices]
    if classes:
        counts = np.bincount(target, minlength=len(classes))
        table = pd.DataFrame({"bin": classes, "rows": counts})
        majority, minority = get_top_row(table, "rows"), get_top_row(table, "rows", ascending=True)
        finding = (
            f"{majority['bin']} is the commonest class, with "
            f"{format_percent(majority['rows'] / len(target))} of the rows, and {minority['bin']} "
            f"the rarest, with {format_percent(minority['rows'] / len(target))}."
        )
        if np.ptp(counts) <= 0.005 * len(target):
            finding = f"Each class has about {1 / len(classes):.0%} of the rows."
        table = table.nlargest(20, "rows").sort_index()
    else:
        table = compute_distribution(target, format_value)
        low, high = target.quantile([0.25, 0.75])
        finding = (
            f"The middle half of the rows lies between {format_value(low)} and "
            f"{format_value(high)}."
        )
    edges = inputs.summary.edges
    return Panel(
        name="target",
        title=f"The target, {name}",
        finding=finding,
        table=table,
        charts=[
            build_histogram(table, x="rows")
            if classes
            else build_histogram(table, x=name, y="rows")
        ],
        note=f"The classes meet at {format_list(map(format_number, edges))}." if edges else "",
        width="half",
    )


def _select_plotted_classes(inputs: ReportInputs) -> list[str]:
    """Return the most frequent classes and the last, which findings cite, in class order."""
    frequent_classes = inputs.train_sample.rows["target"].value_counts().index[: _MAX_CLASSES - 1]
    return [inputs.classes[index] for index in sorted({*frequent_classes, len(inputs.classes) - 1})]


def aggregate_by_bin(inputs: ReportInputs, labels: pd.Series) -> pd.DataFrame:
    """Return each bin's row count, mean target, and class frequencies or 10% and 90% quantiles.

    Bins with very few rows are omitted, since they would disclose those rows.
    """
    target = inputs.train_sample.rows["target"]
    table = inputs.numeric_target.groupby(labels).agg(rows="size", mean="mean")
    if not inputs.classes:
        table["10%"], table["90%"] = (
            target.groupby(labels).quantile(quantile) for quantile in (0.1, 0.9)
        )
    else:
        for label in _select_plotted_classes(inputs):
            is_of_class = target == inputs.classes.index(label)
            table[f"share of {label}"] = is_of_class.groupby(labels).mean()
    table = table[table["rows"] >= MIN_ROWS_TO_STORE]
    return table.set_axis(table.index.astype("str")).reset_index(names="value")


def _find_extreme_bins(table: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    """Return the bins with the lowest and the highest mean, among those with enough rows."""
    reliable_bins = table[table["rows"] >= min(_MIN_RELIABLE_ROWS, table["rows"].max())]
    return get_top_row(reliable_bins, "mean", ascending=True), get_top_row(reliable_bins, "mean")


def describe_bins(inputs: ReportInputs, name: str, table: pd.DataFrame) -> str:
    low, high = _find_extreme_bins(table)
    if low["mean"] == high["mean"]:
        return f"No two values of {name} that have enough rows differ in the {inputs.mean_label}."
    exclusion_note = f"That leaves out values with fewer than {_MIN_RELIABLE_ROWS} rows"
    covers_all_bins = table["mean"].between(low["mean"], high["mean"]).all()
    is_related = inputs.associations.set_index("column")["related"].get(name, True)
    return join_sentences(
        f"The {inputs.mean_label} runs from {inputs.format_mean(low['mean'])} where {name} is "
        f"{low['value']}, to {inputs.format_mean(high['mean'])} where it is {high['value']}",
        "" if covers_all_bins else exclusion_note,
        f"The rarer values are pooled as {bands.OTHER_LABEL}"
        if bands.OTHER_LABEL in set(table["value"])
        else "",
        "" if is_related else "A test of the column finds no clear link",
    )


def _format_tooltips(inputs: ReportInputs, name: str, table: pd.DataFrame) -> list[str]:
    def format_values(row: pd.Series) -> dict[str, str]:
        if inputs.classes:
            return {key: format_percent(share) for key, share in row.iloc[3:].items()}
        spread = f"{format_number(row['10%'])} to {format_number(row['90%'])}"
        return {"mean": format_number(row["mean"]), "middle 80%": spread}

    return [
        charts.format_tooltip(
            f"{name}: {row['value']}", format_values(row) | {"rows": f"{row['rows']:,}"}
        )
        for _, row in table.iterrows()
    ]


def _get_class_colours(inputs: ReportInputs) -> dict[str, str]:
    return colours.assign_class_colours(_select_plotted_classes(inputs))


def aggregate_by_number(inputs: ReportInputs, name: str) -> pd.DataFrame:
    column = inputs.train_sample.features[name].dropna()
    max_bins = np.clip(len(column) // (2 * _MIN_RELIABLE_ROWS), 2, 20)
    labels = bands.bin_column(column, max_bins, inputs.get_formatter(name))
    table = aggregate_by_bin(inputs, labels)
    return table.assign(median=table["value"].map(column.groupby(labels).median().to_dict()))


def _build_number_panel(inputs: ReportInputs, name: str, table: pd.DataFrame) -> Panel:
    tooltips = _format_tooltips(inputs, name, table.drop(columns="median"))
    x, axis = charts.convert_axis_values(table["median"], inputs.is_date(name))
    if inputs.classes:
        palette = _get_class_colours(inputs)
        traces = [
            charts.build_line(x, table[f"share of {label}"], tooltips, colour, show_markers=True)
            for label, colour in palette.items()
        ]
        legend, percent_axis = charts.build_legend(palette), charts.PERCENT_AXIS
        chart = charts.build_chart(
            traces, name, "share of rows", legend=legend, xaxis=axis, yaxis=percent_axis
        )
    else:
        means = charts.build_line(x, table["mean"], tooltips, show_markers=True)
        trace = charts.add_error_bars(means, "y", table["10%"], table["90%"])
        chart = charts.build_chart([trace], name, inputs.study.target, xaxis=axis)
    return Panel(
        name="target_by_number",
        title=f"The target against {name}, the strongest number",
        finding=describe_bins(inputs, name, table),
        table=table,
        charts=[chart],
        terms=inputs.describe_derived_columns([name]),
        note=join_sentences(
            "A band of neighbouring values is drawn at its median",
            "" if inputs.classes else _SPREAD_NOTE,
            inputs.sample_note,
        ),
        width="half",
    )


def _build_category_chart(inputs: ReportInputs, name: str, table: pd.DataFrame) -> Chart:
    tooltips, finding = (
        _format_tooltips(inputs, name, table),
        describe_bins(inputs, name, table),
    )
    if not inputs.classes:
        means = charts.build_scatter(table["mean"], table["value"], tooltips)
        trace = charts.add_error_bars(means, "x", table["10%"], table["90%"])
        return charts.build_chart([trace], inputs.study.target, caption=name, finding=finding)
    palette = _get_class_colours(inputs)
    traces = [
        charts.build_horizontal_bars(table["value"], table[f"share of {label}"], tooltips, colour)
        for label, colour in palette.items()
    ]
    return charts.build_chart(
        traces,
        "share of rows",
        legend=charts.build_legend(palette),
        caption=name,
        finding=finding,
        barmode="stack",
        xaxis=charts.PERCENT_AXIS,
    )


def aggregate_by_category(inputs: ReportInputs, name: str) -> pd.DataFrame:
    labels = bands.bin_column(inputs.train_sample.features[name], 16, inputs.get_formatter(name))
    return aggregate_by_bin(inputs, labels).sort_values("mean", ascending=False, kind="stable")


def _build_category_panel(inputs: ReportInputs, parts: dict[str, pd.DataFrame]) -> Panel:
    return Panel(
        name="target_by_category",
        title="The target by category",
        finding=f"Where the {inputs.mean_label} is highest and lowest.",
        table=stack_frames(parts, "column"),
        charts=[_build_category_chart(inputs, name, part) for name, part in parts.items()],
        note=join_sentences("" if inputs.classes else _SPREAD_NOTE, inputs.sample_note),
    )


def aggregate_by_pair(inputs: ReportInputs, x: str, y: str) -> pd.DataFrame:
    """Return the mean target by the bins of `x` and `y`; NaN where a cell has too few rows."""
    x_bins, y_bins = (
        bands.bin_column(inputs.train_sample.features[name], max_bins, inputs.get_formatter(name))
        for name, max_bins in ((x, 5), (y, 7))
    )
    cells = inputs.numeric_target.groupby([y_bins.rename("y"), x_bins.rename("x")], observed=False)
    table = cells.agg(mean="mean", rows="size").reset_index().astype({"x": "str", "y": "str"})
    table["mean"] = table["mean"].where(table["rows"] >= MIN_ROWS_TO_STORE)
    return table.assign(x_column=x, y_column=y)


def _build_pair_grid(inputs: ReportInputs, x: str, y: str, table: pd.DataFrame) -> Grid:
    low, high = _find_extreme_bins(table)
    # The colour scale spans at least one standard deviation, so as not to amplify noise.
    span = max(high["mean"] - low["mean"], inputs.numeric_target.std())

    def build_cell(row: Any) -> Cell:
        if np.isnan(row.mean):
            return Cell(text="", tip=format_count(row.rows, "row"))
        text = inputs.format_mean(row.mean)
        tooltip = f"{inputs.mean_label}: {text}, in {format_count(row.rows, 'row')}"
        return Cell(text=text, tip=tooltip, shade=np.clip((row.mean - low["mean"]) / span, 0, 1))

    finding = ""
    if high["mean"] > low["mean"]:
        finding = (
            f"Among cells of {min(_MIN_RELIABLE_ROWS, table['rows'].max())} rows or more, it is "
            f"highest where {x} is {high['x']} and {y} is {high['y']}: "
            f"{inputs.format_mean(high['mean'])}, against {inputs.format_mean(low['mean'])} "
            "at its lowest."
        )
    return build_heatmap(table, "y", "x", build_cell, (y, x), finding=finding)


def _build_pair_panel(inputs: ReportInputs, pairs: list[tuple[str, str]]) -> Panel:
    tables = [aggregate_by_pair(inputs, x, y) for x, y in pairs]
    grids = [
        _build_pair_grid(inputs, x, y, table) for (x, y), table in zip(pairs, tables, strict=True)
    ]
    return Panel(
        name="target_by_pair",
        title="The target over two columns",
        finding=f"Each cell gives the {inputs.mean_label}.",
        table=pd.concat(tables, ignore_index=True),
        grids=grids,
        note=join_sentences("A cell with fewer than five rows is left empty", inputs.sample_note),
    )
