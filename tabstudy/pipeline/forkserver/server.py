"""The fork server: it imports what the stages need, and forks a copy of itself for each one.

It runs no stage itself, so no OpenMP or Arrow thread exists when it forks. For each stage it forks
a supervisor, which forks the stage, reports its exit status, and kills it if DVC or the client has
ended. All stay in DVC's process group, so Ctrl-C and Ctrl-Z reach them as usual.
"""

import atexit
import ctypes
import gc
import importlib
import json
import os
import select
import signal
import socket
import sys
from contextlib import suppress
from pathlib import Path

from tabstudy.pipeline import entry
from tabstudy.pipeline.forkserver import client

# Imported in this order while no stage is waiting. A stage waits only for the list up to its own
# script, so the first stages run while the models' libraries load on another core.
_PRELOADED_MODULES = [
    *("stages.fetch", "pyarrow.parquet", "pyarrow.dataset", "stages.prepare"),
    *("sklearn", "skops.io", "lightgbm", "xgboost", "tabstudy.modeling.dask_executor"),
    *("stages.train", "stages.evaluate", "stages.finalize"),
]
# skops imports all of scikit-learn, whose adapters would import these large libraries needlessly.
_UNUSED_BY_SKOPS = ("dask", "torch", "cupy")
_PR_SET_PDEATHSIG = 1
_POLL_INTERVAL_SECONDS = 0.05


def main() -> None:
    """Serve on the two descriptors in `sys.argv`: a listening socket, and a pidfd of DVC."""
    has_succeeded = False

    @atexit.register  # first in, so it runs after every library's own handler
    def exit_without_cleanup() -> None:
        """Finalizing the libraries' modules would take longer than a small fit."""
        if has_succeeded:
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(0)

    client.restore_default_interrupt()
    gc.set_threshold(100_000)  # importing the numerical libraries makes many objects, no garbage
    arguments = _serve_requests(socket.socket(fileno=int(sys.argv[1])), int(sys.argv[2]))
    sys.argv = [str(Path("stages/__main__.py").absolute()), *arguments]
    entry.run_script(arguments, can_fork=True)
    has_succeeded = True


def _serve_requests(listener: socket.socket, dvc_pidfd: int) -> list[str]:
    """Accept stages until DVC ends. Returns only in a stage's own process, with its arguments."""

    def exit_if_dvc_ended(*_: object) -> None:
        if select.select([dvc_pidfd], [], [], 0)[0]:
            os._exit(0)

    # A timer, because DVC may end in the middle of an import that takes seconds.
    signal.signal(signal.SIGALRM, exit_if_dvc_ended)
    signal.setitimer(signal.ITIMER_REAL, _POLL_INTERVAL_SECONDS, _POLL_INTERVAL_SECONDS)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # so that supervisors are reaped automatically
    pending = list(_PRELOADED_MODULES)
    while True:
        ready = select.select([listener.fileno(), dvc_pidfd], [], [], 0 if pending else None)[0]
        exit_if_dvc_ended()
        if not ready:
            _preload_module(pending.pop(0))
            continue
        with listener.accept()[0] as connection:
            if not client.is_same_user(connection):
                continue
            streams = socket.recv_fds(connection, 1, 3)[1]
            with connection.makefile("rb") as file:
                request = json.loads(file.readline())
            script_module = f"stages.{request['arguments'][0]}"
            while pending and (script_module in pending or script_module not in _PRELOADED_MODULES):
                _preload_module(pending.pop(0))
            _preload_module(script_module)
            gc.freeze()
            if os.fork() == 0:
                listener.close()
                _supervise_stage(connection, dvc_pidfd)
                _adopt_client_state(streams, request["environment"])
                os.close(dvc_pidfd)
                return list(request["arguments"])
            for stream in streams:
                os.close(stream)


def _preload_module(module_name: str) -> None:
    if module_name in sys.modules:
        return
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # an import may run a program, and wait for it
    blocked = [n for n in _UNUSED_BY_SKOPS if module_name == "skops.io" and n not in sys.modules]
    sys.modules.update(dict.fromkeys(blocked))  # type: ignore[arg-type]
    with suppress(Exception):  # the stage gets the same error, and shows it if it matters
        importlib.import_module(module_name)
        _warm_caches(module_name)
    for name in blocked:
        del sys.modules[name]
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)


def _warm_caches(module_name: str) -> None:
    """Do once the lazy initialization that each stage would otherwise repeat."""
    if module_name == "stages.fetch":
        from tabstudy.core.repository import Repository
        from tabstudy.pipeline.fingerprints import compute_fingerprints

        repository = Repository(Path.cwd())
        repository.read_settings()  # pydantic builds a validator when it is first used
        compute_fingerprints(repository, repository.read_params())  # reads the versions
    elif module_name == "stages.train":
        from sklearn.dummy import DummyRegressor

        from tabstudy.core.runs import Run

        Run.model_rebuild()
        DummyRegressor().fit([[0]], [0])  # the first fit searches every package for plug-ins


def _supervise_stage(connection: socket.socket, dvc_pidfd: int) -> None:
    """Fork the stage, and return in its process. The supervisor's process ends here."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    connection.sendall(client.STAGE_STARTED)
    stage_pid = os.fork()
    if stage_pid == 0:
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)  # never outlive the supervisor
        return
    try:
        stage_pidfd = client.open_pidfd(stage_pid)
        if stage_pidfd in select.select([stage_pidfd, connection.fileno(), dvc_pidfd], [], [])[0]:
            status = os.waitstatus_to_exitcode(os.waitpid(stage_pid, 0)[1])
            connection.sendall(str(status).encode())
    finally:
        os._exit(0)


def _adopt_client_state(streams: list[int], environment: dict[str, str]) -> None:
    """Take the standard streams and the environment of the process that DVC started."""
    for descriptor, stream in enumerate(streams):
        os.dup2(stream, descriptor)
        os.close(stream)
    if os.isatty(1):
        sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    for name in filter(client.is_per_stage_variable, list(os.environ)):
        del os.environ[name]
    os.environ.update(environment)
    if "numpy.random" in sys.modules:
        sys.modules["numpy.random"].seed()  # or every stage would draw the same unseeded numbers


if __name__ == "__main__":
    main()
