"""`tabstudy monitor --against`, which needs the saved model of another revision."""

import json

import pytest

from tests.support import generate_frame

pytestmark = pytest.mark.long


def run_monitor(repo, revision):
    generate_frame(seed=1).to_csv(repo.root / "new.csv", index=False)
    return repo.run("tabstudy", "monitor", "t", "new.csv", "--against", revision)


def test_cached_model_is_not_rebuilt(tiny):
    output = run_monitor(tiny, "main")
    assert "### Against `main`" in output
    assert "Rebuilding" not in output


def test_sweep_point_gets_final_fit(tiny):
    """The point's dvc.lock records the baseline's model, whose scores are almost the same."""
    tiny.run("tabstudy", "sweep", "++studies.t.models.tree.params.class_weight={p:1,q:1.005}")
    (name,) = tiny.experiments()
    commit = tiny.run("git", "rev-parse", "--glob=refs/exps/*").strip()
    point_metrics = json.loads(tiny.run("git", "show", f"{commit}:metrics/t/champion.json"))
    baseline_metrics = tiny.metrics()["t/champion"]
    assert point_metrics != baseline_metrics
    for split in ("cv", "test"):
        assert point_metrics[split] == pytest.approx(baseline_metrics[split], abs=0.002)

    output = run_monitor(tiny, name)
    assert f"Rebuilding t of {name}" in output
    assert "**unchanged**" in output.partition(f"### Against `{name}`")[2]
