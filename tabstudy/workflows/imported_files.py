"""Keep a data set's imported files in data/local/NAME, under DVC."""

import shutil
from collections.abc import Collection, Sequence
from pathlib import Path

from tabstudy.core import paths
from tabstudy.core.errors import TabstudyError, format_names
from tabstudy.core.filesystem import write_atomically
from tabstudy.core.repository import Repository
from tabstudy.pipeline import output_manifest, outputs
from tabstudy.vcs import git
from tabstudy.vcs.dvc_adapter import engine


def check_no_user_files(repository: Repository, name: str, input_files: Sequence[Path]) -> None:
    """Raise if data/local/NAME holds files other than our copies and `input_files`.

    DVC would take them for part of the data set, push them, and delete them at a checkout.
    """
    directory = paths.LOCAL / name
    user_files = [
        file
        for file in outputs.list_files(repository, directory)
        if not _is_our_copy(repository, name, file)
        and not any((repository / file).samefile(path) for path in input_files if path.is_file())
    ]
    if user_files or (repository / directory).is_file() or (repository / directory).is_symlink():
        raise TabstudyError(
            f"{directory} is where DVC keeps the data set {name}, and it holds files of yours: "
            f"{format_names(user_files or [directory])}. Move them elsewhere, or choose another "
            "name."
        )


def track_files(
    repository: Repository, name: str, source_directory: Path, input_files: Sequence[Path]
) -> None:
    """Move the files of `source_directory` to data/local/NAME, and add that to DVC.

    One of `input_files` that is already there stays. Files are replaced one by one, so those that
    remain are in place at every moment.
    """
    directory = paths.LOCAL / name
    check_no_user_files(repository, name, input_files)
    git.exclude_directory(repository, directory)
    sources = {directory / file.name: file for file in sorted(source_directory.iterdir())}
    existing = outputs.list_files(repository, directory)
    obsolete = [f for f in existing if f not in sources and _is_our_copy(repository, name, f)]
    if existing:
        engine.add_directory(repository, directory)  # so that the cache keeps the replaced files
    for path, source in sources.items():
        entry = output_manifest.compute_entry(repository, source, source)
        output_manifest.add_entries(repository, path, [entry])
        with write_atomically(repository / path) as temporary_path:
            shutil.move(source, temporary_path)
    for path in obsolete:
        (repository / path).unlink()
    engine.add_directory(repository, directory)
    # A queued experiment sees only tracked files.
    git.run_git(repository, "add", "--", directory.with_suffix(".dvc"))


def discard_unrecorded_copies(
    repository: Repository, name: str, declared_names: Collection[str]
) -> None:
    """Delete our copies that neither the data set nor its .dvc file has, after a killed append."""
    directory = paths.LOCAL / name
    copies = [
        file
        for file in outputs.list_files(repository, directory)
        if file.name not in declared_names and _is_our_copy(repository, name, file)
    ]
    if copies and directory.with_suffix(".dvc") in engine.list_changed_inputs(repository):
        for file in copies:
            (repository / file).unlink()


def _is_our_copy(repository: Repository, name: str, file: Path) -> bool:
    """Return whether `add` or `import` put `file` in data/local/NAME, even if it then failed."""
    directory = paths.LOCAL / name
    dataset = repository.read_params().get("datasets", {}).get(name, {})
    declared = [directory / file_name for file_name in dataset.get("files", {}).values()]
    if file in declared and (repository / directory.with_suffix(".dvc")).exists():
        return True
    checksums = output_manifest.read_entries(repository, file)
    return bool(checksums) and output_manifest.compute_entry(repository, file, file) in checksums
