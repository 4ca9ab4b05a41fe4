"""The operator's certificate, kept in real Records, and Secrets such as a user brings."""

import base64
import contextlib

import pytest
import trustme

from hone.kube.tls.keeper import ISSUED_SECRET, Keeper
from hone.local.records import LocalRecords
from hone.ports.clock import Clock

HOME, NAME, OWN = "hone-system", "hone.hone-system.svc", "own"


@pytest.fixture
async def home(tmp_path):
    """The operator's namespace, with the empty objects that the chart makes."""
    with contextlib.closing(LocalRecords(tmp_path / "home.db", Clock())) as records:
        for kind, name in (("Secret", ISSUED_SECRET), ("ConfigMap", "hone-ca")):
            await records.create({"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "namespace": HOME}})
        yield records


async def keeper(records, secret=None, clock=None):
    made = Keeper(records, clock or Clock(), HOME, "hone", "10.96.0.7", secret)
    await made.refresh()
    return made


def users(authority=None, name=NAME, **options):
    authority = authority or trustme.CA()
    leaf = authority.issue_cert(name, **options)
    chain = b"".join(each.bytes() for each in leaf.cert_chain_pems)
    return {"tls.crt": chain, "tls.key": leaf.private_key_pem.bytes(), "ca.crt": authority.cert_pem.bytes()}


async def put(records, data):
    encoded = {"data": {key: base64.b64encode(value).decode() for key, value in data.items()}}
    if old := await records.get("Secret", HOME, OWN):
        await records.replace(old | encoded)
    else:
        metadata = {"name": OWN, "namespace": HOME}
        await records.create({"apiVersion": "v1", "kind": "Secret", "metadata": metadata} | encoded)
