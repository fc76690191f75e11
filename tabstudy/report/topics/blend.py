"""The members of the blend and their weights."""

from collections.abc import Iterator

import pandas as pd

from tabstudy.report.document import Panel
from tabstudy.report.parts import charts
from tabstudy.report.parts.formatting import (
    format_list,
    format_number,
    format_percent,
    join_sentences,
)
from tabstudy.report.parts.inputs import ReportInputs


def build_panels(inputs: ReportInputs) -> Iterator[Panel]:
    weights = inputs.blend_weights
    if not weights:
        return
    cv_scores = [inputs.get_cv_score(name) for name in weights]
    table = pd.DataFrame(
        {"model": list(weights), "weight": list(weights.values()), "cv": cv_scores}
    )
    tooltips = [
        charts.format_tooltip(
            name,
            {
                "weight": format_percent(weight),
                f"its own {inputs.metric_name}": format_number(cv_score),
            },
        )
        for name, weight, cv_score in table.to_numpy()
    ]
    bars = charts.build_horizontal_bars(
        table["model"], table["weight"], tooltips, inputs.get_colours(weights)
    )
    unused = [name for name in inputs.plotted_models if name in inputs.runs and name not in weights]
    members = format_list(f"{name} ({weight:.0%})" for name, weight in weights.items())
    yield Panel(
        name="blend",
        title="The blend",
        finding=join_sentences(
            f"The blend is a weighted mean of {members}"
            if len(weights) > 1
            else f"The blend is {table['model'].iloc[0]} alone",
            f"It gives no weight to {format_list(unused)}" if unused else "",
        ),
        table=table,
        charts=[charts.build_chart([bars], "weight", xaxis=charts.PERCENT_AXIS)]
        if len(table) > 1
        else [],
        note="The weights are learnt from out-of-fold scores. In cross-validation, each fold is "
        "scored with weights that were learnt without it.",
        width="half",
    )
