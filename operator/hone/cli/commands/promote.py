"""`hone promote`: writes a change whose canary has no verdict."""

from typing import Annotated

import typer

from hone.app.client import canaries
from hone.cli import views
from hone.cli.arguments import Wait
from hone.cli.options import Options
from hone.cli.outcomes import status_of


async def promote(
    options: Options,
    activation: Annotated[str, typer.Argument(help="The Activation of the canary.")],
    wait: Wait = True,
) -> int:
    """Write a change now, although its canary is still running or has timed out. It takes the activator role."""
    async with options.backend() as backend:
        made = await canaries.promote(backend, activation.rpartition("/")[2], wait=wait)
    options.say(views.attempt(made, options), made)
    return status_of(made)
