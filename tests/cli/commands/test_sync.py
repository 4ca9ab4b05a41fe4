import asyncio
import contextlib
import json
import os
import sys
from pathlib import Path

import pytest
from aiohttp import web

from hone.gateway.http import serving
from tests.proposals import BASE, CHANGED, target
from tests.runs import PATIENCE


def test_once_publishes_under_the_digest_that_hone_uses(hone):
    hone.apply(target())
    said = hone.json("sync", "profile", "out", "--once")
    assert (said["digest"], Path(said["path"]).resolve()) == (BASE.digest, Path("out/current").resolve())
    assert Path("out/current/knowledge.bin").read_bytes() == bytes(range(256))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("absent out", 'no ConfigMap "absent"'),
        (".. out", "lower-case"),
        ("profile out --keep 1d", "not a duration"),
        ("profile out --interval 0s", "not a duration"),
        ("profile taken", "Use an empty folder"),
    ],
)
def test_bad_input_is_refused(hone, line, message):
    hone.apply(target())
    Path("taken/current").mkdir(parents=True)
    assert message in hone.refused("sync", *line.split(), "--once")


async def test_the_sidecar_follows_the_target_outlasts_an_outage_and_ends_on_sigterm():
    state = {"status": 403, "profile": BASE}

    async def config_map(request):
        return web.json_response(target(state["profile"]) | {"message": "No"}, status=state["status"])

    routes = [web.get("/api/v1/namespaces/default/configmaps/profile", config_map)]
    async with serving(routes, "127.0.0.1", 0) as port, asyncio.timeout(PATIENCE):
        config = {
            "current-context": "test",
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "clusters": [{"name": "test", "cluster": {"server": f"http://127.0.0.1:{port}"}}],
            "users": [{"name": "test", "user": {"token": "unused"}}],
        }
        Path(os.environ["KUBECONFIG"]).write_text(json.dumps(config))
        sidecar = await asyncio.create_subprocess_exec(
            *(Path(sys.executable).with_name("hone"), "sync", "profile", "out", "--interval", "10ms"),
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
            env=os.environ | {"PYTHONUNBUFFERED": "1"},
        )

        async def says(words):
            while words not in (line := (await sidecar.stdout.readline()).decode()):
                assert line and "Traceback" not in line

        try:
            await says("create role hone-sync --verb get")
            state["status"] = 200
            await says(BASE.digest[7:])
            for state["status"], words in ((503, "answered 503"), (404, "no ConfigMap")):
                await says(words)
                assert Path("out/digest").read_text().strip() == BASE.digest
            state.update(status=200, profile=CHANGED)
            await says(CHANGED.digest[7:])
            assert Path("out/current/prompt.md").read_text() == "Shout.\n"
            sidecar.terminate()
            assert (await sidecar.stdout.read(), await sidecar.wait()) == (b"In step again.\n", 0)
        finally:
            with contextlib.suppress(ProcessLookupError):
                sidecar.kill()
            await sidecar.wait()
