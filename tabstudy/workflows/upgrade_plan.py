"""Decide which files an upgrade writes, deletes and keeps."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path

from tabstudy.core.repository import Repository
from tabstudy.workflows.template import compute_checksum

type Contents = dict[Path, bytes | None]  # None stands for an absent file

_CONFIG = Path("conf/config.yaml")
# Users are meant to edit these. An edited one is kept, and the others are replaced.
_CUSTOMIZABLE = ("conf/model/*", "conf/lineup/*", "conf/study/base.yaml", "README.md")
# Apart from those above, these are the user's, even if `init` wrote them.
_USER_OWNED = (
    *("conf/config.yaml", "conf/dataset/*", "conf/enabled/*", "conf/preset/*", "conf/study/*"),
    *("data/*", "metrics/*", "params.yaml", ".dvc/config"),
)
# The user's studies or code depend on these, so only new ones are written.
_WRITE_ONCE = ("conf/features/*", "conf/split/*", "custom/*")
# Lists of patterns, to which both tabstudy and the user add lines.
_MERGED_BY_LINE = (".gitignore", ".gitattributes", ".dvcignore", ".dvc/.gitignore")
# DVC rewrites this file, so a change to it is not an edit.
_GUARD_LOCK = "stages/dvc.lock"
# In conf/config.yaml of 0.1.0 and 0.2.0: two derived keys, and a reference to a removed plug-in.
_OBSOLETE_CONFIG = re.compile(
    rb"(?m)^(?:lineups|stamp): .*derived:.*\n?| and the check stage\. See hydra_plugins/derived\.py"
)


@dataclass
class UpgradePlan:
    contents: Contents = field(default_factory=dict)
    overwritten_edits: list[str] = field(default_factory=list)  # these need --force
    kept_edits: list[str] = field(default_factory=list)  # their new version is not written


def plan_upgrade(
    repository: Repository, recorded_checksums: Mapping[str, str], new_files: Mapping[str, bytes]
) -> UpgradePlan:
    """Compare the repository's files with those that were written into it, and with `new_files`."""
    plan = UpgradePlan()
    for name in sorted({*recorded_checksums, *new_files}):
        path, new, recorded = Path(name), new_files.get(name), recorded_checksums.get(name)
        current = read_content(repository / path)
        is_customizable = _matches_any(name, _CUSTOMIZABLE)
        if current == new or (_matches_any(name, _USER_OWNED) and not is_customizable):
            continue
        if _matches_any(name, _WRITE_ONCE):
            if current is None and recorded is None:
                plan.contents[path] = new
        elif current is None or compute_checksum(current) == recorded or name == _GUARD_LOCK:
            plan.contents[path] = new
        elif name in _MERGED_BY_LINE:
            if (merged := _merge_lines(new or b"", current)) != current:
                plan.contents[path] = merged
        elif is_customizable:
            if new is not None and compute_checksum(new) != recorded:
                plan.kept_edits.append(name)
        else:
            plan.overwritten_edits.append(name)
            plan.contents[path] = new
    config, match_count = _OBSOLETE_CONFIG.subn(b"", (repository / _CONFIG).read_bytes())
    if match_count:
        plan.contents[_CONFIG] = config
    return plan


def read_content(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None


def _matches_any(name: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatch(name, pattern) for pattern in patterns)


def _merge_lines(new: bytes, current: bytes) -> bytes:
    """Append the lines that only `current` has. They come last, since a later line overrides."""
    new_lines = new.splitlines()
    return new + b"".join(line + b"\n" for line in current.splitlines() if line not in new_lines)
