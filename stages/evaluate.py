"""Blend, calibrate and score a study's predictions, and choose its champion."""

from tabstudy.core import filesystem, paths
from tabstudy.core.predictions import Predictions
from tabstudy.core.runs import Run
from tabstudy.core.spreadsheets import write_csv
from tabstudy.core.table import Table
from tabstudy.evaluation.curves import build_plot_tables
from tabstudy.evaluation.entries import evaluate_study
from tabstudy.evaluation.scoring import list_custom_metric_columns
from tabstudy.pipeline.records import arrange_lock_files
from tabstudy.pipeline.stage import StageContext


def main(context: StageContext, study_name: str) -> None:
    study = context.settings.get_study(study_name)
    prepared_directory = context.repository / paths.PREPARED / study_name
    runs_directory = context.repository / paths.RUNS / study_name
    table = Table.load(prepared_directory / paths.TABLE, list_custom_metric_columns(study.task))
    summary = filesystem.read_json(prepared_directory / paths.SUMMARY)
    runs = {name: Run.load(runs_directory / name) for name in study.models}
    predictions = Predictions.load_all({n: runs_directory / n / paths.PREDICTIONS for n in runs})

    result = evaluate_study(study, table, runs, predictions, context.evaluation_cache)
    metric_files = {name: entry.figures for name, entry in result.entries.items()}
    metric_files[paths.CHAMPION] = {
        "model": result.champion,
        "source": summary["dataset"]["source"],
        "rows": {split: summary["rows"][split] for split in ("train", "test")},
        **result.entries[result.champion].scores,
    }
    plots = build_plot_tables(result.scored[result.champion].test, study.classes)

    with context.write_directory(paths.EVALUATED / study_name) as output_directory:
        result.save(output_directory)
    with context.write_directory(paths.PLOTS / study_name) as output_directory:
        for name, points in plots.items():
            (output_directory / name).mkdir()
            with (output_directory / name / "champion.csv").open("wb") as file:
                write_csv(points.round(5).assign(plot=name), file)  # see plots.vl.json
    with context.write_directory(paths.METRICS / study_name) as output_directory:
        for name, content in metric_files.items():
            filesystem.write_json(output_directory / f"{name}.json", content)
    arrange_lock_files(context.repository, context.params)  # so that branches merge cleanly
