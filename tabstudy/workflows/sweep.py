"""Run the points of a Hydra sweep as DVC experiments, in long-lived processes on all cores."""

import hashlib
import importlib
import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import as_completed
from dataclasses import dataclass, field

from joblib import cpu_count

from tabstudy.config import sweep_grid
from tabstudy.config.composition import compose_params
from tabstudy.config.validation import validate_settings
from tabstudy.core import paths
from tabstudy.core.processes import open_process_pool
from tabstudy.core.repository import Repository
from tabstudy.modeling.dask_executor import DaskExecutor, create_executor
from tabstudy.pipeline import fingerprints, runner
from tabstudy.vcs import git
from tabstudy.vcs.dvc_adapter import experiments
from tabstudy.vcs.dvc_adapter.experiments import Experiment
from tabstudy.workflows.sweep_worker import Point, SweepWorker, run_point

_THREADS_PER_POINT = 6  # five folds and the refit
_STAGE_MODULES = ("stages.train", "stages.evaluate")


@dataclass(frozen=True)
class SweepPlan:
    tree: str  # of the workspace, which every point starts from
    points: list[Point]
    pending: list[Point]  # the distinct points that are not yet experiments


@dataclass(frozen=True)
class SweepResult:
    errors: dict[str, str] = field(default_factory=dict)  # by experiment name
    warnings: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # the names


def plan_sweep(repository: Repository, overrides: Sequence[str]) -> SweepPlan:
    """Compose and validate each point, and find those that have already run."""
    grid = sweep_grid.expand_grid(overrides)
    git.check_no_merge(repository)
    runner.check_inputs_cached(repository)
    head, tree = git.run_git(repository, "rev-parse", "HEAD"), git.snapshot_workspace(repository)
    points = []
    for point_overrides in grid:
        composition = compose_params(repository / paths.CONF, point_overrides)
        validate_settings(repository, composition.settings)
        sweep_grid.check_overrides_effective(point_overrides, composition.params)
        # The name is a digest of all that decides the results, so the same command finds it again.
        point_fingerprints = fingerprints.compute_fingerprints(repository, composition.params)
        identity = repr([tree, composition.text, sys.version, *point_fingerprints.values()])
        name = "sweep-" + hashlib.sha256(identity.encode()).hexdigest()[:8]
        points.append(Point(point_overrides, composition, Experiment(head, name)))
    existing = set(experiments.list_experiments(repository))
    pending = {point.experiment: point for point in points if point.experiment not in existing}
    return SweepPlan(tree, points, list(pending.values()))


def run_sweep(
    repository: Repository, plan: SweepPlan, on_point_finished: Callable[[], object]
) -> SweepResult:
    """Run the pending points. One that fails does not stop the others."""
    result = SweepResult()
    if not plan.pending:
        return result
    worker_count, executor = cpu_count(), create_executor(repository.root)
    if isinstance(executor, DaskExecutor):
        worker_count = max(worker_count, executor.count_threads() // _THREADS_PER_POINT)
    # Only Linux forks safely, and not once a cluster's client has started its threads.
    can_fork = sys.platform == "linux" and not isinstance(executor, DaskExecutor)
    for module in _STAGE_MODULES if can_fork else ():
        importlib.import_module(module)  # once for all the workers
    worker = SweepWorker(repository, plan.tree, repository.create_scratch_directory())
    worker_count = min(worker_count, len(plan.pending))
    with open_process_pool(worker_count, "fork" if can_fork else "spawn", worker) as pool:
        names = {pool.submit(run_point, point): point.experiment.name for point in plan.pending}
        for future in as_completed(names):
            if error := future.exception():
                result.errors[names[future]] = str(error)
            else:
                for warning in future.result():
                    result.warnings[warning].append(names[future])
            on_point_finished()
    return result
