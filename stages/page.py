"""Render a study's report as a page, with the CSV tables that it links to."""

import shutil

from tabstudy.core import paths
from tabstudy.pipeline.stage import StageContext
from tabstudy.report.document import TABLES_DIRECTORY, Report
from tabstudy.report.pages import render_study_page


def main(context: StageContext, study_name: str) -> None:
    diagnostics_directory = context.repository / paths.DIAGNOSTICS / study_name
    html = render_study_page(Report.load(diagnostics_directory))

    with context.write_directory(paths.TABLES / study_name) as output_directory:
        shutil.copytree(
            diagnostics_directory / TABLES_DIRECTORY, output_directory, dirs_exist_ok=True
        )
    context.write_text(paths.REPORTS / f"{study_name}.html", html)
