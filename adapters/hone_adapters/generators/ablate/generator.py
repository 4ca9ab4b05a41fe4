"""Chooses which parts to try without, and combines the removals that helped."""

import itertools
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from hone.api.errors import count
from hone.api.findings import Finding
from hone.api.generators import Changes, GeneratorSpec
from hone.api.observation import Diagnosed
from hone.api.upkeep_options import AblateOptions
from hone.ports.adapters import NoAllowance, Offer, Search, Situation
from hone.profiles.meaning import meaning_lost
from hone.profiles.profile import Profile
from hone.profiles.surfaces import Surfaces
from hone.wire.generator import Allowance
from hone_adapters.formats import tool_rules
from hone_adapters.formats.nodes import Unreadable
from hone_adapters.generators.ablate.parts import SURFACES, Part, find, without
from hone_adapters.generators.support.validation_scores import Standing, improvement

_COMBINATIONS = 2


class _Helped(NamedTuple):
    part: Part
    digest: str
    standing: Standing
    by: float


class Ablate:
    automatic = True

    def offer(self, spec: GeneratorSpec, situation: Situation) -> Offer:
        options = spec.ablate or AblateOptions()
        ranked = _ranked(options, situation.baseline, situation.surfaces, situation.findings)
        if not ranked:
            kinds = ", ".join(options.kinds or SURFACES)
            return Offer(0, f"No key that may change holds a part to remove ({kinds}). A section starts at a heading.")
        if not (parts := _removable(ranked, options, situation.baseline)):
            kept = "holds a placeholder or text marked hone:keep"
            return Offer(0, f"Each part that it could remove {kept}, or cannot leave its YAML without changing more.")
        reason = f"It tries removing {len(parts):,} of {count(len(ranked), 'part')}, {parts[0]} first."
        return Offer(len(parts) + min(len(parts) - 1, _COMBINATIONS) * options.combine, reason, executions=0)

    async def generate(self, spec: GeneratorSpec, search: Search) -> None:
        options, context = spec.ablate or AblateOptions(), search.context
        baseline = Profile.of(context["baseline"])
        findings = [Diagnosed.received(each) for each in context.get("findings", ())]
        parts = _removable(_ranked(options, baseline, context["surfaces"], findings), options, baseline)
        # Where the allowance does not cover everything, a combination is worth more than the last, least likely part.
        first = max(2, _affordable(context["allowance"]) - 1) if options.combine else len(parts)
        digests = await _each_alone(parts[:first], findings, baseline, search)
        if options.combine and len(digests) > 1:
            await _combine(await _helped(digests, search), baseline, search)
        await _each_alone(parts[first:], findings, baseline, search)


def _naming(part: Part, findings: Iterable[Finding]) -> Finding | None:
    def names(subject: str) -> bool:
        if part.kind == "server" and (server := tool_rules.server_of(subject)):
            return server == tool_rules.server_prefix(part.name)
        # A plug-in's skill, and a server's tool, have a prefix.
        return part.name.casefold() in (subject.casefold(), re.split(r":|__", subject.casefold())[-1])

    return next((finding for finding in findings if finding.subject and names(finding.subject)), None)


def _ranked(
    options: AblateOptions, baseline: Profile, surfaces: Mapping[str, str], findings: Sequence[Finding]
) -> list[Part]:
    """Rank the parts: those that findings name, then those of the surfaces they point to, then the largest."""

    def rank(part: Part) -> tuple[int, int, int]:
        named = _naming(part, findings)
        pointed = (n for n, finding in enumerate(findings) if SURFACES[part.kind] in finding.surfaces)
        return findings.index(named) if named else len(findings), next(pointed, len(findings)), -part.size

    return sorted((part for part in find(baseline, surfaces) if part.kind in (options.kinds or SURFACES)), key=rank)


def _removable(parts: Iterable[Part], options: AblateOptions, baseline: Profile) -> list[Part]:
    return list(itertools.islice((part for part in parts if _keeps_meaning([part], baseline)), options.removals))


def _keeps_meaning(parts: Sequence[Part], baseline: Profile) -> bool:
    try:
        changed = baseline.apply(Changes.parse(without(parts, baseline), "changes"))
    except Unreadable:
        # Removing them from their YAML would change another value.
        return False
    return not any(
        meaning_lost(baseline, changed, list(part.keys), Surfaces({SURFACES[part.kind]: ["*"]})) for part in parts
    )


def _affordable(allowance: Allowance) -> int:
    executions, each = allowance["executions"], allowance["executionsPerCandidate"]
    return (
        allowance["candidates"] if executions is None or not each else min(allowance["candidates"], executions // each)
    )


async def _each_alone(
    parts: Sequence[Part], findings: Sequence[Finding], baseline: Profile, search: Search
) -> dict[str, Part]:
    accepted = {}
    for part in parts:
        named = _naming(part, findings)
        rationale = f"Removes {part}." + (f" A finding names it: {named.pattern}." if named else "")
        try:
            submitted = await search.submit(without([part], baseline), rationale)
        except NoAllowance:
            break
        if submitted["accepted"]:
            accepted[submitted["digest"]] = part
    return accepted


async def _helped(digests: Mapping[str, Part], search: Search) -> list[_Helped]:
    """Return the removals that improved on the baseline in validation, best first."""
    helped = []
    for digest, part in digests.items():
        if better := await improvement(search, digest):
            by = better.gain if search.context["objective"] == "quality" else better.saving
            helped.append(_Helped(part, digest, better.standing, by))
    return sorted(helped, key=lambda each: -each.by)


async def _combine(helped: Sequence[_Helped], baseline: Profile, search: Search) -> None:
    """Submit all helpful removals together; if that is no better, the better half, since parts may be redundant."""
    parts: list[Part] = []
    for each in helped:
        parts += [each.part] if _keeps_meaning([*parts, each.part], baseline) else []
    for size in dict.fromkeys([len(parts), max(2, len(parts) // 2)]) if len(parts) > 1 else ():
        rationale = f"Removes {count(size, 'part')} whose removal helped alone: {'; '.join(map(str, parts[:size]))}."
        submitted = await search.submit(without(parts[:size], baseline), rationale, helped[0].digest)
        if submitted["accepted"] and await improvement(search, submitted["digest"], helped[0].standing):
            return
