"""Builders for remote sources, and a server of files that speaks TLS on loopback."""

import asyncio
import json
import ssl

import pytest
import trustme
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from hone.api import names
from hone.api.run import RunSpec
from hone.engine.sealing.inputs import Pending, Sources, gather
from hone.engine.sealing.remote import server
from tests import runs

TOKEN = "token-of-the-files-4711"


def secret(name="files", label=names.ENDPOINT, **keys):
    made = runs.config_map(name, label=label, kind="Secret", stringData=keys)
    del made["data"]
    return made


def remote(**where):
    return {"remote": {"secretRef": {"name": "files"}} | where}


def tasks(**where):
    return {"sources": [remote(**where)]}


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def said(handle):
    return handle.status.condition("Ready").message


async def gathered(bench, **spec):
    await bench.put(runs.config_map())
    parsed, world = RunSpec.parse(runs.improvement_run(**spec)["spec"], "spec"), bench.world
    return await gather(
        parsed, await Sources.of("default", bench.records, world.store, Pending()), world.runs, world.settings
    )


class Files(RawTestServer):
    """Serves `files`, by raw path. A value is the content, a handler, or a list of those for one request each."""

    def __init__(self):
        super().__init__(self._handle)
        self.files, self.requests, self.authority = {"/team/tasks.jsonl": lines(runs.rows())}, [], trustme.CA()
        self.asked = asyncio.Event()

    async def _handle(self, request):
        self.requests.append(request)
        self.asked.set()
        answer = self.files.get(request.rel_url.raw_path, 404)
        answer = answer.pop(0) if isinstance(answer, list) else answer
        if isinstance(answer, int):
            # As real servers do, it repeats what it was sent.
            text = f"{request.url} {dict(request.headers)}"
            return web.Response(status=answer, text=text, headers={"Location": "/private/tasks.jsonl"})
        return await answer(request) if callable(answer) else web.Response(body=answer)

    def secret(self, **keys):
        own = {
            "sourceUrl": str(self.make_url("/team")),
            "token": TOKEN,
            "ca.crt": self.authority.cert_pem.bytes().decode(),
        }
        return secret(**{name: value for name, value in (own | keys).items() if value is not None})


@pytest.fixture
async def files(monkeypatch):
    monkeypatch.setattr(server, "PAUSES", (0, 0))
    started, context = Files(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    started.authority.issue_cert("127.0.0.1").configure_cert(context)
    await started.start_server(ssl=context)
    yield started
    await started.close()
