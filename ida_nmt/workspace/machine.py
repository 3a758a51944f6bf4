"""What the operating system gives this process."""

import ctypes
import os
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

DeviceName = Literal["auto", "cpu", "cuda"]
PrecisionName = Literal["auto", "bf16", "fp32"]

# From glibc's malloc.h.
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_MMAP_MAX = -1, -3, -4
# Any call of mallopt ends glibc's own tuning, so we leave it at the values that this tuning tends to.
_USUAL = {_M_MMAP_MAX: 65536, _M_MMAP_THRESHOLD: 32 * 2**20, _M_TRIM_THRESHOLD: 64 * 2**20}


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def usable_threads() -> int:
    """As many as torch is set to use; where it is not loaded, as many as it would be."""
    if torch := sys.modules.get("torch"):
        return int(torch.get_num_threads())
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return int(limit) if limit.isdigit() and int(limit) else usable_cores()


@contextmanager
def reusing_memory(*, frugal: bool = False) -> Iterator[None]:
    """Makes malloc keep freed blocks until the end of the block.

    By default it hands each large tensor back to the kernel, and every training step then pays to fault
    the same pages in again. With `frugal`, blocks of over 32 MB still go back: the holes that they leave are
    hard to fill, and add gigabytes to a large model's peak.
    """
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(*((_M_MMAP_THRESHOLD, _USUAL[_M_MMAP_THRESHOLD]) if frugal else (_M_MMAP_MAX, 0)))
    libc.mallopt(_M_TRIM_THRESHOLD, -1)
    try:
        yield
    finally:
        for parameter, value in _USUAL.items():
            libc.mallopt(parameter, value)
        libc.malloc_trim(0)
