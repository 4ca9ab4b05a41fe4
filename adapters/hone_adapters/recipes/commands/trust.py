"""`hone recipe eval` and `hone recipe trust`, which each add one record."""

import getpass
import json
from pathlib import Path
from typing import Annotated

import typer

from hone.api.errors import BadOption, BadTask, NotApproved, NotSetUp, count
from hone.ports.clock import Clock
from hone.ports.commands import DONE, FAILED, Console
from hone.wire.canonical import as_text, digest
from hone_adapters.recipes import chat, evaluation, keys, rows, trust
from hone_adapters.recipes.commands.arguments import (
    MAX_TOKENS,
    Concurrency,
    Directory,
    MaxTokens,
    ModelName,
    Named,
    Temperature,
)
from hone_adapters.recipes.folder import Folder
from hone_adapters.recipes.run_specialist import Performer
from hone_adapters.recipes.specialists import Specialist
from hone_adapters.recipes.trust import Approved, Scored, Trust
from hone_adapters.validators.fields import shown

_MISSES_SHOWN = 5


async def evaluate(
    console: Console,
    directory: Directory,
    name: Named,
    labels: Annotated[Path, typer.Argument(metavar="LABELS", help="Rows of its inputs and the outputs expected.")],
    concurrency: Concurrency = 4,
    model: ModelName = None,
    max_tokens: MaxTokens = MAX_TOKENS,
    temperature: Temperature = None,
) -> int:
    """Score a specialist on labels that it did not write. That is recorded, and the status is 1 below 0.8."""
    folder = Folder.read(directory)
    specialist, shelves = folder.specialist(name), folder.sound_shelves()
    usable, aside = evaluation.independent(rows.labels(labels, specialist), specialist, shelves)
    lines = [f"Set aside {count(number, 'label')}: {why}." for why, number in aside.items()]
    if len(usable) < trust.LEAST_LABELS:
        few = f"{labels} has {count(len(usable), 'usable label')}, and it takes {trust.LEAST_LABELS}. Add some."
        raise BadTask(" ".join([few, *lines]))
    async with chat.connected(model, max_tokens, temperature, needed=not specialist.command) as endpoint:
        tried = await evaluation.evaluate(specialist, usable, shelves, Performer(endpoint, directory), concurrency)
    own = trust.files(specialist, folder.profile)
    trouble = next((each.done.failure for each in tried if each.done.unavailable), None)
    # As with a module that is not installed. A record would count against these bytes for good.
    crashed = specialist.command and all(each.done.failure for each in tried)
    if not trouble and crashed and trust.derive(specialist, own, trust.records(folder.profile)).score is None:
        trouble = f"It answered no label. {tried[0].done.failure} Mend that, and run this again."
    if trust.files(specialist, Folder.read(directory).profile) != own:
        trouble = "Its files changed meanwhile. Run this again."
    if trouble:
        console.note(f"error: Nothing was recorded. {trouble}")
        console.say("", {"error": trouble})
        return FAILED
    for label, done in [each for each in tried if not each.right][:_MISSES_SHOWN]:
        said = done.failure or f"It gave {as_text(done.outputs)[:200]}, not {as_text(label.expected)[:200]}."
        console.progress(f"Wrong on {shown(label.text)}. {said}")
    results = {each.key: each.right for each in tried}
    record = Scored(specialist=name, files=own, time=Clock().timestamp(), results=results)
    earned = _record(console, folder, specialist, record, lines)
    return DONE if earned.score and earned.score.share >= trust.LEAST_SCORE else FAILED


async def approve(
    console: Console,
    directory: Directory,
    name: Named,
    proposal: Annotated[
        str | None, typer.Option(metavar="NAME", help="Record the approval given in this Proposal, and not your own.")
    ] = None,
) -> int:
    """Record that a person approves a specialist's exact bytes. With a good evaluation, that makes it trusted."""
    folder = Folder.read(directory)
    specialist = folder.specialist(name)
    own = trust.files(specialist, folder.profile)
    if proposal is None:
        record = Approved(files=own, time=Clock().timestamp(), reviewer=_login())
    else:
        approval, proposal = await console.approval(proposal), proposal.removeprefix("proposal/")
        seen = {key: digest(text.encode()) for key, text in approval.texts.items() if key in own}
        if not seen:
            raise BadOption(f'Proposal "{proposal}" changes no file of {name}. To approve it, leave out --proposal.')
        if other := [key for key in seen if seen[key] != own[key]]:
            raise NotApproved(
                f'{other[0]} in {directory} is not what Proposal "{proposal}" approved. '
                "Get those bytes with `hone profile export`, or leave out --proposal."
            )
        record = Approved(files=seen, time=approval.time, reviewer=approval.reviewer, proposal=proposal)
    _record(console, folder, specialist, record, [])
    return DONE


def _record(
    console: Console, folder: Folder, specialist: Specialist, record: Scored | Approved, lines: list[str]
) -> Trust:
    before = folder.profile.data.get(keys.TRUST, "")
    with (folder.path / keys.TRUST).open("a", encoding="utf-8") as file:
        file.write("\n" * bool(before and not before.endswith("\n")) + json.dumps(record.dump()) + "\n")
    earned = trust.derive(specialist, trust.files(specialist, folder.profile), [*trust.records(folder.profile), record])
    console.say("\n".join([*lines, f"{specialist.name} is {earned}"]), {"specialist": specialist.name} | earned.dump())
    return earned


def _login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        raise NotSetUp("You have no login name to record as the reviewer. Set LOGNAME.") from None
