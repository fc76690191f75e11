"""No fit or figure depends on the unit of the row weights."""

from dataclasses import replace

import numpy as np
import pytest

from tabstudy.modeling.single import fit_model
from tests.support import generate_frame, make_recipe, prepare_frame

FRAME = generate_frame(classes=0)
WEIGHTS = np.random.RandomState(0).uniform(0.2, 3, len(FRAME))
RECIPES = {
    "max_samples": make_recipe("forest", n_estimators=5, max_samples=0.5, oob_score=False),
    "penalty": make_recipe("ridge", alpha=50),
    "min_child_weight": make_recipe("xgboost", n_estimators=10, min_child_weight=5),
    "smoothing": make_recipe("tree", {"mean": {"kind": "target", "smooth": 50, "keep": False}}),
}


@pytest.mark.parametrize("name", RECIPES)
def test_fit_ignores_weight_unit(name):
    table, _ = prepare_frame(FRAME)
    expected, *rescaled = (
        fit_model(
            replace(table, rows=table.rows.assign(weight=WEIGHTS * unit)), RECIPES[name]
        ).predictor.predict_scores(table.features)
        for unit in (1, 1 / WEIGHTS.sum(), 200_000)
    )
    np.testing.assert_array_equal(rescaled, [expected, expected])


def test_prepared_weights_have_training_mean_of_one():
    table, _ = prepare_frame(FRAME.assign(w=WEIGHTS * 200_000), weight="w")
    expected = WEIGHTS / WEIGHTS[table.build_test_split()[0]].mean()
    np.testing.assert_allclose(table.weights, expected, rtol=1e-6)


def test_dropped_weight_column_keeps_its_unit_for_custom_metrics():
    table, _ = prepare_frame(FRAME.assign(w=WEIGHTS * 200_000), weight="w", drop=["w"])
    np.testing.assert_allclose(table.columns["w"], WEIGHTS * 200_000)
