"""Each supported objective, against its library's own `predict`."""

import catboost
import lightgbm
import numpy as np
import pytest
import xgboost
from scipy.special import expit

from tabstudy.core import filesystem, paths
from tabstudy.core.errors import ConfigError
from tabstudy.core.settings import Model
from tabstudy.modeling import serialization
from tabstudy.modeling.adapters import get_adapter
from tabstudy.modeling.adapters.base import LabelledMatrix, TrainingData
from tabstudy.modeling.adapters.catboost import CatBoostBooster
from tabstudy.modeling.adapters.lightgbm import _OBJECTIVE_ALIASES, LightGBMBooster
from tabstudy.modeling.adapters.validation import validate_model
from tabstudy.modeling.adapters.xgboost import XGBoostBooster
from tests.support import make_model_config

X = np.random.RandomState(0).randn(200, 4)
VALUES = expit(X[:, 0] + np.random.RandomState(1).randn(200) / 2)
TARGETS = {0: VALUES, 2: np.digitize(VALUES, [0.6]), 3: np.digitize(VALUES, [0.4, 0.7])}
ESTIMATORS = {
    "lightgbm": (lightgbm.LGBMRegressor, lightgbm.LGBMClassifier),
    "xgboost": (xgboost.XGBRegressor, xgboost.XGBClassifier),
    "catboost": (catboost.CatBoostRegressor, catboost.CatBoostClassifier),
}
BASE_PARAMS = {
    "lightgbm": {"verbosity": -1, "n_jobs": 1},
    "xgboost": {"n_jobs": 1},
    "catboost": {"logging_level": "Silent", "allow_writing_files": False, "thread_count": 1},
}
REQUIRED_PARAMS = {
    "Expectile": {"objective": "Expectile:alpha=0.7"},
    "Huber": {"objective": "Huber:delta=1"},
    "Lq": {"objective": "Lq:q=3"},
    "Tweedie": {"objective": "Tweedie:variance_power=1.5"},
    "reg:quantileerror": {"quantile_alpha": 0.7},
}


def list_supported_objectives():
    for name, (estimator_type, _) in ESTIMATORS.items():
        objectives = get_adapter(estimator_type).objectives
        yield from (
            (name, 0, objective) for objective in objectives.real_target + objectives.raw_target
        )
        yield from ((name, 2, objective) for objective in objectives.binary)
        yield from ((name, 3, objective) for objective in objectives.multiclass)


def fit_directly(name, class_count, **params):
    estimator_type = ESTIMATORS[name][class_count > 0]
    estimator = estimator_type(n_estimators=8, random_state=0, **BASE_PARAMS[name], **params)
    return estimator.fit(X, TARGETS[class_count])


def fit_through_adapter(estimator_type, class_count, params, classes=None):
    seen = list(range(class_count))
    training = TrainingData(
        rows=LabelledMatrix(X, TARGETS[class_count], None),
        validation=None,
        early_stopping_rounds=0,
        classes=classes or list(map(str, seen)),
        class_indices=seen,
        categories={},
        column_structure=None,
        is_native=False,
        monotone_signs=[],
    )
    adapter = get_adapter(estimator_type)
    return adapter.fit(estimator_type, adapter.normalize_params(estimator_type, params), training)[
        0
    ]


def save_and_load(estimator, directory):
    path = directory / paths.MODEL
    serialization.save_model(estimator, path)
    return serialization.load_model_file(path, filesystem.compute_checksum(path))


@pytest.mark.parametrize(("name", "class_count", "objective"), list(list_supported_objectives()))
def test_scores_match_library(tmp_path, name, class_count, objective):
    params = {"objective": objective} | REQUIRED_PARAMS.get(objective, {})
    reference = fit_directly(name, class_count, **params)
    if class_count:
        expected = reference.predict_proba(X)
        expected /= expected.sum(axis=1, keepdims=True)
    else:
        expected = reference.predict(X).reshape(-1, 1)
    fitted = fit_through_adapter(type(reference), class_count, params | {"n_estimators": 8})
    assert np.corrcoef(expected[:, -1], VALUES)[0, 1] > 0.5
    for estimator in (fitted, save_and_load(fitted, tmp_path)):
        np.testing.assert_allclose(estimator.predict_scores(X), expected, rtol=1e-5)


@pytest.mark.parametrize(("alias", "canonical"), _OBJECTIVE_ALIASES.items())
def test_lightgbm_alias_matches_library(alias, canonical):
    fitted = fit_directly("lightgbm", 3 if "multiclass" in canonical else 0, objective=alias)
    assert f"[objective: {canonical}]" in fitted.booster_.model_to_string()


@pytest.mark.parametrize(
    ("name", "class_count", "key", "objective"),
    [
        ("lightgbm", 2, "objective", "regression"),
        ("lightgbm", 2, "loss", "xentlambda"),
        ("lightgbm", 3, "application", "binary"),
        ("lightgbm", 0, "objective_type", "lambdarank"),
        ("xgboost", 2, "objective", "binary:logitraw"),
        ("xgboost", 2, "objective", "binary:hinge"),
        ("xgboost", 3, "objective", "binary:logistic"),
        ("xgboost", 0, "objective", "survival:cox"),
        ("catboost", 0, "loss_function", "LogLinQuantile"),
        ("catboost", 0, "objective", "RMSEWithUncertainty"),
        ("catboost", 0, "objective", "MultiQuantile:alpha=0.1,0.9"),
    ],
)
def test_other_objective_is_refused(name, class_count, key, objective):
    with pytest.raises(ConfigError, match=f'"{objective}" is not supported'):
        validate_model(make_model_config(name, **{key: objective}), class_count)


@pytest.mark.parametrize(
    "settings",
    [
        {"search": {"space": {"objective": ["binary", "huber"]}}},
        {"params": {"objective": {"by_rows": {"tiny": "huber", "large": "binary"}}}},
        {
            "classifier": "sklearn.ensemble.BaggingClassifier",
            "params": {"estimator": {"_target_": "lightgbm.LGBMClassifier", "loss": "huber"}},
        },
    ],
)
def test_indirect_objective_is_refused(settings):
    defaults = {"classifier": "lightgbm.LGBMClassifier", "encoding": "native"}
    with pytest.raises(ConfigError, match='"huber" is not supported'):
        validate_model(Model.model_validate(defaults | settings), 2)


def test_several_quantiles_are_refused():
    settings = make_model_config(
        "xgboost", objective="reg:quantileerror", quantile_alpha=[0.1, 0.9]
    )
    with pytest.raises(ConfigError, match="quantile_alpha must be one number"):
        validate_model(settings, 0)


def test_scale_target_is_refused_with_poisson():
    settings = make_model_config("lightgbm", objective="poisson").model_copy(
        update={"scale_target": True}
    )
    with pytest.raises(ConfigError, match="scale_target"):
        validate_model(settings, 0)


def test_nested_one_vs_all_sums_to_one():
    from sklearn.pipeline import Pipeline

    booster = {"_target_": "lightgbm.LGBMClassifier", "objective": "ova", "n_estimators": 8}
    fitted = fit_through_adapter(Pipeline, 3, {"steps": [["booster", booster]]})
    np.testing.assert_allclose(fitted.predict_scores(X).sum(axis=1), 1, atol=1e-5)


def test_multiclass_objective_fits_fold_with_two_classes():
    params = {"objective": "multiclassova", "n_estimators": 8}
    fitted = fit_through_adapter(lightgbm.LGBMClassifier, 2, params, classes=["p", "q", "r"])
    np.testing.assert_allclose(
        fitted.predict_scores(X), fit_directly("lightgbm", 2).predict_proba(X)
    )


# Earlier releases saved models with these objectives, in the same classes and attributes.
@pytest.mark.filterwarnings("ignore:.*`binary.logitraw` is now deprecated")
def test_saved_logitraw_gives_probabilities(tmp_path):
    fitted = fit_directly("xgboost", 2, objective="binary:logitraw")
    scores = save_and_load(XGBoostBooster(fitted, "probability"), tmp_path).predict_scores(X)
    expected = expit(fitted.predict(X, output_margin=True))
    np.testing.assert_allclose(scores, np.column_stack([1 - expected, expected]), atol=1e-6)


def test_saved_cross_entropy_lambda_gives_probabilities(tmp_path):
    fitted = fit_directly("lightgbm", 2, objective="xentlambda")
    scores = save_and_load(
        LightGBMBooster(fitted.booster_, "probability"), tmp_path
    ).predict_scores(X)
    np.testing.assert_allclose(scores[:, 1], expit(fitted.predict(X, raw_score=True)))


def test_saved_log_linear_quantile_gives_target_units(tmp_path):
    fitted = fit_directly("catboost", 0, objective="LogLinQuantile")
    scores = save_and_load(CatBoostBooster(fitted, "value"), tmp_path).predict_scores(X)
    np.testing.assert_allclose(scores[:, 0], fitted.predict(X, "Exponent"), rtol=1e-5)
