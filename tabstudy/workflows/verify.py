"""Reproduce each study, and compare its metrics with those that are committed."""

from collections.abc import Collection
from dataclasses import dataclass

from tabstudy.core.errors import TabstudyError, check_name
from tabstudy.core.markdown import format_code
from tabstudy.core.repository import Repository
from tabstudy.pipeline import guard
from tabstudy.pipeline.runner import reproduce_targets
from tabstudy.vcs import git
from tabstudy.vcs.dvc_adapter import engine
from tabstudy.workflows.leaderboard import read_metrics
from tabstudy.workflows.metric_differences import RELATIVE_TOLERANCE, find_differences

_MAX_LISTED_DIFFERENCES = 10


@dataclass(frozen=True)
class Verification:
    markdown: str
    mismatched: list[str]  # studies whose committed metrics differ from the reproduced ones
    unavailable: list[str]  # studies without data that are not exempt

    def check_passed(self) -> None:
        problems = []
        if self.mismatched:
            names = ", ".join(self.mismatched)
            problems.append(f"The committed metrics of {names} are not what the pipeline gives.")
        if self.unavailable:
            options = " ".join(f"--exempt {name}" for name in self.unavailable)
            problems.append(
                f"Could not reproduce {', '.join(self.unavailable)}. Run `dvc push` where the "
                "data is, and check the remote's credentials here. To pass without the data, add "
                f"`{options}`."
            )
        if problems:
            raise TabstudyError(" ".join(problems))


def verify_studies(repository: Repository, exempt: Collection[str] = ()) -> Verification:
    """An `exempt` study may lack its data. If it has its data, it is checked like any other."""
    committed = git.export_tree(repository, "HEAD")
    # First, since the guard stops at another branch's files.
    data_errors = _check_out_local_data(repository)
    reproduce_targets(repository, [guard.ADDRESS])
    settings = repository.read_settings()
    for name in exempt:
        check_name("study", name, settings.studies, "--exempt")

    lines, mismatched, unavailable = [], [], []
    for name, study in settings.studies.items():
        source = settings.datasets[study.dataset].source
        data_error = data_errors.get(study.dataset, "") if source == "local" else ""
        if source == "download":
            data_error = _download_dataset(repository, study.dataset)
        if data_error:
            verdict = "not reproduced, and exempt" if name in exempt else "**not reproduced**"
            lines.append(f"- {name}: {verdict}: {format_code(data_error)}")
            unavailable += [] if name in exempt else [name]
            continue
        # Forced, so that the metrics are computed from predictions, whatever dvc.lock records.
        reproduce_targets(repository, [f"evaluate@{name}"], forced_stage=f"evaluate@{name}")
        expected, actual = read_metrics(committed, name), read_metrics(repository, name)
        differences = list(find_differences(expected, actual))
        mismatched += [name] if differences else []
        verdict = "**does not match**" if differences else "matches"
        lines.append(f"- {name}: {verdict} the committed metrics")
        lines += [f"  - {format_code(each)}" for each in differences[:_MAX_LISTED_DIFFERENCES]]
    heading = f"### Reproduction, to within {RELATIVE_TOLERANCE:.1%}\n\n"
    markdown = heading + ("\n".join(lines) or "There is no study yet.")
    return Verification(markdown, mismatched, unavailable)


def _check_out_local_data(repository: Repository) -> dict[str, str]:
    """Restore the imported data sets, and return an error for each that is unavailable."""
    errors = {}
    for dvc_file in engine.list_changed_inputs(repository):
        remote_error = engine.fetch_targets(repository, [str(dvc_file)])
        engine.check_out_file(repository, dvc_file, allow_missing=True)
        if dvc_file in engine.list_changed_inputs(repository):
            directory = dvc_file.with_suffix("")
            errors[dvc_file.stem] = f"{directory} is in no DVC cache or remote{remote_error}"
    return errors


def _download_dataset(repository: Repository, dataset_name: str) -> str:
    """Run a data set's fetch stage, and return its error or ""."""
    try:
        reproduce_targets(repository, [f"fetch@{dataset_name}"])
    except TabstudyError as error:
        return str(error)
    return ""
