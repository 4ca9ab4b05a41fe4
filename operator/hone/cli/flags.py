"""The options that every command takes, before or after its name. `hone --help` loads this, so it imports little."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

# Loading rich would take as long as all the rest of `hone --help`.
PLAIN: dict[str, Any] = {"rich_markup_mode": None, "add_completion": False}


_Output = Literal["text", "json"]


@dataclass(frozen=True)
class Flags:
    namespace: Annotated[str | None, typer.Option("--namespace", "-n", help="Unless given, the context's.")] = None
    context: Annotated[str | None, typer.Option("--context", help="The kubeconfig context.")] = None
    local: Annotated[
        Path | None,
        typer.Option(
            "--local",
            metavar="DIR",
            help="Use no cluster, and keep state in DIR. Without it or --context: $HONE_LOCAL.",
        ),
    ] = None
    quiet: Annotated[bool, typer.Option("--quiet", "-q", help="Show no progress.")] = False
    output: Annotated[_Output | None, typer.Option("--output", "-o", help="json puts only JSON on stdout.")] = None


_FLAGS = [each.replace(kind=inspect.Parameter.KEYWORD_ONLY) for each in inspect.signature(Flags).parameters.values()]
_CONTEXT = inspect.Parameter("typer_context", inspect.Parameter.KEYWORD_ONLY, annotation=typer.Context)


def gathered(arguments: dict[str, Any]) -> dict[str, Any]:
    """Takes the flags out of the arguments, and lays them over those given before the command."""
    context: typer.Context = arguments.pop("typer_context")
    given = {each.name: value for each in _FLAGS if (value := arguments.pop(each.name)) != each.default}
    flags: dict[str, Any] = context.meta.setdefault(__name__, {})
    flags.update(given)
    return flags


def declared(function: Any, wrapper: Any) -> Any:
    """Shows typer the wrapper with the flags in place of the function's first parameter."""
    own = list(inspect.signature(function).parameters.values())[1:]
    wrapper.__signature__ = inspect.Signature([*own, _CONTEXT, *_FLAGS])
    wrapper.__annotations__ = {each.name: each.annotation for each in wrapper.__signature__.parameters.values()}
    return wrapper


def group(function: Callable[..., None]) -> Callable[..., None]:
    """Wraps the callback of a group of commands, `def f(flags, …)`."""

    @functools.wraps(function)
    def wrapper(**arguments: Any) -> None:
        function(Flags(**gathered(arguments)), **arguments)

    return declared(function, wrapper)  # type: ignore[no-any-return]


def subcommands(description: str, **settings: Any) -> typer.Typer:
    """Make a group of commands, such as `hone store`, that takes the flags before a subcommand's name too."""
    app = typer.Typer(help=description, no_args_is_help=True, **PLAIN, **settings)
    app.callback()(group(lambda flags: None))
    return app
