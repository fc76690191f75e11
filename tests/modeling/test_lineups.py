import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hydra import compose, initialize_config_dir
from omegaconf import OmegaConf

import tabstudy
from tabstudy.core.runs import Recipe
from tabstudy.core.settings import Study
from tabstudy.modeling.adapters.validation import validate_model
from tabstudy.modeling.single import fit_model
from tabstudy.modeling.sizing import resolve_params
from tests.features.tables import make_shops
from tests.support import (
    ROOT,
    evaluate_frame,
    generate_frame,
    make_model_config,
    make_recipe,
    prepare_frame,
)


def load_recipes(lineup):
    with initialize_config_dir(str(ROOT / "conf"), version_base=None):
        settings = OmegaConf.to_container(compose(f"lineup/{lineup}"))["lineup"]
    study = Study.model_validate(settings | {"dataset": "t", "target": "y", "metrics": ["r2"]})
    return {name: Recipe.from_study(study, name) for name in study.models}


@pytest.mark.parametrize("classes", [0, 3])
def test_thorough_models_beat_baseline(classes):
    table, _ = prepare_frame(generate_frame(classes))
    expected = np.eye(classes)[table.test.target] if classes else table.test.target[:, None]
    errors = {}
    for name, settings in load_recipes("thorough").items():
        predictor = fit_model(table.train, resolve_params(settings, table)).predictor
        errors[name] = np.mean((predictor.predict_scores(table.test.features) - expected) ** 2)
    baseline = errors.pop("baseline")
    assert max(errors.values()) < 0.85 * baseline


@pytest.mark.parametrize("class_count", [0, 2, 3, 8])
def test_shipped_hyperparameters_have_effect(class_count):
    models = [make_model_config(file.stem) for file in (ROOT / "conf/model").glob("*.yaml")]
    models += [
        entry.model
        for name in ("quick", "standard", "thorough")
        for entry in load_recipes(name).values()
    ]
    for settings in models:
        if settings.classifier if class_count else settings.regressor:
            validate_model(settings, class_count)  # raises for a hyperparameter that has no effect


def test_linear_leaves_fit_long_tail():
    a, b = np.random.RandomState(0).randn(2, 3_000)
    table, _ = prepare_frame(pd.DataFrame({"a": np.exp(a), "b": b, "y": np.exp(a) + np.sin(b)}))
    errors = []
    for name in ("lightgbm_linear", "lightgbm"):
        predictor = fit_model(
            table.train, resolve_params(load_recipes("standard")[name], table)
        ).predictor
        errors.append(
            np.std(predictor.predict_scores(table.test.features)[:, 0] - table.test.target)
        )
    assert errors[0] < 0.7 * errors[1]


def test_large_fit_saves_memory_with_equal_scores(monkeypatch):
    frame = pd.DataFrame(np.random.RandomState(0).randn(20_000, 60)).add_prefix("x")
    table, _ = prepare_frame(frame.assign(y=frame["x0"] * frame["x1"]))
    tree, positions = make_recipe("tree", max_depth=3), table.build_test_split()[0]
    expected = fit_model(table, tree, positions).predictor.predict_scores(table.features)

    monkeypatch.setattr("tabstudy.core.columns._COPIED_CELLS", 0)
    monkeypatch.setattr("tabstudy.features.encoding.LARGE_CELLS", 0)
    monkeypatch.setattr("tabstudy.features.encoding._BLOCK_CELLS", 10_000)
    tracemalloc.start()
    predictor = fit_model(table, tree, positions).predictor
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(positions) * 60 * 8  # less than one copy of its rows
    np.testing.assert_array_equal(predictor.predict_scores(table.features), expected)


@pytest.mark.long
@pytest.mark.parametrize("classes", [0, 3])
def test_saved_model_scores_row_as_in_batch(classes):
    frame, y = make_shops(4_000)
    y = pd.qcut(y, classes, list("pqr")).astype(str) if classes else y
    frame = frame.assign(shop=frame["shop"].astype(str), y=y)
    models = {name: load_recipes("thorough")[name].model for name in ("gaussian_fine", "mlp")}
    evaluation = evaluate_frame(frame, models=models)
    for name in models:
        assert any(
            "shop × week" in column for column in evaluation.result.entries[name].runs[name].columns
        )
        saved = tabstudy.load(evaluation.saved(name))
        score = saved.predict_proba if classes else saved.predict
        np.testing.assert_allclose(score(frame[:1]), score(frame)[:1], rtol=1e-6)
