"""Define the order of a report's topics, and build and save the report."""

from pathlib import Path

from tabstudy.core.spreadsheets import write_csv
from tabstudy.core.threads import limit_native_threads
from tabstudy.report.document import TABLES_DIRECTORY, TIMINGS_PANEL, Report
from tabstudy.report.parts.inputs import ReportInputs
from tabstudy.report.topics import (
    answer,
    blend,
    calibration,
    classes,
    cleaning,
    clusters,
    coefficients,
    columns,
    costs,
    folds,
    lags,
    novelty,
    overlap,
    permutation,
    refits,
    residuals,
    rows,
    scorecard,
    search,
    strength,
    subgroups,
    target,
    thresholds,
    trees,
)

# A topic that does not apply to a study yields no panel.
SECTIONS = {
    "Models": [scorecard, blend, lags, folds, refits, search],
    "Errors": [classes, costs, thresholds, calibration, residuals, novelty, subgroups],
    "Why": [permutation, coefficients, trees],
    "All rows read": [rows, cleaning],
    "Training rows": [target, strength, overlap, columns],
    "Clusters": [clusters],
}


def build_report(inputs: ReportInputs) -> Report:
    """Build the summary (`Report.answer`) and every applicable panel of one study."""
    limit_native_threads()
    # `build_answer` has the highest peak memory, so it runs before any model is loaded.
    summary_answer = answer.build_answer(inputs)
    sections = {
        title: [panel for topic in topics for panel in topic.build_panels(inputs)]
        for title, topics in SECTIONS.items()
    }
    timings = next((panel for panel in sections["Models"] if panel.name == TIMINGS_PANEL), None)
    sections["Models"] = [panel for panel in sections["Models"] if panel is not timings]
    return Report(
        answer=summary_answer,
        sections={title: panels for title, panels in sections.items() if panels},
        timings=timings,
    )


def save_report(report: Report, directory: Path) -> None:
    """Write the report as JSON, and each panel's table as CSV, to an existing directory."""
    report.save(directory)
    (directory / TABLES_DIRECTORY).mkdir()
    for panels in report.sections.values():
        for panel in panels:
            with (directory / TABLES_DIRECTORY / f"{panel.name}.csv").open("wb") as file:
                write_csv(panel.table, file, missing_text="undefined")
