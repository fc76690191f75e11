"""Replace a data set's files, or add to them."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from tabstudy.config import synchronization
from tabstudy.config.composition import compose_params
from tabstudy.config.diff import ABSENT
from tabstudy.config.editing import ConfFile
from tabstudy.core import paths
from tabstudy.core.dataset import ADDED_ROLE_PREFIX, TEXT_FORMAT_KEYS, Dataset
from tabstudy.core.errors import ConfigError, DataError, TabstudyError, check_name, format_names
from tabstudy.core.repository import Repository
from tabstudy.core.settings import Settings
from tabstudy.core.text_format import UNDECLARED, TextFormat
from tabstudy.io import extraction, sources
from tabstudy.io.reader import read_file
from tabstudy.parsing.datasets import declare_text_format, read_dataset
from tabstudy.pipeline import runner
from tabstudy.preparation.targets import encode_target
from tabstudy.workflows import imported_files, sync


@dataclass(frozen=True)
class Replacement:
    row_count: int
    replaced_row_count: int | None  # None if the earlier files are not available
    unused_members: list[str]  # of a zip


@dataclass(frozen=True)
class Addition:
    added_row_count: int
    earlier_row_count: int
    repeated_row_count: int  # added rows that equal earlier ones


def replace_files(
    repository: Repository, name: str, files: Sequence[Path], text_format: TextFormat = UNDECLARED
) -> Replacement:
    """Replace a data set's rows by those of `files`, or of its publisher if there are none."""
    settings = _read_settings(repository, name, files)
    before = settings.datasets[name]
    declared = {
        role: file for role, file in before.files.items() if not role.startswith(ADDED_ROLE_PREFIX)
    }
    after = before.model_copy(
        update={"source": "local" if files else "download", "files": declared}
    )
    directory, unused_members = repository.create_scratch_directory(), []
    if files:
        unused_members = extraction.extract_dataset_files(files, after, directory)
    elif after.download is None:
        raise ConfigError(f"{name} has no publisher to download from. Give its file.")
    else:
        sources.fetch_raw_files(repository.root, name, after, directory)
    with _name_input_files(files, declared.values(), "import"):
        after = declare_text_format(after, declared, directory, text_format)
        row_count = len(_read_checked_rows(name, after, directory, settings))
    replaced_row_count = _count_current_rows(repository, name, before)

    _apply_changes(repository, name, before, after, directory, files)
    return Replacement(row_count, replaced_row_count, unused_members)


def append_files(
    repository: Repository, name: str, files: Sequence[Path], text_format: TextFormat = UNDECLARED
) -> Addition:
    """Add the rows of `files`. Each is kept unchanged, and read by its own notation and format."""
    if not files:
        raise ConfigError("--append needs a file.")
    settings = _read_settings(repository, name, files)
    before = settings.datasets[name]
    if before.source == "sample":
        raise ConfigError(
            f"{name} is a generated sample, which your rows should not join. Import its real file "
            "first, without --append."
        )
    local_files = [repository / paths.LOCAL / name / file for file in before.files.values()]
    if before.source == "local" and not all(map(Path.is_file, local_files)):
        raise DataError(f"The files of {paths.LOCAL / name} are missing. Run `dvc pull`.")
    imported_files.discard_unrecorded_copies(repository, name, list(before.files.values()))
    runner.check_inputs_cached(repository, name)
    directory = repository.create_scratch_directory()
    sources.fetch_raw_files(repository.root, name, before, directory)
    (directory / paths.RAW_SUMS).unlink()
    earlier_hashes = _hash_rows(read_dataset(name, before, directory).frame)

    added = extraction.extract_appended_files(files, before, directory)
    after = before.model_copy(update={"source": "local", "files": before.files | added})
    with _name_input_files(files, added.values(), "append"):
        after = declare_text_format(after, added, directory, text_format)
        hashes = _hash_rows(_read_checked_rows(name, after, directory, settings))
    added_count = len(hashes) - len(earlier_hashes)
    repeated_count = int(hashes.isin(earlier_hashes).sum()) - len(earlier_hashes)
    if repeated_count >= added_count:
        raise DataError(f"{name} has every one of these {added_count:,} rows already.")

    _apply_changes(repository, name, before, after, directory, files)
    return Addition(added_count, len(earlier_hashes), max(repeated_count, 0))


def _read_settings(repository: Repository, name: str, files: Sequence[Path]) -> Settings:
    """Return the settings of conf/, after the checks that precede any import."""
    synchronization.check_params_replaceable(repository)
    settings = compose_params(repository / paths.CONF).settings
    check_name("data set", name, settings.datasets)
    if files:
        imported_files.check_no_user_files(repository, name, files)
    return settings


@contextmanager
def _name_input_files(files: Sequence[Path], copies: Iterable[str], action: str) -> Iterator[None]:
    """Add the user's file names to an error, which names only the data set's copies."""
    try:
        yield
    except TabstudyError as error:
        if not files:
            raise
        names = format_names(file.name for file in files)
        raise DataError(
            f"Cannot {action} {names}, read as {format_names(copies)}: {error}"
        ) from None


def _read_checked_rows(
    name: str, dataset: Dataset, directory: Path, settings: Settings
) -> pd.DataFrame:
    """Return the cleaned rows. Raise if their target does not suit a study of the data set."""
    frame = read_dataset(name, dataset, directory).frame
    for study in settings.studies.values():
        if study.dataset == name:
            encode_target(frame[study.target], study)
    return frame


def _hash_rows(frame: pd.DataFrame) -> pd.Series:
    return pd.util.hash_pandas_object(frame, index=False)


def _count_current_rows(repository: Repository, name: str, dataset: Dataset) -> int | None:
    """Return a data set's row count, or None if that would need a download."""
    directory = repository / (paths.LOCAL if dataset.source == "local" else paths.RAW) / name
    try:
        if dataset.source in ("bundled", "sample"):
            directory = repository.create_scratch_directory()
            sources.fetch_raw_files(repository.root, name, dataset, directory)
        return sum(len(read_file(dataset, role, directory).cells) for role in dataset.files)
    except TabstudyError:  # missing or unreadable, which may be why they are being replaced
        return None


def _apply_changes(
    repository: Repository,
    name: str,
    before: Dataset,
    after: Dataset,
    directory: Path,
    input_files: Sequence[Path],
) -> None:
    """Write the changed keys to the data set's YAML, and track the files of `directory`."""
    conf_copy = sync.copy_conf(repository)
    conf_file = ConfFile.find_definition(conf_copy, "datasets", name)
    if after.source != before.source:
        conf_file.set_value(("source",), after.source)
        conf_file.content.ca.items.pop("source", None)  # its comment was about the earlier source
    for role in before.files | after.files:
        if before.files.get(role) != after.files.get(role):
            conf_file.set_value(("files", role), after.files.get(role, ABSENT))
    for key in TEXT_FORMAT_KEYS:
        if getattr(before, key) or getattr(after, key):
            conf_file.set_value((key,), getattr(after, key) or ABSENT)
    conf_file.save()
    with sync.replace_conf(repository, conf_copy):
        if input_files:
            imported_files.track_files(repository, name, directory, input_files)
