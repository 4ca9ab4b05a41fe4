"""A small agent that talks and calls tools, a shop with state for it, and a run that evaluates the two."""

import json
import socket
import sys

from tests import metered
from tests.provider import ToolCall

# It keeps no history of its own, calls one tool at a time, and has the shop run each.
AGENT = r"""
messages = [{"role": "system", "content": open(os.environ["HONE_PROFILE"] + "/prompt.md").read()}]
messages += json.load(sys.stdin)["messages"]
while True:
    tools = [{"type": "function", "function": {"name": "any"}}]
    body = json.dumps({"model": "main", "messages": messages, "tools": tools})
    said = json.loads(post(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body.encode()))["choices"][0]["message"]
    if not said.get("tool_calls"):
        break
    call = said["tool_calls"][0]
    result = post(os.environ["SHOP"] + "/" + call["function"]["name"], call["function"]["arguments"].encode())
    messages += [said, {"role": "tool", "tool_call_id": call["id"], "content": result}]
print(said["content"], end="")
"""
SHOP = r"""
import json, socket, sys
listener, state = socket.create_server(("127.0.0.1", int(sys.argv[1]))), {}
while True:
    with listener.accept()[0] as connection, connection.makefile("rb") as request:
        if not (first := request.readline().split()):
            continue
        lines = iter(lambda: request.readline().strip().lower(), b"")
        length = dict(line.partition(b":")[::2] for line in lines).get(b"content-length", 0)
        path, given = first[1].decode(), json.loads(request.read(int(length)) or "null")
        status, answer = 200, state
        if path == "/reset":
            state = answer = {"refunded": []} | (given or {})
        elif path == "/state":
            status = state.get("status", 200)
        elif path == "/refund":
            state["refunded"].append(given["order"])
            answer = "refunded"
        else:
            answer = state.get(path[1:], "verified")
        connection.sendall(b"HTTP/1.0 %d OK\r\n\r\n" % status + json.dumps(answer).encode())
"""
USER = metered.model("customer", model="customer", roles=["user"])
JUDGE = metered.model("judge", model="judge", roles=["judge"])


def agent(**more):
    with socket.create_server(("127.0.0.1", 0)) as vacant:
        port = vacant.getsockname()[1]
    shop = {"name": "shop", "command": [sys.executable, "-I", "-S", "-c", SHOP, str(port)], "port": port}
    shop |= {"resetPath": "/reset", "statePath": "/state"}
    env = [{"name": "SHOP", "value": f"http://127.0.0.1:{port}"}, *more.pop("env", [])]
    return metered.command(AGENT, sidecars=[shop], env=env, **more)


def clerk(prompt, request):
    """Calls the tools that the user's last message names, as in "verify refund 7", and then says "done"."""
    last = max(n for n, each in enumerate(request["messages"]) if each["role"] == "user")
    *tools, order = request["messages"][last]["content"].split()
    called = len(request["messages"][last + 1 :]) // 2
    return ToolCall(tools[called], {"order": int(order)}) if called < len(tools) else f"done {order}"


def by_model(**replies):
    """The provider's reply, by the model that is asked. The agent's is `scripted`."""
    return lambda prompt, request: replies.get(request["model"], clerk)(prompt, request)


def asked(provider, model):
    return [call for call in provider.calls if call.request["model"] == model]


def shown_to_judge(call):
    return json.loads(call.request["messages"][-1]["content"])


async def evaluated(folder, provider, rows, *objects, **spec):
    spec = {"agent": agent(), "generators": [], "budget": {"executions": 200}} | spec
    run = metered.improvement_run(rows, **spec)
    ended = await metered.applied(folder, metered.endpoint(provider.url), metered.target(), *objects, run)
    ended.by_task = {each["task"]: each for each in ended.receipts}
    return ended
