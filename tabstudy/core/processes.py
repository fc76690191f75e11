"""The one process pool, whose workers never outlive their parent."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from typing import Any, Literal

_worker_state = threading.local()


@contextmanager
def open_process_pool(
    worker_count: int, start_method: Literal["fork", "spawn"], state: object = None
) -> Iterator[ProcessPoolExecutor]:
    """Yield a pool, and kill its workers if the block raises.

    Each worker has its own copy of `state`, which its tasks read with `get_worker_state`. A forked
    worker inherits it without pickling.
    """
    context = multiprocessing.get_context(start_method)
    with ProcessPoolExecutor(worker_count, context, _initialize_worker, (state,)) as pool:
        try:
            yield pool
        except BaseException:
            for worker in multiprocessing.active_children():
                worker.kill()
            raise


def get_worker_state() -> Any:
    """Return the pool's `state` in a task's own thread, and None anywhere else."""
    return getattr(_worker_state, "value", None)


def _initialize_worker(state: object) -> None:
    """Store `state`, leave Ctrl-C to the parent, and exit when the parent ends or is killed."""

    def exit_with_parent(parent: multiprocessing.process.BaseProcess) -> None:
        parent.join()
        os._exit(1)

    _worker_state.value = state
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    parent = multiprocessing.parent_process()
    threading.Thread(target=exit_with_parent, args=[parent], daemon=True).start()
