"""Virtual environments in which pip installs only tabstudy, and a study that trains quickly."""

import sysconfig

from tests.churn import generate_customers
from tests.support import Repo

# Every dependency is installed already. pip inverts the second variable: 0 turns isolation off.
_OFFLINE = {"PIP_NO_INDEX": "1", "PIP_NO_BUILD_ISOLATION": "0", "GIT_ALLOW_PROTOCOL": "file"}
ONE_TREE_STUDY = """\
defaults:
  - base
  - /model@models.tree: tree
  - _self_

dataset: churn
target: churned
classes: ["no", "yes"]
metrics: [accuracy]
"""


class IsolatedRepo(Repo):
    """Runs commands offline, and without this checkout on their PYTHONPATH."""

    def start(self, *command, **options):
        return super().start(*command, PYTHONPATH="", **_OFFLINE, **options)


def create_environment(repo):
    """Create a .venv that sees this environment's libraries, but not its editable tabstudy."""
    repo.run("python", "-m", "venv", "--without-pip", ".venv")
    (site_packages,) = (repo.root / ".venv/lib").glob("*/site-packages")
    (site_packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    return site_packages


def add_churn_study(repo, command, study_text=ONE_TREE_STUDY):
    """Add the study `churn` from ../customers.csv. `command` starts the tabstudy to use."""
    generate_customers(rows=200).to_csv(repo.root.parent / "customers.csv", index=False)
    repo.run(*command, "add", "churn", "../customers.csv", "--target", "churned")
    (repo.root / "conf/study/churn.yaml").write_text(study_text)
    repo.run(*command, "sync")
