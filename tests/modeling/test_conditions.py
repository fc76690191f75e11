"""A hyperparameter is refused exactly where the library ignores it."""

import numpy as np
import pytest

from tabstudy.core.errors import ConfigError
from tabstudy.core.instantiation import import_object
from tabstudy.core.settings import Model
from tabstudy.modeling.adapters.validation import validate_model
from tests.modeling.test_objectives import X, fit_through_adapter
from tests.support import make_model_config

LIGHTGBM, XGBOOST, CATBOOST = "lightgbm.LGBM{}", "xgboost.XGB{}", "catboost.CatBoost{}"
LOGISTIC = "sklearn.linear_model.LogisticRegression"


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::UserWarning")
@pytest.mark.parametrize(
    ("path", "class_count", "name", "value", "inactive", "active"),
    [
        (CATBOOST, 0, "min_data_in_leaf", 50, {}, {"grow_policy": "Depthwise"}),
        (CATBOOST, 2, "bagging_temperature", 5, {}, {"bootstrap_type": "Bayesian"}),
        (CATBOOST, 3, "bagging_temperature", 5, {"bootstrap_type": "MVS"}, {}),
        (CATBOOST, 0, "mvs_reg", 50, {"subsample": 1}, {}),
        (CATBOOST, 0, "fold_len_multiplier", 1.2, {}, {"boosting_type": "Ordered"}),
        (CATBOOST, 0, "model_shrink_mode", "Decreasing", {}, {"model_shrink_rate": 0.3}),
        (CATBOOST, 0, "diffusion_temperature", 1, {"langevin": False}, {}),
        (LIGHTGBM, 0, "top_rate", 0.5, {}, {"data_sample_strategy": "goss"}),
        (LIGHTGBM, 0, "other_rate", 0.5, {}, {"boosting": "goss"}),
        (LIGHTGBM, 3, "is_unbalance", True, {}, {"objective": "ova"}),
        (LIGHTGBM, 2, "scale_pos_weight", 5, {"objective": "xentropy"}, {}),
        (LIGHTGBM, 2, "pos_bagging_fraction", 0.5, {"objective": "xentropy"}, {}),
        (LIGHTGBM, 0, "subsample_freq", 5, {"subsample": 1.0}, {"subsample": 0.5}),
        (LIGHTGBM, 0, "drop_rate", 0.9, {}, {"boosting": "dart"}),
        (LIGHTGBM, 0, "extra_seed", 1, {}, {"extra_trees": True}),
        (LIGHTGBM, 0, "reg_sqrt", True, {"objective": "huber"}, {"objective": "mae"}),
        (LIGHTGBM, 0, "poisson_max_delta_step", 0.1, {}, {"objective": "poisson"}),
        (LIGHTGBM, 0, "num_grad_quant_bins", 16, {}, {"use_quantized_grad": True}),
        (XGBOOST, 0, "rate_drop", 0.5, {"booster": "gblinear"}, {}),
        (XGBOOST, 0, "skip_drop", 0.5, {}, {"rate_drop": 0.5}),
        (XGBOOST, 0, "max_depth", 1, {"booster": "gblinear"}, {}),
        (XGBOOST, 0, "max_bin", 4, {"tree_method": "exact"}, {}),
        (XGBOOST, 0, "sampling_method", "gradient_based", {}, {"subsample": 0.5}),
        (XGBOOST, 0, "scale_pos_weight", 5, {}, None),
        (XGBOOST, 3, "scale_pos_weight", 5, {}, None),
        (LOGISTIC, 2, "intercept_scaling", 0.01, {}, {"solver": "liblinear"}),
        ("sklearn.linear_model.Ridge", 0, "max_iter", 1, {}, {"solver": "lsqr"}),
        ("sklearn.svm.SVR", 0, "degree", 2, {}, {"kernel": "poly"}),
        ("sklearn.ensemble.GradientBoosting{}", 0, "alpha", 0.5, {}, {"loss": "quantile"}),
        ("sklearn.linear_model.SGD{}", 0, "l1_ratio", 0.9, {}, {"penalty": "elasticnet"}),
    ],
)
def test_refusal_matches_effect(path, class_count, name, value, inactive, active):
    path = path.format("Classifier" if class_count else "Regressor")
    rounds = {} if path.startswith("sklearn") else {"n_estimators": 8, "learning_rate": 0.5}

    def has_effect(params):
        without, with_value = (
            fit_through_adapter(
                import_object(path), class_count, rounds | params | extra
            ).predict_scores(X)
            for extra in ({}, {name: value})
        )
        return not np.array_equal(without, with_value)

    def validate_params(params):
        settings = Model(classifier=path, regressor=path, encoding="native", params=params)
        validate_model(settings, class_count)

    assert not has_effect(inactive)
    with pytest.raises(ConfigError, match=f"{name} acts only with"):
        validate_params(inactive | {name: value})
    if active is not None:
        assert has_effect(active)
        validate_params(active | {name: value})


def test_search_needs_effect_in_one_candidate():
    def validate_params(fractions):
        settings = make_model_config("lightgbm", subsample_freq=2).model_dump()
        validate_model(Model(**settings | {"search": {"space": {"subsample": fractions}}}), 2)

    validate_params([1.0, 0.8])
    with pytest.raises(ConfigError, match="subsample_freq acts only with"):
        validate_params([1.0])


def test_metric_needs_early_stopping():
    settings = make_model_config("xgboost", eval_metric="auc")
    validate_model(settings.model_copy(update={"early_stopping": 5}), 2)
    with pytest.raises(ConfigError, match="early_stopping"):
        validate_model(settings, 2)


def test_nested_estimator_is_checked_with_overrides():
    settings = make_model_config("logistic_ovr", estimator__intercept_scaling=2)
    with pytest.raises(ConfigError, match="intercept_scaling acts only with"):
        validate_model(settings, 3)
    validate_model(
        make_model_config("logistic_ovr", **settings.params, estimator__solver="liblinear"), 3
    )
