"""Summary statistics and a histogram for each column."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from tabstudy.report.document import Chart, Panel
from tabstudy.report.parts import bands, charts
from tabstudy.report.parts.formatting import format_count, format_percent, join_sentences
from tabstudy.report.parts.frames import build_grid, get_top_row, stack_frames
from tabstudy.report.parts.inputs import ReportInputs

_MAX_LISTED_COLUMNS, _MAX_PLOTTED_COLUMNS = 100, 24
_NUMERIC_STATISTICS = ["min", "25%", "median", "75%", "max", "mean"]


def build_panels(inputs: ReportInputs) -> Iterator[Panel]:
    if names := inputs.columns_by_association:
        yield _build_statistics_panel(inputs, names[:_MAX_LISTED_COLUMNS])
        yield _build_distributions_panel(inputs, names[:_MAX_PLOTTED_COLUMNS])


def _describe_truncation(inputs: ReportInputs, shown: list[str]) -> str:
    if len(shown) == len(inputs.columns_by_association):
        return ""
    return f"These are the {len(shown)} columns most related to the target."


def compute_statistics(column: pd.Series) -> dict[str, Any]:
    """Return a column's summary statistics. Outliers lie beyond Tukey's fences (1.5 IQR)."""
    counts = {"column": column.name, "missing": column.isna().sum(), "distinct": column.nunique()}
    if not bands.is_numeric_column(column):
        return counts
    statistics = column.describe().rename({"50%": "median"})
    fence_distance = 1.5 * (statistics["75%"] - statistics["25%"])
    is_outlier = (column < statistics["25%"] - fence_distance) | (
        column > statistics["75%"] + fence_distance
    )
    return {**counts, **statistics[_NUMERIC_STATISTICS], "outliers": is_outlier.sum()}


def _build_statistics_panel(inputs: ReportInputs, names: list[str]) -> Panel:
    """Summarize all the training rows, since a sample would miss the extremes."""
    features, train_indices = inputs.table.features, inputs.train_indices
    table = pd.DataFrame([compute_statistics(features[name].iloc[train_indices]) for name in names])

    def format_row(row: pd.Series) -> list[str]:
        formatter = inputs.get_formatter(row["column"])
        texts = []
        for key, value in row.iloc[1:].items():
            if pd.isna(value):
                texts.append("")
            else:
                texts.append(formatter(value) if key in _NUMERIC_STATISTICS else f"{value:,.0f}")
        return texts

    incomplete_count, most_missing = (table["missing"] > 0).sum(), get_top_row(table, "missing")
    finding = f"None of these {format_count(len(table), 'column')} has a gap."
    if incomplete_count:
        finding = (
            f"There are gaps in {incomplete_count} of {format_count(len(table), 'column')}, up to "
            f"{format_percent(most_missing['missing'] / len(train_indices))} of the rows in "
            f"{most_missing['column']}."
        )
    return Panel(
        name="statistics",
        title="Summary statistics",
        finding=finding,
        table=table,
        grids=[
            build_grid(
                table.columns, [[row["column"], *format_row(row)] for _, row in table.iterrows()]
            )
        ],
        terms=inputs.describe_derived_columns(names),
        note=join_sentences(
            _describe_truncation(inputs, names),
            "An outlier lies more than 1.5 interquartile ranges past a quartile, and is kept",
        ),
    )


def compute_distribution(column: pd.Series, formatter: bands.Formatter) -> pd.DataFrame:
    """Return the row count of each `bin`, and for a numeric column its `centre`."""
    if not bands.is_numeric_column(column):
        counts = bands.bin_column(column, 8).value_counts(sort=False)
        return pd.DataFrame({"bin": counts.index.astype("str"), "rows": counts.to_numpy()})
    centres = bands.assign_equal_width_bins(column)
    counts = centres.value_counts().sort_index()
    labels = bands.label_bins(column, centres, formatter).cat.categories
    return pd.DataFrame({"bin": labels, "rows": counts.to_numpy(), "centre": counts.index})


def build_histogram(table: pd.DataFrame, is_date: bool = False, **options: Any) -> Chart:
    tooltips = [
        charts.format_tooltip(
            row.bin, {"rows": f"{row.rows:,} ({format_percent(row.rows / table['rows'].sum())})"}
        )
        for row in table.itertuples()
    ]
    if "centre" not in table:
        return charts.build_chart(
            [charts.build_horizontal_bars(table["bin"], table["rows"], tooltips)], **options
        )
    centres, axis = charts.convert_axis_values(table["centre"], is_date)
    trace = charts.build_vertical_bars(centres, table["rows"], tooltips)
    return charts.build_chart(
        [trace], height=180, bargap=0.05, hovermode="x", xaxis=axis, **options
    )


def _build_distributions_panel(inputs: ReportInputs, names: list[str]) -> Panel:
    frame = inputs.train_sample.features[names]
    parts = {
        name: compute_distribution(column, inputs.get_formatter(name))
        for name, column in frame.items()
    }
    parts = {name: part for name, part in parts.items() if len(part)}
    mode_frequencies = frame.apply(lambda column: column.value_counts().max() / len(column)).fillna(
        0
    )
    finding = "No column has one value in more than half of its rows."
    if mode_frequencies.max() > 0.5:
        finding = (
            f"{mode_frequencies.idxmax()} varies least: one value fills "
            f"{format_percent(mode_frequencies.max())} of its rows."
        )
    return Panel(
        name="distributions",
        title="Each column",
        finding=finding,
        table=stack_frames(parts, "column"),
        charts=[
            build_histogram(part_table, inputs.is_date(name), caption=name)
            for name, part_table in parts.items()
        ],
        note=join_sentences(
            "Bars count rows. The extreme 1% of a number share the end bars",
            inputs.sample_note,
            _describe_truncation(inputs, names),
        ),
        width="tiles",
    )
