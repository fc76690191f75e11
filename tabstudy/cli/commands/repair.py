"""`tabstudy repair`."""

from typer import Context

from tabstudy.cli.options import lock_repository
from tabstudy.core.errors import format_names


def run_command(context: Context) -> None:
    """Remove damaged entries from the DVC cache, and the outputs copied from them."""
    from tabstudy.workflows.repair import repair_cache

    with lock_repository(context) as repository:
        repair = repair_cache(repository)
    if count := repair.removed_object_count:
        print(f"Removed {count} damaged cache entries. Run `dvc repro` to rebuild them.")
    else:
        print("No cache entry is damaged, so nothing is removed.")
    if repair.damaged_inputs:
        print(
            "Imported files are damaged, and no stage can rebuild them: "
            f"{format_names(repair.damaged_inputs)}. First run `dvc pull --force`, or import them "
            "again."
        )
    if repair.uncached_files:
        print(
            f"Not in the cache: {format_names(repair.uncached_files)}. `dvc repro` restores an "
            "output that has changed since its stage wrote it."
        )
