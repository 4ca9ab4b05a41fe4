"""The table of commands. Only the one that is run is imported, so that `hone` starts fast."""

import contextlib
import io
import pkgutil
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperGroup

import hone
from hone.cli.flags import PLAIN, Flags, group

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

# Each command's line in the help. Its code is in the module of its name in hone.cli.commands.
COMMANDS = {
    "demo": "Improve a ticket router, with no cluster, key or model.",
    "init": "Write a complete example to start from.",
    "observe": "Say what went wrong in an agent's traces.",
    "eval": "Measure an agent as it is.",
    "compare": "Say whether a change is better, no worse, or worse.",
    "apply": "Create or update ConfigMaps, Secrets, runs and Activations.",
    "get": "List objects, or print the receipts of a run.",
    "show": "Explain an object in plain words.",
    "tasks": "List a run's tasks, worst first, or show one whole.",
    "ui": "Serve the pages on which to read a change and decide.",
    "resume": "Go on with a run that gave up on a fault.",
    "review": "Decide on a Proposal.",
    "revert": "Restore the exact bytes that an Activation replaced.",
    "promote": "Write a change whose canary has no verdict.",
    "abort": "End a canary, and write nothing.",
    "live": "Show what each change did in production.",
    "verify": "Compute every figure of a Proposal or a bundle again.",
    "upload": "Store a file, and print its digest.",
    "delete": "Delete an object.",
    "export": "Write a Proposal out as a bundle, a summary or a patch.",
    "report": "Say who likely owns a run's problem, and draft an issue.",
    "sync": "Publish each profile of a ConfigMap as an immutable folder.",
    "doctor": "Check the set-up, and say how to mend what is wrong.",
    "profile": "Copy a profile between a folder and a ConfigMap.",
    "feedback": "Record what people said of a target's answers.",
    "yardstick": "Record what counts as better for a target, and why.",
    "store": "Back up, restore or prune the store.",
}


@contextlib.contextmanager
def _plain_refusals() -> Iterator[None]:
    """Drop the prefix that pydantic, with which typer reads values, puts before the refusal of a choice."""
    try:
        yield
    except typer.BadParameter as error:
        error.message = error.message.removeprefix("Value error, ")
        raise


class _Commands(TyperGroup):
    """Finds a command by its name. Hone's own come first, so no package can take the place of one."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        with _plain_refusals():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        with _plain_refusals():
            return super().invoke(ctx)

    def list_commands(self, ctx: Any) -> list[str]:
        return [*COMMANDS, *_added()]

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name in COMMANDS:
            return _own(cmd_name)
        if point := _added().get(cmd_name):
            from hone.cli import plugins

            return plugins.added(point)
        # typer suggests from these names.
        self.commands = dict.fromkeys(self.list_commands(ctx), self)
        return None

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([*COMMANDS.items(), *((name, _line(point)) for name, point in _added().items())])


def _own(name: str) -> Any:
    from hone.cli.options import command

    found, holder = pkgutil.resolve_name(f"hone.cli.commands.{name}:{name}"), typer.Typer(**PLAIN)
    if isinstance(found, typer.Typer):
        holder.add_typer(found, name=name)
    else:
        holder.command(name)(command(found))
    return typer.main.get_group(holder).commands[name]


def _added() -> dict[str, "EntryPoint"]:
    from importlib.metadata import entry_points

    points = entry_points(group="hone.commands")
    return {name: points[name] for name in sorted(points.names) if name not in COMMANDS}


def _line(point: "EntryPoint") -> str:
    try:
        return str(point.load().help)
    except Exception:  # A broken package must not take `hone --help` with it.
        return "It cannot be loaded."


def _version(asked: bool) -> None:
    if asked:
        print(f"hone {hone.__version__}")
        raise typer.Exit


app = typer.Typer(
    cls=_Commands,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
    **PLAIN,
)


@app.callback()
@group
def _root(
    flags: Flags,
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Change an AI agent only when the change is proven, approved and reversible.

    New here? Run `hone demo`. Exit status: 0 done, 1 the work failed, 2 bad input.
    """


def main() -> None:
    # A terminal that is not UTF-8 gets escapes, not a crash.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    app()
