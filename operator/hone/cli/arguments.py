"""The arguments and options that several commands take, and how the names in them are read."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from hone.api import names
from hone.api.errors import BadOption, quote
from hone.api.kinds import KINDS

_WORDS = {
    "run": names.RUN,
    "schedule": names.SCHEDULE,
    "cm": names.CONFIG_MAP,
    **{kind.lower(): kind for kind in (*KINDS, names.CONFIG_MAP)},
}

Target = Annotated[str, typer.Argument(help="The ConfigMap's name, or configmap/NAME.")]
Expect = Annotated[
    str | None, typer.Option("--expect", metavar="OUTCOME", help="Exit with 1 on any other outcome, or verdict.")
]
Wait = Annotated[bool, typer.Option("--wait/--no-wait", help="Wait for the outcome. With --local, it always does.")]
Force = Annotated[bool, typer.Option("--force", help="Write a key even if that puts back what an Activation replaced.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Print the first tasks, what the run can show, and its spend.")]
Include = Annotated[
    list[Path] | None,
    typer.Option("--include", metavar="PATH", help="Take this file or folder of a project too, whatever it holds."),
]
RunName = Annotated[str | None, typer.Option("--run", metavar="NAME", help="Which run, if the manifests have several.")]
ReportFormat = Annotated[
    Literal["markdown", "junit"] | None,
    typer.Option("--format", help="Put only a pull request's comment, or a test report, on stdout."),
]
Layout = Literal["tree", "flat"]


def kind_of(word: str, **more: str) -> str:
    words = _WORDS | more
    kind = words.get(word.lower().partition(".")[0].removesuffix("s"))
    if kind is None:
        listed = [
            "runs",
            "candidates",
            "proposals",
            "activations",
            "schedules",
            "configmaps",
            *(each + "s" for each in more),
        ]
        raise BadOption(f"{quote(word)} is not a kind. Kinds: {', '.join(listed)}.")
    return kind


def kind_and_name(first: str, second: str | None, **more: str) -> tuple[str, str | None]:
    word, _, name = first.partition("/")
    return kind_of(word, **more), second or name or None


def run_or_proposal_name(what: str) -> str:
    kind, slash, name = what.rpartition("/")
    if slash and kind_of(kind) not in (names.RUN, names.PROPOSAL):
        raise BadOption(f"{quote(what)} is neither a run nor a Proposal. Give the name of one.")
    return name


def target_name(target: str) -> str:
    kind, slash, name = target.rpartition("/")
    if slash and kind_of(kind) != names.CONFIG_MAP:
        raise BadOption(f"{quote(target)} is not a target. Give a ConfigMap's name, or configmap/NAME.")
    return name
