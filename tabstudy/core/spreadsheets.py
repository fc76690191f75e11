"""Write CSV that is safe from formula injection when a spreadsheet opens it."""

import re
from typing import BinaryIO

import pandas as pd
import pyarrow as pa
import pyarrow.csv

# A signed number, a run of signs such as `+/-`, or words after a sign, such as `+ve` and `-N01x`.
_LITERAL = re.compile(r"[+-][\d.]+([eE][+-]?\d+)?|[+/-]+|[+@-](?=.*[^\W\d])[\w .-]+")
_CELL_REFERENCE = re.compile(r"(?<![\w.])([A-Za-z]{1,3}\d{1,7}|[Rr]\d*[Cc]\d*)(?![\w.])")


def write_csv(
    frame: pd.DataFrame, file: BinaryIO, missing_text: str = "", header: bool = True
) -> None:
    """Write `frame` without its index. `missing_text` replaces each missing value."""
    names = _escape_formulas(pd.Series(frame.columns, dtype="str"))
    columns = [_format_cells(column, missing_text) for _, column in frame.items()]
    texts = [column for column in (names, *columns) if column.dtype == "str"]
    quoting = "needed" if any(text.str.contains('[,"\r\n]').any() for text in texts) else "none"
    options = pyarrow.csv.WriteOptions(
        include_header=header, quoting_style=quoting, quoting_header=quoting
    )
    table = pa.table([pa.array(column) for column in columns], list(names))
    pyarrow.csv.write_csv(table, file, options)


def _format_cells(column: pd.Series, undefined: str) -> pd.Series:
    if column.dtype.kind in "fiub" and not column.hasnans:
        return column
    return _escape_formulas(column.astype("str")).fillna(undefined)


def _escape_formulas(text: pd.Series) -> pd.Series:
    """Put an apostrophe before each cell that a spreadsheet could run as a formula."""
    is_formula = text.str.match(r"(?s)[=+@\t\r-].")
    if not is_formula.any():
        return text
    literals = [cell for cell in text[is_formula].unique() if _is_literal(cell)]
    return text.mask(is_formula & ~text.isin(literals), "'" + text)


def _is_literal(cell: str) -> bool:
    """Return whether a cell that starts like a formula has no function, link or cell reference."""
    return bool(_LITERAL.fullmatch(cell)) and not _CELL_REFERENCE.search(cell)
