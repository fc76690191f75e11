"""The user's own code, as docs/configuration.md shows it, under the `dvc` command."""

import re
import shutil

import pytest

from tests.pipeline.repositories import STUDY_FILE, copy_repo
from tests.support import ROOT, Repo

pytestmark = pytest.mark.long

MODEL = """
from sklearn.tree import DecisionTreeClassifier


class Mine(DecisionTreeClassifier):
    pass
"""
SETTINGS = """\
  mine: {classifier: custom.models.Mine, encoding: ordinal, features: extra, params: {max_depth: 3}}
champion: mine
features:
  extra:
    squares: {kind: custom.steps.Squared, columns: [b]}
"""


@pytest.fixture(scope="module")
def customized(built_tiny, tmp_path_factory):
    """A reproduced study with the documented step and metric, and a custom model."""
    repo = copy_repo(built_tiny, tmp_path_factory.mktemp("custom"))
    page = (ROOT / "docs/configuration.md").read_text()
    for path, code in re.findall(r"```python\n# (custom/\w+\.py).*?\n(.*?)```", page, re.DOTALL):
        for documented, actual in (('"amount"', '"b"'), ('"bad"', '"q"'), ('"good"', '"p"')):
            code = code.replace(documented, actual)
        (repo.root / path).write_text(code)
    (repo.root / "custom/models.py").write_text(MODEL)
    study = repo.root / STUDY_FILE
    study.write_text(study.read_text().replace("metrics: [", "metrics: [lost, ") + SETTINGS)
    repo.run("tabstudy", "sync")
    repo.repro()
    return repo


def test_custom_metric_is_recorded(customized):
    assert customized.metrics()["t/mine"]["cv"]["lost"] > 0


def test_new_file_reruns_dependent_stages(customized, tmp_path):
    repo = copy_repo(customized, tmp_path)
    (repo.root / "custom/rates.csv").write_text("rate\n2\n")
    assert repo.repro() == {"train@t-mine", "evaluate@t", "finalize@t"}
    assert (repo.root / "models/t/custom/rates.csv").exists()


def test_copied_model_requires_trust(customized, tmp_path):
    expected = customized.run("tabstudy", "predict", "t", "t.csv")
    shutil.copytree(customized.root / "models/t", tmp_path / "model")
    command = ["tabstudy", "predict", "model", customized.root / "t.csv"]
    assert "--trust custom" in Repo(tmp_path).fail(*command)
    assert Repo(tmp_path).run(*command, "--trust", "custom") == expected
