"""Open a repository with DVC's Python API: check out, fetch, and use the run cache."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import Any

from dvc.config import Config
from dvc.exceptions import DvcException
from dvc.repo import Repo
from dvc.stage.cache import _get_cache_hash
from dvc.utils.serialize import dump_yaml

from tabstudy.core import filesystem, paths
from tabstudy.core.errors import TabstudyError
from tabstudy.core.repository import Repository
from tabstudy.core.yaml_files import read_yaml
from tabstudy.vcs import git
from tabstudy.vcs.dvc_adapter import lockfile
from tabstudy.vcs.dvc_adapter.cache import Cache

_EXPORT_CONFIG = """
[core]
no_scm = true
site_cache_dir = tmp/site
[cache]
dir = cache
type = "symlink,copy"
"""


@contextmanager
def open_dvc(repository: Repository) -> Iterator[Any]:
    """Yield DVC's `Repo`, and convert its errors to TabstudyError.

    DVC resolves targets against the working directory, so the block runs in the repository's root.
    """
    logging.getLogger("dvc").setLevel(logging.ERROR)
    try:
        with chdir(repository.root), Repo() as dvc:
            dvc.scm_context.quiet = True
            yield dvc
    except DvcException as error:
        causes: list[BaseException] = [error]
        while causes[-1].__cause__ and not isinstance(causes[-1], TabstudyError):
            causes.append(causes[-1].__cause__)
        raise TabstudyError(": ".join(map(str, causes))) from None


def add_directory(repository: Repository, directory: Path) -> None:
    """Do what `dvc add` does: cache `directory`, and write its .dvc file."""
    with open_dvc(repository) as dvc:
        dvc.add(str(directory))


def check_out_file(repository: Repository, dvc_file: Path, allow_missing: bool = False) -> None:
    """Restore a .dvc file's output. DVC refuses to overwrite a file that the cache lacks."""
    with open_dvc(repository) as dvc:
        dvc.checkout([str(dvc_file)], allow_missing=allow_missing)


def list_changed_inputs(repository: Repository) -> list[Path]:
    """Return the .dvc files of imported data that is missing, or is not what they record."""
    dvc_files = repository.find_paths(paths.LOCAL, "*.dvc")
    if not dvc_files:
        return []
    with open_dvc(repository) as dvc, dvc.lock:
        return [
            file for file in dvc_files if dvc.stage.load_one(str(file)).outs[0].workspace_status()
        ]


def fetch_targets(repository: Repository, targets: Sequence[str], commit: str | None = None) -> str:
    """Fetch the outputs of `targets` and of their upstream stages, if there is a default remote.

    Returns:
        A suffix for an error message with the remote's error, or "" if there was none.
    """
    options = {"revs": [commit], "workspace": False} if commit else {}
    try:
        with open_dvc(repository) as dvc:
            if dvc.config["core"].get("remote"):
                try:
                    dvc.fetch(list(targets), with_deps=True, **options)
                finally:
                    if commit:  # given `with_deps` and `revs`, DVC omits the targets' own outputs
                        dvc.fetch(list(targets), **options)
    except Exception as error:  # each kind of remote has its own errors, with no common base class
        return f" (the remote says: {error})"
    return ""


def list_equivalent_runs(cache: Cache, entry: lockfile.Entry) -> Iterator[lockfile.Entry]:
    """Yield the run cache's records with the same command, params and dependencies as `entry`."""
    return map(read_yaml, _get_run_directory(cache, entry).glob("[0-9a-f]" * 64))


def populate_run_cache(repository: Repository, commit: str) -> None:
    """Let DVC restore the outputs that the lock file of `commit` records, and not run them again.

    DVC looks for earlier results in its run cache alone, which `dvc pull` does not fetch.
    """
    cache = Cache.from_config(repository)
    locked = lockfile.parse_entries(git.read_file(repository, commit, paths.LOCK))
    entries = {name: entry for name, entry in locked.items() if "outs" in entry}

    def is_cached(entry: lockfile.Entry) -> bool:
        return all(
            cache.has_object(checksum)
            for path, checksum in lockfile.get_checksums(entry, "outs").items()
            if not path.is_relative_to(paths.METRICS)
        )

    if missing := [name for name, entry in entries.items() if not is_cached(entry)]:
        fetch_targets(repository, missing, commit)  # what cannot be fetched is run again
    with open_dvc(repository) as dvc:
        for entry in filter(is_cached, entries.values()):
            record = _get_run_directory(cache, entry) / _get_cache_hash(dict(entry))
            if not record.exists():
                dvc.cache.legacy.makedirs(str(record.parent))  # with a shared cache's permissions
                with filesystem.write_atomically(record) as temporary_path:
                    dump_yaml(temporary_path, entry)


def initialize_export(repository: Repository, export: Repository) -> None:
    """Make `export` a DVC repository without git, with outputs linked from `repository`'s cache."""
    cache = Cache.from_config(repository)
    cache.directory.mkdir(parents=True, exist_ok=True)
    # A link, because DVC cannot keep a path with non-ASCII characters in its config.
    Cache.from_default_location(export).directory.symlink_to(cache.directory)
    # A shared cache keeps its permissions, or the team could not write beside our files.
    shared = Config(str(repository / ".dvc"))["cache"].get("shared")
    config_text = _EXPORT_CONFIG + (f"shared = {shared}\n" if shared else "")
    (export / ".dvc/config.local").write_text(config_text)
    with open_dvc(export) as dvc:
        dvc.checkout(force=True, allow_missing=True)


def _get_run_directory(cache: Cache, entry: lockfile.Entry) -> Path:
    key = _get_cache_hash(dict(entry), key=True)
    return cache.directory / "runs" / key[:2] / key
