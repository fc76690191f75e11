"""Temporary repositories, in which commands are run and measured."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from tabstudy.core import filesystem, paths
from tabstudy.core.repository import Repository
from tabstudy.core.settings import Settings
from tabstudy.vcs import git

PROJECT_ROOT = Path(__file__).parents[1]
_REAL_FILES = {"savings": "savings/data.csv", "credit": "credit/train.csv"}
_MAXRSS_UNIT_BYTES = 1 if sys.platform == "darwin" else 1024
# A child's peak memory starts at its parent's size, so a small process starts each command.
_LAUNCHER_SCRIPT = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.spawnvp(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)
print("", time.perf_counter() - start, usage.ru_maxrss, sep="\\0")
sys.exit(status != 0)
"""


@dataclass(frozen=True)
class Measurement:
    seconds: float
    peak_megabytes: float  # of the largest process
    output: str  # standard output and standard error


@dataclass(frozen=True)
class Workspace:
    """The working directory of the commands that are measured."""

    root: Path

    def run_command(self, *command: str | Path) -> Measurement:
        """Run and measure `command`, and exit if it fails."""
        process = subprocess.run(
            [sys.executable, "-S", "-c", _LAUNCHER_SCRIPT, *command],
            cwd=self.root,
            env=_build_environment(),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        if process.returncode:
            raise SystemExit(f"{' '.join(map(str, command))} failed:\n{process.stdout[-3000:]}")
        output, seconds, maxrss = process.stdout.rsplit("\0", 2)
        return Measurement(float(seconds), int(maxrss) * _MAXRSS_UNIT_BYTES / 1e6, output)

    def commit_changes(self) -> None:
        self.run_command("git", "add", "--all")
        self.run_command("git", "commit", "--allow-empty", "--message", "Measure")

    def discard_changes(self) -> None:
        """Restore the last commit and its outputs, such as after an experiment."""
        self.run_command("git", "reset", "--hard")
        self.run_command("git", "clean", "-d", "--force")
        self.run_command("dvc", "checkout", "--force", "--allow-missing")

    def read_settings(self) -> Settings:
        return Repository(self.root).read_settings()

    def read_metrics(self, study_name: str, model_name: str = paths.CHAMPION) -> Any:
        return filesystem.read_json(self.root / paths.METRICS / study_name / f"{model_name}.json")

    @contextmanager
    def open_copy(self) -> Iterator[Workspace]:
        """Yield a temporary copy, with the same DVC cache contents."""
        with tempfile.TemporaryDirectory() as directory:
            yield Workspace(shutil.copytree(self.root, Path(directory, "copy"), symlinks=True))


@contextmanager
def open_examples_clone(data_directory: Path) -> Iterator[Workspace]:
    """Yield a clone of the last commit, with the real files imported and no stage run."""
    with tempfile.TemporaryDirectory() as directory:
        clone = Workspace(Path(directory))
        clone.run_command("git", "clone", PROJECT_ROOT, ".")
        clone.run_command("git", "checkout", "-B", "main")
        for name, file in _REAL_FILES.items():
            clone.run_command("tabstudy", "import", name, data_directory.resolve() / file)
        yield clone


@contextmanager
def open_new_repository() -> Iterator[Workspace]:
    """Yield a repository from `init`, without studies. Its parent directory is temporary too."""
    with tempfile.TemporaryDirectory() as directory:
        root = Path(directory, "new")
        Workspace(root.parent).run_command("tabstudy", "init", root, "--no-examples")
        yield Workspace(root)


@cache
def _build_environment() -> dict[str, str]:
    """Return an environment with this Python's commands, a git identity and bytecode caching."""
    environment = os.environ | git.get_commit_environment(Repository(Path(tempfile.gettempdir())))
    environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{environment['PATH']}"
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    return environment
