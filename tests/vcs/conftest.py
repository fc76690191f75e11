"""A small DVC repository without a study, which DVC itself has reproduced."""

import shutil

import pytest
from dvc.repo import Repo as DvcRepo
from dvc.stage.serialize import to_lockfile
from dvc.utils.serialize import dumps_yaml

from tabstudy.core.repository import Repository
from tabstudy.vcs import git
from tabstudy.vcs.dvc_adapter.engine import open_dvc

# Each command appends to an undeclared log, which shows whether it ran.
PIPELINE = """\
stages:
  copy:
    foreach: [t]
    do:
      cmd: echo copy >> commands.log && cp -R data/local/${item} copied
      deps: [data/local/t]
      params: [tree.depth, tree.options]
      outs: [copied]
  list:
    cmd: echo list >> commands.log && ls copied/a > listing && cp -R copied duplicate
    deps: [copied/a]
    outs: [duplicate, listing]
"""
FILES = {
    "dvc.yaml": PIPELINE,
    "params.yaml": "tree:\n  depth: 3\n  options: {rate: 1.0e-05, names: [x, y]}\nunused: 1\n",
    ".gitignore": "commands.log\n",
    # Sorting by path components, or ignoring case, would give these names another order.
    "data/local/t/a/b": "1",
    "data/local/t/a.b": "2",
    "data/local/t/Z": "3",
    "data/local/t/é": "4",
}


@pytest.fixture(scope="session")
def dvc_template(tmp_path_factory):
    """The reproduced and committed repository. Do not change it."""
    repository = Repository(tmp_path_factory.mktemp("dvc"))
    for name, text in FILES.items():
        (repository / name).parent.mkdir(parents=True, exist_ok=True)
        (repository / name).write_text(text)
    git.run_git(repository, "init", "--initial-branch=main")
    DvcRepo.init(str(repository.root)).close()
    with open_dvc(repository) as dvc:
        dvc.add("data/local/t")
        dvc.reproduce()
    (repository / "commands.log").write_text("")
    git.run_git(repository, "add", "--all")
    environment = git.get_commit_environment(repository)
    git.run_git(repository, "commit", "--no-gpg-sign", "-m", "Reproduce", **environment)
    return repository


@pytest.fixture
def repository(dvc_template, tmp_path):
    """A copy of `dvc_template` to change, in a path with a space and an accent."""
    return Repository(shutil.copytree(dvc_template.root, tmp_path / "mes études"))


@pytest.fixture(scope="session")
def dvc_outputs(dvc_template):
    """DVC's own object for each output of `dvc_template`, by name."""
    with open_dvc(dvc_template) as dvc:
        return {output.def_path: output for output in dvc.index.outs}


@pytest.fixture(scope="session")
def version_aware_lock(dvc_template):
    """The text of dvc.lock as a `version_aware` push writes it, with `files` for directories."""

    entries = {}
    with open_dvc(dvc_template) as dvc:
        for name in ("copy@t", "list"):
            entries |= to_lockfile(dvc.stage.load_one("dvc.yaml", name), with_files=True)
    return dumps_yaml({"schema": "2.0", "stages": entries})
