import pytest

from hone.api.generators import GeneratorSpec
from hone.ports.adapters import GeneratorFailed
from tests.adapters.generators.fake_search import PROMPT, FakeSearch, offer
from tests.reasons import refused_as

DATA = {"prompt.md": PROMPT, "model": "plain"}
EDIT = {"type": "skill-edit", "skillEdit": {"steps": 1}}


def trying(*values, key="model"):
    return {"type": "options", "options": {"vary": [{"key": key, "values": list(values)}]}}


async def test_each_step_starts_from_the_best_so_far():
    search = FakeSearch("ADD: Know fees.", data=DATA)
    _, best, _, last = await search.run("composed", steps=[trying("cards", "cards loans", "fraud"), EDIT])
    assert (last["model"], last["parent"]) == ("cards loans", best["digest"])
    assert last["rationale"].startswith("skill-edit: ")


async def test_a_step_must_beat_the_best_and_not_only_the_runs_baseline():
    search = FakeSearch("ADD: Be calm.", "ADD: Know fees.", data=DATA)
    best, _, last = await search.run("composed", steps=[trying("cards"), EDIT | {"skillEdit": {"steps": 2}}])
    assert last["parent"] == best["digest"]


async def test_losses_within_the_margin_do_not_add_up():
    def score(profile, topic):
        return 1 - 0.08 * (profile.data["model"] == "s") - 0.08 * ("great" not in profile.data["prompt.md"])

    search = FakeSearch("DELETE 2", "REPLACE 1: Route.", data=DATA, score=score, objective="tokens", margin=0.1)
    best, _, last = await search.run("composed", steps=[trying("s"), EDIT | {"skillEdit": {"steps": 2}}])
    assert last["parent"] == best["digest"]


async def test_an_early_step_cannot_take_the_allowance_of_a_later_one():
    search = FakeSearch("ADD: Know fees.", data=DATA, executions=40)
    candidates = await search.run("composed", steps=[trying(*"abcdef"), EDIT])
    assert [each["rationale"].partition(":")[0] for each in candidates] == ["options", "options", "skill-edit"]


async def test_a_failed_step_fails_the_chain_by_name():
    with pytest.raises(GeneratorFailed, match="Step 2, skill-edit: It is down"):
        await FakeSearch(GeneratorFailed("It is down."), data=DATA).run("composed", steps=[trying("a"), EDIT])


def test_a_step_that_does_not_apply_is_skipped_with_its_reason():
    offered = offer("composed", DATA, has_model=False, steps=[EDIT, trying("a")])
    assert (offered.candidates, offered.executions) == (1, 0)
    assert offered.reason.startswith("It chains options. It skips skill-edit: It needs a model.")


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ({"type": "gepaa"}, r'steps\[0\]\.type.*Did you mean "gepa"'),
        ({"type": "composed"}, "cannot be composed"),
        ({"type": "options"}, "needs options"),
        (trying("a", key="modle"), r"composed\.steps\[0\]\.options\.vary\[0\]\.key"),
    ],
)
def test_a_wrong_step_is_refused(step, message):
    with refused_as("InvalidSpec", message):
        offer("composed", DATA, steps=[step])


def test_options_go_only_with_their_type():
    with refused_as("InvalidSpec", "skillEdit .* skill-edit"):
        GeneratorSpec.parse({"type": "gepa", "skillEdit": {}}, "generator")
