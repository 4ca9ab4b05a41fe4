"""`hone review`: records a decision on a Proposal."""

from typing import Annotated

import typer

from hone.api.proposal import Decision
from hone.app.client import decisions
from hone.cli import proposal_view, views
from hone.cli.arguments import Expect, Wait
from hone.cli.options import Options
from hone.cli.outcomes import check_expectation, exit_status


async def review(
    options: Options,
    proposal: Annotated[str, typer.Argument(help="The Proposal's name.")],
    decision: Annotated[Decision, typer.Argument(help="All but feedback are final.", case_sensitive=False)],
    message: Annotated[str | None, typer.Option("--message", "-m", metavar="TEXT", help="A comment.")] = None,
    wait: Wait = True,
    expect: Expect = None,
) -> int:
    """Decide on a Proposal under your own name. An approval is written at once, unless it is manual or has a canary."""
    check_expectation(expect)
    async with options.backend() as backend:
        reviewed, activation = await decisions.review(
            backend,
            proposal.rpartition("/")[2],
            decision,
            message,
            wait=wait or bool(expect),
            outlast_canary=bool(expect),
        )
    name, spec = reviewed["metadata"]["name"], reviewed["spec"]
    lines = [f"Proposal {name}: {decision}, by {spec['review']['reviewer']}"]
    outcomes = [activation["status"].get("outcome")] if activation else []
    if activation:
        lines.append(views.attempt(activation, options))
    elif decision == "approve" and spec["sealed"]["activation"]["mode"] == "manual":
        lines.append(proposal_view.activation_advice(name, options))
    elif decision == "approve" and (wait or expect or backend.local):
        lines += ["Its Activation was deleted, and wrote nothing.", proposal_view.activation_advice(name, options)]
        outcomes = ["failed"]
    options.say("\n".join(lines), reviewed | ({"activation": activation} if activation else {}))
    return exit_status(outcomes, expect)
