"""Bring the saved objects of scikit-learn 1.9, which format 1 holds, to the present layout."""

import inspect
import io
import json
import sys

import numpy as np
from sklearn.tree._tree import NODE_DTYPE, TREE_LEAF

from tabstudy.modeling.serialization import Files, Node

_PASSIVE_AGGRESSIVE = "sklearn.linear_model._passive_aggressive"
_SGD = "sklearn.linear_model._stochastic_gradient"
_LEAF, _NUMERIC_SPLIT = -1, 0  # a node's `split_kind`
_NOT_CATEGORICAL = -1  # a feature's count of categories


def migrate_node(node: Node, files: Files) -> None:
    """Migrate one `node` of a skops schema, and its arrays in `files`, in place."""
    if node.get("__module__") == _PASSIVE_AGGRESSIVE:  # which is now a setting of SGD
        node["__module__"] = _SGD
        node["__class__"] = node["__class__"].replace("PassiveAggressive", "SGD")
    if node["__loader__"] == "TreeNode":
        _migrate_tree(node, files)
    elif node["__loader__"] == "ObjectNode" and node["__module__"].startswith("sklearn."):
        _add_new_attributes(node)


def _migrate_tree(node: Node, files: Files) -> None:
    """Add the fields for categorical splits, marking every feature and node as numeric."""
    name = node["content"]["content"]["nodes"]["file"]
    old = np.load(io.BytesIO(files[name]))
    if old.dtype == NODE_DTYPE:  # format 1, but saved with a later scikit-learn
        return
    new = np.zeros(old.shape, NODE_DTYPE)
    for field in old.dtype.names:
        new[field] = old[field]
    new["split_kind"] = np.where(old["left_child"] == TREE_LEAF, _LEAF, _NUMERIC_SPLIT)
    files[name] = _serialize_array(new)

    arguments = node["__reduce__"]["args"]["content"]
    features, class_counts, _ = arguments
    name = f"categories-{features['content']}.npy"
    files[name] = _serialize_array(np.full(int(features["content"]), _NOT_CATEGORICAL))
    arguments.append(class_counts | {"file": name, "__id__": None})


def _serialize_array(array: np.ndarray) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


def _add_new_attributes(node: Node) -> None:
    """Give each estimator parameter that the saved version lacked its default."""
    state = node.get("content", {})
    if "_sklearn_version" not in state.get("content", ()):  # no estimator
        return
    # skops has imported every estimator. The file is not yet trusted, so it names no import.
    estimator_class = getattr(sys.modules[node["__module__"]], node["__class__"])
    defaults = {
        name: parameter.default
        for name, parameter in inspect.signature(estimator_class).parameters.items()
    }
    if "tree_" in state["content"]:
        defaults["is_categorical_"] = None
    for name, value in defaults.items():
        if name not in state["content"]:
            state["content"][name] = _build_string_node("JsonNode", content=json.dumps(value))
            state["key_types"]["content"].append(_build_string_node("TypeNode"))


def _build_string_node(loader: str, **fields: str) -> Node:
    return {"__loader__": loader, "__module__": "builtins", "__class__": "str", **fields}
