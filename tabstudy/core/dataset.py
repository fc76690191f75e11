"""The settings of a data set: its files, and how to read each column."""

import math
import re
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    PositiveInt,
    model_validator,
)

from tabstudy.core import limits
from tabstudy.core.errors import check_name
from tabstudy.core.schema import ColumnSchema, Schema
from tabstudy.core.section import FileName, Name, Section
from tabstudy.core.text_format import TextFormat, parse_delimiter, parse_encoding

ColumnType = Literal["number", "category", "date", "month", "time", "text", "id"]
Source = Literal["bundled", "sample", "download", "local"]
TEXT_FORMAT_KEYS = ("encoding", "delimiter")
ADDED_ROLE_PREFIX = "added_"  # the prefix of an appended file's key in `files`, as in added_1


def get_role_sort_key(role: str) -> float:
    """Return a sort key: the train file, the files of `import --append`, then the test file."""
    fixed_keys = {"train": -math.inf, "test": math.inf}
    return fixed_keys[role] if role in fixed_keys else int(role.removeprefix(ADDED_ROLE_PREFIX))


class Column(Section):
    """The declared type of one column, and the rules for parsing and cleaning its cells."""

    type: ColumnType
    aliases: list[str] = []
    missing: list[str] = []
    keep: list[str] = []
    strip: str = ""
    min: float | None = None
    max: float | None = None
    units: dict[str, float] = {}
    limits: bool = False
    dayfirst: bool | None = None
    latest_year: int | None = None

    @model_validator(mode="before")
    @classmethod
    def _expand_type_shorthand(cls, content: Any) -> Any:
        """Expand `age: number` to `age: {type: number}`."""
        return {"type": content} if isinstance(content, str) else content

    @model_validator(mode="after")
    def _check_keys_match_type(self) -> Self:
        for key, column_type in (
            ("keep", "category"),
            ("limits", "number"),
            ("latest_year", "date"),
        ):
            if getattr(self, key) and self.type != column_type:
                raise ValueError(f"{key} is for a {column_type} column; got type {self.type}.")
        return self


class Download(Section):
    """The URL of a data set, and the checksum and row count that the download must have."""

    url: str
    sha256: str | None = None
    rows: PositiveInt | None = None


class Dataset(Section):
    """One file of conf/dataset/. The keys of `files` are called roles."""

    source: Source
    credit: str = ""
    files: dict[str, FileName]
    sha256: dict[str, str] = {}
    download: Download | None = None
    sample: Name | None = None
    header: bool = True
    encoding: dict[str, Annotated[str, AfterValidator(parse_encoding)]] = {}  # by key of `files`
    delimiter: dict[str, Annotated[str, AfterValidator(parse_delimiter)]] = {}  # by key of `files`
    decimal: Literal[".", ","] | None = None
    identifier: str | None = None
    columns: dict[str, Column]

    @model_validator(mode="before")
    @classmethod
    def _expand_text_format(cls, content: Any) -> Any:
        """Apply a single `encoding` or `delimiter` to every file."""
        if not isinstance(content, dict) or not isinstance(content.get("files"), dict):
            return content
        return content | {
            key: dict.fromkeys(content["files"], content[key])
            for key in TEXT_FORMAT_KEYS
            if isinstance(content.get(key), str)
        }

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        for role in self.files:
            if not re.fullmatch(f"{ADDED_ROLE_PREFIX}[0-9]+", role):
                check_name("key", role, ("train", "test"), "files")
        if "train" not in self.files:
            raise ValueError(f"files needs a train entry; got the keys {list(self.files)}.")
        if self.source in ("sample", "download") and getattr(self, self.source) is None:
            raise ValueError(f"the source is {self.source}, but there is no {self.source} key.")
        if self.identifier is not None:
            check_name("column", self.identifier, self.columns, "identifier")
        for file in self.sha256:
            check_name("file", file, list(self.files.values()), "sha256")
        for key in TEXT_FORMAT_KEYS:
            for role in getattr(self, key):
                check_name("key of files", role, self.files, key)
        limits.check_limit(limits.MAX_COLUMNS, len(self.columns), "columns")
        return self

    def get_text_format(self, role: str) -> TextFormat:
        """Return what is declared for the file under the key `role` of `files`."""
        return TextFormat(
            encoding=self.encoding.get(role),
            delimiter=self.delimiter.get(role),
            training_encoding=self.encoding.get("train"),
            training_delimiter=self.delimiter.get("train"),
        )

    def build_declared_schema(self) -> Schema:
        """Return the schema that these settings declare, before anything is learned from a file."""
        columns = {
            name: ColumnSchema(**dict(column), decimal=self.decimal)
            for name, column in self.columns.items()
        }
        return Schema(
            columns=columns,
            header=self.header,
            identifier=self.identifier,
            encoding=self.encoding.get("train"),
        )
