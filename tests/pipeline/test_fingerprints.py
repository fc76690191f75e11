"""Which fingerprints change with the library's code, custom/ and the libraries' versions."""

import json

import pytest
import xgboost

from tabstudy.config.derived import DERIVED_KEYS, STUDY_DEFAULTS
from tabstudy.core import custom
from tabstudy.core.repository import Repository
from tabstudy.pipeline import fingerprints, stage_settings
from tests.support import ROOT, Repo

CUSTOM_FILES = {
    "custom/steps.py": b"from .rates import RATE\nimport yaml\n",
    "custom/rates.py": b"RATE = 1\n",
    "custom/metrics.py": b"from custom.scores import *\n",
}


def build_params(has_custom_step=True, metrics=("r2", "profit")):
    tree = {"regressor": "sklearn.tree.DecisionTreeRegressor"}
    steps = {"ratio": {"kind": "custom.steps.Ratio"}} if has_custom_step else {}
    study = STUDY_DEFAULTS | {
        "dataset": "d",
        "target": "y",
        "metrics": list(metrics),
        "features": {"extra": steps, "raw": {}},
        "models": {
            "tree": tree,
            "featured": tree | {"features": "extra"},
            "tuned": {"regressor": "xgboost.XGBRegressor", "search": {"space": {}}},
            "absent": None,
        },
    }
    dataset = {"source": "sample", "sample": "credit", "files": {"train": "d.csv"}}
    params = {"datasets": {"d": dataset}, "studies": {"s": study}}
    return params | {key: derive(params) for key, derive in DERIVED_KEYS.items()}


@pytest.fixture
def repository(tmp_path):
    custom.write_files(CUSTOM_FILES, tmp_path)
    return Repository(tmp_path)


def compute_by_stage(repository, params):
    """Return the fingerprints up to `evaluate`. The later stages follow from those."""
    return {
        name: fingerprints.compute_fingerprint(repository, params, name)
        for name in stage_settings.list_stage_names(params)
        if name.startswith(("fetch@", "prepare@", "train@", "evaluate@"))
    }


def test_library_code_changes_every_fingerprint(repository, monkeypatch):
    before = compute_by_stage(repository, build_params())
    monkeypatch.setattr(fingerprints, "compute_library_digest", lambda: "edited")
    after = compute_by_stage(repository, build_params())
    assert {name for name in before if before[name] != after[name]} == set(before)


@pytest.mark.parametrize(
    ("file_name", "params", "expected"),
    [
        ("plugin.py", build_params(metrics=["r2"]), {"train@s-featured"}),
        ("tables/rates.csv", build_params(metrics=["r2"]), {"train@s-featured"}),
        ("scores.py", build_params(has_custom_step=False), {"evaluate@s"}),
        (
            "costs.txt",
            build_params(has_custom_step=False, metrics=["profit"]),
            {"train@s-tuned", "evaluate@s"},
        ),
        ("unused.py", build_params(has_custom_step=False, metrics=["r2"]), set()),
        (".notes", build_params(), set()),
        (".ipynb_checkpoints/steps.py", build_params(), set()),
        ("__pycache__/steps.pyc", build_params(), set()),
    ],
)
def test_custom_directory_is_one_dependency(repository, file_name, params, expected):
    before = compute_by_stage(repository, params)
    custom.write_files({f"custom/{file_name}": b"1"}, repository.root)
    after = compute_by_stage(repository, params)
    assert {name for name in before if before[name] != after[name]} == expected


def test_stage_has_its_own_library_versions(repository):
    texts = compute_by_stage(repository, build_params())
    tree, featured, tuned = (
        json.loads(texts[f"train@s-{name}"])["versions"] for name in ("tree", "featured", "tuned")
    )
    assert tuned["xgboost"] == xgboost.__version__
    assert {"numpy", "scipy", "sklearn"} <= set(tree)
    assert "xgboost" not in tree
    assert set(featured) - set(tree) == {"yaml"}


@pytest.mark.long
def test_validation_does_not_import_skops():
    modules = "tabstudy.config.dry_run, tabstudy.modeling.adapters.catboost"
    code = f"import sys, {modules}; print('skops' in sys.modules)"
    assert Repo(ROOT).run("python", "-c", code).strip() == "False"
