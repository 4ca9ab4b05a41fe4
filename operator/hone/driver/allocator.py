"""A setting of glibc's malloc for the driver, which does little but read from sockets."""

import ctypes
import sys

from hone.wire import limits

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def steady() -> None:
    """Keep asyncio's read buffer on the heap.

    It is above the size from which malloc at first maps a block of its own. Each read would map it anew, which costs
    two page faults for each task.
    """
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "gnu_get_libc_version"):
        libc.mallopt(_M_MMAP_THRESHOLD, limits.MIB // 2)
        libc.mallopt(_M_TRIM_THRESHOLD, 4 * limits.MIB)
