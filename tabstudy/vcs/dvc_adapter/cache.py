"""Read DVC's object cache, in which each file is named by its MD5.

A directory is stored as a JSON listing of its files, whose name ends in `.dir`.
"""

import hashlib
import json
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from tabstudy.core import filesystem
from tabstudy.core.repository import Repository

_DEFAULT_DIRECTORY = Path(".dvc/cache")
_LISTING_SUFFIX = ".dir"


def compute_directory_checksum(file_checksums: Mapping[str, str]) -> str:
    """Return DVC's checksum of a directory, given each file's MD5 by relative POSIX path."""
    listing = [{"md5": md5, "relpath": name} for name, md5 in sorted(file_checksums.items())]
    digest = hashlib.md5(json.dumps(listing).encode(), usedforsecurity=False)
    return digest.hexdigest() + _LISTING_SUFFIX


def hash_directory(directory: Path, files: Iterable[Path]) -> str:
    """Return the checksum that DVC would give `directory` if it held only `files`."""
    return compute_directory_checksum(
        {
            file.relative_to(directory).as_posix(): filesystem.compute_checksum(file, "md5")
            for file in files
        }
    )


@dataclass(frozen=True)
class Cache:
    directory: Path

    @classmethod
    def from_config(cls, repository: Repository) -> Self:
        """Return the cache that DVC's config names. Reading that takes half a second."""
        from dvc.config import Config

        directory = Config(str(repository / ".dvc"))["cache"].get("dir", _DEFAULT_DIRECTORY)
        return cls(repository / directory)

    @classmethod
    def from_default_location(cls, repository: Repository) -> Self:
        """Return the cache in `.dvc/`, without reading DVC's config."""
        return cls(repository / _DEFAULT_DIRECTORY)

    def get_path(self, checksum: str) -> Path:
        return self.directory / "files" / "md5" / checksum[:2] / checksum[2:]

    def has_object(self, checksum: str) -> bool:
        return self.get_path(checksum).is_file()

    def list_objects(self) -> dict[str, Path]:
        """Return the path of each object, keyed by the MD5 that its content should have."""
        return {
            path.parent.name + path.name.removesuffix(_LISTING_SUFFIX): path
            for path in self.get_path("").glob("??/*")
        }

    def read_listing(self, checksum: str) -> dict[str, str]:
        """Return a directory's MD5s by relative path, or {} if its listing is absent or damaged."""
        if not checksum.endswith(_LISTING_SUFFIX):
            return {}
        try:
            listing = filesystem.read_json(self.get_path(checksum))
            return {item["relpath"]: item["md5"] for item in listing}
        except OSError, ValueError, KeyError, TypeError:
            return {}

    def list_directory_files(self) -> set[tuple[str, str]]:
        """Return (relative path, MD5) for each file of each cached directory."""
        return {
            item
            for path in self.get_path("").glob(f"??/*{_LISTING_SUFFIX}")
            for item in self.read_listing(path.parent.name + path.name).items()
        }

    def copy_directory(self, checksum: str, destination: Path) -> bool:
        """Copy a cached directory's files to `destination`, and return whether all were cached."""
        listing = self.read_listing(checksum)
        if not listing or not all(map(self.has_object, listing.values())):
            return False
        for relative_path, md5 in listing.items():
            (destination / relative_path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(self.get_path(md5), destination / relative_path)
        return True
