"""Commands that are killed part of the way through, and then run again."""

import pytest

from tabstudy.core.yaml_files import read_yaml
from tests.cli_runner import capture_cli_error, run_cli
from tests.support import generate_frame

pytestmark = pytest.mark.long

ADD = ("add", "u", "t.csv", "--target", "y", "--lineup", "quick")
APPEND = ("import", "t", "may.csv", "--append")


def kill_append(repo, path_suffix):
    generate_frame(rows=50, seed=1).to_csv(repo.root / "may.csv", index=False)
    repo.kill(path_suffix, "tabstudy", *APPEND)


def test_killed_add_can_be_rerun(tiny):
    tiny.kill("u.dvc", "tabstudy", *ADD, at="open")  # each run gets further than the one before
    assert (tiny.root / "data/local/u/data.csv").exists()
    tiny.kill("conf/dataset/u.yaml", "tabstudy", *ADD)
    tiny.kill("conf/enabled/u.yaml", "tabstudy", *ADD)
    assert tiny.run("git", "diff", "conf", "params.yaml") == ""
    tiny.kill("params.yaml", "tabstudy", *ADD)
    run_cli(tiny, *ADD)
    assert read_yaml(tiny.root / "params.yaml")["studies"]["u"]["target"] == "y"
    assert "??" not in tiny.changes()


@pytest.mark.parametrize(
    "path_suffix",
    ["data/local/t/data.csv", "conf/dataset/t.yaml"],
    ids=["before_dvc_add", "after_dvc_add"],
)
def test_killed_append_can_be_rerun(tiny, path_suffix):
    kill_append(tiny, path_suffix)
    assert (tiny.root / "data/local/t/added_1.csv").exists()
    assert "Added 50 rows to the 400" in run_cli(tiny, *APPEND)


def test_overwritten_copy_is_user_file(tiny):
    kill_append(tiny, "conf/dataset/t.yaml")
    (tiny.root / "data/local/t/added_1.csv").write_text("user content")
    assert "files of yours" in capture_cli_error(tiny, *APPEND)


def test_sync_completes_killed_import(repo):
    repo.kill("params.yaml", "tabstudy", "import", "credit", "data/raw/credit/train.csv")
    repo.kill("params.yaml", "tabstudy", "sync")
    run_cli(repo, "sync")
    assert read_yaml(repo.root / "params.yaml")["datasets"]["credit"]["source"] == "local"


def test_killed_predict_keeps_output_file(tiny):
    (tiny.root / "out.csv").write_text("user content")
    tiny.kill("out.csv", "tabstudy", "predict", "t", "t.csv", "-o", "out.csv")
    assert (tiny.root / "out.csv").read_text() == "user content"


def test_killed_promote_can_be_rerun(tiny):
    original_scores = tiny.metrics()["t/tree"]["cv"]
    tiny.run("tabstudy", "sweep", "studies.t.models.tree.params.max_depth=1")
    (name,) = tiny.experiments()
    tiny.kill("params.yaml", "tabstudy", "promote", name)  # after conf/ is written
    tiny.kill("dvc.lock", "tabstudy", "promote", name)  # after the results are restored
    run_cli(tiny, "promote", name)
    assert "max_depth: 1" in (tiny.root / "conf/study/t.yaml").read_text()
    assert tiny.metrics()["t/tree"]["cv"] != original_scores


def test_killed_verify_keeps_results(tiny):
    expected = tiny.metrics()
    tiny.kill("metrics/t", "tabstudy", "verify")  # after DVC has deleted the earlier metrics
    run_cli(tiny, "repro", "--no-report")
    assert tiny.metrics() == expected


def test_killed_review_can_be_rerun(tiny):
    tiny.edit("conf/study/t.yaml", "max_depth: 6", "max_depth: 6\n      min_samples_split: 999")
    run_cli(tiny, "sync")
    run_cli(tiny, "repro", "--no-report")
    tiny.kill(".dir", "tabstudy", "review", at="open")
    assert "**worse**" in run_cli(tiny, "review")
