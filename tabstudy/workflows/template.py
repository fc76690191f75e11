"""The files that this version writes into a repository, and the record of their checksums."""

import hashlib
import json
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path

from tabstudy.core.library import PACKAGE_DIRECTORY

type Files = dict[str, bytes]  # contents, by relative POSIX path

RECORD = Path(".tabstudy.json")
TEMPLATE_DIRECTORY = PACKAGE_DIRECTORY / "template"
SHARED_DIRECTORY = TEMPLATE_DIRECTORY / "shared"  # exists in a wheel, and not in a checkout


def read_template(include_examples: bool) -> Files:
    """Return the files of a new repository, without its pin and its generated files."""
    shared = read_shared_files(["common", "examples"] if include_examples else ["common"])
    return read_files(TEMPLATE_DIRECTORY / "files", ["**/*"]) | shared


def read_shared_files(group_names: Iterable[str] | None = None) -> Files:
    """Return the files of the named groups of shared.toml, or of all its groups."""
    groups = tomllib.loads((TEMPLATE_DIRECTORY / "shared.toml").read_text("utf-8"))
    root = SHARED_DIRECTORY if SHARED_DIRECTORY.is_dir() else PACKAGE_DIRECTORY.parent
    return read_files(root, [pattern for name in group_names or groups for pattern in groups[name]])


def read_files(directory: Path, patterns: Iterable[str]) -> Files:
    """Return the files that match glob `patterns`. A wildcard matches no hidden file."""
    return {
        path.relative_to(directory).as_posix(): path.read_bytes()
        for pattern in patterns
        for path in sorted(directory.glob(pattern))
        if path.is_file() and path.parent.name != "__pycache__"
        if not path.name.startswith(".") or pattern.endswith(path.name)
    }


def compute_checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def format_record(files: Mapping[str, bytes], include_examples: bool) -> bytes:
    """Return .tabstudy.json, by which `upgrade` recognizes our files and detects edits to them."""
    checksums = {name: compute_checksum(files[name]) for name in sorted(files)}
    record = {"examples": include_examples, "files": checksums}
    return (json.dumps(record, indent=2) + "\n").encode()
