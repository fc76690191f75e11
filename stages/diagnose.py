"""Compute the findings, charts and tables of a study's report."""

from tabstudy.core import filesystem, paths
from tabstudy.core.summary import Summary
from tabstudy.core.table import Table
from tabstudy.pipeline.stage import StageContext
from tabstudy.report import contents
from tabstudy.report.parts.inputs import ReportInputs, load_evaluation
from tabstudy.serving.manifest import Manifest


def main(context: StageContext, study_name: str) -> None:
    repository = context.repository
    prepared_directory = repository / paths.PREPARED / study_name
    inputs = ReportInputs(
        study_name,
        context.settings.get_study(study_name),
        Table.load(prepared_directory / paths.TABLE),
        Summary.model_validate(filesystem.read_json(prepared_directory / paths.SUMMARY)),
        load_evaluation(repository / paths.EVALUATED / study_name),
        repository / paths.RUNS / study_name,
        Manifest.load(repository / paths.MODELS / study_name).coverage,
    )

    report = contents.build_report(inputs)

    with context.write_directory(paths.DIAGNOSTICS / study_name) as output_directory:
        contents.save_report(report, output_directory)
