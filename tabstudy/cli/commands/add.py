"""`tabstudy add`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Context, Option

from tabstudy.cli.options import DayFirst, Decimal, Delimiter, Encoding, File, lock_repository
from tabstudy.core.text_format import parse_text_format


def run_command(
    context: Context,
    name: Annotated[str, Argument(help="A name for the study and its data set.")],
    file: File,
    target: Annotated[str, Option(help="The column to predict.")],
    task: Annotated[
        Literal["classification", "regression"] | None,
        Option(help="Default: inferred from the target."),
    ] = None,
    lineup: Annotated[
        Literal["quick", "standard", "thorough"], Option(help="The models to train.")
    ] = "standard",
    test: Annotated[Path | None, Option(resolve_path=True, help="A file of test rows.")] = None,
    group: Annotated[
        str | None, Option(help="The group column for the split. With --time, the series.")
    ] = None,
    time: Annotated[
        str | None, Option(help="The column to split by, or its parts: year,month,day.")
    ] = None,
    weight: Annotated[str | None, Option(help="The column of row weights.")] = None,
    no_header: Annotated[
        bool, Option("--no-header", help="The first row is data. Columns are numbered from 1.")
    ] = False,
    encoding: Encoding = None,
    delimiter: Delimiter = None,
    decimal: Decimal = None,
    dayfirst: DayFirst = None,
) -> None:
    """Create a study from your own table."""
    from tabstudy.cli.proposal_text import describe_proposal
    from tabstudy.inference.proposal import Hints
    from tabstudy.workflows.add import add_study

    hints = Hints(
        target=target,
        task=task,
        lineup=lineup,
        test=test,
        group=group,
        time=time,
        weight=weight,
        header=not no_header,
        text_format=parse_text_format(encoding, delimiter),
        decimal=decimal,
        dayfirst=dayfirst,
    )
    with lock_repository(context) as repository:
        added = add_study(repository, name, file, hints)
    print(describe_proposal(added.proposal, added.excluded_models))
    print(f"Wrote {' and '.join(map(str, added.conf_files))}. Next: dvc repro")
