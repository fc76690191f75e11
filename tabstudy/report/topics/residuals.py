"""The residuals of a regression, and the coverage of its prediction intervals."""

from collections.abc import Iterator

import pandas as pd

from tabstudy.evaluation import curves
from tabstudy.report.document import Panel
from tabstudy.report.parts import charts
from tabstudy.report.parts.formatting import format_number, format_percent, format_range
from tabstudy.report.parts.frames import build_grid, get_top_row
from tabstudy.report.parts.inputs import ReportInputs


def build_panels(inputs: ReportInputs) -> Iterator[Panel]:
    if not inputs.classes:
        yield _build_residuals_panel(inputs)
    if inputs.coverage:
        yield _build_coverage_panel(inputs)


def _build_residuals_panel(inputs: ReportInputs) -> Panel:
    champion = inputs.champion
    table = curves.tabulate_residuals(inputs.test_outcomes[champion])
    widest = get_top_row(table, table["high"] - table["low"])
    reference = widest["high"] - widest["low"]
    range_text = format_range(widest["low"], widest["high"], reference, sign=True)
    tooltips = [
        charts.format_tooltip(
            f"predicted: {format_number(row.predicted)}",
            {
                "mean error": format_number(row.residual, reference, sign=True),
                "middle 90%": format_range(row.low, row.high, reference, sign=True),
                "rows": f"{row.rows:,}",
            },
        )
        for row in table.itertuples()
    ]
    scatter = charts.build_scatter(
        table["predicted"], table["residual"], tooltips, inputs.get_colour(champion), size=7
    )
    trace = charts.add_error_bars(scatter, "y", table["low"], table["high"])
    return Panel(
        name="residuals",
        title="Residuals",
        finding=f"{champion}'s errors are widest where it predicts about "
        f"{format_number(widest['predicted'])}: 90% of them lie from {range_text}."
        if len(table) > 1
        else f"90% of {champion}'s errors lie from {range_text}.",
        table=table,
        charts=[charts.build_chart([trace], "predicted", "actual less predicted")],
        note="The mean and the middle 90% of the test rows' errors, in bands of the prediction.",
        width="half",
    )


def _build_coverage_panel(inputs: ReportInputs) -> Panel:
    levels = sorted((float(level), coverage) for level, coverage in inputs.coverage.items())
    table = pd.DataFrame(levels, columns=["level", "covered"])
    nearest_to_90 = get_top_row(table, (table["level"] - 0.9).abs(), ascending=True)
    rows = [(f"{level:.0%}", format_percent(coverage)) for level, coverage in table.to_numpy()]
    return Panel(
        name="intervals",
        title="Prediction intervals",
        finding=f"{nearest_to_90['level']:.0%} intervals hold the true value for "
        f"{format_percent(nearest_to_90['covered'])} of the test rows.",
        table=table,
        grids=[build_grid(["interval asked for", "test rows that it holds"], rows)],
        note="These are what tabstudy predict --interval gives. They are learnt from out-of-fold "
        "errors, and measured here with the fit that never saw the test rows. For a champion that "
        "was then fitted on all rows, the coverage is approximate.",
        width="half",
    )
