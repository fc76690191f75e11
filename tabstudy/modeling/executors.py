"""The interface for running independent fits in parallel, and its local implementation."""

import importlib
import pickle
import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

from joblib import cpu_count

from tabstudy.core import custom
from tabstudy.core.errors import TabstudyError, build_serialization_error
from tabstudy.core.processes import get_worker_state, open_process_pool
from tabstudy.core.runs import Recipe

# Starts one task for each item, and yields the results in the order of the items.
type Mapper[Item, Result] = Callable[[Sequence[Item]], Iterator[Result]]


class Executor(Protocol):
    """Runs fits on this machine or on a cluster, with the same results."""

    def open_workers[Shared, Item, Result](
        self,
        function: Callable[[Shared, Item], Result],
        shared: Shared,
        recipes: Sequence[Recipe],
        max_workers: int | None = None,
        is_large: bool = False,
    ) -> AbstractContextManager[Mapper[Item, Result]]:
        """Yield a mapper that calls `function(shared, item)` for each item.

        Args:
            function: A module-level function, so that it can be pickled.
            shared: The data that every task reads. It is sent to each worker once.
            recipes: What will be fitted, which determines the packages that a worker needs.
            max_workers: The limit on concurrent tasks on this machine.
            is_large: Whether local tasks must share one process, to save memory.
        """


@dataclass(frozen=True)
class LocalExecutor:
    """Runs fits on this machine's cores.

    Small fits spend much of their time in Python, where threads contend for the GIL, so processes
    are faster. Set `can_fork` only on Linux, in a process that has started no OpenMP thread.
    """

    can_fork: bool = False

    def open_workers[Shared, Item, Result](
        self,
        function: Callable[[Shared, Item], Result],
        shared: Shared,
        recipes: Sequence[Recipe],
        max_workers: int | None = None,
        is_large: bool = False,
    ) -> AbstractContextManager[Mapper[Item, Result]]:
        worker_count = min(cpu_count(), max_workers or cpu_count())
        if worker_count == 1 or is_large or not self.can_fork:
            return _open_threads(partial(function, shared), worker_count)
        for package in list_packages(recipes) - {custom.PACKAGE}:
            with suppress(ImportError):  # the fit reports it
                importlib.import_module(package)  # once for all the workers
        return _open_processes(partial(function, shared), worker_count)


THREAD_EXECUTOR = LocalExecutor()


def get_fit_thread_count() -> int:
    """Return the thread count for a library that runs one fit at a time in each process."""
    return cpu_count() if get_worker_state() is None else 1


def list_packages(recipes: Sequence[Recipe]) -> set[str]:
    """Return the top-level packages of the estimators and steps that `recipes` name."""
    settings = " ".join(recipe.model_dump_json() for recipe in recipes)
    return set(re.findall(r'"(?:classifier|regressor|kind|_target_)":"(\w+)\.', settings))


def serialize_result(result: object) -> bytes:
    """Pickle a fit's result for another process."""
    try:
        return pickle.dumps(result)
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise build_serialization_error(error) from None


@contextmanager
def _open_threads[Item, Result](
    function: Callable[[Item], Result], worker_count: int
) -> Iterator[Mapper[Item, Result]]:
    pool = ThreadPoolExecutor(worker_count)
    try:
        yield partial(pool.map, function)
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def _open_processes[Item, Result](
    function: Callable[[Item], Result], worker_count: int
) -> Iterator[Mapper[Item, Result]]:
    with open_process_pool(worker_count, "fork", state=function) as pool:
        try:
            yield lambda items: map(pickle.loads, pool.map(_run_inherited_function, items))
        except BrokenProcessPool:
            raise TabstudyError(
                "A worker process ended during a fit. It crashed, or was killed for lack of memory."
            ) from None


def _run_inherited_function(item: Any) -> bytes:
    return serialize_result(get_worker_state()(item))
