"""The table of commands. Only the one that is run is imported, so that `hone` starts fast."""

import io
import pkgutil
import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperGroup

import hone
from hone.cli.flags import PLAIN, Flags, group

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

# Each with its place in this package, which is a command's function or a group's Typer, and its line in the help.
COMMANDS = {
    "demo": ("start:demo", "Improve a ticket router, with no cluster, key or model."),
    "init": ("start:init", "Write a complete example to start from."),
    "observe": ("observe:observe", "Say what went wrong in an agent's traces."),
    "apply": ("change:apply", "Create or update ConfigMaps, Secrets, runs and Activations."),
    "get": ("read:get", "List objects, or print the receipts of a run."),
    "show": ("read:show", "Explain an object in plain words."),
    "ui": ("ui:ui", "Serve the pages on which to read a change and decide."),
    "resume": ("resume:resume", "Go on with a run that gave up on a fault."),
    "review": ("change:review", "Decide on a Proposal."),
    "revert": ("change:revert", "Restore the exact bytes that an Activation replaced."),
    "live": ("change:live", "Show what each change did in production."),
    "verify": ("verify:verify", "Compute every figure of a Proposal or a bundle again."),
    "upload": ("change:upload", "Store a file, and print its digest."),
    "delete": ("change:delete", "Delete an object."),
    "export": ("export:export", "Write a Proposal out as a bundle, a summary or a patch."),
    "report": ("problem:report", "Say who likely owns a run's problem, and draft an issue."),
    "sync": ("sync:sync", "Publish each profile of a ConfigMap as an immutable folder."),
    "doctor": ("doctor:doctor", "Check the set-up, and say how to mend what is wrong."),
    "profile": ("change:profile", "Copy a profile between a folder and a ConfigMap."),
    "feedback": ("feedback:app", "Record what people said of a target's answers."),
    "yardstick": ("yardstick:app", "Record what counts as better for a target, and why."),
    "store": ("store:app", "Back up, restore or prune the store."),
}


class _Commands(TyperGroup):
    """Hone's own commands come first, so no package can take the place of one."""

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
        own = [(name, line) for name, (_, line) in COMMANDS.items()]
        with formatter.section("Commands"):
            formatter.write_dl([*own, *((name, _line(point)) for name, point in _added().items())])


def _own(name: str) -> Any:
    from hone.cli.options import command

    found, holder = pkgutil.resolve_name(f"{__package__}.{COMMANDS[name][0]}"), typer.Typer(**PLAIN)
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
