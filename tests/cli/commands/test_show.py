import re

import pytest

from hone.profiles.profile import Profile
from tests.proposals import BASE, ESCAPE, run, target


def test_a_proposal_fits_one_screen_and_says_what_a_reviewer_needs(hone, first):
    shown = hone("show", first)
    assert len(shown.out.splitlines()) <= 36 and max(map(len, shown.out.splitlines())) <= 100
    for part in (
        "prompt.md (prompt, changed: +1 -2 lines)",
        "knowledge.md: +Added.",
        "prompt.md: +Shout.",
        "Better by 100.0 points: from 0.0% to 100.0%, on 10 held-back tasks.",
        "95% confident that the true gain is between +",
        "0 tasks got worse, and 10 got better.",
        "Tokens, cost: not measured.",
        "no isolation",
    ):
        assert part in shown.prose
    assert "\n+Shout.\n" in hone("show", first, "--diff").out
    assert "-Repeat it, é 😀 \r\n" in hone.json("show", "first", "--diff")["diff"]


def test_a_run_shows_its_proposal_and_the_way_to_its_search(hone, first):
    search = hone.paste(hone("show", "first").command("run/first"))
    assert " of 500 executions" in search.prose
    assert search.prose.index(": proposed. +100.0") < search.prose.index(": stopped. At the validation gate")
    assert "Failures 3 exit" in search.prose and ESCAPE not in search.out


def test_candidates_activations_and_targets_are_shown_too(hone, first):
    candidate = hone.json("get", "proposal", first)["spec"]["sealed"]["candidate"]
    assert "holdout passed." in hone("show", candidate).prose
    assert "prompt prompt.md, 22 bytes" in hone("show", "profile").prose
    hone("review", first, "approve")
    assert f"Profile From {BASE.digest[7:19]} to " in hone("show", f"activation/{first}").prose


def test_a_run_does_not_ask_for_a_review_that_has_been_given(hone, first):
    hone("review", first, "approve")
    shown = hone("show", "run/first")
    assert "To review" not in shown.out
    assert f"Proposal {first}: activated" in hone.paste(shown.command("show")).out


def test_a_candidate_that_only_lost_to_another_says_so(hone):
    changes = [{"set": {"prompt.md": text}} for text in ("Shout.", "Shout now.")]
    listed = [{"type": "authored", "name": f"g{n}", "authored": each} for n, each in enumerate(changes)]
    hone.apply(target(), run("tie", generators=listed))
    assert "ranked higher on validation." in hone("show", "run/tie").prose


@pytest.mark.parametrize("more", [{}, {"CLAUDE.md": "Added."}])
def test_the_changed_part_of_a_long_line_is_what_is_shown(hone, more):
    start = "Be brief - and kind. " * 9
    hone.apply(
        target(Profile({"prompt.md": f"{start}Mumble.\n"})),
        run("long", {"set": {"prompt.md": f"{start}Shout.\n"} | more}),
    )
    shown = hone("show", "long").out
    assert re.search(r"-….* kind\. Mumble\.\n.*\+….* kind\. Shout\.\n *… cut", shown)
