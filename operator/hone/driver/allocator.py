"""Settings for glibc's malloc and Python's garbage collector, for Hone's processes."""

import ctypes
import sys

from hone.wire import limits

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def steady() -> None:
    """Fix malloc's mmap threshold, so that large blocks go back to the system when they are freed.

    Left alone, it starts below asyncio's read buffer, which is then mapped for every read. Once a file has been read it
    rises to that file's size, and every thread keeps as much again.
    """
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "gnu_get_libc_version"):
        libc.mallopt(_M_MMAP_THRESHOLD, limits.MIB // 2)
        libc.mallopt(_M_TRIM_THRESHOLD, 4 * limits.MIB)
