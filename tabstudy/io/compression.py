"""Open a file that may be gzip-compressed, or the only table in a zip archive."""

import gzip
import io
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, cast

from tabstudy.core import limits
from tabstudy.core.errors import DataError, format_names

ZIP_SIGNATURE, _GZIP_SIGNATURE = b"PK\x03\x04", b"\x1f\x8b"
_WORKBOOK_MEMBERS = {"[Content_Types].xml", "mimetype"}  # of an .xlsx file, and of an .ods file

# Opens a new stream at the start of a file's unpacked bytes.
type StreamOpener = Callable[[], AbstractContextManager[IO[bytes]]]


def check_unpacked_size(size_bytes: int) -> None:
    limits.check_limit(limits.MAX_UNPACKED_BYTES, size_bytes, "its unpacked size, in bytes")


def check_gzip_size(stream: IO[bytes]) -> None:
    """Enforce the limit on a gzip stream, which does not state its unpacked size."""
    if isinstance(stream, gzip.GzipFile):
        check_unpacked_size(stream.seek(limits.MAX_UNPACKED_BYTES + 1))
        stream.seek(0)


def open_zip(file: Path | IO[bytes]) -> zipfile.ZipFile:
    """Open a zip archive, and enforce the limit on the unpacked size of its members."""
    archive = zipfile.ZipFile(file)
    check_unpacked_size(sum(member.file_size for member in archive.infolist()))
    return archive


def peek_bytes(stream: IO[bytes], byte_count: int = 4) -> bytes:
    """Read the first `byte_count` bytes of `stream`, and rewind it."""
    prefix = stream.read(byte_count)
    stream.seek(0)
    return prefix


def create_opener(path: Path) -> StreamOpener:
    """Return an opener of `path`. A pipe can be read only once, so it is buffered in memory."""
    return partial(_open_unpacked, path if path.is_file() else path.read_bytes())


@contextmanager
def _open_unpacked(source: Path | bytes) -> Iterator[IO[bytes]]:
    """Open the bytes of a file, or of the one table in a gzip or zip file."""
    with ExitStack() as stack:
        stream: IO[bytes] = stack.enter_context(
            source.open("rb") if isinstance(source, Path) else io.BytesIO(source)
        )
        if peek_bytes(stream).startswith(_GZIP_SIGNATURE):
            stream = cast(IO[bytes], stack.enter_context(gzip.open(stream)))
        elif peek_bytes(stream) == ZIP_SIGNATURE:
            archive = stack.enter_context(open_zip(stream))
            if _WORKBOOK_MEMBERS.isdisjoint(archive.namelist()):
                stream = stack.enter_context(archive.open(_find_table_member(archive)))
            stream.seek(0)
        yield stream


def _find_table_member(archive: zipfile.ZipFile) -> str:
    """Return the name of the only member that is not a hidden file, a readme or a licence."""
    member_names = [member.filename for member in archive.infolist() if not member.is_dir()]
    table_names = [
        name
        for name in member_names
        if not re.match(r"(?i)\.|readme|licen[cs]e", PurePosixPath(name).name)
    ]
    if len(table_names) != 1:
        raise DataError(
            f"the archive must contain exactly one table; got "
            f"{format_names(member_names) or 'none'}. Extract it, and pass one table."
        )
    return table_names[0]
