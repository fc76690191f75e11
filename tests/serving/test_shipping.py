"""A saved model's monotone constraints, intervals, explanations, input forms and custom code."""

import json
import sys
from contextlib import chdir

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.metrics import mean_squared_error

import tabstudy
from tabstudy.core import custom
from tabstudy.core.errors import TabstudyError
from tabstudy.core.settings import Settings
from tests.support import (
    evaluate_frame,
    generate_frame,
    make_dataset_config,
    make_model_config,
    make_study_config,
)

pytestmark = pytest.mark.filterwarnings("ignore:.*outside")
FEW_TREES = {"n_estimators": 30}


def make_heteroscedastic_frame(row_count, seed):
    """Return a regression table whose noise grows with `b`."""
    random = np.random.RandomState(seed)
    frame = pd.DataFrame(
        {"a": random.randn(row_count), "b": random.rand(row_count), "c": random.randn(row_count)}
    )
    return frame.assign(y=3 * frame["a"] + (0.2 + 2 * frame["b"]) * random.randn(row_count))


@pytest.fixture(scope="module")
def regressor_directory():
    models = {
        "ridge": make_model_config("ridge"),
        "lightgbm": make_model_config("lightgbm", **FEW_TREES),
    }
    return evaluate_frame(make_heteroscedastic_frame(5000, seed=0), models=models).saved("blend")


@pytest.fixture(scope="module")
def regressor(regressor_directory):
    return tabstudy.load(regressor_directory)


@pytest.fixture(scope="module")
def intervals(regressor):
    """New rows with their 90% intervals."""
    rows = make_heteroscedastic_frame(20_000, seed=1)
    return rows.join(regressor.predict_interval(rows, 0.9))


def test_marginal_coverage(intervals):
    assert 0.88 < intervals["y"].between(intervals["low"], intervals["high"]).mean() < 0.92


def test_conditional_coverage(intervals):
    is_covered = intervals["y"].between(intervals["low"], intervals["high"])
    assert is_covered.groupby(intervals["b"] > 0.5).mean().min() > 0.86


def test_interval_width_grows_with_noise(intervals):
    widths = intervals["high"] - intervals["low"]
    assert widths[intervals["b"] > 0.8].mean() > 3 * widths[intervals["b"] < 0.2].mean()


def test_manifest_reports_coverage(regressor):
    assert regressor.manifest.coverage["0.9"] == pytest.approx(0.9, abs=0.03)


def test_level_above_one_is_rejected(regressor):
    with pytest.raises(TabstudyError, match="between 0 and 1"):
        regressor.predict_interval(make_heteroscedastic_frame(1, seed=1), 90)


@pytest.mark.parametrize(
    ("convert", "row_count"),
    [
        pytest.param(lambda rows, path: rows.to_dict("records"), 3, id="records"),
        pytest.param(lambda rows, path: path, 3, id="path"),
        pytest.param(lambda rows, path: str(path), 3, id="str"),
        pytest.param(lambda rows, path: rows.iloc[0], 1, id="series"),
        pytest.param(lambda rows, path: rows.iloc[0].to_dict(), 1, id="dict"),
    ],
)
def test_input_form_matches_frame(regressor, tmp_path, convert, row_count):
    rows, path = make_heteroscedastic_frame(3, seed=1), tmp_path / "t.csv"
    rows.to_csv(path, index=False)
    expected = regressor.predict(rows)[:row_count]
    assert regressor.predict(convert(rows, path)) == pytest.approx(expected)


def test_array_is_rejected(regressor):
    with pytest.raises(TabstudyError, match="needs column names"):
        regressor.predict(make_heteroscedastic_frame(3, seed=1).to_numpy())


def test_version_mismatch_warns(regressor_directory, monkeypatch):
    monkeypatch.setattr("sklearn.__version__", "0.1")
    with pytest.warns(UserWarning, match=r"saved with sklearn [\d.]+ \(now 0.1\)"):
        tabstudy.load(regressor_directory)


@pytest.mark.parametrize("classifies", [False, True])
def test_reasons_name_causal_input_columns(classifies):
    frame = make_heteroscedastic_frame(1500, seed=0).assign(kind=["x", "x", "x", "z"] * 375)
    frame["y"] -= 4 * (frame["kind"] == "z")
    if classifies:
        frame["y"] = np.where(frame["y"] > -1, "q", "p")
    steps = {"raw": {"log": {"kind": "log", "columns": ["a"]}, "means": {"kind": "target"}}}
    models = {
        "linear": make_model_config("linear"),
        "lightgbm": make_model_config("lightgbm", **FEW_TREES),
    }
    champion = tabstudy.load(evaluate_frame(frame, models=models, features=steps).saved("blend"))
    rows = [{"a": 2.5, "b": 0.1, "c": 2, "kind": "x"}, {"a": 0, "b": 0.9, "c": 2, "kind": "z"}]
    reasons = champion.explain(rows, 2)
    assert list(reasons) == ["reason_1", "reason_2"]
    assert reasons["reason_1"][0].startswith("a = 2.5 raises y")
    assert reasons["reason_1"][1].startswith("kind = z lowers y")
    if not classifies:  # against the mean of 0, and against one typical row in five being z
        assert [float(text.split()[-1]) for text in reasons["reason_1"]] == pytest.approx(
            [7, 3.2], rel=0.25
        )


LOG_SETTINGS = {"models": {"linear": make_model_config("linear_regression")}, "transform": "log"}
LOG_FRAME = generate_frame(classes=0)[["a", "y"]].assign(
    y=lambda frame: np.expm1(8 + frame["y"] / 2)
)


@pytest.fixture(scope="module")
def log_study():
    return evaluate_frame(LOG_FRAME, metrics=["rmse", "rmsle"], **LOG_SETTINGS)


@pytest.fixture(scope="module")
def log_model(log_study):
    return tabstudy.load(log_study.saved())


def predict_log_linear(train_table, table):
    regression = LinearRegression().fit(train_table.features, np.log1p(train_table.target))
    return np.expm1(regression.predict(table.features))


def test_log_target_is_scored_in_original_units(log_study):
    table = log_study.table
    rmse = mean_squared_error(table.test.target, predict_log_linear(table.train, table.test)) ** 0.5
    assert log_study.result.entries["linear"].scores["test"]["rmse"] == pytest.approx(rmse)


def test_log_target_is_refitted_on_all_rows(log_study, log_model):
    expected = predict_log_linear(log_study.table, log_study.table)
    assert log_model.predict(LOG_FRAME) == pytest.approx(expected)


def test_positive_target_interval_is_clipped_at_zero(log_model):
    assert log_model.predict_interval(LOG_FRAME, 0.99)["low"].min() == 0


def test_log_of_negative_target_is_rejected():
    with pytest.raises(TabstudyError, match="needs a target of 0 or more"):
        evaluate_frame(generate_frame(classes=0), **LOG_SETTINGS)


@pytest.mark.parametrize("classes", [0, 2])
@pytest.mark.long
def test_saved_model_is_monotone_through_steps(classes):
    frame = generate_frame(classes, rows=500)[["b", "a", "kind", "y"]].assign(a=lambda f: -f["a"])
    steps = {
        "gone": {"kind": "log", "columns": ["a"]},  # which moves it to the end
        "flag": {"kind": "flag", "columns": ["log_a", "b"]},
        "clip": {"kind": "clip"},
    }
    models = {
        name: make_model_config(name, **FEW_TREES)
        for name in ("lightgbm", "xgboost", "extra_trees")
    }
    models |= {
        "catboost": make_model_config("catboost", iterations=30),
        "mlp": make_model_config("mlp"),
    }
    settings = {"models": models, "features": {"raw": steps}, "calibrate": bool(classes)}
    study = evaluate_frame(frame, monotone={"a": "decreasing"}, **settings)
    assert [name for name, entry in study.result.entries.items() if not entry.eligible] == ["mlp"]
    assert "mlp" not in [study.result.champion, *study.result.entries["blend"].weights]

    grid = frame[:30].drop(columns="a").merge(pd.DataFrame({"a": np.linspace(-2, 2, 40)}), "cross")
    for name in ("blend", "lightgbm", "xgboost", "extra_trees", "catboost"):
        champion = tabstudy.load(study.saved(name))
        scores = champion.predict_proba(grid)[:, 1] if classes else champion.predict(grid)
        changes = np.diff(scores.reshape(30, 40))
        assert changes.max() <= 1e-9 < -changes.min(), name


INCREASING = {"monotone": {"a": "increasing"}}


def test_non_monotone_step_is_rejected():
    with pytest.raises(TabstudyError, match='step squares: it is not monotone in "a"'):
        evaluate_frame(
            generate_frame(), features={"raw": {"squares": {"kind": "polynomial"}}}, **INCREASING
        )


def test_non_monotone_champion_is_rejected():
    with pytest.raises(TabstudyError, match="logistic cannot obey"):
        evaluate_frame(
            generate_frame(),
            models={"logistic": make_model_config("logistic"), "tree": make_model_config("tree")},
            champion="logistic",
            **INCREASING,
        )


def test_multiclass_constraint_is_rejected():
    with pytest.raises(ValueError, match="a numeric target or two classes"):
        make_study_config(generate_frame(3), **INCREASING)


def test_constraint_on_category_is_rejected():
    with pytest.raises(ValueError, match='unknown number column "kind"'):
        Settings(
            datasets={"t": make_dataset_config(generate_frame())},
            studies={"t": make_study_config(generate_frame(), monotone={"kind": "increasing"})},
        )


CUSTOM_CODE = {
    "custom/__init__.py": b"",
    "custom/steps.py": b"""
class Squared:
    def fit(self, frame, target): return self
    def transform(self, frame): return (frame**2).add_suffix("_squared")
""",
    "custom/metrics.py": b"""
from tabstudy.evaluation.custom_metrics import metric

@metric(columns=["c"], lower_is_better=True)
def stake(rows):
    return ((rows["truth"] - rows["prediction"]).abs() * rows["c"].abs()).mean()
""",
}


CUSTOM_FRAME = make_heteroscedastic_frame(300, seed=0).assign(
    y=lambda frame: frame["a"] ** 2 + frame["b"] / 2 + np.sin(99 * frame["c"]) / 9
)


@pytest.fixture(scope="module")
def custom_model(tmp_path_factory):
    """A study with a custom step and metric, and its model's directory."""
    root = tmp_path_factory.mktemp("repository")
    custom.write_files(CUSTOM_CODE, root)
    with chdir(root), custom.activate_package(root):
        steps = {"raw": {"own": {"kind": "custom.steps.Squared", "columns": ["a"]}}}
        study = evaluate_frame(
            CUSTOM_FRAME,
            models={"ridge": make_model_config("ridge")},
            features=steps,
            metrics=["stake"],
        )
        directory = study.saved("ridge")
    (root / "custom/steps.py").write_text("")  # the model has its own copy
    return study, directory


def test_custom_metric_reads_its_columns(custom_model):
    study, _ = custom_model
    errors = np.abs(study.table.test.target - study.result.scored["ridge"].test.decided)
    expected = (errors * study.table.test.features["c"].abs()).mean()
    actual = study.result.entries["ridge"].scores["test"]["stake"]
    assert actual == pytest.approx(expected, abs=1e-4)


def test_custom_code_requires_trust(custom_model):
    _, directory = custom_model
    assert json.loads((directory / "metadata.json").read_text())["custom_code"]
    with pytest.raises(TabstudyError, match="its authors' own code"):
        tabstudy.load(directory)


def test_trusted_model_runs_its_own_copy(custom_model):
    _, directory = custom_model
    predicted = tabstudy.load(directory, trust=["custom"]).predict(CUSTOM_FRAME)
    assert predicted == pytest.approx(CUSTOM_FRAME["y"], abs=0.3)
    assert "custom.steps" not in sys.modules
