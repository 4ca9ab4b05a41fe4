import json

import pytest
import yaml

from tests.adapters.generators.upkeep_search import Searching, finding

PROMPT = """# Router

## Rules
Route it.
### Detail
```sh
# no heading
```
## Law
<!-- hone:keep -->
Obey it.
<!-- /hone:keep -->
## Ticket
{question}
"""
SCHEMA = {"type": "object"}


def tool(name, description="It helps."):
    return {"name": name, "description": description, "input_schema": SCHEMA}


def tools(*names):
    return {"tools.json": json.dumps(list(map(tool, names)))}


def left(candidate):
    return [each["name"] for each in json.loads(candidate["tools.json"])]


async def test_a_section_goes_with_its_subsections_and_never_with_a_placeholder_or_marked_text():
    rules, detail = await Searching({"prompt.md": PROMPT}).run("ablate")
    assert rules["prompt.md"] == "# Router\n\n" + PROMPT[PROMPT.index("## Law") :]
    assert detail["prompt.md"] == PROMPT.replace("### Detail\n```sh\n# no heading\n```\n", "")


async def test_two_sections_that_each_hold_the_placeholder_are_not_removed_together():
    search = Searching({"prompt.md": "Hi.\n# A\n{question}\n# B\n{question}\n"}, objective="tokens")
    assert [each["prompt.md"].count("{question}") for each in await search.run("ablate")] == [1, 1]


@pytest.mark.parametrize(
    ("key", "listed", "without_first"),
    [
        ("tools.json", {"tools": [tool("aa"), tool("b")]}, {"tools": [tool("b")]}),
        (
            "tools.yaml",
            {"aa": {"input_schema": SCHEMA}, "b": {"input_schema": SCHEMA}},
            {"b": {"input_schema": SCHEMA}},
        ),
        (
            "mcp.json",
            {"servers": {"aa": {"command": "aa"}, "b": {"command": "b"}}},
            {"servers": {"b": {"command": "b"}}},
        ),
    ],
)
async def test_one_member_leaves_a_list_of_any_shape(key, listed, without_first):
    first, _ = await Searching({key: json.dumps(listed)}).run("ablate")
    assert yaml.safe_load(first[key]) == without_first


async def test_json_keeps_its_layout():
    def laid_out(*names):
        return '\ufeff{"tools": [\r\n ' + ",\r\n ".join(json.dumps(tool(name)) for name in names) + "\r\n]}"

    found = await Searching({"tools.json": laid_out("a", "b", "c")}, objective="tokens").run("ablate")
    expected = [laid_out("b", "c"), laid_out("a", "c"), laid_out("a", "b"), '\ufeff{"tools": []}']
    assert [each["tools.json"] for each in found] == expected


async def test_what_a_finding_names_comes_first_and_then_the_largest():
    data = {"tools.json": json.dumps([tool("small"), tool("large", "It helps. " * 9), tool("bad")])}
    found = await Searching(data, findings=[finding("bad", "tools")]).run("ablate", removals=2)
    assert list(map(left, found)) == [["small", "large"], ["small", "bad"]]


async def test_removals_that_each_helped_are_tried_together():
    def score(profile, topic):
        text = profile.data["tools.json"]
        return float("needed" in text and f"no_{topic}" not in text)

    *alone, together = await Searching(tools("no_cards", "needed", "no_fees", "idle"), score=score).run("ablate")
    assert (len(alone), left(together)) == (4, ["needed", "idle"])
    assert together["parent"] in [each["digest"] for each in alone]


async def test_for_tokens_what_only_costs_goes_and_what_is_needed_stays():
    search = Searching(tools("cards", "idle", "spare"), objective="tokens")
    assert left((await search.run("ablate"))[-1]) == ["cards"]


async def test_a_small_allowance_keeps_room_for_the_combination():
    search = Searching(tools("aaaaa", "bbbb", "ccc", "dd", "e"), objective="tokens", executions=3 * 8)
    assert [len(left(each)) for each in await search.run("ablate")] == [4, 4, 3]


@pytest.mark.parametrize(
    ("prompt", "why"),
    [
        ("Route it.\n\nBe brief.", "starts at a heading"),
        ("# Title\nRoute it.", "No key"),
        ("Hi.\n# A\n{x}", "placeholder"),
    ],
)
def test_it_says_why_it_is_skipped(prompt, why):
    offer = Searching({"prompt.md": prompt}).offer("ablate")
    assert (offer.candidates, why in offer.reason) == (0, True)


async def test_a_removal_that_a_criterion_blocks_is_combined_with_no_other():
    def score(profile, topic):
        return float(f"no_{topic}" not in profile.data["tools.json"])

    search = Searching(tools("no_cards", "no_fees", "no_loans"), score=score)
    search.forbidden = tools("no_cards", "no_fees")["tools.json"]
    assert left((await search.run("ablate"))[-1]) == ["no_loans"]
