"""`tabstudy resolve`."""

from typer import Context

from tabstudy.cli.options import lock_repository
from tabstudy.core.errors import format_names


def run_command(context: Context) -> None:
    """Resolve a merge's conflicts in generated files.

    Those are params.yaml, the lock files and metrics/.
    """
    from tabstudy.workflows.resolve import resolve_conflicts

    with lock_repository(context) as repository:
        remaining_conflicts = resolve_conflicts(repository)
    print("params.yaml, the lock files and metrics/ follow from conf/, and are staged.")
    if remaining_conflicts:
        print(f"Still in conflict: {format_names(remaining_conflicts)}.")
    print("Next: git commit, or git rebase --continue.")
