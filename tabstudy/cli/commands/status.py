"""`tabstudy status`."""

from typer import Context, Exit

from tabstudy.cli.options import lock_repository

_MAX_LISTED_CAUSES = 10


def run_command(context: Context) -> None:
    """Say which studies would rerun, and why. Exit 1 if any would."""
    from tabstudy.workflows.status import get_status

    with lock_repository(context) as repository:
        status = get_status(repository)
    for name in dict.fromkeys([*status.study_names, *status.causes]):
        causes = status.causes.get(name, [])
        suffix = ", with an applied experiment" if name in status.overridden_names else ""
        print(f"{name}: {'stale' if causes else 'up to date'}{suffix}")
        for cause in causes[:_MAX_LISTED_CAUSES]:
            print(f"  {cause}")
        if len(causes) > _MAX_LISTED_CAUSES:
            print(f"  and {len(causes) - _MAX_LISTED_CAUSES} more")
    if status.causes:
        print(f"Next: {'tabstudy sync, and ' if status.needs_sync else ''}tabstudy repro")
        raise Exit(1)
    if not status.study_names:
        print("There is no study yet. Make one with `tabstudy add`.")
