"""`tabstudy promote`."""

from typing import Annotated

from typer import Argument, Context

from tabstudy.cli.options import Force, lock_repository


def run_command(
    context: Context,
    experiment: Annotated[str, Argument(help="Its name, as in `dvc exp show`.")],
    force: Force = False,
) -> None:
    """Write an experiment's settings into conf/."""
    from tabstudy.workflows.promote import promote_experiment

    with lock_repository(context) as repository:
        promotion = promote_experiment(repository, experiment, force)
    for change in promotion.changes:
        print(change)
    destination = ", ".join(map(str, promotion.conf_files)) or "conf/, which had its settings"
    print(f"Promoted {experiment} into {destination}.")
    print("Next: tabstudy review, and git commit.")
