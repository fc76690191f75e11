"""Markdown for a pull request: which settings changed, and whether the scores really did."""

from collections.abc import Collection
from dataclasses import dataclass

from tabstudy.config import synchronization
from tabstudy.config.diff import diff_params, format_value
from tabstudy.core import paths
from tabstudy.core.errors import TabstudyError, check_name, format_names
from tabstudy.core.markdown import format_code, format_table
from tabstudy.core.repository import Repository
from tabstudy.core.settings import Settings
from tabstudy.pipeline import local_data, runner
from tabstudy.vcs import git
from tabstudy.workflows.leaderboard import SOURCE_LABELS
from tabstudy.workflows.revisions import Revision
from tabstudy.workflows.study_comparison import compare_study

_DEFAULT_BASES = ("main", "master", "origin/HEAD")
_MAX_LISTED_SETTINGS = 100
_VERDICT_RULE = (
    "A verdict needs a paired bootstrap of out-of-fold predictions and, if the fit changed, a "
    "corrected t-test on the folds, at 5% with Holm's correction across a study's metrics. Test "
    "scores decide nothing."
)


@dataclass(frozen=True)
class Review:
    markdown: str
    study_names: list[str]
    worse_metrics: dict[str, list[str]]  # by study, the metrics in which its champion is worse
    missing_verdicts: dict[str, str]  # by study, why a change to it has no verdict

    def check_not_worse(self, exempt: Collection[str]) -> None:
        """Raise if a champion is worse, or has no verdict and is not `exempt`."""
        for name in exempt:
            check_name("study", name, self.study_names, "--exempt")
        problems = []
        if self.worse_metrics:
            studies = (f"{name} ({', '.join(keys)})" for name, keys in self.worse_metrics.items())
            problems.append(f"The champion is worse in: {', '.join(studies)}.")
        if names := [name for name in self.missing_verdicts if name not in exempt]:
            reasons = ", ".join(f"{name} is {self.missing_verdicts[name]}" for name in names)
            options = " ".join(f"--exempt {name}" for name in names)
            problems.append(
                f"The champion may be worse: {reasons}. The review says why. "
                f"To pass without a verdict, add `{options}`."
            )
        if problems:
            raise TabstudyError(" ".join(problems))


def review_changes(repository: Repository, base_name: str | None = None) -> Review:
    """Compare the workspace with a branch, commit or experiment: by default main or master."""
    base = Revision.from_name(repository, base_name or _find_default_base(repository))
    git.check_no_conflicts(repository)
    workspace = Revision(repository, "the workspace")
    _check_metrics_current(repository, workspace.settings)

    lines = [f"## tabstudy review against {format_code(base.label)} ({str(base.commit)[:7]})", ""]
    lines += ["### Settings", "", *_format_setting_changes(base, workspace)]
    studies = workspace.settings.studies
    comparisons = {name: compare_study(name, base, workspace) for name in studies}
    for name, comparison in comparisons.items():
        if comparison.lines:
            source = workspace.settings.datasets[studies[name].dataset].source
            lines += ["", f"### {name} ({SOURCE_LABELS[source]})", "", *comparison.lines]
    unchanged = [name for name, comparison in comparisons.items() if not comparison.lines]
    removed = [name for name in base.settings.studies if name not in studies]
    for label, names in (("Unchanged", unchanged), ("Removed", removed)):
        if names:
            lines += ["", f"{label}: {', '.join(names)}."]
    return Review(
        "\n".join([*lines, "", _VERDICT_RULE]),
        list(studies),
        {name: c.worse_metrics for name, c in comparisons.items() if c.worse_metrics},
        {name: c.missing_verdict for name, c in comparisons.items() if c.missing_verdict},
    )


def _find_default_base(repository: Repository) -> str:
    for name in _DEFAULT_BASES:
        if git.resolve_commit(repository, name, f"origin/{name}"):
            return name
    raise TabstudyError("There is no branch main or master. Name a base: tabstudy review BRANCH")


def _check_metrics_current(repository: Repository, settings: Settings) -> None:
    if synchronization.list_unsynced_names(repository, repository.read_params()):
        raise TabstudyError(
            "The metrics are stale: conf/ has changed. Run `tabstudy sync` and `dvc repro`."
        )
    local_data.check_local_data(repository)
    stale_stages = runner.find_stale_stages(repository, [runner.MAIN_PIPELINE], allow_missing=True)
    if addresses := [address for address in stale_stages if _affects_metrics(address, settings)]:
        raise TabstudyError(
            f"The metrics are stale: {format_names(addresses, 4)} must run again. Run `dvc repro`."
        )


def _affects_metrics(address: str, settings: Settings) -> bool:
    kind, _, name = address.partition("@")
    if kind == "fetch":
        return any(study.dataset == name for study in settings.studies.values())
    return kind in ("prepare", "train", "evaluate") or address.startswith(paths.LOCAL.as_posix())


def _format_setting_changes(base: Revision, workspace: Revision) -> list[str]:
    rows = [
        list(map(format_code, [c.dotted_key, format_value(c.before), format_value(c.after)]))
        for c in diff_params(base.params, workspace.params)
    ]
    if not rows:
        return ["No setting changed."]
    lines = format_table(["setting", "before", "after"], rows[:_MAX_LISTED_SETTINGS])
    if len(rows) > _MAX_LISTED_SETTINGS:
        lines += ["", f"And {len(rows) - _MAX_LISTED_SETTINGS} more."]
    return lines
