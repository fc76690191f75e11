"""Write an experiment's settings into conf/, and restore its results."""

from dataclasses import dataclass
from pathlib import Path

from tabstudy.config import synchronization
from tabstudy.config.composition import compose_params
from tabstudy.config.diff import Change, diff_params
from tabstudy.config.writing import write_settings
from tabstudy.core import paths
from tabstudy.core.repository import Repository
from tabstudy.core.yaml_files import parse_yaml
from tabstudy.pipeline import local_data, runner
from tabstudy.vcs import git
from tabstudy.vcs.dvc_adapter import engine, experiments
from tabstudy.workflows import sync
from tabstudy.workflows.reproduce import reproduce_studies


@dataclass(frozen=True)
class Promotion:
    changes: list[Change]
    conf_files: list[Path]  # those that were written


def promote_experiment(repository: Repository, name: str, force: bool = False) -> Promotion:
    """With `force`, another experiment or an edit in params.yaml is discarded."""
    git.check_no_conflicts(repository)
    commit = experiments.resolve_revision(repository, name, prefer_experiment=True)
    export = git.export_tree(repository, commit)
    params = export.read_params()
    if not force:
        synchronization.check_params_replaceable(repository, params)

    # Only what the experiment changed is written, so that later edits to conf/ stay.
    overrides = diff_params(compose_params(export / paths.CONF).params, params)
    baseline = parse_yaml(git.read_file(repository, f"{commit}^", paths.PARAMS), paths.PARAMS)
    # A whole study was added by its file, not by the experiment.
    uncommitted_edits = [change for change in diff_params(baseline, params) if len(change.keys) > 2]
    changed_keys = list(dict.fromkeys(change.keys for change in overrides + uncommitted_edits))
    runner.check_out_inputs(repository, only_missing=True)
    local_data.check_local_data(repository)  # before conf/ is edited
    conf_copy = sync.copy_conf(repository)
    write_settings(conf_copy, changed_keys, params)

    before, after = compose_params(repository / paths.CONF), compose_params(conf_copy)
    with sync.replace_conf(repository, conf_copy) as conf_files:
        promotion = Promotion(diff_params(before.params, after.params), conf_files)
    engine.populate_run_cache(repository, commit)
    reproduce_studies(repository)  # only the final fit runs, unless the code or a setting differs
    return promotion
