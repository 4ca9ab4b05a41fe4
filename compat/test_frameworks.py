"""Agents written with the frameworks, each from `hone apply` to a verdict, and then once more without Hone.

Each is a desk that looks an order up with a tool. The scripted model passes the tool's result on only under the
candidate's prompt, so the verdict `better` needs the profile, the tool call and the answer all to have come through.
"""

import contextlib
import json
import os
import re
import socket
import subprocess
import urllib.request
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import pytest

from compat.comparison import assert_same
from compat.local import HERE, PYTHON, endpoint, improvement_run, target, tool_calls
from compat.provider import KEY
from hone.wire import models
from tests.provider import ToolCall

PROMPTS = {"baseline": "Be brief.", "candidate": "Name the shelf."}
TASKS = [{"id": str(n), "input": f"Where is order {n}?", "expected": f"It is on shelf-{n}."} for n in range(1, 11)]
DESK_KEY, PROXY_KEY = "the-desks-own-key", "sk-the-proxys-own-key"


@dataclass
class Program:
    script: str
    model: str = "gpt-4.1-mini"
    env: dict = field(default_factory=dict)
    tasks: list = field(default_factory=lambda: TASKS[:6])
    """Six are the fewest that can give a verdict."""
    asks_for_usage: bool = True
    """Hone adds no stream_options to a request unless a budget needs them, and its tokens are then unavailable."""
    http: dict | None = None
    """How Hone is to call it, if it is a server."""
    request: Callable[[str], tuple[str, dict, dict]] | None = None
    """The path, the headers and the body with which a client of its own asks that server a question."""

    @property
    def command(self):
        return [PYTHON, str(HERE / "frameworks" / self.script)]


def ag_ui_run(question, session):
    messages = [{"id": "1", "role": "user", "content": question}]
    return {"threadId": session, "runId": session, "messages": messages}


def a2a_call(question):
    message = {"messageId": str(uuid.uuid4()), "role": "ROLE_USER", "parts": [{"text": question}]}
    return {"jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": {"message": message}}


PROGRAMS = {
    # Or it tries to upload each run to OpenAI's dashboard.
    "openai_agents": Program("openai_agents_desk.py", env={"OPENAI_AGENTS_DISABLE_TRACING": "1"}),
    "pydantic_ai": Program(
        "pydantic_ai_desk.py",
        model="claude-haiku-4-5",
        http={
            "body": ag_ui_run("$input", "$session"),
            "answer": "/delta",
            "stream": {"event": "TEXT_MESSAGE_CONTENT", "end": "RUN_FINISHED"},
        },
        request=lambda question: ("/", {}, ag_ui_run(question, str(uuid.uuid4()))),
    ),
    "langgraph": Program(
        "langgraph_desk.py",
        env={"DESK_KEY": DESK_KEY},
        # More than there are processes, so some share a server, and would show in its requests if they shared a thread.
        tasks=TASKS,
        http={
            "path": "/threads/$session",
            "headers": [{"name": "X-API-Key", "valueFrom": {"secretKeyRef": {"name": "desk", "key": "key"}}}],
            "body": {"question": "$input"},
            "answer": "/messages/-1/content",
        },
        request=lambda question: (f"/threads/{uuid.uuid4()}", {"X-API-Key": DESK_KEY}, {"question": question}),
    ),
    "a2a": Program(
        "a2a_desk.py",
        asks_for_usage=False,
        http={"protocol": "a2a"},
        request=lambda question: ("/", {"A2A-Version": "1.0"}, a2a_call(question)),
    ),
}
OWN_LOOP = Program("openai_desk.py", asks_for_usage=False)


def desk(request):
    if not (shelf := re.search(r"shelf-\d+", request.body.decode())):
        return ToolCall("order_status", {"order": int(re.search(r"order (\d+)", request.prompt)[1])})
    return f"It is on {shelf[0]}." if PROMPTS["candidate"] in request.prompt else "It is somewhere."


def manifests(program, origin, key=KEY):
    env = [{"name": name, "value": value} for name, value in program.env.items()]
    spec = {
        "target": {"configMapRef": {"name": "profile"}},
        "agent": {"command": program.command, "env": env, "http": program.http, "deterministic": True, "timeout": "5m"},
        "models": [{"name": program.model, "secretRef": {"name": "model"}}],
        "tasks": {"sources": [{"inline": program.tasks}]},
        "compare": {"set": {"prompt.md": PROMPTS["candidate"]}},
        "measurement": {"processes": 8},
        "budget": {"executions": 100},
    }
    keys = {"apiVersion": "v1", "kind": "Secret", "stringData": {"key": DESK_KEY}}
    keys["metadata"] = {"name": "desk", "labels": {"hone.dev/sandbox": "true"}}
    return keys, endpoint(f"{origin}/v1", key=key), target({"prompt.md": PROMPTS["baseline"]}), improvement_run(spec)


@contextlib.contextmanager
def serving(command, env, port_option=()):
    """Start a server, and yield its origin once it accepts connections."""
    with socket.create_server(("127.0.0.1", 0)) as vacant:
        port = vacant.getsockname()[1]
    arguments = [each for option in port_option for each in (option, str(port))]
    with subprocess.Popen([*command, *arguments], env=env | {"PORT": str(port)}) as server:
        try:
            while True:
                with contextlib.suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", port)):
                    break
                with contextlib.suppress(subprocess.TimeoutExpired):
                    pytest.fail(f"The server ended with status {server.wait(0.05)}.")
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()


def run_without_hone(program, origin, folder, key=KEY):
    """Give the program each task under each prompt."""
    folder.mkdir()
    env = {"PATH": os.environ["PATH"], "HOME": str(folder), "HONE_PROFILE": str(folder)}
    env |= program.env | models.environment(origin, key)
    for prompt in PROMPTS.values():
        (folder / "prompt.md").write_text(prompt)
        if program.request is None:
            for task in program.tasks:
                subprocess.run(program.command, input=task["input"], text=True, env=env, check=True)
            continue
        with serving(program.command, env) as server:
            for path, headers, body in (program.request(task["input"]) for task in program.tasks):
                headers |= {"Content-Type": "application/json"}
                request = urllib.request.Request(server + path, json.dumps(body).encode(), headers)
                with urllib.request.urlopen(request) as response:
                    response.read()


def asked(provider):
    """Take the provider's requests, but for the list of models that LiteLLM's proxy asks for on its own schedule."""
    return [each for each in provider.take() if each.api or not dict(each.headers)["user-agent"].startswith("litellm/")]


def looked_up(order):
    return [{"name": "order_status", "arguments": {"order": order}, "result": f"shelf-{order}"}]


def assert_runs_unchanged(program, hone, provider, origin, key=KEY):
    provider.reply = desk
    status = hone.apply(*manifests(program, origin, key))
    assert (status["comparison"]["verdict"], status["comparison"]["delta"]) == ("better", 1)
    hone("verify", "case")
    receipts = hone.receipts()
    assert not [name for each in receipts for name in each["usage"].get("withheld", [])]
    assert [tool_calls(each) for each in receipts] == [looked_up(int(each["task"])) for each in receipts]
    through_hone = asked(provider)
    assert len(through_hone) == 2 * len(PROMPTS) * len(program.tasks)
    billed = sum(each.input + each.output for each in provider.billed)
    assert status["spend"].get("tokens") == (billed if program.asks_for_usage else None)
    run_without_hone(program, origin, hone.folder.with_name("direct"), key)
    assert_same(asked(provider), through_hone)


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_frameworks_agent_runs_unchanged(hone, provider, name):
    assert_runs_unchanged(PROGRAMS[name], hone, provider, provider.url)


@pytest.mark.parametrize("version", ["1.0", "0.3"])
def test_an_a2a_server_remembers_a_context_and_goes_on_with_a_task_that_waits_for_input(hone, provider, version):
    provider.reply, names = desk, {1: "Ada", 2: "Grace"}
    tasks = [{"id": str(n), "turns": [f"I am {name}.", "Where is my order?", str(n)]} for n, name in names.items()]
    # One server answers all three, and must know the last customer by no name.
    tasks.append({"id": "3", "turns": ["Where is my order?", "3"]})
    http = {"protocol": "a2a", "headers": [{"name": "A2A-Version", "value": version}]}
    tasks = [task | {"expected": f"shelf-{task['id']}"} for task in tasks]
    _, model, _, run = manifests(replace(PROGRAMS["a2a"], http=http, tasks=tasks), provider.url)
    run["spec"] |= {"compare": None, "generators": [], "scorer": {"type": "contains"}}
    status = hone.apply(model, target({"prompt.md": PROMPTS["candidate"]}), run)

    assert status["evaluation"]["score"] == 1
    turns = {int(each["task"]): each["transcript"]["turns"] for each in hone.receipts()}
    assert {n: [turn["reply"].strip() for turn in each] for n, each in turns.items()} == {
        1: ["Hello, Ada.", "Which order?", "Hello, Ada. It is on shelf-1."],
        2: ["Hello, Grace.", "Which order?", "Hello, Grace. It is on shelf-2."],
        3: ["Which order?", "It is on shelf-3."],
    }
    assert [turn.get("toolCalls") for turn in turns[2]] == [None, None, looked_up(2)]


def litellm(provider, folder, **more):
    """Start LiteLLM's proxy in front of the provider."""
    deployment = {"model": f"openai/{OWN_LOOP.model}", "api_base": f"{provider.url}/v1", "api_key": KEY} | more
    config = {
        "model_list": [{"model_name": OWN_LOOP.model, "litellm_params": deployment}],
        "general_settings": {"master_key": PROXY_KEY},
    }
    (folder / "litellm.yaml").write_text(json.dumps(config))
    command = [HERE / ".venv/bin/litellm", "--config", folder / "litellm.yaml", "--host", "127.0.0.1"]
    # With that variable, it reads the prices that it came with, and fetches none.
    env = {"PATH": os.environ["PATH"], "HOME": str(folder), "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
    return serving(command, env, ["--port"])


def test_an_agent_behind_litellm_runs_unchanged(hone, provider, tmp_path):
    with litellm(provider, tmp_path) as proxy:
        assert_runs_unchanged(OWN_LOOP, hone, provider, proxy, PROXY_KEY)


def test_litellms_spent_budget_stops_the_run_and_scores_nothing_as_wrong(hone, provider, tmp_path):
    provider.reply = desk
    with litellm(provider, tmp_path, max_budget=1e-9, budget_duration="1d") as proxy:
        status = hone.apply(*manifests(OWN_LOOP, proxy, PROXY_KEY))
    assert (status["outcome"], status["reasonCode"]) == ("failed", "ProviderBudgetSpent")
    assert not [each for each in hone.receipts() if each.get("failure") and each.get("score") == 0]


@pytest.mark.parametrize("stream", [False, True])
def test_litellm_is_a_running_service_with_the_protocol_openai(hone, provider, tmp_path, stream):
    provider.reply = lambda request: next(each["expected"] for each in TASKS if each["input"] in request.prompt)
    http = {"protocol": "openai", "secretRef": {"name": "service"}, "body": {"model": OWN_LOOP.model, "stream": stream}}
    spec = {
        "target": {"configMapRef": {"name": "profile"}},
        "agent": {"http": http},
        "tasks": {"sources": [{"inline": TASKS}]},
        "generators": [],
        "budget": {"executions": 100},
    }
    with litellm(provider, tmp_path) as proxy:
        address = {"stringData": {"agentUrl": f"{proxy}/v1/chat/completions", "token": PROXY_KEY}}
        status = hone.apply(endpoint(proxy, "service") | address, target({}), improvement_run(spec))
    assert (status["evaluation"]["score"], status["evaluation"]["tasks"]) == (1, len(TASKS))
