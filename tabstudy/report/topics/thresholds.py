"""ROC and precision-recall curves, with the operating point of the decision rule."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from tabstudy.evaluation import curves
from tabstudy.evaluation.outcome import Outcome
from tabstudy.report.document import Panel
from tabstudy.report.parts import charts, colours
from tabstudy.report.parts.formatting import (
    format_number,
    format_percent,
    format_range,
    join_sentences,
)
from tabstudy.report.parts.frames import stack_frames
from tabstudy.report.parts.inputs import ReportInputs

_MAX_MODELS = 5
_MAX_CLASSES = 8
_AXIS_LABELS = {
    "false_positive_rate": "false-positive rate",
    "recall": "recall",
    "precision": "precision",
}
# A panel's name, its title, its axes, and the metric that is the area under its curves.
_CURVE_TYPES = [
    ("roc", "ROC curves", "false_positive_rate", "recall", "roc_auc"),
    ("precision_recall", "Precision and recall", "recall", "precision", "average_precision"),
]


def compute_curve(test: Outcome, class_index: int) -> pd.DataFrame:
    """Return the one-vs-rest curve of a class, followed by the decision's operating point."""
    is_positive = test.truth == class_index
    points = curves.compute_threshold_rates(is_positive, test.scores[:, class_index], test.weights)
    decision = curves.compute_decision_rates(is_positive, test.decided == class_index, test.weights)
    return stack_frames({"curve": points, "decision": decision}, "point")


def build_panels(inputs: ReportInputs) -> Iterator[Panel]:
    test = inputs.test_outcomes[inputs.champion]
    if not inputs.classes or np.ptp(test.truth) == 0:
        return
    if len(inputs.classes) == 2:
        key, models = "model", inputs.plotted_models[:_MAX_MODELS]
        parts = {name: compute_curve(inputs.test_outcomes[name], 1) for name in models}
        palette = dict(zip(parts, inputs.get_colours(parts), strict=True))
    else:
        frequent_classes = sorted(pd.Series(test.truth).value_counts().index[:_MAX_CLASSES])
        key, parts = (
            "class",
            {inputs.classes[index]: compute_curve(test, index) for index in frequent_classes},
        )
        palette = colours.assign_class_colours(parts)

    for name, title, x, y, metric in _CURVE_TYPES:
        shown = {curve_name: part[["point", x, y]].dropna() for curve_name, part in parts.items()}
        traces = [charts.build_diagonal()] if name == "roc" else []
        # The first curve is drawn last, on top.
        for curve_name, part in reversed(shown.items()):
            is_competitor = key == "model" and curve_name != inputs.champion
            traces += _build_traces(
                curve_name, part, x, y, palette[curve_name], 1.2 if is_competitor else 2.5
            )
        axis = charts.PERCENT_AXIS | {"range": [-0.03, 1.03]}
        chart = charts.build_chart(
            traces,
            _AXIS_LABELS[x],
            _AXIS_LABELS[y],
            height=340,
            legend=charts.build_legend(palette),
            xaxis=axis,
            yaxis=axis,
        )
        yield Panel(
            name=name,
            title=title,
            finding=_describe_curve(inputs, metric, shown, x, y),
            table=stack_frames(shown, key),
            charts=[chart],
            note=join_sentences(
                _describe_plotted_classes(inputs, len(parts)), "A dot is the decision in use"
            ),
            width="half",
        )


def _build_traces(
    name: str, part: pd.DataFrame, x: str, y: str, colour: str, width: float
) -> list[charts.Trace]:
    def format_tooltips(heading: str, rows: pd.DataFrame) -> list[str]:
        return [
            charts.format_tooltip(
                heading,
                {
                    _AXIS_LABELS[y]: format_percent(y_value),
                    _AXIS_LABELS[x]: format_percent(x_value),
                },
            )
            for x_value, y_value in rows[[x, y]].to_numpy()
        ]

    curve, operating_point = part[part["point"] == "curve"], part[part["point"] == "decision"]
    outline = {"color": "white", "width": 1.5}
    return [
        charts.build_line(curve[x], curve[y], format_tooltips(name, curve), colour, width=width),
        charts.build_scatter(
            operating_point[x],
            operating_point[y],
            format_tooltips(f"{name}: its decision", operating_point),
            colour,
            size=11,
            line=outline,
        ),
    ]


def _describe_curve(
    inputs: ReportInputs, metric: str, shown: dict[str, pd.DataFrame], x: str, y: str
) -> str:
    champion, score = inputs.champion, inputs.estimates[inputs.champion, metric]
    score_text = f"{champion}'s {metric} is {format_number(score.value)}"
    if not np.isnan(score.interval[0]):
        score_text += f" ({format_range(*score.interval, score.value)})"
    if len(inputs.classes) > 2:
        return f"{score_text}, the mean of the areas under the classes' curves."
    decision = shown[champion][shown[champion]["point"] == "decision"]
    if decision.empty:
        return join_sentences(score_text, f"Its decision calls no row {inputs.classes[1]}")
    return join_sentences(
        score_text,
        f"Its decision has a {_AXIS_LABELS[y]} of {format_percent(decision[y].iloc[0])} at a "
        f"{_AXIS_LABELS[x]} of {format_percent(decision[x].iloc[0])}",
    )


def _describe_plotted_classes(inputs: ReportInputs, plotted_count: int) -> str:
    if len(inputs.classes) == 2:
        return f"{inputs.classes[1]} is the positive class"
    if plotted_count < len(inputs.classes):
        return f"Each of the {plotted_count} commonest classes against the rest"
    return "Each class against the rest"
