"""Read, write and remove files. Every write is atomic."""

import hashlib
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


@contextmanager
def write_atomically(target: Path) -> Iterator[Path]:
    """Yield a temporary path for a file or directory, and rename it to `target` on success."""
    temporary_path = target.with_name(f".{target.name}.partial")
    temporary_path.parent.mkdir(parents=True, exist_ok=True)
    remove_path(temporary_path)
    try:
        yield temporary_path
        if temporary_path.is_dir():
            remove_path(target)
        temporary_path.replace(target)
    finally:
        remove_path(temporary_path)


@contextmanager
def write_directory_atomically(target: Path) -> Iterator[Path]:
    """Yield an empty temporary directory, and rename it to `target` on success."""
    with write_atomically(target) as temporary_path:
        temporary_path.mkdir()
        yield temporary_path


def remove_path(path: Path) -> None:
    """Remove a file, symbolic link or directory tree, if it exists."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 with LF line endings on every platform."""
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(text, encoding="utf-8", newline="\n")


def write_json(path: Path, content: Any) -> None:
    """Write indented JSON. NaN and infinity raise ValueError."""
    write_text(path, json.dumps(content, indent=2, ensure_ascii=False, allow_nan=False) + "\n")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def compute_checksum(path: Path, algorithm: str = "sha256") -> str:
    """Return the hexadecimal digest of a file's content."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, algorithm).hexdigest()


def read_text(path: Path) -> str:
    """Return a UTF-8 file's text, or "" if the file does not exist."""
    return path.read_text("utf-8") if path.exists() else ""
