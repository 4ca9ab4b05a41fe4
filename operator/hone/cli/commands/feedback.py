"""`hone feedback`: adds, retracts and lists feedback on a target."""

import contextlib
import re
from typing import Annotated

import typer

from hone.api import names, operations
from hone.api.errors import BadOption, NotFound
from hone.api.feedback import Feedback, Recorded, Retraction
from hone.api.masking import shown_json
from hone.api.names import Object
from hone.app.client.backend import Backend
from hone.app.client.decisions import named
from hone.cli.arguments import Target, target_name
from hone.cli.flags import subcommands
from hone.cli.options import Options, command
from hone.cli.terminal import one_line
from hone.ports.records import Refused, Unreachable
from hone.profiles.profile import Profile
from hone.wire.canonical import as_text, short

_TEXTS = {"session": "Session", "input": "Input", "output": "Answer", "corrected": "Corrected", "comment": "Comment"}
_DIGEST = re.compile(r"(?:sha256:)?([0-9a-f]{12,64})")

feedback = subcommands("Record what people said of a target's answers.")


@feedback.command("add")
@command
async def add(
    options: Options,
    target: Target,
    *,
    score: Annotated[float | None, typer.Option("--score", metavar="X", help="From 0 to 1.")] = None,
    up: Annotated[bool, typer.Option("--up", help="A score of 1.")] = False,
    down: Annotated[bool, typer.Option("--down", help="A score of 0.")] = False,
    message: Annotated[str | None, typer.Option("--message", "-m", metavar="TEXT", help="A comment.")] = None,
    asked: Annotated[str | None, typer.Option("--input", help="What the agent was asked.")] = None,
    answer: Annotated[str | None, typer.Option("--answer", help="What it answered.")] = None,
    corrected: Annotated[str | None, typer.Option("--corrected", help="What it should have answered.")] = None,
    conversation: Annotated[str | None, typer.Option("--session", help="The conversation's id.")] = None,
    pod: Annotated[str | None, typer.Option("--pod", help="The pod that answered, for a canary.")] = None,
    digest: Annotated[
        str | None,
        typer.Option(
            "--digest",
            help="The profile that served, whole or as Hone prints it. "
            "Unless given, the present one is assumed, and the score counts toward no live verdict.",
        ),
    ] = None,
    event_id: Annotated[str | None, typer.Option("--id", help="The same id sent again adds nothing.")] = None,
    private: Annotated[
        bool, typer.Option("--private", help="Store it apart. It reaches no finding, task, model or export.")
    ] = False,
) -> None:
    """Add a score, a comment or a corrected answer."""
    if up + down + (score is not None) > 1:
        raise BadOption("Give only one of --score, --up and --down.")
    score = float(up) if up or down else score
    if score is None and not message and corrected is None:
        raise BadOption("There is nothing to record. Give --score, --up, --down, -m or --corrected.")
    fields = {
        "id": event_id,
        "digest": digest,
        "score": score,
        "comment": message,
        "input": asked,
        "output": answer,
        "corrected": corrected,
        "session": conversation,
        "pod": pod,
        "private": private,
    }
    name = target_name(target)
    async with options.backend() as backend:
        if digest and (start := _DIGEST.fullmatch(digest)):
            fields["digest"] = await _whole_digest(backend, name, start[1])
        recorded = await backend.call(operations.ADD_FEEDBACK, name, Feedback.parse(fields, "feedback"))
        if score is not None and not digest and not private and await _is_measured(backend, name):
            options.remark(
                "this score does not count toward the live verdict, since it names no profile. "
                f"Give --digest with the one that served; for the present one: {options.command('show', f'cm/{name}')}"
            )
    outcome = "added" if recorded.added else "unchanged: it was added before"
    _report(recorded, f"{'private ' if private else ''}feedback/{recorded.event.id} {outcome}", options)


@feedback.command("retract")
@command
async def retract(
    options: Options, target: Target, event_id: Annotated[str, typer.Argument(metavar="ID", help="The feedback's id.")]
) -> None:
    """Take feedback back. The log keeps both it and the retraction."""
    # Findings cite feedback as feedback/ID.
    name, retraction = target_name(target), Retraction.parse({"id": event_id.removeprefix("feedback/")}, "feedback")
    async with options.backend() as backend:
        recorded = await backend.call(operations.RETRACT_FEEDBACK, name, retraction)
    outcome = "retracted" if recorded.added else "unchanged: it was retracted before"
    _report(recorded, f"feedback/{retraction.id} {outcome}", options)


@feedback.command("list")
@command
async def list_(
    options: Options,
    target: Target,
    private: Annotated[bool, typer.Option("--private", help="List the private feedback instead.")] = False,
    raw: Annotated[bool, typer.Option("--all", help="The whole log, with retractions and what they retract.")] = False,
) -> None:
    """List the feedback that stands, oldest first, with secrets masked."""
    name = target_name(target)
    listing = operations.feedback_listing(private=private, raw=raw)
    async with options.backend() as backend:
        events = [event.dump() for event in await backend.call(listing, name)]
    if not events and not options.as_json:
        options.note(f'ConfigMap "{name}" has no {"private" if private else "public"} feedback.')
    options.say("\n\n".join(map(_view, events)), {"items": events})


async def _whole_digest(backend: Backend, name: str, start: str) -> str:
    """Complete a short digest, from the target's present profile and those that an Activation wrote or replaced."""
    if len(start) == 64:
        return f"sha256:{start}"
    target = await named(backend, names.CONFIG_MAP, name)
    known = {Profile.of(target).digest}
    for status in await _activations(backend, name):
        known |= {status[field] for field in ("beforeDigest", "afterDigest") if field in status}
    if whole := next((each for each in known if each.startswith(f"sha256:{start}")), None):
        return whole
    raise NotFound(
        f'--digest: Hone knows no profile {start} of ConfigMap "{name}". '
        f"Give all 64 characters, or one of: {', '.join(sorted(map(short, known))[:10])}."
    )


async def _activations(backend: Backend, name: str) -> list[Object]:
    """Return the status of each Activation of the target."""
    statuses = (each.get("status", {}) for each in await backend.records.find(names.ACTIVATION, backend.namespace))
    return [each for each in statuses if each.get("target", {}).get("name") == name]


async def _is_measured(backend: Backend, name: str) -> bool:
    # A reporter may add feedback and read nothing.
    with contextlib.suppress(Refused, Unreachable):
        lives = (each.get("live", {}) for each in await _activations(backend, name))
        return any((each.get("type"), each.get("verdict")) == ("feedback", "measuring") for each in lives)
    return False


def _report(recorded: Recorded, text: str, options: Options) -> None:
    options.say(text, recorded.event.dump() | {"added": recorded.added})


def _view(event: Object) -> str:
    time = event["time"][:19] + "Z"
    if "retracts" in event:
        return f"{time}   retracts feedback/{event['retracts']}"
    said = shown_json(event["feedback"])
    head = [time, f"feedback/{event['id']}"]
    if "score" in said:
        head.append(f"score {said['score']:g}")
    if "digest" in said:
        head.append(f"profile {short(said['digest'])}{' (assumed)' if said['digestAssumed'] else ''}")
    # One line each, so that nobody's text can pass for another entry.
    texts = [f"  {label:<11}{one_line(as_text(said[field]))}" for field, label in _TEXTS.items() if field in said]
    return "\n".join(["   ".join(head), *texts])
