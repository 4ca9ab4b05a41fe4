"""`hone recipe compose`."""

from pathlib import Path
from typing import Annotated

import typer

from hone.api.errors import AlreadyExists, BadOption, count
from hone.ports.commands import DONE, FAILED, Console
from hone_adapters.recipes import chat, keys
from hone_adapters.recipes.commands.arguments import MAX_TOKENS, MaxTokens, ModelName, Temperature
from hone_adapters.recipes.composer import Composer, Composition
from hone_adapters.recipes.folder import Folder


async def compose(
    console: Console,
    use_case: Annotated[str, typer.Argument(metavar='"USE CASE"', help="What the recipe is for, in plain words.")],
    library: Annotated[Path, typer.Option(metavar="DIR", help="The folder with the specialists that exist.")] = Path(),
    write: Annotated[bool, typer.Option("--write", help="Put the recipe and drafts there, if runnable.")] = False,
    force: Annotated[bool, typer.Option("--force", help="With --write, replace the recipe that is there.")] = False,
    draft: Annotated[bool, typer.Option("--draft", help="Draft and test a specialist for each gap.")] = False,
    repairs: Annotated[int, typer.Option(min=0, max=10, help="How often a plan, or a draft, may be mended.")] = 2,
    model: ModelName = None,
    max_tokens: MaxTokens = MAX_TOKENS,
    temperature: Temperature = None,
) -> int:
    """Have a model build a recipe from the specialists that exist. The status is 1 unless it is runnable."""
    if not use_case.strip():
        raise BadOption('Say what the recipe is for, as in: hone recipe compose "Route a ticket to a team."')
    folder = Folder.read(library)
    if write and not force and keys.RECIPE in folder.profile.keys:
        raise AlreadyExists(f"{library / keys.RECIPE} exists. Add --force to replace it, or leave out --write.")
    # Examples at fault would stop any recipe from running.
    folder.sound_shelves()
    for name, flaws in folder.library.flawed.items():
        console.progress(f"Left out {name}, which is no sound specialist: {flaws[0]}")
    async with chat.connected(model, max_tokens, temperature) as endpoint:
        try:
            made = await Composer(endpoint, folder.library, repairs, console.progress).compose(use_case, draft=draft)
        except chat.ModelDown as error:
            console.note(f"error: {error}")
            console.say("", {"error": str(error)})
            return FAILED
    written = made.files if write and made.runnable else {}
    # The recipe goes last, so that it never names a specialist that is not there.
    for key in reversed(written):
        (library / key).write_text(written[key], encoding="utf-8")
    lines = [f"# {key}\n{text}" for key, text in made.files.items()] + made.problems()
    lines += [f"Drafted {name}, which is provisional. Score it with `hone recipe eval`." for name in made.drafted]
    lines.append(_verdict(made) + (f" Wrote {', '.join(written)}." if written else " Nothing was written."))
    gaps = [gap.outline if gap else {"name": name} for name, gap in made.gaps.items()]
    told = {"runnable": made.runnable, "files": made.files, "gaps": gaps, "faults": made.faults, "reused": made.reused}
    told |= {"drafted": list(made.drafted), "rejected": made.rejected, "attempts": made.attempts}
    console.say("\n".join(lines), told | {"written": list(written)})
    return DONE if made.runnable else FAILED


def _verdict(made: Composition) -> str:
    if made.runnable:
        return "It is runnable. Whether it answers well is not measured."
    if made.faults:
        return f"It is not runnable after {count(made.attempts, 'attempt')}. Reword it, or use a stronger model."
    way_out = "Write each" if made.rejected else "Write each, or add --draft"
    return f"It is not runnable: it has {count(len(made.gaps), 'gap')}. {way_out}."
