"""`tabstudy predict`."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, BinaryIO

from typer import Context, Option

from tabstudy.cli.options import (
    DayFirst,
    Decimal,
    Delimiter,
    Encoding,
    File,
    History,
    StudyOrDirectory,
    Trust,
)
from tabstudy.core import filesystem
from tabstudy.core.errors import ConfigError
from tabstudy.core.text_format import parse_text_format

# Names that promise another format than the CSV that is written.
_OTHER_FORMAT_SUFFIXES = (
    ".xlsx .xlsm .xlsb .xls .ods .parquet .pq .feather .json .jsonl .tsv .arff .dta .gz .zip .html"
)


def run_command(
    context: Context,
    study: StudyOrDirectory,
    file: File,
    out: Annotated[
        Path | None, Option("--out", "-o", help="A CSV file. Default: standard output.")
    ] = None,
    history: History = None,
    interval: Annotated[
        float | None, Option(help="Add a prediction interval at this level, such as 0.9.")
    ] = None,
    explain: Annotated[
        int,
        Option(min=0, max=100, metavar="COUNT", help="Add this many reasons for each prediction."),
    ] = 0,
    encoding: Encoding = None,
    delimiter: Delimiter = None,
    decimal: Decimal = None,
    dayfirst: DayFirst = None,
    trust: Trust = None,
) -> None:
    """Score a raw file with a study's champion."""
    from tabstudy.core.spreadsheets import write_csv
    from tabstudy.parsing.conventions import Notation
    from tabstudy.serving.champion import Champion
    from tabstudy.workflows.saved_model import locate_model

    if out is not None and out.resolve() in (file, history):
        raise ConfigError(f"{out} is an input. Give the predictions another name.")
    if out is not None and out.suffix.lower() in _OTHER_FORMAT_SUFFIXES.split():
        raise ConfigError(f"Predictions are CSV. Name the file {out.with_suffix('.csv')}.")
    notation, text_format = Notation(decimal, dayfirst), parse_text_format(encoding, delimiter)
    directory, trusted = locate_model(context.obj, study, trust or [])
    with warnings.catch_warnings(record=True) as caught:
        champion = Champion(directory, trusted)
    notes = list(dict.fromkeys(str(warning.message) for warning in caught))
    if champion.manifest.source == "sample":
        notes.append(
            f"{champion.manifest.study} was trained on sample data. See `tabstudy import`."
        )

    with _open_output(out) as stream:
        pieces = champion.reader.read_pieces(file, history, notation, text_format)
        for index, rows in enumerate(pieces):
            write_csv(
                champion.tabulate_predictions(rows, interval, explain), stream, header=index == 0
            )
        stream.flush()  # so that the notes follow the rows on a terminal
    for note in [*notes, *rows.notes]:  # the last piece's notes cover the whole file
        print(f"note: {note}", file=sys.stderr)


@contextmanager
def _open_output(out: Path | None) -> Iterator[BinaryIO]:
    if out is None:
        yield sys.stdout.buffer
    elif out.exists() and not out.is_file():  # a device or a pipe, which must not be replaced
        with out.open("wb") as stream:
            yield stream
    else:
        with (
            filesystem.write_atomically(out.resolve()) as temporary_path,
            temporary_path.open("wb") as stream,
        ):
            yield stream
