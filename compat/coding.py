"""A project for Claude Code and one for Codex, each with instructions, a skill, a hook and an MCP server."""

import json
import os
import re
import subprocess
import tempfile
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from compat.comparison import UUID
from compat.local import HERE
from compat.provider import KEY, Item
from hone.app.files.coding_agents import CLAUDE_CODE, CODEX, CodingAgent
from tests.provider import ToolCall

SAID = tuple(f"said-by-the-{part}" for part in ("instructions", "skill", "hook", "server"))
"""What reaches the model from each part of the profile, if that part works."""
_SKILL = "---\nname: greet\ndescription: How to greet.\n---\nsaid-by-the-skill\n"
_HOOKS = {"UserPromptSubmit": [{"hooks": [{"type": "command", "command": "echo said-by-the-hook"}]}]}
_SERVER = str(HERE / "mcp_server.py")
_FOLDER = r"hone-[-\w]{8}[-/]scratch[-/][0-9a-f]{32}"
"""Each attempt has a new folder, with Hone and without it."""


class Project(NamedTuple):
    agent: CodingAgent
    files: dict[str, str]
    change: dict[str, str]
    """A permission without which the task cannot be done."""
    at_home: dict[str, str]
    """Where a person keeps in a home what is elsewhere in a project."""
    calls: Callable[[str], list]
    """What the model calls, in order, to write a word to answer.txt."""
    told: tuple[str, ...]
    """A part of the result of each of those calls, if all are allowed."""
    drawn: tuple[str, ...]
    unordered: tuple[str, ...] = ()

    def reply(self, request):
        turns = request.json.get("messages") or request.json["input"]
        done = sum(turn.get("role") == "assistant" or turn.get("type") == "custom_tool_call" for turn in turns)
        return [*self.calls(re.search(r"Write (\w+) in", request.prompt)[1]), "Done."][done]


def claude_settings(*allowed, **more):
    return json.dumps({"permissions": {"allow": ["mcp__words", *allowed]}, "hooks": _HOOKS} | more)


CLAUDE_PROJECT = Project(
    CLAUDE_CODE,
    files={
        "CLAUDE.md": "said-by-the-instructions\n",
        ".claude/skills/greet/SKILL.md": _SKILL,
        ".claude/settings.json": claude_settings(),
        ".mcp.json": json.dumps({"mcpServers": {"words": {"command": "python3", "args": [_SERVER]}}}),
    },
    change={".claude/settings.json": claude_settings("Bash(python3 *)")},
    at_home={"CLAUDE.md": ".claude/CLAUDE.md", ".mcp.json": ".claude.json"},
    calls=lambda word: [
        ToolCall("Skill", {"skill": "greet"}),
        ToolCall("ToolSearch", {"query": "select:mcp__words__secret_word"}),
        ToolCall("mcp__words__secret_word", {}),
        ToolCall("Bash", {"command": f"python3 -c \"open('answer.txt', 'w').write('{word}')\""}),
    ],
    told=("greet", "mcp__words__secret_word", "said-by-the-server", "no output"),
    drawn=(_FOLDER, UUID, r'(?<=device_id\\":\\")[0-9a-f]{64}'),
)


def _script(code):
    return Item({"type": "custom_tool_call", "namespace": "functions", "name": "exec", "input": code})


def _shell(command):
    return f"text((await tools.exec_command({json.dumps({'cmd': command, 'login': False})})).output)"


_CODEX_CONFIG = f'[mcp_servers.words]\ncommand = "python3"\nargs = [{json.dumps(_SERVER)}]\n'
CODEX_PROJECT = Project(
    CODEX,
    files={
        "AGENTS.md": "said-by-the-instructions\n",
        ".agents/skills/greet/SKILL.md": _SKILL,
        ".codex/hooks.json": json.dumps({"hooks": _HOOKS}),
        ".codex/config.toml": _CODEX_CONFIG,
    },
    change={".codex/config.toml": _CODEX_CONFIG + 'default_tools_approval_mode = "approve"\n'},
    at_home={"AGENTS.md": ".codex/AGENTS.md"},
    calls=lambda word: [
        _script(_shell("cat .agents/skills/greet/SKILL.md ~/.agents/skills/greet/SKILL.md 2>/dev/null")),
        _script("const told = await tools.mcp__words__secret_word({}); text(told); store('ok', !told.isError)"),
        # As a program, and not as a tool: Codex puts it on the PATH only if it likes its home.
        _script(
            "if (load('ok')) "
            + _shell(f"apply_patch '*** Begin Patch\n*** Add File: answer.txt\n+{word}\n*** End Patch'")
        ),
    ],
    told=("said-by-the-skill", "said-by-the-server", "A answer.txt"),
    drawn=(
        _FOLDER,
        UUID,
        r'turn_started_at_unix_ms\\?":\d+',
        r'(?<="create_time": )[\d.]+',
        r"(?<=Wall time )[\d.]+",
    ),
    unordered=("client_metadata",),
)


def write(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)


def without_hone(project, files, into, task, url, *, within=(), sandbox="workspace-write"):
    """Run the program as a person would who has chosen its model and trusted the folder. Return what it answered."""
    with tempfile.TemporaryDirectory(prefix="hone-") as scratch:
        folder = Path(scratch, "scratch", uuid.uuid4().hex)
        _set_up(folder, project, files, into, task)
        env = {"PATH": os.environ["PATH"], "LANG": "C.UTF-8", "HOME": f"{folder}/home", "TMPDIR": f"{folder}/tmp"}
        env |= {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": KEY, "OPENAI_API_KEY": KEY}
        command = [
            word.replace("$(OPENAI_BASE_URL)", f"{url}/v1").replace("$(HONE_CODEX_SANDBOX)", sandbox)
            for word in (*within, *project.agent.command, "--model", project.agent.model)
        ]
        workspace, answer = folder / "workspace", folder / "workspace/answer.txt"
        done = subprocess.run(command, input=task["input"], cwd=workspace, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return answer.read_text().strip() if answer.exists() else None


def _set_up(folder, project, files, into, task):
    workspace, home = folder / "workspace", folder / "home"
    write(folder / "tmp", {})
    write(workspace, task["workspace"] | (files if into == "workspace" else {}))
    own = {project.at_home.get(path, path): text for path, text in files.items()} if into == "home" else {}
    trust = {"projects": {str(workspace): {"hasTrustDialogAccepted": True}}}
    write(home, own | {".claude.json": json.dumps(json.loads(own.get(".claude.json", "{}")) | trust)})
