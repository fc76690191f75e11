import io
import json
import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, roc_auc_score

import tabstudy
from tabstudy.core import filesystem
from tabstudy.core.errors import TabstudyError
from tabstudy.core.spreadsheets import write_csv


@pytest.fixture(scope="module")
def credit(built):
    return tabstudy.load(built.root / "models/credit")


@pytest.fixture
def raw(built):
    return pd.read_csv(built.root / "data/raw/credit/train.csv")


def read_test_indices(built, study):
    return pd.read_parquet(built.root / f"data/runs/{study}/tree/predictions.parquet").query(
        "fold == -1"
    )["row"]


def test_final_fit_uses_all_rows(built, raw):
    metadata = filesystem.read_json(built.root / "models/credit/metadata.json")
    assert metadata["rows"] == len(raw)


def test_predict_reproduces_test_metrics(built):
    output = built.run("tabstudy", "predict", "adult", "raw/adult/adult.test", cwd="data")
    test_indices = read_test_indices(built, "adult") - 32_561
    predicted = pd.read_csv(io.StringIO(output)).iloc[test_indices]
    truth = pd.read_csv(built.root / "data/raw/adult/adult.test", skiprows=1, header=None)[14][
        test_indices
    ].str.strip(" .")
    expected = built.metrics()["adult/champion"]["test"]
    assert round(accuracy_score(truth, predicted["prediction"]), 4) == expected["accuracy"]
    assert round(roc_auc_score(truth, predicted["probability_>50K"]), 4) == expected["roc_auc"]


@pytest.mark.parametrize(
    ("file_name", "options", "message"),
    [("p.xlsx", [], "Predictions are CSV"), ("p.csv", ["--interval", "0.9"], "numeric target")],
)
def test_failed_predict_writes_nothing(built, tmp_path, file_name, options, message):
    command = ["tabstudy", "predict", "credit", "data/raw/credit/train.csv", "-o"]
    assert message in built.fail(*command, tmp_path / file_name, *options)
    assert list(tmp_path.iterdir()) == []


def test_unreadable_row_warns(credit, raw):
    units = pd.DataFrame({"Age": ["years"]})
    with pytest.warns(UserWarning, match="from data row 1, have no readable value"):
        credit.predict(pd.concat([units, raw], ignore_index=True))


def test_order_case_and_extra_columns_are_ignored(credit, raw):
    other = raw.drop(columns=["Credit_Score", "Name"]).iloc[:, ::-1].assign(extra=1)
    other["Credit_Mix"] = other["Credit_Mix"].str.upper().replace("GOOD", "GOOD.")
    np.testing.assert_array_equal(
        credit.predict_proba(other.rename(columns=str.lower)), credit.predict_proba(raw)
    )


def test_missing_column_is_rejected(credit, raw):
    with pytest.raises(TabstudyError, match='no column "Age"'):
        credit.predict(raw.drop(columns="Age"))


def test_history_argument_supplies_earlier_rows(credit, raw):
    is_last_month = (raw["Month"] == "May").to_numpy()
    expected = credit.predict_proba(raw)[is_last_month]
    np.testing.assert_array_equal(credit.predict_proba(raw[is_last_month], history=raw), expected)
    assert (credit.predict_proba(raw[is_last_month]) != expected).any()
    np.testing.assert_array_equal(credit.predict_proba(raw[:1]), credit.predict_proba(raw)[:1])


def test_file_output_has_identifiers_and_notes(credit, raw, tmp_path):
    raw.assign(Occupation="Pilot", Age="forty").to_csv(tmp_path / "t.csv", sep=";", decimal=",")
    rows = credit.reader.read(tmp_path / "t.csv")
    predictions, notes = credit.tabulate_predictions(rows), rows.notes
    assert list(predictions)[:3] == ["ID", "prediction", "probability_Poor"]
    assert list(predictions["ID"]) == list(raw["ID"])
    assert len(notes) == 2
    for note, fragment in zip(
        notes, ['"Age" are unreadable', '"Occupation" are unseen'], strict=True
    ):
        assert fragment in note


@pytest.fixture
def copied_directory(built, tmp_path):
    return shutil.copytree(built.root / "models/credit", tmp_path / "copy")


def test_copied_model_predicts_identically(copied_directory, credit, raw):
    assert list(tabstudy.load(copied_directory).predict(raw)) == list(credit.predict(raw))


@pytest.mark.parametrize(
    ("file_name", "content", "message"),
    [("model.skops", "PK", "missing or damaged"), ("metadata.json", "{", "is damaged")],
)
def test_damaged_model_is_rejected(copied_directory, file_name, content, message):
    (copied_directory / file_name).write_text(content)
    with pytest.raises(TabstudyError, match=message):
        tabstudy.load(copied_directory)


def test_newer_format_is_rejected(copied_directory):
    path = copied_directory / "metadata.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format_version": 99}))
    with pytest.raises(TabstudyError, match="format version 99"):
        tabstudy.load(copied_directory)


def test_csv_escapes_formulas():
    file = io.BytesIO()
    write_csv(
        pd.DataFrame({"=a": ["=1+1", "-3", "@x(1)", "<=50K", None]}), file, missing_text="undefined"
    )
    assert file.getvalue().decode().split() == [
        "'=a",
        "'=1+1",
        "-3",
        "'@x(1)",
        "<=50K",
        "undefined",
    ]
