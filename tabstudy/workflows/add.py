"""Add a study and its data set, proposed from a table."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from tabstudy.config import editing, synchronization
from tabstudy.config.composition import compose_params
from tabstudy.core import filesystem, paths
from tabstudy.core.errors import ConfigError
from tabstudy.core.repository import Repository
from tabstudy.core.section import validate_name
from tabstudy.inference.proposal import Hints, Proposal, propose_study
from tabstudy.pipeline import outputs
from tabstudy.workflows import imported_files, sync
from tabstudy.workflows.proposal_files import format_dataset_yaml, format_study_yaml


@dataclass(frozen=True)
class AddedStudy:
    proposal: Proposal
    excluded_models: list[str]  # of the line-up, because they cannot take row weights
    conf_files: list[Path]


def add_study(repository: Repository, name: str, train_file: Path, hints: Hints) -> AddedStudy:
    validate_name(name)
    synchronization.check_params_replaceable(repository)
    _check_name_available(repository, name)
    files_by_role = {"train": train_file} | ({"test": hints.test} if hints.test else {})
    input_files = list(files_by_role.values())
    imported_files.check_no_user_files(repository, name, input_files)
    outputs.check_no_user_files(repository, [paths.RAW / name, *outputs.list_study_outputs(name)])

    proposal = propose_study(name, train_file, hints)
    excluded_models = _list_excluded_models(repository, proposal)
    texts = {
        Path("dataset", f"{name}.yaml"): format_dataset_yaml(proposal.summary.dataset),
        Path("study", f"{name}.yaml"): format_study_yaml(proposal, excluded_models),
    }
    conf_copy = sync.copy_conf(repository)
    for path, text in texts.items():
        if (conf_copy / path).exists() and (conf_copy / path).read_text("utf-8") != text:
            raise ConfigError(f"{paths.CONF / path} exists. Remove it, or choose another name.")
        filesystem.write_text(conf_copy / path, text)
    editing.enable_study(conf_copy, name)

    with sync.replace_conf(repository, conf_copy):
        directory = repository.create_scratch_directory()
        for role, file in files_by_role.items():
            shutil.copyfile(file, directory / proposal.summary.dataset.files[role])
        imported_files.track_files(repository, name, directory, input_files)
    return AddedStudy(proposal, excluded_models, [paths.CONF / path for path in texts])


def _check_name_available(repository: Repository, name: str) -> None:
    """Raise if `name` is in use, unless an interrupted `add` has left it out of params.yaml."""
    if f"{name.casefold()}.html" == paths.INDEX_PAGE.name:
        raise ConfigError(
            f'"{name}" cannot be a name, since {paths.INDEX_PAGE} is the report\'s front page.'
        )
    settings = compose_params(repository / paths.CONF).settings
    taken_names = {*settings.datasets, *settings.studies}
    is_enabled = (repository / paths.ENABLED / f"{name}.yaml").exists()
    if is_enabled and name not in repository.read_params().get("studies", {}):
        taken_names.discard(name)  # its files are accepted only if they are identical
    if name.casefold() in map(str.casefold, taken_names):
        raise ConfigError(
            f"{name} exists. Choose another name, or replace a data set's file with "
            "`tabstudy import DATASET FILE`."
        )


def _list_excluded_models(repository: Repository, proposal: Proposal) -> list[str]:
    problem = proposal.summary.problem
    if not problem.weight:
        return []
    from tabstudy.config.dry_run import list_unweighted_models  # the estimators are slow to import

    return list_unweighted_models(repository / paths.CONF, proposal.lineup, bool(problem.classes))
