"""`hone recipe check`."""

from hone.api.errors import count
from hone.api.masking import masked
from hone.ports.commands import BAD_INPUT, DONE, Console
from hone_adapters.recipes import checks, trust
from hone_adapters.recipes.commands.arguments import Directory
from hone_adapters.recipes.faults import listed
from hone_adapters.recipes.folder import Folder


async def check(console: Console, directory: Directory) -> int:
    """Find every fault of a recipe without running it. It also says which steps are trusted."""
    folder = Folder.read(directory)
    recipe, flaws = checks.check(folder)
    if recipe is None:
        faults = [each._replace(cause=masked(each.cause), remedy=masked(each.remedy))._asdict() for each in flaws]
        console.say(
            f"{listed(flaws)}\nThe recipe has {count(len(flaws), 'fault')}.", {"valid": False, "faults": faults}
        )
        return BAD_INPUT
    earned = trust.of_steps(recipe, folder.profile, trust.records(folder.profile))
    lines = [f"The recipe is valid: {count(len(recipe.steps), 'step')}, {count(len(recipe.edges), 'edge')}."]
    lines += [f'Step "{name}" is {each}' for name, each in earned.items()]
    steps = {name: each.dump() for name, each in earned.items()}
    console.say("\n".join(lines), {"valid": True, "faults": [], "steps": steps})
    return DONE
