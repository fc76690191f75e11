"""Convert the containers that the Python API accepts to a frame or a path."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
from pandas.api.types import is_list_like

from tabstudy.core.errors import DataError
from tabstudy.io.names import match_columns

type RawRows = (
    pd.DataFrame | pd.Series | Mapping[str, Any] | Sequence[Mapping[str, Any]] | str | PathLike[str]
)


def convert_rows(rows: RawRows, column_names: Iterable[str]) -> Path | pd.DataFrame:
    """Return `rows` as a path or a frame.

    A mapping is a table if all of its values are collections, and otherwise one record. In a
    record, a collection is an error under any of `column_names`, and is ignored under other keys.
    """
    if isinstance(rows, pd.DataFrame):
        return rows
    if isinstance(rows, str | PathLike):
        return Path(rows)
    if isinstance(rows, Mapping) and rows and all(map(is_list_like, rows.values())):
        return _convert_columns(rows)
    records = [rows] if isinstance(rows, Mapping | pd.Series) else rows
    if isinstance(records, Sequence) and all(isinstance(r, Mapping | pd.Series) for r in records):
        return _convert_records([dict(record.items()) for record in records], column_names)
    raise DataError(
        f"The model needs column names, and this {type(rows).__name__} has none. Give a dict, a "
        "list of dicts, a Series, a path, or a frame such as pd.DataFrame(array, columns=[...])."
    )


def _convert_columns(columns: Mapping[str, Any]) -> pd.DataFrame:
    try:
        # The object dtype keeps a long integer identifier exact beside a missing value.
        return pd.DataFrame(dict(columns), dtype=object)
    except (ValueError, TypeError) as error:
        raise DataError(f"The dict's values are not the columns of one table: {error}") from None


def _convert_records(records: list[dict[str, Any]], column_names: Iterable[str]) -> pd.DataFrame:
    nested_keys = {
        str(key) for record in records for key, value in record.items() if is_list_like(value)
    }
    if nested_keys and (
        matched := match_columns(sorted(nested_keys), dict.fromkeys(column_names, ()))
    ):
        raise DataError(
            f'"{next(iter(matched))}" holds a collection where one value is expected. Give one '
            "value for each column of a record, or a list for every column."
        )
    return pd.DataFrame(records, dtype=object)
