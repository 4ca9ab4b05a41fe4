"""Finds out whether the sandbox's NetworkPolicy is enforced."""

import socket
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

from hone.wire.sandbox import Network

_CONNECT_SECONDS = 1.5
# The Service picks a replica for each connection, and goes on picking one that has just died for a while.
_TRIES = 24


def _reachable(host: str, port: int) -> bool:
    try:
        socket.create_connection((host, port), _CONNECT_SECONDS).close()
    except OSError:
        return False
    return True


def _ever_reachable(host: str, port: int) -> bool:
    """Try many times at once, so that a policy that drops packets costs only one wait."""
    with ThreadPoolExecutor(_TRIES) as pool:
        return any(pool.map(_reachable, [host] * _TRIES, [port] * _TRIES))


def probe(gateway: str, closed_port: int, patience: float) -> Network | None:
    """Test the policy on an operator's port that it closes. Return None if the operator cannot be reached at all.

    A network plug-in may apply a policy some seconds after the pod starts; `patience` allows for that.
    """
    address, deadline = urlsplit(gateway), time.monotonic() + patience
    host, port = address.hostname or "", address.port or 80
    # A port that does not answer proves something only while the gateway's does, before and after.
    while _reachable(host, port):
        if not (_reachable(host, closed_port) or _ever_reachable(host, closed_port)):
            return "enforced" if _reachable(host, port) else None
        if time.monotonic() >= deadline:
            return "open"
        time.sleep(0.5)
    return None
