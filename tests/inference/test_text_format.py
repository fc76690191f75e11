"""What `add` is told about a text file holds for `dvc repro`, `import` and `predict`."""

import pytest
import yaml

from tabstudy.cli.proposal_text import describe_proposal
from tabstudy.core.dataset import Dataset
from tabstudy.core.text_format import UNDECLARED, TextFormat
from tabstudy.inference.proposal import Hints, propose_study
from tabstudy.parsing.datasets import declare_text_format, read_dataset
from tabstudy.serving.preparation import Preparation
from tabstudy.serving.rows import RowReader
from tabstudy.workflows.proposal_files import format_dataset_yaml
from tests.support import generate_frame

FRAME = generate_frame(rows=100).assign(kind=["Łódź", "Gdańsk"] * 50)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    directory = tmp_path_factory.mktemp("study")
    FRAME.to_csv(directory / "data.csv", index=False, sep=":", encoding="cp1250")
    hints = Hints("y", text_format=TextFormat("cp1250", ":"))
    return propose_study("t", directory / "data.csv", hints).summary, directory


def test_options_are_stored(study):
    summary, directory = study
    dataset = Dataset.model_validate(yaml.safe_load(format_dataset_yaml(summary.dataset)))
    assert list(read_dataset("t", dataset, directory).frame["kind"]) == list(FRAME["kind"])


@pytest.mark.parametrize(
    ("encoding", "delimiter", "options"),
    [
        ("cp1250", ":", UNDECLARED),
        ("utf-8", ",", UNDECLARED),
        ("iso8859-2", "~", TextFormat("iso8859-2", "~")),
    ],
)
class TestLaterFile:
    @pytest.fixture(autouse=True)
    def write_file(self, study, encoding, delimiter):
        FRAME.to_csv(study[1] / "new.csv", index=False, sep=delimiter, encoding=encoding)

    def test_predict(self, study, options):
        summary, directory = study
        reader = RowReader(Preparation.from_summary(summary), ["kind"], directory)
        [rows] = reader.read_pieces(directory / "new.csv", text_format=options)
        assert list(rows.features["kind"]) == list(FRAME["kind"])

    @pytest.mark.parametrize("role", ["train", "added_1"])
    def test_import(self, study, options, role):
        summary, directory = study
        files = summary.dataset.files | {role: "new.csv"}
        dataset = summary.dataset.model_copy(update={"files": files})
        dataset = declare_text_format(dataset, [role], directory, options)
        kinds = read_dataset("t", dataset, directory).frame["kind"]
        assert list(kinds) == list(FRAME["kind"]) * len(files)


def test_add_reports_skipped_rows_and_guessed_encoding(tmp_path):
    text = generate_frame(rows=100).assign(kind=["Köln", "Bonn"] * 50).to_csv(index=False)
    (tmp_path / "t.csv").write_text(f"{text},,,\nTotal,1,,\n", "cp1252")
    output = describe_proposal(propose_study("t", tmp_path / "t.csv", Hints("y")))
    assert "rows that are not data: 1 blank, 1 total" in output
    assert "Windows-1252" in output
