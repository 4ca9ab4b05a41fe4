"""Returns freed memory to the system."""

import ctypes
import sys


def give_back() -> None:
    """Call this after work that needed much memory. glibc would keep that for the one thread that had used it."""
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "malloc_trim"):
        libc.malloc_trim(0)
