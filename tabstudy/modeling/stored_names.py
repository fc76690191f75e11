"""The names under which a saved model stores our classes and their attributes.

Stored names are part of the model format, and never change. To move or rename a class, edit the
right-hand side of its entry in CLASSES. To rename an attribute, add an entry to ATTRIBUTES.
"""

from collections.abc import Mapping
from typing import Any

_STEPS = {
    "arithmetic": ["Arithmetic"],
    "categorical": ["Ordinal", "Rare"],
    "crosses": ["Crosses"],
    "formula": ["Formula"],
    "general": ["Drop", "History", "Impute", "Select"],
    "numeric": ["Buckets", "Clip", "Clusters", "Components", "Flag", "Log", "Polynomial", "Ratio"],
    "supervised": ["Target"],
    "text": ["Shape", "Tfidf", "Words"],
    "transformer": ["Transformer"],
}
_STEP_CLASSES = [f"features.{module}.{name}" for module, names in _STEPS.items() for name in names]
_UNMOVED = [
    *_STEP_CLASSES,
    "evaluation.last_value.LastValue",
    "features.encoding.Encoder",
    "features.sets.Features",
    "modeling.combined.Blend",
    "modeling.combined.Calibrated",
    "modeling.domain.Domain",
    "modeling.predictor.TargetScale",
    "modeling.predictor.Transformed",
    "modeling.single.Single",
]
# Stored name: current name. Both are relative to the package `tabstudy`.
CLASSES = {name: name for name in _UNMOVED} | {
    "modeling.gaussian_process.GaussianProcessClassifier": (
        "estimators.gaussian_process.GaussianProcessClassifier"
    ),
    "modeling.gaussian_process.GaussianProcessRegressor": (
        "estimators.gaussian_process.GaussianProcessRegressor"
    ),
    "modeling.libraries.base.SklearnEstimator": "modeling.adapters.base.SklearnEstimator",
    "modeling.libraries.catboost.CatBoostBooster": "modeling.adapters.catboost.CatBoostBooster",
    "modeling.libraries.lightgbm.LightGBMBooster": "modeling.adapters.lightgbm.LightGBMBooster",
    "modeling.libraries.xgboost.XGBoostBooster": "modeling.adapters.xgboost.XGBoostBooster",
    "modeling.network.NetworkClassifier": "estimators.mlp.NetworkClassifier",
    "modeling.network.NetworkRegressor": "estimators.mlp.NetworkRegressor",
}
# By a class's stored name: the stored and current name of each attribute that has been renamed.
# A user's subclass of a step has no entry, so do not rename a step attribute that scoring reads.
ATTRIBUTES: dict[str, dict[str, str]] = {
    **{name: {"made_": "output_names_"} for name in _STEP_CLASSES},
    "features.encoding.Encoder": {"gaps_": "missing_indices_"},
    "modeling.single.Single": {"seen": "seen_classes"},
}

_PREFIX = "tabstudy."
_STORED_CLASSES = {current: stored for stored, current in CLASSES.items()}


def is_known_class(qualified_name: str) -> bool:
    """Return whether `qualified_name` is the current name of a class that a model may hold."""
    return qualified_name.startswith(_PREFIX) and (
        qualified_name.removeprefix(_PREFIX) in _STORED_CLASSES
    )


def convert_to_stored(node: dict[str, Any]) -> None:
    """Replace the current names in one node of a skops schema by the stored ones."""
    if stored := _STORED_CLASSES.get(_get_class_name(node)):
        renames = {current: name for name, current in ATTRIBUTES.get(stored, {}).items()}
        _rename_node(node, stored, renames)


def convert_to_current(node: dict[str, Any]) -> None:
    """Replace the stored names in one node of a skops schema by the current ones."""
    if (stored := _get_class_name(node)) in CLASSES:
        _rename_node(node, CLASSES[stored], ATTRIBUTES.get(stored, {}))


def _get_class_name(node: Mapping[str, Any]) -> str:
    """Return the node's class relative to `tabstudy`, or "" for a class of another package."""
    name = f"{node.get('__module__')}.{node.get('__class__')}"
    return name.removeprefix(_PREFIX) if name.startswith(_PREFIX) else ""


def _rename_node(node: dict[str, Any], class_name: str, renames: Mapping[str, str]) -> None:
    node["__module__"], _, node["__class__"] = f"{_PREFIX}{class_name}".rpartition(".")
    if renames and node["__loader__"] == "ObjectNode":
        state = node["content"]  # the node of the object's __dict__
        state["content"] = {
            renames.get(name, name): item for name, item in state["content"].items()
        }
