"""Imported files that differ from their .dvc file, after a branch switch or an edit."""

import pytest

from tests.pipeline.repositories import copy_repo, reproduce_repo
from tests.support import generate_frame

pytestmark = pytest.mark.long

DATA_FILE = "data/local/t/data.csv"
DVC_FILE = "data/local/t.dvc"


@pytest.fixture(scope="module")
def built_switched(built_tiny, tmp_path_factory):
    """Back on main, with the rows of another branch still in data/local."""
    repo = copy_repo(built_tiny, tmp_path_factory.mktemp("switched"))
    repo.run("git", "switch", "--create", "other")
    generate_frame(rows=300, seed=1).to_csv(repo.root / "other.csv", index=False)
    repo.run("tabstudy", "import", "t", "other.csv")
    reproduce_repo(repo)
    repo.commit()
    repo.run("git", "switch", "main")
    return repo


@pytest.fixture
def switched(built_switched, tmp_path):
    return copy_repo(built_switched, tmp_path)


def append_row(repo):
    with (repo.root / DATA_FILE).open("a") as file:
        file.write("0.5,0.5,red,p\n")


def count_rows(repo):
    return sum(repo.metrics()["t/champion"]["rows"].values())


@pytest.mark.parametrize(
    "command", ["dvc repro", "dvc exp run", "tabstudy repro t --no-report", "tabstudy review"]
)
def test_command_stops_after_switch(switched, command):
    assert f"`dvc checkout {DVC_FILE}`" in switched.fail(*command.split())
    assert switched.changes() == ""


def test_checkout_restores_this_branch(switched):
    switched.run("dvc", "checkout", DVC_FILE)
    reproduce_repo(switched)
    assert switched.changes() == ""
    assert count_rows(switched) == 400


def test_verify_restores_this_branch(switched):
    assert "t: matches" in switched.run("tabstudy", "verify")


def test_edit_after_switch_is_kept_but_not_recorded(switched):
    append_row(switched)
    expected = (switched.root / DATA_FILE).read_bytes()
    assert "dvc commit" in switched.fail("dvc", "repro")
    assert (switched.root / DATA_FILE).read_bytes() == expected
    assert switched.changes() == ""


def test_commit_records_files_on_this_branch(switched):
    append_row(switched)
    switched.run("dvc", "commit", "--force", DVC_FILE)
    reproduce_repo(switched)
    assert count_rows(switched) == 301


def test_dvc_file_saved_before_check_is_detected(switched):
    switched.run("dvc", "repro", DVC_FILE)
    assert f"`git restore {DVC_FILE}`" in switched.fail("dvc", "repro")
    switched.run("git", "add", DVC_FILE)
    reproduce_repo(switched)
    assert count_rows(switched) == 300


def test_successive_edits_are_recorded(tiny):
    for expected in (401, 402):
        append_row(tiny)
        reproduce_repo(tiny)
        assert count_rows(tiny) == expected
