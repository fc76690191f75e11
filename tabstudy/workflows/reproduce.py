"""Bring studies and their reports up to date."""

from collections.abc import Sequence

from tabstudy.core.errors import check_name
from tabstudy.core.repository import Repository
from tabstudy.pipeline import guard
from tabstudy.pipeline.runner import MAIN_PIPELINE, REPORT_PIPELINE, reproduce_targets


def reproduce_studies(
    repository: Repository, study_names: Sequence[str] = (), with_reports: bool = False
) -> list[str]:
    """Reproduce the named studies, or all, and return the addresses of the stages that ran."""
    for name in study_names:
        check_name("study", name, repository.read_params().get("studies") or {})
    if not study_names:
        pipelines = [MAIN_PIPELINE, REPORT_PIPELINE] if with_reports else [MAIN_PIPELINE]
        return reproduce_targets(repository, [guard.ADDRESS, *pipelines])
    last_stage = f"{REPORT_PIPELINE}:page" if with_reports else "finalize"
    addresses = reproduce_targets(repository, [f"{last_stage}@{name}" for name in study_names])
    if with_reports:
        addresses += reproduce_targets(repository, [f"{REPORT_PIPELINE}:index"])
    return addresses
