"""Thread-level parallelism.

Work is parallelized by tabstudy's own threads. BLAS and OpenMP are limited to one thread each, so
that results do not depend on the number of cores.
"""

import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache

from joblib import cpu_count
from threadpoolctl import ThreadpoolController


def map_in_threads[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result]:
    """Yield `function` of each item, in order, using one thread for each core.

    At most one item for each core is read ahead, so memory is bounded for a stream.
    """
    core_count = cpu_count()
    with ThreadPoolExecutor(core_count) as pool:
        yield from pool.map(function, items, buffersize=core_count)


def limit_native_threads() -> None:
    """Limit the BLAS and OpenMP libraries loaded so far to one thread, for the calling thread."""
    _get_threadpool_controller(len(sys.modules)).limit(limits=1)


@lru_cache(maxsize=1)
def _get_threadpool_controller(module_count: int) -> ThreadpoolController:
    """Return a cached controller, since finding the libraries takes longer than a small fit.

    `module_count` is the cache key, so that an import invalidates the cache.
    """
    return ThreadpoolController()
