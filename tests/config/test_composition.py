import pytest

from tabstudy.config.composition import compose_params, compose_plain_settings
from tabstudy.core import filesystem, paths
from tabstudy.core.settings import Study
from tabstudy.core.yaml_files import read_yaml
from tests.support import ROOT

FILES_WITHOUT_BASE = {
    "config.yaml": "defaults: [_self_, dataset@datasets.t: t, study@studies.t: t]\n"
    "datasets: {}\nstudies: {}\ninputs: ${derived:inputs}\nruns: ${derived:runs}\n",
    "dataset/t.yaml": "source: local\nfiles: {train: t.csv}\n"
    "columns: {a: number, b: number, y: number}\n",
    "study/t.yaml": "dataset: t\ntarget: y\ndrop: [a]\nmetrics: [r2]\nfeatures: {raw: {}}\n"
    "models: {tree: {encoding: ordinal, regressor: sklearn.tree.DecisionTreeRegressor}}\n",
}


@pytest.fixture(scope="module")
def conf_without_base(tmp_path_factory):
    """A conf/ whose study does not include `base`."""
    conf = tmp_path_factory.mktemp("conf")
    for name, text in FILES_WITHOUT_BASE.items():
        filesystem.write_text(conf / name, text)
    return conf


def test_committed_params_match_conf():
    assert (ROOT / paths.PARAMS).read_text() == compose_params(ROOT / paths.CONF).text


def test_study_without_base_has_every_declared_param(conf_without_base):
    stages = read_yaml(ROOT / "dvc.yaml")["stages"].values()
    declared_keys = {
        key.removeprefix("studies.${key}.")
        for stage in stages
        for key in stage["do"]["params"]
        if key.startswith("studies.${key}.")
    }
    assert "split" in declared_keys
    assert declared_keys <= set(compose_params(conf_without_base).params["studies"]["t"])


def test_filled_defaults_leave_settings_unchanged(conf_without_base):
    expected = Study.model_validate(read_yaml(conf_without_base / "study/t.yaml"))
    assert compose_params(conf_without_base).settings.studies["t"] == expected


def test_plain_settings_have_same_defaults_in_same_order(conf_without_base):
    expected = compose_params(conf_without_base).params["studies"]["t"]
    actual = compose_plain_settings(conf_without_base)["studies"]["t"]
    assert list(actual.items()) == list(expected.items())


def test_removed_optional_key_gets_default(conf_without_base):
    assert (
        compose_params(conf_without_base, ["~studies.t.drop"]).params["studies"]["t"]["drop"] == []
    )
