"""Render the front page, with the answer of every study that has a report."""

from tabstudy.core import paths
from tabstudy.pipeline.stage import StageContext
from tabstudy.report.document import REPORT_FILENAME, Report
from tabstudy.report.pages import render_index_page


def main(context: StageContext) -> None:
    directories = [context.repository / paths.DIAGNOSTICS / n for n in context.settings.studies]
    reports = [
        Report.load(directory)
        for directory in directories
        if (directory / REPORT_FILENAME).is_file()
    ]
    context.write_text(paths.INDEX_PAGE, render_index_page(reports))
