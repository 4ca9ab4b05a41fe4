"""The test of a sandbox's NetworkPolicy, against ports on loopback."""

import itertools
import socket

import pytest

from hone.driver.network import probe


@pytest.fixture
def ports():
    """One port that answers, and one that refuses."""
    with socket.create_server(("127.0.0.1", 0)) as listening, socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        yield listening.getsockname()[1], deaf.getsockname()[1]


def test_a_closed_port_proves_a_policy_only_while_the_gateway_answers(ports):
    live, dead = ports
    assert probe(f"http://127.0.0.1:{live}", dead, 0) == "enforced"
    assert probe(f"http://127.0.0.1:{live}", live, 0) == "open"
    assert probe(f"http://127.0.0.1:{dead}", dead, 0) is None


def test_a_dead_replica_behind_the_service_does_not_pass_for_a_policy(ports, monkeypatch):
    live, dead = ports
    replicas, connect, service = itertools.cycle([dead, dead, live]), socket.create_connection, 1

    def balanced(address, seconds):
        return connect((address[0], next(replicas)) if address[1] == service else address, seconds)

    monkeypatch.setattr(socket, "create_connection", balanced)
    assert probe(f"http://127.0.0.1:{live}", service, 0) == "open"
