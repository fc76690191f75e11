"""`tabstudy review`."""

from typing import Annotated

from typer import Argument, Context, Option

from tabstudy.cli.options import lock_repository
from tabstudy.core.errors import TabstudyError


def run_command(
    context: Context,
    base: Annotated[
        str | None, Argument(help="A branch, commit or experiment. Default: main or master.")
    ] = None,
    fail_on_worse: Annotated[
        bool,
        Option(
            "--fail-on-worse",
            help="Exit 1 if a champion is worse in any metric, or a changed study has no verdict.",
        ),
    ] = False,
    exempt: Annotated[
        list[str] | None,
        Option(metavar="STUDY", help="Pass even if this study is not comparable or reproduced."),
    ] = None,
) -> None:
    """Report in Markdown what changed, and whether it is significant."""
    from tabstudy.workflows.review import review_changes

    if exempt and not fail_on_worse:
        raise TabstudyError("--exempt acts only with --fail-on-worse.")
    with lock_repository(context) as repository:
        review = review_changes(repository, base)
    print(review.markdown)
    if fail_on_worse:
        review.check_not_worse(exempt or [])
