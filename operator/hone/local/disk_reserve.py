"""Room that a --local folder sets aside while it can, so that it opens and reverts on a full disk."""

import contextlib
import errno
import os
import shutil
import sqlite3
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from hone.wire import limits

T = TypeVar("T")

_LEAST, _PIECE = 2 * limits.MIB, limits.MIB // 4
# A revert logs the target once and its backup twice, and the database then grows. There is room for two.
_COPIES = 12


class Spare:
    def __init__(self, folder: Path) -> None:
        self._path = folder / "spare"
        self._size = 0

    def fit(self, largest_target: int) -> None:
        """Set aside enough for a target that takes this many bytes to store."""
        self._size = max(self._size, _LEAST + _COPIES * largest_target)
        self.refill()

    def refill(self) -> None:
        """Grow the reserve to its size, as far as the disk allows. The bytes are random, so they cannot compress."""
        if self._size:
            with contextlib.suppress(OSError), self._path.open("ab") as file:
                file.write(os.urandom(max(0, self._size - file.tell())))

    def leave_room(self) -> None:
        """Free a piece if the disk is nearly full, for a small write that cannot be retried, such as a notification."""
        if shutil.disk_usage(self._path.parent).free < _PIECE:
            self._release()

    def _release(self) -> bool:
        """Free one piece, if any is left. Only one, since another program may be taking whatever room appears."""
        try:
            size = self._path.stat().st_size
            os.truncate(self._path, max(0, size - _PIECE))
        except OSError:
            return False
        self._size = max(self._size, size)
        return size > 0

    def spend_on(self, attempt: Callable[[], T]) -> T:
        """Run `attempt`, freeing more room each time that it finds the disk full. A failure must change nothing."""
        while True:
            try:
                return attempt()
            except Exception as error:
                if not (_lacks_room(error) or _lacks_room(error.__context__)) or not self._release():
                    raise


def _lacks_room(error: BaseException | None) -> bool:
    if isinstance(error, sqlite3.OperationalError):
        # SQLite calls it an I/O error when a quota is used up, or when its shared-memory file cannot grow.
        return error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
