"""Read JSON Lines, or one JSON list of records."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import pandas as pd

from tabstudy.core.errors import DataError
from tabstudy.io.encodings import TextFile
from tabstudy.io.sheets import Sheet, check_column_count


def is_json(head: str) -> bool:
    """Return whether `head`, the start of a text file, opens a JSON object or a list of them."""
    return re.match(r'\s*(\[\s*)?\{\s*"', head) is not None


def read_json(name: str, file: TextFile, head: str) -> Sheet:
    """Read the whole file. Keys with list or object values are excluded from the cells."""
    with suppress(json.JSONDecodeError):  # reported below, with its line number
        first_record, _ = json.JSONDecoder().raw_decode(head, head.index("{"))
        check_column_count(len(first_record))
    records: list[dict[str, Any]] = []
    keys: dict[str, Any] = {}  # in the order in which they first occur
    with file.open() as text:
        is_list = head.lstrip().startswith("[")
        for record in (
            _parse_json(text.read(), first_line_number=1) if is_list else _parse_lines(text)
        ):
            if not isinstance(record, dict):
                raise DataError(f"each record must be a JSON object; got {type(record).__name__}.")
            records.append(record)
            keys.update(record)
            check_column_count(len(keys))
    nested_keys = [
        key for key in keys if any(isinstance(record.get(key), list | dict) for record in records)
    ]
    flat_keys = [key for key in keys if key not in nested_keys]
    return Sheet(
        name, pd.DataFrame(records, columns=flat_keys, dtype=object), nested_columns=nested_keys
    )


def _parse_lines(lines: Iterable[str]) -> Iterator[Any]:
    for line_number, line in enumerate(lines, start=1):
        if line.strip():
            yield _parse_json(line.rstrip(), line_number)


def _parse_json(content: str, first_line_number: int) -> Any:
    try:
        return json.loads(content)
    except json.JSONDecodeError as error:
        line_number = first_line_number + error.lineno - 1
        raise DataError(f"line {line_number} is not valid JSON ({error.msg}).") from None
