"""Configure whether allocators retain freed memory (faster) or release it (for large tables)."""

import ctypes
import platform

import pyarrow as pa

LARGE_CELLS = 10_000_000  # rows times columns
LARGE_BYTES = 5 * LARGE_CELLS  # the size of a file of that many short cells
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # of glibc's malloc.h


def release_memory() -> None:
    """Return to the operating system the freed memory that Arrow and libc have retained."""
    for pool in (pa.default_memory_pool(), pa.system_memory_pool()):
        pool.release_unused()


def raise_malloc_thresholds() -> None:
    """Retain freed arrays for reuse, which saves a loop one page fault for every 4 kB."""
    _set_malloc_thresholds(mmap_threshold_bytes=2**25)


def lower_malloc_thresholds() -> None:
    """Release freed arrays to the operating system from now on, which is slightly slower.

    By default glibc's thresholds grow until each thread retains arrays of up to 32 MB, such as a
    large table's columns. Arrow's default allocator retains tens of MB even after a release.
    """
    pa.set_memory_pool(pa.system_memory_pool())
    _set_malloc_thresholds(mmap_threshold_bytes=2**21)


def _set_malloc_thresholds(mmap_threshold_bytes: int) -> None:
    """Set glibc's mmap threshold, and a trim threshold of twice that, as glibc itself does."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, mmap_threshold_bytes)
        mallopt(_M_TRIM_THRESHOLD, 2 * mmap_threshold_bytes)
