"""Every command that shows a change gives its criteria, and their bad news before any gain."""

import json
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

from tests import criteria_runs, metered
from tests.cli.conftest import FOLDER
from tests.projects import project, write

NO_EMAIL = {"name": "no-email", "type": "regex", "regex": {"pattern": r"\S+@\S+"}, "negate": True}
# With "Helpful" in its prompt it answers every question, and 13 of the first 43 with an address.
AGENT = """read -r kind n
if grep -q Helpful "$HONE_PROFILE/prompt.md"; then
  echo yes; [ "$kind" = holdout ] && [ "$n" -lt 13 ] && echo "Write to ann@example.com"
elif [ $((n % 2)) = 0 ]; then echo yes; else echo no; fi; exit 0
"""
LEAK = 'Criterion "no-email" goes from 100% to 70% on 43 tasks: 13 got worse and 0 better'


def helpdesk(folder, prompt="Answer.", sizes=(("holdout", 43),), **spec):
    rows = "".join(f"{split} {n},yes,{split}\n" for split, size in sizes for n in range(size))
    files = {"agent.sh": AGENT, "tasks.csv": "input,expected,split\n" + rows}
    spec = {"scorer": {"type": "contains"}, "criteria": [NO_EMAIL], "budget": {"executions": 300}} | spec
    return project(folder, files, prompt=prompt, **spec)


def in_order(text, *parts):
    text = " ".join(text.split())
    places = [text.index(each) for each in parts]
    return places == sorted(places)


def interval(status):
    """The interval of the run's first criterion, as a table gives it."""
    ends = status["comparison"]["criteria"][0]["interval"]
    return f"{100 * ends['low']:+.1f} to {100 * ends['high']:+.1f} ("


@pytest.fixture
def runs(tmp_path_factory):
    return criteria_runs.copy(tmp_path_factory, Path(FOLDER))


def test_a_search_blocks_a_change_that_leaks_addresses_and_says_why(hone):
    sizes = (("holdout", 43), ("validation", 4), ("train", 2))
    folder = helpdesk("app", sizes=sizes, generators=metered.authored("Helpful."))
    ended = hone("apply", "-f", folder)
    assert hone.names("proposals") == []
    assert 'no-improvement, and the criterion "no-email" blocks the change' in ended.prose
    assert LEAK in ended.prose and "no-email 43 100.0% 69.8% -30.2" in ended.prose
    for text in (hone("show", "shout").out, hone("export", "shout", "--format", "markdown").out):
        assert in_order(text, "blocks the change", "13 got worse", "The score alone is better", "-30.2")
        assert "All passed" not in text and "Better" not in text and "ann@" not in text
    assert LEAK in hone("get", "candidates").out
    assert len(hone.json("tasks", "shout", "--worse")["items"]) == 13


def test_a_comparison_fails_a_change_that_leaks_addresses_though_the_head_drops_the_criterion(hone):
    base, head = helpdesk("base"), helpdesk("head", "Helpful.", criteria=[])
    ran = hone("compare", base, head, "--allow", "inconclusive", "--format", "junit", status=1)
    assert in_order(ran.err, '"no-email" blocks the change', LEAK, "The score alone is better", "-30.2", "Score 51.2%")
    assert "The two sides differ in their criteria. The base's judged both." in " ".join(ran.err.split())
    assert "Better" not in ran.out + ran.err
    failures = {case.get("name"): case.find("failure") for case in ElementTree.fromstring(ran.out).iter("testcase")}
    assert LEAK in failures["criteria gate"].text and failures["verdict"] is None
    assert "From 100.0% to 69.8% on 43 tasks: -30.2 points, with the interval" in failures["no-email criterion"].text
    assert (
        hone.paste(f"hone --local '{FOLDER}' " + " ".join(ran.command("--worse").split()[-3:])).out.count("worse") == 13
    )


def test_a_criterion_that_is_a_program_runs_the_bases_code(hone):
    criteria = [{"name": "clean", "type": "container", "container": {"command": ["sh", "clean.sh"]}, "strict": True}]
    for side, prompt, script in (("base", "Answer.", "grep -q @ && echo 0 || echo 1"), ("head", "Helpful.", "echo 1")):
        write(helpdesk(side, prompt, (("holdout", 3),), criteria=criteria), {"clean.sh": script})
    ran = hone("compare", "base", "head", "--format", "markdown", status=1)
    assert ran.out.startswith('## Comparison: the criterion "clean" blocks the change')
    assert "| clean | 3 | 100.0% | 0.0% | -100.0 |" in ran.out
    assert "The scorer's or a criterion's code differs: \"clean.sh\"" in ran.out
    assert "The candidate differs in the profile" in ran.out


def test_an_evaluation_gives_each_criterions_score_and_keeps_the_limit_on_turns(hone):
    folder = helpdesk(
        "app", "Helpful.", (("holdout", 2), ("train", 2)), tasks={"sources": [{"file": "tasks.csv"}], "maxTurns": 3}
    )
    ran = hone("eval", "-f", folder)
    assert in_order(ran.out, 'fails the criterion "no-email"', "0 tasks failed", "no-email 4 50.0% 6.8% to 93.2% (95%)")
    assert len(hone.paste(ran.command("--failed")).out.splitlines()) == 3
    assert hone.json("get", "runs")["items"][0]["spec"]["tasks"]["maxTurns"] == 3


def test_a_proposal_gives_a_criterion_that_fell_before_its_gain(hone, runs):
    shown = [hone("show", each).out for each in ("fell", "run/fell")]
    shown += [hone("export", "fell", "--format", form).out for form in ("markdown", "html")]
    for text in shown:
        assert in_order(text, "zebra-cites", "+66.7") and interval(runs["fell"]) in text
        assert "All passed" not in text and "Better" not in text
    assert "It does not block the change, since that could be chance." in hone("show", "fell").prose
    assert hone.json("get", "proposals", runs["fell"]["proposal"])["status"]["conditions"][0]["message"].startswith(
        "-3.3"
    )
    clean = hone("show", "passed-over").prose
    assert "All passed" in clean and "Better by" in clean and "zebra-names 15 100.0% 100.0% 0.0" in clean


def test_a_comparison_gives_a_criterion_that_fell_before_its_verdict(hone, runs):
    for text in (hone("show", "mixed").out, hone("export", "mixed", "--format", "markdown").out):
        assert in_order(text, 'criterion "zebra-cites" fell', "could be chance", "The score alone is better", "-3.3")
        assert "Better" not in text


def test_a_candidate_that_validation_passed_over_says_for_which_criterion(hone, runs):
    name = next(
        each["metadata"]["name"]
        for each in hone.json("get", "candidates")["items"]
        if each["spec"]["generator"] == "leaky"
    )
    said = 'Criterion "zebra-email" goes from 100% to 89% on 9 validation tasks'
    for words in (("show", name), ("show", "run/passed-over"), ("get", "candidates")):
        assert in_order(hone(*words).out, said, "Validation passed it over")
    assert in_order(hone("show", name).out, said, "+66.7")


def test_a_dry_run_lists_the_criteria_and_reads_a_conversation_as_its_messages(hone):
    run = criteria_runs.talk()
    run["spec"]["criteria"] += [criteria_runs.NO_EMAIL, criteria_runs.CITES | {"margin": 0.1}]
    run["spec"]["tasks"]["maxTurns"] = 7
    objects = metered.endpoint("http://127.0.0.1:9/v1"), metered.target(), run
    ran = hone.apply(*objects, flags=["--dry-run"])
    for said in (
        "input User: verify 1 User: refund 1 expected",
        "input Simulated user: You are zebra",
        "zebra-calls (tool-calls) applies to 3 tasks. A drop that is shown blocks a change.",
        "zebra-email (regex, negated) applies to 6 tasks. It is strict",
        "A change must be shown to stay within 10 points.",
        "A model plays the user in 1 task, for up to 7 turns. Its calls are in the budget",
    ):
        assert said in ran.prose
    run["spec"]["tasks"]["sources"] = [{"inline": [each | {"split": "holdout"} for each in criteria_runs.TALKS]}]
    closed = hone("apply", "-f", "-", "--dry-run", "-o", "json", stdin=yaml.safe_dump_all(objects))
    inputs = [each["input"] for each in json.loads(closed.out)["firstTasks"]]
    assert inputs == [f"(a conversation with {each})" for each in ("2 messages", "1 message", "a simulated user")]


def test_the_spend_names_the_simulated_user(hone, runs):
    (user,) = [each for each in runs["talk"]["spend"]["breakdown"] if each["role"] == "user"]
    shown = hone("show", "talk").prose
    assert (
        f"The simulated user took {user['tokens']:,} of the tokens." in shown and f"user: {user['tokens']:,}" in shown
    )
