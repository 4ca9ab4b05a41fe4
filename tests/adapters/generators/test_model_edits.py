"""tool-edit and code-edit with a scripted model, which shows only how replies are handled."""

import json

import pytest

from hone.ports.adapters import GeneratorFailed
from hone_adapters.formats import tools
from hone_adapters.generators.code_edit.patches import BadPatch, patched
from tests.adapters.generators.rule_search import Mending, step

SCHEMA = {"type": "object", "properties": {"to": {"type": "object", "properties": {"team": {"type": "string"}}}}}
CODE = {"code": ["*.py"]}
FILES = {"a.py": "x = 1\r\ny = 1\r\ny = 1\r\n", "lib--b.py": "z = 1\n"}


def listed(shape):
    return [tools.entry(name, "Does it.", json.loads(json.dumps(SCHEMA)), shape) for name in ("route", "close")]


def refusing(task):
    return {"steps": [step("close"), step("mcp__desk__route", "{}", "to is required")]}


@pytest.mark.parametrize("shape", ["openai", "openai-responses", "anthropic", "mcp"])
async def test_only_descriptions_of_the_tool_that_refused_calls_change(shape):
    reply = (
        "DESCRIBE close: No.\nDESCRIBE route.new: No.\n- DESCRIBE `route`: For cards.\nDESCRIBE route.to.team: A team."
    )
    search = Mending({"tools.json": json.dumps({"tools": listed(shape)})}, reply, observed=refusing)
    (made,) = await search.run("tool-edit", steps=1)
    schema = json.loads(json.dumps(SCHEMA))
    schema["properties"]["to"]["properties"]["team"]["description"] = "A team."
    assert json.loads(made["tools.json"])["tools"] == [
        tools.entry("route", "For cards.", schema, shape),
        listed(shape)[1],
    ]


async def test_the_tools_of_failing_tasks_are_suspected_if_none_refused_a_call():
    data = {"tools.json": json.dumps(listed("mcp"))}
    search = Mending(data, "DESCRIBE close: Not for routing.", observed=lambda task: {"steps": [step("close")]})
    assert len(await search.run("tool-edit", steps=2)) == 1
    assert ('"name": "route"' in search.asked[0], "It did no better." in search.asked[1]) == (False, True)
    unseen = Mending(data, "DESCRIBE close: Not for routing.")
    assert (await unseen.run("tool-edit"), unseen.asked) == ([], [])


def block(name, old, new):
    return f"FILE: {name}\n```python\n<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE\n```\n"


def test_a_patch_may_span_files_and_keeps_their_line_ends():
    reply = block("a.py", "x = 1", "x = 2\nw = 0") + block("lib/b.py", "z = 1", "z = 2")
    assert patched(reply, FILES, 2) == {"a.py": "x = 2\r\nw = 0\r\ny = 1\r\ny = 1\r\n", "lib--b.py": "z = 2\n"}


@pytest.mark.parametrize(
    ("reply", "why"),
    [
        (block("a.py", "y = 1", "y = 2"), "2 times"),
        (block("a.py", "x = 1", "x = 2") + block("a.py", "x =", ""), "0 times"),
        (block("a.py", "", "x = 2"), "0 times"),
        (block("test_a.py", "x = 1", "x = 2"), "not one of the files"),
        (block("a.py", "x = 1", "x = 1"), "changed nothing"),
        (block("a.py", "x = 1", "x = 2\n" * 40), "over 40 lines"),
        (block("a.py", "x = 1", "x = 1") * 3, "3 whole blocks"),
        (block("a.py", "x = 1", "x = 2") + "<<<<<<< SEARCH\ny", "not closed"),
    ],
)
def test_a_patch_is_refused_whole(reply, why):
    with pytest.raises(BadPatch, match=why):
        patched(reply, FILES, 2)


async def test_a_patch_is_built_on_only_if_validation_improves():
    replies = [block("lib--b.py", "z = 1", "z = 2"), block("a.py", "x = 1", "cards = 1"), "Sorry."]
    search = Mending(FILES, *replies, block("lib--b.py", "z = 1", "loans = 1"), globs=CODE)
    made = await search.run("code-edit")
    assert made[-1] == {"a.py": FILES["a.py"].replace("x", "cards"), "lib--b.py": "loans = 1\n"}
    assert (len(made), "0 whole blocks" in search.asked[-1]) == (3, True)


async def test_the_file_that_stderr_names_is_shown_if_not_all_fit():
    search = Mending(FILES, "Sorry.", globs=CODE, observed=lambda task: {"stderr": 'File "/profile/lib/b.py", line 1'})
    with pytest.raises(GeneratorFailed, match="no usable reply"):
        await search.run("code-edit", steps=1, maxTextLength=len(FILES["a.py"]))
    assert ("FILE: lib--b.py" in search.asked[0], "FILE: a.py" in search.asked[0]) == (True, False)


@pytest.mark.parametrize(
    ("kind", "why"),
    [
        ("profile-edit", "spec.evidence"),
        ("skill-mining", "no skill"),
        ("tool-edit", "No key of the tools surface"),
        ("code-edit", "target.surfaces"),
    ],
)
def test_none_applies_to_a_profile_of_a_prompt_and_examples(kind, why):
    offer = Mending({"prompt.md": "Route it.", "examples.jsonl": "", "a.py": ""}).offer(kind)
    assert (offer.candidates, why in offer.reason) == (0, True)
