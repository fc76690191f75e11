"""Clean, split and audit a study's table."""

from tabstudy.core import filesystem, paths
from tabstudy.io import sources
from tabstudy.parsing.datasets import read_dataset
from tabstudy.pipeline.stage import StageContext
from tabstudy.preparation.audit import checks
from tabstudy.preparation.tables import prepare_table


def main(context: StageContext, study_name: str) -> None:
    study = context.settings.get_study(study_name)
    dataset = context.settings.datasets[study.dataset]
    raw_directory = context.repository / paths.RAW / study.dataset
    sources.verify_raw_files(raw_directory)

    table, summary = prepare_table(
        read_dataset(study.dataset, dataset, raw_directory), dataset, study
    )
    checks.enforce_audit(study_name, study, summary.audit)

    with context.write_directory(paths.PREPARED / study_name) as output_directory:
        table.save(output_directory / paths.TABLE)
        filesystem.write_json(output_directory / paths.SUMMARY, summary.model_dump())
    row_counts = ", ".join(
        f"{count:,} {kind.replace('_', ' ')}" for kind, count in summary.rows.items() if count
    )
    print(f"{study_name} ({dataset.source}), rows: {row_counts}")
    for column, changes in summary.changes.items():
        if changes.unreadable:
            print(f'  "{column}": {changes.unreadable:,} unreadable cells are now missing')
