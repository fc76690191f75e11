"""Saved files use the stored names of classes and attributes, whatever the code calls them."""

import json
import pkgutil
import zipfile

import numpy as np
import pytest

from tabstudy.core import filesystem
from tabstudy.features.sets import STEPS
from tabstudy.modeling import serialization, stored_names
from tabstudy.modeling.predictor import TargetScale
from tabstudy.modeling.single import fit_model
from tests.support import generate_frame, make_recipe, prepare_frame


def read_stored_attributes(path):
    """Return the attribute names of each class of tabstudy in a saved file, by class name."""
    attributes = {}

    def record_node(node):
        if node.get("__loader__") == "ObjectNode" and node["__module__"].startswith("tabstudy."):
            attributes[f"{node['__module__']}.{node['__class__']}"] = set(
                node["content"]["content"]
            )
        return node

    with zipfile.ZipFile(path) as archive:
        json.loads(archive.read("schema.json"), object_hook=record_node)
    return attributes


def load_model(path):
    return serialization.load_model_file(path, filesystem.compute_checksum(path))


@pytest.fixture(scope="module")
def table():
    return prepare_frame(generate_frame())[0]


@pytest.fixture(scope="module")
def predictor(table):
    return fit_model(table, make_recipe("tree", {"log": {"kind": "log"}})).predictor


@pytest.fixture(scope="module")
def model_path(predictor, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.skops"
    serialization.save_model(predictor, path)
    return path


def test_file_has_stored_class_names(model_path):
    assert set(read_stored_attributes(model_path)) == {
        "tabstudy.features.encoding.Encoder",
        "tabstudy.features.numeric.Log",
        "tabstudy.features.sets.Features",
        "tabstudy.modeling.domain.Domain",
        "tabstudy.modeling.libraries.base.SklearnEstimator",
        "tabstudy.modeling.single.Single",
    }


@pytest.mark.parametrize(
    ("class_name", "stored", "current"),
    [
        ("modeling.single.Single", "seen", "seen_classes"),
        ("features.encoding.Encoder", "gaps_", "missing_indices_"),
        ("features.numeric.Log", "made_", "output_names_"),
    ],
)
def test_file_has_stored_attribute_names(model_path, class_name, stored, current):
    attributes = read_stored_attributes(model_path)[f"tabstudy.{class_name}"]
    assert attributes & {stored, current} == {stored}


def test_loaded_model_has_current_names(model_path, predictor, table):
    loaded = load_model(model_path)
    assert loaded.seen_classes == [0, 1]
    assert loaded.features.steps["log"].output_names_ == ["log_a", "log_b"]
    np.testing.assert_array_equal(
        loaded.predict_scores(table.features), predictor.predict_scores(table.features)
    )


def test_new_attribute_rename_round_trips(tmp_path, monkeypatch):
    class_name, path = "modeling.predictor.TargetScale", tmp_path / "scale.skops"
    monkeypatch.setitem(stored_names.ATTRIBUTES, class_name, {"minimum": "lower"})
    scale = TargetScale(log=True, lower=3.0)
    serialization.save_model(scale, path)
    attributes = read_stored_attributes(path)[f"tabstudy.{class_name}"]
    assert attributes & {"minimum", "lower"} == {"minimum"}
    assert load_model(path) == scale


@pytest.mark.parametrize("name", stored_names.CLASSES.values())
def test_entry_resolves_to_class(name):
    stored_class = pkgutil.resolve_name(f"tabstudy.{name}")
    assert isinstance(stored_class, type)
    assert f"{stored_class.__module__}.{stored_class.__name__}" == f"tabstudy.{name}"


def test_attribute_entries_name_stored_classes():
    assert set(stored_names.ATTRIBUTES) <= set(stored_names.CLASSES)


@pytest.mark.parametrize("kind", STEPS)
def test_step_has_entry(kind):
    assert stored_names.is_known_class(f"{STEPS[kind].__module__}.{STEPS[kind].__name__}")
