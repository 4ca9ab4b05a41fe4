"""What a package that adds commands to `hone` gives, and is given."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol

DONE, FAILED, BAD_INPUT = 0, 1, 2


class CommandGroup(NamedTuple):
    """What an entry point in `hone.commands` names. `hone --help` imports its module, so keep that one light."""

    help: str
    commands: Mapping[str, str]
    """Each as MODULE:FUNCTION, imported when it is used: `async def f(console, …) -> exit status`.

    typer reads its other parameters. It raises BadInput for a message and the status 2.
    """


class Approval(NamedTuple):
    reviewer: str
    time: str
    texts: Mapping[str, str]
    """The whole text of each key that the Proposal adds or changes."""


class Console(Protocol):
    def say(self, text: str, value: object) -> None:
        """The result: the text, or with `-o json` the value. It may be an answer, so it is not masked."""

    def note(self, text: str) -> None:
        """A line on stderr, with secrets masked."""

    def progress(self, text: str) -> None:
        """The same, unless `--quiet`."""

    async def approval(self, proposal: str) -> Approval:
        """Raises BadInput unless the Proposal is approved and verifies."""
