"""Run one script of stages/, and check that its inputs do not change while it runs."""

import importlib
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tabstudy.core import filesystem, paths
from tabstudy.core.errors import TabstudyError
from tabstudy.core.library import compute_library_digest, get_library_version
from tabstudy.core.repository import Repository
from tabstudy.pipeline import fingerprints, output_manifest, stage_settings

if TYPE_CHECKING:
    from joblib import Memory

    from tabstudy.core.settings import Settings
    from tabstudy.evaluation.entries import EvaluationCache
    from tabstudy.modeling.executors import Executor

_MAX_STEP_CACHE_BYTES = 2**29
_STEP_LIBRARIES = ("numpy", "pandas", "scipy", "sklearn")


@dataclass
class StageContext:
    """The first argument of a stage's `main`. The settings are read once, at the stage's start.

    Attributes:
        repository: The repository that the stage runs in.
        can_fork: Whether this is a fresh process, which may fork workers for its fits.
        evaluation_cache: Results that a sweep's points share.
        start_fork_server: Lets the fork server import the libraries before a stage needs them.
    """

    repository: Repository
    can_fork: bool = False
    evaluation_cache: EvaluationCache | None = None
    start_fork_server: Callable[[], None] = lambda: None

    @cached_property
    def params(self) -> Any:
        return self.repository.read_params()

    @cached_property
    def settings(self) -> Settings:
        from tabstudy.core.settings import parse_settings  # slow, and the guard seldom needs it

        return parse_settings(self.params)

    @cached_property
    def executor(self) -> Executor:
        from tabstudy.modeling.dask_executor import create_executor

        return create_executor(self.repository.root, self.can_fork)

    @cached_property
    def step_cache(self) -> Memory | None:
        """The cache through which a study's models share slow feature steps, on this machine."""
        from joblib import Memory

        from tabstudy.modeling.executors import LocalExecutor

        if not isinstance(self.executor, LocalExecutor):
            return None
        versions = [compute_library_digest(), *map(get_library_version, _STEP_LIBRARIES)]
        directory = self.repository / paths.STEP_CACHE / fingerprints.compute_md5(repr(versions))
        for other_directory in set(directory.parent.glob("*")) - {directory}:
            filesystem.remove_path(other_directory)
        cache = Memory(directory, verbose=0)
        cache.reduce_size(bytes_limit=_MAX_STEP_CACHE_BYTES)
        return cache

    def write_directory(self, output: Path) -> AbstractContextManager[Path]:
        """Yield a directory that becomes `output`, relative to the root, once it is complete."""
        return output_manifest.write_directory(self.repository, output)

    def write_text(self, output: Path, text: str) -> None:
        with output_manifest.write_file(self.repository, output) as file:
            file.write_bytes(text.encode())


def run_stage(context: StageContext, script: str, arguments: Sequence[str]) -> None:
    """Call `stages.SCRIPT.main(context, *arguments)`.

    DVC reads a stage's params and dependencies when the stage ends. If they have changed since its
    start, the stage fails, or its result would be recorded under settings that it did not use.
    """
    main = importlib.import_module(f"stages.{script}").main
    if script not in stage_settings.STAGE_KINDS:
        main(context, *arguments)
        return
    stage_name = f"{script}@{'-'.join(arguments)}"
    inputs = _read_inputs(context.repository, context.params, stage_name)
    main(context, *arguments)
    if inputs != _read_inputs(context.repository, context.repository.read_params(), stage_name):
        raise TabstudyError(
            f"The inputs of {stage_name} changed while it ran. Run `dvc repro` again."
        )


def _read_inputs(repository: Repository, params: Any, stage_name: str) -> list[object]:
    """Return a stage's settings and fingerprint. Raise if the guard wrote another fingerprint."""
    path = repository / fingerprints.get_fingerprint_path(stage_name)
    is_defined = stage_name in stage_settings.list_stage_names(params)
    fingerprint = is_defined and fingerprints.compute_fingerprint(repository, params, stage_name)
    if fingerprint != filesystem.read_text(path):
        raise TabstudyError(
            f"The settings, code or libraries of {stage_name} have changed since the pipeline was "
            "checked. Run `dvc repro` again."
        )
    inputs: list[object] = [fingerprint, stage_settings.select_settings(params, stage_name)]
    if stage_name.startswith("evaluate@"):
        study_name = stage_settings.get_owner_name(stage_name)
        inputs.append(stage_settings.select_result_settings(params, study_name))
    return inputs
