import os
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import fetch_file
from sklearn.linear_model import LogisticRegression

from tabstudy.core import filesystem
from tabstudy.core.errors import ConfigError, ModelFormatError, TabstudyError
from tabstudy.core.runs import Recipe
from tabstudy.core.task import Task
from tabstudy.features.sets import STEPS
from tabstudy.modeling import serialization
from tabstudy.modeling.search import tune_hyperparameters
from tabstudy.modeling.single import fit_model
from tabstudy.modeling.sizing import resolve_params, resolve_selectors
from tabstudy.modeling.training import train_model
from tests.support import ROOT, generate_frame, make_model_config, make_recipe, prepare_frame

FITTED_STEPS = {"mean": {"kind": "target"}, "groups": {"kind": "kmeans", "k": 2}}
CASES = [
    (file.stem, classes)
    for file in sorted((ROOT / "conf/model").glob("*.yaml"))
    for classes in (0, 2, 3)
    if (
        make_model_config(file.stem).classifier
        if classes
        else make_model_config(file.stem).regressor
    )
]


def save_and_load(predictor, path):
    serialization.save_model(predictor, path)
    return serialization.load_model_file(path, filesystem.compute_checksum(path))


def fit_and_score(table, settings):
    return fit_model(table.train, resolve_params(settings, table)).predictor.predict_scores(
        table.features
    )


@pytest.fixture(scope="module", params=CASES, ids=lambda case: f"{case[0]}-{case[1]}")
def fitted_twice(request, tmp_path_factory):
    """Two independent fits of one shipped model, saved, and test rows with an unseen category."""
    name, class_count = request.param
    table, _ = prepare_frame(generate_frame(class_count))
    rounds = {
        key: 25 for key in ("n_estimators", "iterations") if key in make_model_config(name).params
    }
    directory = tmp_path_factory.mktemp(name)
    paths = [directory / "first", directory / "second"]
    predictors = [
        fit_model(table.train, resolve_params(make_recipe(name, **rounds), table)).predictor
        for _ in paths
    ]
    for predictor, path in zip(predictors, paths, strict=True):
        serialization.save_model(predictor, path)
    loaded = [
        serialization.load_model_file(path, filesystem.compute_checksum(path)) for path in paths
    ]
    test_rows = table.test.features.assign(
        kind=lambda frame: frame["kind"].cat.rename_categories({"blue": "new"})
    )
    return SimpleNamespace(
        name=name,
        paths=paths,
        loaded=loaded,
        test_rows=test_rows,
        target=table.test.target,
        test_scores=predictors[0].predict_scores(test_rows),
    )


def test_model_learns_target(fitted_twice):
    predicted = fitted_twice.test_scores[:, -1]
    if fitted_twice.name == "baseline":
        assert np.ptp(predicted) == 0
    else:
        assert np.corrcoef(predicted, fitted_twice.target)[0, 1] > 0.4


def test_loaded_model_has_equal_scores(fitted_twice):
    actual = fitted_twice.loaded[0].predict_scores(fitted_twice.test_rows)
    np.testing.assert_array_equal(actual, fitted_twice.test_scores)


def test_equal_fits_save_equal_bytes(fitted_twice):
    first, second = map(filesystem.compute_checksum, fitted_twice.paths)
    assert first == second


def test_loaded_models_save_equal_bytes(fitted_twice, tmp_path):
    """A champion that is not refitted is loaded and saved again."""
    paths = [tmp_path / "first", tmp_path / "second"]
    for predictor, path in zip(fitted_twice.loaded, paths, strict=True):
        serialization.save_model(predictor, path)
    first, second = map(filesystem.compute_checksum, paths)
    assert first == second


def make_sklearn_settings(path, **params):
    return {"_target_": f"sklearn.{path}", **params}


LINEAR, TREE = (
    make_sklearn_settings("linear_model.LogisticRegression"),
    make_sklearn_settings("tree.DecisionTreeClassifier", max_depth=3),
)
BOOSTER = {"_target_": "lightgbm.LGBMClassifier", "n_estimators": 5}
SPLINES = ["splines", make_sklearn_settings("preprocessing.SplineTransformer")]
SELECTION = [
    "best",
    make_sklearn_settings(
        "feature_selection.SelectKBest",
        score_func=make_sklearn_settings("feature_selection.f_classif"),
        k=3,
    ),
]


@pytest.mark.parametrize(
    ("path", "params"),
    [
        (
            "neural_network.MLPClassifier",
            {"hidden_layer_sizes": [8], "tol": 0.01, "learning_rate_init": 0.05},
        ),
        (
            "calibration.CalibratedClassifierCV",
            {"estimator": make_sklearn_settings("svm.LinearSVC")},
        ),
        ("calibration.CalibratedClassifierCV", {"estimator": TREE, "method": "isotonic"}),
        (
            "ensemble.VotingClassifier",
            {"estimators": [["a", LINEAR], ["b", BOOSTER]], "voting": "soft"},
        ),
        ("ensemble.StackingClassifier", {"estimators": [["a", LINEAR], ["b", TREE]]}),
        ("pipeline.Pipeline", {"steps": [SELECTION, SPLINES, ["fit", LINEAR]]}),
        ("ensemble.HistGradientBoostingClassifier", {"max_iter": 10}),
        ("neighbors.KNeighborsClassifier", {}),
        ("gaussian_process.GaussianProcessClassifier", {}),
        ("linear_model.SGDClassifier", {}),
        ("svm.SVC", {}),
    ],
)
def test_sklearn_estimator_round_trip(tmp_path, path, params):
    table, _ = prepare_frame(generate_frame())
    settings = {
        "classifier": f"sklearn.{path}",
        "encoding": "native" if "Hist" in path else "onehot",
        "params": params,
    }
    predictor = fit_model(table.train, Recipe(model=settings)).predictor
    actual = save_and_load(predictor, tmp_path / "m").predict_scores(table.test.features)
    assert np.corrcoef(actual[:, 1], table.test.target)[0, 1] > 0.5


def test_all_steps_round_trip(tmp_path):
    options = {
        "ratio": {"over": "b", "name": "r"},
        "formula": {"formula": "a * b", "name": "f"},
        "drop": {"columns": ["r"]},
        "select": {"columns": ["*"]},
    }
    options |= {"log": {"keep": True}, "pca": {"keep": True}, "polynomial": {"columns": ["a"]}}
    table, _ = prepare_frame(generate_frame(3))
    table = replace(
        table, features=table.features.assign(note=table.features["kind"].astype("str"))
    )
    steps = {k: {"kind": k, **options.get(k, {})} for k in sorted(STEPS, reverse=True)}
    steps["words"]["keep"] = True
    steps["theirs"] = {"kind": "sklearn.preprocessing.QuantileTransformer", "n_quantiles": 5}
    predictor = fit_model(table.train, make_recipe("tree", steps)).predictor
    np.testing.assert_array_equal(
        save_and_load(predictor, tmp_path / "m").predict_scores(table.test.features),
        predictor.predict_scores(table.test.features),
    )


@pytest.mark.parametrize("function", [os.getcwd, fetch_file])
def test_load_rejects_untrusted_function(tmp_path, function):
    single = fit_model(prepare_frame(generate_frame())[0].train, make_recipe("tree")).single
    with pytest.raises(ModelFormatError, match=f"does not know.*{function.__name__}"):
        save_and_load(replace(single, estimator=function), tmp_path / "m")


@pytest.mark.parametrize("name", ["forest", "xgboost", "lightgbm", "svm", "mlp", "catboost"])
def test_scores_ignore_core_count(monkeypatch, name):
    table, _ = prepare_frame(generate_frame(3))
    params = {
        "forest": {"n_estimators": 10, "oob_score": False},
        "svm": {},
        "mlp": {},
        "catboost": {"iterations": 30},
    }.get(name, {"subsample": 0.7, "n_estimators": 20, "early_stopping": 3})
    actual = []
    for cores in (1, 2):
        monkeypatch.setenv("LOKY_MAX_CPU_COUNT", str(cores))
        actual.append(
            train_model(table, make_recipe(name, FITTED_STEPS, **params)).predictions.scores
        )
    np.testing.assert_array_equal(*actual)


@pytest.mark.parametrize("sampler", ["tpe", "random"])
def test_search_is_reproducible(monkeypatch, sampler):
    table, _ = prepare_frame(generate_frame(classes=0))
    space = {"max_depth": {"low": 1, "high": 8}, "min_samples_leaf": [1, 10, 200]}
    searched = make_recipe("tree", search={"space": space, "trials": 12, "sampler": sampler})
    tuned, candidates = tune_hyperparameters(table.train, searched, Task([], ["rmse"]))
    assert [len(candidate.scores) for candidate in candidates] == [3] * 12
    best = min(candidates, key=lambda c: np.mean(c.scores))
    assert best.params.items() <= tuned.model.params.items()
    monkeypatch.setattr("tabstudy.modeling.executors.cpu_count", lambda: 1)
    assert tune_hyperparameters(table.train, searched, Task([], ["rmse"]))[1] == candidates


@pytest.mark.parametrize("name", ["xgboost", "lightgbm", "catboost"])
def test_refit_scales_early_stopping_rounds(name):
    table, _ = prepare_frame(generate_frame())
    rounds = {"iterations" if name == "catboost" else "n_estimators": 500}
    trained = train_model(table, make_recipe(name, early_stopping=5, **rounds))
    assert len(trained.recipe.stops) == 4
    assert all(
        0 < best_round < 200 and row_count == 224 for best_round, row_count in trained.recipe.stops
    )
    expected = round(
        np.mean([best_round for best_round, _ in trained.recipe.stops]) * (320 / 224) ** 0.5
    )
    full_fit = fit_model(
        table.train, make_recipe(name, **dict.fromkeys(rounds, expected))
    ).predictor
    np.testing.assert_array_equal(
        *(
            predictor.predict_scores(table.features)
            for predictor in (full_fit, trained.refit.predictor)
        )
    )


@pytest.mark.parametrize(
    ("name", "alias", "values"),
    [
        *[(name, "eta", (0.01, 0.9)) for name in ("lightgbm", "xgboost", "catboost")],
        *[(name, "lambda", (0, 100)) for name in ("lightgbm", "xgboost")],
        *[(name, "max_leaves", (2, 8)) for name in ("lightgbm", "xgboost")],
        ("lightgbm", "subsample", (1, 0.5)),
        ("lightgbm", "bagging_fraction", (1, 0.5)),
        ("lightgbm", "pos_bagging_fraction", (1, 0.5)),
        ("lightgbm", "num_iterations", (2, 9)),
        ("lightgbm", "min_data_in_leaf", (2, 60)),
        ("xgboost", "min_split_loss", (0, 9)),
    ],
)
def test_booster_alias_has_effect(name, alias, values):
    table, _ = prepare_frame(generate_frame())
    round_params = {} if alias == "num_iterations" else {"n_estimators": 10}
    models = [
        make_model_config(name).model_copy(update={"params": round_params | {alias: value}})
        for value in values
    ]
    first, second = (fit_and_score(table, Recipe(model=settings)) for settings in models)
    assert np.abs(first - second).max() > 0.01


def test_lightgbm_dense_default_matches_sparse():
    table, _ = prepare_frame(generate_frame())
    mostly_zero = table.features.select_dtypes("number").clip(lower=1) - 1
    table = replace(table, features=mostly_zero)
    plain = make_recipe("lightgbm", n_estimators=10)
    sparse = make_recipe("lightgbm", n_estimators=10, is_sparse=True)
    np.testing.assert_allclose(fit_and_score(table, plain), fit_and_score(table, sparse))
    boosters = [
        fit_model(table.train, settings).single.estimator.model for settings in (plain, sparse)
    ]
    assert [booster.params["is_enable_sparse"] for booster in boosters] == [False, True]


@pytest.mark.parametrize(
    ("name", "params", "message"),
    [
        ("xgboost", {"eta": 0.1}, "learning_rate and eta are one"),
        ("lightgbm", {"bagging_fraction": 0.5}, "subsample and bagging_fraction are one"),
        ("lightgbm", {"weight_column": "a"}, "Use the study's `weight`"),
        ("lightgbm", {"monotone_constraints": [1, 0, 0]}, "Use the study's `monotone`"),
        ("xgboost", {"monotone_constraints": "(1,0,0)"}, "Use the study's `monotone`"),
        ("tree", {"monotonic_cst": [1, 0, 0]}, "Use the study's `monotone`"),
        ("lightgbm", {"num_leaves": 1}, "LGBMClassifier fails: .*num_leaves"),
        ("xgboost", {"max_depth": -1}, "XGBClassifier fails: .*max_depth"),
        ("logistic", {"class_weight": {"x": 2}}, 'unknown class "x"'),
    ],
)
def test_invalid_hyperparameter_is_rejected(name, params, message):
    with pytest.raises(TabstudyError, match=message):
        fit_and_score(prepare_frame(generate_frame())[0], make_recipe(name, **params))


@pytest.mark.parametrize("name", ["logistic", "lightgbm"])
def test_class_weight_keys_are_labels(name):
    table, _ = prepare_frame(generate_frame(3).replace({"y": {"p": "1", "q": "2", "r": "3"}}))
    plain, weighted = (
        fit_and_score(table, make_recipe(name, class_weight=weights)).mean(axis=0)
        for weights in (None, {1: 100})
    )
    assert np.argmax(weighted - plain) == table.classes.index("1")


def test_integer_weights_equal_repeated_rows():
    table, _ = prepare_frame(generate_frame())
    counts = np.random.RandomState(0).randint(1, 5, len(table))
    weighted = replace(table, rows=table.rows.assign(weight=counts.astype(float)))
    repeated = table.select_rows(np.repeat(np.arange(len(table)), counts))
    first, second = (
        fit_model(rows, make_recipe("logistic", alpha=alpha, tol=1e-9)).predictor.predict_scores(
            table.features
        )
        for rows, alpha in ((weighted, 20), (repeated, 20 * counts.mean()))
    )
    np.testing.assert_allclose(first, second, atol=1e-6)
    assert np.abs(first - fit_and_score(table, make_recipe("logistic", alpha=20))).max() > 0.03


def test_encodings_keep_missingness_signal():
    random = np.random.RandomState(0)
    frame = pd.DataFrame({"a": random.randn(400), "y": random.choice(["p", "q"], 400)})
    frame.loc[(frame["y"] == "q") & (random.rand(400) < 0.7), "a"] = np.nan
    table, _ = prepare_frame(frame)
    is_missing = table.features["a"].isna().to_numpy()
    for encoding in ("ordinal", "onehot", "robust", "splines"):
        settings = make_model_config("logistic").model_copy(update={"encoding": encoding})
        assert fit_and_score(table, Recipe(model=settings))[is_missing, 1].min() > 0.9


def test_linear_model_learns_high_cardinality():
    random = np.random.RandomState(0)
    city = random.randint(220, size=3000)
    frame = pd.DataFrame({"city": [f"c{n}" for n in city], "y": random.randn(220)[city]})
    table, _ = prepare_frame(frame.assign(y=frame["y"] + random.randn(3000) / 5))
    assert np.corrcoef(fit_and_score(table, make_recipe("ridge"))[:, 0], table.target)[0, 1] > 0.95


def test_logistic_matches_sklearn():
    table, _ = prepare_frame(generate_frame()[["a", "y"]])
    column = table.features[["a"]].to_numpy()
    scaled = (column - column.mean()) / column.std()
    expected = LogisticRegression().fit(scaled, table.target).predict_proba(scaled)
    actual = fit_model(table, make_recipe("logistic")).predictor.predict_scores(table.features)
    np.testing.assert_allclose(actual, expected, atol=1e-6)


def test_unseen_class_has_zero_probability():
    table, _ = prepare_frame(generate_frame(3))
    incomplete_table = table.select_rows(np.flatnonzero(table.target != 1))
    actual = fit_model(incomplete_table, make_recipe("xgboost")).predictor.predict_scores(
        table.features
    )
    assert (actual[:, 1] == 0).all()
    assert actual.sum(axis=1) == pytest.approx(1, abs=1e-6)


@pytest.mark.parametrize("constant", ["target", "features"])
def test_constant_fold_predicts_mean(constant):
    table, _ = prepare_frame(generate_frame(classes=0)[["a", "y"]])
    if constant == "target":
        rows = replace(table, rows=table.rows.assign(target=3.0))
    else:
        rows = replace(table, features=table.features.assign(a=np.nan))
    actual = fit_model(rows, make_recipe("catboost")).predictor.predict_scores(table.features)
    assert actual == pytest.approx(rows.target.mean())


@pytest.mark.parametrize(
    ("row_count", "class_count", "expected"),
    [
        (2_000, 0, {"leaf": 2, "rate": 0.03}),
        (2_000, 5, {"leaf": 2, "rate": 0.1, "C": 1}),
        (10**6, 2, {"leaf": 20, "rate": 0.1, "C": 1}),
    ],
)
def test_selectors_follow_size_and_task(row_count, class_count, expected):
    plain = {"class_weight": {"small": 3}}
    params = {
        "leaf": {"by_rows": {"tiny": 2, "large": 20}},
        "rate": {"by_work": {"tiny": 0.03, "medium": 0.1}},
        "C": {"by_task": {"classifier": 1}},
    }
    assert resolve_selectors(params | plain, row_count, class_count) == expected | plain


def test_merged_override_replaces_selector():
    assert resolve_selectors({"by_rows": {"tiny": None}, "bad": 5}, 10, 2) == {"bad": 5}


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [({"meduim": 1}, TabstudyError, '"medium"'), (3, ConfigError, "by_rows must be a map.*got 3")],
)
def test_invalid_selector_is_rejected(options, error, message):
    with pytest.raises(error, match=message):
        resolve_selectors({"by_rows": options}, 10, 0)
