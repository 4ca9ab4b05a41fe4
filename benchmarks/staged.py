"""Evaluates a tool-calling agent in local mode, in a world that a benchmark plays on loopback."""

import contextlib
import json
import socket
import sys
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from aiohttp import web

from benchmarks.workload import PROGRAMS
from hone.api import operations
from hone.app.client import apply, manifests
from hone.app.client.local import LocalBackend

Json = dict[str, Any]


class World(Protocol):
    """The provider of every model, and what stands behind the sidecar. It sees one attempt at a time."""

    async def chat(self, request: Json) -> Json:
        """Give a chat completion. Each model is named for its role."""

    def reset(self, state: Json) -> None: ...

    def tool(self, name: str, arguments: Json) -> str: ...

    def state(self) -> Json: ...


class Evaluated(NamedTuple):
    status: Json
    receipts: list[Json]
    verified: bool


def completion(request: Json, said: Json) -> Json:
    """Wrap a scripted message. Four characters count as a token."""
    choice = {"index": 0, "message": said, "finish_reason": "tool_calls" if said.get("tool_calls") else "stop"}
    usage = {"prompt_tokens": len(json.dumps(request)) // 4, "completion_tokens": len(json.dumps(said)) // 4}
    return {"model": request["model"], "choices": [choice], "usage": usage}


def model(role: str, **more: object) -> Json:
    return {"name": role, "secretRef": {"name": "provider"}, "roles": [role], **more}


async def evaluate(world: World, folder: Path, policy: str, tasks: list[Json], spec: Json) -> Evaluated:
    """Run the evaluation that `spec` begins, and read back what a user can."""
    (folder / "tasks.jsonl").write_text("".join(json.dumps(task) + "\n" for task in tasks))
    async with _served(world) as url, contextlib.aclosing(LocalBackend(folder / ".hone")) as backend:
        spec = spec | {
            "target": {"configMapRef": {"name": "profile"}},
            "agent": _agent(url),
            "tasks": spec["tasks"] | {"sources": [{"file": "tasks.jsonl"}]},
            "measurement": spec["measurement"] | {"parallelism": 1, "processes": 8},
            "generators": [],
        }
        objects = [
            _labelled("Secret", "provider", "endpoint") | {"stringData": {"baseUrl": f"{url}/v1"}},
            _labelled("ConfigMap", "profile", "target") | {"data": {"policy.md": policy}},
            {"apiVersion": "hone.dev/v1alpha1", "kind": "ImprovementRun", "metadata": {"name": "bench"}, "spec": spec},
        ]
        documents = [manifests.document(each, folder, "default", insist=True) for each in objects]
        status = (await apply.apply(backend, documents, print, wait=True))[-1].obj["status"]
        if "evaluation" not in status:
            raise RuntimeError(next(each["message"] for each in status["conditions"] if each["type"] == "Ready"))
        receipts = [json.loads(line) async for line in await backend.call(operations.OPEN_RECEIPTS, "bench")]
        return Evaluated(status, receipts, (await backend.call(operations.VERIFY, "bench")).verified)


def _labelled(kind: str, name: str, label: str) -> Json:
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "labels": {f"hone.dev/{label}": "true"}}}


def _agent(url: str) -> Json:
    with socket.create_server(("127.0.0.1", 0)) as vacant:
        port = vacant.getsockname()[1]
    start = [sys.executable, "-I", "-S", str(PROGRAMS / "tool_agent.py")]
    sidecar = {"name": "world", "port": port, "resetPath": "/reset", "statePath": "/state"}
    return {
        "command": [*start, "agent", str(port), url],
        "sidecars": [sidecar | {"command": [*start, "sidecar", str(port), url]}],
        "http": {"body": {"session": "$session", "message": "$input"}},
    }


@contextlib.asynccontextmanager
async def _served(world: World) -> AsyncIterator[str]:
    async def answer(http: web.Request) -> web.Response:
        body = await http.json()
        match http.path:
            case "/reset":
                return web.json_response(world.reset(body))
            case "/tool":
                return web.json_response(world.tool(body["name"], json.loads(body["arguments"])))
            case "/state":
                return web.json_response(world.state())
        return web.json_response(await world.chat(body))

    app = web.Application()
    app.add_routes([web.post(path, answer) for path in ("/reset", "/tool", "/state", "/v1/chat/completions")])
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        yield f"http://127.0.0.1:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()
