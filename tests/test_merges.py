"""Two people's branches, merged by git."""

import shutil

import pytest

from tests.pipeline.repositories import (
    add_baseline_model,
    add_tiny_study,
    reproduce_repo,
    set_max_depth,
    sync_repo,
)
from tests.support import Repo

pytestmark = pytest.mark.long

GIT_IDENTITY = ("-c", "user.name=test", "-c", "user.email=test@localhost")


def merge_branch(repo, branch):
    return repo.attempt("git", *GIT_IDENTITY, "merge", "--no-edit", branch)


def commit_merge(repo):
    repo.run("git", *GIT_IDENTITY, "commit", "--no-edit")


def test_changes_to_different_studies_merge_cleanly(tiny):
    add_tiny_study(tiny, "u", class_count=0)
    tiny.repro()
    tiny.commit()
    for study_name in ("t", "u"):
        tiny.run("git", "switch", "--create", f"change-{study_name}", "main")
        add_baseline_model(tiny, study_name)
        if study_name == "t":
            set_max_depth(tiny, 2)
        sync_repo(tiny)
        assert "warning" not in tiny.run("dvc", "repro").lower()
        tiny.commit()

    status, output = merge_branch(tiny, "change-t")
    assert status == 0, output
    assert {"t/baseline", "u/baseline"} <= set(tiny.metrics())
    assert tiny.repro() == set()
    assert tiny.changes() == ""


def test_resolve_merges_two_new_studies(tiny, tmp_path):
    tiny.run("git", "switch", "--create", "ann")
    add_tiny_study(tiny, "churn", class_count=2)
    set_max_depth(tiny, 2)
    assert "warning" not in tiny.run("dvc", "exp", "run").lower()
    tiny.commit()

    tiny.run("git", "switch", "--create", "bob", "main")
    assert "dvc checkout" in tiny.fail("tabstudy", "predict", "t", "t.csv")
    assert "churn" in tiny.fail("tabstudy", "predict", "churn", "t.csv")
    add_tiny_study(tiny, "churn2", class_count=0)
    reproduce_repo(tiny)
    tiny.commit()

    assert merge_branch(tiny, "ann")[0] != 0
    assert "Running train" not in tiny.run("tabstudy", "resolve")
    commit_merge(tiny)

    # A clone with the data and no cache reproduces what the merge recorded.
    tiny.run("git", "clone", ".", tmp_path / "clone")
    clone = Repo(tmp_path / "clone")
    for name in ("t", "churn", "churn2"):
        (clone.root / "data/local" / name).mkdir()
        shutil.copyfile(tiny.root / f"{name}.csv", clone.root / f"data/local/{name}/data.csv")
    assert "train@churn-tree" in reproduce_repo(clone)
    assert clone.changes() == ""
    assert clone.run("tabstudy", "verify").count("matches") == 3


def test_resolve_after_conflict_in_one_study(tiny):
    for branch, max_depth in [("ann", 2), ("bob", 1)]:
        tiny.run("git", "switch", "--create", branch, "main")
        set_max_depth(tiny, max_depth)
        sync_repo(tiny)
        reproduce_repo(tiny)
        tiny.commit()

    assert merge_branch(tiny, "ann")[0] != 0
    assert "tabstudy resolve" in tiny.fail("tabstudy", "sweep", "studies.t.split.seed=1")
    assert "conf/study/t.yaml" in tiny.fail("tabstudy", "resolve")
    tiny.run("git", "checkout", "--theirs", "conf")
    tiny.run("git", "add", "conf")
    assert "Running train" not in tiny.run("tabstudy", "resolve")
    commit_merge(tiny)
    assert tiny.changes() == ""
    assert tiny.run("git", "diff", "ann") == ""
