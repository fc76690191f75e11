"""The adapter for XGBoost, which silently accepts unknown parameters, and ignores some aliases.

An alias has no effect where the estimator also has an argument for that hyperparameter.
"""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import xgboost

from tabstudy.core.errors import ConfigError
from tabstudy.modeling.adapters import base
from tabstudy.modeling.adapters.base import (
    NO_EFFECT_ADVICE,
    USE_EARLY_STOPPING_ADVICE,
    USE_MONOTONE_ADVICE,
    Params,
    TrainingData,
)
from tabstudy.modeling.adapters.conditions import (
    HAS_EARLY_STOPPING,
    Rules,
    is_below_one,
    is_either,
    is_enabled,
    is_not,
    is_one_of,
)
from tabstudy.modeling.adapters.objectives import Objectives

_ALIASES = {
    "eta": "learning_rate",
    "lambda": "reg_lambda",
    "alpha": "reg_alpha",
    "min_split_loss": "gamma",
    "seed": "random_state",
}
_DEPRECATED_OBJECTIVES = {
    "reg:linear": "reg:squarederror",
    "reg:squaredlogerror": "reg:squaredlog1perror",
}
_OBJECTIVES = Objectives(
    parameter="objective",
    real_target=(
        "reg:squarederror",
        "reg:absoluteerror",
        "reg:pseudohubererror",
        "reg:quantileerror",
    ),
    raw_target=(
        "reg:squaredlog1perror",
        "reg:logistic",
        "count:poisson",
        "reg:gamma",
        "reg:tweedie",
    ),
    binary=("binary:logistic", "reg:logistic"),
    multiclass=("multi:softprob", "multi:softmax"),
    canonicalize=lambda value: _DEPRECATED_OBJECTIVES.get(value, value),
)
# Its parameter guide lists these, but its estimators take them only as **kwargs.
_KEYWORD_PARAMETERS = """
    sample_type normalize_type rate_drop one_drop skip_drop feature_selector top_k updater
    tweedie_variance_power huber_slope quantile_alpha refresh_leaf process_type max_cached_hist_node
"""
_TREE_PARAMETERS = """
    max_depth max_leaves max_bin grow_policy tree_method gamma min_child_weight subsample
    sampling_method colsample_bytree colsample_bylevel colsample_bynode num_parallel_tree
    interaction_constraints max_cat_to_onehot max_cat_threshold multi_strategy rate_drop one_drop
"""
_TREES = is_not("booster", "gblinear")
_RULES: Rules = [
    (_TREE_PARAMETERS, _TREES),
    ("max_delta_step", is_either(_TREES, is_one_of("objective", "count:poisson"))),
    (
        "max_bin max_leaves grow_policy max_cat_to_onehot max_cat_threshold",
        is_not("tree_method", "exact"),
    ),
    ("sample_type normalize_type skip_drop", is_enabled("rate_drop", "one_drop")),
    ("sampling_method", is_below_one("subsample")),
    ("feature_weights", is_below_one("colsample_bytree", "colsample_bylevel", "colsample_bynode")),
    ("refresh_leaf", is_enabled("updater")),
    ("feature_selector", is_one_of("booster", "gblinear")),
    ("top_k", is_one_of("feature_selector", "greedy", "thrifty")),
    ("scale_pos_weight", is_one_of("objective", *_OBJECTIVES.binary)),
    ("multi_strategy", is_one_of("objective", *_OBJECTIVES.multiclass)),
    ("tweedie_variance_power", is_one_of("objective", "reg:tweedie")),
    ("huber_slope", is_one_of("objective", "reg:pseudohubererror")),
    ("quantile_alpha", is_one_of("objective", "reg:quantileerror")),
    ("eval_metric", HAS_EARLY_STOPPING),
]
_DEFAULTS = {
    "max_depth": 6,
    "max_bin": 256,
    "min_child_weight": 1,
    "subsample": 1,
    "colsample_bytree": 1,
}


@dataclass
class XGBoostBooster(base.Booster):
    """A fitted XGBoost model. `model` is a scikit-learn wrapper, which stores its best round."""

    missing: float = np.nan

    def predict_scores(self, matrix: np.ndarray) -> np.ndarray:
        if self.output == "value":
            return np.reshape(self.model.predict(matrix, validate_features=False), (-1, 1))
        return np.asarray(self.model.predict_proba(matrix, validate_features=False))

    def to_bytes(self) -> bytes:
        return bytes(self.model.get_booster().save_raw("ubj"))

    def from_bytes(self, content: bytes) -> Any:
        estimator_type = xgboost.XGBRegressor if self.output == "value" else xgboost.XGBClassifier
        model = estimator_type(missing=self.missing)
        model.load_model(bytearray(content))
        return model.set_params(n_jobs=1)


@cache
def _map_param_names(estimator_type: Any) -> dict[str, str]:
    return {
        name: name for name in (*estimator_type().get_params(), *_KEYWORD_PARAMETERS.split())
    } | _ALIASES


class XGBoostAdapter(base.LibraryAdapter):
    rounds_parameter = "n_estimators"
    monotone_parameter = "monotone_constraints"
    unsupported_params = dict.fromkeys(
        ("feature_types", "importance_type", "callbacks"), NO_EFFECT_ADVICE
    ) | {
        "monotone_constraints": USE_MONOTONE_ADVICE,
        "early_stopping_rounds": USE_EARLY_STOPPING_ADVICE,
    }
    objectives = _OBJECTIVES
    errors = (xgboost.core.XGBoostError,)

    def get_param_names(self, estimator_type: Any) -> dict[str, str]:
        return _map_param_names(estimator_type)

    def get_rules(self, estimator_type: Any) -> Rules:
        return _RULES

    def get_defaults(self, estimator_type: Any) -> Params:
        return _DEFAULTS

    def normalize_params(self, estimator_type: Any, params: Params) -> dict[str, Any]:
        quantiles = params.get("quantile_alpha")
        if isinstance(quantiles, list) and len(quantiles) != 1:
            raise ConfigError(
                f"quantile_alpha must be one number, as a row gets one prediction; got {quantiles}."
            )
        return super().normalize_params(estimator_type, params)

    def supports_monotone(self, estimator_type: Any, params: Params) -> bool:
        return params.get("booster") != "gblinear"

    def format_constraints(self, signs: list[int]) -> Any:
        return tuple(signs)

    def build(self, estimator_type: Any, params: Params) -> Any:
        defaults = {"enable_categorical": params.get("tree_method") != "exact", "random_state": 0}
        non_null_params = {name: value for name, value in params.items() if value is not None}
        return super().build(estimator_type, defaults | non_null_params | {"n_jobs": 1})

    def fit_estimator(self, estimator: Any, training: TrainingData) -> tuple[base.Estimator, int]:
        rows, validation, stopping_kwargs = training.rows, training.validation, dict[str, Any]()
        if training.categories:
            columns = range(rows.values.shape[1])
            types = ["c" if index in training.categories else "q" for index in columns]
            estimator.set_params(feature_types=types)
        if validation is not None:
            estimator.set_params(early_stopping_rounds=training.early_stopping_rounds)
            stopping_kwargs["eval_set"] = [(validation.values, validation.target)]
            if validation.weights is not None:
                stopping_kwargs["sample_weight_eval_set"] = [validation.weights]
        estimator.fit(
            rows.values, rows.target, sample_weight=rows.weights, verbose=False, **stopping_kwargs
        )
        output: Any = "probability" if training.class_indices else "value"
        best_round_count = estimator.best_iteration + 1 if stopping_kwargs else 0
        return XGBoostBooster(estimator, output, estimator.missing), best_round_count
