"""The data model of a report, from the diagnose stage to the pages. No text is HTML."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, Field

from tabstudy.core import filesystem

TABLES_DIRECTORY = "tables"  # the subdirectory of the panels' CSV files
REPORT_FILENAME = "report.json"
# Timings are not deterministic. To keep reports/dvc.lock stable, DVC ignores their file, and they
# appear only on the index page, which has no checksum.
TIMINGS_PANEL = "timings"


class LegendEntry(BaseModel):
    """An entry of a legend."""

    name: str
    colour: str
    symbol: str = "■"


class Chart(BaseModel):
    """A Plotly figure. The page renders its titles and legend as HTML, so that they wrap."""

    traces: list[dict[str, Any]]
    layout: dict[str, Any]
    height: int
    rows: list[str]  # the labels of a categorical y axis, from top to bottom
    x: str
    y: str
    legend: list[LegendEntry]
    caption: str
    finding: str


class Cell(BaseModel):
    """One cell of a `Grid`."""

    text: str
    detail: str = ""  # in small print under the text
    tip: str = ""
    shade: float | None = None  # from -1 to 1, in a heatmap


class Grid(BaseModel):
    """A table as the page shows it. The first cell of each row is its heading."""

    header: list[str]
    rows: list[list[Cell]]
    kind: Literal["figures", "words", "heatmap"] = "figures"
    caption: str = ""
    finding: str = ""
    across: str = ""  # the title of the horizontal axis of a heatmap
    folded: bool = False  # collapsed until its caption is clicked


class TreeNode(BaseModel):
    """A node of a tree, with the condition that leads to it."""

    condition: str
    outcome: str
    branches: list[TreeNode] = []


class Panel(BaseModel):
    """One result with its sentence and figures. `table` is its data, saved as `name`.csv."""

    name: str
    title: str
    finding: str
    table: Any = Field(default=None, exclude=True)
    charts: list[Chart] = []
    grids: list[Grid] = []
    tree: TreeNode | None = None
    terms: dict[str, str] = {}  # a description of each derived column that it mentions
    note: str = ""
    # "pairs" has two charts in each row, and "tiles" has many small charts.
    width: Literal["half", "full", "pairs", "tiles"] = "full"


class Card(BaseModel):
    """One headline result at the top of a page."""

    label: str
    headline: str
    text: str
    caution: bool = False


class Reason(BaseModel):
    """A line on how the study was set up, and why."""

    label: str
    text: str
    caution: bool = False


class Answer(BaseModel):
    """The top of a study's page, and its entry on the front page."""

    study: str
    question: str
    is_sample: bool
    cards: list[Card]
    scores: Grid
    reasons: list[Reason]


class Report(BaseModel):
    """The answer of a study, and its panels by section title."""

    answer: Answer
    sections: dict[str, list[Panel]]
    timings: Panel | None = Field(default=None, exclude=True)

    def save(self, directory: Path) -> None:
        filesystem.write_text(directory / REPORT_FILENAME, self.model_dump_json())
        if self.timings is not None:
            filesystem.write_text(
                directory / f"{TIMINGS_PANEL}.json", self.timings.model_dump_json()
            )

    @classmethod
    def load(cls, directory: Path) -> Self:
        report = cls.model_validate_json((directory / REPORT_FILENAME).read_bytes())
        if (timings := directory / f"{TIMINGS_PANEL}.json").exists():
            report.timings = Panel.model_validate_json(timings.read_bytes())
        return report
