"""Runs the hone command in a fork of a process that has already imported it, since imports are most of its time."""

import atexit
import functools
import gc
import importlib
import json
import os
import pkgutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

_STREAMS = ("stdin", "stdout", "stderr")


def run(command, *, input, timeout, env):
    """Stands in for `subprocess.run`, for one call at a time."""
    server = _server()
    with tempfile.TemporaryDirectory() as folder:
        given, *printed = (Path(folder, name) for name in _STREAMS)
        given.write_text(input or "")
        print(json.dumps([command, dict(env or os.environ), folder, timeout]), file=server.stdin, flush=True)
        status = int(server.stdout.readline())
        return subprocess.CompletedProcess(command, status, *(each.read_text() for each in printed))


@functools.cache
def _server():
    server = subprocess.Popen(
        [sys.executable, "-P", __file__], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    )
    atexit.register(server.communicate)
    return server


def _serve():
    for package in map(importlib.import_module, ("hone.cli", "hone.app.client")):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            importlib.import_module(module.name)
    # Otherwise each fork's garbage collector would walk, and so copy, all that was imported.
    gc.freeze()
    for request in os.fdopen(os.dup(0)):
        if not (child := os.fork()):
            _become_hone(*json.loads(request))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)


def _become_hone(command, env, folder, timeout):
    for number, name in enumerate(_STREAMS):
        os.dup2(os.open(Path(folder, name), os.O_RDWR | os.O_CREAT), number)
    sys.argv = command
    os.environ.clear()
    os.environ.update(env)
    signal.alarm(timeout)
    sys.exit(importlib.import_module("hone.cli.main").main())


if __name__ == "__main__":
    _serve()
