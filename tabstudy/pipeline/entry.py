"""The entry point of `python -m stages SCRIPT ARGUMENT...`, the command of each stage.

Every stage pays for this module's imports, so the slow ones are inside `run_script`.
"""

import gc
import sys
from collections.abc import Sequence

from tabstudy.pipeline.forkserver import client

START_SERVER_OPTION = "--start-server"


def main(arguments: Sequence[str]) -> None:
    """Run a stage in a fork of the server if that is possible, and otherwise in this process."""
    if list(arguments) == [START_SERVER_OPTION]:
        client.start_server()
    elif not arguments:
        sys.exit("usage: python -m stages SCRIPT [ARGUMENT...]")
    else:
        if client.is_dvc_stage() and arguments[0] != "check":  # the guard imports no library
            client.delegate_to_fork_server(arguments)
        run_script(arguments, can_fork=False)


def run_script(arguments: Sequence[str], can_fork: bool) -> None:
    """Run a script of stages/ in the working directory, and exit at an error of the user's."""
    gc.set_threshold(100_000)  # importing the numerical libraries makes many objects, no garbage
    from pathlib import Path

    from tabstudy.core.errors import TabstudyError
    from tabstudy.core.pin import check_pin
    from tabstudy.core.repository import Repository
    from tabstudy.pipeline.stage import StageContext, run_stage

    context = StageContext(Repository(Path.cwd()), can_fork)
    if client.is_dvc_stage():
        context.start_fork_server = client.start_server
    try:
        check_pin(context.repository.root)
        run_stage(context, arguments[0], arguments[1:])
    except (TabstudyError, OSError) as error:
        sys.exit(f"error: {error}")
    gc.freeze()  # spares Python a search for garbage among the libraries' objects as it exits
