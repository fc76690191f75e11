"""Remove a study from the repository, with its data set if no other study uses it."""

from collections.abc import Mapping
from pathlib import Path

from tabstudy.config import editing, synchronization
from tabstudy.config.composition import compose_params
from tabstudy.core import filesystem, paths
from tabstudy.core.repository import Repository
from tabstudy.core.yaml_files import read_yaml
from tabstudy.pipeline import output_manifest, outputs
from tabstudy.vcs.dvc_adapter import engine
from tabstudy.workflows import imported_files, sync


def remove_study(repository: Repository, name: str) -> list[str]:
    """Remove a study, and return a sentence for each file or data set that is removed or kept."""
    synchronization.check_params_replaceable(repository)
    settings = compose_params(repository / paths.CONF).settings
    dataset_name = settings.get_study(name).dataset
    other_studies = [
        key
        for key, study in settings.studies.items()
        if key != name and study.dataset == dataset_name
    ]
    local_directory = paths.LOCAL / dataset_name
    dvc_file = repository / local_directory.with_suffix(".dvc")
    removes_local_files = not other_studies and dvc_file.exists()
    if removes_local_files:
        imported_files.check_no_user_files(repository, dataset_name, [])
    output_paths = outputs.list_study_outputs(name)

    conf_copy = sync.copy_conf(repository)
    notes = [_remove_definition(conf_copy, "studies", name)]
    if other_studies:
        notes.append(f"The data set {dataset_name} stays, for {', '.join(other_studies)}.")
    else:
        notes.append(_remove_definition(conf_copy, "datasets", dataset_name))
        output_paths.append(paths.RAW / dataset_name)
    with sync.replace_conf(repository, conf_copy):
        if removes_local_files and outputs.list_files(repository, local_directory):
            engine.add_directory(repository, local_directory)  # so that the cache keeps any edit
        outputs.remove_outputs(repository, output_paths)
    if removes_local_files:
        filesystem.remove_path(repository / local_directory)
        dvc_file.unlink()
        output_manifest.remove_manifests(repository, local_directory)
        notes.append(
            f"Removed {local_directory}. DVC's cache keeps its files, for the commits that had it."
        )
    return notes


def _remove_definition(conf_directory: Path, section: str, name: str) -> str:
    """Disable a study or a data set, and delete its file unless another file includes it."""
    file = editing.ConfFile.find_definition(conf_directory, section, name).path
    editing.disable_entry(conf_directory, section, name)
    display_path = paths.CONF / file.relative_to(conf_directory)
    for other_file in sorted(conf_directory.rglob("*.yaml")):
        if _includes_file(other_file, file):
            other_path = paths.CONF / other_file.relative_to(conf_directory)
            return f"Kept {display_path}, since {other_path} builds on it."
    file.unlink()
    return f"Removed {display_path}."


def _includes_file(including_file: Path, file: Path) -> bool:
    """Return whether a defaults list names `file`, as `NAME`, `/study/NAME` or `study: NAME`."""
    for default in read_yaml(including_file).get("defaults", []):
        key, option = next(iter(default.items())) if isinstance(default, Mapping) else (default, "")
        config_path = f"{key.split()[-1].partition('@')[0]}/{option or ''}".strip("/")
        candidates = (config_path, f"{including_file.parent.name}/{config_path}")
        if f"{file.parent.name}/{file.stem}" in candidates:
            return True
    return False
