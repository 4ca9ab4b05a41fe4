"""The terminal, Markdown, HTML and the page give the same figures and cautions."""

import html
import re

import pytest
from markdown_it import MarkdownIt

from hone.api import names
from hone.cli import formats, proposal_view
from hone.cli.options import Options
from hone.cli.summary import summarize
from hone.web.resources import Proposal
from tests.web.conftest import empty, visitor  # noqa: F401


def usage(unit, before, after, low, high):
    baseline, candidate = ({"mean": mean, "p95": 2 * mean, "max": 3 * mean} for mean in (before, after))
    change = {"change": after / before - 1, "interval": {"low": low, "high": high}}
    return {"unit": unit, "baseline": baseline, "candidate": candidate, **change}


def text(markup):
    return html.unescape(re.sub(r"<[^>]*>", "", markup))


@pytest.fixture
async def proposal(visitor):  # noqa: F811
    return await visitor.stored(names.PROPOSAL, visitor.proposals["first"])


@pytest.fixture
def lacking(visitor, proposal, monkeypatch):  # noqa: F811
    """Gives, for each view of the Proposal as it now is, which of the phrases it leaves out."""

    async def check(*phrases):
        parsed = Proposal.of(proposal)
        monkeypatch.setattr(Proposal, "of", lambda obj: parsed)
        summary = summarize("p", parsed.spec, parsed.status, "")
        views = {
            "terminal": proposal_view.render(proposal, Options()),
            "markdown": text(MarkdownIt("commonmark").enable("table").render(formats.markdown(summary))),
            "html": text(formats.html(summary)),
            "page": (await visitor.get("/runs/first")).text(),
        }
        return [(name, each) for name, view in views.items() for each in phrases if each not in " ".join(view.split())]

    return check


async def test_every_view_gives_the_same_figures(proposal, lacking):
    figures = proposal["spec"]["sealed"]["evidence"]
    figures["holdout"] |= {"baseline": 0.125, "candidate": 0.875, "delta": 0.75, "units": 6, "unavailable": 2}
    figures["holdout"] |= {"interval": {"low": 0.312, "high": 0.964}, "stoppedEarly": True, "allTasks": 40}
    figures |= {
        "tokens": usage("tokens", 1200.4, 1260.4, 0.011, 0.092),
        "cost": usage("USD", 0.002, 0.0015, -0.3, -0.2),
        "failures": {"baseline": {"timeout": 1}, "candidate": {"exit": 2}},
        "worse": [{"name": "refund", "tasks": 5, "baseline": 0.8, "candidate": 0.6, "delta": -0.2, "unavailable": 0}],
        "judge": {"examples": 20, "agreed": 18, "unreadable": 1},
    }
    assert not await lacking(
        "from 12.5% to 87.5%",
        "8 of 10 held-back tasks in 6 groups",
        "95% confident that the true gain is between +31.2 and +96.4 points (exact McNemar test).",
        "clear after 10 of 40 held-back tasks",
        *("1,200 tokens", "1,260 tokens", "2,521 tokens", "+5.0%", "roughly +1.1% to +9.2%"),
        *("$0.002", "$0.0015", "-25.0%", "roughly -30.0% to -20.0%"),
        *("1 timeout", "2 exit", "refund", "-20.0"),
        "It agrees with 18 of 20 labelled examples. It gave no score for 1.",
    )


async def test_every_view_gives_a_saving_with_what_it_costs_in_quality(proposal, lacking):
    figures = proposal["spec"]["sealed"]["evidence"]
    figures |= {"objective": "cost", "cost": usage("USD", 0.002, 0.0015, -0.3, -0.2)}
    figures["holdout"] |= {"baseline": 0.9, "candidate": 0.89, "delta": -0.01, "interval": {"low": -0.02, "high": 0.01}}
    assert not await lacking(
        "lowers cost by 25.0%, with quality within the allowed margin",
        "from 90.0% to 89.0%",
        "That includes no change at all.",
    )


@pytest.mark.parametrize(
    ("isolation", "caution"), [("none", "could have read the answers"), ("open", "did not enforce NetworkPolicy")]
)
async def test_every_view_gives_every_caution_and_what_an_approval_starts(proposal, lacking, isolation, caution):
    sealed = proposal["spec"]["sealed"]
    gates = {"safety": "It scored lower at first on 1 safety task.", "permissions": "It allows Bash."}
    sealed["gates"] += [{"name": name, "result": "passed", "message": message} for name, message in gates.items()]
    sealed["evidence"] |= {"networkIsolation": isolation, "egress": True}
    sealed["evidence"]["holdout"] |= {"unavailable": 2, "looks": 2, "confidence": 0.983333}
    sealed["warnings"], sealed["restart"] = ["Mind the <b>gap</b>."], [{"kind": "Deployment", "name": "agent"}]
    sealed["live"] = {"type": "feedback", "onRegression": "revert"}
    stale = next(each for each in proposal["status"]["conditions"] if each["type"] == "Stale")
    stale |= {"status": "True", "message": "The target has changed."}
    assert not await lacking(
        *gates.values(),
        "Mind the <b>gap</b>.",
        "The deployed agent was not checked",
        "Stale: The target has changed.",
        "2 tasks had no score.",
        "This was look 2 at these held-back tasks, held to the level 0.017 (98.33% interval).",
        caution,
        "addresses that the run named, unmetered",
        "Hone restarts Deployment agent.",
        "from feedback, for 24h. On a fall of over 2 points it reverts it without asking.",
        "If the rollout fails, it reverts it without asking.",
    )
