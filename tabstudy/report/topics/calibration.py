"""The reliability diagram of the champion's probabilities."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from tabstudy.evaluation import curves
from tabstudy.evaluation.outcome import Outcome
from tabstudy.evaluation.sampling_design import SamplingDesign
from tabstudy.report.document import Panel
from tabstudy.report.parts import charts, uncertainty
from tabstudy.report.parts.formatting import format_percent, join_sentences
from tabstudy.report.parts.frames import get_top_row
from tabstudy.report.parts.inputs import ReportInputs


def compute_reliability_table(test: Outcome, design: SamplingDesign) -> pd.DataFrame:
    """Return the observed frequency and its 95% interval in each probability bin of width 0.1."""
    rows = curves.tabulate_probabilities(test)
    records = [
        (
            np.average(part["predicted"], weights=part["weight"]),
            *uncertainty.estimate_rate(
                part["observed"].to_numpy(),
                design.take(part["row"].to_numpy()),
                part["weight"].to_numpy(),
            ),
            len(part),
            part["weight"].sum() / rows["weight"].sum(),
        )
        for _, part in rows.groupby("tenth")
    ]
    return pd.DataFrame(records, columns=["predicted", "observed", "low", "high", "rows", "share"])


def describe_calibration(champion: str, table: pd.DataFrame) -> str:
    """State the expected calibration error, and the largest significant error of a bin."""
    absolute_errors = (table["observed"] - table["predicted"]).abs()
    is_significant = ~table["predicted"].between(table["low"] - 1e-9, table["high"] + 1e-9)
    detail = "In every band, chance could account for the gap"
    if is_significant.any():
        worst = get_top_row(table[is_significant], absolute_errors[is_significant])
        detail = (
            f"The widest clear gap is where it says {format_percent(worst['predicted'])}, and "
            f"{format_percent(worst['observed'])} come true"
        )
    mean_error_points = 100 * absolute_errors @ table["share"]
    return join_sentences(
        f"{champion}'s probabilities are off by {mean_error_points:.1f} points on average", detail
    )


def build_panels(inputs: ReportInputs) -> Iterator[Panel]:
    champion = inputs.champion
    if inputs.test_outcomes[champion].output != "probability":
        return
    table = compute_reliability_table(inputs.test_outcomes[champion], inputs.test_design)
    tooltips = [
        charts.format_tooltip(
            f"predicted: {format_percent(row.predicted)}",
            {
                "came true": format_percent(row.observed),
                "95% interval": f"{format_percent(row.low)} to {format_percent(row.high)}",
                "predictions": f"{row.rows:,}",
            },
        )
        for row in table.itertuples()
    ]
    colour = inputs.get_colour(champion)
    line = charts.build_line(
        table["predicted"], table["observed"], tooltips, colour, show_markers=True
    )
    traces = [
        charts.build_diagonal(),
        charts.add_error_bars(line, "y", table["low"], table["high"]),
    ]
    axis = charts.PERCENT_AXIS | {"range": [-0.03, 1.03]}
    labels = "predicted probability", "share that came true"
    yield Panel(
        name="calibration",
        title="Calibration",
        finding=describe_calibration(champion, table),
        table=table,
        charts=[charts.build_chart(traces, *labels, height=340, xaxis=axis, yaxis=axis)],
        note=join_sentences(
            "They were calibrated on out-of-fold scores"
            if inputs.entries[champion].calibration
            else "They are used as they are, without calibration",
            "Every class's probabilities are pooled" if len(inputs.classes) > 2 else "",
            "Whiskers are 95% intervals, on the test rows",
        ),
        width="half",
    )
