"""A study's results as frames, for a notebook."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tabstudy.core import folds, paths
from tabstudy.core.errors import TabstudyError, check_name
from tabstudy.core.predictions import Predictions
from tabstudy.core.repository import Repository
from tabstudy.core.settings import Study
from tabstudy.core.table import Table
from tabstudy.core.yaml_files import parse_yaml
from tabstudy.evaluation.entries import Entry
from tabstudy.parsing.datasets import read_dataset
from tabstudy.serving.reference import decode_target
from tabstudy.vcs import git
from tabstudy.vcs.dvc_adapter.experiments import list_experiments
from tabstudy.workflows.leaderboard import (
    MetricFiles,
    rank_models,
    read_current_metrics,
    read_metrics,
)


class _ExperimentResult(NamedTuple):
    name: str
    baseline: str  # abbreviated
    params: Any
    metric_files: MetricFiles


class StudyResults:
    """The results of a study's last run. Each method reads the files again."""

    def __init__(self, repository: Repository, name: str) -> None:
        self.name, self._repository = name, repository
        self._read_study()  # raises for an unknown name

    def __repr__(self) -> str:
        return f"<study {self.name}: leaderboard(), table(), predictions(model), experiments()>"

    def leaderboard(self) -> pd.DataFrame:
        """Return a row for each model, best first: its scores, and its `weight` in the blend."""
        metric_files = read_current_metrics(self._repository, self.name)
        weights = metric_files.get(paths.BLEND, {}).get("weights", {})
        return pd.DataFrame(
            {
                "model": model,
                **_flatten_scores(metric_files[model]),
                "weight": weights.get(model, np.nan),
                "champion": model == metric_files[paths.CHAMPION]["model"],
            }
            for model in rank_models(self._read_study(), metric_files)
        )

    def table(self) -> pd.DataFrame:
        """Return the prepared rows: identifiers, features, the target, `split` and `fold`."""
        self._get_evaluated_directory(paths.CHAMPION)  # raises if the outputs are stale
        table = Table.load(self._repository / paths.PREPARED / self.name / paths.TABLE)
        return self._add_row_columns(table.rows, table.features)

    def predictions(self, model: str = paths.CHAMPION) -> pd.DataFrame:
        """Return each row's prediction from a fit that never saw it, with identifiers and target.

        Args:
            model: The name of one of the study's models, `blend` or `champion`.
        """
        predictions = Predictions.load(self._get_evaluated_directory(model) / paths.PREDICTIONS)
        classes, scores = predictions.classes, predictions.scores
        predicted = np.asarray(predictions.decided) if classes else scores[:, 0]
        columns = {"prediction": decode_target(predicted, classes)}
        for index, label in enumerate(classes):
            columns[f"{predictions.output}_{label}"] = pd.Series(scores[:, index])
        return self._add_row_columns(predictions.rows, pd.DataFrame(columns))

    def experiments(self) -> pd.DataFrame:
        """Return the workspace and each DVC experiment, with the settings that differ among them.

        The scores are the champion's. There is also a column such as `tree.cv_roc_auc` for each
        model whose score differs, since the champion may be one that the experiments left alone.
        """
        primary_metric = self._read_study().metrics[0]
        names, settings, champion_scores, model_scores = [], [], [], []
        for result in self._read_experiment_results():
            study = result.params["studies"][self.name]
            dataset = result.params["datasets"][study["dataset"]]
            champion = result.metric_files.get(paths.CHAMPION, {})
            names.append({"experiment": result.name, "baseline": result.baseline})
            settings.append(dict(_flatten_map(study)) | dict(_flatten_map(dataset, "dataset.")))
            champion_scores.append({"champion": champion.get("model"), **_flatten_scores(champion)})
            model_scores.append(
                {
                    f"{model}.cv_{primary_metric}": file["cv"].get(primary_metric)
                    for model, file in result.metric_files.items()
                    if model != paths.CHAMPION
                }
            )
        frames = [
            pd.DataFrame(names),
            # The setting `champion` would have the name of the column with the actual champion.
            _select_varying_columns(settings).rename(columns={"champion": "pinned"}),
            pd.DataFrame(champion_scores),
            _select_varying_columns(model_scores),
        ]
        return pd.concat(frames, axis=1)

    def _read_experiment_results(self) -> Iterator[_ExperimentResult]:
        """Yield the workspace, and then each experiment that has this study, oldest first."""
        repository = self._repository
        yield _ExperimentResult(
            "workspace", "", repository.read_params(), read_metrics(repository, self.name)
        )
        for experiment in list_experiments(repository):
            ref, directory = experiment.ref, f"{paths.METRICS / self.name}/"
            params = parse_yaml(git.read_file(repository, ref, paths.PARAMS), paths.PARAMS)
            if self.name in params["studies"]:
                names = git.run_git(repository, "ls-tree", "--name-only", ref, directory).split()
                files = {
                    path.stem: json.loads(git.read_file(repository, ref, path))
                    for path in map(Path, names)
                }
                yield _ExperimentResult(experiment.name, experiment.baseline[:7], params, files)

    def _read_study(self) -> Study:
        return self._repository.read_settings().get_study(self.name)

    def _get_evaluated_directory(self, model: str) -> Path:
        """Return a model's directory, checked against its metrics: git does not switch it."""
        metric_files = read_current_metrics(self._repository, self.name)
        check_name("model", model, metric_files)
        directory = self._repository / paths.EVALUATED / self.name / model
        expected = _flatten_scores(metric_files[model])
        if not directory.exists() or _flatten_scores(Entry.load(directory).scores) != expected:
            raise TabstudyError(
                f"The outputs of {self.name} are missing, or are not those of its metrics. Run "
                "`dvc checkout`, or `dvc pull` if the cache lacks them. If no remote has them "
                "either, `dvc repro` rebuilds them."
            )
        return directory

    def _add_row_columns(self, rows: pd.DataFrame, frame: pd.DataFrame) -> pd.DataFrame:
        """Return `frame` with the rows' identifiers before it, and their target and fold after."""
        study = self._read_study()
        dataset = self._repository.read_settings().datasets[study.dataset]
        role_columns = {dataset.identifier, study.group, *study.time_columns, study.weight}
        identifier_names = [
            name
            for name, column in dataset.columns.items()
            if (column.type == "id" or name in role_columns) and name not in frame
        ]
        parts = [
            frame,
            decode_target(rows["target"].to_numpy(), study.classes).rename(study.target),
        ]
        if identifier_names:  # the prepared table has only what models read
            raw_directory = self._repository / paths.RAW / study.dataset
            cleaned = read_dataset(study.dataset, dataset, raw_directory).frame
            parts.insert(0, cleaned[identifier_names].iloc[rows["row"]].reset_index(drop=True))
        split_names = {folds.TEST: "test", folds.GAP: "gap"}
        parts.append(rows["fold"].map(lambda fold: split_names.get(fold, "train")).rename("split"))
        parts.append(rows["fold"].astype("Int64").where(rows["fold"] > 0))
        return pd.concat(parts, axis=1).set_index(rows["row"])


def _flatten_scores(metric_file: Mapping[str, Any]) -> dict[str, float]:
    return {
        f"{split}_{metric}": score
        for split in ("cv", "test")
        for metric, score in metric_file.get(split, {}).items()
    }


def _flatten_map(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from _flatten_map(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _select_varying_columns(records: list[dict[str, Any]]) -> pd.DataFrame:
    keys = dict.fromkeys(key for record in records for key in record)
    columns = {key: [record.get(key) for record in records] for key in keys}
    return pd.DataFrame(
        {k: values for k, values in columns.items() if len({*map(repr, values)}) > 1}
    )
