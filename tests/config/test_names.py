"""Study names that are, or contain, a keyword of Hydra or YAML."""

import shutil

import pytest

from tabstudy.config.composition import compose_params
from tabstudy.config.editing import enable_study
from tabstudy.core import filesystem
from tabstudy.core.yaml_files import read_yaml
from tests.cli_runner import run_cli
from tests.support import ROOT

KEYWORD_NAMES = [f"age_{word}_2024" for word in ("group", "global", "name", "here", "self")]
YAML_NAMES = ["null", "Null", "true", "False", "no", "on", "y", "nan", "e5", "items", "defaults"]
NAMES = KEYWORD_NAMES + YAML_NAMES


@pytest.fixture(scope="module")
def params(tmp_path_factory):
    """The composition of a data set, a study and a model for each of NAMES."""
    conf = tmp_path_factory.mktemp("conf")
    shutil.copytree(ROOT / "conf/model", conf / "model")
    (conf / "config.yaml").write_text(
        "defaults: [_self_, enabled_studies]\ndatasets: {}\nstudies: {}\nruns: ${derived:runs}\n"
    )
    for name in NAMES:
        filesystem.write_text(conf / f"dataset/{name}.yaml", "source: local\n")
        study = f"defaults:\n  - /model@models.{name}: tree\n  - _self_\ndataset: '{name}'\n"
        filesystem.write_text(conf / f"study/{name}.yaml", study)
        enable_study(conf, name)
    return compose_params(conf).params


@pytest.mark.parametrize("name", NAMES)
def test_name_composes(params, name):
    assert list(params["studies"][name]["models"]) == [name]
    assert params["runs"][f"{name}-{name}"] == {"study": name, "model": name, "features": "raw"}


@pytest.mark.long
def test_names_work_under_dvc(tiny):
    names = ["age_group_2024", "null"]
    for name in names:
        run_cli(tiny, "add", name, "t.csv", "--target", "y", "--lineup", "quick")
    overrides = [f"--set-param=lineup@studies.{name}=quick" for name in names]
    tiny.run("dvc", "exp", "run", *overrides, *(f"evaluate@{name}" for name in names))
    assert set(read_yaml(tiny.root / "params.yaml")["studies"]) == {"t", *names}
    assert {f"{name}/tree" for name in names} <= set(tiny.metrics())
