"""Set-up steps for test repositories that run in this process, which saves each one's imports."""

import shutil
from contextlib import contextmanager

from tabstudy.core.repository import Repository
from tabstudy.inference.proposal import Hints
from tabstudy.workflows.add import add_study
from tabstudy.workflows.reproduce import reproduce_studies
from tabstudy.workflows.sync import sync_params
from tests.support import Repo, generate_frame

STUDY_FILE = "conf/study/t.yaml"


def copy_repo(repo, parent_directory):
    return Repo(shutil.copytree(repo.root, parent_directory / "my studies", symlinks=True))


@contextmanager
def lock_repo(repo):
    repository = Repository(repo.root)
    with repository.acquire_lock():
        yield repository


def sync_repo(repo, force=False):
    with lock_repo(repo) as repository:
        sync_params(repository, force)


def reproduce_repo(repo, with_reports=False):
    """Return the addresses of the stages that ran or were restored."""
    with lock_repo(repo) as repository:
        return set(reproduce_studies(repository, with_reports=with_reports))


def set_max_depth(repo, max_depth):
    repo.edit(STUDY_FILE, "max_depth: 6", f"max_depth: {max_depth}")


def append_text(repo, path, text):
    with (repo.root / path).open("a") as file:
        file.write(text)


def add_baseline_model(repo, study_name="t"):
    entry = "  - /model@models.baseline: baseline\n"
    repo.edit(f"conf/study/{study_name}.yaml", "  - _self_\n", f"{entry}  - _self_\n")


def add_tiny_study(repo, name, class_count):
    """Add a study of one tree, from NAME.csv. A `class_count` of 0 makes it a regression."""
    file = repo.root / f"{name}.csv"
    generate_frame(class_count).to_csv(file, index=False)
    with lock_repo(repo) as repository:
        add_study(repository, name, file, Hints(target="y", lineup="quick"))
