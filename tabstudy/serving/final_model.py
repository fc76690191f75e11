"""Build the champion's predictor, and write the self-contained model directory."""

import sys
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path

import numpy as np
from joblib import Memory, cpu_count

from tabstudy.core import custom, filesystem, paths
from tabstudy.core.predictions import Predictions
from tabstudy.core.runs import Recipe, Run
from tabstudy.core.summary import Summary
from tabstudy.core.table import PAST_FILE_NAME, Table
from tabstudy.evaluation.entries import Entry
from tabstudy.evaluation.last_value import LastValue
from tabstudy.features.step import get_column_type
from tabstudy.modeling import serialization
from tabstudy.modeling.combined import Blend, Calibrated
from tabstudy.modeling.executors import THREAD_EXECUTOR, Executor
from tabstudy.modeling.predictor import Predictor
from tabstudy.modeling.row_values import clear_per_row_attributes, find_disclosures
from tabstudy.modeling.single import fit_model
from tabstudy.serving import explanations, intervals, reference
from tabstudy.serving.manifest import Manifest, RowValues, SavedDecision
from tabstudy.serving.preparation import Preparation

REQUIREMENTS = "requirements.txt"
# What `tabstudy.load` imports, besides a model's own libraries.
_SCORING_DEPENDENCIES = (
    *("chardet", "clevercsv", "joblib", "numpy", "pandas", "pyarrow", "pydantic"),
    *("python-calamine", "python-dateutil", "scikit-learn", "scipy", "skops", "threadpoolctl"),
)
_ALWAYS_RECORDED = {"python", "tabstudy", "numpy", "pandas", "scipy", "sklearn", "skops"}
_DISTRIBUTIONS = {"sklearn": ["scikit-learn"], "xgboost": ["xgboost-cpu", "xgboost"]}


def assemble_predictor(entry: Entry, runs_directory: Path, table: Table) -> Predictor:
    """Assemble an entry's predictor from its trained runs, which have not seen the test rows."""
    trained = {name: load_run(runs_directory / name, run) for name, run in entry.runs.items()}
    return _combine_members(entry, trained, table, table.build_test_split()[0])


def load_run(directory: Path, run: Run) -> Predictor:
    """Load a run's predictor. The study's settings named its libraries, so they are trusted."""
    libraries = set(run.versions) - _ALWAYS_RECORDED
    return serialization.load_model_file(
        directory / paths.MODEL, run.sha256, trust=sorted(libraries)
    )


def refit_predictor(
    entry: Entry, table: Table, executor: Executor = THREAD_EXECUTOR, cache: Memory | None = None
) -> Predictor:
    """Refit an entry's members on all rows of `table`, and return their combined predictor."""
    # Blending averages out variance, so a member with a small weight gains from more rounds.
    recipes = [run.scale_rounds(2 - entry.weights[name]) for name, run in entry.runs.items()]
    max_workers = len(recipes)
    if table.is_large:  # each fit has 1.5 times the rows of a fold's
        max_workers = max(cpu_count() // 2, 1)
    with executor.open_workers(
        _fit_member, (table, cache), recipes, max_workers, table.is_large
    ) as run:
        trained = dict(zip(entry.runs, run(recipes), strict=True))
    return _combine_members(entry, trained, table, np.arange(len(table)))


def _fit_member(shared: tuple[Table, Memory | None], recipe: Recipe) -> Predictor:
    table, cache = shared
    return fit_model(table, recipe, cache=cache).predictor


def _combine_members(
    entry: Entry, trained: Mapping[str, Predictor], table: Table, train_indices: np.ndarray
) -> Predictor:
    members = [
        trained.get(n) or LastValue.fit(table.select_rows(train_indices)) for n in entry.weights
    ]
    is_single_model = list(entry.weights) == [entry.name]
    predictor = members[0] if is_single_model else Blend(members, list(entry.weights.values()))
    if entry.calibration is None:
        return predictor
    return Calibrated(predictor, entry.calibration.slope, entry.calibration.offsets)


def save_model(
    directory: Path,
    study: str,
    entry: Entry,
    predictor: Predictor,
    train_table: Table,
    table: Table,
    predictions: Predictions,
    summary: Summary,
    repository_root: Path,
    executor: Executor = THREAD_EXECUTOR,
) -> None:
    """Write a model directory: the predictor, manifest, requirements and monitoring reference.

    Args:
        directory: The output directory.
        study: The study's name.
        entry: The evaluated model.
        predictor: The entry's fitted predictor. Its per-row attributes are cleared.
        train_table: The rows that `predictor` was fitted on.
        table: All rows of the study.
        predictions: The entry's out-of-fold and test predictions.
        summary: How the table was prepared.
        repository_root: The directory that holds `custom/`.
        executor: Runs the fits of the intervals' scale model.
    """
    fitted_intervals = (
        None
        if table.classes
        else intervals.fit_intervals(table, predictions, predictor.inputs, executor)
    )
    clear_per_row_attributes(predictor)
    content = {
        "predictor": predictor,
        "error_size": fitted_intervals.scale_model if fitted_intervals else None,
    }
    packages = serialization.save_model(content, directory / paths.MODEL)
    if custom.PACKAGE in packages:
        custom.write_files(custom.read_files(repository_root), directory)
    threshold, preparation = entry.decision.threshold, Preparation.from_summary(summary)
    manifest = Manifest(
        study=study,
        model=entry.name,
        source=summary.dataset.source,
        target=summary.problem.target,
        classes=table.classes,
        scores=entry.scores,
        decision=SavedDecision(
            factors=entry.decision.compute_factors(table.classes),
            threshold=threshold if isinstance(threshold, float) else None,
        ),
        rows=len(train_table),
        members={
            name: _describe_member(weight, entry.runs.get(name))
            for name, weight in entry.weights.items()
        },
        versions=serialization.collect_versions(set(packages) - {custom.PACKAGE}),
        custom_code=custom.PACKAGE in packages,
        sha256=filesystem.compute_checksum(directory / paths.MODEL),
        errors=list(fitted_intervals.errors) if fitted_intervals else [],
        error_count=fitted_intervals.error_count if fitted_intervals else None,
        is_positive=fitted_intervals is not None and fitted_intervals.is_positive,
        coverage=intervals.measure_coverage(fitted_intervals, table, predictions)
        if fitted_intervals
        else {},
        typical=explanations.compute_typical_values(train_table, predictor.inputs),
        single_row_values=_describe_row_values(predictor, table, summary),
        preparation=preparation,
    )
    filesystem.write_json(directory / paths.METADATA, manifest.model_dump())
    filesystem.write_text(directory / REQUIREMENTS, _format_requirements(packages))
    reference.save_reference(directory, predictor, train_table, preparation, predictions)


def _describe_row_values(predictor: Predictor, table: Table, summary: Summary) -> RowValues:
    """List the parts of the saved model that store values of single rows."""
    disclosures = set(find_disclosures(predictor))
    if summary.problem.lags is not None:
        disclosures.add(
            ("targets", f"{PAST_FILE_NAME} stores each row's target, period and series digest.")
        )
    for name in set(table.history) & set(predictor.inputs):
        if get_column_type(table.features[name]) == "text":
            sentence = f'"{name}" repeats a text in later rows, so its rare words may be stored.'
            disclosures.add(("features", sentence))
    return RowValues(
        features=sorted(sentence for kind, sentence in disclosures if kind == "features"),
        targets=sorted(sentence for kind, sentence in disclosures if kind == "targets"),
    )


def _describe_member(weight: float, run: Run | None) -> dict[str, object]:
    settings = run.model_dump(include={"model", "steps"}) if run else {}
    return {"weight": round(weight, 4), **settings}


def _format_requirements(packages: list[str]) -> str:
    """Return a requirements.txt that pins the scoring dependencies and `packages`."""
    names = set(_SCORING_DEPENDENCIES)
    for package in set(packages) - sys.stdlib_module_names - {"tabstudy", custom.PACKAGE}:
        installed = [
            n for n in _DISTRIBUTIONS.get(package, [package]) if any(metadata.distributions(name=n))
        ]
        names.update(installed or metadata.packages_distributions().get(package, []))
    lines = [f"{name}=={metadata.version(name)}\n" for name in sorted(names)]
    return "".join(["# Install these, and then tabstudy with --no-deps.\n", *lines])
