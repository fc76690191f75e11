"""The guard stage, which runs before any other. It writes no file that git tracks."""

from collections.abc import Callable, Mapping
from pathlib import Path

from tabstudy.config.synchronization import check_synchronized
from tabstudy.core import filesystem, paths
from tabstudy.core.repository import Repository
from tabstudy.pipeline import fingerprints, local_data, outputs

ADDRESS = "stages/dvc.yaml:check"
_FITTING_STAGE_KINDS = ("settings", "prepare", "train", "evaluate", "finalize")


def check_repository(repository: Repository, on_work_pending: Callable[[], None]) -> None:
    """Raise if settings or data are stale or not valid, and otherwise write the fingerprints.

    `on_work_pending` is called before the slow checks if a later stage is sure to run.
    """
    params = repository.read_params()
    check_synchronized(repository, params)
    local_data.check_dvc_files(repository)
    local_data.check_local_data(repository)
    try:
        expected = fingerprints.compute_fingerprints(repository, params)
    except AttributeError, KeyError, TypeError:
        repository.read_settings()  # raises an error that names the malformed key
        raise
    if _is_work_pending(repository, expected):
        on_work_pending()
    _validate_once(repository, expected)
    outputs.check_no_user_files(repository, outputs.list_pipeline_outputs(params))
    outputs.remove_obsolete_runs(repository, params)
    write_stage_inputs(repository, expected)


def write_stage_inputs(repository: Repository, expected: Mapping[Path, str]) -> None:
    """Write the untracked files that the other stages depend on."""
    fingerprints.write_fingerprints(repository, expected)
    if not (repository / paths.CHECKED).exists():
        filesystem.write_text(repository / paths.CHECKED, "ok\n")  # constant, so it reruns nothing


def _is_work_pending(repository: Repository, expected: Mapping[Path, str]) -> bool:
    lock_text = filesystem.read_text(repository / paths.LOCK)
    return any(
        fingerprints.compute_md5(text) not in lock_text
        for path, text in expected.items()
        if path.parent.name in _FITTING_STAGE_KINDS
    )


def _validate_once(repository: Repository, expected: Mapping[Path, str]) -> None:
    """Validate the settings, unless they have passed with the same code and libraries."""
    key = filesystem.read_text(repository / paths.PARAMS) + "".join(expected.values())
    marker = repository / paths.VALIDATED / fingerprints.compute_md5(key)
    if not marker.exists():
        from tabstudy.config.validation import validate_settings  # slow to import

        validate_settings(repository, repository.read_settings())
        marker.parent.mkdir(parents=True, exist_ok=True)
        marker.touch()
