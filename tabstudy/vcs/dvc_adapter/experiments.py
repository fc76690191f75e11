"""DVC's experiments, which are commits under `refs/exps/BASELINE[:2]/BASELINE[2:]/NAME`."""

import logging
import os
from typing import NamedTuple

from tabstudy.core.errors import TabstudyError
from tabstudy.core.repository import Repository
from tabstudy.vcs import git


class Experiment(NamedTuple):
    baseline: str  # the commit that it was run on
    name: str

    @property
    def ref(self) -> str:
        return f"refs/exps/{self.baseline[:2]}/{self.baseline[2:]}/{self.name}"


def list_experiments(repository: Repository) -> list[Experiment]:
    """Return the experiments of every baseline, oldest first."""
    options = ("--sort=creatordate", "--format=%(refname)")
    refs = git.run_git(repository, "for-each-ref", *options, "refs/exps/??/*/*").split()
    parts = (ref.split("/", 4)[2:] for ref in refs)
    return [Experiment(prefix + suffix, name) for prefix, suffix, name in parts]


def create_experiment(
    repository: Repository, experiment: Experiment, tree: str, message: str
) -> None:
    """Commit `tree` as an experiment that `dvc exp` commands can show, diff and apply."""
    options = ("--no-gpg-sign", "-p", experiment.baseline, "-m", message)
    environment = git.get_commit_environment(repository)
    commit = git.run_git(repository, "commit-tree", tree, *options, **environment)
    git.run_git(repository, "update-ref", experiment.ref, commit)


def resolve_revision(repository: Repository, revision: str, prefer_experiment: bool = False) -> str:
    """Return the commit of a branch, tag or experiment.

    Among experiments of the same name, one on HEAD is preferred, and then the latest.
    """
    head = git.run_git(repository, "rev-parse", "HEAD")
    matches = [each for each in reversed(list_experiments(repository)) if each.name == revision]
    refs = [each.ref for each in sorted(matches, key=lambda each: each.baseline != head)]
    candidates = [*refs, revision] if prefer_experiment else [revision, *refs]
    commit = git.resolve_commit(repository, *candidates, f"origin/{revision}")
    if commit is None:
        raise TabstudyError(
            f'"{revision}" is no branch, commit or experiment. `dvc exp list` lists experiments.'
        )
    return commit


def is_inside_experiment() -> bool:
    """Return whether this process is a stage of `dvc exp run`."""
    return "DVC_EXP_BASELINE_REV" in os.environ


def suppress_checkout_warnings() -> None:
    """Stop `dvc exp run` from warning of each output of a stage that has never run."""
    logging.getLogger("dvc_data.index.checkout").addFilter(
        lambda record: not str(record.msg).startswith("No file hash info found")
    )
