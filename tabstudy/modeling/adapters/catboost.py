"""The adapter for CatBoost, which needs integer categories, and writes logs and timestamps."""

import inspect
import json
import re
import tempfile
import threading
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import catboost
import numpy as np
import pandas as pd

from tabstudy.modeling.adapters import base
from tabstudy.modeling.adapters.base import (
    NO_EFFECT_ADVICE,
    USE_EARLY_STOPPING_ADVICE,
    USE_MONOTONE_ADVICE,
    LabelledMatrix,
    Params,
    TrainingData,
)
from tabstudy.modeling.adapters.conditions import (
    HAS_EARLY_STOPPING,
    HAS_MONOTONE,
    Condition,
    Rules,
    Settings,
    is_either,
    is_enabled,
    is_not,
    is_one_of,
)
from tabstudy.modeling.adapters.objectives import Objectives, normalize_probabilities
from tabstudy.modeling.executors import get_fit_thread_count

_ALIASES = {
    **dict.fromkeys(("n_estimators", "num_boost_round", "num_trees"), "iterations"),
    "eta": "learning_rate",
    "max_depth": "depth",
    "reg_lambda": "l2_leaf_reg",
    "colsample_bylevel": "rsm",
    "max_bin": "border_count",
    "min_child_samples": "min_data_in_leaf",
    "num_leaves": "max_leaves",
    "objective": "loss_function",
    "random_seed": "random_state",
}
_OBJECTIVES = Objectives(
    parameter="loss_function",
    real_target=("RMSE", "MAE", "Quantile", "Expectile", "Huber", "Lq", "LogCosh"),
    raw_target=("MAPE", "Poisson", "Tweedie"),
    binary=("Logloss", "CrossEntropy", "MultiClass", "MultiClassOneVsAll"),
    multiclass=("MultiClass", "MultiClassOneVsAll"),
    canonicalize=lambda value: value.partition(":")[0],  # as in "Tweedie:variance_power=1.5"
)
# Their raw output is the prediction's logarithm. Only an older saved model has the last.
_LOG_LINK_OBJECTIVES = ("Poisson", "Tweedie", "LogLinQuantile")
# Parameters for text, embeddings, output files and logged metrics, none of which tabstudy uses.
_UNUSED_PARAMETERS = """
    cat_features text_features embedding_features tokenizers dictionaries feature_calcers
    text_processing class_names train_dir name custom_metric custom_loss save_snapshot snapshot_file
    snapshot_interval
"""


def _get_bootstrap_type(settings: Settings) -> str:
    """Return `bootstrap_type`, whose default depends on the objective and the device."""
    is_multiclass = settings["loss_function"] in _OBJECTIVES.multiclass
    default = "Bayesian" if is_multiclass or settings.get("task_type") == "GPU" else "MVS"
    return str(settings.get("bootstrap_type", default))


_RULES: Rules = [
    ("min_data_in_leaf", is_one_of("grow_policy", "Depthwise", "Lossguide")),
    ("max_leaves", is_one_of("grow_policy", "Lossguide")),
    (
        "bagging_temperature",
        Condition(
            "bootstrap_type: Bayesian", lambda settings: _get_bootstrap_type(settings) == "Bayesian"
        ),
    ),
    (
        "subsample",
        Condition(
            "bootstrap_type: MVS, Bernoulli or Poisson",
            lambda settings: _get_bootstrap_type(settings) not in ("Bayesian", "No"),
        ),
    ),
    (
        "mvs_reg",
        Condition(
            "bootstrap_type: MVS and subsample below 1",
            lambda settings: (
                _get_bootstrap_type(settings) == "MVS" and settings.get("subsample") != 1
            ),
        ),
    ),
    ("fold_len_multiplier approx_on_full_history", is_one_of("boosting_type", "Ordered")),
    ("diffusion_temperature", is_not("langevin", "false")),
    (
        "model_shrink_mode",
        is_either(
            is_enabled(
                "model_shrink_rate", "langevin", "diffusion_temperature", "posterior_sampling"
            ),
            HAS_MONOTONE,
        ),
    ),
    (
        "penalties_coefficient",
        is_enabled("first_feature_use_penalties", "per_object_feature_penalties"),
    ),
    (
        "devices device_config gpu_ram_part pinned_memory_size gpu_cat_features_storage",
        is_one_of("task_type", "GPU"),
    ),
    (
        "eval_metric use_best_model best_model_min_trees",
        is_either(HAS_EARLY_STOPPING, is_enabled("eval_fraction")),
    ),
]
# Fits in two threads can crash the process, since each sets and clears one global interrupt
# handler. So fits are serialized, and each uses its process's cores, which changes no result.
_FIT_LOCK = threading.Lock()


@dataclass
class CatBoostBooster(base.Booster):
    """A fitted CatBoost model. `categories` has the indices of its categorical columns."""

    categories: list[int] = field(default_factory=list)

    def predict_scores(self, matrix: np.ndarray) -> np.ndarray:
        pool = _build_pool(matrix, self.categories)
        if self.output != "value":
            return normalize_probabilities(self.model.predict(pool, "Probability", thread_count=1))
        # After loading, get_params() and the default prediction type assume RMSE.
        objective = json.loads(self.model.get_metadata()["params"])["loss_function"]["type"]
        values = self.model.predict(pool, "RawFormulaVal", thread_count=1).reshape(len(matrix), -1)
        return np.asarray(np.exp(values) if objective in _LOG_LINK_OBJECTIVES else values)

    def to_bytes(self) -> bytes:
        with tempfile.TemporaryDirectory() as directory:
            self.model.save_model(f"{directory}/model")
            return Path(directory, "model").read_bytes()

    def from_bytes(self, content: bytes) -> Any:
        estimator_type = (
            catboost.CatBoostRegressor if self.output == "value" else catboost.CatBoostClassifier
        )
        return estimator_type().load_model(blob=content)


def _build_pool(matrix: np.ndarray, categories: list[int], **labels: Any) -> Any:
    if not categories:
        return catboost.Pool(matrix, thread_count=1, **labels)
    columns = dict(enumerate(matrix.T))
    columns |= {index: np.nan_to_num(columns[index], nan=-1).astype(int) for index in categories}
    return catboost.Pool(pd.DataFrame(columns), cat_features=categories, thread_count=1, **labels)


def _strip_run_metadata(metadata: Any) -> None:
    """Remove the metadata that differs between runs, so that equal models have equal bytes."""
    for key in ("model_guid", "train_finish_time", "training"):
        if key in metadata:
            del metadata[key]
    metadata["params"] = re.sub(r'"thread_count":\d+', '"thread_count":1', metadata["params"])


class CatBoostAdapter(base.LibraryAdapter):
    rounds_parameter = "iterations"
    monotone_parameter = "monotone_constraints"
    unsupported_params = (
        dict.fromkeys(_UNUSED_PARAMETERS.split(), NO_EFFECT_ADVICE)
        | dict.fromkeys(
            ("early_stopping_rounds", "od_wait", "od_type", "od_pval"), USE_EARLY_STOPPING_ADVICE
        )
        | {"monotone_constraints": USE_MONOTONE_ADVICE}
    )
    objectives = _OBJECTIVES
    errors = (catboost.CatBoostError,)

    def get_param_names(self, estimator_type: Any) -> dict[str, str]:
        return {
            name: _ALIASES.get(name, name) for name in inspect.signature(estimator_type).parameters
        }

    def get_rules(self, estimator_type: Any) -> Rules:
        return _RULES

    def supports_monotone(self, estimator_type: Any, params: Params) -> bool:
        return bool(params.get("grow_policy", "SymmetricTree") == "SymmetricTree")

    def build(self, estimator_type: Any, params: Params) -> Any:
        logging_params = {"logging_level": "Silent", "allow_writing_files": False}
        return super().build(
            estimator_type, {**params, **logging_params, "thread_count": get_fit_thread_count()}
        )

    def fit_estimator(self, estimator: Any, training: TrainingData) -> tuple[base.Estimator, int]:
        categories = list(training.categories)

        def build_labelled_pool(rows: LabelledMatrix) -> Any:
            return _build_pool(rows.values, categories, label=rows.target, weight=rows.weights)

        stopping_kwargs = {}
        if training.validation is not None:
            stopping_kwargs["eval_set"] = build_labelled_pool(training.validation)
            stopping_kwargs["early_stopping_rounds"] = training.early_stopping_rounds
        rows = build_labelled_pool(training.rows)
        with _FIT_LOCK:
            estimator.fit(rows, **stopping_kwargs)
        _strip_run_metadata(estimator.get_metadata())
        output: Any = "probability" if training.class_indices else "value"
        return CatBoostBooster(estimator, output, categories), estimator.tree_count_
