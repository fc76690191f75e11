"""Small tables, models and scratch repositories for the tests."""

import atexit
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from tabstudy.core import filesystem, paths
from tabstudy.core.dataset import Dataset
from tabstudy.core.predictions import Predictions
from tabstudy.core.runs import Recipe, Run
from tabstudy.core.settings import Model, Study
from tabstudy.core.summary import Summary
from tabstudy.core.table import Table
from tabstudy.core.yaml_files import read_yaml
from tabstudy.evaluation.entries import Evaluation, evaluate_study
from tabstudy.io.sheets import Sheet
from tabstudy.modeling.search import tune_hyperparameters
from tabstudy.modeling.training import train_model
from tabstudy.parsing.datasets import clean_sheets
from tabstudy.preparation.tables import prepare_table
from tabstudy.serving import final_model

_SCRATCH = tempfile.TemporaryDirectory()
atexit.register(_SCRATCH.cleanup)
ROOT = Path(__file__).parents[1]
ENVIRONMENT = {
    **{k: v for k, v in os.environ.items() if not k.startswith(("GIT_", "TABSTUDY_", "PYTHON"))},
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    "PYTHONPATH": str(ROOT),  # so that commands run this checkout's library
    "OPENBLAS_NUM_THREADS": "1",  # its idle threads spin in each of hundreds of processes
    # No git identity, as on a new machine.
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_COUNT": "1",
    "GIT_CONFIG_KEY_0": "user.useConfigOnly",
    "GIT_CONFIG_VALUE_0": "true",
}
# Runs a module, and is killed at an audit event on a path that ends as given.
KILLED = """
import os, runpy, sys
fatal, ending, *sys.argv = sys.argv[1:]
def watch(event, arguments):
    if event == fatal and any(str(path).endswith(ending) for path in arguments):
        os.kill(os.getpid(), 9)
sys.addaudithook(watch)
runpy.run_module(sys.argv[0], run_name="__main__")
"""


def make_model_config(name, **params):
    settings = read_yaml(ROOT / "conf/model" / f"{name}.yaml")
    return Model.model_validate(settings | {"params": settings["params"] | params})


def make_recipe(name, steps=None, early_stopping=None, search=None, **params):
    update = {"early_stopping": early_stopping, "search": search}
    settings = make_model_config(name, **params).model_dump() | {
        k: v for k, v in update.items() if v
    }
    return Recipe(model=settings, steps=steps or {})


def evaluate_frame(frame, ids=(), **settings):
    """Train and evaluate a study of a frame in this process."""
    study, (table, summary) = (
        make_study_config(frame, **settings),
        prepare_frame(frame, ids, **settings),
    )
    folder = Path(tempfile.mkdtemp(dir=_SCRATCH.name))
    for name in study.models:
        tuned, candidates = tune_hyperparameters(
            table.train, Recipe.from_study(study, name), study.task
        )
        (folder / name).mkdir()
        train_model(table, tuned).save(folder / name, candidates)
    runs = {name: Run.load(folder / name) for name in study.models}
    raw = {name: Predictions.load(folder / name / paths.PREDICTIONS) for name in runs}
    return Evaluated(study, table, summary, evaluate_study(study, table, runs, raw), folder)


@dataclass(frozen=True)
class Evaluated:
    study: Study
    table: Table
    summary: Summary
    result: Evaluation
    runs: Path

    def saved(self, name=None):
        """The folder of an entry's saved model, fitted on all rows."""
        name = name or self.result.champion
        entry, folder = self.result.entries[name], Path(tempfile.mkdtemp(dir=_SCRATCH.name))
        predictor, predictions = (
            final_model.refit_predictor(entry, self.table),
            self.result.scored[name].predictions,
        )
        final_model.save_model(
            folder, "t", entry, predictor, self.table, self.table, predictions, self.summary, Path()
        )
        return folder


def make_dataset_config(frame, ids=()):
    types = {n: "number" if c.dtype.kind in "fi" else "category" for n, c in frame.items()}
    columns = types | dict.fromkeys(ids, "id")
    return Dataset.model_validate(
        {"source": "local", "files": {"train": "t.csv"}, "columns": columns}
    )


def make_study_config(frame, **settings):
    classes = [] if frame["y"].dtype.kind in "fi" else sorted(frame["y"].dropna().unique())
    defaults = {"dataset": "t", "target": "y", "classes": classes, "features": {"raw": {}}}
    defaults |= {
        "metrics": ["accuracy" if classes else "r2"],
        "models": {"tree": make_model_config("tree")},
    }
    return Study.model_validate(defaults | settings)


def prepare_frame(frame, ids=(), **settings):
    """The table and summary of a frame whose target is `y`."""
    dataset = make_dataset_config(frame, ids)
    cleaned = clean_sheets("t", dataset, {"train": Sheet("t.csv", frame)})
    return prepare_table(cleaned, dataset, make_study_config(frame, **settings))


def generate_frame(classes=2, rows=400, seed=0):
    """Two numbers and a category that bear on `y`, with gaps. No classes makes `y` a number."""
    random = np.random.RandomState(seed)
    frame = pd.DataFrame({"a": random.randn(rows), "b": random.rand(rows) * 10})
    frame["kind"] = random.choice(["red", "green", "blue"], rows)
    signal = 2 * frame["a"] + (frame["kind"] == "red") + random.randn(rows)
    frame["y"] = (
        pd.qcut(signal, classes, list("pqrstu")[:classes]).astype("str") if classes else signal
    )
    frame.loc[::17, ["b", "kind"]] = np.nan
    return frame


@dataclass(frozen=True)
class Repo:
    root: Path

    def start(self, *command, cwd=".", **environment):
        return subprocess.Popen(
            [str(word) for word in command],
            cwd=self.root / cwd,
            env=ENVIRONMENT | environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )

    def attempt(self, *command, **options):
        process = self.start(*command, **options)
        output = process.communicate(timeout=280)[0]
        return process.returncode, output

    def run(self, *command, **options):
        status, output = self.attempt(*command, **options)
        assert status == 0, output
        return output

    def fail(self, *command, **options):
        status, output = self.attempt(*command, **options)
        assert status != 0, output
        assert "Traceback" not in output, output
        return output

    def kill(self, ending, *command, at="os.rename"):
        status, output = self.attempt("python", "-c", KILLED, at, ending, *command)
        assert status == -signal.SIGKILL, output

    def repro(self, *arguments):
        """The stages that `dvc repro` runs, besides the check of the settings."""
        return list_executed_stages(self.run("dvc", "repro", *arguments))

    def refresh(self):
        """Bring the results up to date in one process, which is quicker than `repro`."""
        self.run("tabstudy", "repro", "--no-report")

    def edit(self, path, old, new):
        text = (self.root / path).read_text()
        assert old in text
        (self.root / path).write_text(text.replace(old, new, 1))

    def commit(self):
        self.run("git", "add", "--all")
        self.run(
            "git", "-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-m", "x"
        )

    def changes(self):
        return self.run("git", "status", "--porcelain")

    def metrics(self):
        files = (self.root / "metrics").glob("[!.]*/*.json")
        return {f"{file.parent.name}/{file.stem}": filesystem.read_json(file) for file in files}

    def experiments(self):
        refs = self.run("git", "for-each-ref", "--format=%(refname)", "refs/exps/??/*/*")
        return [ref.rpartition("/")[2] for ref in refs.split()]


def list_executed_stages(output):
    return set(re.findall(r"Running stage '(.*)':", output)) - {
        "check",
        "stages/dvc.yaml:check",
        "reports/dvc.yaml:index",
    }


def copy_project(target):
    """Copy the files of the project that a study repository has too, without any results."""
    listed = (
        Repo(ROOT).run("git", "ls-files", "--cached", "--others", "--exclude-standard").split("\n")
    )
    for name in listed:
        is_result = name.startswith(("metrics/", "data/local/")) or name.endswith("dvc.lock")
        is_library = name.startswith(("tabstudy/", "tests/", "docs/", "benchmarks/"))
        if (ROOT / name).is_file() and not (is_result or is_library):
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, target / name)
    return Repo(target)
