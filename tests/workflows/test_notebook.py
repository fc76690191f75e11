import sys
from unittest.mock import patch

import pytest
from sklearn.metrics import roc_auc_score

import tabstudy
from tabstudy.core.errors import TabstudyError
from tests.churn import build_churn_repo, copy_repo, generate_customers
from tests.cli_runner import run_cli

pytestmark = pytest.mark.long


def open_study(name, directory):
    with patch.object(sys, "path", list(sys.path)):  # `study` appends the repository's root
        return tabstudy.study(name, directory)


@pytest.fixture(scope="module")
def churn_repo(tmp_path_factory):
    return build_churn_repo(tmp_path_factory)


@pytest.fixture(scope="module")
def results(churn_repo):
    return open_study("churn", churn_repo.root / "conf")


@pytest.fixture(scope="module")
def leaderboard(results):
    return results.leaderboard().set_index("model")


@pytest.fixture(scope="module")
def experiments(churn_repo, tmp_path_factory):
    """The frame of experiments after a sweep of the tree's depth."""
    repo = copy_repo(churn_repo, tmp_path_factory.mktemp("sweep") / "repo")
    repo.run("tabstudy", "sweep", "studies.churn.models.tree.params.max_depth=1,2")
    frame = open_study("churn", repo.root).experiments().set_index("experiment")
    return frame.loc[repo.experiments()]


def test_table_has_input_rows(results):
    expected = generate_customers().rename_axis("row")
    assert results.table()[list(expected)].astype(expected.dtypes).equals(expected)


def test_leaderboard_has_one_champion(leaderboard):
    assert leaderboard["champion"].sum() == 1


def test_blend_weights_sum_to_one(leaderboard):
    assert leaderboard["weight"].sum() == pytest.approx(1, abs=0.01)


def test_leaderboard_matches_command(churn_repo, leaderboard):
    output = run_cli(churn_repo, "leaderboard")
    assert "in blend" in output
    model_names = [line.split()[0] for line in output.splitlines() if "0." in line]
    assert model_names == list(leaderboard.index)


@pytest.mark.parametrize("model", ["blend", "tree"])
def test_predictions_reproduce_test_score(results, leaderboard, model):
    rows = (
        results.predictions(model)
        .query("split == 'test'")
        .merge(generate_customers(), on="customer")
    )
    assert list(rows["churned_x"]) == list(rows["churned_y"])
    expected = roc_auc_score(rows["churned_y"], rows["probability_yes"])
    assert leaderboard.loc[model, "test_roc_auc"] == pytest.approx(expected, abs=1e-4)


def test_unknown_model_gets_suggestion(results):
    with pytest.raises(TabstudyError, match='nearest valid name is "tree"'):
        results.predictions("tre")


def test_unknown_study_lists_valid_names(churn_repo):
    with pytest.raises(TabstudyError, match=r'"zebra"\. The valid names are "churn"\.'):
        open_study("zebra", churn_repo.root)


def test_experiments_show_only_varying_settings(experiments):
    assert [name for name in experiments if "params" in name] == ["models.tree.params.max_depth"]


def test_experiments_show_only_varying_scores(experiments):
    (column,) = (name for name in experiments if name.startswith("tree.cv_"))
    assert experiments[column].nunique() == 2
    assert not any(name.startswith("forest.") for name in experiments)


def test_stale_outputs_are_refused(churn_repo, tmp_path):
    repo = copy_repo(churn_repo, tmp_path / "repo")
    repo.edit("metrics/churn/tree.json", '"roc_auc": 0.', '"roc_auc": 1.')
    with pytest.raises(TabstudyError, match="are not those of its metrics"):
        open_study("churn", repo.root).predictions("tree")
