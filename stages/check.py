"""Stop if the settings or the imported data are stale or not valid, and write the fingerprints."""

from tabstudy.pipeline.guard import check_repository
from tabstudy.pipeline.stage import StageContext


def main(context: StageContext) -> None:
    check_repository(context.repository, on_work_pending=context.start_fork_server)
