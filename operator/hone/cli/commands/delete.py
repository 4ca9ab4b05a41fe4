"""`hone delete`: deletes an object, an upload or a quarantined entry."""

from typing import Annotated

import typer

from hone.api import names, operations
from hone.api.errors import BadOption, NotFound, quote
from hone.app.client import decisions
from hone.cli.arguments import kind_and_name
from hone.cli.options import Options


async def delete(
    options: Options,
    kind: Annotated[
        str,
        typer.Argument(
            help="run, proposal, activation, schedule, configmap, secret, artifact or quarantine; or KIND/NAME."
        ),
    ],
    name: Annotated[str | None, typer.Argument(help="Its name, or an artifact's digest.")] = None,
) -> None:
    """Delete an object. A run takes its Jobs, Candidates and undecided Proposals with it, and a schedule its runs."""
    kind, name = kind_and_name(kind, name, secret=names.SECRET, artifact="artifact", quarantine="quarantine")
    if name is None:
        raise BadOption(f"Name the {kind} to delete.")
    async with options.backend() as backend:
        if kind == "quarantine":
            await backend.call(operations.DISCARD, name)
        elif kind != "artifact":
            await decisions.delete(backend, kind, name)
        elif not await backend.call(operations.DELETE_ARTIFACT, name):
            raise NotFound(
                f'Nothing with the digest {quote(name, 71)} was uploaded to namespace "{backend.namespace}".'
            )
    options.say(f"{kind.lower()}/{name} deleted", {"kind": kind, "name": name, "deleted": True})
