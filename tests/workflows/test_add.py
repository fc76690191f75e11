import re

import pytest

from tests.cli_runner import capture_cli_error, run_cli
from tests.support import generate_frame

ADD_CHURN = ("add", "churn", "data/local/churn/customers.csv", "--target", "y", "--lineup", "quick")


@pytest.fixture
def input_directory(tiny):
    """The directory that DVC will track for `churn`, with the user's input file already in it."""
    directory = tiny.root / "data/local/churn"
    directory.mkdir()
    generate_frame().to_csv(directory / "customers.csv", index=False)
    return directory


@pytest.mark.parametrize("name", ["../out", "a;touch b", "$(id)"])
def test_name_must_be_identifier(tiny, name):
    assert "cannot be a name" in capture_cli_error(tiny, "add", name, "t.csv", "--target", "y")
    assert tiny.changes() == ""


def test_index_is_reserved(tiny):
    assert "front page" in capture_cli_error(tiny, "add", "index", "t.csv", "--target", "y")


def test_user_file_in_data_directory_is_refused(tiny, input_directory):
    (input_directory / "notes.txt").write_text("user content")
    assert "notes.txt" in capture_cli_error(tiny, *ADD_CHURN)


def test_input_in_data_directory_is_kept(tiny, input_directory):
    run_cli(tiny, *ADD_CHURN)
    assert (input_directory / "customers.csv").exists()


@pytest.mark.usefixtures("input_directory")
def test_rows_stay_out_of_git_on_every_branch(tiny):
    (tiny.root / "data/local/t/notes.txt").write_text("user content")
    tiny.run("git", "switch", "--create", "churn")
    run_cli(tiny, *ADD_CHURN)
    tiny.commit()
    assert not re.search(r"customers|t\.csv|notes", tiny.run("git", "ls-files", "data", "t.csv"))
    tiny.run("git", "switch", "main")
    (tiny.root / ".gitignore").write_text("")  # as on a branch that does not ignore the directory
    assert " data/local" not in tiny.run("git", "status", "--porcelain", "--untracked-files=all")
