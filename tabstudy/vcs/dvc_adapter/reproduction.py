"""Run DVC's `repro` and `status` in this process.

DVC still decides what has changed, and maintains its caches. This module replaces how a command
is run, how often params.yaml is parsed, and how often a lock file is written.
"""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from copy import deepcopy
from dataclasses import dataclass
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any
from unittest.mock import patch

from dvc.dependency import param
from dvc.stage import PipelineStage
from dvc.stage.run import cmd_run
from dvc.stage.serialize import to_lockfile
from dvc.utils.serialize import dumps_yaml
from dvc_data.hashfile.hash_info import HashInfo
from filelock import FileLock

from tabstudy.core import filesystem, paths
from tabstudy.core.repository import Repository
from tabstudy.vcs.dvc_adapter import lockfile
from tabstudy.vcs.dvc_adapter.engine import open_dvc

# Takes a stage's name and command, and returns whether it has run the command. If not, DVC does.
type CommandRunner = Callable[[str, str], bool]


@dataclass(frozen=True)
class StageChanges:
    """Why DVC would run a stage."""

    recorded: lockfile.Entry  # empty if the stage has never run
    has_new_command: bool
    param_keys: list[str]
    dependencies: list[Path]
    outputs: list[Path]


def reproduce(
    repository: Repository,
    targets: Sequence[str],
    run_command: CommandRunner,
    check_data_source: Callable[[], None],
    lock_directory: Path | None = None,
    forced_stage: str = "",
) -> list[str]:
    """Do what `dvc repro TARGETS` does, and return the addresses of the stages that had changed.

    Args:
        repository: The repository whose pipeline is run.
        targets: Stage addresses or dvc.yaml files.
        run_command: Runs a stage's command in this process.
        check_data_source: Called before DVC records a change to the output of a .dvc file.
        lock_directory: Processes that share it wait for each other at identical stages, so that
            all but the first find the result in the run cache.
        forced_stage: The address of a stage to run even if it has not changed.
    """
    finished_stages: list[Any] = []

    def run_stage_command(stage: Any, **options: Any) -> None:
        if not run_command(stage.name, str(stage.cmd)):
            cmd_run(stage, **options)

    def reproduce_stage(stage: Any, **_: Any) -> None:
        is_forced = stage.addressing == forced_stage
        _restore_dependency_checksums(repository, stage)
        if is_forced or stage.changed():
            if stage.is_data_source:
                check_data_source()
            with _lock_stage(stage, lock_directory):
                stage.run(force=is_forced)
            finished_stages.append(stage)

    with (
        open_dvc(repository) as dvc,
        _cache_params(repository),
        patch("dvc.stage.run.cmd_run", run_stage_command),
    ):
        try:
            dvc.reproduce(list(targets), repro_fn=reproduce_stage)
        finally:
            _write_lock_entries(finished_stages)
        return [stage.addressing for stage in finished_stages]


def find_changed_stages(
    repository: Repository, targets: Sequence[str], allow_missing: bool
) -> dict[str, StageChanges]:
    """Return the changed stages of `targets` and of their upstream stages, by address.

    With `allow_missing`, a path that is absent from the workspace but as recorded is no change.
    """
    changes = {}
    with open_dvc(repository) as dvc, dvc.lock, _cache_params(repository):
        graph = dvc.index.graph
        stages = (s for target in targets for s in dvc.stage.collect(target, with_deps=True))
        for stage in dict.fromkeys(stages):
            _restore_dependency_checksums(repository, stage)
            upstream = list(graph.successors(stage))
            is_unconditional = stage.always_changed or stage.is_callback
            if not is_unconditional and stage.changed(allow_missing, upstream):
                changes[stage.addressing] = _describe_changes(repository, stage)
    return changes


def _describe_changes(repository: Repository, stage: Any) -> StageChanges:
    def list_changed_paths(items: Sequence[Any]) -> list[Path]:
        changed = (item for item in items if item not in stage.params and item.workspace_status())
        return [Path(item.fs_path).relative_to(repository.root, walk_up=True) for item in changed]

    recorded: lockfile.Entry = {}
    if isinstance(stage, PipelineStage):
        lock_text = filesystem.read_text(Path(stage.path).with_suffix(".lock"))
        recorded = lockfile.parse_entries(lock_text, [stage.name]).get(stage.name, {})
    statuses = (status for item in stage.params for status in item.workspace_status().values())
    return StageChanges(
        recorded=recorded,
        has_new_command=bool(recorded) and stage.changed_stage(),
        param_keys=[key for status in statuses if isinstance(status, dict) for key in status],
        dependencies=list_changed_paths(stage.deps),
        outputs=list_changed_paths(stage.outs),
    )


@contextmanager
def _cache_params(repository: Repository) -> Iterator[None]:
    """Make DVC parse params.yaml once for each content, in place of several times for each stage.

    DVC also finds each key by a glob over the whole file, which is a direct look-up here.
    """
    read_uncached = param.read_param_file

    def read_param_file(fs: Any, path: str, key_paths: Any = None, **options: Any) -> Any:
        if key_paths and options == {"flatten": True} and Path(path) == repository / paths.PARAMS:
            with suppress(KeyError, TypeError):  # a missing key, a list index or a glob
                params = repository.read_params()
                return {key: deepcopy(_get_param(params, key)) for key in key_paths}
        return read_uncached(fs, path, key_paths, **options)

    with patch.object(param, "read_param_file", read_param_file):
        yield


def _get_param(params: Mapping[str, Any], dotted_key: str) -> Any:
    return reduce(getitem, dotted_key.split("."), params)


def _restore_dependency_checksums(repository: Repository, stage: Any) -> None:
    """Give `stage` the checksums of its dependencies that a `version_aware` push has dropped."""
    if any(output.files for output in stage.outs):
        entry = lockfile.read_entries(repository / paths.LOCK).get(stage.addressing, {})
        checksums = lockfile.get_checksums(entry, "deps")
        for dependency in stage.deps:
            if not dependency.hash_info and (md5 := checksums.get(Path(dependency.def_path))):
                dependency.hash_info = HashInfo("md5", md5)


def _lock_stage(stage: Any, lock_directory: Path | None) -> AbstractContextManager[object]:
    if lock_directory is None or not (stage.cmd and stage.deps):
        return nullcontext()
    inputs = [stage.cmd, *(item.get_hash().value for item in stage.deps if item.exists)]
    return FileLock(lock_directory / hashlib.sha256(repr(inputs).encode()).hexdigest())


def _write_lock_entries(stages: Sequence[Any]) -> None:
    """Record `stages`, with one write to each lock file. DVC rewrites it after each stage."""
    entries_by_file: dict[Path, dict[str, str]] = {}
    for stage in stages:
        if isinstance(stage, PipelineStage):
            entries = lockfile.split_entries(dumps_yaml({"stages": to_lockfile(stage)}))
            entries_by_file.setdefault(Path(stage.path).with_suffix(".lock"), {}).update(entries)
        else:
            stage.dump()
    for lock_path, entries in entries_by_file.items():
        lock_text = filesystem.read_text(lock_path)
        updated = lockfile.replace_entries(lock_text, lockfile.split_entries(lock_text) | entries)
        if updated != lock_text:
            filesystem.write_text(lock_path, updated)
