"""Find which studies `tabstudy repro` would rerun, and the setting, file or version that is why."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from tabstudy.config import synchronization
from tabstudy.config.composition import compose_params
from tabstudy.config.derived import DERIVED_KEYS, Params
from tabstudy.config.diff import Change, diff_params, diff_values, get_value
from tabstudy.core import filesystem, paths
from tabstudy.core.repository import Repository
from tabstudy.pipeline import fingerprints, outputs, runner, stage_settings
from tabstudy.vcs import git
from tabstudy.vcs.dvc_adapter import lockfile
from tabstudy.vcs.dvc_adapter.reproduction import StageChanges

_GENERATED_PARENTS = (paths.RAW, *outputs.STUDY_OUTPUT_PARENTS)


@dataclass(frozen=True)
class Status:
    """What is stale.

    Attributes:
        study_names: Every study of params.yaml.
        causes: For each stale study, unused data set or stage of the user's, why it is stale.
        needs_sync: Whether params.yaml must first be composed again.
        overridden_names: The studies that an applied experiment overrides.
    """

    study_names: list[str]
    causes: dict[str, list[str]]
    needs_sync: bool
    overridden_names: list[str]


def get_status(repository: Repository) -> Status:
    """Return what is stale, with each subject's causes in pipeline order. No stage is run."""
    git.check_no_conflicts(repository, paths.PARAMS, paths.LOCK, paths.REPORTS_LOCK)
    params = repository.read_params()
    study_names = list(repository.read_settings().studies)
    unsynced_names = synchronization.list_unsynced_names(repository, params)
    causes: dict[str, list[str]] = defaultdict(list)

    if unsynced_names:
        composition = compose_params(repository / paths.CONF)
        _ = composition.settings  # raises for an invalid key
        changes = diff_params(params, composition.params)
        for name in unsynced_names:
            descriptions = [f"conf/ changed {c}" for c in changes if c.keys[1] == name]
            for subject in _list_dependent_studies(params, name):
                causes[subject] += descriptions or ["conf/ changed the order of keys"]
    else:
        synchronization.check_synchronized(repository, params)
    for subject, stages in _find_stale_stages_by_subject(repository, params).items():
        causes[subject] += _describe_subject(repository, params, subject, stages)

    overridden = synchronization.find_overrides(repository, params).keys() - set(unsynced_names)
    return Status(
        study_names,
        {subject: list(dict.fromkeys(lines)) for subject, lines in causes.items()},
        needs_sync=bool(unsynced_names),
        overridden_names=sorted(overridden),
    )


def _find_stale_stages_by_subject(
    repository: Repository, params: Params
) -> dict[str, dict[str, StageChanges]]:
    """Return the stale stages of each subject of `_list_subjects`, in pipeline order."""
    # A report that was never built is not stale.
    reported = [n for n in params["studies"] if (repository / paths.DIAGNOSTICS / n).exists()]
    targets = [runner.MAIN_PIPELINE, *(f"{runner.REPORT_PIPELINE}:page@{n}" for n in reported)]
    changes_by_address = runner.find_stale_stages(repository, targets, allow_missing=False)
    stale_stages = {
        address.rpartition(":")[2]: changes
        for address, changes in changes_by_address.items()
        if not address.endswith(".dvc")  # the stage that depends on the data names it
    }
    stage_names = [n for n in stage_settings.list_stage_names(params) if n in stale_stages]
    stages_by_subject: dict[str, dict[str, StageChanges]] = defaultdict(dict)
    for stage_name in dict.fromkeys([*stage_names, *stale_stages]):
        for subject in _list_subjects(params, stage_name):
            stages_by_subject[subject][stage_name] = stale_stages[stage_name]
    return stages_by_subject


def _describe_subject(
    repository: Repository, params: Params, subject: str, stages: dict[str, StageChanges]
) -> list[str]:
    """Return why `stages` are stale. A changed output is listed only as a last resort."""
    new_stages = [name for name, changes in stages.items() if not changes.recorded]
    if f"evaluate@{subject}" in new_stages:  # the study has no results, so one line is enough
        return [f"{new_stages[0]} has never run"]
    causes = [
        cause
        for stage_name, changes in stages.items()
        for cause in _describe_causes(repository, params, stage_name, changes)
    ]
    return causes or [_describe_consequence(*next(iter(stages.items())))]


def _list_dependent_studies(params: Params, name: str) -> list[str]:
    """Return the study called `name` and the studies of that data set, or else just `name`."""
    studies = params["studies"].items()
    return [key for key, study in studies if name in (key, study["dataset"])] or [name]


def _list_subjects(params: Params, stage_name: str) -> list[str]:
    """Return the studies that a stage belongs to, or its own name if it belongs to none."""
    kind, owner = stage_name.partition("@")[0], stage_settings.get_owner_name(stage_name)
    if kind == "fetch":
        return [n for n, study in params["studies"].items() if study["dataset"] == owner] or [owner]
    return [owner if kind in stage_settings.STAGE_KINDS else stage_name]


def _describe_causes(
    repository: Repository, params: Params, stage_name: str, changes: StageChanges
) -> list[str]:
    """Return the changes to a stage's own inputs, as opposed to an earlier stage's outputs."""
    if not changes.recorded:
        return [f"{stage_name} has never run"]
    if changes.has_new_command:
        return ["the commands in dvc.yaml changed"]
    causes = list(map(str, _diff_recorded_params(params, changes.recorded)))
    has_param_changes = bool(causes or changes.param_keys)
    if stage_name.startswith("evaluate@"):
        causes += _describe_removed_models(repository, stage_settings.get_owner_name(stage_name))
    fingerprint_path = fingerprints.get_fingerprint_path(stage_name)
    for path in changes.dependencies:
        if path == fingerprint_path:
            md5 = lockfile.get_checksums(changes.recorded, "deps").get(path, "")
            causes += _compare_fingerprints(repository, path, md5, has_param_changes)
        elif not any(map(path.is_relative_to, (paths.FINGERPRINTS, *_GENERATED_PARENTS))):
            causes.append(_describe_path(repository, path))
    return causes


def _diff_recorded_params(params: Params, entry: lockfile.Entry) -> Iterator[Change]:
    """Yield the changes to the `params` of a lock entry, under the keys that conf/ has."""
    for dotted_key, recorded in lockfile.get_params(entry).items():
        keys = tuple(dotted_key.split("."))
        for change in diff_values(recorded, get_value(params, keys), keys):
            section, name, *subkeys = change.keys
            if section not in DERIVED_KEYS:
                yield change
            elif section == "inputs" and subkeys != ["path"]:
                yield replace(change, keys=("datasets", name, *subkeys))
            elif subkeys[:1] in (["transform"], ["monotone"]):  # other stages declare the rest
                yield replace(change, keys=("studies", params["runs"][name]["study"], *subkeys))


def _describe_removed_models(repository: Repository, study_name: str) -> list[str]:
    """Return a cause for each model that has metrics and no longer has a train stage."""
    expected_names = {paths.CHAMPION, paths.LAST_VALUE}
    expected_names.update(repository.read_settings().get_study(study_name).model_names)
    return [
        f"studies.{study_name}.models.{path.stem} was removed"
        for path in repository.find_paths(paths.METRICS / study_name, "[!.]*.json")
        if path.stem not in expected_names
    ]


def _compare_fingerprints(
    repository: Repository, path: Path, recorded_md5: str, has_param_changes: bool
) -> Iterator[str]:
    """Yield the versions and files in which a fingerprint differs from the recorded one."""
    current = filesystem.read_json(repository / path)
    recorded = fingerprints.read_earlier_fingerprint(repository, recorded_md5)
    if recorded is None:  # the stage ran in another clone
        options = ("--modified", "--others", "--exclude-standard")
        edited = git.run_git(repository, "ls-files", *options, "--", paths.CUSTOM).splitlines()
        if current["custom"] and edited:
            yield from (f"{file} changed" for file in edited)
        elif not has_param_changes:
            yield "the version of tabstudy or of a library, or custom/, differs from dvc.lock's"
        return
    # A package that only one side lists came or went with a setting.
    for name in sorted(recorded["versions"].keys() & current["versions"].keys()):
        if recorded["versions"][name] != current["versions"][name]:
            yield f"version of {name}: {recorded['versions'][name]} -> {current['versions'][name]}"
    if recorded["custom"] and current["custom"]:
        for file in sorted(recorded["custom"] | current["custom"]):
            if recorded["custom"].get(file) != current["custom"].get(file):
                yield f"{file} changed"
    if recorded["order_and_types"] != current["order_and_types"] and not has_param_changes:
        yield "the order of steps or columns, or the type of a number, changed"


def _describe_consequence(stage_name: str, changes: StageChanges) -> str:
    if changes.outputs:
        return f"{changes.outputs[0]} is missing or is not as recorded: see `dvc checkout`"
    inputs = [path for path in changes.dependencies if not path.is_relative_to(paths.FINGERPRINTS)]
    return f"{stage_name} has not run since {inputs[0] if inputs else 'a setting'} changed"


def _describe_path(repository: Repository, path: Path) -> str:
    return f"{path} {'changed' if (repository / path).exists() else 'is missing'}"
