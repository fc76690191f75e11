"""Run fits on a Dask cluster, whose workers must have the client's code and library versions."""

import importlib
import os
import pickle
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from tabstudy.core import custom
from tabstudy.core.errors import TabstudyError
from tabstudy.core.library import compute_library_digest
from tabstudy.core.runs import Recipe
from tabstudy.modeling.executors import (
    Executor,
    LocalExecutor,
    Mapper,
    list_packages,
    serialize_result,
)

SCHEDULER_VARIABLE = "TABSTUDY_SCHEDULER"
_CONNECT_TIMEOUT_SECONDS = 5  # for the scheduler, and for its first worker
_RESTART_TIMEOUT_SECONDS = 15  # after the last worker is lost, so that a nanny can restart it
_POLL_INTERVAL_SECONDS = 1
_REQUIRED_PACKAGES = ("numpy", "pandas", "scipy", "sklearn")
_LIBRARY_DIGEST_KEY = "tabstudy's code"


def create_executor(repository_root: Path, can_fork: bool = False) -> Executor:
    """Return a Dask executor if TABSTUDY_SCHEDULER has an address, and otherwise a local one."""
    address = os.environ.get(SCHEDULER_VARIABLE)
    return DaskExecutor(address, repository_root) if address else LocalExecutor(can_fork)


@dataclass(frozen=True)
class DaskExecutor:
    """Runs fits on the workers of the scheduler at `address`."""

    address: str
    repository_root: Path  # its custom/ is sent to the workers

    def open_workers[Shared, Item, Result](
        self,
        function: Callable[[Shared, Item], Result],
        shared: Shared,
        recipes: Sequence[Recipe],
        max_workers: int | None = None,
        is_large: bool = False,
    ) -> AbstractContextManager[Mapper[Item, Result]]:
        return _open_workers(self, function, shared, list_packages(recipes))

    def count_threads(self) -> int:
        """Return the number of tasks that the cluster can run at once."""
        with connect_to_scheduler(self.address) as client:
            return int(sum(client.nthreads().values()))


@contextmanager
def _open_workers[Shared, Item, Result](
    executor: DaskExecutor,
    function: Callable[[Shared, Item], Result],
    shared: Shared,
    packages: set[str],
) -> Iterator[Mapper[Item, Result]]:
    versions = _get_required_versions(packages)
    custom_files = b""
    if custom.PACKAGE in packages:
        custom_files = pickle.dumps(custom.read_files(executor.repository_root))
    with connect_to_scheduler(executor.address) as client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        # Unlike scattered data, a task's result is recomputed if its worker dies.
        shared_payload = client.submit(bytes, pickle.dumps(shared), pure=False)
        files_payload = client.submit(bytes, custom_files, pure=False)

        def submit_items(items: Sequence[Item]) -> Iterator[Result]:
            calls = [partial(_run_task, versions, function, item) for item in items]
            futures = [
                client.submit(call, shared_payload, files_payload, pure=False) for call in calls
            ]
            return (pickle.loads(_wait_for_result(client, future)) for future in futures)

        yield submit_items


@contextmanager
def connect_to_scheduler(address: str) -> Iterator[Any]:
    """Connect to the scheduler, and make sure that its workers run this repository's code."""
    try:
        from distributed import Client
    except ImportError:
        raise TabstudyError(
            f"{SCHEDULER_VARIABLE} needs Dask: pip install -c constraints.txt distributed"
        ) from None
    advice = f"Start one, or unset {SCHEDULER_VARIABLE}."
    try:
        client = Client(address, timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise TabstudyError(f"No Dask scheduler answers at {address} ({error}). {advice}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_CONNECT_TIMEOUT_SECONDS)
        except TimeoutError:
            raise TabstudyError(
                f"The Dask scheduler at {address} has no worker. {advice}"
            ) from None
        for worker, digest in client.run(compute_library_digest, on_error="return").items():
            has_died = isinstance(digest, OSError)
            if digest != compute_library_digest() and not has_died:
                raise TabstudyError(
                    f"The Dask worker {worker} does not run this repository's code. Restart it "
                    "in an up-to-date copy of the repository."
                )
        yield client


def _wait_for_result(client: Any, future: Any) -> Any:
    """Wait for `future`. Unlike Dask, raise an error if the cluster stays without workers."""
    last_worker_time = time.monotonic()
    while True:
        try:
            return future.result(timeout=_POLL_INTERVAL_SECONDS)
        except TimeoutError:
            if future.done():
                return future.result()
        if client.nthreads():
            last_worker_time = time.monotonic()
        elif time.monotonic() - last_worker_time > _RESTART_TIMEOUT_SECONDS:
            raise TabstudyError(
                "The Dask cluster has lost its last worker. "
                f"Start one, or unset {SCHEDULER_VARIABLE}."
            )


def _get_required_versions(packages: set[str]) -> dict[str, str]:
    """Return the versions that a worker must have for its fits to equal this machine's."""
    libraries = {*_REQUIRED_PACKAGES, *packages} - {custom.PACKAGE, "tabstudy"}
    return {name: _get_package_version(name) for name in sorted(libraries)} | {
        _LIBRARY_DIGEST_KEY: compute_library_digest()
    }


def _run_task[Shared, Item](
    versions: dict[str, str],
    function: Callable[[Shared, Item], object],
    item: Item,
    shared_payload: bytes,
    custom_files: bytes,
) -> bytes:
    """Run one task on a worker. Each task checks `versions`, since a worker may join late."""
    for name, expected in versions.items():
        actual = (
            compute_library_digest() if name == _LIBRARY_DIGEST_KEY else _get_package_version(name)
        )
        if actual != expected:
            raise TabstudyError(
                f"A Dask worker has {name} {actual}, but this machine has {expected}. Restart it "
                "in an up-to-date copy of the repository, installed with constraints.txt."
            )
    with _load_snapshot(custom_files).activate() if custom_files else nullcontext():
        return serialize_result(function(pickle.loads(shared_payload), item))


@lru_cache(maxsize=4)
def _load_snapshot(serialized_files: bytes) -> custom.Snapshot:
    """Unpack a client's `custom` on this worker, once for each version of it."""
    return custom.Snapshot(pickle.loads(serialized_files))


def _get_package_version(package: str) -> str:
    try:
        return str(getattr(importlib.import_module(package), "__version__", "of no version"))
    except ImportError:
        return "missing"
