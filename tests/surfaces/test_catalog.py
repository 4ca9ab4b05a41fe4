import asyncio
import json

from hone.library import Hone
from tests.adapters.generators.catalog import services as served
from tests.adapters.generators.catalog.services import TOKEN, package, server_json, written
from tests.adapters.generators.catalog.shelves import GIT, MIT, REGISTRY, SERVICES, skill
from tests.runs import PYTHON, config_map, improvement_run, inline, number, rows
from tests.surfaces.path import walk
from tests.transcripts import Transcript

services = served.services

SERVER = """
import json, sys
TOOL = {"name": "to_hex", "inputSchema": {"type": "object", "properties": {"n": {"type": "integer"}}}}
for message in map(json.loads, sys.stdin):
    method, params = message["method"], message.get("params", {})
    if method == "initialize":
        about = {"name": "radix", "version": "1.2.3"}
        result = {"protocolVersion": params["protocolVersion"], "capabilities": {"tools": {}}, "serverInfo": about}
    elif method == "tools/list":
        result = {"tools": [TOOL]}
    elif method == "tools/call":
        result = {"content": [{"type": "text", "text": hex(params["arguments"]["n"])}]}
    if "id" in message:
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}), flush=True)
"""
CLIENT = """
import json, os, subprocess, sys
n, answer = int(sys.stdin.read().split()[-1]), "I have no such tool."
config = json.load(open(os.environ["HONE_PROFILE"] + "/.mcp.json"))["mcpServers"].get("radix")
if config:
    server = subprocess.Popen([config["command"], *config["args"]], stdin=-1, stdout=-1, text=True)
    def send(method, **more):
        print(json.dumps({"jsonrpc": "2.0", "method": method, **more}), file=server.stdin, flush=True)
        return "id" in more and json.loads(server.stdout.readline())["result"]
    about = {"name": "agent", "version": "1"}
    send("initialize", id=1, params={"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": about})
    send("notifications/initialized")
    if "to_hex" in [tool["name"] for tool in send("tools/list", id=2)["tools"]]:
        answer = send("tools/call", id=3, params={"name": "to_hex", "arguments": {"n": n}})["content"][0]["text"]
    server.communicate()
print(answer)
"""
SKILL_USER = r"""
import os, re, runpy, sys
folder = os.environ["HONE_PROFILE"] + "/skills/hexadecimal/"
if os.path.exists(folder):
    runpy.run_path(folder + re.search(r"Run `(\S+)`", open(folder + "SKILL.md").read())[1])
"""


async def walked(tmp_path, services, surface, profile, agent, seen, catalog):
    tasks = [row | {"expected": hex(number(row["input"]))} for row in rows(holdout=8, validation=2, train=1)]
    run = improvement_run(
        agent={"command": [*PYTHON, "-c", agent], "profile": {"layout": "tree"}},
        tasks=inline(tasks),
        generators=None,
        evidence=seen.saved(tmp_path),
        catalog=SERVICES | catalog,
    )
    objects = [*services.secrets(), config_map(data=profile), run]
    result = await asyncio.to_thread(walk, Hone(tmp_path / "hone"), *objects, surface=surface)
    assert result.finalist["spec"]["generator"] == "catalog"
    assert TOKEN not in json.dumps([result.run, result.candidates, result.sealed])
    return result, next(each["notes"] for each in result.run["status"]["generators"] if each["name"] == "catalog")


async def test_a_missing_tool_is_found_in_a_registry_and_served_over_stdio(tmp_path, services):
    services.servers = [server_json(f"com.{name}/radix", package(name)) for name in ("copyleft", "flawed", "sound")]
    services.npm = {(name, "1.2.3"): {"license": "MIT"} for name in ("flawed", "sound")}
    services.npm["copyleft", "1.2.3"] = {"license": "AGPL-3.0-only"}
    services.advisories["npm", "flawed", "1.2.3"] = [{"id": "GHSA-0000"}]
    command = [*PYTHON, str(written(tmp_path, {"radix.py": SERVER}) / "radix.py")]
    packages = [{"registry": "npm", "name": name, "version": "1.2.3", "command": command} for name, _ in services.npm]
    seen = Transcript().call("mcp__radix__to_hex", {"n": 1}, "Error: No such tool available: mcp__radix__to_hex")
    catalog = {"sources": [REGISTRY], "installed": {"packages": packages}}

    result, notes = await walked(tmp_path, services, "mcp", {".mcp.json": '{"mcpServers": {}}'}, CLIENT, seen, catalog)
    assert [each["rule"] for each in result.sealed["findings"]] == ["missing-tool"]
    assert json.loads(result.after[".mcp.json"]) == {
        "mcpServers": {"radix": {"command": command[0], "args": command[1:]}}
    }
    assert "as the npm package sound 1.2.3" in result.finalist["spec"]["rationale"]
    assert "licence failed: AGPL-3.0-only" in notes[1] and 'advisories failed: OSV has "GHSA-0000"' in notes[2]


async def test_a_missing_skill_is_found_in_a_git_repository_and_its_script_runs(tmp_path, services):
    files = skill("hexadecimal", None, body="Run `scripts/convert.py` on the request.\n") | {"LICENSE": MIT}
    files["skills/hexadecimal/scripts/convert.py"] = "print(hex(int(input().split()[-1])))\n"
    commit = services.commit(files)
    own = {"name": "own", "file": str(written(tmp_path / "own", skill("hexadecimal-colours", None)))}
    seen = Transcript().call("Skill", {"skill": "hexadecimal"}, "Unknown skill: hexadecimal")
    catalog = {"sources": [own, GIT], "installed": {"commands": ["python3"]}}

    result, notes = await walked(tmp_path, services, "skills", {"prompt.md": "Help."}, SKILL_USER, seen, catalog)
    assert result.changed == [f"skills--hexadecimal--{name}" for name in ("LICENSE", "SKILL.md", "scripts--convert.py")]
    assert f"at commit {commit}" in result.finalist["spec"]["rationale"]
    assert "It states no licence" in notes[1] and 'the folder "own" at sha256:' in notes[1]
