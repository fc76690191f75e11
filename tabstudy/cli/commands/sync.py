"""`tabstudy sync`."""

from typer import Context

from tabstudy.cli.options import Force, lock_repository


def run_command(context: Context, force: Force = False) -> None:
    """Compose conf/ into params.yaml."""
    from tabstudy.workflows.sync import sync_params

    with lock_repository(context) as repository:
        sync_params(repository, force)
    print("params.yaml is in step with conf/. Next: dvc repro")
