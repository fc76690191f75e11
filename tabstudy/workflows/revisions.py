"""The results of the workspace or of a commit: settings, metrics, and outputs on demand."""

import logging
import os
import subprocess
import sys
from itertools import chain
from pathlib import Path
from typing import Self

from tabstudy.core import paths
from tabstudy.core.errors import TabstudyError
from tabstudy.core.pin import read_pin
from tabstudy.core.predictions import Predictions
from tabstudy.core.repository import Repository
from tabstudy.core.settings import parse_settings
from tabstudy.evaluation.scoring import ScoredPredictions
from tabstudy.pipeline import records, runner
from tabstudy.vcs import git
from tabstudy.vcs.dvc_adapter import engine, experiments, lockfile
from tabstudy.vcs.dvc_adapter.cache import Cache
from tabstudy.workflows.leaderboard import MetricFiles, read_metrics

_logger = logging.getLogger(__name__)


class NotReproducedError(TabstudyError):
    """A study's outputs are in no cache or remote, and cannot be rebuilt here."""


class Revision:
    """The settings and results of a commit, or of the workspace if `commit` is None."""

    def __init__(self, repository: Repository, label: str, commit: str | None = None) -> None:
        self.label, self.commit, self._repository = label, commit, repository
        self._files = git.export_tree(repository, commit) if commit else repository
        self.params = self._files.read_params()
        self.settings = parse_settings(self.params or {"datasets": {}, "studies": {}})
        self._entries = lockfile.read_entries(self._files / paths.LOCK)
        self._cache = Cache.from_config(repository)
        self._output_directories: dict[Path, Path] = {}
        self._runnable_export: Repository | None = None
        self._remote_error = ""

    @classmethod
    def from_name(cls, repository: Repository, name: str) -> Self:
        """Return the revision of a branch, tag, commit or experiment."""
        return cls(repository, name, experiments.resolve_revision(repository, name))

    def read_metrics(self, study_name: str) -> MetricFiles:
        return read_metrics(self._files, study_name)

    def has_current_metrics(self, study_name: str) -> bool:
        return records.are_metrics_current(self.params, self._entries, study_name)

    def load_predictions(self, study_name: str, model_name: str) -> ScoredPredictions:
        evaluated_directory = paths.EVALUATED / study_name
        if lockfile.find_stage(self._entries, evaluated_directory):
            return ScoredPredictions.load(
                self._get_output(study_name, evaluated_directory) / model_name
            )
        # Release 0.1.0 kept only the raw scores, which the study's decision turns into labels.
        run_directory = self._get_output(study_name, paths.RUNS / study_name / model_name)
        decision = self.settings.studies[study_name].decision
        return ScoredPredictions(Predictions.load(run_directory / paths.PREDICTIONS), decision)

    def get_model_directory(self, study_name: str) -> Path:
        """Return the directory of the saved champion that the metrics are of."""
        output = paths.MODELS / study_name
        if lockfile.find_stage(self._entries, output) and records.is_final_fit_current(
            self._files, self._entries, study_name
        ):
            return self._get_output(study_name, output)
        return self._rebuild_stage(study_name, f"finalize@{study_name}") / output

    def _get_output(self, study_name: str, output: Path) -> Path:
        """Return a copy of an output directory: from the cache, else the remote, else rebuilt."""
        if output not in self._output_directories:
            stage_name = lockfile.find_stage(self._entries, output)
            if stage_name is None:
                raise NotReproducedError(f"the dvc.lock of {self.label} has no record of {output}")
            directory = self._copy_from_cache(stage_name, output)
            if directory is None:
                self._remote_error = engine.fetch_targets(
                    self._repository, [stage_name], self.commit
                )
                directory = self._copy_from_cache(stage_name, output)
            self._output_directories[output] = (
                directory or self._rebuild_stage(study_name, stage_name) / output
            )
        return self._output_directories[output]

    def _copy_from_cache(self, stage_name: str, output: Path) -> Path | None:
        # On another processor a model's bytes differ, so this clone's run may not be the lock's.
        entry, directory = self._entries[stage_name], self._repository.create_scratch_directory()
        for run in chain([entry], engine.list_equivalent_runs(self._cache, entry)):
            if self._cache.copy_directory(lockfile.get_checksums(run, "outs")[output], directory):
                return directory
        return None

    def _rebuild_stage(self, study_name: str, stage_name: str) -> Repository:
        """Return an export of this revision in which DVC has run the stage."""
        pins = [read_pin(each.root) for each in (self._files, self._repository)]
        if len({pin and pin.digest for pin in pins}) > 1:
            raise NotReproducedError(
                f"{self.label} pins another version of tabstudy, and its outputs are in no cache "
                f"or remote{self._remote_error}"
            )
        _logger.info("Rebuilding %s of %s, which is not in the cache.", study_name, self.label)
        if self._runnable_export is None:
            tree = self.commit or git.snapshot_workspace(self._repository)
            self._runnable_export = runner.create_runnable_export(self._repository, tree)
        export, dataset_name = self._runnable_export, self.settings.studies[study_name].dataset
        is_local = self.settings.datasets[dataset_name].source == "local"
        if is_local and not export.find_paths(paths.LOCAL / dataset_name, "*"):
            raise NotReproducedError(
                f"the data of {self.label} is in no cache or remote{self._remote_error}"
            )
        # The stages' `python` must be this one, also if its environment is not activated.
        search_path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        process = subprocess.run(
            [sys.executable, "-m", "dvc", "repro", stage_name],
            cwd=export.root,
            env=os.environ | {"PATH": search_path},
            capture_output=True,
            text=True,
        )
        if process.returncode:
            errors = (line for line in process.stderr.splitlines() if line.lower()[:5] == "error")
            raise NotReproducedError(f"{self.label} fails with {next(errors, process.stderr)}")
        return export
