"""`hone upload`: stores a file of tasks or traces for runs to cite."""

from pathlib import Path
from typing import Annotated

import typer

from hone.app.client import manifests
from hone.cli.options import Options


async def upload(
    options: Options, file: Annotated[Path, typer.Argument(help="A file of tasks or traces, or a folder of traces.")]
) -> None:
    """Store a file, and print the digest to give as a source's artifact."""
    stored = manifests.snapshot(file, options) if file.is_dir() else manifests.task_file(file)
    async with options.backend(create=True) as backend:
        digest = await backend.upload(backend.namespace, stored)
    options.say(digest, {"artifact": digest, "digest": digest})
