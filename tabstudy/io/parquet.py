"""Read Parquet, a batch of rows at a time. Cells keep their types."""

from collections.abc import Iterator
from typing import IO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from tabstudy.io.compression import check_unpacked_size
from tabstudy.io.sheets import Sheet, check_column_count

_BATCH_CELLS = 2_000_000  # about 16 MB of numbers
_BATCH_BYTES = 2**26  # of variable-length values
_MEASUREMENT_BATCH_ROWS = 2**16
_MIN_MEASUREMENT_BATCH_ROWS = 64
# pandas would convert an integer column with missing values to float64, in which long identifiers
# lose digits.
_NULLABLE_INTEGER_DTYPES = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}


def read_parquet(name: str, stream: IO[bytes], enforce_size_limit: bool) -> Iterator[Sheet]:
    """Yield at least one chunk. `enforce_size_limit` limits the decoded size of the file."""
    # In nanoseconds, the default unit, an INT96 timestamp after the year 2262 overflows.
    file = pq.ParquetFile(stream, pre_buffer=False, coerce_int96_timestamp_unit="us")
    metadata, schema = file.metadata, file.schema_arrow
    check_column_count(metadata.num_columns)
    nested = [field.name for field in schema if pa.types.is_nested(field.type)]
    flat_names = [name for name in schema.names if name not in nested]
    row_bytes = _measure_row_bytes(stream, metadata, set(flat_names), enforce_size_limit)
    batch_size = (
        min(_BATCH_CELLS // max(len(flat_names), 1), _BATCH_BYTES // max(row_bytes, 1)) or 1
    )
    batches = file.iter_batches(
        batch_size, columns=flat_names if nested else None, use_threads=False
    )
    for batch in batches if metadata.num_rows else [schema.empty_table().drop_columns(nested)]:
        cells = batch.to_pandas(
            ignore_metadata=True, date_as_object=False, types_mapper=_NULLABLE_INTEGER_DTYPES.get
        )
        yield Sheet(name, cells, nested_columns=nested)


def _measure_row_bytes(
    stream: IO[bytes], metadata: pq.FileMetaData, names: set[str], enforce_size_limit: bool
) -> int:
    """Return the decoded bytes per row, using each column's largest mean size in any batch.

    The footer states encoded sizes only. Dictionary, run-length and delta encoding store a
    repeated value once, so the decoded size can be any multiple of that.
    """
    columns = {
        index: column for index, column in enumerate(metadata.schema) if column.path in names
    }
    row_bytes = sum(max(8, column.length or 0) for column in columns.values())
    total_bytes = row_bytes * metadata.num_rows
    if enforce_size_limit:
        check_unpacked_size(total_bytes)
    for index, column in columns.items():
        if column.physical_type == "BYTE_ARRAY":
            max_mean_bytes = 0
            for row_count, size_bytes in _measure_values(stream, metadata, index):
                total_bytes += size_bytes
                max_mean_bytes = max(max_mean_bytes, size_bytes // max(row_count, 1))
                if enforce_size_limit:
                    check_unpacked_size(total_bytes)
            row_bytes += max_mean_bytes
    return row_bytes


def _measure_values(
    stream: IO[bytes], metadata: pq.FileMetaData, index: int
) -> Iterator[tuple[int, int]]:
    """Yield the row count and decoded bytes of each part of the BYTE_ARRAY column at `index`."""
    name = metadata.schema.column(index).path
    for row_group_index in range(metadata.num_row_groups):
        chunk = metadata.row_group(row_group_index).column(index)
        encoded_bytes = chunk.total_uncompressed_size
        is_delta = "DELTA_BYTE_ARRAY" in chunk.encodings
        if not is_delta and not any("DICTIONARY" in encoding for encoding in chunk.encodings):
            yield chunk.num_values, encoded_bytes
            continue
        # A dictionary is measured without decoding. Deltas are decoded, in batches that stay small
        # even if each value is as long as the whole encoded chunk.
        batch_size = max(_BATCH_BYTES // encoded_bytes, _MIN_MEASUREMENT_BATCH_ROWS)
        file = pq.ParquetFile(
            stream, metadata=metadata, pre_buffer=False, read_dictionary=[] if is_delta else [name]
        )
        for batch in file.iter_batches(
            batch_size if is_delta else _MEASUREMENT_BATCH_ROWS,
            [row_group_index],
            [name],
            use_threads=False,
        ):
            yield len(batch), _count_decoded_bytes(batch.column(0))


def _count_decoded_bytes(values: pa.Array) -> int:
    if not pa.types.is_dictionary(values.type):
        return values.nbytes
    return pc.sum(pc.binary_length(values.dictionary).take(values.indices)).as_py() or 0
