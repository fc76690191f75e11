"""Read the predictor of a model that was saved in format 1."""

import importlib
import warnings
from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from tabstudy.features.general import History
from tabstudy.features.supervised import Target
from tabstudy.modeling import serialization
from tabstudy.modeling.adapters.base import Estimator, SklearnEstimator
from tabstudy.modeling.single import Single
from tabstudy.serving.migrations import sklearn_1_9

_PLACEHOLDER_CLASS = "types.SimpleNamespace"  # replaces a removed or changed class
_RENAMED = {
    "tabstudy.modeling.pipeline.Pipeline": _PLACEHOLDER_CLASS,
    "tabstudy.features.categorical.Target": _PLACEHOLDER_CLASS,
    "tabstudy.features.categorical.Words": "tabstudy.features.text.Words",
}


def load_format_1(path: Path, sha256: str, trust: Sequence[str]) -> Single:
    """Load the format-1 pipeline at `path`, and convert it to a current predictor."""
    # Each estimator would warn of its library's version. The champion does so once for all.
    with warnings.catch_warnings(action="ignore"):
        old = serialization.load_model_file(
            path, sha256, [*trust, _PLACEHOLDER_CLASS], _migrate_node
        )
    features, encoder = old.features, old.features.encoder
    encoder.missing_indices_, encoder.pieces_ = [], np.empty((0, 4))
    for name, step in features.steps.items():
        if isinstance(step, SimpleNamespace):
            features.steps[name] = _convert_target_step(step)
        elif isinstance(step, History):
            step.columns_ = []
        features.steps[name].renamed_ = {}
    categories = encoder.categories if encoder.encoding == "native" else None
    estimator = _convert_estimator(old.estimator, old.class_count > 0, categories)
    return Single(features, estimator, old.class_count, old.seen)


def _migrate_node(node: serialization.Node, files: serialization.Files) -> None:
    sklearn_1_9.migrate_node(node, files)
    if new := _RENAMED.get(f"{node.get('__module__')}.{node.get('__class__')}"):
        node["__module__"], _, node["__class__"] = new.rpartition(".")


def _convert_estimator(old: Any, classifies: bool, categories: dict[int, int] | None) -> Estimator:
    library = type(old).__module__.partition(".")[0]
    if library not in ("lightgbm", "xgboost"):
        return SklearnEstimator(old, classifies, categories)
    module = importlib.import_module(f"tabstudy.modeling.adapters.{library}")
    output = "probability" if classifies else "value"
    if library == "lightgbm":
        return module.LightGBMBooster(old.booster_, output)
    return module.XGBoostBooster(old, output)


def _convert_target_step(old: SimpleNamespace) -> Target:
    """Convert a format-1 target encoding step, which held scikit-learn's TargetEncoder."""
    step = Target(columns=old.columns, keep=old.keep)
    step.columns_ = old.columns_
    if not old.columns_:
        return step
    encoder, step.levels_, step.learnt_ = old.encoder_, old.levels_, {}
    is_multiclass = encoder.target_type_ == "multiclass"
    step.endings_ = [f"_{c}_target" for c in encoder.classes_] if is_multiclass else ["_target"]
    width = len(step.endings_)
    for index, name in enumerate(old.columns_):
        distinct = np.where(
            np.isnan(encoder.categories_[index]), np.inf, encoder.categories_[index]
        )
        means = np.column_stack(encoder.encodings_[index * width : (index + 1) * width])
        step.learnt_[name] = distinct, means, np.atleast_1d(encoder.target_mean_)
    return step
