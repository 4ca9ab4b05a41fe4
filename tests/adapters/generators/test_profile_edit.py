import json
import re

import pytest

from tests.adapters.generators.rule_search import Mending
from tests.transcripts import Transcript

SETTINGS = {
    "settings.json": '{"permissions": {"allow": ["Bash(ls:*)"], "ask": ["Edit(./.env)"], "deny": ["Bash(rm *)"]}}'
}
SCRIPT = {"hooks--format.sh": "#!/bin/sh\n"}


def refusals(*commands):
    seen = Transcript()
    for command in commands:
        seen.refused("Bash", command=command)
    return seen


async def allowed(seen, **more):
    changes = await Mending(SETTINGS, seen=seen, **more).run("profile-edit")
    return [json.loads(each["settings.json"])["permissions"]["allow"][1:] for each in changes]


def needing(*rules):
    return lambda profile, topic: float(all(rule in profile.data["settings.json"] for rule in rules))


@pytest.mark.parametrize(
    ("tool", "arguments", "rules"),
    [
        ("Bash", {"command": "npm test"}, ["Bash(npm test)"]),
        ("Bash", {"command": "ls -l && make 2>&1 | grep 'a|b'"}, ["Bash(make 2>&1)", "Bash(grep 'a|b')"]),
        ("Write", {"file_path": "/work/notes.md", "content": ""}, ["Edit(//work/notes.md)"]),
        ("Read", {"file_path": "docs/a.md"}, ["Read(./docs/a.md)"]),
        ("WebFetch", {"url": "https://docs.example.test/a?b=c"}, ["WebFetch(domain:docs.example.test)"]),
        ("mcp__crm__find", {"name": "Ada"}, ["mcp__crm__find"]),
    ],
)
async def test_the_rule_allows_the_refused_call_alone(tool, arguments, rules):
    assert await allowed(Transcript().refused(tool, **arguments)) == [rules]


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("Bash", {"command": "make && rm -r build"}),
        ("Bash", {"command": "ls"}),
        ("Bash", {"command": "cat *.txt"}),
        ("Bash", {"command": "echo $(date)"}),
        ("Bash", {"command": "echo 'unclosed"}),
        ("Bash", {"command": "echo " + "long " * 100}),
        ("Bash", {"command": "deploy ghp_" + "a1B2" * 9}),
        ("Bash", {}),
        ("shell", {"command": "make"}),
        ("Edit", {"file_path": ".env"}),
        ("Read", {"file_path": "/work/[id].ts"}),
        ("WebFetch", {"url": "https://["}),
    ],
)
def test_no_rule_is_made_against_a_limit_or_where_it_would_allow_more(tool, arguments):
    search = Mending(SETTINGS, seen=Transcript().refused(tool, **arguments))
    offer = search.offer("profile-edit")
    assert (offer.candidates, "fit no exact rule" in offer.reason) == (0, True)
    assert "a1B2" not in json.dumps(search.context["findings"])


async def test_a_wildcard_is_submitted_only_if_exact_rules_do_worse():
    seen, exact = refusals("git show a1", "git show b2", "git show c3"), "Bash(git show a1)"
    assert await allowed(seen, score=needing("Bash(git show *)")) == [["Bash(git show *)"]]
    assert await allowed(seen, score=needing("git show")) == [[exact, "Bash(git show b2)", "Bash(git show c3)"]]


@pytest.mark.parametrize("start", ["python3 -c", "uv run", "sudo make", "cat"])
async def test_no_wildcard_stands_for_any_program(start):
    made = await allowed(refusals(*(f"{start} {word}" for word in "abc")), score=needing('*)"], "ask'))
    assert made == [[f"Bash({start} {word})"] for word in "abc"]


async def test_changes_that_help_only_together_are_joined_without_the_rest():
    made = await allowed(refusals("make", "git push", "pytest"), score=needing("make", "pytest"))
    assert made == [["Bash(make)"], ["Bash(git push)"], ["Bash(pytest)"], ["Bash(make)", "Bash(pytest)"]]


async def test_with_no_executions_to_spare_for_training_tasks_nothing_doubtful_is_joined():
    made = await allowed(refusals("make", "pytest"), score=needing("make", "pytest"), executions=24)
    assert made == [["Bash(make)"], ["Bash(pytest)"]]


def hooked(event, matcher, *commands, key="hooks.json"):
    group = {"matcher": matcher, "hooks": [{"type": "command", "command": each} for each in commands]}
    return SCRIPT | {key: json.dumps({"hooks": {event: [group]}}, indent=1)}


@pytest.mark.parametrize("key", ["hooks.json", "settings.json"])
@pytest.mark.parametrize("path", ["hooks/fromat.sh", "hooks/format.py", "hook/format.sh"])
async def test_a_path_that_is_nearly_a_key_is_mended(key, path):
    data = hooked("PostToolUse", "Edit", "true", f'"$CLAUDE_PROJECT_DIR"/{path} --fix', key=key)
    search = Mending(data, seen=Transcript().hook_failed("PostToolUse:Edit", f"sh: 1: /work/{path}: not found"))
    assert search.context["surfaces"][key] in search.findings[0].surfaces
    assert await search.run("profile-edit") == [{key: data[key].replace(path, "hooks/format.sh")}]


async def test_a_failing_hook_with_nothing_to_mend_is_taken_out_and_no_other():
    seen = Transcript().hook_failed("PostToolUse:Edit", "exit 1", "lint --all")
    made = await Mending(hooked("PostToolUse", "Edit", "lint --all", "true"), seen=seen).run("profile-edit")
    assert made == [{"hooks.json": hooked("PostToolUse", "Edit", "true")["hooks.json"]}]
    assert Mending(hooked("PostToolUse", "Edit", "true"), seen=seen).offer("profile-edit").candidates == 0


async def narrowed(matcher, *commands):
    seen = Transcript().call("Read", {"file_path": "a"}, "PreToolUse:Read hook error: [guard]: no", times=3)
    made = await Mending(hooked("PreToolUse", matcher, *commands), seen=seen).run("profile-edit")
    groups = [group for each in made for group in json.loads(each["hooks.json"])["hooks"]["PreToolUse"]]
    return {hook["command"]: group["matcher"] for group in groups for hook in group["hooks"]}


async def test_a_blocking_hook_loses_only_the_blocked_tool():
    assert await narrowed("Edit|Read", "guard", "log") == {"guard": "Edit", "log": "Edit|Read"}
    assert await narrowed("Read", "guard") == {}
    for matcher, left in (("*", ["ReadMore", "Bash"]), ("Re.*", ["ReadMore"])):
        pattern = (await narrowed(matcher, "guard"))["guard"]
        assert [tool for tool in ("Read", "ReadMore", "Bash") if re.search(pattern, tool)] == left


def subagent(fields):
    return {"agents--a.md": f"---\nname: code-reviewer\n{fields}\ndescription: Reviews.\n---\nReview it.\n"}


def lacking(tool, caller="code-reviewer"):
    return Transcript().call(tool, {}, f"No such tool available: {tool}", subagent=caller)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("tools: Read", "tools: Read, Bash"),
        ('tools: "Read, Grep"', 'tools: "Read, Grep, Bash"'),
        ("tools: [Read]  # few", "tools: [Read, Bash]  # few"),
        ("tools: []", "tools: [Bash]"),
        ("tools:\n  - Read\n# more?", "tools:\n  - Read\n  - Bash\n# more?"),
        ("tools: Read, Bahs", "tools: Read, Bash"),
    ],
)
async def test_a_tool_is_granted_in_the_notation_of_the_list(before, after):
    assert await Mending(subagent(before), seen=lacking("Bash")).run("profile-edit") == [subagent(after)]


@pytest.mark.parametrize(
    ("fields", "seen"),
    [
        ("tools: Read\ndisallowedTools: Bash", lacking("Bash")),
        ("tools: Read", lacking("Teleport")),
        ("tools: Read", lacking("Bash", caller=None)),
        ("model: haiku", lacking("Bash")),
    ],
)
def test_a_tool_is_not_granted_if_it_is_refused_unknown_or_lacked_by_another(fields, seen):
    assert Mending(subagent(fields), seen=seen).offer("profile-edit").candidates == 0


async def test_a_near_miss_is_mended_where_it_is_written_or_else_becomes_the_name():
    seen = Transcript().call("Task", {"subagent_type": "code_reviewer"}, "Agent type 'code_reviewer' not found")
    data = subagent("model: haiku")
    made = await Mending(data | {"prompt.md": "Ask code_reviewer. See code_reviewer.md."}, seen=seen).run(
        "profile-edit"
    )
    assert made == [{"prompt.md": "Ask code-reviewer. See code_reviewer.md."}]
    renamed = {"agents--a.md": data["agents--a.md"].replace("code-reviewer", "code_reviewer")}
    assert await Mending(data, seen=seen).run("profile-edit") == [renamed]
    assert Mending(data | {"prompt.md": "Ask code-reviewer."}, seen=seen).offer("profile-edit").candidates == 0


async def test_a_misspelt_tool_is_mended_only_where_the_text_means_a_tool():
    search = Mending({"prompt.md": "Use `grep`, not a grep of your own."}, seen=lacking("grep", caller=None))
    assert await search.run("profile-edit") == [{"prompt.md": "Use `Grep`, not a grep of your own."}]


async def test_it_can_be_a_step_of_a_chain():
    (made,) = await Mending(SETTINGS, seen=refusals("make")).run("composed", steps=[{"type": "profile-edit"}])
    assert "Bash(make)" in made["settings.json"]


async def test_a_change_that_a_criterion_blocks_is_joined_to_no_other(monkeypatch):
    monkeypatch.setattr(Mending, "forbidden", "pytest")
    made = await allowed(refusals("make", "pytest"), score=needing("make", "pytest"))
    assert made == [["Bash(make)"], ["Bash(pytest)"]]
