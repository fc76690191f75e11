"""Time prediction, the bootstrap and each command, in a clone whose examples have been run."""

import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import accuracy_score, log_loss, roc_auc_score

from benchmarks.publishing import format_table
from benchmarks.workspace import Workspace
from tabstudy.core import paths
from tabstudy.core.task import Task
from tabstudy.evaluation.bootstrap import DRAW_COUNT, estimate_scores
from tabstudy.evaluation.metrics import build_metrics
from tabstudy.evaluation.sampling_design import SamplingDesign
from tabstudy.evaluation.scoring import ScoredPredictions

_REPEAT_COUNT = 3
_COPY_COUNT = 20  # of credit's 50,000 test rows
# Prints the seconds to read a CSV, call the booster on precomputed features, and write a CSV.
_BARE_PREDICTION_SCRIPT = """
import sys, time, numpy, pandas, tabstudy
from pathlib import Path
from tabstudy.core.table import Table
single = tabstudy.load("models/credit").predictor
features = Table.load(Path("data/prepared/credit/table.parquet")).features
matrix = single.features.transform(features.iloc[numpy.arange(1_000_000) % len(features)])
booster = single.estimator.model.set_params(n_jobs=2)
start = time.perf_counter()
raw = pandas.read_csv(sys.argv[1], low_memory=False)
scores = pandas.DataFrame(booster.predict_proba(matrix)).round(6)
scores = scores.assign(ID=raw["ID"], prediction=scores.to_numpy().argmax(axis=1))
scores.to_csv(sys.argv[2], index=False)
print(time.perf_counter() - start)
"""
_XGBOOST_OPTIONS = ["-S", "studies.credit.champion=xgboost", "-S", "studies.credit.calibrate=false"]
_DEPTH_KEY = "studies.adult.models.tree.params.max_depth"
_COMMANDS = (
    "tabstudy --help",
    "tabstudy leaderboard",
    "tabstudy sync",
    "dvc repro",
    f"tabstudy sweep {_DEPTH_KEY}=3",
    f"dvc exp run --name deep -S {_DEPTH_KEY}=7",
    "tabstudy promote deep",
    "tabstudy review",
    "tabstudy predict credit one.csv",
    "tabstudy predict credit DATA/credit/test.csv --history DATA/credit/train.csv",
    "tabstudy predict credit one.csv --explain 3",
    "tabstudy predict savings DATA/savings/data.csv --interval 0.9 --explain 3",
    "tabstudy monitor credit DATA/credit/test.csv",
    "tabstudy import credit DATA/credit/train.csv",
    "tabstudy add raw DATA/credit/train.csv --target Credit_Score",
    "tabstudy remove raw",
    "tabstudy init ../new",
    "tabstudy repair",
)


def measure_prediction(clone: Workspace, data_directory: Path) -> str:
    """Return a table of `tabstudy predict` on a million rows, beside the bare work."""
    raw = pd.read_csv(data_directory / "credit/test.csv", dtype=str, keep_default_na=False)
    copies = [
        raw.assign(ID=raw["ID"] + f"-{index}", Customer_ID=raw["Customer_ID"] + f"-{index}")
        for index in range(_COPY_COUNT)
    ]
    runs = []
    with clone.open_copy() as copy:
        input_path, output_path = copy.root.parent / "input.csv", copy.root.parent / "output.csv"
        pd.concat(copies).to_csv(input_path, index=False)
        copy.run_command("dvc", "exp", "run", *_XGBOOST_OPTIONS)
        for _ in range(_REPEAT_COUNT):
            ours = copy.run_command("tabstudy", "predict", "credit", input_path, "-o", output_path)
            bare = copy.run_command(
                "python", "-c", _BARE_PREDICTION_SCRIPT, input_path, output_path
            )
            runs.append([ours.seconds, ours.peak_megabytes, float(bare.output.split()[-1])])
    seconds, peak_megabytes, bare_seconds = np.median(runs, axis=0)
    row = [
        f"{seconds:.1f} s, {peak_megabytes:,.0f} MB",
        f"{bare_seconds:.1f} s",
        f"**{seconds / bare_seconds:.2f}x**",
    ]
    return format_table(
        ["`tabstudy predict`, whole process", "the bare work, without start-up", "ratio"], [row]
    )


def measure_commands(clone: Workspace, data_directory: Path) -> str:
    """Return a table of the time of each of _COMMANDS, run in order."""
    with clone.open_copy() as copy:
        first_row = pd.read_csv(data_directory / "credit/test.csv", nrows=1)
        first_row.to_csv(copy.root / "one.csv", index=False)
        (copy.root / "DATA").symlink_to(data_directory)
        rows = [
            [f"`{command}`", f"{copy.run_command(*command.split()).seconds:.2f} s"]
            for command in _COMMANDS
        ]
    return format_table(["command", "time"], rows)


def measure_bootstrap(clone: Workspace, data_directory: Path) -> str:
    """Return a table of our bootstrap on Adult's test rows, beside a loop over scikit-learn."""
    test = ScoredPredictions.load(clone.root / paths.EVALUATED / "adult/lightgbm").test
    available_metrics = build_metrics(Task(["no", "yes"]))
    metrics = {name: available_metrics[name] for name in ("roc_auc", "accuracy", "log_loss")}
    row_count = len(test.truth)
    design = SamplingDesign(np.arange(row_count))

    start = time.perf_counter()
    estimate_scores({"": test}, metrics, design, max_scores=test.scores.size)
    seconds = time.perf_counter() - start

    random, start = np.random.default_rng(0), time.perf_counter()
    for _ in range(DRAW_COUNT):
        indices = random.integers(row_count, size=row_count)
        truth, scores = test.truth[indices], test.scores[indices, 1]
        roc_auc_score(truth, scores)
        accuracy_score(truth, scores > 0.5)
        log_loss(truth, scores)
    loop_seconds = time.perf_counter() - start
    return format_table(
        ["ours", "a loop over scikit-learn", "speed-up"],
        [[f"{seconds:.2f} s", f"{loop_seconds:.1f} s", f"**{loop_seconds / seconds:.0f}x**"]],
    )
