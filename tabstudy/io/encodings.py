"""Decode a text file strictly, in its declared or detected encoding."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import IO

from tabstudy.core.errors import DataError
from tabstudy.core.text_format import TextFormat
from tabstudy.io.compression import StreamOpener, check_unpacked_size

LEGACY_ENCODING = "cp1252"
_UNICODE_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16"]
_BLOCK_BYTES = 2**20
_HEAD_CHARACTERS = 2**23  # covers the first rows of a table at the column limit
_UTF8_SEQUENCE_PATTERN = re.compile(rb"[\xc2-\xf4][\x80-\xbf]")
_ESCAPED_BYTE_PATTERN = re.compile("[\udc00-\udcff]")
_ENCODING_ADVICE = "Save the file as UTF-8, or set its encoding with --encoding."


@dataclass(frozen=True)
class TextFile:
    """A file that is known to be valid in `encoding`."""

    open_stream: StreamOpener
    encoding: str

    @contextmanager
    def open(self) -> Iterator[IO[str]]:
        """Open the text at its start, without any byte-order mark."""
        with (
            self.open_stream() as stream,
            io.TextIOWrapper(stream, self.encoding, newline="") as text,
        ):
            if text.read(1) != "\ufeff":
                text.seek(0)
            yield text

    def read_head(self) -> str:
        """Return the start of the text, from which its format and layout are detected."""
        with self.open() as text:
            return text.read(_HEAD_CHARACTERS)


def load_text_file(open_stream: StreamOpener, text_format: TextFormat) -> TextFile:
    """Validate the whole file in one pass, so that a decoding error precedes any result."""
    encoding, decoder, size_bytes = text_format.encoding, None, 0
    try:
        with open_stream() as stream:
            while block := stream.read(_BLOCK_BYTES) + stream.readline(_BLOCK_BYTES):
                check_unpacked_size(size_bytes := size_bytes + len(block))
                if encoding is None and not block.isascii():
                    encoding = _detect_encoding(block, text_format)
                is_legacy_fallback = not text_format.encoding and encoding not in (
                    None,
                    *_UNICODE_ENCODINGS,
                )
                if is_legacy_fallback and _has_utf8_line(block):
                    encoding = "utf-8"
                    raise UnicodeError("the file mixes UTF-8 with another encoding")
                if encoding is not None:
                    decoder = decoder or codecs.getincrementaldecoder(encoding)()
                if "\0" in (decoder.decode(block) if decoder else block.decode("ascii")):
                    raise DataError(
                        f"the file has a NUL byte, so it is not text. {_ENCODING_ADVICE}"
                    )
        if decoder:
            decoder.decode(b"", final=True)
    except UnicodeError:
        assert encoding is not None
        location = _locate_invalid_byte(open_stream, encoding)
        raise DataError(f"{location} is not valid {encoding}. {_ENCODING_ADVICE}") from None
    return TextFile(open_stream, encoding or "utf-8")


def _detect_encoding(block: bytes, text_format: TextFormat) -> str:
    """Return the Unicode encoding of a file's first non-ASCII block, or else the legacy one."""
    import chardet  # deferred, since the import is slow

    candidates = [*_UNICODE_ENCODINGS, LEGACY_ENCODING]
    result = chardet.detect(block, max_bytes=len(block), include_encodings=candidates)
    if (encoding := str(result["encoding"]).lower()) in _UNICODE_ENCODINGS:
        return encoding
    training_encoding = text_format.training_encoding
    if training_encoding is None or training_encoding.startswith("utf"):
        return LEGACY_ENCODING
    return training_encoding


def _has_utf8_line(block: bytes) -> bool:
    """Return whether a non-ASCII line is valid UTF-8, as one in another encoding rarely is."""
    if not _UTF8_SEQUENCE_PATTERN.search(block):
        return False
    lines = block.decode("utf-8", "surrogateescape").splitlines()
    return any(not line.isascii() and not _ESCAPED_BYTE_PATTERN.search(line) for line in lines)


def _locate_invalid_byte(open_stream: StreamOpener, encoding: str) -> str:
    """Name the first line that `encoding` cannot decode, for an error message."""
    with (
        open_stream() as stream,
        io.TextIOWrapper(stream, encoding, "surrogateescape") as lines,
        suppress(UnicodeError),  # surrogateescape cannot represent every invalid UTF-16 sequence
    ):
        for line_number, line in enumerate(lines, start=1):
            if match := _ESCAPED_BYTE_PATTERN.search(line):
                return f"byte {ord(match[0]) - 0xDC00:#04x} in line {line_number}"
    return "the file"
