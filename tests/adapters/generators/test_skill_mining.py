import json

import pytest

from hone_adapters.formats import front_matter
from tests.adapters.generators.rule_search import Mending, step

SKILL = "---\nname: greet\ndescription: Greets.\n---\nSay hello.\n"
BARE = {"prompt.md": "Work."}


def release(task):
    number = task["input"].split()[1]
    steps = [
        step("Read", json.dumps({"file_path": f"notes/{number}.md", "limit": 50})),
        step("Bash", json.dumps({"command": "make"}), error="exit 2"),
        step("Bash", json.dumps({"command": f"scripts/tag.sh !`x` --id {task['id']}x"})),
    ]
    return {"steps": [step(f"other{number}"), *steps]}


def search(data=BARE, observed=release, score=lambda profile, topic: float(topic == "cards"), **more):
    return Mending(data, observed=observed, score=score, **more)


async def test_what_varied_becomes_a_slot_and_only_successes_are_cited():
    mining = search()
    ((text,),) = [each.values() for each in await mining.run("skill-mining")]
    assert front_matter.read(text).body.splitlines()[-2:] == [
        '1. Call `Read` with `{"file_path": "notes/<value>", "limit": 50}`.',
        '2. Call `Bash` with `{"command": "./scripts/tag.sh !\\u0060x\\u0060 --id <value>"}`.',
    ]
    (candidate,) = mining.candidates.values()
    cited = candidate["rationale"].rpartition(": ")[2].rstrip(".").split(", ")
    assert set(cited) == {task["id"] for task in mining.tasks if task["expected"] == "cards"}


@pytest.mark.parametrize(
    ("data", "globs", "key"),
    [
        (BARE, None, "skills--read-then-tag-sh--SKILL.md"),
        ({".claude--settings.json": "{}"}, None, ".claude--skills--read-then-tag-sh--SKILL.md"),
        ({"team--skills--greet--SKILL.md": SKILL}, None, "team--skills--read-then-tag-sh--SKILL.md"),
        (BARE, {"skills": ["playbooks--*"]}, "playbooks--read-then-tag-sh--SKILL.md"),
        ({"skills--read-then-tag-sh--SKILL.md": SKILL}, None, "skills--read-then-tag-sh-2--SKILL.md"),
    ],
)
async def test_the_key_follows_the_existing_skills_and_the_globs(data, globs, key):
    assert [list(each) for each in await search(data, globs=globs).run("skill-mining")] == [[key]]


async def test_nothing_is_drafted_that_is_rare_or_written_already():
    assert await search().run("skill-mining", minTasks=7) == []
    written = {"skills--greet--SKILL.md": SKILL + "Read the notes, then in Bash run ./scripts/tag.sh.\n"}
    assert await search(written).run("skill-mining") == []


async def test_an_agent_that_exports_no_spans_costs_four_executions():
    mining = search(observed=lambda task: {})
    assert (await mining.run("skill-mining"), len(mining.measured)) == ([], 4)


def test_it_says_why_it_is_skipped():
    assert "To run it anyway, list it" in search().offer("skill-mining").reason
    assert "target.surfaces" in search(globs={"prompt": ["*.md"]}).offer("skill-mining", listed=True).reason
    assert "30 training tasks" in search().offer("skill-mining", listed=True, minTasks=30).reason
    assert search({"skills--greet--SKILL.md": SKILL}).offer("skill-mining").candidates == 3
