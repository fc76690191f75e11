"""Models that released versions saved, for each estimator family, feature step and wrapper.

Format 1 is from 691cd6c and format 2 from 36af720. `expected.csv` has that commit's output.
"""

import pandas as pd
import pytest

import tabstudy
from tests.support import ROOT

pytestmark = pytest.mark.filterwarnings(
    "ignore:.*(far more than in training|outside|was saved with)"
)


def parametrize_models(pattern):
    directories = sorted((ROOT / "tests/formats").glob(pattern))
    return pytest.mark.parametrize(
        "directory", directories, ids=lambda path: f"{path.parent.name}-{path.name}"
    )


def load_fixture(directory):
    """Return the model, its input rows and the expected output."""
    rows_path = next(
        path for path in (directory / "rows.csv", directory.parent / "rows.csv") if path.exists()
    )
    model = tabstudy.load(directory, trust=["custom"])
    return model, pd.read_csv(rows_path), pd.read_csv(directory / "expected.csv")


@parametrize_models("*/*/")
def test_released_model_keeps_predictions(directory):
    model, rows, expected = load_fixture(directory)
    assert list(model.predict(rows)) == pytest.approx(list(expected.pop("prediction")), abs=1e-5)
    probabilities = expected.drop(columns=["low", "high", "reason_1"], errors="ignore")
    if len(probabilities.columns):
        assert model.predict_proba(rows) == pytest.approx(probabilities.to_numpy(), abs=1e-5)


@parametrize_models("2/*_number/")
def test_released_model_keeps_intervals(directory):
    model, rows, expected = load_fixture(directory)
    bounds = model.predict_interval(rows, 0.8)[["low", "high"]]
    assert bounds.to_numpy() == pytest.approx(expected[["low", "high"]].to_numpy(), abs=1e-5)


@parametrize_models("2/*/")
def test_released_model_keeps_reasons(directory):
    model, rows, expected = load_fixture(directory)
    reasons = model.explain(rows, 1)["reason_1"]
    assert list(reasons.fillna("")) == list(expected["reason_1"].astype("str").fillna(""))
