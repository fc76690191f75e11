"""`tabstudy upgrade`."""

from typing import Annotated

from typer import Context, Option

from tabstudy import __version__
from tabstudy.cli.options import lock_repository

_MAX_LISTED_CHANGES = 20


def run_command(
    context: Context,
    force: Annotated[
        bool, Option("--force", help="Also replace the files of tabstudy that you have edited.")
    ] = False,
) -> None:
    """Move this repository's pin to the running version of tabstudy.

    Run it from a newer installation than the repository's own. It leaves studies, data, saved
    models and custom/ alone, and commits nothing.
    """
    from tabstudy.workflows.upgrade import upgrade_repository

    with lock_repository(context) as repository:
        result = upgrade_repository(repository, force)
    if result is None:
        print(f"This repository already has the files of tabstudy {__version__}.")
        return
    print(
        f"Upgraded from {result.previous_version} to {__version__}: "
        f"{result.changed_file_count} files changed."
    )
    for name in result.kept_edits:
        print(f"Kept your {name}, though tabstudy's own has changed.")
    if changes := result.changed_settings:
        print("These settings follow new defaults. To keep an old value, write it in the study:")
        for change in changes[:_MAX_LISTED_CHANGES]:
            print(f"  {change}")
        if len(changes) > _MAX_LISTED_CHANGES:
            print(f"  and {len(changes) - _MAX_LISTED_CHANGES} more, in `git diff params.yaml`")
    print(
        "Nothing is committed, and the saved models predict as before. Next: git diff, make repro, "
        "tabstudy review HEAD, git commit --all."
    )
