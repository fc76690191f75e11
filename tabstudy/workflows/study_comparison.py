"""Compare one study's results in two revisions, as a section of a review."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from tabstudy.config.diff import list_changed_models
from tabstudy.core import paths
from tabstudy.core.errors import TabstudyError
from tabstudy.core.markdown import format_code, format_score, format_table
from tabstudy.evaluation.metrics import build_metrics
from tabstudy.evaluation.scoring import ScoredPredictions
from tabstudy.evaluation.verdicts import compare_on_metrics
from tabstudy.workflows.leaderboard import MetricFiles
from tabstudy.workflows.metric_differences import find_differences, is_close_or_rounded
from tabstudy.workflows.revisions import NotReproducedError, Revision

_NOT_COMPARABLE = "not comparable"
_PAIRED_COLUMNS = (
    *("cv before", "cv after", "change (95% interval)", "verdict", "test before", "test after"),
)


@dataclass(frozen=True)
class StudyComparison:
    lines: list[str]  # Markdown. There are none if nothing changed.
    worse_metrics: list[str] = field(default_factory=list)  # of the champion
    missing_verdict: str = ""  # why a changed study has no verdict


class _NotComparableError(TabstudyError):
    """The two revisions' predictions are of different rows, targets or folds."""


def compare_study(name: str, before: Revision, after: Revision) -> StudyComparison:
    try:
        return _compare_results(name, before, after)
    except NotReproducedError as error:
        lines = [f"**not reproduced**: {format_code(str(error))}"]
        return StudyComparison(lines, missing_verdict="not reproduced")
    except _NotComparableError as error:
        lines = _format_unpaired(name, str(error), before.read_metrics(name), after)
        return StudyComparison(lines, missing_verdict=_NOT_COMPARABLE)


def _compare_results(name: str, before: Revision, after: Revision) -> StudyComparison:
    old_files, new_files = before.read_metrics(name), after.read_metrics(name)
    if not new_files:
        raise NotReproducedError("it has no metrics. Run `dvc repro`.")
    if name not in before.settings.studies or not old_files:
        reason = f"{format_code(before.label)} has no results for it"
        return StudyComparison(_format_unpaired(name, reason, {}, after))
    edited_models = list_changed_models(before.settings, after.settings, name)
    if old_files == new_files and not edited_models:
        return StudyComparison([])
    if not before.has_current_metrics(name):
        raise TabstudyError(
            f"The metrics of {name} in {before.label} are stale: its settings were not run."
        )
    _check_comparable(name, before, after)

    champions = old_files[paths.CHAMPION]["model"], new_files[paths.CHAMPION]["model"]
    model_pairs = {f"champion: {' → '.join(dict.fromkeys(champions))}": champions}
    for model in after.settings.studies[name].model_names:
        has_changed = model in old_files and (
            model in edited_models or old_files[model] != new_files[model]
        )
        if has_changed and (model, model) != champions:
            model_pairs[model] = model, model
    return _compare_pairs(name, model_pairs, before, after)


def _compare_pairs(
    name: str, model_pairs: Mapping[str, tuple[str, str]], before: Revision, after: Revision
) -> StudyComparison:
    """Test each pair of models in every metric. The first pair is the champions."""
    old_files, new_files = before.read_metrics(name), after.read_metrics(name)
    study = after.settings.studies[name]
    metrics, primary = (
        {key: build_metrics(study.task)[key] for key in study.metrics},
        study.metrics[0],
    )
    primary_rows, secondary_rows, notes, worse_metrics = [], [], [], []
    for index, (label, (old_model, new_model)) in enumerate(model_pairs.items()):
        is_champion = index == 0
        old = _load_verified_predictions(before, name, old_model)
        new = _load_verified_predictions(after, name, new_model)
        # Both are scored as the workspace scores: with its row weights and its metrics' columns.
        rows, forward = new.predictions.rows, new.predictions.forward
        old = replace(old, predictions=replace(old.predictions, rows=rows, forward=forward))
        comparisons = compare_on_metrics(old, new, metrics)
        if is_champion and all(each.verdict == _NOT_COMPARABLE for each in comparisons.values()):
            raise _NotComparableError(comparisons[primary].reason)
        for key, comparison in comparisons.items():
            cells = [format_score(side.compute_cv_score(metrics[key])) for side in (old, new)]
            cells += [comparison.change, f"**{comparison.verdict}**"]
            cells += [format_score(metrics[key](side.test)) for side in (old, new)]
            if key == primary:
                primary_rows.append([label, *cells])
            elif is_champion or comparison.verdict in ("better", "worse"):
                subject = "the champion" if is_champion else label
                secondary_rows.append([f"{format_code(key)} of {subject}", *cells])
            else:
                continue
            if comparison.reason:
                verdict = f"{comparison.verdict}: {comparison.reason}"
                notes.append(f"- {label}, {format_code(key)}: {verdict}.")
            if is_champion and comparison.verdict == "worse":
                worse_metrics.append(key)

    for model in sorted(new_files.keys() - old_files.keys()):
        cv, test = (format_score(new_files[model][split].get(primary)) for split in ("cv", "test"))
        primary_rows.append([model, "", cv, "", "added", "", test])
    removed_models = [model for model in old_files if model not in new_files]
    primary_rows += [[model, "", "", "", "removed", "", ""] for model in removed_models]
    if study.weight != before.settings.studies[name].weight:
        notes.append("- The row weights changed. Both sides are scored with the new ones.")

    lines = format_table([format_code(primary), *_PAIRED_COLUMNS], primary_rows)
    if secondary_rows:
        lines += ["", *format_table(["other metrics", *_PAIRED_COLUMNS], secondary_rows)]
    if notes:
        lines += ["", *notes]
    return StudyComparison(lines, worse_metrics)


def _load_verified_predictions(revision: Revision, name: str, model: str) -> ScoredPredictions:
    """Load a model's predictions. Raise unless they give the scores in its metric file."""
    scored, task = revision.load_predictions(name, model), revision.settings.studies[name].task
    # Custom metrics are left out, since their code may differ between the revisions.
    builtin_metrics = build_metrics(replace(task, metrics=()))
    actual = scored.compute_scores(
        replace(task, metrics=[k for k in task.metrics if k in builtin_metrics])
    )
    file = revision.read_metrics(name)[model]
    recorded = {split: {key: file[split].get(key) for key in actual[split]} for split in actual}
    if difference := next(find_differences(recorded, actual, is_close_or_rounded), None):
        raise TabstudyError(
            f"The metrics in {revision.label} are stale: {name}/{model} {difference}."
        )
    return scored


def _check_comparable(name: str, before: Revision, after: Revision) -> None:
    """Raise unless both revisions' predictions are of the same rows, targets and folds.

    The predictions decide, since different settings can give the same rows and folds.
    """
    old_file, new_file = (side.read_metrics(name)[paths.CHAMPION] for side in (before, after))
    old_study, new_study = (side.settings.studies[name] for side in (before, after))
    if len(old_study.classes) != len(new_study.classes):
        raise _NotComparableError("the target or its classes changed")
    units = "periods" if new_study.split.by == "time" else "rows, which may be of different periods"
    advice = (
        f"The scores are of different {units}, so a change in them says nothing of the models. "
        f"`tabstudy monitor {name} FILE --against REVISION` compares both on a file of new rows"
    )
    if old_file["source"] != new_file["source"]:
        advice = f"The source changed from {old_file['source']} to {new_file['source']}. {advice}"
    if old_file["rows"] != new_file["rows"]:
        counts = ["{train:,} and {test:,}".format(**file["rows"]) for file in (old_file, new_file)]
        raise _NotComparableError(
            f"the training and test rows changed from {counts[0]} to {counts[1]}. {advice}"
        )
    old_rows = before.load_predictions(name, old_file["model"]).predictions.rows
    new_rows = after.load_predictions(name, new_file["model"]).predictions.rows
    for column, reason in {
        "row": f"the rows changed. {advice}",
        "target": f"the target's values or the order of its classes changed. {advice}",
        "fold": "the folds changed",
    }.items():
        if not np.array_equal(old_rows[column], new_rows[column]):
            raise _NotComparableError(reason)


def _format_unpaired(name: str, reason: str, old_files: MetricFiles, after: Revision) -> list[str]:
    """Return the champion and the scores side by side, with no verdict."""
    new_files, metric = after.read_metrics(name), after.settings.studies[name].metrics[0]
    champion = new_files[paths.CHAMPION]["model"]
    if not old_files:
        summary = f"The champion is **{champion}**."
    elif (old_champion := old_files[paths.CHAMPION]["model"]) == champion:
        summary = f"The champion is still **{champion}**."
    else:
        summary = f"The champion is now **{champion}**, in place of {old_champion}."
    rows = [
        [model]
        + [
            format_score(files[model][split].get(metric)) if model in files else ""
            for split in ("cv", "test")
            for files in (old_files, new_files)
        ]
        for model in sorted(new_files, key=lambda model: model != paths.CHAMPION)
    ]
    columns = [format_code(metric), "cv before", "cv after", "test before", "test after"]
    return [f"**{_NOT_COMPARABLE}**: {reason}.", "", summary, "", *format_table(columns, rows)]
