import re
import shutil

import pytest

from tabstudy.config.composition import compose_params
from tabstudy.config.editing import disable_entry, enable_study
from tests.support import ROOT

EXAMPLE_STUDIES = {"adult", "credit", "savings", "saver"}


@pytest.fixture
def conf(tmp_path):
    """The examples' conf/, with the files of a study `x` that is not enabled."""
    conf = shutil.copytree(ROOT / "conf", tmp_path / "conf")
    for group in ("dataset", "study"):
        shutil.copy(conf / group / "savings.yaml", conf / group / "x.yaml")
    return conf


def list_studies(conf):
    return set(compose_params(conf).params["studies"])


def test_enable_adds_missing_enabled_studies_default(conf):
    root_file = conf / "config.yaml"
    root_file.write_text(re.sub(r".*enabled_studies.*\n", "", root_file.read_text()))
    enable_study(conf, "x")
    assert list_studies(conf) == EXAMPLE_STUDIES | {"x"}


def test_disable_removes_empty_enabled_file(conf):
    enable_study(conf, "x")
    disable_entry(conf, "studies", "x")
    disable_entry(conf, "datasets", "x")
    assert list((conf / "enabled").iterdir()) == []


def test_disable_edits_root_file(conf):
    disable_entry(conf, "studies", "adult")
    assert list_studies(conf) == EXAMPLE_STUDIES - {"adult"}
