"""What the `dvc` command reruns and shows, and what stops it."""

import json
import re
import shlex
from types import SimpleNamespace

import pandas as pd
import pytest

import tabstudy
from tabstudy.core.errors import TabstudyError
from tabstudy.core.yaml_files import read_yaml
from tests.pipeline.repositories import (
    STUDY_FILE,
    add_tiny_study,
    append_text,
    copy_repo,
    reproduce_repo,
    set_max_depth,
    sync_repo,
)
from tests.support import ROOT, Repo, generate_frame, list_executed_stages

pytestmark = pytest.mark.long

DEPTH_KEY = "studies.t.models.tree.params.max_depth"


def read_params_diff(repo):
    return json.loads(repo.run("dvc", "params", "diff", "--json"))


def test_second_repro_runs_nothing(tiny):
    assert tiny.repro() == set()
    assert tiny.changes() == ""


def test_guard_rewrites_no_tracked_file(tiny):
    set_max_depth(tiny, 3)
    sync_repo(tiny)
    tiny.commit()
    tiny.run("git", "clean", "-dfx", "data/fingerprints", "data/checked", ".dvc/tmp")
    tracked_paths = [tiny.root / name for name in tiny.run("git", "ls-files").splitlines()]
    expected = {path: path.stat().st_mtime_ns for path in tracked_paths}
    tiny.run("python", "-m", "stages", "check")
    assert (tiny.root / "data/fingerprints/train/t-tree.json").exists()
    assert {path: path.stat().st_mtime_ns for path in tracked_paths} == expected
    assert tiny.changes() == ""


@pytest.mark.parametrize(
    ("old", "new"), [("max_depth: 6", "max_depth: 3"), ("      tree:\n", "      renamed:\n")]
)
def test_guard_rejects_edit_of_params(tiny, old, new):
    tiny.edit("params.yaml", old, new)
    assert "out of date" in tiny.fail("dvc", "repro")


def test_library_upgrade_reruns_its_stages(tiny, tmp_path):
    (tmp_path / "skops-99.dist-info").mkdir()
    (tmp_path / "skops-99.dist-info/METADATA").write_text("Name: skops\nVersion: 99\n")
    executed = list_executed_stages(tiny.run("dvc", "repro", PYTHONPATH=f"{tmp_path}:{ROOT}"))
    assert "train@t-tree" in executed
    assert "prepare@t" not in executed


class TestHyperparameterEdit:
    """An edit to one model of one study, then `sync`, then `dvc repro` in two steps."""

    @pytest.fixture(scope="class")
    @classmethod
    def edit(cls, built, tmp_path_factory):
        repo = copy_repo(built, tmp_path_factory.mktemp("edit"))
        repo.edit("conf/study/adult.yaml", "max_depth: 6", "max_depth: 3")
        unsynced_output = repo.fail("dvc", "repro", "evaluate@credit")
        repo.run("tabstudy", "sync", cwd="conf/study")
        return SimpleNamespace(
            unsynced_output=unsynced_output,
            leaderboard=repo.run("tabstudy", "leaderboard", "adult"),
            params_diff=read_params_diff(repo),
            dvc_status=repo.run("dvc", "status"),
            first_stages=repo.repro("train@adult-tree"),
            final_output=repo.run("dvc", "repro"),
            metrics=repo.metrics(),
        )

    def test_guard_requires_sync(self, edit):
        assert "tabstudy sync" in edit.unsynced_output

    def test_leaderboard_reports_stale_results(self, edit):
        assert "no results for its current settings" in edit.leaderboard

    def test_params_diff_has_one_key(self, edit):
        expected = {"studies.adult.models.tree.params.max_depth": {"old": 6, "new": 3, "diff": -3}}
        assert edit.params_diff == {"params.yaml": expected}

    def test_dvc_status_names_stage(self, edit):
        assert "train@adult-tree" in edit.dvc_status

    def test_only_its_stages_rerun(self, edit):
        assert edit.first_stages == {"train@adult-tree"}
        assert list_executed_stages(edit.final_output) == {"evaluate@adult", "finalize@adult"}
        assert "warning" not in edit.final_output.lower()

    def test_only_its_metrics_change(self, edit, built):
        changed = {name for name, old in built.metrics().items() if old != edit.metrics[name]}
        assert changed - {"adult/blend"} == {"adult/tree", "adult/champion"}


class TestDecisionExperiment:
    @pytest.fixture(scope="class")
    @classmethod
    def experiment(cls, built_tiny, tmp_path_factory):
        repo = copy_repo(built_tiny, tmp_path_factory.mktemp("decision"))
        output = repo.run("dvc", "exp", "run", "-S", "+studies.t.decision.weights.p=9")
        return SimpleNamespace(repo=repo, stages=list_executed_stages(output))

    def test_no_model_is_retrained(self, experiment):
        assert experiment.stages == {"evaluate@t", "finalize@t"}

    def test_metrics_follow_decision(self, experiment, built_tiny):
        before, after = (r.metrics()["t/tree"]["cv"] for r in (built_tiny, experiment.repo))
        assert after["accuracy"] < before["accuracy"]

    def test_saved_model_follows_decision(self, experiment, built_tiny):
        rows = pd.read_csv(built_tiny.root / "t.csv")
        before, after = (
            (tabstudy.load(repo.root / "models/t").predict(rows) == "p").mean()
            for repo in (built_tiny, experiment.repo)
        )
        assert after > before + 0.05

    @pytest.mark.parametrize("command", ["sync", "import t t.csv"])
    def test_command_keeps_experiment(self, experiment, tmp_path, command):
        repo = copy_repo(experiment.repo, tmp_path)
        set_max_depth(repo, 3)
        assert "decision.weights.p" in repo.fail("tabstudy", *command.split())
        assert read_yaml(repo.root / "params.yaml")["studies"]["t"]["decision"]["weights"]


class TestAppliedExperiment:
    @pytest.fixture(scope="class")
    @classmethod
    def applied(cls, built_tiny, tmp_path_factory):
        repo = copy_repo(built_tiny, tmp_path_factory.mktemp("applied"))
        repo.run("dvc", "exp", "run", "--name", "shallow", "-S", f"{DEPTH_KEY}=2")
        return repo

    def test_params_diff_has_one_key(self, applied):
        expected = {DEPTH_KEY: {"old": 6, "new": 2, "diff": -4}}
        assert read_params_diff(applied) == {"params.yaml": expected}

    def test_guard_passes(self, applied):
        assert applied.repro() == set()

    def test_status_names_experiment(self, applied):
        assert applied.run("tabstudy", "status") == "t: up to date, with an applied experiment\n"

    def test_guard_passes_after_apply(self, applied, tmp_path):
        repo = copy_repo(applied, tmp_path)
        repo.run("git", "reset", "--hard")
        repo.run("dvc", "exp", "apply", "shallow")
        assert repo.repro() == set()
        assert repo.metrics() == applied.metrics()

    def test_guard_rejects_later_edit(self, applied, tmp_path):
        repo = copy_repo(applied, tmp_path)
        append_text(repo, STUDY_FILE, "      min_samples_leaf: 5\n")
        with pytest.raises(TabstudyError, match="tabstudy sync"):
            reproduce_repo(repo)


def test_metrics_return_after_model_swap(tiny):
    expected = tiny.metrics()
    added, removed = "+model@studies.t.models.bayes=naive_bayes", "~studies.t.models.tree"
    tiny.run("dvc", "exp", "run", "-S", added, "-S", removed)
    assert tiny.metrics()["t/champion"]["model"] == "bayes"
    assert "t/tree" not in tiny.metrics()
    sync_repo(tiny, force=True)
    tiny.repro()
    assert tiny.metrics() == expected
    assert [path.name for path in (tiny.root / "data/runs/t").iterdir()] == ["tree"]


def test_queued_grid_uses_imported_files(built_tiny, tmp_path):
    repo = copy_repo(built_tiny, tmp_path)  # not `tiny`: DVC's queue fails on accents
    generate_frame(rows=600, seed=5).to_csv(tmp_path / "my copy.csv", index=False)
    repo.run("tabstudy", "import", "t", tmp_path / "my copy.csv")
    repo.commit()
    assert str(tmp_path) not in repo.run("git", "show")
    repo.run("dvc", "exp", "run", "--queue", "-S", f"{DEPTH_KEY}=1,5")
    repo.run("dvc", "exp", "run", "--run-all")
    refs = repo.run("git", "for-each-ref", "--format=%(refname)", "refs/exps/??/*/*").split()
    champions = {repo.run("git", "show", f"{ref}:metrics/t/champion.json") for ref in refs}
    assert len(champions) == 2
    assert all('"local"' in champion and '"test": 120' in champion for champion in champions)
    repo.run("dvc", "exp", "apply", repo.experiments()[0])
    assert repo.repro() == set()


class TestClone:
    """A clone of a classification study `t` and a regression study `amount`, after `dvc pull`."""

    @pytest.fixture(scope="class")
    @classmethod
    def clone(cls, built_tiny, tmp_path_factory):
        directory = tmp_path_factory.mktemp("clone")
        repo = copy_repo(built_tiny, directory)
        add_tiny_study(repo, "amount", class_count=0)
        reproduce_repo(repo)
        repo.run("dvc", "remote", "add", "--default", "shared", directory / "remote")
        repo.commit()
        repo.run("dvc", "push")
        repo.run("git", "clone", ".", directory / "clone")
        clone = Repo(directory / "clone")
        clone.run("dvc", "pull")
        return clone

    def test_nothing_reruns(self, clone):
        assert clone.repro() == set()
        assert clone.changes() == ""

    def test_plots_match_task(self, clone):
        plots = json.loads(clone.run("dvc", "plots", "show", "--json"))["data"]
        expected = [
            "t/roc",
            "t/precision_recall",
            "t/calibration",
            "t/confusion",
            "amount/residuals",
        ]
        assert set(plots) == {f"data/plots/{name}/champion.csv" for name in expected}
        for path, (plot,) in plots.items():
            rows = plot["content"]["data"]["values"]
            chart_names = [c["transform"][0]["filter"]["equal"] for c in plot["content"]["vconcat"]]
            assert {row["plot"] for row in rows} == {path.split("/")[3]} <= set(chart_names)

    def test_plots_diff_has_no_warning(self, clone):
        assert "WARNING" not in clone.run("dvc", "plots", "diff", "HEAD~1")
        assert "data/plots/t/roc/champion.csv" in (clone.root / "dvc_plots/index.html").read_text()


def test_readme_commands(repo):
    generate_frame().rename(columns={"y": "churned"}).to_csv(
        repo.root / "customers.csv", index=False
    )
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    commands = [shlex.split(line, comments=True) for block in blocks for line in block.splitlines()]
    output = "".join(repo.run(*command) for command in commands)
    assert "`studies.adult.models.tree.params.min_samples_leaf` | `20` | `50`" in output
    assert repo.metrics()["churn/champion"]["test"]["roc_auc"] > 0.8
    assert len((repo.root / "predictions.csv").read_text().splitlines()) == 401
