import re
import shutil

import pytest

from tabstudy.config.composition import compose_params
from tabstudy.config.diff import diff_params
from tabstudy.config.editing import enable_study
from tabstudy.config.writing import write_settings
from tabstudy.core import filesystem
from tabstudy.core.yaml_files import read_yaml
from tests.support import ROOT

STEPS = "studies.savings.features.engineered"
LINEUPS = {
    "few": "defaults: [/model@models.tree: tree, /model@models.knn: knn, _self_]\n"
    "models: {tree: {params: {max_depth: {by_size: {0: 3, 1000: 6}}}}}\n",
    "more": "defaults: [/model@models.tree: tree, /model@models.forest: forest, _self_]\n",
}
STUDY = "defaults:\n  - base\n  - /lineup@_here_: few  # for now\n  - _self_\n\ndataset: adult\n"


@pytest.fixture
def conf(tmp_path):
    return shutil.copytree(ROOT / "conf", tmp_path / "conf")


@pytest.fixture
def lineup_conf(conf):
    """A conf/ whose only study, `x`, takes its models from the line-up `few`."""
    root_file = conf / "config.yaml"
    root_file.write_text(re.sub(r"(?m)^  - \w+@.*\n", "", root_file.read_text()))
    shutil.rmtree(conf / "lineup")
    for name, text in LINEUPS.items():
        filesystem.write_text(conf / f"lineup/{name}.yaml", text)
    (conf / "study/x.yaml").write_text(STUDY)
    shutil.copy(conf / "dataset/adult.yaml", conf / "dataset/x.yaml")
    enable_study(conf, "x")
    return conf


def write_overrides(conf, overrides):
    """Write `overrides` into `conf`, and assert that it then composes to the same settings."""
    before, expected = compose_params(conf).params, compose_params(conf, overrides).params
    write_settings(conf, [change.keys for change in diff_params(before, expected)], expected)
    assert diff_params(compose_params(conf).params, expected) == []


@pytest.mark.parametrize(
    ("overrides", "max_added_lines"),
    [
        (["studies.adult.models.baseline.features=amounts", "studies.adult.split.folds=3"], 3),
        (
            [
                "+model@studies.adult.models.knn=knn",
                "studies.adult.models.knn.params.weights=distance",
            ],
            4,
        ),
        (["~studies.adult.models.tree", "~studies.adult.models.lightgbm.params.cat_smooth"], 0),
        (["model@studies.saver.models.linear=svm"], 3),
        (["split@studies.credit=row", "+studies.credit.decision.weights.Poor=2"], 9),
        ([f"{STEPS}.clusters.k=5", f"+{STEPS}.bounds={{kind:clip}}"], 7),
        ([f"~{STEPS}.pca"], 70),
        (["datasets.credit.columns.Age.max=90"], 1),
        pytest.param(["+preset=published"], 400, marks=pytest.mark.long),
    ],
)
def test_overrides_are_written_with_few_edits(conf, overrides, max_added_lines):
    write_overrides(conf, overrides)
    added_lines = [
        line
        for file in conf.rglob("*.yaml")
        for line in file.read_text().splitlines()
        if line not in (ROOT / file.relative_to(conf.parent)).read_text().splitlines()
    ]
    assert len(added_lines) <= max_added_lines, added_lines
    assert "# the second is the positive class" in (conf / "study/adult.yaml").read_text()
    assert read_yaml(conf / "model/tree.yaml") == read_yaml(ROOT / "conf/model/tree.yaml")


def test_lineup_override_changes_only_its_option(lineup_conf):
    write_overrides(lineup_conf, ["lineup@studies.x=more"])
    text = (lineup_conf / "study/x.yaml").read_text()
    assert re.sub(" +#", " #", text) == STUDY.replace("few  #", "more #")


@pytest.mark.parametrize(
    ("override", "expected_last_lines"),
    [
        ("studies.x.models.tree.params.max_depth=4", ["params:", "max_depth: 4"]),
        ("~studies.x.models.knn", ["models:", "knn: null"]),
        ("studies.x.models.knn=null", ["models:", "knn: null"]),
    ],
)
def test_override_within_lineup_is_appended(lineup_conf, override, expected_last_lines):
    write_overrides(lineup_conf, [override])
    text = (lineup_conf / "study/x.yaml").read_text()
    assert text.startswith(STUDY)
    assert [line.strip() for line in text.splitlines()[-2:]] == expected_last_lines


def test_removed_key_inlines_lineup(lineup_conf):
    write_overrides(lineup_conf, ["~studies.x.models.tree.params.ccp_alpha"])
    assert "/lineup" not in (lineup_conf / "study/x.yaml").read_text()
