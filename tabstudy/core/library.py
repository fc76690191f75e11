"""Identify the code of this library, and the versions of the libraries that it uses."""

import hashlib
import re
import sys
from functools import cache
from pathlib import Path

PACKAGE_DIRECTORY = Path(__file__).resolve().parents[1]
# The template is what `init` writes, and no result depends on it.
_EXCLUDED_DIRECTORIES = ("__pycache__", "template")
_DISTRIBUTIONS = {  # by import name, where the two differ
    "dateutil": ["python-dateutil"],
    "sklearn": ["scikit-learn"],
    "xgboost": ["xgboost", "xgboost-cpu"],
}


@cache
def compute_library_digest(package_directory: Path = PACKAGE_DIRECTORY) -> str:
    """Compute a digest of the paths and contents of the library's files.

    It is equal for a checkout and for a wheel that was built from it, and distinguishes commits
    that share a version number. It is cached, since a process keeps the code that it started with.
    """
    digest = hashlib.sha256()
    for directory, subdirectories, names in package_directory.walk():
        subdirectories[:] = sorted(set(subdirectories).difference(_EXCLUDED_DIRECTORIES))
        prefix = directory.relative_to(package_directory).as_posix()
        for name in sorted(name for name in names if not name.startswith(".")):
            digest.update(f"{prefix}/{name}\0".encode() + (directory / name).read_bytes())
    return digest.hexdigest()[:16]


@cache
def get_library_version(package: str) -> str | None:
    """Return the installed version of the top-level `package`, without importing it."""
    from importlib import metadata  # slow to import, and a fork server's client never needs it

    for name in _DISTRIBUTIONS.get(package, [package]):
        for distribution in metadata.distributions(name=name):
            # `distribution.version` would parse the whole description to get this line.
            header = distribution.read_text("METADATA") or ""
            if match := re.search(r"(?m)^Version: *(\S+)", header):
                return match[1]
    if not any(Path(directory, package).is_dir() for directory in sys.path):
        return None
    providers = metadata.packages_distributions().get(package, [])  # slow, so it comes last
    return " ".join(sorted(map(metadata.version, providers))) or None
