"""Detect the format of a file, and read it as named columns of raw cells."""

import csv
import gzip
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pyarrow as pa

from tabstudy.core import limits, memory
from tabstudy.core.dataset import Dataset
from tabstudy.core.errors import DataError, TabstudyError
from tabstudy.core.text_format import UNDECLARED, TextFormat
from tabstudy.io import (
    arff,
    compression,
    delimited,
    encodings,
    json_records,
    parquet,
    stata,
    workbooks,
)
from tabstudy.io.filler import drop_filler_rows, drop_second_header, drop_total_row
from tabstudy.io.header import Header
from tabstudy.io.layouts import detect_layout
from tabstudy.io.sheets import Sheet

_PARQUET_SIGNATURE, _XLS_SIGNATURE = b"PAR1", b"\xd0\xcf\x11\xe0"
_UNSUPPORTED_SIGNATURES = {
    "SAS": (bytes(12) + b"\xc2\xea\x81\x60", b"HEADER RECORD***"),
    "SPSS": (b"$FL2", b"$FL3"),
    "Feather": (b"ARROW1", b"FEA1"),
}


def read_file(dataset: Dataset, role: str, directory: Path) -> Sheet:
    """Read the file under the key `role` of the data set's `files`."""
    path = directory / dataset.files[role]
    return read_sheet(path, Header.from_dataset(dataset), dataset.get_text_format(role))


def read_sheet(path: Path, header: Header, text_format: TextFormat = UNDECLARED) -> Sheet:
    """Read a whole training file, without blank rows, a second header or a total row."""
    if path.is_file() and path.stat().st_size > memory.LARGE_BYTES:
        memory.lower_malloc_thresholds()
    sheet = _read_whole_file(path, header, text_format, keep_blank=False)
    if sheet.is_free_form:
        sheet = drop_total_row(sheet if header.is_numbered else drop_second_header(sheet))
    return sheet


def read_every_row(path: Path, header: Header, text_format: TextFormat = UNDECLARED) -> Sheet:
    """Read a whole file to score, keeping blank rows so that predictions align with its rows.

    Blank rows at the end of the file are dropped.
    """
    return _read_whole_file(path, header, text_format, keep_blank=True)


def _read_whole_file(
    path: Path, header: Header, text_format: TextFormat, keep_blank: bool
) -> Sheet:
    if path.is_file():
        limits.check_limit(limits.MAX_FILE_BYTES, path.stat().st_size, f"{path.name}, in bytes")
    chunks = list(read_chunks(path, header, text_format, keep_blank, enforce_size_limit=True))
    if len(chunks) == 1:
        return chunks[0]
    cells = pd.concat([chunk.cells for chunk in chunks], ignore_index=True)
    return replace(
        chunks[0], cells=cells, skipped=sum((chunk.skipped for chunk in chunks), Counter())
    )


def read_chunks(
    path: Path,
    header: Header,
    text_format: TextFormat = UNDECLARED,
    keep_blank: bool = True,
    enforce_size_limit: bool = False,
) -> Iterator[Sheet]:
    """Yield delimited text and Parquet in chunks of some megabytes, and other formats whole.

    Args:
        path: The file. Its format is detected from its content, not from its name.
        header: The expected column names.
        text_format: The encoding and delimiter. Those that are not declared are detected.
        keep_blank: Whether to keep blank rows, except those at the end of the file.
        enforce_size_limit: Whether to limit the decoded size of a Parquet file, for a caller that
            keeps all chunks in memory.

    Raises:
        DataError: If the file is absent, malformed, unsupported or over a limit.
    """
    if not path.exists() or path.is_dir():
        raise DataError(f"{path} is not a file.")
    try:
        chunks = _read_raw_chunks(path, header, text_format, enforce_size_limit)
        chunk: Sheet | None = next(chunks)
        while chunk is not None:
            next_chunk = next(chunks, None)
            if chunk.is_free_form:
                chunk = drop_filler_rows(
                    chunk, header, keep_blank, is_last_chunk=next_chunk is None
                )
            yield chunk
            chunk = next_chunk
    except (
        TabstudyError,
        pa.ArrowException,
        csv.Error,
        zipfile.BadZipFile,
        gzip.BadGzipFile,
        zlib.error,
        EOFError,
        RuntimeError,  # raised for a password-protected zip
    ) as error:
        raise DataError(f"Cannot read {path.name}: {error}") from None


def _read_raw_chunks(
    path: Path, header: Header, text_format: TextFormat, enforce_size_limit: bool
) -> Iterator[Sheet]:
    """Dispatch to the reader of the file's format. Filler rows are not yet dropped."""
    open_stream = compression.create_opener(path)
    with open_stream() as stream:
        prefix = compression.peek_bytes(stream, 16)
        for file_format, signatures in _UNSUPPORTED_SIGNATURES.items():
            if prefix.startswith(signatures):
                raise DataError(f"{file_format} is not supported. Save it as CSV or Parquet.")
        is_workbook = prefix.startswith((compression.ZIP_SIGNATURE, _XLS_SIGNATURE))
        if is_workbook or prefix.startswith(_PARQUET_SIGNATURE) or stata.SIGNATURE.match(prefix):
            if text_format.encoding or text_format.delimiter:
                raise DataError("the file is not text, so it takes no encoding or delimiter.")
            compression.check_gzip_size(stream)
            if is_workbook:
                yield workbooks.read_workbook(path.name, stream, header)
            elif prefix.startswith(_PARQUET_SIGNATURE):
                yield from parquet.read_parquet(path.name, stream, enforce_size_limit)
            else:
                yield stata.read_stata(path.name, stream)
            return
    file = encodings.load_text_file(open_stream, text_format)
    for sheet in _read_text(path.name, file, header, text_format):
        yield replace(sheet, encoding=file.encoding)


def _read_text(
    name: str, file: encodings.TextFile, header: Header, text_format: TextFormat
) -> Iterable[Sheet]:
    head = file.read_head()
    is_json = json_records.is_json(head)
    if not is_json and not arff.is_arff(head):
        return delimited.read_delimited(name, file, detect_layout(head, header, text_format))
    if text_format.delimiter:
        raise DataError(f"the file is {'JSON' if is_json else 'ARFF'}, so it takes no delimiter.")
    return [json_records.read_json(name, file, head) if is_json else arff.read_arff(name, file)]
