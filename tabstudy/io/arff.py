"""Read dense ARFF, the format of Weka and OpenML. Cells are text."""

import csv
import re

import pandas as pd

from tabstudy.core import limits
from tabstudy.core.errors import DataError
from tabstudy.io.encodings import TextFile
from tabstudy.io.sheets import Sheet, check_column_count

_ATTRIBUTE_PATTERN = re.compile(
    r"""@attribute\s+(?:(['"])(.*?)(?<!\\)\1|([^\s{]+))""", re.IGNORECASE
)
_OPENING_QUOTE_PATTERN = re.compile(r"""(?:^|,)\s*(['"])""")


def is_arff(head: str) -> bool:
    """Return whether `head`, the start of a text file, declares an ARFF relation."""
    return re.match(r"(?i)(?:\s|%[^\r\n]*+)*+@relation\s", head) is not None


def read_arff(name: str, file: TextFile) -> Sheet:
    """Read the whole file. SciPy's reader is not used, since it rejects string attributes."""
    csv.field_size_limit(limits.MAX_CELL_CHARACTERS)
    names = []
    with file.open() as text:
        lines = enumerate(map(str.strip, text), start=1)
        for _, line in lines:
            if line.lower().startswith("@data"):
                break
            if match := _ATTRIBUTE_PATTERN.match(line):
                names.append(match[2] or match[3])
        check_column_count(len(names))
        rows = [
            _parse_row(line, line_number, len(names))
            for line_number, line in lines
            if line and not line.startswith("%")
        ]
    return Sheet(name, pd.DataFrame(rows, columns=names, dtype="str"))


def _parse_row(line: str, line_number: int, column_count: int) -> list[str]:
    if line.startswith("{"):
        raise DataError(f"line {line_number} is sparse ARFF. Save the table dense, or as CSV.")
    quote = match[1] if (match := _OPENING_QUOTE_PATTERN.search(line)) else "'"
    row = next(csv.reader([line], quotechar=quote, escapechar="\\", skipinitialspace=True))
    if len(row) != column_count:
        raise DataError(
            f"line {line_number} has {len(row)} cells, where {column_count} are expected."
        )
    return row
