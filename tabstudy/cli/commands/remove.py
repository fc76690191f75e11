"""`tabstudy remove`."""

from typing import Annotated

from typer import Argument, Context

from tabstudy.cli.options import lock_repository


def run_command(
    context: Context, study: Annotated[str, Argument(help="The study's name.")]
) -> None:
    """Remove a study's settings and results.

    Its data set goes too, if no other study uses it.
    """
    from tabstudy.workflows.remove import remove_study

    with lock_repository(context) as repository:
        notes = remove_study(repository, study)
    print("\n".join([*notes, f"{study} and its results are gone. Next: git commit --all"]))
