"""The Dask executor, against a real scheduler and worker processes on loopback."""

import json
import os
import signal
import socket
import time
from contextlib import contextmanager

import numpy as np
import pytest

from tabstudy.core import custom
from tabstudy.core.errors import TabstudyError
from tabstudy.core.library import compute_library_digest
from tabstudy.modeling import dask_executor
from tabstudy.modeling.dask_executor import DaskExecutor, create_executor
from tabstudy.modeling.executors import LocalExecutor
from tabstudy.modeling.training import train_model
from tests.support import ROOT, Repo, generate_frame, make_recipe, prepare_frame

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
OVERRIDES = [
    "model@studies.credit.models.tree=forest",
    "studies.credit.models.tree.params.n_estimators=30",
    "+studies.credit.models.tree.search={space:{max_depth:[3,6]}}",
]


SCALED_STEP_SOURCE = """
class Scaled:
    def fit(self, *_): return self
    def transform(self, x):
        from importlib.resources import files
        return x * float((files("custom") / "factor.txt").read_text())
"""


@contextmanager
def start_cluster(repo, scheduler_file, worker_count):
    """Start a scheduler and workers in `repo`, and yield a client and the scheduler's address."""
    from distributed import Client

    scheduler = ["dask", "scheduler", "--port", "0", "--scheduler-file", scheduler_file, *LOOPBACK]
    worker = ["dask", "worker", "--scheduler-file", scheduler_file, "--nthreads", "1", "--no-nanny"]
    commands = [scheduler, *[[*worker, *LOOPBACK]] * worker_count]
    processes = [repo.start(*command, PYTHONPATH=str(repo.root)) for command in commands]
    try:
        with Client(scheduler_file=str(scheduler_file), timeout=60) as client:
            client.wait_for_workers(worker_count, timeout=60)
            yield client, json.loads(scheduler_file.read_text())["address"]
    finally:
        for process in processes:
            process.kill()
            process.communicate()


def list_busy_workers(client):
    processing = client.processing().items()
    return [worker for worker, keys in processing if any("run_task" in key for key in keys)]


@pytest.mark.long
def test_cluster_matches_local_after_worker_loss(repo, tmp_path):
    with start_cluster(repo, tmp_path / "scheduler.json", worker_count=2) as (client, address):
        pids = client.run(os.getpid)
        sweep = repo.start("tabstudy", "sweep", *OVERRIDES, TABSTUDY_SCHEDULER=address)
        while not (busy := list_busy_workers(client)):
            assert sweep.poll() is None, sweep.communicate()[0]
            time.sleep(0.02)
        os.kill(pids[busy[0]], signal.SIGKILL)
        output = sweep.communicate(timeout=120)[0]
        assert sweep.returncode == 0, output
        repo.run("dvc", "exp", "apply", *repo.experiments())
        task_count = client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)
        assert "finalize@credit" in repo.run("dvc", "repro", TABSTUDY_SCHEDULER=address)
        assert client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks) > task_count
    run = repo.root / "data/runs/credit/tree/run.json"
    on_cluster = repo.metrics(), run.read_text()  # run.json has the saved model's checksum
    assert len(repo.repro("--force", "--single-item", "train@credit-tree", "evaluate@credit")) == 2
    assert (repo.metrics(), run.read_text()) == on_cluster


@pytest.fixture(scope="module")
def shared_cluster(tmp_path_factory):
    scheduler_file = tmp_path_factory.mktemp("cluster") / "scheduler.json"
    with start_cluster(Repo(ROOT), scheduler_file, 1) as cluster:
        yield cluster


def train_with_custom_step(root, factor, executor):
    """Write a step to `root`/custom that multiplies by `factor`, and return a model's scores."""
    custom.write_files(
        {"custom/factor.txt": factor, "custom/steps.py": SCALED_STEP_SOURCE.encode()}, root
    )
    settings = make_recipe("xgboost", {"scale": {"kind": "custom.steps.Scaled"}}, n_estimators=5)
    with custom.activate_package(root):
        return train_model(
            prepare_frame(generate_frame())[0], settings, executor
        ).predictions.scores


@pytest.mark.long
def test_worker_gets_current_custom_files(shared_cluster, tmp_path):
    executors = LocalExecutor(), DaskExecutor(shared_cluster[1], tmp_path)
    local, remote = (
        [train_with_custom_step(tmp_path, factor, executor) for factor in (b"1", b"0")]
        for executor in executors
    )
    np.testing.assert_array_equal(remote, local)
    assert (local[0] != local[1]).any()


@pytest.mark.long
def test_version_mismatch_is_rejected(shared_cluster, tmp_path, monkeypatch):
    monkeypatch.setattr("xgboost.__version__", "2.1.0")
    with pytest.raises(TabstudyError, match="A Dask worker has xgboost .* this machine has 2.1.0"):
        train_with_custom_step(tmp_path, b"1", DaskExecutor(shared_cluster[1], tmp_path))


@pytest.mark.long
def test_thread_count_is_the_clusters(shared_cluster, tmp_path):
    assert DaskExecutor(shared_cluster[1], tmp_path).count_threads() == 1


@pytest.mark.long
def test_losing_last_worker_raises(tmp_path, monkeypatch):
    monkeypatch.setattr(dask_executor, "_RESTART_TIMEOUT_SECONDS", 1)
    with start_cluster(Repo(ROOT), tmp_path / "scheduler.json", 1) as (client, address):
        (pid,) = client.run(os.getpid).values()
        with (
            DaskExecutor(address, tmp_path).open_workers(os.kill, pid, []) as send_signals,
            pytest.raises(TabstudyError, match="last worker"),
        ):
            list(send_signals([signal.SIGKILL]))


def test_default_executor_is_local(tmp_path, monkeypatch):
    monkeypatch.delenv("TABSTUDY_SCHEDULER", raising=False)
    assert create_executor(tmp_path, can_fork=True) == LocalExecutor(can_fork=True)


@pytest.mark.parametrize(
    ("name", "is_covered"),
    [("serving/intervals.py", True), ("__init__.py", True), ("template/stages/train.py", False)],
)
def test_library_digest_covers_modules(tmp_path, name, is_covered):
    custom.write_files({name: b"# original"}, tmp_path / "original")
    custom.write_files({name: b"# edited"}, tmp_path / "edited")
    original, edited = (compute_library_digest(tmp_path / copy) for copy in ("original", "edited"))
    assert (original != edited) == is_covered


def test_unreachable_scheduler_raises(tmp_path, monkeypatch):
    monkeypatch.setattr(dask_executor, "_CONNECT_TIMEOUT_SECONDS", 0.5)
    with socket.socket() as reserved:  # bound, so that nothing else listens on its port
        reserved.bind(("127.0.0.1", 0))
        monkeypatch.setenv("TABSTUDY_SCHEDULER", f"tcp://127.0.0.1:{reserved.getsockname()[1]}")
        with pytest.raises(TabstudyError, match="No Dask scheduler answers"):
            create_executor(tmp_path).count_threads()
