"""From an event, through the outbox, to a webhook on loopback."""

import asyncio
import base64
import contextlib
import hmac
import json
import socket
import sqlite3
import threading

import pytest
from aiohttp import web

from hone.api import names
from hone.app.client import local
from hone.engine.notifications import sender, webhook
from hone.gateway.http import serving
from hone.ports.records import Unreachable
from hone.ports.store import Notification
from hone.store import outbox
from hone.store.store import SqliteStore
from tests.runs import PATIENCE

KEY, TOKEN = b"k" * 32, "T0-B0-private"
SIGNING_KEY = "whsec_" + base64.b64encode(KEY).decode()


class Receiver:
    def __init__(self):
        self.got, self.answers, self.reports = [], [], []
        self.arrived, self.release = asyncio.Event(), asyncio.Event()

    async def handle(self, request):
        self.got.append((request.headers, await request.read(), request.path))
        self.arrived.set()
        status, headers = self.answers.pop(0) if self.answers else (200, {})
        if status is None:
            await self.release.wait()
        return web.Response(status=status or 200, headers=headers)

    @property
    def bodies(self):
        return [json.loads(body) for _, body, _ in self.got]

    @property
    def ids(self):
        return [headers["webhook-id"] for headers, _, _ in self.got]


@pytest.fixture
async def hook(bench, monkeypatch):
    """The Proposals were made with no Secret, so the outbox starts empty."""
    receiver = Receiver()
    monkeypatch.setenv("no_proxy", "*")
    async with serving([web.route("*", "/{path:.*}", receiver.handle)], "127.0.0.1", 0) as port:
        receiver.url = f"http://127.0.0.1:{port}/{TOKEN}"
        await consent(bench, receiver.url)
        yield receiver


async def consent(bench, url, key=SIGNING_KEY, label="true", namespace="default"):
    if old := await bench.records.get(names.SECRET, namespace, webhook.SECRET):
        await bench.records.delete(old)
    metadata = {"name": webhook.SECRET, "namespace": namespace, "labels": {names.ENDPOINT: label}}
    data = {"url": url, "signingKey": key}
    await bench.records.create({"apiVersion": "v1", "kind": names.SECRET, "metadata": metadata, "stringData": data})


async def flush(bench, hook, **later):
    """By a new operator each time."""
    bench.clock.advance(**later)
    with contextlib.closing(SqliteStore(bench.folder)) as bench.world.store:
        await sender.Sender(
            bench.world.records, bench.world.store.outbox, bench.world.clock, hook.reports.append
        ).flush(PATIENCE)
    bench.world.store = bench.store
    assert TOKEN not in "".join(hook.reports)
    return len(hook.got)


def post(bench, name="a", namespace="default", tenant=None):
    body = json.dumps({"data": {"kind": names.ACTIVATION, "name": name, "uid": ""}})
    now = bench.clock.now().timestamp()
    bench.store.outbox.add(Notification(name, tenant or f"local-{namespace}", namespace, body, now))


def test_the_signature_is_that_of_the_specifications_example():
    key = base64.b64decode("MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw")
    signed = webhook.Webhook("", (KEY, key)).signature(
        "msg_p5jXN8AQM9LWM0D4loKWxJek", 1614265330, b'{"test": 2432232314}'
    )
    assert signed.split()[1] == "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="


async def test_each_event_is_sent_once_and_signed_even_if_a_crash_repeats_its_pass(bench, hook):
    name = bench.proposals["first"]
    await bench.records.delete(made := await bench.proposal())
    await bench.records.create(made | {"metadata": {"name": name, "namespace": "default"}})

    def owing(obj):
        return obj["kind"] == names.ACTIVATION and (obj["status"].get("owed") or "outcome" not in obj["status"])

    async def crash(method, arguments, call):
        if method == "replace_status" and arguments[0]["kind"] == kind and not owing(arguments[0]):
            raise Unreachable
        return await call()

    healthy = bench.watched.around
    for sent, kind in enumerate((names.PROPOSAL, names.ACTIVATION), 1):
        bench.watched.around = crash
        with pytest.raises(Unreachable):
            await bench.step(kind, name)
        assert await flush(bench, hook) == sent
        bench.watched.around = healthy
        await bench.step(kind, name)
        if kind == names.PROPOSAL:
            await bench.review("first", comment="<!channel> @here https://example.com")
            await bench.step(kind, name)
            await bench.step(names.ACTIVATION, name)
    activation = await bench.get(names.ACTIVATION, name)
    regressed = {"live": {"type": "feedback", "verdict": "regressed", "reasonCode": "Measured", "delta": -0.2}}
    for _ in range(2):
        status = activation["status"] | regressed | {"owed": ["regression"]}
        await bench.records.replace_status(await bench.get(names.ACTIVATION, name) | {"status": status})
        await bench.step(names.ACTIVATION, name)
    await bench.activate("click.example.com", revert=name)
    await flush(bench, hook)
    types = ["proposal.awaiting_review", "activation.finished", "activation.regressed", "activation.finished"]
    assert [body["type"] for body in hook.bodies] == types and len(set(hook.ids)) == 4
    assert "regressed profile by 20.0 points" in hook.bodies[2]["text"]
    assert "click[.]example[.]com reverted a change to profile" in hook.bodies[3]["text"]
    assert not [mark for body in hook.bodies for mark in (*"<>@&", ".com", "Shout") if mark in body["text"]]
    for headers, body, _ in hook.got:
        signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
        assert headers["webhook-signature"] == "v1," + base64.b64encode(hmac.digest(KEY, signed, "sha256")).decode()


async def test_a_failure_is_retried_later_and_later_with_the_same_id_and_a_new_timestamp(bench, hook):
    hook.answers = [(500, {}), (307, {"Location": "/elsewhere"}), (429, {"Retry-After": "600"})]
    post(bench)
    waits = (0, 3, 2, 7, 3, 599, 1, 9999)
    assert [await flush(bench, hook, seconds=each) for each in waits] == [1, 1, 2, 2, 3, 3, 4, 4]
    assert {(headers["webhook-id"], path) for headers, _, path in hook.got} == {("a", f"/{TOKEN}")}
    assert len({headers["webhook-timestamp"] for headers, _, _ in hook.got}) == 4
    assert len(hook.reports) == 1 and "answered 500" in hook.reports[0]


async def test_nothing_is_sent_without_the_tenants_consent_nor_kept_for_later(bench, hook):
    post(bench, "no-secret", namespace="theirs")
    post(bench, "namespace-made-again", tenant="earlier")
    await flush(bench, hook)
    await consent(bench, hook.url, label="false")
    post(bench, "unlabelled")
    await flush(bench, hook)
    assert len(hook.reports) == 1 and "kubectl label secret hone-notifications" in hook.reports[0]
    for namespace in ("default", "theirs"):
        await consent(bench, hook.url, namespace=namespace)
    assert await flush(bench, hook, hours=1) == 0


async def test_a_bad_secret_is_explained_and_can_be_mended(bench, hook):
    for number, (fields, reason) in enumerate(
        [
            ({"url": TOKEN}, '"url"'),
            ({"url": f"http://127.0.0.1:x/{TOKEN}"}, '"url"'),
            ({"url": hook.url, "key": ""}, '"signingKey"'),
            ({"url": hook.url, "key": "whsec_c2hvcnQ="}, '"signingKey"'),
            ({"url": hook.url, "key": "é"}, '"signingKey"'),
        ]
    ):
        await consent(bench, **fields)
        post(bench, str(number))
        assert await flush(bench, hook) == 0 and reason in hook.reports[number]
    await consent(bench, hook.url)
    assert await flush(bench, hook, seconds=5) == 5


async def test_the_outbox_is_bounded_in_size_and_age_and_goes_with_its_tenant(bench, hook, monkeypatch):
    monkeypatch.setattr(outbox, "WAITING", 2)
    post(bench, "old")
    assert await flush(bench, hook, hours=73) == 0 and "given up" in hook.reports[0]
    hook.answers = [(410, {})]
    for name in ("crowded-out", "gone", "kept"):
        post(bench, name)
    await flush(bench, hook)
    assert await flush(bench, hook, hours=1) == 2 and hook.ids == ["gone", "kept"]
    post(bench, "dropped", tenant="other")
    assert "other" in bench.store.tenants()
    bench.store.drop_tenant("other")
    assert "other" not in bench.store.tenants()


async def test_a_webhook_that_hangs_holds_up_no_reconciler_and_no_other_tenant(bench, hook, monkeypatch):
    monkeypatch.setattr(sender, "_POLL_SECONDS", 0.01)
    await consent(bench, hook.url, namespace="theirs")
    hook.answers = [(None, {})]
    post(bench, "hangs")
    running = asyncio.create_task(
        sender.Sender(bench.world.records, bench.world.store.outbox, bench.world.clock, patience=2 * PATIENCE).run()
    )
    async with asyncio.timeout(PATIENCE):
        await hook.arrived.wait()
        hook.arrived.clear()
        assert (await bench.approve())["status"]["outcome"] == "applied"
        post(bench, "theirs", namespace="theirs")
        await hook.arrived.wait()
    running.cancel()
    await asyncio.gather(running, return_exceptions=True)
    assert hook.ids[:2] == ["hangs", "theirs"]
    await flush(bench, hook, seconds=5)
    assert hook.ids.count("hangs") == 2


async def test_a_store_that_cannot_be_written_does_not_fail_an_activation(bench, monkeypatch):
    def full(letter):
        raise sqlite3.OperationalError("database or disk is full")

    monkeypatch.setattr(bench.store.outbox, "add", full)
    assert (await bench.approve())["status"]["outcome"] == "applied"


async def test_a_local_command_sends_what_is_due_and_does_not_wait_for_a_webhook_that_hangs(bench, hook, monkeypatch):
    async def change(obj):
        session = local.LocalBackend(bench.folder, on_waiting=hook.reports.append)
        async with contextlib.aclosing(session), asyncio.timeout(PATIENCE), session.changing():
            await session.records.create(obj | {"apiVersion": names.API_VERSION})

    def resource(kind, name, **spec):
        return {"kind": kind, "metadata": {"name": name, "namespace": "default"}, "spec": spec}

    target = {"configMapRef": {"name": "profile"}}
    await change(resource(names.RUN, "look", readOnly=True, target=target, evidence={"feedback": True}))
    assert (await bench.get(names.RUN, "look"))["status"]["outcome"] == "observed" and hook.got == []
    await change(resource(names.ACTIVATION, "a", revert="nothing"))
    assert hook.bodies[0]["data"]["outcome"] == "failed"
    monkeypatch.setattr(local, "_NOTIFYING_SECONDS", 0.2)
    hook.answers = [(None, {})]
    await change(resource(names.ACTIVATION, "b", revert="nothing"))
    assert len(bench.store.outbox.due(float("inf"))) == 1


async def test_a_name_is_looked_up_in_a_thread_that_nothing_waits_for(hook, monkeypatch):
    threads, answered = [], socket.getaddrinfo("127.0.0.1", hook.url.split(":")[2].split("/")[0], 0, socket.SOCK_STREAM)

    def look_up(host, *rest, **more):
        threads.append(threading.current_thread())
        if host == "unknown.test":
            raise socket.gaierror(host)
        return answered

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    known, unknown = (webhook.Webhook(hook.url.replace("127.0.0.1", f"{n}.test"), (KEY,)) for n in ("known", "unknown"))
    assert (await webhook.send(known, "a", 0, b"{}", PATIENCE)).fault is None
    assert "unknown" not in (await webhook.send(unknown, "a", 0, b"{}", PATIENCE)).fault
    assert [each.daemon for each in threads] == [True, True]
