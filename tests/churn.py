"""The synthetic customers of the docs, and a repository from `init` with a study of them."""

import os
import re
import shutil

import numpy as np
import pandas as pd
from filelock import FileLock

from tests.support import ROOT, Repo

_GIT_IDENTITY = {
    f"GIT_{role}_{key}": value
    for role in ("AUTHOR", "COMMITTER")
    for key, value in {"NAME": "test", "EMAIL": "test@localhost"}.items()
}


def generate_customers(rows=600, seed=0, spend_increase=0):
    """Return customers whose churn depends most on `tenure`, then on `spend`, and not on `plan`."""
    random = np.random.RandomState(seed)
    tenure, spend = (
        random.randint(1, 60, rows),
        random.normal(60 + spend_increase, 15, rows).round(2),
    )
    risk = (20 - tenure) / 8 + (spend - 60) / 20 + random.logistic(size=rows)
    return pd.DataFrame(
        {
            "customer": [f"C{seed}-{number:04}" for number in range(rows)],
            "tenure": tenure,
            "spend": spend,
            "plan": random.choice(["basic", "plus", "family"], rows),
            "churned": np.where(risk > 0, "yes", "no"),
        }
    )


def read_shell_blocks(page):
    return re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def run_shell_script(repo, script, **options):
    return repo.run("bash", "-eo", "pipefail", "-c", script, **_GIT_IDENTITY, **options)


def _build_shared_directory(tmp_path_factory, name, populate):
    """Return a directory that `populate` fills once for all the workers of a test run."""
    base = tmp_path_factory.getbasetemp()
    root = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / name
    with FileLock(root.with_suffix(".lock")):
        if not root.with_suffix(".done").exists():
            shutil.rmtree(root, ignore_errors=True)
            root.mkdir()
            populate(Repo(root))
            root.with_suffix(".done").touch()
    return root


def build_churn_repo(tmp_path_factory):
    """Return the repository as the walkthrough's first commands leave it. Do not change it."""

    def populate(repo):
        repo.run("tabstudy", "init", ".", "--no-examples")
        generate_customers().to_csv(repo.root / "customers.csv", index=False)
        run_shell_script(repo, read_shell_blocks("walkthrough.md")[0])

    return Repo(_build_shared_directory(tmp_path_factory, "churn", populate))


def copy_repo(repo, target):
    return Repo(shutil.copytree(repo.root, target, symlinks=True))
