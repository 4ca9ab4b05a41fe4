import contextlib

import pytest
from aiohttp import web
from kubernetes.aio.client import ApiClient, Configuration

from hone.gateway.http import serving
from hone.kube.client import Client
from hone.kube.watch_check import WatchCheck


def proposal(version, namespace="team"):
    return {"kind": "Proposal", "metadata": {"namespace": namespace, "resourceVersion": str(version)}}


class Server:
    """Lists the Proposals of the namespace "team", one a page."""

    def __init__(self):
        self.versions, self.status = [9, 10], 200

    async def list(self, request):
        listed = self.versions if request.path.endswith(("v1alpha1/proposals", "team/proposals")) else []
        start = int(request.query.get("continue", 0))
        page = {"items": [proposal(each) for each in listed[start : start + 1]] or None}
        more = {"continue": str(start + 1)} if listed[start + 1 :] else {}
        return web.json_response(page | {"metadata": more}, status=self.status)


@pytest.fixture
async def server():
    made = Server()
    async with serving([web.get("/{path:.*}", made.list)], "127.0.0.1", 0) as port:
        made.client = Client(ApiClient(Configuration(host=f"http://127.0.0.1:{port}")), "hone")
        async with contextlib.aclosing(made.client):
            yield made


async def rounds(check, number):
    return [len(await check.stuck()) for _ in range(number)]


async def test_a_watch_is_stuck_once_it_has_long_been_silent_about_a_change(server):
    check = WatchCheck(server.client, [])
    check.delivered(proposal(10))
    check.delivered(proposal(9))
    assert await rounds(check, 4) == [0, 0, 0, 0]
    server.versions = [9, 11]
    assert await rounds(check, 3) == [0, 0, 1]
    check.delivered(proposal(11))
    assert await rounds(check, 4) == [0, 0, 0, 0]


async def test_a_watch_that_is_only_behind_is_not_stuck(server):
    check = WatchCheck(server.client, [])
    for version in range(1, 5):
        check.delivered(proposal(version))
        assert await check.stuck() == []


@pytest.mark.parametrize("status", [503, 403])
async def test_no_watch_is_stuck_while_the_api_server_is_down_or_refuses_or_just_after(server, status):
    check = WatchCheck(server.client, [])
    assert await rounds(check, 2) == [0, 0]
    server.status = status
    assert await rounds(check, 3) == [0, 0, 0]
    server.status = 200
    assert await rounds(check, 3) == [0, 0, 1]


async def test_each_namespace_of_a_confined_operator_has_its_own_watch(server):
    check = WatchCheck(server.client, ["team", "other"])
    for version in (20, 21, 22):
        check.delivered(proposal(version, "other"))
        stuck = await check.stuck()
    assert stuck == ["The watch of each Proposal in team delivers nothing, although one has changed."]
