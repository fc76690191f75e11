"""Reproduce the pipeline with its stages run in this process, so that imports are paid once."""

import logging
import re
import shutil
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from tabstudy.core import custom, filesystem, paths
from tabstudy.core.errors import DataError
from tabstudy.core.repository import Repository
from tabstudy.pipeline import fingerprints, guard, local_data, outputs, records
from tabstudy.pipeline.stage import StageContext, run_stage
from tabstudy.vcs import git
from tabstudy.vcs.dvc_adapter import engine, reproduction

if TYPE_CHECKING:
    from tabstudy.evaluation.entries import EvaluationCache

MAIN_PIPELINE = "dvc.yaml"
REPORT_PIPELINE = "reports/dvc.yaml"
_STAGE_COMMAND = re.compile(r"python -m stages (\w+)((?: \w+)*)")
_SHARED_STATE = (paths.VALIDATED, paths.COMPOSED_DIGESTS, paths.STEP_CACHE)

_logger = logging.getLogger(__name__)


def reproduce_targets(
    repository: Repository,
    targets: Sequence[str],
    forced_stage: str = "",
    lock_directory: Path | None = None,
    evaluation_cache: EvaluationCache | None = None,
) -> list[str]:
    """Do what `dvc repro TARGETS` does, and return the stages that had changed, without the guard.

    `reproduction.reproduce` describes `forced_stage` and `lock_directory`.
    """

    def run_command(stage_name: str, command: str) -> bool:
        match = _STAGE_COMMAND.fullmatch(command)
        if match is None:  # a stage of the user's
            return False
        if match[1] != "check":
            _logger.info("Running %s", stage_name)
        context = StageContext(repository, evaluation_cache=evaluation_cache)
        with redirect_stdout(sys.stderr):
            run_stage(context, match[1], match[2].split())
        return True

    check_data = partial(local_data.check_local_data, repository)
    addresses = reproduction.reproduce(
        repository, targets, run_command, check_data, lock_directory, forced_stage
    )
    changed_stages = [address for address in addresses if address != guard.ADDRESS]
    if changed_stages:
        records.arrange_lock_files(repository, repository.read_params())
    return changed_stages


def find_stale_stages(
    repository: Repository, targets: Sequence[str], allow_missing: bool
) -> dict[str, reproduction.StageChanges]:
    """Return the stages that `dvc repro TARGETS` would run or restore, by address."""
    for parent in (paths.LOCAL, paths.RAW, paths.PREPARED, paths.RUNS):
        for directory in list((repository / parent).glob("*/")):
            # A checkout of absent data leaves empty directories, which DVC counts as changed.
            if not any(path.is_file() for path in directory.rglob("*")):
                filesystem.remove_path(directory)
    expected = fingerprints.compute_fingerprints(repository, repository.read_params())
    guard.write_stage_inputs(repository, expected)
    return reproduction.find_changed_stages(repository, targets, allow_missing)


def check_out_inputs(repository: Repository, only_missing: bool = False) -> None:
    """Make data/local match its .dvc files, which a merge or a switch may have changed."""
    for dvc_file in engine.list_changed_inputs(repository):
        if not (only_missing and outputs.list_files(repository, dvc_file.with_suffix(""))):
            engine.fetch_targets(repository, [str(dvc_file)])
            engine.check_out_file(repository, dvc_file)


def check_inputs_cached(repository: Repository, dataset_name: str | None = None) -> None:
    """Raise if imported files differ from those that DVC records, which an export would get."""
    for dvc_file in engine.list_changed_inputs(repository):
        has_files = outputs.list_files(repository, dvc_file.with_suffix(""))
        if has_files and dataset_name in (None, dvc_file.stem):
            raise DataError(local_data.describe_mismatch(dvc_file))


def create_runnable_export(repository: Repository, tree: str) -> Repository:
    """Export a git tree as a DVC repository that shares the caches of `repository`."""
    export = git.export_tree(repository, tree)
    filesystem.remove_path(export / paths.REPORTS)  # DVC would load that pipeline too
    for file in custom.list_files(repository.root):
        copy = export / file.relative_to(repository.root)
        if file.suffix != ".py" and not copy.exists():  # a data file that git does not track
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
    for directory in _SHARED_STATE:
        (repository / directory).mkdir(exist_ok=True)
        (export / directory).parent.mkdir(exist_ok=True)
        (export / directory).symlink_to(repository / directory)
    engine.initialize_export(repository, export)
    return export
