import contextlib

import pytest
from aiohttp import web
from kubernetes.aio.client import ApiClient, Configuration

from hone.gateway.http import serving
from hone.kube.client import Client, Forbidden
from hone.ports.records import Deposed, Refused, Unreachable, fenced


async def created(*statuses, in_cluster=True, message=None):
    """Makes a Job on an API server that gives these answers, and no more or fewer."""
    left = list(statuses)

    async def answer(request):
        return web.json_response({"message": message or request.path}, status=left.pop(0))

    async with serving([web.post("/jobs", answer), web.get("/readyz", answer)], "127.0.0.1", 0) as port:
        api = ApiClient(Configuration(host=f"http://127.0.0.1:{port}"))
        async with contextlib.aclosing(Client(api, "default", in_cluster=in_cluster)) as client:
            try:
                return await client.call("POST", "/jobs", {"kind": "Job"})
            finally:
                assert not left


@pytest.mark.parametrize("readiness", [403, 500])
async def test_a_refusal_by_an_api_server_that_is_starting_is_not_final(readiness):
    with pytest.raises(Unreachable, match="not ready: /jobs"):
        await created(403, readiness)


async def test_a_request_refused_just_before_the_api_server_was_ready_is_sent_again():
    assert await created(403, 200, 201) == {"message": "/jobs"}


async def test_a_write_is_not_sent_again_by_a_replica_that_has_been_deposed_meanwhile():
    with fenced(iter([True, False]).__next__), pytest.raises(Deposed):
        await created(403, 200)


@pytest.mark.parametrize(("method", "body", "checks"), [("PUT", {}, 1), ("PUT", {"a": 1}, 2), ("DELETE", None, 1)])
async def test_a_write_is_not_sent_by_a_replica_that_is_deposed_on_the_way_to_the_socket(
    tmp_path, monkeypatch, method, body, checks
):
    heard = []

    async def answer(request):
        heard.append((request.method, await request.read()))
        return web.json_response({})

    async with serving([web.route("*", "/jobs", answer)], "127.0.0.1", 0) as port:
        (tmp_path / "config").write_text(
            "current-context: a\ncontexts: [{name: a, context: {cluster: a}}]\n"
            f"clusters: [{{name: a, cluster: {{server: 'http://127.0.0.1:{port}'}}}}]"
        )
        monkeypatch.setenv("KUBECONFIG", str(tmp_path / "config"))
        async with contextlib.aclosing(await Client.connect()) as client:
            answers = iter([True] * checks)
            with fenced(lambda: next(answers, False)):
                with pytest.raises(Unreachable):
                    await client.call(method, "/jobs", body)
                await client.call("GET", "/jobs")
    assert heard == [("GET", b"")]


async def test_a_ready_api_servers_refusal_is_final():
    with pytest.raises(Forbidden):
        await created(403, 200, 403)


async def test_outside_the_cluster_a_refusal_is_final_since_a_proxy_may_hide_readiness():
    with pytest.raises(Forbidden):
        await created(403, in_cluster=False)


DENIED = "ValidatingAdmissionPolicy 'hone-reapplying' denied request: "


@pytest.mark.parametrize("in_cluster", [True, False])
@pytest.mark.parametrize(
    "cause",
    [
        "policy: failed to find resource referenced by paramKind: 'hone.dev/v1alpha1, Kind=Activation'",
        "binding: paramKind kind `&ParamKind{Kind:Activation,}` not yet synced to use for admission",
    ],
)
async def test_a_denial_by_a_policy_that_is_still_loading_is_waited_out_and_never_final(monkeypatch, cause, in_cluster):
    monkeypatch.setattr("hone.kube.client._UNPREPARED_PAUSE_SECONDS", 0)
    server = {"message": f"{DENIED}failed to configure {cause}", "in_cluster": in_cluster}
    assert await created(422, 422, 201, **server)
    with pytest.raises(Unreachable, match="try again"):
        await created(*[422] * 40, **server)


async def test_a_policys_own_denial_is_final():
    with pytest.raises(Refused):
        await created(422, message=f"{DENIED}Reverting a revert needs the activator role.")
