"""Record what we write at a path, before it appears there, so that a killed write is known too.

A manifest is a set of entries. Those of an output directory are its files' relative paths, and
those of a single file are the checksums that it has had. Entries accumulate, because DVC and git
may restore any earlier version. Each `output` is relative to the repository's root.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from tabstudy.core import filesystem, paths
from tabstudy.core.repository import Repository


def read_entries(repository: Repository, output: Path) -> set[str]:
    path = _get_manifest_path(repository, output)
    return set(filesystem.read_json(path)) if path.exists() else set()


def add_entries(repository: Repository, output: Path, entries: Iterable[str]) -> None:
    recorded = read_entries(repository, output)
    if new_entries := set(entries) - recorded:
        filesystem.write_json(
            _get_manifest_path(repository, output), sorted(recorded | new_entries)
        )


def remove_manifests(repository: Repository, output: Path) -> None:
    """Remove the manifests of `output` and of any outputs within it."""
    filesystem.remove_path(_get_manifest_path(repository, output))
    filesystem.remove_path(repository / paths.MANIFESTS / output)


def compute_entry(repository: Repository, file: Path, output: Path) -> str:
    """Return the entry that identifies `file`, which is `output` itself or a file within it."""
    if file == output:
        return filesystem.compute_checksum(repository / file, "md5")
    return file.relative_to(output).as_posix()


@contextmanager
def write_directory(repository: Repository, output: Path) -> Iterator[Path]:
    """Yield an empty directory, whose files are recorded and then atomically replace `output`."""
    with filesystem.write_directory_atomically(repository / output) as directory:
        yield directory
        files = (path for path in directory.rglob("*") if path.is_file())
        add_entries(repository, output, (compute_entry(repository, f, directory) for f in files))


@contextmanager
def write_file(repository: Repository, output: Path) -> Iterator[Path]:
    """Yield a path to write a file at, which is recorded and then atomically replaces `output`."""
    with filesystem.write_atomically(repository / output) as file:
        yield file
        add_entries(repository, output, [compute_entry(repository, file, file)])


def _get_manifest_path(repository: Repository, output: Path) -> Path:
    return repository / paths.MANIFESTS / f"{output}.json"
