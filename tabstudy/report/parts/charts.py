"""Build Plotly traces, their tooltips, and charts."""

import html
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from tabstudy.report.document import Chart, LegendEntry
from tabstudy.report.parts.colours import ACCENT, GREY

Trace = dict[str, Any]
Colour = str | list[str]
PERCENT_AXIS = {"tickformat": ".1~%"}
_TOOLTIP_LINE_LENGTH = 32  # in characters; fits a chart on a phone


def format_tooltip(heading: object, values: Mapping[str, str]) -> str:
    """Return a tooltip of named values. Text is escaped, because Plotly interprets HTML in it."""

    def wrap_and_escape(text: str) -> str:
        wrapped = textwrap.wrap(text, _TOOLTIP_LINE_LENGTH, max_lines=5, placeholder="…")
        return "<br>".join(html.escape(line, quote=False) for line in wrapped)

    value_lines = [wrap_and_escape(f"{name}: {value}") for name, value in values.items()]
    return "<br>".join([f"<b>{wrap_and_escape(str(heading))}</b>", *value_lines])


def to_json_values(values: Iterable[Any]) -> list[Any]:
    """Return JSON-serializable values: floats with 9 significant digits, and None if missing."""
    return [_to_json_value(value) for value in values]


def _to_json_value(value: Any) -> str | float | None:
    if isinstance(value, str):
        return value
    return None if pd.isna(value) else float(f"{value:.9g}")


def _build_trace(
    trace_type: str, x: Iterable[Any], y: Iterable[Any], tooltips: Sequence[str]
) -> Trace:
    hover = (
        {"hovertext": list(tooltips), "hoverinfo": "text"} if tooltips else {"hoverinfo": "skip"}
    )
    return {"type": trace_type, "x": to_json_values(x), "y": to_json_values(y), **hover}


def build_horizontal_bars(
    labels: Iterable[str],
    lengths: Iterable[float],
    tooltips: Sequence[str],
    colour: Colour = ACCENT,
) -> Trace:
    return _build_trace("bar", lengths, labels, tooltips) | {
        "orientation": "h",
        "marker": {"color": colour},
    }


def build_vertical_bars(
    x: Iterable[float], y: Iterable[float], tooltips: Sequence[str], colour: Colour = ACCENT
) -> Trace:
    return _build_trace("bar", x, y, tooltips) | {"marker": {"color": colour}}


def build_line(
    x: Iterable[float],
    y: Iterable[float],
    tooltips: Sequence[str],
    colour: str = ACCENT,
    show_markers: bool = False,
    **style: Any,
) -> Trace:
    return _build_trace("scatter", x, y, tooltips) | {
        "mode": "lines+markers" if show_markers else "lines",
        "line": {"color": colour, "width": 2, **style},
    }


def build_diagonal() -> Trace:
    """Return the dotted reference line y = x on [0, 1]."""
    return build_line([0, 1], [0, 1], [], GREY, dash="dot", width=1)


def build_scatter(
    x: Iterable[float],
    y: Iterable[Any],
    tooltips: Sequence[str],
    colour: Colour = ACCENT,
    **style: Any,
) -> Trace:
    marker = {"color": colour, "size": 9, **style}
    return _build_trace("scatter", x, y, tooltips) | {"mode": "markers", "marker": marker}


def add_error_bars(trace: Trace, axis: str, low: Iterable[float], high: Iterable[float]) -> Trace:
    """Return `trace` with error bars from `low` to `high` along `axis` ("x" or "y")."""
    centre = np.array(trace[axis], dtype=float)
    extents = {
        "array": to_json_values(np.array(high) - centre),
        "arrayminus": to_json_values(centre - np.array(low)),
    }
    style = {"type": "data", "width": 0, "thickness": 1.5, "color": GREY}
    return trace | {f"error_{axis}": extents | style}


def build_legend(colours: Mapping[str, str]) -> list[LegendEntry]:
    return [LegendEntry(name=name, colour=colour) for name, colour in colours.items()]


def build_chart(
    traces: Sequence[Trace],
    x: str = "",
    y: str = "",
    *,
    height: int = 280,
    legend: Sequence[LegendEntry] = (),
    caption: str = "",
    finding: str = "",
    **layout: Any,
) -> Chart:
    """Combine traces into a chart. Later traces are drawn on top.

    Args:
        traces: The traces. If their y values are strings, each distinct label gets a row, and the
            number of rows overrides `height`.
        x: The title of the x axis.
        y: The title of the y axis.
        height: The height in pixels.
        legend: The legend's entries.
        caption: The heading above the chart.
        finding: The sentence under the caption.
        **layout: Plotly layout attributes.
    """
    labels = (value for trace in traces for value in trace["y"] if isinstance(value, str))
    row_indices = {label: index for index, label in enumerate(dict.fromkeys(labels))}
    if row_indices:
        traces = [trace | {"y": [row_indices[label] for label in trace["y"]]} for trace in traces]
        may_wrap = max(map(len, row_indices)) > 14
        height = max(110, 36 + len(row_indices) * (32 if may_wrap else 24))
    for axis in "xy":
        magnitudes = [
            abs(coordinate)
            for trace in traces
            for coordinate in trace[axis]
            if isinstance(coordinate, float)
        ]
        if max(magnitudes, default=1) < 1:  # otherwise Plotly formats 0.00002 as 20µ
            layout[f"{axis}axis"] = {"exponentformat": "none"} | layout.get(f"{axis}axis", {})
    return Chart(
        traces=list(traces),
        layout=layout,
        height=height,
        rows=list(row_indices),
        x=x,
        y=y,
        legend=list(legend),
        caption=caption,
        finding=finding,
    )


def convert_axis_values(values: pd.Series, is_date: bool) -> tuple[pd.Series, dict[str, str]]:
    """Return the values and their axis settings. Dates go from days to Plotly's milliseconds."""
    return (values * 86_400_000, {"type": "date"}) if is_date else (values, {})
