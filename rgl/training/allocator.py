"""glibc's allocator, for a process that does nothing but train."""

import ctypes
import os
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def keep_freed_memory() -> None:
    """Have glibc keep what this process frees. It would give a batch's memory back, to be faulted in for the next.

    glibc cannot undo this, so only the commands call it. It is skipped for a user who has set `MALLOC_TRIM_THRESHOLD_`.
    Another program gets the same from `MALLOC_TRIM_THRESHOLD_=2147483647 MALLOC_MMAP_THRESHOLD_=31457280`.
    """
    if platform.libc_ver()[0] != "glibc" or "MALLOC_TRIM_THRESHOLD_" in os.environ:
        return
    mallopt = ctypes.CDLL(None).mallopt
    if mallopt(_M_MMAP_THRESHOLD, 30 << 20):  # Larger blocks are given back, as keeping them fragments the heap.
        mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)
