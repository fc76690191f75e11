"""A study repository: its root, its settings and its scratch space."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from tabstudy.core import filesystem, paths
from tabstudy.core.errors import TabstudyError
from tabstudy.core.yaml_files import read_yaml

if TYPE_CHECKING:
    from tabstudy.core.settings import Settings

_ROOT_MARKERS = ("dvc.yaml", "conf/config.yaml")


@dataclass(frozen=True)
class Repository:
    """The directory with dvc.yaml and conf/. `repository / path` is an absolute path in it."""

    root: Path

    @classmethod
    def find(cls, start_directory: Path) -> Self | None:
        """Return the repository that contains `start_directory`, if there is one."""
        start_directory = start_directory.resolve()
        for directory in (start_directory, *start_directory.parents):
            if all((directory / marker).is_file() for marker in _ROOT_MARKERS):
                return cls(directory)
        return None

    def __truediv__(self, path: Path | str) -> Path:
        return self.root / path

    def read_params(self) -> Any:
        """Return the content of params.yaml. It is shared between callers: copy it to change it."""
        return read_yaml(self / paths.PARAMS)

    def read_settings(self) -> Settings:
        """Return params.yaml as typed settings."""
        from tabstudy.core.settings import parse_settings  # pydantic is slow to import

        return parse_settings(self.read_params())

    def find_paths(self, directory: Path, pattern: str) -> list[Path]:
        """Return the paths in `directory` that match a glob `pattern`, relative to the root."""
        return sorted(path.relative_to(self.root) for path in (self / directory).glob(pattern))

    @contextmanager
    def acquire_lock(self) -> Iterator[None]:
        """Exclude other tabstudy commands for the block, and provide its scratch space."""
        from filelock import FileLock, Timeout  # slow to import, and no stage needs it

        lock = FileLock(self / paths.SCRATCH.with_suffix(".lock"), blocking=False)
        try:
            lock.acquire()
        except Timeout:
            raise TabstudyError(
                "Another tabstudy command is running in this repository. Wait for it to end."
            ) from None
        try:
            filesystem.remove_path(self / paths.SCRATCH)  # left by a command that was killed
            (self / paths.SCRATCH).mkdir()
            yield
        finally:
            filesystem.remove_path(self / paths.SCRATCH)
            lock.release()

    def create_scratch_directory(self) -> Path:
        """Return a new directory, which exists until the block of `acquire_lock` ends."""
        return Path(tempfile.mkdtemp(dir=self / paths.SCRATCH))
