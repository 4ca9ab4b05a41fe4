"""`hone abort`: ends a canary, and writes nothing."""

from typing import Annotated

import typer

from hone.app.client import canaries
from hone.cli import views
from hone.cli.arguments import Wait
from hone.cli.options import Options
from hone.cli.outcomes import status_of


async def abort(
    options: Options,
    activation: Annotated[str, typer.Argument(help="The Activation of the canary.")],
    wait: Wait = True,
) -> int:
    """End a canary and remove its copies. The target is not written."""
    async with options.backend() as backend:
        made = await canaries.abort(backend, activation.rpartition("/")[2], wait=wait)
    options.say(views.attempt(made, options), made)
    return status_of(made)
