"""What the options of every command give it, and how a command is run."""

import asyncio
import contextlib
import functools
import json
import os
import re
import shlex
import sqlite3
import sys
from collections.abc import AsyncIterator, Callable, Coroutine, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import typer

from hone.api.base import DNS_LABEL
from hone.api.errors import BadInput, BadOption, NotFound, escaped, printable, quote
from hone.api.masking import shown, shown_json
from hone.api.names import Object
from hone.app.client.backend import Backend
from hone.cli.flags import Flags, declared, gathered
from hone.cli.terminal import Progress
from hone.ports.commands import BAD_INPUT, DONE, FAILED
from hone.ports.records import Conflict, OperatorUnreachable, Unreachable
from hone.store.sqlite import explained

EXPECTED = (BadInput, OSError, sqlite3.Error, Conflict, Unreachable)
"""The errors that get a message, not a traceback."""


class Options(Flags):
    @property
    def as_json(self) -> bool:
        return self.output == "json"

    def say(self, text: str, value: object) -> None:
        """The command's result, in the form asked for, with secrets masked."""
        self.say_exactly(*(("", shown_json(value)) if self.as_json else (shown(text), None)))

    def say_exactly(self, text: str, value: object) -> None:
        """A result that is data for further use, which a mask would corrupt."""
        if self.as_json:
            print(json.dumps(value, indent=2))
        elif text:
            print(escaped(text))

    async def say_items(self, head: Object, items: AsyncIterator[Object]) -> None:
        """A JSON result whose `items` are written as they come, since there can be more than fit in memory."""
        # A stream may be refused only when it is first read, and then nothing must have been written.
        first = await anext(items, None)
        print(json.dumps(shown_json(head | {"items": []})).removesuffix("]}"))
        if first is not None:
            print(json.dumps(shown_json(first)), end="")
        async for item in items:
            print(",\n" + json.dumps(shown_json(item)), end="")
        print("\n]}")

    def note(self, text: str) -> None:
        print(printable(text), file=sys.stderr)

    def warn(self, text: str) -> None:
        self.note(f"warning: {text}")

    def remark(self, text: str) -> None:
        self.note(f"note: {text}")

    def command(self, *words: str) -> str:
        """A command for the user to run next, on the same backend."""
        where = ["--local", str(self.local)] if self.local else ["--context", self.context] if self.context else []
        return shlex.join(["hone", *where, *(["-n", self.namespace] if self.namespace else []), *words])

    def beside(self, obj: Object, usual: str) -> Self:
        """Return options whose suggested commands reach the object, in the namespace that its manifest gave it."""
        namespace = obj["metadata"]["namespace"]
        return self if namespace == usual else replace(self, namespace=namespace)

    def explain(self, error: Exception) -> str:
        """Word an expected error for the user, with its way out."""
        match error:
            case OSError(filename=str() | Path() as path):
                return f"{path}: {error.strerror}. Check the path and its permissions."
            case sqlite3.Error():
                return f"The state in {self.local} cannot be used: {explained(error)}"
            case Conflict():
                return f"{error} Try again."
            case OperatorUnreachable():
                return f"{error} To check the operator: {self.command('doctor')}"
            case Unreachable():
                return f"{error} Check that the cluster is up and that the context is right."
            case BadInput(command=str() as suggested):
                return self.with_flags(str(error), [suggested])
        return str(error)

    def with_flags(self, message: str, commands: Iterable[str]) -> str:
        """Add the user's --local, --context and -n to the given commands, where the message names them."""
        for each in dict.fromkeys(each for each in commands if each in message):
            program, _, rest = each.partition(" ")
            if program == "hone":
                start = replace(self, namespace=None if " -n " in rest else self.namespace).command()
            else:
                start = shlex.join([program, *(["--context", self.context] if self.context else [])])
            message = message.replace(each, f"{start} {rest}")
            if self.local and each.startswith("kubectl label"):
                message += "\nWith --local, put that label in the object's manifest instead, and apply it."
        return message

    @contextlib.asynccontextmanager
    async def backend(self, *, create: bool = False) -> AsyncIterator[Backend]:
        """With `create`, a local folder that holds nothing yet is no mistake."""
        if self.namespace is not None and not re.fullmatch(DNS_LABEL, self.namespace):
            raise BadOption(
                f"{quote(self.namespace)} is not a namespace's name: use lower-case letters, digits and hyphens."
            )
        with Progress(self.with_flags, quiet=self.quiet) as progress:
            if self.local:
                from hone.app.client.local import LocalBackend

                if self.local.exists() and not self.local.is_dir():
                    raise BadOption(f"{self.local} is a file. --local takes a folder, in which Hone keeps its state.")
                if not create and not self.local.exists():
                    raise NotFound(
                        f"{self.local} does not exist. Check --local, or start with: "
                        f"{self.command('apply', '-f', 'FILE')}"
                    )
                local = LocalBackend(
                    self.local, self.namespace or "default", on_progress=progress.show, on_waiting=self.note
                )
                async with contextlib.aclosing(local):
                    yield local
            else:
                from hone.app.client.cluster import ClusterBackend
                from hone.kube.client import Client

                cluster = ClusterBackend(await Client.connect(self.context), self.namespace, progress.show, self.note)
                async with contextlib.aclosing(cluster):
                    yield cluster


def _reason(error: Exception) -> str:
    if isinstance(error, BadInput):
        return error.reason
    return "Conflict" if isinstance(error, Conflict) else "Unreachable" if isinstance(error, Unreachable) else "IOError"


def command(function: Callable[..., Coroutine[Any, Any, int | None]]) -> Callable[..., None]:
    """Wraps `async def f(options, …)`, which returns its exit status, or None if it is done."""

    @functools.wraps(function)
    def wrapper(**arguments: Any) -> None:
        options = Options(**gathered(arguments))
        if not (options.local or options.context) and (folder := os.environ.get("HONE_LOCAL")):
            options = replace(options, local=Path(folder))
        try:
            raise typer.Exit(asyncio.run(function(options, **arguments)) or DONE)
        except BrokenPipeError:
            raise
        except EXPECTED as error:
            message = options.explain(error)
            options.note(f"error: {message}")
            options.say("", {"error": message, "reasonCode": _reason(error)})
            raise typer.Exit(FAILED if isinstance(error, Conflict | Unreachable) else BAD_INPUT) from None
        except KeyboardInterrupt:
            then = "the same command resumes it" if options.local else "the cluster goes on with it"
            options.note(f"Interrupted. Recorded work is kept, and {then}.")
            raise typer.Exit(130) from None

    return declared(function, wrapper)  # type: ignore[no-any-return]
