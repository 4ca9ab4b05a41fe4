import asyncio
import base64
import json
from unittest import mock

import pytest
from aiohttp import web

from hone.api import names
from hone.engine.search import catalog_http
from hone.ports.executor import Report
from hone.wire import generator as wire
from hone.wire import limits
from tests import runs
from tests.adapters.generators.catalog import services as served
from tests.adapters.generators.catalog.services import TOKEN
from tests.adapters.generators.catalog.shelves import REGISTRY, SERVICES, TREE, folder, skill, started
from tests.runs import BY_HAND, from_secret

bench, services = runs.bench, served.services
LIST = {"source": "public", "path": "v0.1/servers"}
LISTED = "/registry/v0.1/servers"


async def held(bench, services, *sources):
    """A run whose catalog generator the test plays."""
    bench.executor.reports["gen-catalog"] = Report()
    return await started(bench, services, REGISTRY, *sources, query="x", spec={"generators": BY_HAND})


async def fetch(handle, request=LIST, lane="gen-catalog"):
    status, answer = await handle.bench.call(handle.token(lane), wire.FETCHES, request)
    return answer | {"body": base64.b64decode(answer["body"])} if status == 200 else (status, answer["error"])


async def test_the_token_goes_to_the_endpoint_and_never_to_the_generator(bench, services):
    handle = await held(bench, services)
    escaped = TOKEN.replace("/", "\\/")
    services.scripted[LISTED] = [
        web.Response(text=f"Hello, {TOKEN} {escaped}", headers={"Content-Type": TOKEN}),
        web.Response(status=401, text=TOKEN.upper()),
    ]
    echoed, refused = await fetch(handle), await fetch(handle, LIST | {"query": {"a": "b&c"}})
    assert [(each.query, each.authorization) for each in services.asked] == [
        ({}, f"Bearer {TOKEN}"),
        ({"a": "b&c"}, f"Bearer {TOKEN}"),
    ]
    assert (echoed["body"], echoed["contentType"]) == (b"Hello, [masked] [masked]", "[masked]")
    assert (refused["body"], refused["fault"]) == (b"", "It answered 401. Check the token in its Secret.")
    shown = json.dumps([await bench.call(handle.token("gen-catalog"), wire.CONTEXT), handle.run.manifest.dump()])
    assert TOKEN not in shown and services.url not in shown


@pytest.mark.parametrize("path", ["../osv", "a/../../osv", "/osv", "%2e%2e/osv", "..;/osv", "a\\b", "a?b", "a//b"])
async def test_a_path_that_could_leave_the_base_url_is_refused(bench, services, path):
    status, error = await fetch(await held(bench, services), LIST | {"path": path})
    assert (status, services.asked) == (422, [])
    assert "not a plain path" in error


async def test_only_sealed_sources_and_plain_headers_are_taken(bench, services):
    handle = await held(bench, services)
    for request, told in (
        ({"source": "git"}, 'no source "git"'),
        (LIST | {"headers": {"Host": "other"}}, '"Host" cannot be sent'),
        (LIST | {"headers": {"accept": "a\r\nb: c"}}, "plain ASCII"),
        (LIST | {"body": "é"}, "base64"),
        (LIST | {"body": "AAAA" * 20000}, "64 KiB"),
    ):
        status, error = await fetch(handle, request)
        assert status == 422 and told in error
    assert services.asked == []


async def test_no_other_generator_may_fetch(bench, services):
    handle = await held(bench, services)
    assert await fetch(handle, lane="gen-own") == (
        422,
        "Only the generator that searches the run's catalog may do that.",
    )
    assert "catalog" not in handle.scope().context()
    assert services.asked == []


async def test_a_redirect_is_not_followed(bench, services):
    services.scripted[LISTED] = [web.Response(status=302, headers={"Location": f"{services.url}/osv/elsewhere"})]
    answer = await fetch(await held(bench, services))
    assert "a redirect, which Hone does not follow" in answer["fault"]
    assert services.paths() == [LISTED]


async def test_consent_and_the_address_are_checked_at_each_use(bench, services):
    handle, secret = await held(bench, services), services.secret("registry")
    assert (await fetch(handle))["status"] == 200

    await bench.put(secret | {"metadata": secret["metadata"] | {"labels": {}}})
    assert "kubectl label secret registry" in (await fetch(handle))["fault"]
    await bench.put(services.secret("registry", baseUrl=f"{services.url}/osv"))
    assert "changed during the run" in (await fetch(handle, LIST | {"path": "other"}))["fault"]
    await bench.records.delete(await bench.records.get(names.SECRET, "default", "registry"))
    assert "is gone" in (await fetch(handle))["fault"]
    assert services.paths() == [LISTED]

    await bench.put(services.secret("registry", token="a-rotated-token"))
    await fetch(handle, LIST | {"path": "other"})
    assert services.asked[-1].authorization == "Bearer a-rotated-token"


async def test_a_passing_error_is_tried_again_and_what_came_of_it_outlasts_a_restart(bench, services):
    handle, other = await held(bench, services), LIST | {"query": {"search": "x"}}
    services.scripted[LISTED] = [web.Response(status=status) for status in (429, 503, 500, 502)]
    failed, listed = await fetch(handle), await fetch(handle, other)
    assert (failed["fault"], listed["status"], len(services.asked)) == ("It answered 500. Run again later.", 200, 5)

    services.servers.append(served.server_json("com.example/x"))
    await bench.restart()
    assert [await fetch(handle), await fetch(handle, other)] == [failed, listed]
    assert len(services.asked) == 5


async def test_size_time_and_the_number_of_fetches_are_bounded(bench, services):
    handle = await held(bench, services)
    services.scripted["/registry/large"] = [web.Response(body=b"x" * 2000)]
    services.scripted["/registry/slow"] = [lambda request: asyncio.Event().wait()] * 3
    with mock.patch.object(limits, "FETCH_BYTES", 1000):
        assert "passed the limit" in (await fetch(handle, LIST | {"path": "large"}))["fault"]
    with mock.patch.object(catalog_http, "_SECONDS", 0.02):
        assert "did not answer in time" in (await fetch(handle, LIST | {"path": "slow"}))["fault"]
    with mock.patch.object(limits, "FETCHES", 2):
        assert "may fetch 2 times" in (await fetch(handle))["fault"]
    assert services.paths(LISTED) == []


async def test_deleting_an_upload_does_not_reach_a_run_in_flight(bench, services):
    source = await folder(bench, skill("x"))
    handle = await held(bench, services, source)
    packed = bench.world.store.artifact_path(handle.run.ref.tenant, source["artifact"]).read_bytes()
    assert bench.world.store.delete_artifact(handle.run.ref.tenant, source["artifact"])
    assert (await fetch(handle, {"source": "team"}))["body"] == packed


@pytest.mark.parametrize(
    ("data", "labels", "told"),
    [
        ({}, {}, "kubectl label secret registry"),
        ({"apiKey": "sk-of-a-provider"}, None, 'sends only one named "token"'),
        ({"token": "short"}, None, "8 or more"),
        ({"baseUrl": "ftp://127.0.0.1"}, None, "baseUrl must look like"),
    ],
)
async def test_a_run_with_a_secret_that_is_not_fit_does_not_start(bench, services, data, labels, told):
    secret = services.secret("registry", **data)
    await bench.put(secret | {"metadata": secret["metadata"] | ({} if labels is None else {"labels": labels})})
    handle = await bench.start(catalog={"sources": [REGISTRY], "query": "x"})
    assert handle.status.reason_code == ("NotAvailable" if labels is None else "NotLabelled")
    assert handle.status.outcome == "failed" and told in handle.status.summary
    assert services.asked == []


async def test_the_catalogs_secret_cannot_be_given_to_a_sandbox(bench, services):
    secret, variable = services.secret("osv"), from_secret("T", "osv")
    variable["valueFrom"]["secretKeyRef"]["key"] = "token"
    secret["metadata"]["labels"][names.SANDBOX] = "true"
    await bench.put(secret)
    catalog = {"sources": [await folder(bench, skill("x"))], "osv": SERVICES["osv"]}
    handle = await bench.start(catalog=catalog, agent=TREE | {"env": [variable]})
    assert (handle.status.reason_code, 'Secret "osv"' in handle.status.summary) == ("Unsafe", True)
