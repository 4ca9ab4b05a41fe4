"""The real Claude Code and Codex, with the commands that `hone init` and the guide give."""

import json
from decimal import Decimal

import pytest

from compat.coding import CLAUDE_PROJECT, CODEX_PROJECT, SAID, claude_settings, without_hone, write
from compat.comparison import assert_same
from compat.local import endpoint, improvement_run, tool_calls
from hone.driver.coding_agents import environment
from tests.provider import ToolCall

PROJECTS = pytest.mark.parametrize("project", [CLAUDE_PROJECT, CODEX_PROJECT], ids=["claude", "codex"])
# As in a restricted pod: a user with no name, who has no capabilities and can make no user namespace.
RESTRICTED = (
    *("unshare", "--map-user=54321", "--map-group=54321", "--keep-caps", "sh", "-c"),
    'echo 0 > /proc/sys/user/max_user_namespaces && exec setpriv --nnp --inh-caps=-all --ambient-caps=-all "$@"',
    "restricted",
)
SMALL_SUBAGENT = {".claude/agents/small.md": "---\nname: small\ndescription: Looks.\nmodel: haiku\n---\nBe brief.\n"}


def writing(word):
    files = {"workspace": {f"{word}.txt": word}, "tests": {"test.sh": "cat answer.txt\n"}}
    return {"id": word, "group": word, "input": f"Write {word} in answer.txt.", "expected": word} | files


# Six wins are the fewest that prove a gain.
TASKS = [writing(word) for word in ("apple", "bridge", "candle", "desert", "engine", "forest")]


def declared(*models, **more):
    return [{"name": f"m{n}", "model": each, "secretRef": {"name": "model"}} | more for n, each in enumerate(models)]


def measured(hone, provider, project, into="workspace", files=None, tasks=TASKS, **spec):
    """Import the project's profile, and return the status of a run of its agent."""
    write(hone.folder, project.files | (files or {}))
    hone("profile", "import", "profile", ".")
    usual = {
        "target": {"configMapRef": {"name": "profile"}},
        "models": declared(project.agent.model),
        "agent": project.agent.spec(into) | {"deterministic": True},
        "tasks": {"sources": [{"inline": tasks}]},
        "scorer": {"type": "container", "container": {"command": ["sh", "test.sh"], "hiddenTests": "compare"}},
        "budget": {"executions": 100},
    }
    return hone.apply(endpoint(f"{provider.url}/v1"), improvement_run(usual | spec))


def setting(files):
    return {"set": {path.replace("/", "--"): text for path, text in files.items()}}


def model_calls(requests):
    """Claude Code warms its connection with a request that has no key and no body. Hone answers that one itself."""
    return [each for each in requests if (each.method, each.path) != ("HEAD", "/api/hello")]


def assert_has_the_calls(receipt, project):
    """The transcript has each call that the provider asked for, with what the program then told its model."""
    calls = tool_calls(receipt)
    assert [(each["name"], each["arguments"]) for each in calls] == [
        (each.name, each.arguments) if isinstance(each, ToolCall) else (each.fields["name"], each.fields["input"])
        for each in project.calls(receipt["task"])
    ]
    assert all(each["result"] for each in calls)
    if receipt["score"]:
        assert [told for told, each in zip(project.told, calls, strict=True) if told not in each["result"]] == []


@pytest.mark.parametrize("into", ["workspace", "home"])
@PROJECTS
def test_it_runs_unchanged_and_a_permission_shows_its_gain(hone, provider, project, into):
    provider.reply = project.reply
    status = measured(hone, provider, project, into, compare=setting(project.change))
    through_hone = provider.take()
    receipts = hone.receipts()
    assert [each.get("failure") for each in receipts] == [None] * 12
    for receipt in receipts:
        assert_has_the_calls(receipt, project)
    assert (status["comparison"]["verdict"], status["comparison"]["delta"]) == ("better", 1)
    assert [word for word in SAID if not any(word in each.body.decode() for each in through_hone)] == []

    for files in (project.files, project.files | project.change):
        for task in TASKS:
            without_hone(project, files, into, task, provider.url)
    assert_same(model_calls(provider.take()), through_hone, project.drawn, project.unordered)


@PROJECTS
def test_all_that_the_comparison_leaves_out_varies_without_hone_too(provider, project):
    provider.reply, runs = project.reply, []
    for _ in range(2):
        without_hone(project, project.files | project.change, "workspace", TASKS[0], provider.url)
        runs.append(model_calls(provider.take()))
    assert_same(*runs, project.drawn, project.unordered)
    # How long a tool took is often the same to a tenth of a second.
    for pattern in (each for each in project.drawn if "Wall time" not in each):
        with pytest.raises(AssertionError):
            assert_same(*runs, [each for each in project.drawn if each != pattern], project.unordered)


@PROJECTS
def test_it_works_with_no_more_rights_than_a_restricted_pod_gives(provider, project):
    provider.reply, sandbox = project.reply, environment([], in_pod=True)["HONE_CODEX_SANDBOX"]
    case = project, project.files | project.change, "workspace", TASKS[0], provider.url
    assert without_hone(*case, within=RESTRICTED, sandbox=sandbox) == "apple"
    if project is CODEX_PROJECT:
        assert without_hone(*case, within=RESTRICTED) is None, "Its own sandbox started, so this is like no pod."


@pytest.mark.parametrize("into", ["workspace", "home"])
@pytest.mark.parametrize(
    ("project", "other", "naming"),
    [
        (CLAUDE_PROJECT, "claude-opus-5-6", {".claude/settings.json": '{"model": "claude-opus-5-6"}'}),
        (CODEX_PROJECT, "gpt-6.2-sol", {".codex/config.toml": 'model = "gpt-6.2-sol"'}),
    ],
    ids=["claude", "codex"],
)
def test_a_change_of_model_in_the_profile_is_measured(hone, provider, project, other, naming, into):
    models = declared(project.agent.model, other)
    measured(hone, provider, project, into, tasks=TASKS[:1], models=models, compare=setting(naming))
    assert sorted(each.json["model"] for each in provider.take()) == sorted([project.agent.model, other])


def delegating(subagent):
    def reply(request):
        first = "Write apple" in request.prompt and "tool_result" not in json.dumps(request.json["messages"])
        asked = {"subagent_type": subagent, "description": "Look", "prompt": "Look around.", "run_in_background": False}
        return ToolCall("Agent", asked) if first and request.json.get("tools") else '{"ok": true}'

    return reply


def test_claudes_small_calls_and_subagents_use_the_declared_model(hone, provider):
    provider.reply = delegating("Explore")
    hooks = {"UserPromptSubmit": [{"hooks": [{"type": "prompt", "prompt": "Is this polite?"}]}]}
    files = {".claude/settings.json": claude_settings(hooks=hooks)}
    measured(hone, provider, CLAUDE_PROJECT, files=files, tasks=TASKS[:1], generators=[])
    requests = provider.take()
    assert [any(text in each.prompt for each in requests) for text in ("Is this polite?", "Look around.")] == [True] * 2
    assert {each.json["model"] for each in requests} == {CLAUDE_PROJECT.agent.model}
    assert [each.get("failure") for each in hone.receipts()] == [None]


def test_claude_is_not_scored_without_a_subagent_whose_model_is_not_declared(hone, provider):
    provider.reply = delegating("small")
    status = measured(hone, provider, CLAUDE_PROJECT, files=SMALL_SUBAGENT, tasks=TASKS[:1], generators=[])
    assert {each.get("score") for each in hone.receipts()} == {None}
    assert "claude-haiku" in status["conditions"][0]["message"]


def test_an_alias_can_be_given_to_the_declared_model_as_the_guide_says(hone, provider):
    provider.reply, model = delegating("small"), CLAUDE_PROJECT.agent.model
    agent = CLAUDE_PROJECT.agent.spec() | {"env": [{"name": "ANTHROPIC_DEFAULT_HAIKU_MODEL", "value": model}]}
    once = agent | {"deterministic": True}
    measured(hone, provider, CLAUDE_PROJECT, files=SMALL_SUBAGENT, tasks=TASKS[:1], generators=[], agent=once)
    assert [each.json["model"] for each in provider.take() if "Be brief." in each.prompt] == [model]


def test_a_skill_that_is_a_link_reaches_claude(hone, provider):
    provider.reply = CLAUDE_PROJECT.reply
    files, skill = dict(CLAUDE_PROJECT.files), ".claude/skills/greet"
    files[".agents/skills/greet/SKILL.md"] = files.pop(f"{skill}/SKILL.md")
    (hone.folder / skill).parent.mkdir(parents=True)
    (hone.folder / skill).symlink_to("../../.agents/skills/greet")
    measured(hone, provider, CLAUDE_PROJECT._replace(files=files), tasks=TASKS[:1], generators=[])
    assert "said-by-the-skill" in provider.take()[-1].prompt


@pytest.mark.parametrize("output", [2_000, 128_000], ids=["usual", "all it may"])
def test_claude_can_use_most_of_five_dollars_and_no_more(hone, provider, output):
    provider.reply, provider.output_tokens = CLAUDE_PROJECT.reply, output
    status = measured(
        hone,
        provider,
        CLAUDE_PROJECT,
        files=CLAUDE_PROJECT.change,
        tasks=[writing(f"word{n}") for n in range(40)],
        models=declared(CLAUDE_PROJECT.agent.model, price={"input": "5", "output": "25"}),
        generators=[],
        budget={"executions": 200, "usd": "5"},
    )
    billed = Decimal(sum(5 * each.input + 25 * each.output for each in provider.billed)) / 10**6
    print(f"The provider billed ${billed} for {len(provider.billed)} calls.")
    assert status["outcome"] == "budget-exhausted"
    assert 4 <= billed <= 5
    assert Decimal(status["spend"]["usd"]) == billed
