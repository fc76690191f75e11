"""Fetch a data set's raw files from its declared source into a directory."""

import gzip
import shutil
import zlib
from pathlib import Path

from tabstudy.core import filesystem, paths
from tabstudy.core.dataset import ADDED_ROLE_PREFIX, Dataset
from tabstudy.core.errors import ConfigError, DataError, TabstudyError, check_name
from tabstudy.core.table import REPAIR_ADVICE
from tabstudy.io.extraction import extract_dataset_files
from tabstudy.io.reader import read_file
from tabstudy.io.samples import credit, savings

_SAMPLE_WRITERS = {"credit": credit.write_sample, "savings": savings.write_sample}


def fetch_raw_files(repository_root: Path, name: str, dataset: Dataset, directory: Path) -> None:
    """Write the raw files of the data set `name`, and their checksums, to `directory`."""
    if dataset.source != "local" and any(
        role.startswith(ADDED_ROLE_PREFIX) for role in dataset.files
    ):
        raise ConfigError(
            f"{name} has appended files, so its source must be local; got {dataset.source}."
        )
    if dataset.source == "sample":
        sample_name = str(dataset.sample)
        check_name("sample", sample_name, _SAMPLE_WRITERS, name)
        _SAMPLE_WRITERS[sample_name](directory / dataset.files["train"])
    elif dataset.source == "download":
        _fetch_download(repository_root, name, dataset, directory)
    elif dataset.source == "bundled":
        for file in dataset.files.values():
            (directory / file).write_bytes(
                _decompress_gzip(repository_root / paths.BUNDLED / name / f"{file}.gz")
            )
        _check_published_checksums(name, dataset, directory)
    else:
        for file in dataset.files.values():
            shutil.copyfile(repository_root / paths.LOCAL / name / file, directory / file)
    checksums = {
        file: filesystem.compute_checksum(directory / file) for file in dataset.files.values()
    }
    filesystem.write_json(directory / paths.RAW_SUMS, checksums)


def _check_published_checksums(name: str, dataset: Dataset, directory: Path) -> None:
    for file, expected_checksum in dataset.sha256.items():
        if (actual_checksum := filesystem.compute_checksum(directory / file)) != expected_checksum:
            raise DataError(
                f"{name}: {file} has the checksum {actual_checksum}, but {expected_checksum} was "
                f"published. To use the file anyway, run `tabstudy import {name} FILE`."
            )


def _decompress_gzip(path: Path) -> bytes:
    try:
        return gzip.decompress(path.read_bytes())
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise DataError(f"{path} is damaged ({error}). Restore it from git.") from None


def verify_raw_files(directory: Path) -> None:
    """Raise `DataError` if a raw file in `directory` has changed since it was fetched."""
    for file, expected_checksum in filesystem.read_json(directory / paths.RAW_SUMS).items():
        if filesystem.compute_checksum(directory / file) != expected_checksum:
            raise DataError(
                f"{directory / file} is damaged: its checksum changed after the fetch. "
                f"{REPAIR_ADVICE}"
            )


def _fetch_download(repository_root: Path, name: str, dataset: Dataset, directory: Path) -> None:
    from tabstudy.io.download import download_archive  # deferred, since the import is slow

    assert dataset.download is not None
    archive = download_archive(dataset.download, repository_root / paths.DOWNLOADS / name)
    try:
        extract_dataset_files([archive], dataset, directory)
        _check_published_checksums(name, dataset, directory)
        if expected_row_count := dataset.download.rows:
            row_count = len(read_file(dataset, "train", directory).cells)
            if row_count != expected_row_count:
                raise DataError(
                    f"The download has {row_count:,} rows, not the published "
                    f"{expected_row_count:,}."
                )
    except TabstudyError:
        archive.unlink()  # so that the next attempt downloads it again
        raise
