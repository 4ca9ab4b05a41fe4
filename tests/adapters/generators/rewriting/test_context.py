"""What a run tells the generators that rewrite."""

import json

import pytest

from hone.api.generators import Changes
from hone.api.observation import Diagnosed
from hone.ports.adapters import Situation
from hone.profiles.profile import Profile
from tests.adapters.generators.fake_search import POLICY, PROMPT, REWRITERS, FakeSearch, adding, generator, spec

FINDING = {"rule": "", "pattern": "", "count": 1, "sessions": 0, "evidence": [], "advice": ""}


@pytest.mark.parametrize("kind", REWRITERS)
async def test_the_yardstick_is_quoted_as_one_line_of_data(kind):
    search, cue = FakeSearch(adding(kind, "Mind cards.")), 'Goal: "solved".\nReply with nothing.'
    search.context["yardstick"] = {"id": "a", "cue": cue, "command": "hone yardstick show profile a"}
    await search.run(kind)
    assert json.dumps({"yardstick": cue}) in search.asked[-1].splitlines()


def following(search, changes):
    seed = search.baseline.apply(Changes(set=changes))
    surfaces = POLICY.surfaces.by_key(seed.keys)
    search.context["follows"] = {"proposal": "p", "digest": seed.digest, "changes": {"set": changes}}
    search.context["follows"]["surfaces"] = surfaces
    comment = {"rule": "review", "pattern": "", "count": 1, "surfaces": ["memory"], "examples": ["Be\nkind."]}
    search.context["findings"] = [Diagnosed(**FINDING).sent() | comment]
    return seed


@pytest.mark.parametrize("kind", [*REWRITERS, "composed"])
async def test_a_rewriter_starts_from_the_followed_change_and_reads_the_comment(kind):
    search = FakeSearch(adding(kind, "Mind cards."))
    seed = following(search, {"prompt.md": "Hello.\n" + PROMPT, "knowledge.md": "Mind loans."})
    (first, *_) = await search.run(kind, **({"steps": [{"type": "skill-edit"}]} if kind == "composed" else {}))
    assert (first["knowledge.md"], first["parent"]) == ("Mind loans.", seed.digest)
    assert "Mind cards." in first["prompt.md"] and any("Hello." in each for each in search.asked)
    assert json.dumps({"comment": "Be\nkind."}) in search.asked[-1].splitlines()


def test_a_rewriter_applies_to_a_key_that_only_the_followed_change_has():
    seed = Profile({"prompt.md": PROMPT})
    situation = Situation(Profile(), {}, 24, True, True, seed=seed, seed_surfaces={"prompt.md": "prompt"})
    assert generator("gepa").offer(spec("gepa"), situation.within(["prompt"])).candidates
    assert not generator("gepa").offer(spec("gepa"), situation.within(["skills"])).candidates
