"""Render reports as self-contained HTML pages."""

from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

import jinja2

from tabstudy.report.document import Report

_templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render_study_page(report: Report) -> str:
    """Return the HTML page of one study."""
    # Plotly is inlined, so that the page is a single file that needs no network.
    plotly = files("plotly").joinpath("package_data/plotly.min.js").read_text("utf-8")
    return _templates.get_template("study.html").render(
        answer=report.answer, sections=report.sections, plotly=plotly
    )


def render_index_page(reports: Sequence[Report]) -> str:
    """Return the HTML page that lists the answer and the timings of each study."""
    return _templates.get_template("index.html").render(reports=reports)
