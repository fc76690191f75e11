"""`tabstudy import`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context, Option

from tabstudy.cli.options import Delimiter, Encoding, lock_repository
from tabstudy.core.errors import format_names
from tabstudy.core.text_format import parse_text_format

if TYPE_CHECKING:
    from tabstudy.workflows.import_dataset import Addition, Replacement


def run_command(
    context: Context,
    dataset: Annotated[str, Argument(help="The data set's name.")],
    files: Annotated[
        list[Path] | None,
        Argument(
            resolve_path=True, help="Your copies, or a zip. Default: the publisher's download."
        ),
    ] = None,
    append: Annotated[bool, Option("--append", help="Append to the existing rows.")] = False,
    encoding: Encoding = None,
    delimiter: Delimiter = None,
) -> None:
    """Replace a data set's rows, or append to them."""
    from tabstudy.workflows.import_dataset import append_files, replace_files

    text_format = parse_text_format(encoding, delimiter)
    with lock_repository(context) as repository:
        if append:
            _print_addition(dataset, append_files(repository, dataset, files or [], text_format))
        else:
            replacement = replace_files(repository, dataset, files or [], text_format)
            _print_replacement(dataset, replacement, is_download=not files)


def _print_addition(dataset: str, addition: Addition) -> None:
    if count := addition.repeated_row_count:
        print(f"note: {count:,} of the new rows equal rows that {dataset} had already.")
    print(
        f"Added {addition.added_row_count:,} rows to the {addition.earlier_row_count:,} of "
        f"{dataset}. Next: dvc repro"
    )


def _print_replacement(dataset: str, replacement: Replacement, is_download: bool) -> None:
    if replacement.unused_members:
        print(f"Not used from the zip: {format_names(replacement.unused_members)}.")
    count = replacement.replaced_row_count
    replaced = "earlier rows, which are not at hand" if count is None else f"{count:,} rows"
    source = "its download" if is_download else "your files"
    advice = "" if is_download else "; --append would add to them"
    print(
        f"{dataset} now reads {replacement.row_count:,} rows from {source}. They replace its "
        f"{replaced}{advice}. Next: dvc repro"
    )
