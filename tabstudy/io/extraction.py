"""Copy a data set's files out of the plain files and zips of a user or a publisher."""

import re
import shutil
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path, PurePosixPath

from tabstudy.core import limits
from tabstudy.core.dataset import ADDED_ROLE_PREFIX, Dataset
from tabstudy.core.errors import DataError, format_names
from tabstudy.io.compression import open_zip


def extract_dataset_files(
    input_paths: Sequence[Path], dataset: Dataset, directory: Path
) -> list[str]:
    """Copy the files of `dataset` from `input_paths` into `directory`, under their declared names.

    Returns:
        The names of the unused zip members.

    Raises:
        DataError: If a file cannot be identified, or an entire input path would be unused.
    """
    with _validate_extraction(input_paths):
        members_by_path = {path: _list_members(path) for path in dict.fromkeys(input_paths)}
        available_members = [
            member for path_members in members_by_path.values() for member in path_members
        ]
        selected_members = {
            file: _select_member(available_members, role, dataset)
            for role, file in dataset.files.items()
        }
        unused_members = [
            member
            for member in available_members
            if not any(member is selected for selected in selected_members.values())
        ]
        for path, path_members in members_by_path.items():
            if all(any(member is other for other in unused_members) for member in path_members):
                raise DataError(
                    f"{path.name} would not be used, since this data set reads only "
                    f"{format_names(dataset.files.values())}. Omit it, and add its rows "
                    "afterwards with --append."
                )
        for file, member in selected_members.items():
            _copy_member(member, directory / file)
    return [member.name for member in unused_members]


def extract_appended_files(
    input_paths: Sequence[Path], dataset: Dataset, directory: Path
) -> dict[str, str]:
    """Copy each input file and zip member into `directory`, under a new role.

    Returns:
        The new file names, by role.
    """
    files_by_role: dict[str, str] = {}
    roles = (
        role for number in count(1) if (role := f"{ADDED_ROLE_PREFIX}{number}") not in dataset.files
    )
    with _validate_extraction(input_paths):
        for member in (member for path in input_paths for member in _list_members(path)):
            role, suffix = next(roles), PurePosixPath(member.name).suffix
            files_by_role[role] = role + (suffix if re.fullmatch(r"\.\w+", suffix) else "")
            if (directory / files_by_role[role]).exists():
                raise DataError(
                    f"The data set has a file {files_by_role[role]} already. Rename it."
                )
            _copy_member(member, directory / files_by_role[role])
    return files_by_role


@contextmanager
def _validate_extraction(input_paths: Sequence[Path]) -> Iterator[None]:
    """Check the type and size of `input_paths`, and convert archive errors to `DataError`."""
    for path in input_paths:
        if not path.is_file():
            raise DataError(f"{path} is not a file.")
        limits.check_limit(limits.MAX_FILE_BYTES, path.stat().st_size, f"{path.name}, in bytes")
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise DataError(
            f"Cannot unpack {format_names(path.name for path in input_paths)}: {error}"
        ) from None


def _copy_member(member: Path | zipfile.Path, output_path: Path) -> None:
    with member.open("rb") as source, output_path.open("wb") as output_file:
        shutil.copyfileobj(source, output_file)


def _list_members(path: Path) -> Sequence[Path | zipfile.Path]:
    """Return the non-hidden files of a zip, or `[path]` for any other file."""
    if path.suffix.lower() != ".zip":
        return [path]
    archive = open_zip(path)
    names = [member.filename for member in archive.infolist() if not member.is_dir()]
    return [
        zipfile.Path(archive, name)
        for name in names
        if not PurePosixPath(name).name.startswith(".")
    ]


def _select_member(
    available_members: Sequence[Path | zipfile.Path], role: str, dataset: Dataset
) -> Path | zipfile.Path:
    """Identify the file of `role`: by its declared name, or else by `test` in its name."""
    expected_name = dataset.files[role]
    matches_by_name = [
        file for file in available_members if file.name.casefold() == expected_name.casefold()
    ]
    matches_by_role = [
        file for file in available_members if ("test" in file.name.casefold()) == (role == "test")
    ]
    fallback_members = available_members if len(dataset.files) == 1 else []
    for candidates in (matches_by_name, matches_by_role, fallback_members):
        if len(candidates) == 1:
            return candidates[0]
    advice = (
        f"This data set needs {format_names(dataset.files.values())}: pass each under that name."
        if len(dataset.files) > 1
        else "Pass only one, and add the rows of any other afterwards with --append."
    )
    raise DataError(
        f"Cannot tell which of {format_names(file.name for file in available_members)} is the "
        f"{role} file. {advice}"
    )
