"""Starts programs as the driver's own children, for local mode. Nothing here isolates them."""

# It runs for every task, and pathlib takes longer than the system calls that it makes.
# ruff: noqa: PTH103, PTH106, PTH113, PTH118, PTH123

import asyncio
import contextlib
import ctypes
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path

from hone.driver import tcp_ports
from hone.driver.mirror import mirror
from hone.driver.processes import MARK, Ending, Feed, Process

_PR_SET_CHILD_SUBREAPER = 36
# Helpers such as Python's resource tracker outlive their parent by a moment.
_GRACE_SECONDS = 0.5
_POLL_SECONDS = 0.01
_POLLS = round(_GRACE_SECONDS / _POLL_SECONDS)


def resolved(command: Sequence[str], folder: Path) -> list[str]:
    """Return the command, with each argument that names a file in the folder made an absolute path."""
    # os.path.isfile, unlike Path.is_file, is False for a text too long to be a path.
    paths = [str(folder / word) if os.path.isfile(os.path.join(folder, word)) else word for word in command]
    on_path = "/" not in command[0] and not os.access(paths[0], os.X_OK)
    return [command[0] if on_path else paths[0], *paths[1:]]


def _remove(folder: Path | str) -> None:
    try:
        os.rmdir(folder)
    except OSError:
        with contextlib.suppress(RecursionError):
            shutil.rmtree(folder, ignore_errors=True)


def _children() -> set[int]:
    try:
        with open(f"/proc/self/task/{os.getpid()}/children", "rb", buffering=0) as listing:
            return set(map(int, listing.read().split()))
    except FileNotFoundError:
        return set()


async def _status(started: subprocess.Popen[bytes]) -> int:
    loop, ended = asyncio.get_running_loop(), asyncio.Event()
    try:
        descriptor = os.pidfd_open(started.pid)
    except (AttributeError, OSError):
        # A thread of its own, since any number of programs may be waited for at once.
        threading.Thread(target=lambda: (started.wait(), loop.call_soon_threadsafe(ended.set)), daemon=True).start()
        await ended.wait()
        return started.returncode
    loop.add_reader(descriptor, ended.set)
    try:
        await ended.wait()
    finally:
        loop.remove_reader(descriptor)
        os.close(descriptor)
    return started.wait()


def _mark_prefix(home: Path) -> str:
    return f"{home.name}-"


async def kill_abandoned(home: Path) -> None:
    """End the programs of a launcher that was itself killed. `home` held its scratch folder, and no other's."""
    marked = f"{MARK}={_mark_prefix(home)}".encode()
    found = True
    while found:
        found = False
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if marked in (process / "environ").read_bytes():
                    os.kill(int(process.name), signal.SIGKILL)
                    found = True
        await asyncio.sleep(_POLL_SECONDS)


class _Child(Process):
    pid: int | None = None

    def kill(self) -> None:
        if self.pid:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self.pid, signal.SIGKILL)


class DirectLauncher:
    def __init__(self, folder: Path, scratch: Path, env: Mapping[str, str]) -> None:
        self._folder, self.scratch = folder, scratch
        self._env = {"HOME": str(scratch), "TMPDIR": str(scratch), **env}
        self._running: dict[str, _Child] = {}
        self._waiters: set[asyncio.Task[None]] = set()
        self._bare: set[int] = set()
        """The pids of orphans whose environment stayed empty, which are not waited for again."""
        self._any_adopted = False
        self._prefix = _mark_prefix(scratch.parent)
        scratch.mkdir(parents=True, exist_ok=True)
        if sys.platform == "linux":
            # Orphans then become the driver's children, however they detached themselves.
            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)

    async def ready(self) -> None:
        """Return at once: local programs can always be started."""

    def port(self, declared: int) -> contextlib.AbstractAsyncContextManager[int]:
        return tcp_ports.claimed()

    async def discard(self, name: str) -> None:
        await asyncio.to_thread(_remove, self.scratch / name)

    async def start(
        self,
        command: Sequence[str],
        env: Mapping[str, str],
        stdin: bytes | None,
        folder: Path | None = None,
        *,
        private: bool = False,
    ) -> Process:
        return self._start(command, {**self._env, **env}, stdin, folder, private=private)

    async def start_beside(self, name: str, command: Sequence[str], env: Mapping[str, str]) -> Process:
        """Start a sidecar with its own scratch folder and copy of the program's folder, and none of its environment."""
        home = self.scratch / f"sidecar-{name}"
        home.mkdir()
        await asyncio.to_thread(mirror, self._folder, copy := self.scratch / f"sidecar-{name}.folder")
        own = {"HOME": str(home), "TMPDIR": str(home), **env}
        return self._start(resolved(command, copy), own, None, copy, private=False)

    def _start(
        self, command: Sequence[str], env: Mapping[str, str], stdin: bytes | None, folder: Path | None, *, private: bool
    ) -> Process:
        mark = self._prefix + os.urandom(16).hex()
        (out, out_end), (err, err_end) = os.pipe(), os.pipe()
        child = _Child(out, err, server=stdin is None)
        given = self._stdin(child, stdin or b"", private=private)
        fresh = None if stdin is None or folder else f"{self.scratch}/{mark}"
        try:
            if fresh:
                os.makedirs(fresh)
            # Not asyncio's, which costs a thread a process on Python 3.11, and can be cancelled with the pid unknown.
            started = subprocess.Popen(
                resolved(command, self._folder),
                stdin=given,
                stdout=out_end,
                stderr=err_end,
                cwd=folder or fresh or self._folder,
                env={**env, MARK: mark},
                process_group=0,
            )
        except OSError as error:
            os.write(err_end, f"{command[0][:1000]}: {error.strerror}\n".encode())
            child.ended.set_result(Ending(127))
        else:
            child.pid, self._running[mark] = started.pid, child
            waiter = asyncio.create_task(self._wait(mark, started, fresh))
            self._waiters.add(waiter)
            waiter.add_done_callback(self._waiters.discard)
        finally:
            for descriptor in (given, out_end, err_end):
                os.close(descriptor)
        return child

    def _stdin(self, child: _Child, data: bytes, *, private: bool) -> int:
        if private:
            given, feed = os.pipe()
            child.feed = Feed(feed, data)
            return given
        if hasattr(os, "memfd_create"):
            given = os.memfd_create("stdin")
        else:
            with tempfile.TemporaryFile(dir=self.scratch.parent) as file:
                given = os.dup(file.fileno())
        os.pwrite(given, data, 0)
        return given

    async def reset(self) -> None:
        for child in self._running.values():
            child.kill()
        await asyncio.gather(*self._waiters)
        await self._kill_orphans(None)
        _remove(self.scratch)
        self.scratch.mkdir(parents=True, exist_ok=True)

    async def _wait(self, mark: str, started: subprocess.Popen[bytes], fresh: str | None) -> None:
        status, child = await _status(started), self._running[mark]
        left = bool(await self._orphans(mark))
        for _ in range(_POLLS if left and status == 0 else 0):
            await asyncio.sleep(_POLL_SECONDS)
            if not (left := bool(await self._orphans(mark))):
                break
        child.kill()
        # With no orphan at all, nothing that it started is left.
        if self._any_adopted:
            await self._kill_orphans(mark)
        del self._running[mark]
        if fresh:
            _remove(fresh)
        child.ended.set_result(Ending(status if status >= 0 else 128 - status, left))

    async def _kill_orphans(self, mark: str | None) -> None:
        # Killing one makes orphans of its own children, so go on until there are none.
        while orphans := await self._orphans(mark):
            for pid in orphans:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            await asyncio.sleep(_POLL_SECONDS)

    async def _orphans(self, mark: str | None) -> list[int]:
        """Return the pids of the live orphans of one attempt, or of all attempts if `mark` is None."""
        for _ in range(_POLLS):
            adopted = self._adopted()
            # In the middle of an exec a process shows no environment, so whose it is cannot be told yet.
            blank = {pid for pid, environment in adopted.items() if not environment}
            if mark is None or blank <= self._bare:
                break
            await asyncio.sleep(_POLL_SECONDS)
        self._bare, self._any_adopted = blank, bool(adopted)
        return [pid for pid, environment in adopted.items() if mark is None or f"{MARK}={mark}".encode() in environment]

    def _adopted(self) -> dict[int, bytes]:
        """The environment of each live orphan. Dead ones are reaped on the way."""
        own = {child.pid for child in self._running.values()}
        found = {}
        for pid in _children() - own:
            with contextlib.suppress(OSError):
                if not os.waitpid(pid, os.WNOHANG)[0]:
                    found[pid] = b""
                    found[pid] = Path(f"/proc/{pid}/environ").read_bytes()
        return found
