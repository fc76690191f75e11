"""How a table's cells are parsed: as its data set declares, and as learned from its training file.

Saved models store these classes, so their fields are a file format. They are separate from the
settings, whose keys may be renamed.
"""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict


class StoredRecord(BaseModel):
    """A part of a saved model's manifest."""

    model_config = ConfigDict(frozen=True, defer_build=True)


class ColumnSchema(StoredRecord):
    """The parsing rules of one column: the keys of `dataset.Column`, then learned conventions."""

    type: str
    aliases: list[str] = []
    missing: list[str] = []
    keep: list[str] = []
    strip: str = ""
    min: float | None = None
    max: float | None = None
    units: dict[str, float] = {}
    limits: bool = False
    decimal: str | None = None  # None if no cell determines it
    dayfirst: bool | None = None  # None if no cell determines it
    latest_year: int | None = None  # a two-digit year is in (latest_year - 100, latest_year]
    percent: float | None = None  # the value of "1%": 1, or 0.01 in a column of fractions
    percent_sizes: tuple[float, float] | None = None  # median and largest, if written with %
    utc: bool = True  # whether a time with an offset is converted, or keeps its clock time
    minutes_first: bool = False  # whether 5:30 is minutes and seconds
    gap_label: str | None = None  # the label that pandas reads as missing, such as "None"


class Schema(StoredRecord):
    """The parsing rules of a table."""

    columns: dict[str, ColumnSchema]
    header: bool = True
    identifier: str | None = None
    delimiter: str | None = None  # the training file's, if it was delimited text
    encoding: str | None = None  # the training file's, if it was declared
    learnt: bool = False  # while False, a file's cells override `decimal` and `dayfirst`

    def replace_column_fields(self, changes: Mapping[str, Mapping[str, Any]]) -> Self:
        """Return a copy with `changes`, which maps column names to new field values."""
        changed = {
            name: self.columns[name].model_copy(update=fields) for name, fields in changes.items()
        }
        return self.model_copy(update={"columns": self.columns | changed}) if changed else self
