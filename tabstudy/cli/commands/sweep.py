"""`tabstudy sweep`."""

import sys
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context

from tabstudy.cli.options import lock_repository
from tabstudy.core import paths
from tabstudy.core.errors import TabstudyError, format_names
from tabstudy.core.repository import Repository

if TYPE_CHECKING:
    from tabstudy.workflows.sweep_worker import Point


def run_command(
    context: Context,
    overrides: Annotated[
        list[str], Argument(help="Hydra overrides: studies.NAME.models.tree.params.max_depth=4,8")
    ],
) -> None:
    """Run each point of a Hydra sweep as a DVC experiment."""
    from tqdm import tqdm

    from tabstudy.workflows.sweep import plan_sweep, run_sweep

    with lock_repository(context) as repository:
        plan = plan_sweep(repository, overrides)
        point_count = len(plan.points)
        if finished_count := point_count - len(plan.pending):
            print(f"{finished_count} of {point_count} points are already done.", file=sys.stderr)
        tqdm.monitor_interval = 0  # its monitor thread would make forking unsafe
        try:
            with tqdm(desc="sweep", total=len(plan.pending), unit="point", disable=None) as bar:
                result = run_sweep(repository, plan, on_point_finished=bar.update)
        except KeyboardInterrupt:
            message = "Stopped. Finished points are kept: the same command runs the rest."
            print(message, file=sys.stderr)
            raise
    for warning, names in sorted(result.warnings.items()):
        print(f"warning from {format_names(sorted(names))}: {warning}", file=sys.stderr)
    if succeeded := [point for point in plan.points if point.experiment.name not in result.errors]:
        _print_rankings(repository, succeeded, [point.overrides for point in plan.points])
    if result.errors:
        details = "".join(
            f"\n  {' '.join(point.overrides)}\n    {result.errors[point.experiment.name]}"
            for point in plan.pending
            if point.experiment.name in result.errors
        )
        raise TabstudyError(f"{len(result.errors)} of {point_count} points failed:{details}")


def _print_rankings(repository: Repository, points: list[Point], grid: list[list[str]]) -> None:
    from tabstudy.cli.tables import print_table
    from tabstudy.config.composition import compose_params
    from tabstudy.workflows.sweep_ranking import list_unchanged_points, rank_points

    defaults = compose_params(repository / paths.CONF).settings
    for ranking in rank_points(repository, points, grid, defaults):
        print_table(ranking.title, ranking.columns, ranking.rows)
    unchanged = list_unchanged_points(points, defaults)
    for point in unchanged:
        overrides = " ".join(point.overrides)
        print(f"{point.experiment.name} changes nothing: conf/ already has {overrides}.")
    if len(unchanged) < len(points):
        print("To keep one: tabstudy promote EXPERIMENT")
