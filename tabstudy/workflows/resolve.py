"""Resolve a merge's conflicts in generated files, by generating them again."""

from pathlib import Path

from tabstudy.config import synchronization
from tabstudy.core import filesystem, paths
from tabstudy.core.errors import TabstudyError, format_names
from tabstudy.core.repository import Repository
from tabstudy.pipeline import runner
from tabstudy.vcs import git
from tabstudy.vcs.dvc_adapter import engine, lockfile
from tabstudy.workflows import sync
from tabstudy.workflows.reproduce import reproduce_studies

_LOCK_FILES = (paths.LOCK, paths.REPORTS_LOCK)
_GENERATED_PATHS = (paths.PARAMS, paths.APPLIED_EXPERIMENT, *_LOCK_FILES, paths.METRICS)
# Only these affect the results. A conflict elsewhere can wait.
_INPUT_PATHS = (paths.CONF, paths.LOCAL, paths.CUSTOM, paths.STAGES, Path("tabstudy"))
_MERGE_STAGES = (":1", ":2", ":3")  # git's names for the base's, our and their version of a file


def resolve_conflicts(repository: Repository) -> list[Path]:
    """Regenerate and stage the generated files, and return the files that are still in conflict."""
    conflicts = git.list_conflicts(repository)
    if inputs := [path for path in conflicts if any(map(path.is_relative_to, _INPUT_PATHS))]:
        raise TabstudyError(
            f"Only you can resolve {format_names(inputs)}. Do that, `git add` each, and run this "
            "again."
        )
    composition = sync.compose_and_validate(repository, repository / paths.CONF)
    if not conflicts:  # params.yaml may then hold an applied experiment
        synchronization.check_params_replaceable(repository, composition.params)

    for path in conflicts:
        if path in _LOCK_FILES and "<<<<<<< " in filesystem.read_text(repository / path):
            filesystem.write_text(repository / path, _merge_lock_file(repository, path))
        elif path.is_relative_to(paths.METRICS):
            filesystem.remove_path(repository / path)
    sync.write_params(repository, composition)
    runner.check_out_inputs(repository)
    for commit in filter(None, ("HEAD", git.get_merge_commit(repository))):
        engine.populate_run_cache(repository, commit)
    reproduce_studies(repository)

    staged = [
        path
        for path in _GENERATED_PATHS
        if (repository / path).exists() or git.list_conflicts(repository, path)
    ]
    git.run_git(repository, "add", "--all", "--", *staged)
    return git.list_conflicts(repository)


def _merge_lock_file(repository: Repository, path: Path) -> str:
    """Return our lock file with the entries that only they have changed. DVC reruns stale ones."""
    texts = [git.read_file(repository, stage, path) for stage in _MERGE_STAGES]
    base, ours, theirs = map(lockfile.split_entries, texts)
    their_changes = {key: entry for key, entry in theirs.items() if ours.get(key) == base.get(key)}
    return lockfile.replace_entries(texts[1], ours | their_changes)
