"""The interface for a package that adds commands to `hone`."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol

DONE, FAILED, BAD_INPUT = 0, 1, 2


class CommandGroup(NamedTuple):
    """What an entry point in `hone.commands` names. `hone --help` imports its module, so keep that one light."""

    help: str
    commands: Mapping[str, str]
    """The commands by name, each as MODULE:FUNCTION: `async def f(console, …) -> exit status`.

    It is imported when it is used, and typer reads its other parameters. It raises BadInput for a message and the
    status 2.
    """


class Approval(NamedTuple):
    reviewer: str
    time: str
    texts: Mapping[str, str]
    """The whole text of each key that the Proposal adds or changes."""


class Console(Protocol):
    def say(self, text: str, value: object) -> None:
        """Print the result: the text, or with `-o json` the value. It may be an answer, so it is not masked."""

    def note(self, text: str) -> None:
        """Print a line on stderr, with secrets masked."""

    def progress(self, text: str) -> None:
        """Print a line as `note` does, unless `--quiet` was given."""

    async def approval(self, proposal: str) -> Approval:
        """Return who approved the Proposal, and its texts. Raises BadInput unless it is approved and verifies."""
