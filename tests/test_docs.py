"""The commands in the docs, run as they are written."""

import doctest
import re
import sys
from types import SimpleNamespace

import pytest

import tabstudy
from tabstudy.core.yaml_files import read_yaml
from tests.churn import (
    build_churn_repo,
    copy_repo,
    generate_customers,
    read_shell_blocks,
    run_shell_script,
)
from tests.cli_runner import run_cli
from tests.support import Repo

pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def walkthrough(tmp_path_factory):
    """The two clones of walkthrough.md after its last command, and the output of both merges."""
    directory = tmp_path_factory.mktemp("walkthrough")
    yours = copy_repo(build_churn_repo(tmp_path_factory), directory / "yours")
    _, *clean_merge_blocks, conflict_block = read_shell_blocks("walkthrough.md")
    return SimpleNamespace(
        yours=yours,
        theirs=Repo(directory / "theirs"),
        clean_merge_output=run_shell_script(yours, "".join(clean_merge_blocks)),
        conflict_output=run_shell_script(yours, conflict_block),
    )


@pytest.fixture(scope="module")
def monitoring(tmp_path_factory):
    """The output of each block of monitoring.md."""
    repo = copy_repo(
        build_churn_repo(tmp_path_factory), tmp_path_factory.mktemp("monitoring") / "repo"
    )
    february, march = (generate_customers(300, seed, spend_increase=20) for seed in (1, 2))
    february.to_csv(repo.root / "february.csv", index=False)
    # March's export repeats 40 of February's rows.
    march.merge(february[:40], how="outer").to_csv(repo.root / "march.csv", index=False)
    outputs = [run_shell_script(repo, block) for block in read_shell_blocks("monitoring.md")]
    return dict(zip(("monitor", "retrain", "compare"), outputs, strict=True))


def test_walkthrough_review_shows_changed_key(walkthrough):
    assert "| `studies.churn.models.tree.params.max_depth` |" in walkthrough.clean_merge_output


def test_walkthrough_merges_different_studies_cleanly(walkthrough):
    assert "CONFLICT" not in walkthrough.clean_merge_output
    assert walkthrough.yours.changes() == ""


@pytest.mark.parametrize("study_name", ["churn", "spend"])
def test_walkthrough_clean_merge_verifies(walkthrough, study_name):
    assert f"- {study_name}: matches" in walkthrough.clean_merge_output


def test_walkthrough_resolve_keeps_both_changes(walkthrough):
    assert "CONFLICT" in walkthrough.conflict_output
    study = read_yaml(walkthrough.theirs.root / "params.yaml")["studies"]["churn"]
    assert (study["models"]["tree"]["params"]["max_depth"], study["split"]["folds"]) == (3, 3)


def test_walkthrough_resolved_merge_verifies(walkthrough):
    assert "- churn: matches" in run_cli(walkthrough.theirs, "verify")
    assert walkthrough.theirs.changes() == ""


@pytest.mark.parametrize(
    ("block", "pattern"),
    [
        ("monitor", "1 of 3 columns drifted"),
        ("monitor", r"\| `spend` \| .* mean (5[89]|6[01])\S* → (7[89]|8[012])"),
        ("monitor", "300 rows are scored, and 0 that the model was fitted on"),
        ("retrain", "rows changed from 480 and 120 to 720 and 180"),
        ("retrain", r"The champion is (still|now) \*\*\w+\*\*"),
        ("retrain", "different periods"),
        ("compare", "(?s)### Against `main`.*fitted on 600 rows"),
        ("compare", "300 rows are scored, and 40 that either model was fitted on"),
        ("compare", r"\| `roc_auc` \| 0\.\d+ \| 0\.\d+ \| .* \| \*\*noise\*\* \|"),
    ],
)
def test_monitoring_output(monitoring, block, pattern):
    assert re.search(pattern, monitoring[block]), monitoring[block]


@pytest.mark.parametrize("function", [tabstudy.load, tabstudy.study])
def test_docstring_examples(function, tmp_path_factory, monkeypatch):
    monkeypatch.chdir(build_churn_repo(tmp_path_factory).root)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (examples,) = doctest.DocTestFinder().find(function, globs={"tabstudy": tabstudy})
    result = doctest.DocTestRunner().run(examples)
    assert result.attempted >= 3
    assert result.failed == 0
