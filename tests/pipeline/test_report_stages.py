"""The stages of reports/dvc.yaml."""

import pandas as pd
import pytest

from tabstudy.core import filesystem
from tests.pipeline.repositories import (
    add_baseline_model,
    append_text,
    copy_repo,
    reproduce_repo,
    sync_repo,
)

pytestmark = pytest.mark.long

SCORECARD = "reports/tables/t/scorecard.csv"
PAGE_STAGE = "reports/dvc.yaml:page@t"


@pytest.fixture(scope="module")
def built_report(built_tiny, tmp_path_factory):
    repo = copy_repo(built_tiny, tmp_path_factory.mktemp("report"))
    add_baseline_model(repo)
    sync_repo(repo)
    reproduce_repo(repo, with_reports=True)
    return repo


@pytest.fixture
def reported(built_report, tmp_path):
    return copy_repo(built_report, tmp_path)


def test_scorecard_matches_metrics(built_report):
    scores = pd.read_csv(built_report.root / SCORECARD, index_col=["model", "metric"])["score"]
    expected = built_report.metrics()["t/tree"]["test"]["roc_auc"]
    assert round(float(scores["tree", "roc_auc"]), 4) == expected
    assert scores["baseline", "precision"] == "undefined"


def test_index_lists_study(built_report):
    index = (built_report.root / "reports/index.html").read_text()
    assert 'href="t.html"' in index
    assert "seconds to fit" in index


def test_forced_rerun_keeps_lock_files(reported):
    lock_paths = [reported.root / "dvc.lock", reported.root / "reports/dvc.lock"]
    expected = [path.read_text() for path in lock_paths]
    reported.run("dvc", "repro", "--force", PAGE_STAGE)
    assert [path.read_text() for path in lock_paths] == expected  # so a fresh clone stays clean


def test_page_script_reruns_only_page(reported):
    append_text(reported, "stages/page.py", "# edited\n")
    assert reproduce_repo(reported, with_reports=True) == {PAGE_STAGE, "reports/dvc.yaml:index"}


@pytest.mark.parametrize(
    ("output", "arguments"), [("reports/index.html", "index"), ("reports/tables/t", "page t")]
)
def test_killed_stage_leaves_no_output(reported, built_report, output, arguments):
    filesystem.remove_path(reported.root / output)
    reported.kill(output, "stages", *arguments.split())
    assert not (reported.root / output).exists()
    reproduce_repo(reported, with_reports=True)
    assert (reported.root / output).exists()
    assert (reported.root / SCORECARD).read_text() == (built_report.root / SCORECARD).read_text()
