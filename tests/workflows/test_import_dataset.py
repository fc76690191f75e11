"""Replacing a data set's rows, and appending to them."""

import pandas as pd
import pytest

from tabstudy.core.repository import Repository
from tabstudy.core.yaml_files import read_yaml
from tabstudy.pipeline.runner import reproduce_targets
from tests.churn import copy_repo
from tests.cli_runner import capture_cli_error, run_cli
from tests.support import generate_frame

NEW_ROWS = generate_frame(rows=100, seed=1)


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """A directory with NEW_ROWS in two files, whose formats differ from the data set's."""
    directory = tmp_path_factory.mktemp("inputs")
    may = NEW_ROWS[:60].rename(columns=str.upper)
    may.to_csv(directory / "may.csv", sep=";", decimal=",", index=False)
    NEW_ROWS[60:].to_excel(directory / "june.xlsx", index=False)
    NEW_ROWS.drop(columns="y").to_csv(directory / "unlabelled.csv", index=False)
    return directory


@pytest.fixture(scope="module")
def append_result(built_tiny, inputs, tmp_path_factory):
    """A repository to which both files were appended, and the output of that command."""
    repo = copy_repo(built_tiny, tmp_path_factory.mktemp("appended") / "repo")
    return repo, run_cli(repo, "import", "t", inputs / "may.csv", inputs / "june.xlsx", "--append")


@pytest.fixture
def appended(append_result, tmp_path):
    return copy_repo(append_result[0], tmp_path / "appended")


@pytest.mark.parametrize(
    ("first_file", "expected"),
    [("t.csv", "--append"), ("data/local/t/data.csv", "june.xlsx would not be used")],
)
def test_extra_file_is_refused(tiny, inputs, first_file, expected):
    assert expected in capture_cli_error(tiny, "import", "t", first_file, inputs / "june.xlsx")
    assert tiny.changes() == ""


def test_error_names_input_file(tiny, inputs):
    assert "unlabelled.csv" in capture_cli_error(tiny, "import", "t", inputs / "unlabelled.csv")
    assert tiny.changes() == ""


def test_user_file_in_data_directory_is_refused(tiny):
    notes = tiny.root / "data/local/t/notes.txt"
    notes.write_text("user content")
    assert "notes.txt" in capture_cli_error(tiny, "import", "t", "t.csv")
    assert notes.read_text() == "user content"


def test_append_reports_row_counts(append_result):
    assert "Added 100 rows to the 400" in append_result[1]


def test_repeated_append_is_refused(appended, inputs):
    assert "already" in capture_cli_error(appended, "import", "t", inputs / "may.csv", "--append")


def test_appended_files_are_read_in_their_own_format(appended):
    reproduce_targets(Repository(appended.root), ["prepare@t"])
    table = pd.read_parquet(appended.root / "data/prepared/t/table.parquet")
    column = table[next(name for name in table if name.endswith("a"))]
    assert sorted(column.round(6)) == sorted(pd.concat([generate_frame(), NEW_ROWS])["a"].round(6))


def test_import_replaces_appended_files(appended, inputs):
    assert "replace its 500 rows" in run_cli(appended, "import", "t", inputs / "june.xlsx")
    assert list(read_yaml(appended.root / "params.yaml")["datasets"]["t"]["files"]) == ["train"]
    assert [file.name for file in (appended.root / "data/local/t").iterdir()] == ["data.csv"]
