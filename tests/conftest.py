import os
import re
import shutil

import pytest
from filelock import FileLock
from hypothesis import HealthCheck, settings

from tests.support import Repo, copy_project, generate_frame

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    max_examples=25,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")

ONE_TREE = "defaults:\n  - /model@models.tree: tree\n  - _self_\n"
SMALL_STUDIES = {
    "adult": """\
defaults:
  - base
  - /model@models.baseline: baseline
  - /model@models.tree: tree
  - _self_

dataset: adult
target: income
classes: ["<=50K", ">50K"]
split: {by: files, deduplicate: true}
metrics: [roc_auc, accuracy, log_loss]

models:
  tree:
    params:
      max_depth: 6  # deep enough
""",
    "credit": """\
defaults:
  - base
  - /split@_here_: customer
  - /model@models.tree: tree
  - _self_

dataset: credit
target: Credit_Score
classes: [Poor, Standard, Good]
group: Customer_ID
time: Month
history: [Interest_Rate, Credit_Mix]
metrics: [f1_macro, accuracy, recall_Poor]
features:
  raw:
    history: {kind: history}
    logs: {kind: log, columns: [Annual_Income]}
    flags: {kind: flag, columns: [Num_of_Loan]}
""",
}


def pytest_collection_modifyitems(items):
    """Long tests first, so that no worker starts one when the others are nearly done."""
    items.sort(key=lambda item: item.get_closest_marker("long") is None)


def build_shared_repo(tmp_path_factory, name, fill):
    """A repository that is made once for all the workers of a test run."""
    base = tmp_path_factory.getbasetemp()
    root = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / name
    with FileLock(root.with_suffix(".lock")):
        if not root.with_suffix(".done").exists():
            shutil.rmtree(root, ignore_errors=True)
            repo = copy_project(root)
            repo.run("git", "init", "--initial-branch=main")
            fill(repo)
            repo.refresh()
            repo.commit()
            root.with_suffix(".done").touch()
    return Repo(root)


def keep_two_examples(repo):
    index = repo.root / "conf/config.yaml"
    index.write_text(re.sub(r"(?m)^  - \w+@\w+\.(?!adult:|credit:).*\n", "", index.read_text()))
    for name, text in SMALL_STUDIES.items():
        (repo.root / f"conf/study/{name}.yaml").write_text(text)
    credit = repo.root / "conf/dataset/credit.yaml"
    credit.write_text(credit.read_text().replace("source: local", "source: sample"))
    repo.run("tabstudy", "sync", "--force")


def add_one_table(repo):
    index = repo.root / "conf/config.yaml"
    index.write_text(re.sub(r"(?m)^  - \w+@.*\n", "", index.read_text()))
    (repo.root / "conf/lineup/quick.yaml").write_text(ONE_TREE)
    generate_frame().to_csv(repo.root / "t.csv", index=False)
    repo.run("tabstudy", "sync", "--force")
    repo.run("tabstudy", "add", "t", "t.csv", "--target", "y", "--lineup", "quick")
    with (repo.root / "conf/study/t.yaml").open("a") as file:
        file.write("models:\n  tree:\n    params:\n      max_depth: 6\n")
    repo.run("tabstudy", "sync")


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """The project cut down to two small studies, reproduced and committed. Do not change it."""
    return build_shared_repo(tmp_path_factory, "built", keep_two_examples)


@pytest.fixture
def repo(built, tmp_path):
    """A copy of `built` to change, in a path with a space and accents."""
    return Repo(shutil.copytree(built.root, tmp_path / "mes études", symlinks=True))


@pytest.fixture(scope="session")
def built_tiny(tmp_path_factory):
    return build_shared_repo(tmp_path_factory, "tiny", add_one_table)


@pytest.fixture
def tiny(built_tiny, tmp_path):
    """A repository to change, with one study `t` that was added from t.csv. `quick` is one tree."""
    return Repo(shutil.copytree(built_tiny.root, tmp_path / "mes études", symlinks=True))
