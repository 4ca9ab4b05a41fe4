import pytest

from hone.profiles.profile import Profile
from hone_adapters.recipes.checks import check
from hone_adapters.recipes.contents import Contents
from tests.adapters.recipes.building import EDGES, LIBRARY, SUPPORT, lines, page, recipe
from tests.test_docs import ROOT, blocks

BILLING, SALES = "classify.team == 'billing'", "classify.team == 'sales'"
FORK = [("classify", "respond", BILLING), ("classify", "apologise", SALES)]
FAN = [("classify", "respond"), ("classify", "rank")]
ENDS = [("respond", "end"), ("apologise", "end")]


def flaws(files):
    return [str(each) for each in check(Contents.of(Profile(LIBRARY | files))).flaws]


def support(*edges, output="respond.text", **more):
    return recipe("classify respond verify", edges or EDGES, output, **more)


def looping(when, loops=2):
    return support(*EDGES[:2], ("verify", "respond", when, loops), EDGES[3])


SOUND = {
    "the manual's": {"recipe.yaml": blocks(ROOT / "docs/reference/recipe-format.md", "yml")[0]},
    "a fork that covers every choice": recipe("classify respond apologise", FORK + ENDS, "text"),
    "a fan and its join": recipe(
        "classify respond rank file", [*FAN, ("respond", "file"), ("rank", "file"), ("file", "end")], "receipt"
    ),
    "a loop bounded on its way out": recipe(
        "apologise verify mend",
        [("apologise", "verify"), ("verify", "mend", "not verify.ok", 3), ("mend", "verify"), ("verify", "end")],
        "text",
    ),
    "a fork inside a loop": recipe(
        "classify respond apologise verify",
        [*FORK, ("respond", "verify"), ("apologise", "verify"), ("verify", "classify", "not verify.ok", 1), EDGES[3]],
        "text",
    ),
    "numbers split in two": recipe(
        "rank apologise",
        [("rank", "apologise", "rank.urgency < 1"), ("rank", "apologise", "rank.urgency >= 1"), ENDS[1]],
        "text",
    ),
    "a renamed input": recipe(
        "verify", [EDGES[3]], "ok", steps={"verify": {"specialist": "verify", "inputs": {"text": "inputs.ticket"}}}
    ),
    "a subagent that no step names": SUPPORT | {"agents--other.md": "---\nname: other\n---\nHello.\n"},
    "as Windows saves it": {key: "\ufeff" + text.replace("\n", "\r\n") for key, text in SUPPORT.items()},
}
FLAWED = {
    "entry does not name the step": support(entry="clasify"),
    'Step "apologise": No path from it reaches end': recipe(
        "apologise", [("apologise", "apologise", "inputs.ticket == 'a'", 1)], "text"
    ),
    'Step "rank": It cannot be reached': recipe("apologise rank", [ENDS[1], ("rank", "end")], "text"),
    'Step "verify": Its edge to respond closes a loop that is not guarded': support(
        *EDGES[:2], ("verify", "respond"), ("verify", "end", "verify.ok")
    ),
    'Step "verify": Its edge to respond closes a loop that is not bounded': looping("not verify.ok", None),
    'Step "verify": An edge has maxLoops and no when': support(
        *EDGES[:2], ("verify", "respond", None, 2), ("verify", "end", "verify.ok")
    ),
    "maxLoops is not a whole number": looping("not verify.ok", 101),
    'Step "verify": It has nowhere to go': support(*EDGES[:3], ("verify", "end", "verify.ok")),
    'Step "rank": It has nowhere to go': recipe(
        "rank", [("rank", "end", "rank.urgency <= 1"), ("rank", "end", "rank.urgency >= 2")], "urgency"
    ),
    "is never taken, since its condition never holds": looping("verify.ok and not verify.ok"),
    "is never taken, since one of the conditions always holds": recipe(
        "classify respond apologise", [*FORK, ("classify", "end"), *ENDS], "text"
    ),
    'in a condition, names a field that verify does not have. Found: "ok", "why". Did you mean "ok"?': looping(
        "verify.okay"
    ),
    "verfy.ok, in a condition, names no step": looping("verfy.ok"),
    'verify.ok is boolean, so it cannot be == "false"': looping("verify.ok == 'false'"),
    'so it cannot be == "biling"': looping("classify.team == 'biling' and verify.ok"),
    'Step "verify": The condition "verify.ok = false" cannot be read': looping("verify.ok = false"),
    'Step "classify": verify.ok, in a condition, is made by no step before it': recipe(
        "classify apologise verify",
        [("classify", "end", "verify.ok"), ("classify", "apologise"), ("apologise", "verify"), EDGES[3]],
        "team",
    ),
    'Step "respond": Its input team is made by no step before it': recipe("respond", [ENDS[0]], "text"),
    'Step "verify": Its input text is made only on the paths through respond': support(
        FORK[0], ("classify", "verify"), EDGES[1], EDGES[3], output="ok"
    ),
    "The output respond.text is made only on the paths through respond": recipe(
        "classify respond", [FORK[0], ("classify", "end"), ENDS[0]], "respond.text"
    ),
    'Step "respond": Its input team must be string, but classify gives integer': SUPPORT
    | page("classify", {"ticket": "string"}, {"team": "integer"}),
    'must be one of "billing", but classify gives one of "billing, sales"': SUPPORT
    | page("respond", {"team": ["billing"]}, {"text": "string"}),
    "is made by both apologise and respond, side by side": recipe(
        "classify respond apologise", [FAN[0], ("classify", "apologise"), *ENDS], "text"
    ),
    "Its input urgency comes from rank, on another branch": recipe(
        "classify respond rank file", [*FAN, ("respond", "file"), ("rank", "end"), ("file", "end")], "receipt"
    ),
    'Step "rank": Its outputs dangle: nothing reads urgency': recipe(
        "rank apologise", [("rank", "apologise"), ENDS[1]], "text"
    ),
    'Step "respond": There is no specialist "respnd"': {
        "recipe.yaml": SUPPORT["recipe.yaml"].replace("specialist: respond", "specialist: respnd")
    },
    'There is no field "maxloop". Did you mean "maxLoops"?': {
        "recipe.yaml": SUPPORT["recipe.yaml"].replace("to: end", "to: end, maxloop: 1")
    },
    'Step "verify": There is no field "comand"': SUPPORT
    | page("verify", {"text": "string"}, {"ok": "boolean"}, comand=["x"]),
    'Step "verify": "ok" in outputs has no known type': SUPPORT | page("verify", {"text": "string"}, {"ok": "bool"}),
    'line 2: Its expected has "legal" as team': SUPPORT
    | {"agents--classify.examples.jsonl": lines(("a", "sales"), ("b", "legal"))},
    "These are examples for no specialist": SUPPORT | {"agents--clasify.acme.examples.jsonl": ""},
    "recipe.yaml line 1: It is missing": {},
}


@pytest.mark.parametrize("case", SOUND)
def test_a_sound_recipe_passes(case):
    assert flaws(SOUND[case]) == []


@pytest.mark.parametrize("told", FLAWED)
def test_a_fault_is_named_with_its_step(told):
    found = flaws(FLAWED[told])
    assert any(told in each for each in found), found
    # A fault brings few others in its wake.
    assert len(found) <= 2, found


def test_a_join_of_branches_that_exclude_each_other_could_never_fire():
    edges = [("respond", "file"), ("rank", "file"), ("file", "end"), FORK[0]]
    never = 'Step "file": This join could never fire: no path makes both text and urgency'
    for when, excluded in ((SALES, True), ("inputs.ticket == 'a' or " + SALES, False)):
        found = flaws(recipe("classify respond rank file", [*edges, ("classify", "rank", when)], "receipt"))
        assert found
        assert any(never in each for each in found) == excluded


def test_all_faults_come_at_once_with_their_lines():
    text = """\
inputs: {ticket: string}
entry: respond
steps:
  respond: {specialist: respond}
  verify: {specialist: verify}
  rank: {specialist: rank}
edges:
  - {from: respond, to: verify}
  - {from: verify, to: respond, when: "verify.ok == 0"}
  - {from: verify, to: end}
  - {from: rank, to: end}
output: respond.txt
"""
    found = check(Contents.of(Profile(LIBRARY | {"recipe.yaml": text}))).flaws
    assert [(each.line, each.step) for each in found] == [
        (4, "respond"),
        (6, "rank"),
        (9, "verify"),
        (9, "verify"),
        (12, None),
    ]


def test_a_recipe_with_too_many_courses_is_refused_and_not_half_checked():
    names = [f"s{n}" for n in range(16)]
    files = {key: text for name in names for key, text in page(name, {"ticket": "string"}, {name: "boolean"}).items()}
    edges = [e for name in names for e in (("rank", name), (name, "apologise", f"{name}.{name}"), (name, "end"))]
    (found,) = flaws(files | recipe(" ".join(["rank", *names, "apologise"]), [*edges, ENDS[1]], "urgency"))
    assert "too many ways to check" in found


def test_so_is_a_step_whose_conditions_compare_too_many_fields():
    fields = [f"f{n}" for n in range(16)]
    edges = [("a", "end", " and ".join(f"a.{each}" for each in fields)), ("a", "end")]
    (found,) = flaws(page("a", {"ticket": "string"}, dict.fromkeys(fields, "boolean")) | recipe("a", edges, "f0"))
    assert "Its conditions combine in too many ways" in found


def test_branches_that_each_loop_back_to_their_fork_would_wait_for_each_other():
    back = [("respond", "classify", "respond.text == ''", 1), ("rank", "classify", "rank.urgency < 0", 1)]
    found = flaws(recipe("classify respond rank", [*FAN, *back, ENDS[0], ("rank", "end")], "text"))
    assert any("This join could never fire: rank and respond wait for each other" in each for each in found), found
