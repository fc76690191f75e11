"""Fit a study's champion on all the labelled rows, and save it."""

from tabstudy.core import filesystem, paths
from tabstudy.core.predictions import Predictions
from tabstudy.core.summary import Summary
from tabstudy.core.table import Table
from tabstudy.evaluation.entries import Entry
from tabstudy.pipeline.stage import StageContext
from tabstudy.serving import final_model
from tabstudy.serving.preparation import save_past


def main(context: StageContext, study_name: str) -> None:
    repository, study = context.repository, context.settings.get_study(study_name)
    prepared_directory = repository / paths.PREPARED / study_name
    champion_directory = repository / paths.EVALUATED / study_name / paths.CHAMPION
    table = Table.load(prepared_directory / paths.TABLE)
    summary = Summary.model_validate(filesystem.read_json(prepared_directory / paths.SUMMARY))
    entry = Entry.load(champion_directory)
    predictions = Predictions.load(champion_directory / paths.PREDICTIONS)

    if study.fits_all_rows:
        fitted_table = table
        predictor = final_model.refit_predictor(entry, table, context.executor, context.step_cache)
    else:
        fitted_table = table.train
        predictor = final_model.assemble_predictor(
            entry, repository / paths.RUNS / study_name, table
        )

    with context.write_directory(paths.MODELS / study_name) as output_directory:
        final_model.save_model(
            output_directory,
            study_name,
            entry,
            predictor,
            fitted_table,
            table,
            predictions,
            summary,
            repository.root,
            context.executor,
        )
        save_past(output_directory, summary, prepared_directory)
