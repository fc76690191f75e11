"""`tabstudy monitor`."""

from typing import Annotated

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
    lock_repository,
)
from tabstudy.core.text_format import parse_text_format


def run_command(
    context: Context,
    study: StudyOrDirectory,
    file: File,
    against: Annotated[
        str | None, Option(metavar="REVISION", help="Compare with this revision's champion.")
    ] = None,
    history: History = None,
    encoding: Encoding = None,
    delimiter: Delimiter = None,
    decimal: Decimal = None,
    dayfirst: DayFirst = None,
    trust: Trust = None,
) -> None:
    """Report on a new file's drift and scores, in Markdown."""
    from tabstudy.parsing.conventions import Notation
    from tabstudy.serving import monitoring
    from tabstudy.serving.rows import RowReader, Rows
    from tabstudy.workflows.monitor import find_task, score_file, score_file_at_revision
    from tabstudy.workflows.saved_model import locate_model

    notation, text_format = Notation(decimal, dayfirst), parse_text_format(encoding, delimiter)

    def read_rows(reader: RowReader) -> Rows:
        return reader.read_labelled(file, history, notation, text_format)

    directory, trusted = locate_model(context.obj, study, trust or [])
    current = score_file(directory, f"The model of {study}", read_rows, trusted)
    manifest = current.champion.manifest
    task = find_task(context.obj, manifest)
    lines = monitoring.describe_file(file.name, current, task)
    if against is not None:
        with lock_repository(context) as repository:
            earlier = score_file_at_revision(
                repository, against, manifest.study, read_rows, trusted
            )
            lines += monitoring.describe_comparison(against, earlier, current, task)
    print("\n".join(lines))
