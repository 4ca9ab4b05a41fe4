"""Exports and reports through the operator's API, with the chart's roles."""

import contextlib
import json
from pathlib import Path

import pytest

from hone.api import operations
from hone.api.answers import streamed
from hone.api.issue_report import Consultation
from hone.api.reports import TaskSelection
from hone.app.adapters import installed
from hone.app.client.local import LocalBackend
from hone.cli.commands.export import export
from hone.cli.commands.report import report
from hone.cli.options import Options
from hone.engine.proof.bundle_read import verified
from hone.ports.records import Unreachable
from hone.wire import client as wire
from tests import exports, metered
from tests.engine.execution.test_judging import grade
from tests.exports import NAMESPACE, RUN
from tests.gateway.test_feedback import API_ROLES, ROLES, cluster, grants  # noqa: F401
from tests.provider import Provider
from tests.reasons import refused_as

# ruff: noqa: F811


@pytest.fixture
def name(tmp_path_factory, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return exports.copy(tmp_path_factory, tmp_path / "state")


@pytest.fixture
async def local(name):
    async with contextlib.aclosing(LocalBackend(Path("state"), NAMESPACE)) as backend:
        yield backend


@pytest.fixture
def remote(cluster, local, monkeypatch):
    """The stand-in for the API server holds no objects, so those alone are read from the folder."""
    cluster.backend.namespace, cluster.backend.records = NAMESPACE, local.records
    monkeypatch.setattr(Options, "backend", lambda self: contextlib.nullcontext(cluster.backend))
    return cluster.backend


def openings(local):
    return local.world.runs.get(local.world.store.runs(NAMESPACE)[0].uid).state.openings


async def status(cluster, method, route, token, namespace=NAMESPACE):
    url = f"{cluster.operator}{wire.PREFIX}/{namespace}/{route}"
    async with cluster.http.request(method, url, data=b"{}", headers={wire.TOKEN_HEADER: token}) as answer:
        await answer.read()
        return answer.status


@pytest.mark.parametrize(
    ("method", "route", "allowed", "opens"),
    [
        ("POST", "bundles/{}", 200, 1),
        ("GET", "deidentified-bundles/{}", 200, 0),
        ("POST", "openings/{}", 200, 1),
        ("POST", f"consultations/{RUN}", 422, 0),
    ],
)
async def test_a_route_is_open_to_the_exporter_of_one_namespace(cluster, local, name, method, route, allowed, opens):
    route = route.format(name)
    expected = {"": 401, "theirs:exporter": 403} | {f"{NAMESPACE}:{e}": 403 for e in API_ROLES if e != "exporter"}
    assert {token: await status(cluster, method, route, token) for token in expected} == expected
    assert await status(cluster, method, route, "theirs:exporter", "theirs") == 422
    assert openings(local) == 0
    assert (await status(cluster, method, route, f"{NAMESPACE}:exporter"), openings(local)) == (allowed, opens)
    assert grants(ROLES["exporter"], *operations.CONSULT.permission[:2])


async def test_a_parameter_that_would_be_ignored_is_refused(cluster, local, name):
    assert await status(cluster, "POST", f"bundles/{name}?deidentify=true", f"{NAMESPACE}:exporter") == 422
    assert openings(local) == 0


async def test_a_cluster_gives_the_same_bytes_as_a_folder(remote, local, name):
    for deidentify in (False, True):
        await export(Options(), name, deidentify=deidentify, file=Path("out.zip"), force=True)
        assert Path("out.zip").read_bytes() == await exports.fetched(local, name, deidentify=deidentify)
    await export(Options(), name, "csv", file=Path("out.csv"))
    await report(Options(), RUN, ["zebra-public"], file=Path("draft.md"))
    assert len(Path("out.csv").read_text().splitlines()) == 1 + exports.HELD_BACK
    assert "on a cluster" in Path("draft.md").read_text()
    with refused_as("NotFound", "private"):
        await remote.call(operations.CONSULT, RUN, Consultation(feedback=["zebra-private"]))


async def test_a_cluster_gives_the_same_tasks_as_a_folder(remote, local, name):
    async def read(backend, **asked):
        listing, tasks = await backend.call(operations.READ_TASKS, name, TaskSelection(**asked))
        return listing, [each async for each in tasks]

    with refused_as("Unsafe"):
        await read(remote, id="zebra-holdout-1")
    listing, (task,) = await read(remote, id="zebra-holdout-1", open=True)
    assert (listing.opened, len(task.baseline.attempts), exports.SECRET in task.model_dump_json()) == (1, 2, False)
    for asked in ({}, {"worse": True}, {"id": "zebra-holdout-1"}):
        assert await read(remote, **asked) == await read(local, **asked)


async def test_a_cluster_gives_the_same_answers_as_a_folder(remote, local, name):
    assert await remote.call(operations.QUARANTINED) == []
    for operation in (operations.VERIFY, operations.WHOLE_DIFF):
        assert await remote.call(operation, name) == await local.call(operation, name)
    sent, stored = [[task async for task in await each.call(operations.OPEN_TASKS, name)] for each in (remote, local)]
    assert sent == stored != []
    sent, stored = [[line async for line in await each.call(operations.RECEIPTS, name)] for each in (remote, local)]
    # More than fit in one piece of the stream.
    assert sent == stored and len(sent) > 64


async def test_a_download_that_breaks_off_leaves_no_file(remote, local, name, monkeypatch):
    async def half(operation, proposal):
        assert operation is operations.BUNDLE
        return streamed([(await exports.fetched(local, proposal))[:5000]])

    monkeypatch.setattr(remote, "call", half)
    with pytest.raises(Unreachable, match="did not arrive whole"):
        await export(Options(), name)
    assert [path.name for path in Path().iterdir()] == ["state"]


async def test_a_judged_run_with_models_exports_and_its_model_is_asked_by_the_operator(remote, local):
    def reply(prompt, request):
        if "Owner:" in prompt:
            return "Owner: nobody\nFile: no"
        if " : " in prompt and '"reference"' not in prompt:
            return metered.shout(prompt, request)
        return grade(prompt, request)

    local.namespace = remote.namespace = "default"
    examples = [{"input": "zebra", "expected": "ZEBRA", "output": "ZEBRA", "score": 1}]
    async with Provider(reply, key=metered.KEY) as provider:
        models = [metered.model(secret="zebra", model="zebra-1", roles=["agent", "judge"])]
        run = metered.improvement_run(
            metered.rows(9, 2, 0), models=models, scorer={"type": "judge", "judge": {"examples": examples}}
        )
        ended = await metered.applied_in(local, metered.endpoint(provider.url, "zebra"), metered.target(), run)
        assert (await remote.call(operations.CONSULT, "run", Consultation())).owner == "nobody"
    for deidentify in (False, True):
        data = await exports.fetched(remote, ended.status["proposal"], deidentify=deidentify)
        (path := Path("out.zip")).write_bytes(data)
        files = exports.unzipped(data)
        text, evidence = b"".join(files.values()).decode(), json.loads(files["proposal.json"])["evidence"]
        assert verified(path, installed()).verified and metered.KEY not in text
        assert (exports.is_clean(text), "judge" not in evidence) == (deidentify, deidentify)
        assert evidence["cost"] == ended.sealed["evidence"]["cost"] and evidence["cost"]["candidate"]["mean"] > 0
