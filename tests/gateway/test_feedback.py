"""The feedback routes and the chart's roles, behind a stand-in for the API server that holds those roles."""

import functools
import json
from contextlib import aclosing
from pathlib import Path
from typing import get_args

import aiohttp
import pytest
import yaml
from aiohttp import web
from kubernetes.aio.client import ApiClient, Configuration

from hone.api import names, operations
from hone.api.feedback import Feedback, Retraction
from hone.app.client.cluster import ClusterBackend
from hone.app.client.local import LocalBackend
from hone.gateway.clients import ClientRoutes
from hone.gateway.http import serving
from hone.kube.access import allows
from hone.kube.client import Client
from hone.profiles.profile import Profile
from hone.wire import client as wire
from hone.wire import limits
from tests.reasons import refused_as

TEMPLATES = Path(__file__).parents[2] / "charts/hone/templates"
ROLES, API_ROLES = (
    yaml.safe_load((TEMPLATES / file).read_text().split("`")[1]) for file in ("roles.yaml", "api-access.yaml")
)
ROUTES = [
    ("POST", "feedback", {"score": 1}, "reporter"),
    ("POST", "retractions", {"id": "a"}, "reporter"),
    ("GET", "feedback", None, "exporter"),
    ("GET", "private-feedback", None, "private-reader"),
]


def target(namespace="ours", name="profile", label="true"):
    metadata = {"name": name, "namespace": namespace, "labels": {names.TARGET: label}}
    return {"apiVersion": "v1", "kind": names.CONFIG_MAP, "metadata": metadata, "data": {"prompt.md": "Route."}}


def grants(rules, verb, resource):
    return any(verb in rule["verbs"] and resource in rule["resources"] for rule in rules)


class Cluster:
    """A token is NAMESPACE:ROLE, and has the chart's hone-api-ROLE in that namespace."""

    operator: str
    http: aiohttp.ClientSession
    backend: ClusterBackend

    def table(self):
        return [
            web.post("/apis/authentication.k8s.io/v1/tokenreviews", self._authenticate),
            web.post("/apis/authorization.k8s.io/v1/subjectaccessreviews", self._authorize),
            web.get("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{name}", self._definition),
            web.post("/api/v1/namespaces/{namespace}/serviceaccounts/hone-{role}/token", self._token),
            web.route("*", "/api/v1/namespaces/hone-system/services/hone:api/proxy/{path:.*}", self._proxy),
        ]

    async def _authenticate(self, request):
        token = (await request.json())["spec"]["token"]
        status = {"authenticated": ":" in token, "audiences": [wire.AUDIENCE], "user": {"username": token}}
        return web.json_response({"status": status})

    async def _authorize(self, request):
        spec = (await request.json())["spec"]
        (namespace, role), asked = spec["user"].split(":"), spec["resourceAttributes"]
        allowed = namespace == asked["namespace"] and grants(API_ROLES[role], asked["verb"], asked["resource"])
        return web.json_response({"status": {"allowed": allowed}})

    async def _definition(self, request):
        return web.json_response({"metadata": {"annotations": {names.OPERATOR: "hone-system/hone"}}})

    async def _token(self, request):
        return web.json_response({"status": {"token": "{namespace}:{role}".format(**request.match_info)}})

    async def _proxy(self, request):
        async with self.http.request(
            request.method,
            f"{self.operator}/{request.match_info['path']}",
            params=request.query,
            data=await request.read(),
            headers={wire.TOKEN_HEADER: request.headers.get(wire.TOKEN_HEADER, "")},
        ) as answer:
            return web.Response(status=answer.status, body=await answer.read())

    async def call(self, method, route, body=None, token="ours:reporter", namespace="ours"):
        async with self.http.request(
            method,
            f"{self.operator}{wire.PREFIX}/{namespace}/targets/profile/{route}",
            data=body if isinstance(body, bytes | None) else json.dumps(body),
            headers={wire.TOKEN_HEADER: token} if token else {},
        ) as answer:
            return answer.status, [json.loads(line) for line in (await answer.read()).splitlines()]


@pytest.fixture
async def local(tmp_path):
    async with aclosing(LocalBackend(tmp_path, "ours")) as backend:
        for obj in (target(), target("theirs"), target(name="unlabelled", label="false")):
            await backend.records.create(obj)
        yield backend


@pytest.fixture
async def cluster(local):
    cluster = Cluster()
    async with (
        serving(cluster.table(), "127.0.0.1", 0) as server,
        aclosing(Client(ApiClient(Configuration(host=f"http://127.0.0.1:{server}")), "ours")) as client,
        serving(ClientRoutes(local.world, functools.partial(allows, client)).table(), "127.0.0.1", 0) as port,
        aiohttp.ClientSession() as cluster.http,
    ):
        cluster.operator, cluster.backend = f"http://127.0.0.1:{port}", ClusterBackend(client, None, print, print)
        yield cluster


@pytest.fixture(params=["local", "cluster"])
def backend(request, local, cluster):
    return local if request.param == "local" else cluster.backend


async def ids(backend, *, private=False, raw=False):
    listing = operations.feedback_listing(private=private, raw=raw)
    return [event.retracts or event.id for event in await backend.call(listing, "profile")]


@pytest.mark.parametrize(("method", "route", "body", "role"), ROUTES)
async def test_a_route_is_open_to_one_role_of_one_namespace(cluster, local, method, route, body, role):
    await local.call(operations.ADD_FEEDBACK, "profile", Feedback(id="a", score=0))
    expected = {None: 401, "expired": 401, f"theirs:{role}": 403}
    expected |= {f"ours:{each}": 403 for each in API_ROLES if each != role}
    assert {token: (await cluster.call(method, route, body, token))[0] for token in expected} == expected
    assert await ids(local, raw=True) == ["a"]
    assert (await cluster.call(method, route, body, f"ours:{role}"))[0] == 200


@pytest.mark.parametrize("role", get_args(wire.Role))
def test_a_users_role_gives_what_its_account_has_and_no_other_account(role):
    assert all(rule in ROLES[role] for rule in API_ROLES[role]) or role == "viewer"
    assert [name for rule in ROLES[role] for name in rule.get("resourceNames", [])] in ([f"hone-{role}"], ROLES[role])


def test_one_role_alone_reads_private_feedback():
    assert [role for role, rules in ROLES.items() if grants(rules, "get", "privatefeedback")] == ["private-reader"]


async def test_private_feedback_comes_out_of_no_public_path(cluster, backend):
    for name in ("whispered", "whispered-and-retracted"):
        await backend.call(operations.ADD_FEEDBACK, "profile", Feedback(id=name, comment="whispered", private=True))
    await backend.call(operations.RETRACT_FEEDBACK, "profile", Retraction(id="whispered-and-retracted"))
    assert await ids(backend) == await ids(backend, raw=True) == []
    for query in ("", "?all=true", "?private=true"):
        assert "whispered" not in str(await cluster.call("GET", f"feedback{query}", token="ours:exporter"))
    assert await ids(backend, private=True) == ["whispered"]
    assert len(await ids(backend, private=True, raw=True)) == 3


async def test_the_log_is_read_as_it_is_sent_and_not_held_whole(local):
    await local.call(operations.ADD_FEEDBACK, "profile", Feedback(id="a", score=0))
    log = await local.call(operations.FEEDBACK_LOG, "profile")
    assert (next(log).id, list(log)) == ("a", [])


async def test_a_backend_adds_retracts_and_lists(backend):
    given = "sha256:" + "1" * 64
    first = await backend.call(
        operations.ADD_FEEDBACK, "profile", Feedback(score=0, input={"text": "é\u2028\n" * 100_000})
    )
    second = await backend.call(operations.ADD_FEEDBACK, "profile", Feedback(score=1, digest=given))
    assert await backend.call(operations.FEEDBACK, "profile") == [first.event, second.event]
    assert [(each.event.feedback.digest, each.event.feedback.digest_assumed) for each in (first, second)] == [
        (Profile.of(target()).digest, True),
        (given, False),
    ]
    retraction = Retraction(id=first.event.id)
    assert [(await backend.call(operations.RETRACT_FEEDBACK, "profile", retraction)).added for _ in range(2)] == [
        True,
        False,
    ]
    assert await ids(backend) == [second.event.id]
    assert await ids(backend, raw=True) == [first.event.id, second.event.id, first.event.id]


@pytest.mark.parametrize(
    ("name", "code", "message"),
    [
        ("profil", "NotAvailable", 'Did you mean "profile"'),
        ("unlabelled", "NotLabelled", "kubectl label"),
        ("..", "InvalidSpec", "is not a name"),
    ],
)
async def test_only_a_target_has_feedback(backend, name, code, message):
    for attempt in (
        lambda: backend.call(operations.ADD_FEEDBACK, name, Feedback(score=0)),
        lambda: backend.call(operations.RETRACT_FEEDBACK, name, Retraction(id="a")),
        lambda: backend.call(operations.FEEDBACK, name),
    ):
        with refused_as(code, message):
            await attempt()


async def test_a_backend_names_the_limit_of_an_event(backend):
    with refused_as("PastLimit", "1 MiB an event"):
        await backend.call(operations.ADD_FEEDBACK, "profile", Feedback(score=0, input="é" * (limits.MIB // 2)))


async def test_a_target_made_again_starts_with_no_feedback(backend, local):
    await backend.call(operations.ADD_FEEDBACK, "profile", Feedback(id="a", score=0))
    await local.records.delete(await local.records.get(names.CONFIG_MAP, "ours", "profile"))
    await local.records.create(target())
    assert await ids(backend) == await ids(backend, raw=True) == []
    assert (await backend.call(operations.ADD_FEEDBACK, "profile", Feedback(id="a", score=1))).added


async def test_another_tenant_sees_and_retracts_nothing(cluster):
    await cluster.call("POST", "feedback", {"id": "a", "score": 0})
    assert await cluster.call("GET", "feedback", None, "theirs:exporter", "theirs") == (200, [])
    assert (await cluster.call("POST", "retractions", {"id": "a"}, "theirs:reporter", "theirs"))[0] == 422


async def test_an_event_with_no_digest_stays_without_one(cluster):
    status, (answer,) = await cluster.call("POST", "feedback", {"score": 0})
    assert (status, answer["event"]["feedback"]) == (200, {"score": 0, "digestAssumed": False, "private": False})


@pytest.mark.parametrize(
    ("route", "body", "message"),
    [
        ("feedback", b"{", "as JSON"),
        ("feedback", b"\xff", "as JSON"),
        ("feedback", b"[" * 100_000, "as JSON"),
        ("feedback", [], "a mapping"),
        ("feedback", {}, "give a score"),
        ("feedback", {"score": 2}, "feedback.score"),
        ("feedback", {"score": 0, "digestAssumed": True}, "only with a digest"),
        ("feedback", {"score": 0, "Private": True}, 'Did you mean "private"'),
        ("feedback?private=true", {"score": 0}, "not understood"),
        ("feedback", {"corrected": [float("nan")]}, "finite"),
        ("feedback", {"corrected": "\ud800"}, "UTF-8"),
        ("feedback", {"corrected": {"\ud800": 1}}, "UTF-8"),
        ("feedback", b'{"corrected": ' + b"[" * 220 + b"]" * 220 + b"}", "64 levels"),
        ("feedback", b'{"score": 0}' + b" " * limits.MIB, "1 MiB an event"),
        ("retractions", {"id": "no such"}, "retraction.id"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.filterwarnings("ignore:Sending a large body")
async def test_a_bad_request_is_named_and_stores_nothing(cluster, local, route, body, message):
    status, (answer,) = await cluster.call("POST", route, body)
    assert (status, message in answer.get("error", "")) == (422, True), answer
    assert await ids(local, raw=True) == []


@pytest.mark.parametrize("value", [b"-" + b"9" * 4300, b"[" * 64 + b"]" * 64], ids=["longest", "deepest"])
async def test_what_is_accepted_can_be_read_back(cluster, value):
    assert (await cluster.call("POST", "feedback", b'{"corrected": ' + value + b"}"))[0] == 200
    assert [event.feedback.corrected for event in await cluster.backend.call(operations.FEEDBACK, "profile")] == [
        json.loads(value)
    ]
