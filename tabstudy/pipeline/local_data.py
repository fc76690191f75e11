"""Stop a run that would record another branch's imported files as this branch's data.

Git leaves data/local/NAME alone when it switches branches, and DVC saves a data source that differs
from its .dvc file instead of restoring it. That is correct only for an edit to the recorded files.
"""

from contextlib import suppress
from pathlib import Path
from typing import Any

from tabstudy.core import filesystem, paths
from tabstudy.core.errors import DataError, TabstudyError
from tabstudy.core.repository import Repository
from tabstudy.pipeline import outputs
from tabstudy.vcs import git
from tabstudy.vcs.dvc_adapter import experiments, lockfile
from tabstudy.vcs.dvc_adapter.cache import Cache, compute_directory_checksum


def check_local_data(repository: Repository) -> None:
    """Raise unless each imported data set matches its .dvc file, or is an edit of that version."""
    for dvc_file in repository.find_paths(paths.LOCAL, "*.dvc"):
        _check_dataset(repository, dvc_file)


def describe_mismatch(dvc_file: Path) -> str:
    """Return the error message for imported files that differ from `dvc_file`."""
    return (
        f"{dvc_file.with_suffix('')} differs from what {dvc_file} records. After a switch of "
        f"branch or a merge, run `dvc checkout {dvc_file}`, or `dvc pull {dvc_file}` if the cache "
        f"lacks it. To record these files on this branch, run `dvc commit --force {dvc_file}`."
    )


def check_dvc_files(repository: Repository) -> None:
    """Raise if DVC has already saved another commit's files into a .dvc file.

    A .dvc file cannot depend on the guard stage, so `dvc repro STAGE` may process it first.
    """
    if experiments.is_inside_experiment():  # whose staged changes appear as unstaged
        return
    lock_text = filesystem.read_text(repository / paths.LOCK)
    for dvc_file in repository.find_paths(paths.LOCAL, "*.dvc"):
        checksum = lockfile.read_dvc_file_checksum(repository / dvc_file)
        if checksum not in lock_text and _is_from_other_commit(repository, dvc_file, checksum):
            raise DataError(
                f"{dvc_file} now records another commit's files, which DVC saves after a switch "
                f"of branch. Run `git restore {dvc_file}` and `dvc checkout {dvc_file}`. To keep "
                f"those files on this branch, run `git add {dvc_file}`."
            )


def _is_from_other_commit(repository: Repository, dvc_file: Path, checksum: str) -> bool:
    """Return whether `dvc_file` has an unstaged change to a `checksum` that some commit has."""
    search = ("log", "--branches", "--remotes", "-1", f"-S{checksum}")
    with suppress(TabstudyError):  # outside a git repository
        return bool(
            git.run_git(repository, "diff", "--name-only", "--", dvc_file)
            and git.run_git(repository, *search, "--", dvc_file)
        )
    return False


def _check_dataset(repository: Repository, dvc_file: Path) -> None:
    directory = dvc_file.with_suffix("")
    stats = {
        file.relative_to(directory).as_posix(): _get_stat_signature(repository / file)
        for file in outputs.list_files(repository, directory)
        if (repository / file).exists() and ".ipynb_checkpoints" not in file.parts  # .dvcignore
    }
    if not stats:  # DVC reports missing data if a stage needs it
        return
    # The checksums and file statistics as of the last check that the data set passed.
    state_path = repository / paths.LOCAL_DATA_STATE / f"{dvc_file.stem}.json"
    previous = filesystem.read_json(state_path) if state_path.exists() else {}
    if stats == previous.get("stats"):
        file_checksums = previous["files"]
    else:
        file_checksums = {
            name: filesystem.compute_checksum(repository / directory / name, "md5")
            for name in stats
        }
    recorded = lockfile.read_dvc_file_checksum(repository / dvc_file)
    actual = compute_directory_checksum(file_checksums)
    state = {"recorded": recorded, "actual": actual, "files": file_checksums, "stats": stats}

    if actual != recorded and not _is_edit(repository, state, previous):
        raise DataError(describe_mismatch(dvc_file))
    if state != previous:
        filesystem.write_json(state_path, state)


def _get_stat_signature(path: Path) -> list[int]:
    stat = path.stat()
    return [stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns]


def _is_edit(repository: Repository, state: dict[str, Any], previous: dict[str, Any]) -> bool:
    """Return whether the files are new to DVC, and derive from the version that is recorded."""
    has_same_origin = not previous or state["recorded"] == previous["actual"]
    was_accepted = all(state[key] == previous.get(key) for key in ("recorded", "actual"))
    if not (has_same_origin or was_accepted):
        return False
    return not all(map(Cache.from_config(repository).has_object, state["files"].values()))
