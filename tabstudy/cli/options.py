"""The repository that a command runs in, and the options that several commands take."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Context, Option

from tabstudy.core.errors import TabstudyError
from tabstudy.core.repository import Repository
from tabstudy.vcs import git

File = Annotated[
    Path, Argument(resolve_path=True, help="A CSV, Parquet, Excel, JSON Lines, ARFF or Stata file.")
]
StudyOrDirectory = Annotated[
    str, Argument(help="A study's name, or the directory of a saved model.")
]
History = Annotated[
    Path | None, Option(resolve_path=True, help="A file with the groups' earlier rows.")
]
Trust = Annotated[
    list[str] | None,
    Option(metavar="NAME", help="An additional type or package that a saved model may hold."),
]
Exempt = Annotated[
    list[str] | None, Option(metavar="STUDY", help="Pass even if this study's data is unavailable.")
]
Force = Annotated[bool, Option("--force", help="Discard an experiment or edit in params.yaml.")]
Decimal = Annotated[
    Literal[".", ","] | None, Option(help="The decimal mark, if the file is ambiguous.")
]
Encoding = Annotated[
    str | None, Option(help="A text file's encoding, such as cp1250. Default: detected.")
]
Delimiter = Annotated[
    str | None,
    Option(help="One character, tab or space. Default: detected."),
]
DayFirst = Annotated[
    bool | None,
    Option("--dayfirst/--monthfirst", help="The order in 01/02/2024, if the file is ambiguous."),
]


def get_repository(context: Context) -> Repository:
    """Return the repository that the command was started in."""
    if context.obj is None:
        raise TabstudyError(
            "This is not a tabstudy repository. Go to one, or run `tabstudy init DIR`."
        )
    repository: Repository = context.obj
    return repository


@contextmanager
def lock_repository(context: Context) -> Iterator[Repository]:
    """Yield the repository, and keep other commands out of it for the block."""
    repository = get_repository(context)
    git.check_format(repository)
    with repository.acquire_lock():
        yield repository
