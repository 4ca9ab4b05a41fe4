import asyncio
import contextlib
import logging
from datetime import UTC, datetime, timedelta

import aiohttp
import pytest
import trustme
from aiohttp import web
from cryptography.hazmat.primitives import serialization

from hone.gateway.http import serving
from hone.kube.tls import keeper as module
from hone.kube.tls.keeper import ISSUED_SECRET
from hone.ports.clock import Clock
from hone.ports.records import Refused, Unreachable
from hone.wire.tls import Trust
from tests.certificates import HOME, NAME, OWN, home, keeper, put, users  # noqa: F401

# ruff: noqa: F811


class Shifted(Clock):
    def __init__(self, days):
        self.days = days

    def now(self):
        return super().now() + timedelta(days=self.days)


@contextlib.asynccontextmanager
async def listening(tls):
    async def answer(request):
        return web.Response(text="ok")

    async with serving([web.get("/", answer)], "127.0.0.1", 0, tls.server) as port:
        yield port


async def shown(port, trust):
    """The serial number of the certificate that a client with this trust gets and accepts."""
    _, writer = await asyncio.open_connection("127.0.0.1", port, ssl=trust.context(), server_hostname=trust.name)
    with contextlib.closing(writer):
        return writer.get_extra_info("peercert")["serialNumber"]


async def published(records):
    return Trust((await records.get("ConfigMap", HOME, "hone-ca"))["data"]["ca.crt"], NAME)


async def test_replicas_that_start_together_share_one_certificate(home):
    get, all_have_read = home.get, asyncio.Barrier(3)

    async def racing(kind, *key):
        found = await get(kind, *key)
        if kind == "Secret" and not found.get("data"):
            await all_have_read.wait()
        return found

    home.get = racing
    serials = set()
    for replica in await asyncio.gather(*(keeper(home) for _ in range(3))):
        async with listening(replica) as port:
            serials.add(await shown(port, await published(home)))
    assert len(serials) == 1


async def test_a_renewal_is_served_with_no_restart_and_earlier_clients_accept_it(home):
    clock = Shifted(-70)
    tls = await keeper(home, clock=clock)
    earlier = tls.trust
    async with listening(tls) as port:
        first, clock.days = await shown(port, earlier), 0
        await tls.refresh()
        assert await shown(port, earlier) != first


async def test_a_client_that_names_only_the_services_address_accepts_the_certificate(home):
    tls = await keeper(home)
    async with listening(tls) as port:
        assert await shown(port, tls.trust._replace(name="10.96.0.7")) == await shown(port, tls.trust)


async def test_a_replica_verifies_another_at_its_address_and_refuses_a_stranger_and_plain_http_is_refused(home):
    await put(home, users())
    one, other, stranger = await keeper(home), await keeper(home), await keeper(home, OWN)
    async with listening(other) as port, listening(stranger) as strange, aiohttp.ClientSession() as session:
        async with session.get(f"https://127.0.0.1:{port}", **one.peer()) as answer:
            assert await answer.text() == "ok"
        for caller in (one, await keeper(home, "absent")):
            with pytest.raises(aiohttp.ClientConnectorCertificateError):
                await session.get(f"https://127.0.0.1:{strange}", **caller.peer())
        with pytest.raises(aiohttp.ClientConnectionError):
            await session.get(f"http://127.0.0.1:{port}")


async def test_a_users_secret_is_reloaded_and_only_a_new_authority_outdates_earlier_clients(home):
    authority = trustme.CA()
    await put(home, users(authority, key_type=trustme.KeyType.RSA))
    tls = await keeper(home, OWN)
    earlier = tls.trust
    async with listening(tls) as port:
        first = await shown(port, earlier)
        await put(home, users(authority))
        await tls.refresh()
        assert (await shown(port, earlier) != first, tls.convinces(earlier)) == (True, True)
        await put(home, users())
        await tls.refresh()
        assert not tls.convinces(earlier)
        assert await shown(port, await published(home)) != first
    assert "data" not in await home.get("Secret", HOME, ISSUED_SECRET)


@pytest.mark.parametrize("authority", [trustme.CA(), trustme.CA().create_child_ca()])
async def test_without_a_ca_crt_the_end_of_the_chain_is_trusted_and_no_key_is_published(home, authority):
    data = users(authority)
    await put(home, {"tls.key": data["tls.key"], "tls.crt": data["tls.key"] + data["tls.crt"]})
    async with listening(await keeper(home, OWN)) as port:
        assert await shown(port, await published(home))
    assert "KEY" not in (await published(home)).authorities


def locked(key):
    password = serialization.BestAvailableEncryption(b"word")
    key = serialization.load_pem_private_key(key, None)
    return key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, password)


GOOD = users()
BAD = {
    "it has no tls.crt": {},
    "it has no tls.key": {"tls.crt": GOOD["tls.crt"]},
    "its tls.crt is not a certificate in PEM": GOOD | {"tls.crt": GOOD["tls.key"]},
    "its ca.crt is not a certificate in PEM": GOOD | {"ca.crt": b"\xff\x00"},
    "its ca.crt is larger than 64 KiB": GOOD | {"ca.crt": GOOD["ca.crt"] * 200},
    "its tls.key is not the key of its tls.crt": GOOD | {"tls.key": users()["tls.key"]},
    "with no password": GOOD | {"tls.key": locked(GOOD["tls.key"])},
    "unable to get local issuer": GOOD | {"ca.crt": users()["ca.crt"]},
    f"not valid for '{NAME}'": users(name="hone.example.test"),
    "has expired": users(not_after=datetime(2020, 1, 1, tzinfo=UTC)),
}


@pytest.mark.parametrize("cause", BAD)
async def test_a_bad_secret_is_named_with_its_fault_once_and_the_last_good_one_stays(home, cause, caplog):
    await put(home, BAD[cause])
    tls = await keeper(home, OWN)
    await tls.refresh()
    assert (cause in tls.problem, 'Secret "own"' in tls.problem, "BEGIN" in tls.problem) == (True, True, False)
    assert [each.levelno for each in caplog.records if cause in each.message] == [logging.ERROR]
    await put(home, GOOD)
    await tls.refresh()
    await put(home, BAD[cause])
    await tls.refresh()
    assert (tls.problem, cause in caplog.messages[-1]) == (None, True)
    async with listening(tls) as port:
        assert await shown(port, await published(home))


async def test_with_no_certificate_no_connection_is_taken(home):
    tls = await keeper(home, OWN)
    assert ("does not exist" in tls.problem, tls.trust) == (True, None)
    async with listening(tls) as port:
        with pytest.raises(OSError):
            await shown(port, Trust(GOOD["ca.crt"].decode(), NAME))


async def test_a_users_certificate_that_nothing_renews_is_warned_of_and_then_a_problem(home, caplog):
    await put(home, users(not_after=datetime.now(UTC) + timedelta(days=3)))
    tls = await keeper(home, OWN, clock := Shifted(0))
    assert (tls.problem, "Renew it" in caplog.text) == (None, True)
    clock.days = 4
    assert "Renew it" in tls.problem


@pytest.mark.parametrize("error", [Unreachable("No answer."), Refused("secrets is forbidden")])
async def test_the_certificate_is_served_on_while_the_secret_cannot_be_read(home, error, caplog):
    tls = await keeper(home)

    async def fail(*key):
        raise error

    home.get = fail
    await tls.refresh()
    assert (tls.problem, str(error) in caplog.text) == (None, True)


@pytest.mark.parametrize("key", [("Secret", HOME, ISSUED_SECRET), ("ConfigMap", HOME, "hone-ca")])
async def test_what_helm_has_deleted_is_not_made_anew_since_that_would_fail_the_next_upgrade(home, key, caplog):
    tls = await keeper(home)
    await home.delete(await home.get(*key))
    await tls.refresh()
    assert (await home.get(*key), tls.problem) == (None, None)
    assert f'"{key[2]}" in namespace "{HOME}" was deleted. To mend that, run helm upgrade.' in caplog.text


async def test_the_secret_is_read_again_by_itself_even_after_an_unforeseen_error(home, monkeypatch):
    monkeypatch.setattr(module, "_RETRY_SECONDS", 0)
    replace, errors, done = home.replace, [ValueError("Unforeseen.")], asyncio.Event()

    async def publish(obj):
        await replace(obj)
        done.set()

    def identity(*given, real=module.Identity):
        if errors:
            raise errors.pop()
        return real(*given)

    async with (await keeper(home, OWN)).kept_fresh() as tls:
        monkeypatch.setattr(module, "Identity", identity)
        home.replace = publish
        await put(home, GOOD)
        await done.wait()
        assert (errors, tls.problem) == ([], None)
