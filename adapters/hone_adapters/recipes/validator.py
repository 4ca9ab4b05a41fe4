"""Checks a recipe at the `static` gate. A profile that has none is left alone."""

import shlex
from collections.abc import Iterator

from hone.profiles.checks import Change, Fault, Note, Widening
from hone.profiles.profile import Profile
from hone_adapters.formats import documents
from hone_adapters.recipes import checks, keys, specialists, trust
from hone_adapters.recipes.contents import Contents
from hone_adapters.validators.fields import shown


def validate(change: Change) -> Iterator[Fault | Widening | Note]:
    if not (has_recipe(change.base) or has_recipe(change.profile)):
        return
    contents = Contents.of(change.profile)
    recipe, flaws = checks.check(contents)
    yield from (each.fault for each in flaws)
    if change.profile.key_digest(keys.TRUST) != change.base.key_digest(keys.TRUST):
        yield Fault(keys.TRUST, 1, "A candidate cannot change the records of trust.", "Leave the key as it is.")
    before = specialists.library(change.base).sound
    for name, specialist in contents.library.sound.items():
        if specialist.command and (name not in before or before[name].command != specialist.command):
            what = f"It now runs the command {shown(shlex.join(specialist.command), 200)}."
            yield Widening(keys.specialist(name), specialist.command_line, what)
    earned = trust.of_steps(recipe, change.profile, trust.records(change.base)) if recipe else {}
    # The provisional come first, since a long list is cut.
    for name in sorted(earned, key=lambda each: not earned[each].lacks):
        yield Note(f'Step "{name}" is {earned[name]}')


def has_recipe(profile: Profile) -> bool:
    """Whether the profile has a recipe of Hone's, since other programs have a recipe.yaml too."""
    document = documents.read_or_empty(keys.RECIPE, profile.data.get(keys.RECIPE, ""))
    return any(map(document.has, ("entry", "edges", "steps")))
