"""Run a sweep's points in an export of the repository, and commit each as a DVC experiment."""

import io
import logging
import shutil
import warnings
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from tabstudy.config import synchronization
from tabstudy.config.composition import Composition
from tabstudy.core import filesystem, memory, paths
from tabstudy.core.processes import get_worker_state
from tabstudy.core.repository import Repository
from tabstudy.evaluation.entries import EvaluationCache
from tabstudy.pipeline import fingerprints, guard, runner, stage_settings
from tabstudy.vcs import git
from tabstudy.vcs.dvc_adapter import experiments

_RESULT_PATHS = [paths.PARAMS, paths.APPLIED_EXPERIMENT, paths.LOCK, paths.METRICS]


@dataclass(frozen=True)
class Point:
    overrides: list[str]
    composition: Composition
    experiment: experiments.Experiment


class SweepWorker:
    """The state that one process keeps from one point to the next. Each process has a copy."""

    def __init__(self, repository: Repository, tree: str, lock_directory: Path) -> None:
        self._repository, self._tree, self._lock_directory = repository, tree, lock_directory
        self._evaluation_cache: EvaluationCache = {}
        # By study, the settings under which no stage had to run. DVC is slow to find that out.
        self._up_to_date_settings: dict[str, str] = {}

    @cached_property
    def _export(self) -> Repository:
        return runner.create_runnable_export(self._repository, self._tree)

    @cached_property
    def _original(self) -> Repository:
        return git.export_tree(self._repository, self._tree)

    def restore_results(self) -> None:
        """Undo the previous point, so that nothing of it is in the next one's commit."""
        for path in _RESULT_PATHS:
            filesystem.remove_path(self._export / path)
            if (self._original / path).is_dir():
                shutil.copytree(self._original / path, self._export / path)
            elif (self._original / path).exists():
                shutil.copy(self._original / path, self._export / path)

    def evaluate_point(self, point: Point) -> None:
        """Run the stages up to the metrics. `promote` runs the final fit of the point it keeps."""
        export, params = self._export, point.composition.params
        filesystem.write_text(export / paths.PARAMS, point.composition.text)
        synchronization.write_overrides(export, synchronization.find_overrides(export, params))
        settings = {n: fingerprints.format_result_settings(params, n) for n in params["studies"]}
        targets = [
            f"evaluate@{name}"
            for name in settings
            if self._up_to_date_settings.pop(name, None) != settings[name]
        ]
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            changed_stages = runner.reproduce_targets(
                export,
                [guard.ADDRESS, *targets],
                lock_directory=self._lock_directory,
                evaluation_cache=self._evaluation_cache,
            )
        if not any(name.startswith("fetch@") for name in changed_stages):  # studies may share it
            for name in settings.keys() - set(map(stage_settings.get_owner_name, changed_stages)):
                self._up_to_date_settings[name] = settings[name]

    def commit_point(self, point: Point) -> None:
        tree = git.update_tree(self._repository, self._tree, self._export, _RESULT_PATHS)
        message = f"tabstudy sweep {' '.join(point.overrides)}"
        experiments.create_experiment(self._repository, point.experiment, tree, message)


def run_point(point: Point) -> list[str]:
    """Run `point` in a pool's worker, and return the first line of each warning that it raises."""
    logging.disable(logging.INFO)  # the parent shows progress by points, not by stages
    memory.raise_malloc_thresholds()
    worker: SweepWorker = get_worker_state()
    worker.restore_results()
    with warnings.catch_warnings(record=True) as caught:
        worker.evaluate_point(point)
    worker.commit_point(point)
    return sorted({str(warning.message).strip().partition("\n")[0] for warning in caught})
