"""`tabstudy verify`."""

from typer import Context

from tabstudy.cli.options import Exempt, lock_repository


def run_command(context: Context, exempt: Exempt = None) -> None:
    """Reproduce, and compare with the committed metrics."""
    from tabstudy.workflows.verify import verify_studies

    with lock_repository(context) as repository:
        verification = verify_studies(repository, exempt or [])
    print(verification.markdown)
    verification.check_passed()
