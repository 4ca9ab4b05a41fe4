"""Starts Python programs without importing their libraries again and again.

The suite starts well over a thousand drivers and generators, and importing is most of what each costs. So a template
process imports once, and forks for each program. The fork is a real process that runs the real code, with the
arguments, environment, folder and streams that it was started with. A small proxy is the child that its parent sees.

Forks of a template share a hash seed, and a signal that ends the proxy kills the fork outright. A test of how programs
are started or ended should start them the ordinary way, as those in tests/local do.
"""

import atexit
import contextlib
import functools
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

_HERE = Path(__file__).parent
# Read now, since a template outlives the test that starts it, which may have a temporary folder of its own.
_TEMPORARY = tempfile.gettempdir()
_SANDBOX = "import hone.driver.__main__, hone.driver.models, hone.local.supervisor"
_GENERATOR = """
import hone.app.adapters, hone.app.generate
hone.app.adapters.installed()
hone.app.generate.GeneratorSpec.model_rebuild()
"""
_templates = contextlib.ExitStack()
atexit.register(_templates.close)


@functools.cache
def _template(imports):
    """Start a template that runs until this process ends, and return the path of its socket."""
    address = _templates.enter_context(tempfile.TemporaryDirectory(dir=_TEMPORARY)) + "/socket"
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(address)
        listener.listen()
        command = [sys.executable, "-P", _HERE / "template.py", str(listener.fileno()), imports]
        # Its stdout is a pipe, as its forks' will be, since Python asks only once whether a stream can seek.
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        _templates.enter_context(subprocess.Popen(command, pass_fds=[listener.fileno()], **pipes))
    return address


def python(imports, source, *arguments):
    """The command for `python -c SOURCE ARGUMENTS`, in a process that has already run `imports`."""
    return [sys.executable, "-I", "-S", str(_HERE / "proxy.py"), _template(imports), source, *arguments]


def python_module(module, *arguments):
    """The command for one of Hone's own programs. It replaces `hone.local.children.python_module`."""
    # The template has imported the module under its own name, of which runpy would warn.
    source = f"""
import runpy, sys
sys.modules.pop("{module}.__main__", None) or sys.modules.pop("{module}")
runpy.run_module("{module}", run_name="__main__", alter_sys=True)
"""
    return python(_GENERATOR if module == "hone.app.generate" else _SANDBOX, source, *arguments)
