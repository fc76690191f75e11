"""Contract tests for the refs, environment and log messages of DVC's experiments."""

import logging

import pytest
from dvc.env import DVC_EXP_BASELINE_REV
from dvc.repo.experiments.refs import ExpRefInfo

from tabstudy.core.errors import TabstudyError
from tabstudy.vcs import git
from tabstudy.vcs.dvc_adapter import experiments
from tabstudy.vcs.dvc_adapter.engine import open_dvc
from tabstudy.vcs.dvc_adapter.experiments import Experiment


@pytest.fixture
def experiment(repository):
    """An experiment named like the branch, which adds a key to params.yaml."""
    experiment = Experiment(git.run_git(repository, "rev-parse", "HEAD"), "main")
    with (repository / "params.yaml").open("a") as file:
        file.write("added: 2\n")
    with repository.acquire_lock():
        tree = git.snapshot_workspace(repository)
    experiments.create_experiment(repository, experiment, tree, "message")
    git.run_git(repository, "checkout", "params.yaml")
    return experiment


def test_ref_format():
    baseline = "0123456789" * 4
    assert Experiment(baseline, "name").ref == str(ExpRefInfo(baseline, "name"))


def test_list_finds_experiment_saved_by_dvc(repository):
    head = git.run_git(repository, "rev-parse", "HEAD")
    git.run_git(repository, "config", "user.name", "test")
    git.run_git(repository, "config", "user.email", "test@localhost")
    with open_dvc(repository) as dvc:
        dvc.experiments.save(name="saved")
    assert experiments.list_experiments(repository) == [Experiment(head, "saved")]


def test_dvc_lists_created_experiment(repository, experiment):
    with open_dvc(repository) as dvc:
        listed = dvc.experiments.ls()
    assert [name for name, _ in listed[experiment.baseline]] == [experiment.name]


@pytest.mark.parametrize("prefer_experiment", [False, True])
def test_branch_and_experiment_of_same_name(repository, experiment, prefer_experiment):
    ref = experiment.ref if prefer_experiment else "refs/heads/main"
    actual = experiments.resolve_revision(repository, "main", prefer_experiment)
    assert actual == git.run_git(repository, "rev-parse", ref)


def test_unknown_revision_is_rejected(dvc_template):
    with pytest.raises(TabstudyError, match='"absent" is no branch, commit or experiment'):
        experiments.resolve_revision(dvc_template, "absent")


def test_environment_identifies_experiment(monkeypatch):
    monkeypatch.delenv(DVC_EXP_BASELINE_REV, raising=False)
    assert not experiments.is_inside_experiment()
    monkeypatch.setenv(DVC_EXP_BASELINE_REV, "0" * 40)
    assert experiments.is_inside_experiment()


@pytest.mark.parametrize("is_suppressed", [False, True])
def test_checkout_warning(repository, monkeypatch, caplog, is_suppressed):
    logger = logging.getLogger("dvc_data.index.checkout")
    monkeypatch.setattr(logger, "filters", [])
    monkeypatch.setattr(logger, "handlers", [caplog.handler])
    (repository / "dvc.lock").unlink()
    (repository / "listing").unlink()
    if is_suppressed:
        experiments.suppress_checkout_warnings()
    with open_dvc(repository) as dvc:
        dvc.checkout(force=True, allow_missing=True)
    assert ("No file hash info found" in caplog.text) != is_suppressed
