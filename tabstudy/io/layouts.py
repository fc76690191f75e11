"""Detect the delimiter and the header of delimited text from its first lines."""

import io
from collections import Counter, deque
from dataclasses import dataclass
from itertools import islice, zip_longest
from operator import length_hint

from tabstudy.core.text_format import TextFormat
from tabstudy.io.header import HEAD_ROW_COUNT, Header
from tabstudy.io.records import SPACE, Dialect, iterate_records, parse_lines
from tabstudy.io.sheets import check_column_count

_HEAD_LINE_COUNT = 20 * HEAD_ROW_COUNT  # since a quoted cell may span several lines
_DETECTOR_CHARACTERS = 2**15  # CleverCSV parses its sample many times over
_DELIMITERS = [",", ";", "\t", "|"]


@dataclass(frozen=True)
class Layout:
    """The dialect, column names and header position of a delimited file."""

    dialect: Dialect
    names: list[str]
    header_line_count: int  # the lines before the first data row
    title_row_count: int  # the non-blank records above the header
    has_hash_values: bool  # whether a data row starts with #, so that no line is a comment


def detect_layout(head: str, header: Header, text_format: TextFormat) -> Layout:
    """Return the layout of the text that starts with `head`."""
    lines = list(islice(io.StringIO(head, newline=""), _HEAD_LINE_COUNT))
    delimiter = text_format.delimiter or _detect_delimiter(lines, header, text_format)
    rows, line_counts = _parse_head(lines, delimiter)
    start_index, names = header.locate_data(rows)
    check_column_count(len(names))
    data_rows = [row for row in rows[start_index:] if row]
    if data_rows:
        names = _align_names(names, data_rows, delimiter)
    dialect = Dialect(delimiter, f"{delimiter} " in lines[max(line_counts[start_index] - 1, 0)])
    deque(
        iterate_records(lines[: line_counts[start_index]], dialect), maxlen=0
    )  # checks their quotes
    return Layout(
        dialect=dialect,
        names=names,
        header_line_count=line_counts[start_index],
        title_row_count=header.count_title_rows(rows, start_index),
        has_hash_values=any(len(row) == len(names) and row[0].startswith("#") for row in data_rows),
    )


def _parse_head(lines: list[str], delimiter: str) -> tuple[list[list[str]], list[int]]:
    """Return the first records, and the number of lines before each and after the last."""
    remaining_lines = iter(lines)
    rows, line_counts = [], [0]
    for row in islice(parse_lines(remaining_lines, delimiter), HEAD_ROW_COUNT):
        rows.append(row)
        line_counts.append(len(lines) - length_hint(remaining_lines))
    return rows, line_counts


def _align_names(names: list[str], data_rows: list[list[str]], delimiter: str) -> list[str]:
    """Add or remove unnamed columns where the header and the data rows differ in width."""
    first_row = data_rows[0]
    if delimiter == SPACE and all(len(row) == len(names) + 1 for row in data_rows):
        return ["", *names]  # R and pandas write no name above the row labels
    column_count = min(len(names), len(first_row))
    if "".join(names[column_count:] + first_row[column_count:]).strip():
        return names
    return names[:column_count] + [""] * (len(first_row) - column_count)  # a trailing delimiter


def _detect_delimiter(lines: list[str], header: Header, text_format: TextFormat) -> str:
    """Return the delimiter under which the header has the most expected names.

    CleverCSV breaks a tie, as in a file with no header. Spaces are the last resort.
    """
    sample = "".join(lines[:HEAD_ROW_COUNT])
    delimiters = dict.fromkeys([*_DELIMITERS, text_format.training_delimiter or ","])
    candidates = [
        delimiter
        for delimiter in delimiters
        if delimiter != SPACE and (delimiter == "," or delimiter in sample)
    ]
    rows_by_delimiter = {delimiter: _parse_head(lines, delimiter)[0] for delimiter in candidates}
    best_delimiters = _select_by_names(rows_by_delimiter, header)
    if not best_delimiters and _is_space_separated(
        lines, header, any(map(sample.count, candidates))
    ):
        return SPACE
    best_delimiters = best_delimiters or candidates
    if len(best_delimiters) == 1:
        return best_delimiters[0]
    from clevercsv import Detector  # deferred, since the import takes 0.1 s

    dialect = Detector().detect(sample[:_DETECTOR_CHARACTERS], delimiters=best_delimiters)
    return dialect.delimiter if dialect and dialect.delimiter else best_delimiters[0]


def _select_by_names(rows_by_delimiter: dict[str, list[list[str]]], header: Header) -> list[str]:
    """Return the delimiters whose rows first reach the highest count of expected names, if any."""
    best_delimiters, max_count = [], 0
    for rows in (
        zip_longest(*rows_by_delimiter.values(), fillvalue=[]) if not header.is_numbered else ()
    ):
        counts = dict(zip(rows_by_delimiter, map(header.count_names, rows), strict=True))
        if max(counts.values()) > max_count:
            max_count = max(counts.values())
            best_delimiters = [
                delimiter for delimiter, count in counts.items() if count == max_count
            ]
        if 2 * max_count > len(header.names):  # matching every row of a wide file is slow
            break
    return best_delimiters


def _is_space_separated(lines: list[str], header: Header, has_other_delimiter: bool) -> bool:
    """Return whether spaces divide most lines into the same number of fields."""
    rows = [row for row in _parse_head(lines, SPACE)[0] if row]
    if not rows:
        return False
    column_count, row_count = Counter(map(len, rows)).most_common(1)[0]
    if column_count < 2 or 2 * row_count < len(rows):
        return False
    if has_other_delimiter:
        return bool(
            _select_by_names({SPACE: [row for row in rows if len(row) >= column_count - 1]}, header)
        )
    return all(len(names) > 1 for names in header.column_orders)
