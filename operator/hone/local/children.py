"""A child process that stands in for a pod."""

import asyncio
import contextlib
import json
import os
import shutil
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from hone.api.errors import NotSetUp
from hone.api.names import Object
from hone.driver.direct import kill_abandoned
from hone.driver.masking import Masker

_STOP_SECONDS = 10
# aiohttp reads the system's certificates as it is imported, which is slow. A child speaks only plain HTTP to localhost,
# and the programs that it starts do not inherit its environment.
_NO_CERTIFICATES = {"SSL_CERT_FILE": os.devnull}


def inherited(*names: str) -> dict[str, str]:
    return {name: os.environ[name] for name in names if name in os.environ}


def python_env() -> dict[str, str]:
    """What another process of this Python needs to find its packages."""
    return inherited("PATH", "HOME", "TMPDIR", "LD_LIBRARY_PATH", "PYTHONHOME", "PYTHONPATH", "PYTHONUSERBASE")


def python_module(module: str, *arguments: str) -> list[str]:
    # -P, so that a user's file cannot take the place of a module.
    return [sys.executable, "-P", "-m", module, *arguments]


class Child:
    def __init__(self, process: asyncio.subprocess.Process, home: Path, secrets: Sequence[str]) -> None:
        self._process, self._home, self._secrets = process, home, secrets
        assert process.stderr is not None
        self._stderr = asyncio.create_task(process.stderr.read())

    @classmethod
    async def start(cls, command: Sequence[str], setup: Object) -> Self:
        home = Path(tempfile.mkdtemp(prefix="hone-"))
        try:
            # In a session of its own, so that it survives a kill of the parent long enough to end its own children.
            process = await asyncio.create_subprocess_exec(
                *command,
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.DEVNULL,
                stderr=asyncio.subprocess.PIPE,
                env=python_env() | _NO_CERTIFICATES,
                start_new_session=True,
            )
        except (OSError, RuntimeError) as error:
            home.rmdir()
            way_out = "Lower measurement.parallelism, start fewer runs at once, or raise the limits of `ulimit`."
            raise NotSetUp(f"This machine will not start another process: {error}. {way_out}") from None
        assert process.stdin is not None
        process.stdin.write(json.dumps(setup | {"home": str(home)}).encode() + b"\n")
        return cls(process, home, setup["secrets"])

    @property
    def status(self) -> int | None:
        return self._process.returncode

    async def stop(self) -> str:
        """Stop the child, remove its folder, and return the end of its stderr."""
        assert self._process.stdin is not None
        self._process.stdin.close()
        try:
            async with asyncio.timeout(_STOP_SECONDS):
                await self._process.wait()
        except TimeoutError:
            with contextlib.suppress(ProcessLookupError):
                self._process.kill()
            await self._process.wait()
        if self.status:
            await kill_abandoned(self._home)
        shutil.rmtree(self._home, ignore_errors=True)
        return Masker(self._secrets).tail((await self._stderr).decode(errors="replace")).strip()
