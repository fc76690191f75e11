"""`tabstudy repro`."""

from typing import Annotated

from typer import Argument, Context, Option

from tabstudy.cli.options import lock_repository


def run_command(
    context: Context,
    studies: Annotated[list[str] | None, Argument(help="The studies' names. Default: all.")] = None,
    report: Annotated[bool, Option(help="Also write the report.")] = True,
) -> None:
    """Run the pipeline and the reports, in one process."""
    from tabstudy.workflows.reproduce import reproduce_studies

    with lock_repository(context) as repository:
        reproduce_studies(repository, studies or [], with_reports=report)
    if report:
        print("The report is reports/index.html.")
