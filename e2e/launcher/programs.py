"""Running other programs, with failures turned into plain messages."""

import os
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path

from e2e.launcher.errors import LaunchError
from e2e.launcher.places import KUBECONFIG, LOGS, TOOLS, UNPACKED

Word = str | Path


def environment() -> dict[str, str]:
    """The caller's environment, with the launcher's programs first and kubectl aimed at its cluster."""
    path = [str(TOOLS / "bin"), *os.get_exec_path(), "/usr/sbin", "/sbin", str(UNPACKED)]
    return {**os.environ, "PATH": os.pathsep.join(dict.fromkeys(path)), "KUBECONFIG": str(KUBECONFIG)}


def installed(program: str) -> bool:
    return shutil.which(program, path=environment()["PATH"]) is not None


def say(message: str) -> None:
    """Progress goes to standard error, since standard output belongs to the command under `exec`."""
    print(message, file=sys.stderr, flush=True)


def run(*command: Word, stdin: str = "", env: Mapping[str, str] | None = None) -> str:
    """Return a program's output. Its complaints are shown only if it fails."""
    done = subprocess.run(
        command, input=stdin, env={**environment(), **(env or {})}, capture_output=True, text=True, errors="replace"
    )
    if done.returncode:
        last_words = _last_words(done.stderr.strip() or done.stdout)
        raise LaunchError(f"`{shlex.join(map(str, command))}` failed with status {done.returncode}:\n{last_words}")
    return done.stdout.strip()


def run_logged(*command: Word, log: Path, failure: str) -> None:
    """Run a slow program that says a lot. Its output goes to `log`, the end of which is shown if it fails."""
    with log.open("w") as output:
        done = subprocess.run(command, env=environment(), stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    if done.returncode:
        raise LaunchError(f"{_last_words(log.read_text(errors='replace'))}\n{failure} The whole output is in {log}")


def _last_words(output: str) -> str:
    return "\n".join(output.splitlines()[-20:])


def succeeds(*command: Word) -> bool:
    try:
        done = subprocess.run(command, env=environment(), stdin=subprocess.DEVNULL, capture_output=True, timeout=30)
    except (OSError, subprocess.TimeoutExpired):
        return False
    return done.returncode == 0


def wait_for(what: str, happened: Callable[[], bool], seconds: float = 180) -> None:
    deadline = time.monotonic() + seconds
    while not happened():
        if time.monotonic() > deadline:
            raise LaunchError(f"Waited {seconds:.0f} s for {what} in vain. The logs are in {LOGS}.")
        time.sleep(0.25)
