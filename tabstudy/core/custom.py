"""The user's own code: the package `custom`, in the repository or beside a saved model."""

import os
import shutil
import sys
import tempfile
import threading
import weakref
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location
from pathlib import Path
from types import ModuleType

from tabstudy.core import filesystem

PACKAGE = "custom"
_PREFIX = f"{PACKAGE}."


def list_files(root: Path) -> list[Path]:
    """List the package's code and data files, without hidden files and `__pycache__`."""
    files: list[Path] = []
    for directory, subdirectories, names in (root / PACKAGE).walk(follow_symlinks=True):
        subdirectories[:] = filter(_is_included, subdirectories)
        files += [directory / name for name in filter(_is_included, names)]
    return sorted(filter(Path.is_file, files))


def _is_included(name: str) -> bool:
    return not name.startswith(".") and name != "__pycache__"


def compute_file_digests(root: Path) -> dict[str, str]:
    """Return a digest of each file of the package, keyed by its path relative to `root`."""
    return {
        file.relative_to(root).as_posix(): filesystem.compute_checksum(file)[:16]
        for file in list_files(root)
    }


def read_files(root: Path) -> dict[str, bytes]:
    """Read the package's files, keyed by their paths relative to `root`."""
    return {file.relative_to(root).as_posix(): file.read_bytes() for file in list_files(root)}


def write_files(files: Mapping[str, bytes], root: Path) -> None:
    """Write `files`, whose keys are paths relative to `root`."""
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)


class Snapshot:
    """A private copy of the package, with its own modules.

    The files are written to a temporary directory. A late import therefore gets the same code even
    if the directory that they came from has been replaced, as `dvc repro` does to a saved model.
    """

    def __init__(self, files: Mapping[str, bytes]) -> None:
        self._root = Path(tempfile.mkdtemp(prefix="tabstudy-custom-"))
        weakref.finalize(self, _remove_directory, self._root, os.getpid())
        write_files({f"{PACKAGE}/__init__.py": b"", **files}, self._root)
        self.modules: dict[str, ModuleType] = {}

    @contextmanager
    def activate(self) -> Iterator[None]:
        """Make `custom` refer to this snapshot, in every thread, for the duration of the block.

        Blocks of one snapshot run concurrently. A block of another snapshot waits for them, unless
        it is nested in the same thread.
        """
        outer = _switch.set_snapshot(self)
        try:
            yield
        finally:
            _switch.set_snapshot(outer)

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        """Locate `custom`, as a `sys.meta_path` finder. Submodules follow from its `__path__`."""
        if name != PACKAGE:
            return None
        return spec_from_file_location(PACKAGE, self._root / PACKAGE / "__init__.py")


def activate_package(root: Path) -> AbstractContextManager[None]:
    """Activate a new snapshot of the package in `root`."""
    return Snapshot(read_files(root)).activate()


def _remove_directory(directory: Path, owner_pid: int) -> None:
    if os.getpid() == owner_pid:  # a forked child shares the directory with its parent
        shutil.rmtree(directory, ignore_errors=True)


class _ModuleSwitch:
    """A shared lock on the `custom` entries of `sys.modules`, which hold one snapshot at a time."""

    def __init__(self) -> None:
        self._queue_lock = threading.Lock()  # so that a busy snapshot cannot starve another
        self._condition = threading.Condition()
        self._holders: dict[int, Snapshot] = {}  # by thread identifier
        self._host_modules: dict[str, ModuleType] = {}

    def set_snapshot(self, snapshot: Snapshot | None) -> Snapshot | None:
        """Set the calling thread's snapshot, and return its previous one."""
        previous = self._holders.get(threading.get_ident())
        if previous is not None:
            self._release()
        if snapshot is not None:
            self._acquire(snapshot)
        return previous

    def _acquire(self, snapshot: Snapshot) -> None:
        with self._queue_lock, self._condition:
            self._condition.wait_for(lambda: set(self._holders.values()) <= {snapshot})
            if not self._holders:
                self._host_modules = _replace_modules(snapshot.modules)
                sys.meta_path = [snapshot, *sys.meta_path]
            self._holders[threading.get_ident()] = snapshot

    def _release(self) -> None:
        with self._condition:
            snapshot = self._holders.pop(threading.get_ident())
            if not self._holders:
                # A new list, because another thread's import may be iterating over the old one.
                sys.meta_path = [finder for finder in sys.meta_path if finder is not snapshot]
                snapshot.modules = _replace_modules(self._host_modules)
                self._condition.notify_all()


def _replace_modules(modules: Mapping[str, ModuleType]) -> dict[str, ModuleType]:
    """Replace the package's entries in `sys.modules`, and return the previous ones."""
    names = [name for name in list(sys.modules) if name == PACKAGE or name.startswith(_PREFIX)]
    previous = {name: sys.modules.pop(name) for name in names}
    sys.modules.update(modules)
    return previous


_switch = _ModuleSwitch()
