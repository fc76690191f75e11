"""Read delimited text, such as CSV and TSV, in chunks of rows.

Arrow's streaming reader is fast, but it reports no line numbers and accepts any quoting. It
therefore reads up to the first irregular chunk, and the `csv` module reads the rest.
"""

import re
from collections import Counter
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, suppress
from itertools import batched, islice

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from tabstudy.core.errors import DataError
from tabstudy.io.cells import has_character, match_pattern
from tabstudy.io.encodings import TextFile
from tabstudy.io.header import build_numbered_names
from tabstudy.io.layouts import Layout
from tabstudy.io.records import SPACE, iterate_records
from tabstudy.io.sheets import Sheet

_CHUNK_BYTES = 2**23  # amortises the fixed cost per chunk, and bounds memory use
_BLOCKS_PER_CHUNK = 8  # Arrow reads up to 32 blocks ahead, so its blocks are smaller
_ROWS_PER_BATCH = 256  # rows that are in memory as Python strings at one time
_SEPARATOR_LINE_PATTERN = re.compile(r"[\s=*_+|-]*")
_COMMENT_PATTERN = re.compile(r"#+(\s|$)")
_END_OF_FILE = "\x1a"  # the DOS end-of-file marker


def read_delimited(name: str, file: TextFile, layout: Layout) -> Iterator[Sheet]:
    """Yield at least one chunk of text cells. Only the last chunk has the `skipped` counts."""
    skipped = Counter(title=layout.title_row_count)
    chunks = _read_chunks(file, layout, skipped)
    chunk: pa.RecordBatch | None = next(
        chunks, pa.RecordBatch.from_pylist([], _build_schema(layout))
    )
    while chunk is not None:
        cells = chunk.to_pandas().set_axis(layout.names, axis=1)
        chunk = next(chunks, None)
        counts = +skipped if chunk is None else Counter()
        yield Sheet(name, cells, layout.dialect.delimiter, skipped=counts)


def _build_schema(layout: Layout) -> pa.Schema:
    """Return an all-text schema with numbered columns, since header names may be duplicated."""
    return pa.schema(dict.fromkeys(build_numbered_names(len(layout.names)), pa.large_string()))


def _read_chunks(file: TextFile, layout: Layout, skipped: Counter[str]) -> Iterator[pa.RecordBatch]:
    """Yield chunks from Arrow, then from `csv` if one is irregular. Update `skipped` in place."""
    # There is a fixed cost per column per chunk, so a wide file gets fewer, larger chunks.
    chunk_bytes = _CHUNK_BYTES * (1 + len(layout.names) // 1000)
    row_count = 0
    if layout.dialect.delimiter != SPACE:
        skipped_by_arrow: Counter[str] = Counter()
        batches = _read_with_arrow(file, layout, chunk_bytes // _BLOCKS_PER_CHUNK, skipped_by_arrow)
        # Arrow raises on a row with the wrong column count, or one larger than a block.
        with suppress(pa.ArrowInvalid), closing(batches):
            for chunk in _concat_batches(batches, chunk_bytes):
                if any(_is_irregular(column, layout) for column in chunk.columns):
                    break
                row_count += len(chunk)
                yield chunk
            else:
                skipped.update(skipped_by_arrow)
                return
    yield from _concat_batches(_read_with_csv(file, layout, row_count, skipped), chunk_bytes)


def _concat_batches(
    batches: Iterable[pa.RecordBatch], chunk_bytes: int
) -> Iterator[pa.RecordBatch]:
    """Concatenate `batches` into chunks that each cover about `chunk_bytes` of the file."""
    pending, pending_bytes = [], 0
    for batch in batches:
        pending.append(batch)
        pending_bytes += batch.get_total_buffer_size() // 2  # about half of the bytes are offsets
        if pending_bytes >= chunk_bytes:
            chunk, pending, pending_bytes = pa.concat_batches(pending), [], 0
            yield chunk
    if pending:
        yield pa.concat_batches(pending)


def _read_with_arrow(
    file: TextFile, layout: Layout, block_bytes: int, skipped: Counter[str]
) -> Generator[pa.RecordBatch]:
    schema, delimiter = _build_schema(layout), layout.dialect.delimiter

    def handle_invalid_row(row: pyarrow.csv.InvalidRow) -> str:
        if '"' in row.text or not (reason := _classify_non_data(row.text.split(delimiter), layout)):
            return "error"
        skipped[reason] += 1
        return "skip"

    read_options = pyarrow.csv.ReadOptions(
        column_names=schema.names,
        skip_rows=layout.header_line_count,
        block_size=block_bytes,
        encoding=file.encoding,
        use_threads=False,
    )
    parse_options = pyarrow.csv.ParseOptions(
        delimiter=delimiter, newlines_in_values=True, invalid_row_handler=handle_invalid_row
    )
    convert_options = pyarrow.csv.ConvertOptions(column_types=schema)
    with (
        file.open_stream() as stream,
        pyarrow.csv.open_csv(stream, read_options, parse_options, convert_options) as reader,
    ):
        yield from reader


def _is_irregular(column: pa.Array, layout: Layout) -> bool:
    """Return whether a cell may contain merged records, or a quote that Arrow read literally.

    Arrow honours a quote only as a cell's first character, and not after padding.
    """
    if has_character(column, '"') and match_pattern(column, '^ +"').any():
        return True
    if not has_character(column, "\n") and not has_character(column, "\r"):
        return False
    delimiter_counts = pc.count_substring(column, layout.dialect.delimiter).to_numpy()
    return bool(
        (match_pattern(column, "[\r\n]") & (delimiter_counts >= len(layout.names) - 1)).any()
    )


def _read_with_csv(
    file: TextFile, layout: Layout, start_index: int, skipped: Counter[str]
) -> Iterator[pa.RecordBatch]:
    """Yield the data rows from `start_index` onwards, in batches."""
    schema, rows = (
        _build_schema(layout),
        islice(_iterate_rows(file, layout, skipped), start_index, None),
    )
    for row_batch in batched(rows, _ROWS_PER_BATCH, strict=False):
        yield pa.record_batch(list(zip(*row_batch, strict=True)), schema)


def _iterate_rows(file: TextFile, layout: Layout, skipped: Counter[str]) -> Iterator[list[str]]:
    """Yield the data rows. Count in `skipped` the lines that are not data."""
    column_count, delimiter = len(layout.names), layout.dialect.delimiter
    with file.open() as text:
        lines = islice(text, layout.header_line_count, None)
        records = iterate_records(lines, layout.dialect, layout.header_line_count + 1)
        for line_number, record in records:
            if len(record) == column_count:
                yield record
            elif reason := _classify_non_data(record, layout):
                skipped[reason] += 1
            else:
                raise DataError(
                    f"line {line_number}, which starts {delimiter.join(record)[:60]!r}, has "
                    f"{len(record)} cells, where {column_count} are expected. Is the file "
                    f"truncated, a quote not closed, or a {delimiter!r} unquoted? For another "
                    "delimiter, use --delimiter."
                )


def _classify_non_data(record: list[str], layout: Layout) -> str | None:
    """Return why a record of the wrong width is not a data row, or None if it may be one."""
    text = "".join(record).strip(" ").removesuffix(_END_OF_FILE)
    if not text.strip():
        return "blank"
    if _SEPARATOR_LINE_PATTERN.fullmatch(text):
        return "ruled"
    is_comment = _COMMENT_PATTERN.match(record[0].lstrip()) or (
        re.match(r"#\D", text) and len(record) == 1
    )
    return "comment" if is_comment and not layout.has_hash_values else None
