"""Remove damaged files from DVC's cache, which never verifies its own objects."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tabstudy.core import filesystem, paths
from tabstudy.core.repository import Repository
from tabstudy.pipeline import outputs
from tabstudy.vcs.dvc_adapter.cache import Cache


@dataclass(frozen=True)
class Repair:
    removed_object_count: int
    damaged_inputs: list[Path]  # imported files, which no stage can rebuild
    uncached_files: list[Path]  # outputs that have changed since their stage wrote them


def repair_cache(repository: Repository) -> Repair:
    """Delete the damaged cache objects and the outputs checked out from them, and nothing else."""
    cache = Cache.from_config(repository)
    objects = cache.list_objects()
    checksums = {md5: filesystem.compute_checksum(path, "md5") for md5, path in objects.items()}
    damaged = {expected: actual for expected, actual in checksums.items() if actual != expected}
    cached_files = cache.list_directory_files()
    cached_names = {name for name, _ in cached_files}
    damaged_copies = {(name, damaged[md5]) for name, md5 in cached_files if md5 in damaged}

    repair = Repair(len(damaged), [], [])
    for file, relative_path in _list_cached_outputs(repository):
        if relative_path not in cached_names:
            continue
        md5 = filesystem.compute_checksum(repository / file, "md5")
        is_damaged = (relative_path, md5) in damaged_copies
        if is_damaged and not file.is_relative_to(paths.LOCAL):
            (repository / file).unlink()  # or DVC would take it back into the cache
        elif md5 not in objects and not file.is_relative_to(paths.METRICS):  # git keeps those
            (repository / file).touch()  # DVC trusts its stored checksum while the mtime is equal
            (repair.damaged_inputs if is_damaged else repair.uncached_files).append(file)
    for md5 in damaged:
        objects[md5].unlink()
    return repair


def _list_cached_outputs(repository: Repository) -> Iterator[tuple[Path, str]]:
    """Yield each file in a directory that DVC caches, with its path relative to that directory."""
    for parent in (paths.LOCAL, paths.RAW, *outputs.STUDY_OUTPUT_PARENTS):
        if parent not in (paths.DIAGNOSTICS, paths.TABLES):
            for directory in repository.find_paths(parent, "[!.]*/"):
                for output, files in outputs.group_files_by_output(repository, directory).items():
                    yield from ((file, file.relative_to(output).as_posix()) for file in files)
