"""The adapter for LightGBM, which silently accepts unknown parameters, and has many aliases."""

import inspect
from functools import cache
from typing import Any

import lightgbm
import numpy as np
from lightgbm.basic import LightGBMError, _ConfigAliases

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
    HAS_MONOTONE,
    Condition,
    Rules,
    is_below_one,
    is_either,
    is_enabled,
    is_not,
    is_one_of,
)
from tabstudy.modeling.adapters.objectives import Objectives, normalize_probabilities

# Parameters of its CLI, file reader, ranking and distributed training, or that the adapter sets.
_UNUSED_PARAMETERS = """
    config task data valid header label_column group_column ignore_column categorical_feature
    two_round save_binary precise_float_parser parser_config_file pre_partition input_model
    output_model snapshot_freq saved_feature_importance_type importance_type refit_decay_rate
    output_result convert_model convert_model_language start_iteration_predict
    num_iteration_predict predict_raw_score predict_leaf_index predict_contrib
    predict_disable_shape_check pred_early_stop pred_early_stop_freq pred_early_stop_margin
    num_class metric_freq is_provide_training_metric eval_at label_gain bagging_by_query
    lambdarank_truncation_level lambdarank_norm lambdarank_position_bias_regularization
    objective_seed num_machines machines machine_list_filename local_listen_port time_out
    tree_learner top_k
"""
_OBJECTIVE_ALIASES = {
    **dict.fromkeys(("regression_l2", "l2", "mean_squared_error", "mse"), "regression"),
    **dict.fromkeys(("l2_root", "root_mean_squared_error", "rmse"), "regression"),
    **dict.fromkeys(("l1", "mean_absolute_error", "mae"), "regression_l1"),
    **dict.fromkeys(("multiclass_ova", "ova", "ovr"), "multiclassova"),
    "mean_absolute_percentage_error": "mape",
    "softmax": "multiclass",
    "xentropy": "cross_entropy",
    "xentlambda": "cross_entropy_lambda",
}
_OBJECTIVES = Objectives(
    parameter="objective",
    real_target=("regression", "regression_l1", "huber", "fair", "quantile"),
    raw_target=("mape", "poisson", "gamma", "tweedie", "cross_entropy"),
    binary=("binary", "cross_entropy"),
    multiclass=("multiclass", "multiclassova"),
    canonicalize=lambda value: _OBJECTIVE_ALIASES.get(value.lower(), value.lower()),
)
_CLASS_FRACTIONS = ("pos_bagging_fraction", "neg_bagging_fraction")
_BAGGING = is_below_one("subsample", *_CLASS_FRACTIONS)
_GOSS = is_either(is_one_of("data_sample_strategy", "goss"), is_one_of("boosting_type", "goss"))
_RULES: Rules = [
    (
        "drop_rate max_drop skip_drop uniform_drop xgboost_dart_mode drop_seed",
        is_one_of("boosting_type", "dart"),
    ),
    ("learning_rate", is_not("boosting_type", "rf")),
    ("top_rate other_rate", _GOSS),
    ("subsample_freq", _BAGGING),
    ("bagging_seed", is_either(_BAGGING, _GOSS)),
    (
        "subsample",
        Condition(
            "pos_bagging_fraction and neg_bagging_fraction of 1",
            lambda settings: not is_below_one(*_CLASS_FRACTIONS).is_met(settings),
        ),
    ),
    ("feature_fraction_seed", is_below_one("colsample_bytree", "feature_fraction_bynode")),
    ("extra_seed", is_enabled("extra_trees")),
    ("linear_lambda", is_enabled("linear_tree")),
    (
        "num_grad_quant_bins quant_train_renew_leaf stochastic_rounding",
        is_enabled("use_quantized_grad"),
    ),
    (
        "cegb_tradeoff",
        is_enabled(
            "cegb_penalty_split", "cegb_penalty_feature_lazy", "cegb_penalty_feature_coupled"
        ),
    ),
    (
        "num_gpu gpu_device_id gpu_device_id_list gpu_platform_id gpu_use_dp",
        is_one_of("device_type", "gpu", "cuda"),
    ),
    ("pos_bagging_fraction neg_bagging_fraction", is_one_of("objective", "binary")),
    ("is_unbalance scale_pos_weight sigmoid", is_one_of("objective", "binary", "multiclassova")),
    ("alpha", is_one_of("objective", "quantile", "huber")),
    ("fair_c", is_one_of("objective", "fair")),
    ("poisson_max_delta_step", is_one_of("objective", "poisson")),
    ("tweedie_variance_power", is_one_of("objective", "tweedie")),
    ("reg_sqrt", is_one_of("objective", "regression", "regression_l1", "fair", "quantile", "mape")),
    (
        "metric first_metric_only early_stopping_min_delta multi_error_top_k auc_mu_weights",
        HAS_EARLY_STOPPING,
    ),
    ("monotone_constraints_method monotone_penalty", HAS_MONOTONE),
]
_DEFAULTS = {"learning_rate": 0.1, "subsample": 1, "subsample_freq": 0}
# On the suite's tuning tables of up to this many columns, the dense layout gives the same
# predictions as the sparse one, about 8% faster. It can be a quarter slower where most columns are
# nearly all zeros, and more so in a wider table.
_MAX_DENSE_COLUMNS = 50


class LightGBMBooster(base.Booster):
    """A fitted LightGBM model. `model` is a `lightgbm.Booster`."""

    def predict_scores(self, matrix: np.ndarray) -> np.ndarray:
        scores = self.model.predict(matrix, num_threads=1)
        if scores.ndim == 2:
            return normalize_probabilities(scores)
        if self.output == "value":
            return np.asarray(scores[:, None])
        # Only an older saved model has this objective, whose output is a rate, not a probability.
        if _OBJECTIVES.canonicalize(self.model.params["objective"]) == "cross_entropy_lambda":
            scores = -np.expm1(-scores)
        return np.column_stack([1 - scores, scores])

    def to_bytes(self) -> bytes:
        return bytes(self.model.model_to_string(), "utf-8")

    def from_bytes(self, content: bytes) -> Any:
        return lightgbm.Booster(model_str=content.decode())


@cache
def _map_param_names(estimator_type: Any) -> dict[str, str]:
    """Map each alias to the estimator's argument, if it has one: only that name takes effect."""
    arguments = set(inspect.signature(estimator_type).parameters) - {"kwargs"}
    names = {name: name for name in arguments}
    for canonical_name, aliases in _ConfigAliases._get_all_param_aliases().items():
        effective = next((alias for alias in aliases if alias in arguments), canonical_name)
        names |= dict.fromkeys(aliases, effective)
    return names


class LightGBMAdapter(base.LibraryAdapter):
    rounds_parameter = "n_estimators"
    monotone_parameter = "monotone_constraints"
    unsupported_params = dict.fromkeys(_UNUSED_PARAMETERS.split(), NO_EFFECT_ADVICE) | {
        "monotone_constraints": USE_MONOTONE_ADVICE,
        "early_stopping_round": USE_EARLY_STOPPING_ADVICE,
        "weight_column": "Use the study's `weight`.",
    }
    objectives = _OBJECTIVES
    errors = (LightGBMError,)

    def get_param_names(self, estimator_type: Any) -> dict[str, str]:
        return _map_param_names(estimator_type)

    def get_rules(self, estimator_type: Any) -> Rules:
        return _RULES

    def get_defaults(self, estimator_type: Any) -> Params:
        return _DEFAULTS

    def supports_monotone(self, estimator_type: Any, params: Params) -> bool:
        return not (params.get("linear_tree") or params.get("linear_trees"))

    def build(self, estimator_type: Any, params: Params) -> Any:
        params = {name: value for name, value in params.items() if value is not None}
        layout = {} if params.get("force_row_wise") else {"force_col_wise": True}
        params = {"verbosity": -1, "deterministic": True, **layout, **params, "n_jobs": 1}
        if _BAGGING.is_met(params):  # without a frequency, LightGBM ignores the fractions
            params["subsample_freq"] = params.get("subsample_freq") or 1
        return super().build(estimator_type, params)

    def fit_estimator(self, estimator: Any, training: TrainingData) -> tuple[base.Estimator, int]:
        rows, validation, stopping_kwargs = training.rows, training.validation, {}
        is_narrow = rows.values.shape[1] <= _MAX_DENSE_COLUMNS
        if is_narrow and "is_enable_sparse" not in estimator.get_params():
            estimator.set_params(is_enable_sparse=False)
        if validation is not None:
            estimator.set_params(early_stopping_round=training.early_stopping_rounds)
            stopping_kwargs = {"eval_X": validation.values, "eval_y": validation.target}
            if validation.weights is not None:
                stopping_kwargs["eval_sample_weight"] = [validation.weights]  # type: ignore[assignment]
        estimator.fit(
            rows.values,
            rows.target,
            sample_weight=rows.weights,
            categorical_feature=list(training.categories),
            **stopping_kwargs,
        )
        booster = estimator.booster_
        output: Any = "probability" if training.class_indices else "value"
        return LightGBMBooster(booster, output), booster.current_iteration()
