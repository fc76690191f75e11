"""Rank a sweep's points by the score of what they change."""

import json
import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from tabstudy.config.diff import diff_params, list_changed_models
from tabstudy.core import paths
from tabstudy.core.markdown import format_score
from tabstudy.core.repository import Repository
from tabstudy.core.settings import Settings, Study
from tabstudy.evaluation.metrics import build_metrics
from tabstudy.vcs import git
from tabstudy.workflows.leaderboard import SOURCE_LABELS
from tabstudy.workflows.sweep_worker import Point


@dataclass(frozen=True)
class Ranking:
    title: str
    columns: list[str]
    rows: list[list[str]]  # one for each point, best first


def rank_points(
    repository: Repository,
    points: Sequence[Point],
    grid: Sequence[Sequence[str]],
    defaults: Settings,
) -> Iterator[Ranking]:
    """Yield a ranking for each model that `points` change, or for the champion of a whole study.

    Args:
        repository: Has the points as experiments.
        points: Those that have succeeded.
        grid: The overrides of every point.
        defaults: The settings of conf/.
    """
    varied_keys = _find_varied_keys(grid)
    settings = [point.composition.settings for point in points]
    # What differs between the points comes first: a fixed override changes all of them alike.
    subjects = (
        _find_subjects(settings[0], settings)
        or _find_subjects(defaults, settings)
        or {name: [paths.CHAMPION] for name in settings[0].studies}
    )
    for study_name, model_names in subjects.items():
        # Points share a ranking only if they are scored on the same data, by the same metrics.
        groups: dict[tuple[str, ...], list[Point]] = {}
        for point, point_settings in zip(points, settings, strict=True):
            if study := point_settings.studies.get(study_name):
                source = SOURCE_LABELS[point_settings.datasets[study.dataset].source]
                groups.setdefault((source, *study.metrics), []).append(point)
        for model_name, ((source, *_), group) in product(model_names, groups.items()):
            columns, rows = _tabulate_scores(repository, study_name, model_name, group, varied_keys)
            yield Ranking(f"{study_name}: {source}", columns, rows)


def list_unchanged_points(points: Sequence[Point], defaults: Settings) -> list[Point]:
    """Return the points whose settings equal those of conf/."""
    default_params = defaults.model_dump()
    return [
        p for p in points if not diff_params(default_params, p.composition.settings.model_dump())
    ]


def _find_varied_keys(grid: Sequence[Sequence[str]]) -> dict[int, str]:
    """Return the key of each override that varies, by its index, without their common prefix."""
    keys = {
        index: values[0].partition("=")[0].split(".")
        for index, values in enumerate(zip(*grid, strict=True))
        if len(set(values)) > 1
    }
    prefix_length = len(os.path.commonprefix([key[:-1] for key in keys.values()]))
    return {index: ".".join(key[prefix_length:]) for index, key in keys.items()}


def _find_subjects(reference: Settings, candidates: Sequence[Settings]) -> dict[str, list[str]]:
    """Return, by study, the models that differ from `reference`; its champion if all or none do."""
    subjects = {}
    for name in dict.fromkeys(name for settings in candidates for name in settings.studies):
        with_study = [settings for settings in candidates if name in settings.studies]
        changed = {model for s in with_study for model in list_changed_models(reference, s, name)}
        lineup, *other_lineups = {tuple(sorted(s.studies[name].models)) for s in with_study}
        changes_whole_study = bool(other_lineups) or (changed == set(lineup) and len(lineup) > 1)
        if changed and not changes_whole_study:
            subjects[name] = sorted(changed)
        elif changed or any(s.studies[name] != reference.studies[name] for s in with_study):
            subjects[name] = [paths.CHAMPION]
    return subjects


def _tabulate_scores(
    repository: Repository,
    study_name: str,
    model_name: str,
    points: Sequence[Point],
    varied_keys: dict[int, str],
) -> tuple[list[str], list[list[str]]]:
    """Return the columns and the sorted rows of one model's ranking."""

    def read_metric_file(point: Point, name: str) -> Any:
        path = paths.METRICS / study_name / f"{name}.json"
        return json.loads(git.read_file(repository, point.experiment.ref, path))

    studies = [point.composition.settings.studies[study_name] for point in points]
    metric_files = [read_metric_file(point, model_name) for point in points]
    metric = _select_metric(studies, [file["cv"] for file in metric_files])
    sign = build_metrics(studies[0].task)[metric].sign
    columns = ["experiment", *varied_keys.values(), "model", f"cv {metric}"]
    # Beside a single model, its effect on the study's champion, which is often a blend.
    shows_champion = model_name != paths.CHAMPION
    rows_by_loss = []
    for point, file in zip(points, metric_files, strict=True):
        score = file["cv"].get(metric)
        values = [point.overrides[index].partition("=")[2] for index in varied_keys]
        row = [point.experiment.name, *values, file.get("model", model_name), format_score(score)]
        if shows_champion:
            row.append(format_score(read_metric_file(point, paths.CHAMPION)["cv"].get(metric)))
        rows_by_loss.append((math.inf if score is None else -sign * score, row))
    columns += [f"champion's cv {metric}"] if shows_champion else []
    return columns, [row for _, row in sorted(rows_by_loss, key=lambda item: item[0])]


def _select_metric(studies: Sequence[Study], cv_scores: Sequence[Any]) -> str:
    """Return the first metric that differs between the points.

    If only the decision varies, the metrics that depend on the decision are preferred.
    """
    first, names = studies[0], studies[0].metrics
    with_first_decision = [s.model_copy(update={"decision": first.decision}) for s in studies]
    if any(s != first for s in studies) and all(s == first for s in with_first_decision):
        names = [
            name for name in names if build_metrics(first.task)[name].depends_on_decision
        ] or names
    return next((name for name in names if len({cv.get(name) for cv in cv_scores}) > 1), names[0])
