"""`tabstudy init`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def run_command(
    directory: Annotated[Path, Argument(resolve_path=True, help="A new or empty directory.")],
    examples: Annotated[bool, Option(help="Include the example studies.")] = True,
) -> None:
    """Write a new study repository, which pins this version of tabstudy."""
    from tabstudy.workflows.init import create_repository

    create_repository(directory, examples)
    print(
        f"Wrote {directory}. In it, run `make repro`, or `tabstudy add NAME FILE --target COLUMN`."
    )
