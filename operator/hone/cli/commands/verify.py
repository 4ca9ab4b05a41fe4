"""`hone verify`: recomputes the figures of a Proposal, from the store or from a bundle."""

import os
import re
from pathlib import Path
from typing import Annotated

import typer

from hone.api import names, operations
from hone.api.errors import BadOption
from hone.api.reports import Verification
from hone.app.client.decisions import named
from hone.cli.options import Options
from hone.cli.terminal import table, wrapped
from hone.ports.commands import DONE, FAILED

_PROPOSAL = re.compile(r"(proposal[\w.]*/)?[-.a-z0-9]+-[0-9a-f]{12}")


async def verify(
    options: Options,
    what: Annotated[str, typer.Argument(metavar="PROPOSAL|BUNDLE", help="A Proposal's name, or a bundle's path.")],
) -> int:
    """Compute every figure of a Proposal again from its receipts and manifest. A bundle needs no cluster."""
    # A file that merely has a Proposal's name is not verified in its place. Path.is_file raises for a long name.
    if not _PROPOSAL.fullmatch(what) and (what.lower().endswith(".zip") or os.path.isfile(what)):  # noqa: PTH113
        return _bundle(Path(what), options)
    if not _PROPOSAL.fullmatch(what) and os.path.isdir(what):  # noqa: PTH112
        raise BadOption(f"{what} is a folder. Name the zip that `hone export PROPOSAL` wrote, without unpacking it.")
    async with options.backend() as backend:
        name = (await named(backend, names.PROPOSAL, what.rpartition("/")[2]))["metadata"]["name"]
        return _tell(await backend.call(operations.VERIFY, name), f"Proposal {name}", [], options)


def _bundle(path: Path, options: Options) -> int:
    from hone.app.adapters import installed
    from hone.engine.proof.bundle_read import verified

    result = verified(path, installed())
    more = [f"Proposal {result.proposal}, {result.digest}", wrapped(result.caveat)] if result.caveat else []
    return _tell(result, f"Bundle {path}", more, options)


def _tell(result: Verification, subject: str, more: list[str], options: Options) -> int:
    checks = table([["ok" if check.passed else "FAILED", check.name, check.message] for check in result.checks])
    verdict = f"{subject} {'verifies' if result.verified else 'does not verify'}."
    options.say("\n".join([checks, verdict, *more]), result.dump())
    return DONE if result.verified else FAILED
