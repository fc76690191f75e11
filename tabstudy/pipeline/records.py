"""What the lock files record of a study: whether its results are current, and where they stand."""

from collections.abc import Mapping
from typing import Any

from tabstudy.config.derived import Params
from tabstudy.config.diff import get_value
from tabstudy.core import filesystem, paths
from tabstudy.core.repository import Repository
from tabstudy.pipeline import fingerprints, stage_settings
from tabstudy.vcs.dvc_adapter import lockfile

_OBSOLETE_STAGE_KINDS = ("end",)  # placeholders that 0.2.0 wrote


def are_metrics_current(params: Params, entries: lockfile.Entries, study_name: str) -> bool:
    """Return whether a study's metrics are recorded as made with the settings in `params`."""
    evaluate_entry = entries.get(f"evaluate@{study_name}", {})
    settings_path = fingerprints.get_fingerprint_path(f"settings@{study_name}")
    if recorded := lockfile.get_checksums(evaluate_entry, "deps").get(settings_path):
        settings_text = fingerprints.format_result_settings(params, study_name)
        return recorded == fingerprints.compute_md5(settings_text)
    # A lock file of 0.1.0, the base of the review of an upgrade, has only `params`.
    study = params["studies"][study_name]
    stage_names = [f"fetch@{study['dataset']}", f"prepare@{study_name}", f"evaluate@{study_name}"]
    stage_names += [f"train@{study_name}-{model_name}" for model_name in study["models"]]
    recorded_params = [lockfile.get_params(entries.get(name, {})) for name in stage_names]
    return all(recorded_params) and all(
        get_value(params, tuple(key.split("."))) == value
        for values in recorded_params
        for key, value in values.items()
        if key.startswith(("datasets.", "studies."))
    )


def is_final_fit_current(
    repository: Repository, entries: lockfile.Entries, study_name: str
) -> bool:
    """Return whether the final fit used the table, champion and decision that the metrics are of.

    A sweep stops at the metrics, so its points still record the final fit of an earlier run.
    """

    def get_inputs(stage_kind: str) -> dict[Any, Any]:
        entry = entries.get(f"{stage_kind}@{study_name}", {})
        return {**lockfile.get_checksums(entry, "deps"), **lockfile.get_params(entry)}

    evaluated, fitted = get_inputs("evaluate"), get_inputs("finalize")
    champion_path = paths.METRICS / study_name / f"{paths.CHAMPION}.json"
    if (repository / champion_path).exists():
        evaluated[champion_path] = filesystem.compute_checksum(repository / champion_path, "md5")
    return all(evaluated[key] == fitted[key] for key in evaluated.keys() & fitted.keys())


def arrange_lock_files(repository: Repository, params: Params) -> None:
    """Remove the entries of stages that are gone, and keep each study's train entries together.

    DVC appends a new entry to the end of the file. Two branches that add models to different
    studies would conflict there.
    """
    stage_names = set(stage_settings.list_stage_names(params))
    our_prefixes = tuple(f"{k}@" for k in (*stage_settings.STAGE_KINDS, *_OBSOLETE_STAGE_KINDS))
    for lock_path in (repository / paths.LOCK, repository / paths.REPORTS_LOCK):
        if text := filesystem.read_text(lock_path):
            entries = {
                name: entry
                for name, entry in lockfile.split_entries(text).items()
                if name in stage_names or not name.startswith(our_prefixes)
            }
            arranged = lockfile.replace_entries(text, _group_train_entries(entries))
            if arranged != text:
                filesystem.write_text(lock_path, arranged)


def _group_train_entries(entries: Mapping[str, str]) -> dict[str, str]:
    """Move each train entry that follows its study's evaluate entry to its study's earlier ones."""
    names: list[str] = []
    for name in entries:
        study_name, index = stage_settings.get_owner_name(name), len(names)
        if name.startswith("train@") and f"evaluate@{study_name}" in names:
            index = 1 + max(
                (
                    position
                    for position, other in enumerate(names)
                    if other.startswith(f"train@{study_name}-") or other == f"prepare@{study_name}"
                ),
                default=index - 1,
            )
        names.insert(index, name)
    return {name: entries[name] for name in names}
