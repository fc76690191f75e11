"""The Typer application. Each module of `commands` is the command of its name."""

import importlib
import logging
import pkgutil
import sys
from pathlib import Path
from typing import Annotated

import typer

from tabstudy import __version__
from tabstudy.cli import commands
from tabstudy.core.errors import TabstudyError
from tabstudy.core.pin import check_pin
from tabstudy.core.repository import Repository

# These work in a repository that pins another version.
_UNPINNED_COMMANDS = ("init", "upgrade", "predict")

app = typer.Typer(
    help="Tabular machine learning as diffable experiments.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(is_requested: bool) -> None:
    if not is_requested:
        return
    print(f"tabstudy {__version__}")
    if repository := Repository.find(Path.cwd()):
        try:
            check_pin(repository.root)
        except TabstudyError as error:
            print(error)
    raise typer.Exit


@app.callback()
def _find_repository(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    context.obj = repository = Repository.find(Path.cwd())
    if repository is not None:
        if context.invoked_subcommand not in _UNPINNED_COMMANDS:
            check_pin(repository.root)
        sys.path.insert(0, str(repository.root))  # for stages/ and custom/


for module_info in pkgutil.iter_modules(commands.__path__):
    command_module = importlib.import_module(f"{commands.__name__}.{module_info.name}")
    app.command(module_info.name.rstrip("_"))(command_module.run_command)


def run_app() -> None:
    """Run the command in `sys.argv`, and show an error of the user's without a traceback."""
    logger = logging.getLogger("tabstudy")
    logger.addHandler(logging.StreamHandler(sys.stderr))
    logger.setLevel(logging.INFO)
    logger.propagate = False
    try:
        app(prog_name="tabstudy")
    except (TabstudyError, OSError) as error:
        sys.exit(f"error: {error}")
