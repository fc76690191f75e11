"""The fork server must be transparent: the same results and failures, and no process left over."""

import json
import os
import signal
import socket
import sys
import time
from pathlib import Path

import pytest
from joblib import cpu_count

from tabstudy.pipeline.forkserver import client
from tests.pipeline.repositories import STUDY_FILE, append_text, copy_repo, set_max_depth

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has the fork server")

POLL_INTERVAL_SECONDS = 0.02
EXIT_TIMEOUT_SECONDS = 5
RUN_FILE = "data/runs/t/tree/run.json"
# A tree that records its process in `started.PID`, and then does what the file `action` says.
INSTRUMENTED_MODEL = """
import json, os, pathlib, signal, sys, time
from sklearn.tree import DecisionTreeClassifier

class Tree(DecisionTreeClassifier):
    def fit(self, X, y, sample_weight=None):
        record = {"stage": os.environ["DVC_STAGE"], "argv": sys.argv[1:]}
        record["is_forked"] = "forkserver" in " ".join(sys.orig_argv)
        pathlib.Path(f"started.{os.getpid()}").write_text(json.dumps(record))
        while (action := pathlib.Path("action").read_text()) in ("wait", ""):
            time.sleep(0.02)
        if action == "terminate":
            os.kill(os.getpid(), signal.SIGTERM)
        if action == "raise":
            raise ValueError("no such tree")
        print("fitting a tree")
        return super().fit(X, y, sample_weight)
"""


@pytest.fixture(scope="module")
def built_instrumented(built_tiny, tmp_path_factory):
    repo = copy_repo(built_tiny, tmp_path_factory.mktemp("instrumented"))
    (repo.root / "custom/instrumented.py").write_text(INSTRUMENTED_MODEL)
    append_text(repo, STUDY_FILE, "    classifier: custom.instrumented.Tree\n")
    repo.run("tabstudy", "sync")
    repo.run("python", "-m", "stages", "check")
    return repo


@pytest.fixture
def instrumented(built_instrumented, tmp_path):
    return copy_repo(built_instrumented, tmp_path)


def set_action(repo, action):
    (repo.root / "action").write_text(action)


def start_training(repo, command="dvc repro train@t-tree", **environment):
    """Start `command`, and return its process once the tree's `fit` is waiting."""
    set_action(repo, "wait")
    process = repo.start(*command.split(), **environment)
    while not any(repo.root.glob("started.*")):
        assert process.poll() is None, process.communicate()[0]
        time.sleep(POLL_INTERVAL_SECONDS)
    return process


def list_session_commands(process):
    """Return the command line of each live process in the session of `process`, by PID."""
    commands = {}
    for directory in Path("/proc").glob("[0-9]*"):
        try:
            state, _, _, session, *_ = (directory / "stat").read_text().rpartition(")")[2].split()
            if int(session) == process.pid and state != "Z":
                commands[int(directory.name)] = (directory / "cmdline").read_text()
        except OSError:
            continue
    return commands


def wait_for_session(process):
    """Return the output of `process`, once every process of its session has ended."""
    output = process.communicate(timeout=60)[0]
    deadline = time.monotonic() + EXIT_TIMEOUT_SECONDS
    while commands := list_session_commands(process):
        assert time.monotonic() < deadline, commands
        time.sleep(POLL_INTERVAL_SECONDS)
    return output


@pytest.mark.long
@pytest.mark.parametrize(("action", "expected"), [("raise", "no such tree"), ("fit", "fitting a")])
def test_same_outcome_with_and_without_server(instrumented, action, expected):
    set_action(instrumented, action)
    command = ["dvc", "repro", "--force", "--single-item", "train@t-tree"]
    run_path, outcomes = instrumented.root / RUN_FILE, {}
    for mode in ("off", "on"):
        process = instrumented.start(*command, TABSTUDY_HELPER=mode, SHELL="/bin/sh")
        # Folds are fitted in parallel, so their lines may interleave.
        output = wait_for_session(process).replace("\n", "")
        output = output.partition("Updating lock")[0].partition("Use `dvc")[0]
        outcomes[mode] = output, process.returncode, run_path.exists() and run_path.read_text()
        records = [path.read_text() for path in instrumented.root.glob("started.*")]
        assert json.loads(max(records, key=len)) == {  # a terminated worker may leave an empty file
            "stage": "train@t-tree",
            "argv": ["train", "t", "tree"],
            "is_forked": mode == "on",
        }
        for path in instrumented.root.glob("started.*"):
            path.unlink()
    assert outcomes["on"] == outcomes["off"]
    assert expected in outcomes["on"][0]


@pytest.mark.long
@pytest.mark.parametrize("cause", ["interrupt", "kill dvc", "kill client", "crash"])
def test_aborted_run_leaves_no_process_or_output(instrumented, cause):
    process = start_training(instrumented, SHELL="/bin/sh" if cause == "kill dvc" else "/bin/bash")
    if cause == "interrupt":
        os.killpg(process.pid, signal.SIGINT)
    elif cause == "kill dvc":
        process.kill()
    elif cause == "kill client":
        commands = list_session_commands(process)
        (client_pid,) = (pid for pid, command in commands.items() if "stages\0train" in command)
        os.kill(client_pid, signal.SIGKILL)
    else:
        set_action(instrumented, "terminate")
    output = wait_for_session(process)
    assert process.returncode != 0
    assert "Traceback" not in output
    assert not (instrumented.root / "data/runs/t/tree").exists()
    if cause == "crash":
        has_workers = cpu_count() > 1
        assert ("worker process ended" if has_workers else f"with {-signal.SIGTERM}") in output


@pytest.mark.long
def test_sync_during_stage_fails_it(instrumented):
    process = start_training(instrumented)
    set_max_depth(instrumented, 1)
    instrumented.run("tabstudy", "sync")
    set_action(instrumented, "fit")
    assert "changed" in wait_for_session(process)
    assert process.returncode != 0
    assert "train@t-tree" in instrumented.repro("train@t-tree")
    run = json.loads((instrumented.root / RUN_FILE).read_text())
    assert run["model"]["params"]["max_depth"] == 1


@pytest.mark.long
def test_experiment_starts_one_server(instrumented):
    process = start_training(instrumented, "dvc exp run")
    worker_count = min(cpu_count(), 6) if cpu_count() > 1 else 0  # for five folds and the refit
    deadline = time.monotonic() + EXIT_TIMEOUT_SECONDS
    while (
        len(list(instrumented.root.glob("started.*"))) < worker_count
        and time.monotonic() < deadline
    ):
        time.sleep(POLL_INTERVAL_SECONDS)
    commands = list_session_commands(process).values()
    set_action(instrumented, "fit")
    assert "Ran experiment" in wait_for_session(process)
    # The server, the stage's supervisor, the stage and its workers.
    assert sum("forkserver.server" in command for command in commands) == 3 + worker_count


def test_only_same_user_is_served(monkeypatch):
    connection, peer = socket.socketpair()
    with connection, peer:
        assert client.is_same_user(connection)
        monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
        assert not client.is_same_user(connection)
