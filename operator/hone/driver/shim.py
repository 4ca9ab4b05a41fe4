"""Starts programs in the agent's container, by way of shim.sh and two FIFOs."""

import asyncio
import contextlib
import os
import shlex
import shutil
import signal
import uuid
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from hone.driver.processes import MARK, Ending, Feed, Process


class _Remote(Process):
    def __init__(self, files: Path, send: Callable[[str], None], *, server: bool) -> None:
        for name in ("out", "err"):
            os.mkfifo(files / name)
        super().__init__(os.open(files / "out", os.O_RDWR), os.open(files / "err", os.O_RDWR), server=server)
        self._files, self._send = files, send
        self._pid: int | None = None
        self._doomed = False
        self._feeding: asyncio.Task[None] | None = None

    def give(self, stdin: bytes, *, private: bool) -> None:
        if private:
            os.mkfifo(self._files / "in")
            self._feeding = asyncio.create_task(self._feed(stdin))
        else:
            (self._files / "in").write_bytes(stdin)

    async def _feed(self, stdin: bytes) -> None:
        """Write stdin to the FIFO once the program has opened it; until then it cannot be opened for writing."""
        while self.feed is None:
            try:
                self.feed = Feed(os.open(self._files / "in", os.O_WRONLY | os.O_NONBLOCK), stdin)
            except OSError:
                await asyncio.sleep(0.001)

    def started(self, pid: int) -> None:
        self._pid = pid
        if self._doomed:
            self.kill()

    def kill(self) -> None:
        self._doomed = True
        if self._pid:
            self._send(f"kill {self._pid}")

    async def finish(self) -> None:
        try:
            await super().finish()
        finally:
            if self._feeding:
                self._feeding.cancel()
        shutil.rmtree(self._files, ignore_errors=True)


class ShimLauncher:
    def __init__(self, control: Path, scratch: Path) -> None:
        self._control, self.scratch = control, scratch
        self._requests = os.open(control / "requests", os.O_RDWR | os.O_NONBLOCK)
        self._running: dict[str, _Remote] = {}
        self._up, self._clean = asyncio.Event(), asyncio.Event()
        self._unread = b""
        self._events = self._listen()

    async def ready(self) -> None:
        await self._up.wait()

    def port(self, declared: int) -> contextlib.AbstractAsyncContextManager[int]:
        return contextlib.nullcontext(declared)

    async def discard(self, name: str) -> None:
        # There, and not here: what the programs have made of it need not be safe to walk.
        self._send(f"discard {name}")

    async def start(
        self,
        command: Sequence[str],
        env: Mapping[str, str],
        stdin: bytes | None,
        folder: Path | None = None,
        *,
        private: bool = False,
    ) -> Process:
        await self.ready()
        mark = uuid.uuid4().hex
        files = self._control / mark
        files.mkdir()
        assignments = shlex.join(f"{name}={value}" for name, value in {**env, MARK: mark}.items())
        (files / "launch").write_text(
            f"set -- {shlex.join(command)}\n"
            f"fresh={'' if stdin is None or folder else 'yes'} folder={shlex.quote(str(folder or ''))}\n"
            f'with_env() {{ exec "$bb" setsid "$bb" env -- {assignments} "$@"; }}\n',
            encoding="utf-8",
        )
        process = self._running[mark] = _Remote(files, self._send, server=stdin is None)
        process.give(stdin or b"", private=private)
        self._send(f"run {mark}")
        return process

    async def reset(self) -> None:
        self._clean.clear()
        while not self._clean.is_set():
            await self.ready()
            self._send("reset now")
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(30):
                    await self._clean.wait()

    def _send(self, line: str) -> None:
        # The FIFO is full only if the shim is stuck, and then the task times out.
        with contextlib.suppress(BlockingIOError):
            os.write(self._requests, line.encode() + b"\n")

    def _listen(self) -> int:
        descriptor = os.open(self._control / "events", os.O_RDONLY | os.O_NONBLOCK)
        asyncio.get_running_loop().add_reader(descriptor, self._read)
        return descriptor

    def _read(self) -> None:
        try:
            chunk = os.read(self._events, 65536)
        except BlockingIOError:
            return
        *lines, rest = (self._unread + chunk).split(b"\n")
        self._unread = rest[-256:]
        for line in lines:
            self._hear(line.decode("ascii", errors="replace").split())
        if not chunk:
            self._container_died()

    def _hear(self, words: list[str]) -> None:
        """Handle an event from the shim. The agent can forge one, but only to misreport how its own process ended."""
        match words:
            case ["up"]:
                self._up.set()
            case ["clean", _]:
                self._clean.set()
            case ["pid", mark, pid] if mark in self._running and pid.isdecimal() and len(pid) < 10:
                self._running[mark].started(int(pid))
            case ["exit", mark, status, *left] if mark in self._running and status.isdecimal() and len(status) < 4:
                self._running.pop(mark).ended.set_result(Ending(int(status), bool(left)))

    def _container_died(self) -> None:
        """Report every running program as killed, as when the container ran out of memory and is restarted."""
        self._up.clear()
        old, self._events = self._events, self._listen()
        asyncio.get_running_loop().remove_reader(old)
        os.close(old)
        while self._running:
            self._running.popitem()[1].ended.set_result(Ending(128 + signal.SIGKILL))
