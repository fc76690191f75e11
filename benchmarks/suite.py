"""Compare our default line-ups with AutoGluon on public tables. Keep the machine otherwise idle.

python -m benchmarks.suite            runs the `report` tables, and rewrites the docs' figures
python -m benchmarks.suite NAME...    runs only these tables or line-ups, and prints the figures
"""

import json
import os
import shutil
import sys
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error

import tabstudy
from benchmarks.peers import REPEATS_BY_BATCH_SIZE, SUITE, time_batches
from benchmarks.publishing import format_table, publish_section
from benchmarks.workspace import PROJECT_ROOT, Measurement, Workspace, open_new_repository
from tabstudy.core.errors import check_name

_PEER_VENV = Path(os.environ.get("AUTOGLUON_VENV", PROJECT_ROOT / ".venv/autogluon"))
_PEER_PYTHON = "python3.13"  # the latest that AutoGluon supports
_PRESETS = {"standard": "medium_quality", "thorough": "best_quality"}  # AutoGluon's, by line-up
_LATENCY_TABLE = "lending_club"


@dataclass(frozen=True)
class Result:
    error: float
    seconds: float
    latency_seconds: list[float]  # by batch size, for _LATENCY_TABLE only


type Results = dict[str, dict[str, Result]]  # by table, then by line-up or preset


def main(names: list[str]) -> None:
    for name in names:
        check_name("table or line-up", name, [*SUITE, *_PRESETS])
    table_names = [name for name in names if name in SUITE] or [
        name for name, entry in SUITE.items() if entry["use"] == "report"
    ]
    presets = {lineup: preset for lineup, preset in _PRESETS.items() if lineup in names} or _PRESETS
    results = _run_suite(table_names, presets)

    summary, details = _format_summary(results, presets), _format_details(results, presets)
    if names:
        print(summary, details, sep="\n")
        return
    publish_section("README.md", "suite", summary)
    publish_section("docs/performance.md", "suite", f"{summary}\n{details}")
    publish_section("docs/performance.md", "latency", _format_latencies(results[_LATENCY_TABLE]))


def _run_suite(table_names: list[str], presets: dict[str, str]) -> Results:
    results: Results = {}
    with open_new_repository() as workspace:
        directory = workspace.root.parent
        if not _PEER_VENV.exists():
            requirements = PROJECT_ROOT / "benchmarks/autogluon.txt"
            workspace.run_command(_PEER_PYTHON, "-m", "venv", _PEER_VENV)
            workspace.run_command(_PEER_VENV / "bin/pip", "install", "-r", requirements)
        _run_peer_script(directory, "split")
        for name in table_names:
            results[name] = {}
            for lineup, preset in presets.items():
                results[name][lineup] = _measure_tabstudy(workspace, directory, name, lineup)
                results[name][preset] = _measure_autogluon(directory, name, preset)
            print(name, results[name], flush=True)
    return results


def _measure_tabstudy(workspace: Workspace, directory: Path, name: str, lineup: str) -> Result:
    entry = SUITE[name]
    train_path, test_path = directory / f"{name}.train.csv", directory / f"{name}.test.csv"
    options = ["--target", entry["target"], "--task", entry["task"], "--lineup", lineup]
    with workspace.open_copy() as copy:
        seconds = copy.run_command("tabstudy", "add", "t", train_path, *options).seconds
        seconds += copy.run_command("dvc", "repro").seconds
        copy.run_command("tabstudy", "predict", "t", test_path, "-o", "scores.csv")
        latency_seconds = []
        if name == _LATENCY_TABLE:
            rows = pd.read_csv(test_path).drop(columns=entry["target"])
            with warnings.catch_warnings(action="ignore"):
                latency_seconds = time_batches(tabstudy.load(copy.root / "models/t"), rows)
        error = _compute_error(directory, name, copy.root / "scores.csv")
    return Result(error, seconds, latency_seconds)


def _measure_autogluon(directory: Path, name: str, preset: str) -> Result:
    seconds = _run_peer_script(directory, "fit", name, preset).seconds
    _run_peer_script(directory, "predict", name, preset)
    latency_seconds = []
    if name == _LATENCY_TABLE:
        lines = _run_peer_script(directory, "latency", name, preset).output.splitlines()
        latency_seconds = json.loads(next(line for line in reversed(lines) if line.startswith("[")))
    shutil.rmtree(directory / f"{name}.{preset}")
    error = _compute_error(directory, name, directory / f"{name}.{preset}.csv")
    return Result(error, seconds, latency_seconds)


def _run_peer_script(directory: Path, action: str, *arguments: str) -> Measurement:
    command = [_PEER_VENV / "bin/python", PROJECT_ROOT / "benchmarks/peers.py"]
    return Workspace(directory).run_command(*command, action, directory, *arguments)


def _compute_error(directory: Path, name: str, scores_path: Path) -> float:
    """Return 1 - ROC AUC for two classes, log loss for more, and RMSE for regression."""
    test = pd.read_csv(directory / f"{name}.test.csv", dtype=str, keep_default_na=False)
    truth, scores = test[SUITE[name]["target"]], pd.read_csv(scores_path)
    if SUITE[name]["task"] == "regression":
        return float(root_mean_squared_error(truth.astype(float), scores["prediction"]))
    labels = sorted(truth.unique())
    probabilities = scores[[f"probability_{label}" for label in labels]].to_numpy()
    if len(labels) == 2:
        return float(1 - roc_auc_score(truth, probabilities[:, 1]))
    return float(log_loss(truth, probabilities / probabilities.sum(axis=1, keepdims=True)))


def _format_summary(results: Results, presets: dict[str, str]) -> str:
    rows = []
    for lineup, preset in presets.items():
        pairs = [(by_system[lineup], by_system[preset]) for by_system in results.values()]
        error_ratios = np.array([ours.error / theirs.error for ours, theirs in pairs])
        our_seconds = sum(ours.seconds for ours, _ in pairs)
        their_seconds = sum(theirs.seconds for _, theirs in pairs)
        speed_up = their_seconds / our_seconds
        median_speed_up = np.median([theirs.seconds / ours.seconds for ours, theirs in pairs])
        rows.append(
            [
                f"`{lineup}`",
                f"`{preset}`",
                f"{(error_ratios < 1).sum()} to {(error_ratios >= 1).sum()}",
                f"**{np.exp(np.log(error_ratios).mean()):.4f}x**",
                f"{our_seconds:.0f} s to {their_seconds:.0f} s",
                f"**{speed_up:.2f}x**; {median_speed_up:.1f}x on the median table",
            ]
        )
    columns = ["line-up", "AutoGluon", "wins to losses", "error ratio", "time", "speed-up"]
    return format_table(columns, rows)


def _format_details(results: Results, presets: dict[str, str]) -> str:
    columns = ["table"]
    for lineup, preset in presets.items():
        columns += [f"`{lineup}`", f"`{preset}`", "ratio"]
    rows = []
    for name, by_system in results.items():
        row = [name]
        for lineup, preset in presets.items():
            ours, theirs = by_system[lineup], by_system[preset]
            ratio = ours.error / theirs.error
            row += [f"{result.error:.5g} in {result.seconds:.0f} s" for result in (ours, theirs)]
            row.append(f"{ratio:.3f}" if ratio < 1 else f"**{ratio:.3f}, lost**")
        rows.append(row)
    return format_table(columns, rows)


def _format_latencies(by_system: dict[str, Result]) -> str:
    rows = []
    for index, batch_size in enumerate(REPEATS_BY_BATCH_SIZE):
        our_seconds = by_system["standard"].latency_seconds[index]
        row = [f"{batch_size:,}", f"{1000 * our_seconds:,.1f} ms"]
        for preset in _PRESETS.values():
            seconds = by_system[preset].latency_seconds[index]
            row.append(f"{1000 * seconds:,.1f} ms, **{seconds / our_seconds:.1f}x** ours")
        rows.append(row)
    return format_table(["rows", "`standard`", *(f"`{name}`" for name in _PRESETS.values())], rows)


if __name__ == "__main__":
    main(sys.argv[1:])
