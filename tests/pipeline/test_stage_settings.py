"""The `params` of dvc.yaml and the fingerprints: which stages a change of a setting reruns."""

import re
from copy import deepcopy
from functools import reduce
from operator import getitem
from pathlib import Path

import pytest

from tabstudy.config.derived import DERIVED_KEYS, STUDY_DEFAULTS
from tabstudy.core.repository import Repository
from tabstudy.core.settings import Study
from tabstudy.core.task import Decision, Task
from tabstudy.core.yaml_files import read_yaml
from tabstudy.evaluation.metrics import build_metrics
from tabstudy.pipeline import fingerprints, stage_settings
from tests.support import ROOT

STAGE_LOOPS = {
    kind: stage
    for path in ("dvc.yaml", "reports/dvc.yaml")
    for kind, stage in read_yaml(ROOT / path)["stages"].items()
    if "foreach" in stage
}
TREE = {"regressor": "sklearn.tree.DecisionTreeRegressor", "encoding": "ordinal"}
STEPS = {"a": {"kind": "log"}, "b": {"kind": "flag"}}
DATASET = {
    "source": "local",
    "files": {"train": "d.csv"},
    "columns": {"x": "number", "y": "number"},
}
REQUIRED_SETTINGS = {
    "dataset": "d",
    "target": "y",
    "metrics": ["r2"],
    "features": {"raw": {}, "extra": STEPS},
    "models": {
        "tree": TREE | {"params": {"max_depth": 3, "max_features": 1}},
        "featured": TREE | {"features": "extra"},
        "tuned": TREE | {"search": {"space": {}}},
    },
}
ALL_TRAIN_STAGES = {"train@s-tree", "train@s-featured", "train@s-tuned"}
PREPARE_KEYS = "target cut drop group time weight history lags split allow"
# (dotted key of the study, new value, the stages whose own inputs change, without `diagnose`)
CHANGES = [
    *((key, "changed", {"prepare@s", "evaluate@s"}) for key in PREPARE_KEYS.split()),
    ("dataset", "other", {"prepare@s", "evaluate@s"}),
    # With classes, a search's r2 is no longer a built-in metric.
    ("classes", ["p", "q"], {"prepare@s", "train@s-tuned", "evaluate@s"}),
    ("transform", "log", {*ALL_TRAIN_STAGES, "evaluate@s"}),
    ("monotone", {"x": "increasing"}, {*ALL_TRAIN_STAGES, "evaluate@s"}),
    ("models.tree.params.max_depth", 4, {"train@s-tree", "evaluate@s"}),
    ("models.tree.params.max_features", 1.0, {"train@s-tree", "evaluate@s"}),
    ("models.tree.params.max_features", True, {"train@s-tree", "evaluate@s"}),
    ("models.tree.features", "extra", {"train@s-tree", "evaluate@s"}),
    ("features.extra.a.kind", "bins", {"train@s-featured", "evaluate@s"}),
    ("features.extra", dict(reversed(STEPS.items())), {"train@s-featured", "evaluate@s"}),
    ("metrics", ["r2", "mae"], {"evaluate@s"}),
    ("metrics", ["mae"], {"train@s-tuned", "evaluate@s"}),
    ("decision", {"threshold": 0.3}, {"train@s-tuned", "evaluate@s", "finalize@s"}),
    ("calibrate", False, {"evaluate@s"}),
    ("champion", "tree", {"evaluate@s"}),
    ("final_fit", False, {"finalize@s"}),
    ("question", "Why?", set()),
    ("report", {"subgroups": ["x"]}, set()),
    ("reasons", {"split": "At random."}, set()),
]


def build_params(dotted_key="question", value=""):
    study = deepcopy(STUDY_DEFAULTS | REQUIRED_SETTINGS | {"question": ""})
    *parent_keys, last_key = dotted_key.split(".")
    reduce(getitem, parent_keys, study)[last_key] = value
    datasets = {"d": deepcopy(DATASET), "other": DATASET | {"files": {"train": "other.csv"}}}
    params = {"datasets": datasets, "studies": {"s": study}}
    return params | {key: derive(params) for key, derive in DERIVED_KEYS.items()}


def expand_section(params, stage_name, section):
    """Return a stage's `params` or `deps` in dvc.yaml, with `${key}` and `${item.*}` replaced."""
    kind, _, key = stage_name.partition("@")
    item = params[STAGE_LOOPS[kind]["foreach"].strip("${}")][key]
    return [
        re.sub(r"\$\{item\.(\w+)}", lambda match: item[match[1]], text).replace("${key}", key)
        for text in STAGE_LOOPS[kind]["do"].get(section, [])
    ]


def read_declared_values(params, stage_name):
    dotted_keys = expand_section(params, stage_name, "params")
    return [reduce(getitem, dotted_key.split("."), params) for dotted_key in dotted_keys]


def find_rerun_stages(before, after):
    """Return the stages whose `params` differ by `==`, as in DVC, or whose fingerprints differ."""

    def read_inputs(params, stage_name):
        texts = fingerprints.compute_fingerprints(Repository(ROOT), params)
        dependencies = expand_section(params, stage_name, "deps")
        return read_declared_values(params, stage_name), [texts.get(Path(d)) for d in dependencies]

    stage_names = stage_settings.list_stage_names(after)
    return {name for name in stage_names if read_inputs(before, name) != read_inputs(after, name)}


def test_stage_names_match_dvc_yaml():
    params = build_params()
    expected = [
        f"{kind}@{key}"
        for kind, loop in STAGE_LOOPS.items()
        for key in params[loop["foreach"].strip("${}")]
    ]
    assert stage_settings.list_stage_names(params) == expected


@pytest.mark.parametrize("stage_name", stage_settings.list_stage_names(build_params()))
def test_selected_settings_match_dvc_yaml(stage_name):
    params = build_params()
    params["studies"]["s"] |= {key: f"value of {key}" for key in [*STUDY_DEFAULTS, "metrics"]}
    selected = stage_settings.select_settings(params, stage_name).values()
    declared = read_declared_values(params, stage_name)
    assert sorted(map(repr, selected)) == sorted(map(repr, declared))


@pytest.mark.parametrize("kind", STAGE_LOOPS)
def test_stage_depends_on_its_fingerprint(kind):
    expected = fingerprints.get_fingerprint_path(f"{kind}@${{key}}").as_posix()
    assert expected in STAGE_LOOPS[kind]["do"]["deps"]


def test_study_defaults_match_settings():
    expected = Study.model_validate(
        REQUIRED_SETTINGS | {"features": {"raw": {}}, "models": {"t": TREE}}
    )
    settings = {key: getattr(expected, key) for key in REQUIRED_SETTINGS}
    assert Study.model_validate(settings | STUDY_DEFAULTS) == expected


def test_changes_cover_every_study_key():
    assert {key.partition(".")[0] for key, _, _ in CHANGES} == set(Study.model_fields)


@pytest.mark.parametrize(("dotted_key", "value", "expected"), CHANGES)
def test_setting_reruns_its_stages(dotted_key, value, expected):
    rerun_stages = find_rerun_stages(build_params(), build_params(dotted_key, value))
    assert rerun_stages - {"diagnose@s"} == expected
    assert "diagnose@s" in rerun_stages


def test_column_order_reruns_prepare():
    params = build_params()
    params["datasets"]["d"]["columns"] = dict(reversed(DATASET["columns"].items()))
    assert find_rerun_stages(build_params(), params) == {"prepare@s", "evaluate@s"}


def test_hyperparameter_order_reruns_nothing():
    params = build_params("models.tree.params", {"max_features": 1, "max_depth": 3})
    assert find_rerun_stages(build_params(), params) == set()


@pytest.mark.parametrize(
    ("classes", "costs"), [([], {}), (["p", "q"], {"p": 2}), (["p", "q", "r"], {})]
)
def test_builtin_metrics_match_evaluation(classes, costs):
    expected = set(build_metrics(Task(classes, [], Decision(costs=costs))))
    study = {"classes": classes, "decision": {"costs": costs}}
    assert stage_settings.list_builtin_metrics(study) == expected
