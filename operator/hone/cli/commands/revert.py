"""`hone revert`: undoes what an Activation wrote."""

from typing import Annotated

import typer

from hone.app.client import decisions
from hone.cli import views
from hone.cli.arguments import Expect, Wait
from hone.cli.options import Options
from hone.cli.outcomes import check_expectation, status_of


async def revert(
    options: Options,
    what: Annotated[
        str,
        typer.Argument(
            metavar="ACTIVATION|configmap/NAME",
            help="A ConfigMap stands for its latest change, unless a revert followed that.",
        ),
    ],
    wait: Wait = True,
    expect: Expect = None,
) -> int:
    """Restore the exact bytes that an Activation replaced."""
    check_expectation(expect)
    async with options.backend() as backend:
        activation = await decisions.revert(backend, what, wait=wait or bool(expect))
    options.say(views.attempt(activation, options), activation)
    return status_of(activation, expect)
