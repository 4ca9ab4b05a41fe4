"""The first process of the operator's pod in a campaign. It runs the operator, and harms it when asked over HTTP.

Each life of the operator is a fork, so a kill costs neither the kubelet's back-off nor the imports.
"""

import contextlib
import errno
import gc
import importlib
import os
import signal
import sqlite3
import tempfile
import time
import traceback
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from hone.api.base import Model
from hone.app.adapters import installed
from hone.app.operator import process

STORE = Path(os.environ["HONE_STORE"])
BALLAST, LOG = STORE / "ballast", Path(tempfile.gettempdir(), "operator.log")


class Supervisor(HTTPServer):
    timeout = 0.2
    request_queue_size = 64
    child = 0
    wanted = True

    def supervise(self) -> None:
        while True:
            if self.wanted and not self.child:
                self.child = os.fork() or self._operate()
            self.handle_request()
            if self.child and (ended := os.waitpid(self.child, os.WNOHANG))[0]:
                with LOG.open("a") as log:
                    print(f"The operator ended by itself, with status {os.waitstatus_to_exitcode(ended[1])}.", file=log)
                self.child = 0
                time.sleep(1)

    def _operate(self) -> int:
        self.socket.close()
        os.dup2(os.open(LOG, os.O_WRONLY | os.O_APPEND | os.O_CREAT), 2)
        try:
            process.main()
        except BaseException:
            traceback.print_exc()
        os._exit(1)

    def kill(self) -> bytes:
        """Answers with how the process ended."""
        child, self.child = self.child, 0
        os.kill(child, signal.SIGKILL)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if BALLAST.exists():
            # The hardest start: SQLite's side files go with its last connection, and their room is taken too.
            with contextlib.suppress(sqlite3.Error):
                fill()
        return b"%d" % status

    def end(self) -> bytes:
        """A kill after which there is no other process until `start`."""
        self.wanted = False
        return self.kill()

    def start(self) -> bytes:
        self.wanted = True
        return b""

    def pause(self) -> bytes:
        """Answers with the signal that has stopped the process."""
        os.kill(self.child, signal.SIGSTOP)
        return b"%d" % os.waitid(os.P_PID, self.child, os.WSTOPPED | os.WEXITED | os.WNOWAIT).si_status

    def wake(self) -> bytes:
        os.kill(self.child, signal.SIGCONT)
        return b""


def fill() -> bytes:
    # SQLite would go on for a while in the room that its log already has.
    with contextlib.closing(sqlite3.connect(STORE / "store.db")) as store:
        store.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    with BALLAST.open("ab", buffering=0) as ballast:
        try:
            while True:
                ballast.write(bytes(1 << 20))
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise
    return b""


def free() -> bytes:
    BALLAST.unlink()
    return b""


def snapshot() -> bytes:
    """Read-only, so that it mends nothing for the operator."""
    with (
        contextlib.closing(sqlite3.connect(f"file:{STORE}/store.db?mode=ro", uri=True)) as store,
        contextlib.closing(sqlite3.connect(":memory:")) as copy,
    ):
        store.backup(copy)
        return copy.serialize()


class Handler(BaseHTTPRequestHandler):
    server: Supervisor

    def do_POST(self) -> None:
        verbs: dict[str, Callable[[], bytes]] = {
            "/kill": self.server.kill,
            "/end": self.server.end,
            "/start": self.server.start,
            "/pause": self.server.pause,
            "/wake": self.server.wake,
            "/fill": fill,
            "/free": free,
            "/snapshot": snapshot,
            "/log": LOG.read_bytes,
        }
        try:
            status, body = 200, verbs[self.path]()
        except (OSError, sqlite3.Error) as error:
            status, body = 503, str(error).encode()
        self.send_response_only(status)
        self.end_headers()
        self.wfile.write(body)


def build(model: type[Model]) -> None:
    """Build the validators of a model and of its heirs, which each life of the operator would otherwise do anew."""
    model.model_rebuild(raise_errors=False)
    for heir in model.__subclasses__():
        build(heir)


if __name__ == "__main__":
    # The operator loads these at their first use, which would cost each of its lives a second or two.
    for name in ("scipy.special", "scipy.optimize"):
        importlib.import_module(name)
    installed()
    build(Model)
    gc.freeze()
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
    Supervisor(("", int(os.environ["SUPERVISOR_PORT"])), Handler).supervise()
