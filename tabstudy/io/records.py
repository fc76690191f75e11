"""Parse delimited text record by record, and reject quoting that would merge records."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from tabstudy.core import limits
from tabstudy.core.errors import DataError

SPACE = " "  # as a delimiter, any run of spaces and tabs
# A fraction of a cell's lines. It is below 1, since merged records may include a malformed one.
_MIN_RECORD_LIKE_FRACTION = 0.9
_QUOTE_ADVICE = 'Close or remove the quote; a cell that is one quote mark is written """".'


@dataclass(frozen=True, slots=True)
class Dialect:
    delimiter: str
    is_padded: bool = False  # whether the header has a space after each delimiter


def parse_lines(lines: Iterable[str], delimiter: str, strict: bool = False) -> Iterator[list[str]]:
    """Return a `csv` reader. An empty line gives an empty record."""
    csv.field_size_limit(limits.MAX_CELL_CHARACTERS)
    if delimiter == SPACE:
        lines = (line.replace("\t", SPACE).strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def iterate_records(
    lines: Iterable[str], dialect: Dialect, line_number: int = 1
) -> Iterator[tuple[int, list[str]]]:
    """Yield each non-empty record with the number of its first line. `lines` start at that line."""
    record_lines: list[str] = []

    def track_lines() -> Iterator[str]:
        for line in lines:
            record_lines.append(line)
            yield line

    try:
        for record in parse_lines(track_lines(), dialect.delimiter):
            if len(record_lines) > 1:
                _check_multiline_record(record, record_lines, line_number, dialect)
            if record:
                yield line_number, record
            line_number += len(record_lines)
            record_lines.clear()
    except csv.Error:
        raise DataError(
            f"a cell in line {line_number} is over the limit of {limits.MAX_CELL_CHARACTERS:,} "
            "characters. Is a quote in that line not closed?"
        ) from None


def _check_multiline_record(
    record: list[str], lines: list[str], line_number: int, dialect: Dialect
) -> None:
    """Raise if a cell spans lines because of a stray quote.

    Such a cell holds at least one record's delimiters, so no other cell is examined.
    """
    for index, cell in enumerate(record):
        has_line_break = "\n" in cell or "\r" in cell
        if not has_line_break or cell.count(dialect.delimiter) < len(record) - 1:
            continue
        try:
            next(parse_lines(lines, dialect.delimiter, strict=True))
        except csv.Error:
            raise DataError(
                f"a quote in line {line_number} opens a cell and is not closed. {_QUOTE_ADVICE}"
            ) from None
        if _contains_records(cell, index, len(record), dialect):
            raise DataError(
                f"a quote in line {line_number} opens a cell that ends in line "
                f"{line_number + len(lines) - 1}, but each of these lines has the {len(record)} "
                f"fields of a row. {_QUOTE_ADVICE} If they are one cell, use Parquet or Excel."
            )


def _contains_records(cell: str, index: int, field_count: int, dialect: Dialect) -> bool:
    """Return whether the lines of the cell at `index` are records, alone or in their row."""
    delimiter, separator = dialect.delimiter, re.escape(dialect.delimiter)
    lines = re.split(r"\r\n?|\n", re.sub(" +", " ", cell))
    if field_count == 1:  # any text has such lines, so require a quote alone in its line
        return not lines[0] and not lines[-1]
    # In prose, punctuation follows a word and precedes whitespace.
    is_prose = not re.search(rf"^{separator}|{separator}(?!\s)", cell)
    if is_prose and not dialect.is_padded:
        return False
    if all(line.count(delimiter) == field_count - 1 for line in lines):
        return True
    first_line, *middle_lines, last_line = lines
    delimiter_counts = [
        index + first_line.count(delimiter),
        *(line.count(delimiter) for line in middle_lines if line.strip()),
        last_line.count(delimiter) + field_count - 1 - index,
    ]
    return delimiter_counts.count(field_count - 1) >= _MIN_RECORD_LIKE_FRACTION * len(
        delimiter_counts
    )
