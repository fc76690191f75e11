"""Find the saved model that a study's name stands for: the one that dvc.lock records.

Git leaves models/ alone when it switches branches, so what is there may be another branch's.
"""

from collections.abc import Sequence
from pathlib import Path

from tabstudy.core import custom, filesystem, paths
from tabstudy.core.errors import ModelFormatError, TabstudyError, check_name
from tabstudy.core.repository import Repository
from tabstudy.pipeline import outputs
from tabstudy.pipeline.records import is_final_fit_current
from tabstudy.vcs.dvc_adapter import lockfile
from tabstudy.vcs.dvc_adapter.cache import hash_directory


def locate_model(
    repository: Repository | None, study_or_directory: str, trust: Sequence[str]
) -> tuple[Path, list[str]]:
    """Return the directory of a saved model, and the packages to trust in it.

    A study of this repository may run the repository's own code, as its training did.
    """
    path = Path(study_or_directory)
    is_name = study_or_directory.isidentifier() and not (path / paths.METADATA).is_file()
    if repository is None or not is_name:
        return path, list(trust)
    _check_saved_model(repository, study_or_directory)
    return repository / paths.MODELS / study_or_directory, [*trust, custom.PACKAGE]


def _check_saved_model(repository: Repository, study_name: str) -> None:
    entries, directory = _read_last_entries(repository, study_name), paths.MODELS / study_name
    stage_name = lockfile.find_stage(entries, directory)
    if stage_name is None:
        raise ModelFormatError(f"dvc.lock records no model of {study_name}. Run `dvc repro`.")
    if not is_final_fit_current(repository, entries, study_name):
        raise ModelFormatError(
            f"The saved model of {study_name} is older than its metrics. Run `dvc repro` to fit it."
        )
    expected_checksum = lockfile.get_checksums(entries[stage_name], "outs")[directory]
    if _hash_model_directory(repository, directory) != expected_checksum:
        exists = (repository / directory).exists()
        problem = "is not the model that dvc.lock records" if exists else "is missing"
        raise ModelFormatError(
            f"{directory} {problem}, as after a switch of branch. Run `dvc checkout`, or `dvc "
            "pull` if the cache lacks it. If no remote has it either, `dvc repro` rebuilds it."
        )


def _read_last_entries(repository: Repository, study_name: str) -> lockfile.Entries:
    """Return the study's evaluate and finalize entries. The whole lock file is slow to parse."""
    text = filesystem.read_text(repository / paths.LOCK)
    if "\n<<<<<<< " in text:
        raise TabstudyError("A merge has left conflicts in dvc.lock. Run `tabstudy resolve`.")
    if not (repository / paths.CONF / "study" / f"{study_name}.yaml").exists():
        stage_names = (name.partition("@") for name in lockfile.split_entries(text))
        check_name("study", study_name, [n for kind, _, n in stage_names if kind == "evaluate"])
    return lockfile.parse_entries(text, [f"evaluate@{study_name}", f"finalize@{study_name}"])


def _hash_model_directory(repository: Repository, directory: Path) -> str:
    """Return DVC's checksum of `directory`, without the files that a user keeps there."""
    files = set(outputs.list_files(repository, directory))
    files -= set(outputs.list_user_files(repository, directory))
    absolute_files = [repository / file for file in files]
    return hash_directory(repository / directory, filter(Path.exists, absolute_files))
