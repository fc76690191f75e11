"""Sweeps, and what follows one: `dvc exp apply` and `promote`.

A sweep forks its workers, so it runs as a command. Planning and promotion run in this process.
"""

import os
import re
import signal
import stat
import time
from dataclasses import dataclass

import pytest

from tabstudy.core.errors import ConfigError, DataError, ModelFormatError, TabstudyError
from tabstudy.core.repository import Repository
from tabstudy.core.yaml_files import parse_yaml
from tabstudy.pipeline import fingerprints, guard
from tabstudy.pipeline.runner import reproduce_targets
from tabstudy.vcs import git
from tabstudy.vcs.dvc_adapter.experiments import list_experiments
from tabstudy.workflows.promote import promote_experiment
from tabstudy.workflows.reproduce import reproduce_studies
from tabstudy.workflows.saved_model import locate_model
from tabstudy.workflows.sweep import plan_sweep
from tests.churn import copy_repo
from tests.support import ROOT, Repo, list_executed_stages

pytestmark = pytest.mark.long

STUDY_FILE = "conf/study/t.yaml"
MAX_DEPTH = "studies.t.models.tree.params.max_depth"
ADD_LINEAR = "+model@studies.t.models.linear=logistic"
CUSTOM_TREE = """
from pathlib import Path

from sklearn.tree import DecisionTreeClassifier


class Tree(DecisionTreeClassifier):
    def fit(self, X, y, sample_weight=None):
        self.max_depth = int(Path(__file__).with_name("depth.csv").read_text()) + 0
        return super().fit(X, y, sample_weight)
"""


@dataclass(frozen=True)
class Sweep:
    repo: Repo
    output: str
    workspace_before: tuple

    @property
    def rows(self):
        """The experiment, max_depth and score in each row of the tree's ranking."""
        return re.findall(r"(?m)^(sweep-\w+) +(\d) +tree +([\d.]+)", self.output)


def list_pending_points(repo, *overrides):
    repository = Repository(repo.root)
    with repository.acquire_lock():
        return plan_sweep(repository, overrides).pending


def read_from_experiments(repo, path):
    """Return the text of a file in each experiment."""
    repository = Repository(repo.root)
    refs = [experiment.ref for experiment in list_experiments(repository)]
    return [git.run_git(repository, "show", f"{ref}:{path}") for ref in refs]


@pytest.fixture(scope="module")
def sweep(built_tiny, tmp_path_factory):
    """Three points, of which one fails, in a workspace with an uncommitted and unsynced edit."""
    repo = copy_repo(built_tiny, tmp_path_factory.mktemp("sweep") / "mes études")
    repo.edit(STUDY_FILE, "max_depth: 6", "max_depth: 6\n      min_samples_leaf: 3")
    (repo.root / ".dvc/config.local").write_text("[cache]\nshared = group\n")
    (repo.root / "custom/rows.txt").write_text("a,b")
    workspace_before = repo.changes(), repo.metrics()
    output = repo.fail("tabstudy", "sweep", ADD_LINEAR, f"{MAX_DEPTH}=5,-3,1")
    return Sweep(repo, output, workspace_before)


@pytest.fixture(scope="module")
def applied_template(sweep, tmp_path_factory):
    repo = copy_repo(sweep.repo, tmp_path_factory.mktemp("applied") / "repo")
    repo.run("dvc", "exp", "apply", sweep.rows[0][0])
    return repo


@pytest.fixture
def applied(applied_template, tmp_path):
    """A repository to change, in which the best point of `sweep` has been applied."""
    return copy_repo(applied_template, tmp_path / "repo")


@pytest.fixture(scope="module")
def swept_template(built_tiny, tmp_path_factory):
    repo = copy_repo(built_tiny, tmp_path_factory.mktemp("swept") / "repo")
    repo.edit(STUDY_FILE, "max_depth: 6", "max_depth: 6  # deep enough")
    repo.commit()
    repo.run("tabstudy", "sweep", f"{MAX_DEPTH}=2")
    return repo


@pytest.fixture
def swept(swept_template, tmp_path):
    """A repository to change, with one experiment whose max_depth is 2."""
    return copy_repo(swept_template, tmp_path / "mes études")


def test_workspace_is_unchanged(sweep):
    assert (sweep.repo.changes(), sweep.repo.metrics()) == sweep.workspace_before


def test_failed_point_is_reported(sweep):
    assert "1 of 3 points failed" in sweep.output
    assert f"{MAX_DEPTH}=-3" in sweep.output


def test_varied_model_is_ranked_best_first(sweep):
    (_, best_depth, best_loss), (_, worst_depth, worst_loss) = sweep.rows
    assert (best_depth, worst_depth) == ("1", "5")
    assert float(best_loss) < float(worst_loss)


def test_dvc_shows_points(sweep):
    assert sweep.rows[0][0] in sweep.repo.run("dvc", "exp", "show", "--csv")


def test_dvc_diffs_points(sweep):
    assert "max_depth" in sweep.repo.run("dvc", "exp", "diff", *(row[0] for row in sweep.rows))


def test_points_include_uncommitted_edit(sweep):
    locks = read_from_experiments(sweep.repo, "dvc.lock")
    assert ["min_samples_leaf: 3" in lock for lock in locks] == [True, True]


@pytest.mark.parametrize(("directory", "name"), [("custom", "rows.txt"), ("", "t.csv")])
def test_points_exclude_untracked_data(sweep, directory, name):
    listings = read_from_experiments(sweep.repo, directory)
    assert [name in listing.split() for listing in listings] == [False, False]


def test_shared_cache_stays_group_writable(sweep):
    directories = (sweep.repo.root / ".dvc/cache/runs").glob("*/*")
    newest = max(directories, key=lambda path: path.stat().st_mtime)
    assert newest.stat().st_mode & stat.S_IWGRP


def test_applied_point_passes_guard_and_needs_only_final_fit(applied):
    assert applied.repro() == {"finalize@t"}


def test_guard_rejects_conf_edit_under_applied_point(applied):
    applied.edit(STUDY_FILE, "min_samples_leaf: 3", "min_samples_leaf: 4")
    with pytest.raises(TabstudyError, match=r"params\.yaml is out of date"):
        reproduce_targets(Repository(applied.root), [guard.ADDRESS])


def test_applied_point_has_ranked_score(sweep, applied_template):
    assert applied_template.metrics()["t/tree"]["cv"]["log_loss"] == float(sweep.rows[0][2])


def test_applied_point_is_reproducible(applied):
    expected = applied.metrics()
    for stage in ("train@t-tree", "evaluate@t"):
        assert reproduce_targets(Repository(applied.root), [stage], forced_stage=stage) == [stage]
    assert applied.metrics() == expected


def test_saved_model_is_stale_after_apply(applied_template):
    with pytest.raises(ModelFormatError, match="older than its metrics"):
        locate_model(Repository(applied_template.root), "t", [])


def test_saved_model_is_stale_if_only_decision_changed(tiny):
    tiny.edit(STUDY_FILE, ", accuracy]", "]")  # no remaining metric depends on the decision
    tiny.run("tabstudy", "sync")
    reproduce_studies(Repository(tiny.root))
    tiny.run("tabstudy", "sweep", "++studies.t.decision.threshold=0.2")
    tiny.run("dvc", "exp", "apply", *tiny.experiments())
    assert "older than its metrics" in tiny.fail("tabstudy", "predict", "t", "t.csv")


def test_warning_is_shown_once_with_its_point(tiny):
    max_iter = "studies.t.models.linear.params.max_iter=1,1000"
    output = tiny.run("tabstudy", "sweep", ADD_LINEAR, max_iter)
    (name,) = re.findall(r'warning from "(sweep-\w+)": .*converge', output)
    assert re.search(rf"(?m)^{name} +1 ", output)


def test_thresholds_are_ranked_by_decision_metric(tiny):
    output = tiny.run("tabstudy", "sweep", "studies.t.decision.threshold=0.05,0.5")
    assert "cv accuracy" in output
    assert re.findall(r"(?m)^sweep-\w+ +([\d.]+)", output) == ["0.5", "0.05"]


def test_unchanged_point_is_not_offered_for_promotion(tiny):
    output = tiny.run("tabstudy", "sweep", f"{MAX_DEPTH}=6")
    assert "changes nothing" in output
    assert "promote" not in output


def test_metrics_do_not_leak_between_points(tiny):
    """One worker runs all the points, of which only some change the study `u`."""
    tiny.run("tabstudy", "add", "u", "t.csv", "--target", "y", "--lineup", "quick")
    reproduce_studies(Repository(tiny.root))
    grid = [f"{MAX_DEPTH}=1,2", "studies.u.split.seed=42,1"]
    tiny.run("tabstudy", "sweep", *grid, LOKY_MAX_CPU_COUNT="1")
    metrics_by_seed = {42: [], 1: []}
    files = [read_from_experiments(tiny, path) for path in ("params.yaml", "metrics/u/tree.json")]
    for params_text, metrics_text in zip(*files, strict=True):
        seed = parse_yaml(params_text, "params.yaml")["studies"]["u"]["split"]["seed"]
        metrics_by_seed[seed].append(metrics_text)
    workspace_metrics = (tiny.root / "metrics/u/tree.json").read_text().rstrip()
    assert metrics_by_seed[42] == [workspace_metrics] * 2
    assert metrics_by_seed[1][0] == metrics_by_seed[1][1] != workspace_metrics


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("models.tree.features=raw,rwa", '"rwa"'),
        ("models.tree.params={}", r"params=\{\} changes nothing"),
        ("models.tree={params:{}}", rf"params=\{{\}} changes nothing.*'~{MAX_DEPTH}'"),
        ("split.seed=range(1000000000)", "over the limit of 2,000"),
    ],
)
def test_invalid_override_is_rejected_before_any_run(tiny, override, message):
    with pytest.raises(TabstudyError, match=message):
        list_pending_points(tiny, f"studies.t.{override}")


def test_edited_imported_file_is_rejected(tiny):
    (file,) = (tiny.root / "data/local/t").iterdir()
    tiny.edit(file, "red", "blue")
    with pytest.raises(DataError, match="dvc commit"):
        list_pending_points(tiny, f"{MAX_DEPTH}=2")


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGKILL])
def test_stopped_sweep_resumes(tiny, signal_number):
    command = ["tabstudy", "sweep", f"{MAX_DEPTH}=range(1,5)"]
    process = tiny.start(*command, LOKY_MAX_CPU_COUNT="1")
    while not tiny.experiments():
        assert process.poll() is None
        time.sleep(0.05)
    (os.killpg if signal_number == signal.SIGINT else os.kill)(process.pid, signal_number)
    assert "Traceback" not in process.communicate(timeout=30)[0]  # returns once the workers end too
    assert process.returncode != 0
    finished_count = len(tiny.experiments())
    assert f"{finished_count} of 4 points are already done" in tiny.run(*command)
    assert len(tiny.experiments()) == 4
    assert tiny.changes() == ""


def test_finished_point_is_not_rerun(swept):
    points = list_pending_points(swept, f"{MAX_DEPTH}=2,3")
    assert [point.overrides for point in points] == [[f"{MAX_DEPTH}=3"]]


def test_point_is_pending_after_tabstudy_upgrade(swept, monkeypatch):
    monkeypatch.setattr(fingerprints, "compute_library_digest", lambda: "0" * 16)
    assert len(list_pending_points(swept, f"{MAX_DEPTH}=2")) == 1


def test_point_reruns_after_library_upgrade(swept, tmp_path):
    distribution = tmp_path / "site/scikit_learn-99.dist-info"
    distribution.mkdir(parents=True)
    (distribution / "METADATA").write_text("Name: scikit-learn\nVersion: 99\n")
    search_path = f"{distribution.parent}{os.pathsep}{ROOT}"
    output = swept.run("tabstudy", "sweep", f"{MAX_DEPTH}=2", PYTHONPATH=search_path)
    assert "already done" not in output
    locks = [parse_yaml(text, "dvc.lock") for text in read_from_experiments(swept, "dvc.lock")]
    before, after = (lock["stages"]["train@t-tree"]["deps"] for lock in locks)
    assert before != after


def test_point_reruns_after_custom_edit(tiny):
    def get_sweep_score():
        output = tiny.run("tabstudy", "sweep", "studies.t.models.tree.classifier=custom.trees.Tree")
        return re.search(r"(?m)^sweep-\w+ +\w+ +([\d.]+)", output)[1]

    (tiny.root / "custom/trees.py").write_text(CUSTOM_TREE)
    (tiny.root / "custom/depth.csv").write_text("1")
    original_score = get_sweep_score()
    tiny.edit("custom/depth.csv", "1", "4")  # git ignores this file
    score_after_data_edit = get_sweep_score()
    tiny.edit("custom/trees.py", "+ 0", "- 2")
    assert len({original_score, score_after_data_edit, get_sweep_score()}) == 3


@pytest.fixture(scope="module")
def promoted(swept_template, tmp_path_factory):
    repo = copy_repo(swept_template, tmp_path_factory.mktemp("promoted") / "mes études")
    repository = Repository(repo.root)
    with repository.acquire_lock():
        promote_experiment(repository, *repo.experiments())
    return repo


def test_promote_edits_one_line(promoted):
    diff = promoted.run("git", "diff", "--unified=0", "conf")
    assert re.findall(r"(?m)^[+-] .*", diff) == [
        "-      max_depth: 6  # deep enough",
        "+      max_depth: 2  # deep enough",
    ]


def test_promote_updates_metrics(promoted):
    assert "metrics/t/tree.json" in promoted.changes()


def test_nothing_runs_after_promote(promoted, tmp_path):
    repo = copy_repo(promoted, tmp_path / "repo")
    repo.commit()
    assert not list_executed_stages(repo.run("dvc", "exp", "run"))
    assert repo.changes() == ""


def test_promote_keeps_another_applied_point(sweep, applied):
    repository = Repository(applied.root)
    with repository.acquire_lock(), pytest.raises(ConfigError, match="applied experiment"):
        promote_experiment(repository, sweep.rows[1][0])


def test_promote_fetches_outputs_of_pulled_experiment(tiny, tmp_path):
    tiny.run("dvc", "remote", "add", "--default", "shared", tmp_path / "remote")
    tiny.commit()
    tiny.run("tabstudy", "sweep", ADD_LINEAR)
    (name,) = tiny.experiments()
    tiny.run("dvc", "push")
    tiny.run("git", "clone", ".", tmp_path / "clone")
    tiny.run("git", "clone", "--bare", ".", tmp_path / "hub")
    tiny.run("dvc", "exp", "push", tmp_path / "hub", name)
    clone = Repo(tmp_path / "clone")
    clone.run("dvc", "exp", "pull", "--no-cache", tmp_path / "hub", name)
    output = clone.run("tabstudy", "promote", name)
    assert "Running finalize@t" in output
    assert "Running train" not in output
    assert "ERROR" not in output
    assert "prediction" in clone.run("tabstudy", "predict", "t", tiny.root / "t.csv")
