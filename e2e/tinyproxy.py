"""A real HTTP proxy that asks for a password."""

import contextlib
import re
import socket
import subprocess

USER, PASSWORD = "hone", "zebra-word"


@contextlib.contextmanager
def running(folder, host="127.0.0.1"):
    """Yield its address, and a list that has the target of each request once it has ended."""
    with socket.create_server((host, 0)) as free:
        port = free.getsockname()[1]
    (settings := folder / "tinyproxy.conf").write_text(f"Listen {host}\nPort {port}\nBasicAuth {USER} {PASSWORD}\n")
    command, targets = ["tinyproxy", "-d", "-c", settings], []
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as proxy:
        try:
            assert any("Accepting connections" in line for line in proxy.stdout)
            yield f"{host}:{port}", targets
        finally:
            proxy.kill()
            targets += re.findall(r"Request \(file descriptor \d+\): \w+ (\S+)", proxy.stdout.read())
