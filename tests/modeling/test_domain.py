"""Predictions for outliers, missing values and offsets that training did not have."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score

from tabstudy.core.ranges import limit_outliers
from tabstudy.core.runs import Recipe
from tabstudy.evaluation.last_value import LastValue
from tabstudy.modeling import inspection
from tabstudy.modeling.single import fit_model
from tabstudy.modeling.sizing import resolve_params
from tabstudy.modeling.training import train_model
from tests.support import make_model_config, make_recipe, prepare_frame

ROW_COUNT = 400
X, Z, NOISE = np.random.RandomState(0).uniform(0, 100, (3, ROW_COUNT))
FRAME = pd.DataFrame({"x": X, "z": Z + 1, "y": 100 + 3 * X + Z + NOISE / 20})
HISTOGRAM = {"regressor": "sklearn.ensemble.HistGradientBoostingRegressor", "encoding": "native"}
LINEAR_LEAVES = make_model_config("lightgbm", linear_tree=True, n_estimators=40, num_leaves=4)
TREES = {
    "xgboost": make_recipe("xgboost", n_estimators=30),
    "lightgbm": make_recipe("lightgbm", n_estimators=50),
    "catboost": make_recipe(
        "catboost", iterations=50, learning_rate=0.2, depth=3, one_hot_max_size=9
    ),
    "histogram": Recipe(model=HISTOGRAM | {"params": {"max_iter": 50}}),
    "tree": make_recipe("tree"),
}
EXTRAPOLATORS = {
    "ridge": make_recipe("ridge"),
    "log_target": make_recipe("ridge").model_copy(update={"transform": "log"}),
    "polynomial": make_recipe("ridge", {"step": {"kind": "polynomial", "degree": 3}}),
    "ratio": make_recipe("ridge", {"step": {"kind": "ratio", "over": "z", "name": "ratio"}}),
    "pca": make_recipe("ridge", {"step": {"kind": "pca"}}),
    "arithmetic": make_recipe("ridge", {"step": {"kind": "arithmetic"}}),
    "linear_leaves": Recipe(model=LINEAR_LEAVES.model_copy(update={"encoding": "onehot"})),
    "mlp": make_recipe("mlp", max_iter=10),
    "gaussian_process": make_recipe("gaussian_process", centres=20),
}


def fit_predictor(frame, settings):
    table, _ = prepare_frame(frame)
    return fit_model(table, resolve_params(settings, table)).predictor


def predict_last_column(predictor, **columns):
    return predictor.predict_scores(pd.DataFrame(columns))[:, -1]


def compute_r2(frame, settings):
    table, _ = prepare_frame(frame)
    predicted = fit_model(table.train, settings).predictor.predict_scores(table.test.features)
    return r2_score(table.test.target, predicted)


@pytest.mark.parametrize(
    ("value", "expected"),
    [(5, 5), (30, 30), (45, 30), (70, 20), (90, 10), (np.inf, 10), (-20, -20), (-1e30, 0)],
)
def test_outliers_follow_hampel_function(value, expected):
    limited = limit_outliers(np.array([value, np.nan, 1e9]), 0, 10)
    np.testing.assert_array_equal(limited, [expected, np.nan, 10])


@pytest.mark.parametrize("name", EXTRAPOLATORS)
def test_sentinel_scores_as_nearest_training_value(name):
    predictor = fit_predictor(FRAME, EXTRAPOLATORS[name])
    predicted = predict_last_column(predictor, x=[3e6, -1e30, 100, 0], z=50.0)
    assert predicted[:2] == pytest.approx(predicted[2:], rel=0.01)
    assert predicted[:2] == pytest.approx([452, 152], abs=60)


def test_sentinel_does_not_saturate_classifier():
    frame = FRAME.assign(y=np.where(X / 10 + NOISE > 55, "q", "p"))
    predicted = predict_last_column(fit_predictor(frame, make_recipe("logistic")), x=[3e6], z=50.0)
    assert 0.4 < predicted[0] < 0.7


@pytest.mark.parametrize("name", ["ridge", "ratio", "pca"])
def test_linear_trend_is_extrapolated(name):
    predicted = predict_last_column(fit_predictor(FRAME, EXTRAPOLATORS[name]), x=[150, 280], z=50)
    assert predicted == pytest.approx([602, 992], rel=0.02)


def test_exponential_trend_is_extrapolated():
    predictor = fit_predictor(FRAME.assign(y=100 * np.exp(X / 20)), EXTRAPOLATORS["log_target"])
    assert predict_last_column(predictor, x=[130], z=50) == pytest.approx(66_514, rel=0.05)


def test_ratio_with_tiny_denominator_is_bounded():
    step = {"kind": "ratio", "columns": ["x"], "over": "z", "name": "ratio"}
    frame = FRAME.assign(y=X / (Z + 1))
    predictor = fit_predictor(frame, make_recipe("ridge", {"step": step}))
    predicted = predict_last_column(predictor, x=[50], z=1e-9)
    assert predicted == pytest.approx(frame["y"].max(), rel=0.05)


def test_collinear_coefficients_are_bounded_by_target_range():
    frame = pd.DataFrame({"x": X, "z": X + NOISE / 1e3, "y": NOISE - 50})
    predictor = fit_predictor(frame, make_recipe("linear_regression"))
    predicted = predict_last_column(predictor, x=[0, 100], z=50)
    assert predicted == pytest.approx([250, -250], abs=5)


def test_difference_of_two_outliers_is_kept():
    frame = pd.DataFrame({"start": X, "end": X + Z, "y": Z})
    step = {"kind": "formula", "formula": "end - start", "name": "duration"}
    predictor = fit_predictor(frame, make_recipe("tree", {"step": step}))
    assert predict_last_column(predictor, start=[5_000], end=5_030) == pytest.approx(30, abs=5)


def test_last_value_rejects_only_sentinels():
    table = replace(prepare_frame(FRAME.assign(y=X))[0], last_value="x")
    predicted = predict_last_column(LastValue.fit(table), x=[500, -5, 1e9])
    assert predicted == pytest.approx([500, -5, X.max()])


@pytest.mark.parametrize("name", TREES)
@pytest.mark.parametrize("missing_count", [0, 1])
def test_new_missing_number_scores_as_median(name, missing_count):
    frame = FRAME.assign(y=X)
    frame.loc[np.argsort(X)[:missing_count], "x"] = np.nan
    predictor = fit_predictor(frame, TREES[name])
    assert predict_last_column(predictor, x=[np.nan], z=50.0) == pytest.approx(50, abs=6)


@pytest.mark.parametrize("name", TREES)
def test_new_missing_or_unseen_category_scores_as_typical(name):
    codes = np.arange(ROW_COUNT) % 3
    frame = pd.DataFrame({"kind": np.array(["a", "b", "c"])[codes], "y": 10.0 + 40 * codes})
    predictor = fit_predictor(frame, TREES[name])
    predicted = predict_last_column(predictor, kind=pd.Categorical([None, "unseen"]))
    assert predicted == pytest.approx([50, 50], abs=3)


def test_typical_category_has_closest_class_distribution():
    codes = np.arange(ROW_COUNT) % 3
    labels = np.where(5 + 45 * codes > NOISE, "q", "p")
    frame = pd.DataFrame({"kind": np.array(["a", "b", "c"])[codes], "y": labels})
    predicted = predict_last_column(
        fit_predictor(frame, TREES["xgboost"]), kind=pd.Categorical([None])
    )
    assert predicted == pytest.approx(0.5, abs=0.1)


def test_missing_value_seen_in_training_is_not_filled():
    frame = FRAME.assign(x=np.where(NOISE < 20, np.nan, X), y=np.where(NOISE < 20, 500, X))
    predictor = fit_predictor(frame, TREES["lightgbm"])
    assert predict_last_column(predictor, x=[np.nan], z=50.0) == pytest.approx(500, abs=10)


@pytest.mark.parametrize("name", TREES)
@pytest.mark.parametrize(
    "columns",
    [{"y": X / 10 + 1.7e9}, {"y": X * 1e-12}, {"y": X * 1e30}, {"x": X / 10 + 1.7e9, "y": X}],
    ids=["target_offset", "tiny_target", "huge_target", "predictor_offset"],
)
def test_float32_does_not_limit_accuracy(name, columns):
    assert compute_r2(FRAME.assign(**columns), TREES[name]) > 0.98


def test_log_target_with_offset_is_resolved():
    settings = TREES["xgboost"].model_copy(update={"transform": "log"})
    assert compute_r2(FRAME.assign(y=X + 1.7e9), settings) > 0.98


def test_poisson_objective_accepts_shifted_target():
    settings = make_recipe("lightgbm", objective="poisson")
    assert compute_r2(FRAME.assign(y=X + 1.7e9), settings) > 0.98


@pytest.mark.parametrize("name", ["ridge", "tree"])
def test_large_table_keeps_predictor_with_offset(monkeypatch, name):
    monkeypatch.setattr("tabstudy.features.encoding.LARGE_CELLS", 0)
    assert compute_r2(FRAME.assign(x=X / 10 + 1.7e9, y=X), make_recipe(name)) > 0.98


def test_tree_threshold_is_reported_with_offset():
    predictor = fit_predictor(FRAME.assign(x=X + 1.7e9, y=1.0 * (X > 30)), TREES["tree"])
    assert inspection.extract_tree(predictor, 1).split.threshold == pytest.approx(1.7e9 + 30, abs=1)


@pytest.mark.parametrize(("shift", "is_floored"), [(0, True), (-1, False)])
def test_out_of_fold_scores_are_floored_for_nonnegative_target(shift, is_floored):
    table, _ = prepare_frame(FRAME.assign(y=(X - 50).clip(0) + shift))
    minimum = train_model(table, make_recipe("ridge")).predictions.scores.min()
    assert minimum == 0 if is_floored else minimum < -10


def test_domain_stores_no_value_of_a_row():
    domain = fit_model(prepare_frame(FRAME)[0], make_recipe("ridge")).single.domain
    stored = domain.input_statistics
    np.testing.assert_allclose(stored, FRAME[["x", "z"]].quantile([0, 1, 0.5]).T, atol=1)
    assert not np.isin(stored, FRAME).any()
