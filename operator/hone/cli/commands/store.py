"""`hone store`: backing it up, restoring it and pruning it. These work on it directly, not through a cluster."""

import contextlib
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Annotated

import typer
from pydantic import Field

from hone.api.base import Duration, Model, seconds
from hone.api.errors import BadOption, NotFound, count
from hone.app.files.atomic import new_file
from hone.cli.flags import subcommands
from hone.cli.options import Options, command
from hone.ports.clock import Clock

_EXEC = "kubectl -n hone-system exec"
_PIPE = Path("-")

store = subcommands("Back up, restore or prune the store.")


class _Age(Model):
    older_than: Duration = Field(alias="--older-than")


@store.command("backup")
@command
async def backup(
    options: Options,
    file: Annotated[Path, typer.Argument(help="The zip to write, or - for stdout.")],
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
) -> None:
    """Write the whole store to a zip. It holds every namespace as of one moment, while the operator runs on."""
    from hone.local.locks import FolderLock
    from hone.store import backups
    from hone.store.store import DATABASES, LOCK, RECORDS

    folder = _place(options, f"{_EXEC} deploy/hone -- hone store backup - > hone.zip")
    if isinstance(folder, Path) and not any((folder / name).is_file() for name in (*DATABASES, RECORDS)):
        raise NotFound(f"{folder} holds no store, so there is nothing to back up. Check --local.")
    if file == _PIPE and (sys.stdout.isatty() or options.as_json):
        raise BadOption("A backup is binary. Redirect it to a file, with neither -o json nor the -t of kubectl exec.")
    async with contextlib.AsyncExitStack() as stack:
        out = sys.stdout.buffer if file == _PIPE else stack.enter_context(new_file(file, force=force))
        if isinstance(folder, str):
            folder = stack.enter_context(_copied(folder))
        if (folder / RECORDS).exists():
            waiting = f"Waiting for another hone command that is changing {folder}."
            await stack.enter_async_context(FolderLock(folder / LOCK).held(lambda: options.note(waiting)))
        index = backups.write(folder, out, Clock().timestamp())
    said = f"Backed up {count(index.runs, 'run')}, as of {index.time}. Keep it secret: it holds held-back answers"
    said += ", private feedback and Secrets." if index.local else " and private feedback."
    options.note(said) if file == _PIPE else options.say(said, index.dump() | {"file": str(file)})


@store.command("restore")
@command
async def restore(
    options: Options,
    file: Annotated[Path, typer.Argument(help="A backup, or - for stdin.")],
    resume: Annotated[
        bool, typer.Option("--resume", help="Let unfinished runs go on. Only if none has run since the backup.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only check the backup. It needs no store.")] = False,
) -> None:
    """Put a backup in the store's place. The store that it replaces is kept beside it."""
    from hone.app.client.local import make_folder
    from hone.app.operator import restoring

    shown = "The input" if file == _PIPE else str(file)
    if dry_run:
        with _seekable(file) as opened:
            index = restoring.check(opened, shown)
        options.say(f"{shown} is a whole backup of {count(index.runs, 'run')}, as of {index.time}.", index.dump())
        return
    place = _place(options, f"{_EXEC} -i deploy/hone -- hone store restore - < hone.zip")
    with _seekable(file) as opened:
        if isinstance(place, str):
            done = restoring.restore_to_postgres(opened, shown, place, resume=resume)
        else:
            make_folder(place)
            done = restoring.restore(opened, shown, place, local=options.local is not None, resume=resume)
    lines = [f"Restored {count(done.index.runs, 'run')}, as of {done.index.time}."]
    if done.stopped:
        lines.append(f"Unfinished then, so they fail and spend no more: {', '.join(done.stopped)}.")
    if done.not_carried:
        kinds = ", ".join(done.not_carried)
        lines.append(f"There was no earlier store to read, so these are as in the backup, with no later ones: {kinds}.")
    if done.replaced and options.local:
        lines.append("Targets, reviews and Activations are back as they were then, too.")
    if done.replaced:
        where, how = done.replaced, "."
        if isinstance(place, str):
            where, how = f"the schema {where}", f": DROP SCHEMA {where} CASCADE"
        lines.append(f"The store that it replaced is in {where}. Delete that when you no longer need it{how}")
    more = {"stopped": done.stopped, "notCarried": done.not_carried, "replaced": done.replaced and str(done.replaced)}
    options.say("\n".join(lines), done.index.dump() | more)


@store.command("prune")
@command
async def prune(
    options: Options,
    older_than: Annotated[
        str, typer.Option("--older-than", metavar="DURATION", help="Such as 720h, which is 30 days.")
    ],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would expire.")] = False,
) -> None:
    """Free old runs and uploads that nothing cites. It needs --local, and covers one namespace."""
    from hone.app.client.local import LocalBackend

    age = seconds(_Age.parse({"--older-than": older_than}, "").older_than)
    if not options.local:
        raise BadOption("prune needs --local. On a cluster the operator does it: set the chart's retention.")
    async with options.backend() as backend:
        assert isinstance(backend, LocalBackend)
        expired = await backend.prune(age, dry_run=dry_run)
    total = f"{count(len(expired.runs), 'run')} and {count(len(expired.uploads), 'upload')}"
    lines = [*(f"run/{name}" for name in expired.runs), *(f"artifact/{digest}" for digest in expired.uploads)]
    lines.append(f"{total} {'would expire' if dry_run else 'expired'}.")
    options.say("\n".join(lines), {"runs": expired.runs, "uploads": expired.uploads, "dryRun": dry_run})


@contextlib.contextmanager
def _copied(url: str) -> Iterator[Path]:
    """Yield a folder with a copy of the store in PostgreSQL."""
    from hone.store import transfer
    from hone.store.postgres import PostgresDatabase

    with contextlib.closing(PostgresDatabase(url, create=False)) as database, tempfile.TemporaryDirectory() as scratch:
        transfer.to_folder(database, Path(scratch))
        yield Path(scratch)


def _place(options: Options, on_a_cluster: str) -> Path | str:
    """Find the folder of --local, or the URL or folder that the chart sets in the operator's pod."""
    if not options.local and (url := os.environ.get("HONE_DATABASE_URL")) is not None:
        return url
    folder = options.local or os.environ.get("HONE_STORE")
    if not folder:
        raise BadOption("Name a folder with --local. For a cluster, run it in the operator's pod:", on_a_cluster)
    if Path(folder).is_file():
        raise BadOption(f"{folder} is a file. --local takes a folder, in which Hone keeps its state.")
    return Path(folder)


@contextlib.contextmanager
def _seekable(file: Path) -> Iterator[IO[bytes]]:
    if file == _PIPE and sys.stdin.isatty():
        raise BadOption("Redirect a backup to stdin, without the -t of kubectl exec.")
    with contextlib.nullcontext(sys.stdin.buffer) if file == _PIPE else file.open("rb") as given:
        if file != _PIPE and given.seekable():
            yield given
            return
        with tempfile.TemporaryFile() as spooled:
            shutil.copyfileobj(given, spooled)
            if not spooled.tell():
                raise BadOption("The input is empty. Redirect a backup to it; kubectl exec needs -i for that.")
            yield spooled
