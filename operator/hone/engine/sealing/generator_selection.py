"""Which generators take part in a run, and what each offers."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from hone.api.errors import InvalidSpec, PastLimit, found, quote
from hone.api.generators import GeneratorSpec
from hone.ports.adapters import Generator, Offer, Situation
from hone.wire import limits

GENERATORS = 64


class Offered(NamedTuple):
    name: str
    spec: GeneratorSpec
    offer: Offer
    surfaces: list[str] | None = None
    searches: bool = False
    waits: bool = False


def offers(
    listed: Sequence[GeneratorSpec] | None, installed: Mapping[str, Generator], situation: Situation
) -> list[Offered]:
    specs = listed or [GeneratorSpec(type=name) for name in sorted(installed) if installed[name].automatic]
    if situation.catalog and not any(_searches(installed.get(spec.type)) for spec in specs):
        specs = [*specs, *(GeneratorSpec(type=name) for name in sorted(installed) if _searches(installed[name]))]
    if len(specs) > GENERATORS:
        raise PastLimit(f"A run is limited to {GENERATORS} generators, with the one that catalog adds. List fewer.")
    situation, offered = replace(situation, listed=bool(listed)), []
    unnamed: Counter[str] = Counter()
    for index, spec in enumerate(specs):
        if spec.container:
            offer = Offer(spec.container.candidates, "The run names its image.")
        elif spec.type in installed:
            offer = installed[spec.type].offer(spec, situation)
        else:
            known = found(spec.type, [*sorted(installed), "container"])
            raise InvalidSpec(f"generators[{index}].type: there is no generator {quote(spec.type)}. {known}")
        unnamed[spec.type] += spec.name is None
        offered.append(
            Offered(spec.name or spec.type + (f"-{unnamed[spec.type]}" if unnamed[spec.type] > 1 else ""), spec, offer)
        )
    if not listed:
        offered = _chosen_by_findings(offered, installed, situation)
    if twice := [name for name, times in Counter(each.name for each in offered).items() if times > 1]:
        raise InvalidSpec(f"Two generators are named {quote(twice[0])}. Give each its own name.")
    if sum(each.offer.candidates for each in offered) > limits.CANDIDATES:
        raise PastLimit(
            f"The generators would submit more than the limit of {limits.CANDIDATES} candidates. Ask for fewer."
        )
    return _search_first(offered, installed)


def _searches(generator: Generator | None) -> bool:
    return bool(getattr(generator, "searches_catalog", False))


def _search_first(offered: list[Offered], installed: Mapping[str, Generator]) -> list[Offered]:
    """Have generators that write a capability wait for the catalog's search, which may find one that exists."""
    first = [each.name for each in offered if each.offer.candidates and _searches(installed.get(each.spec.type))]
    if len(first) > 1:
        raise InvalidSpec(f"{quote(first[0])} and {quote(first[1])} would both search the catalog. List only one.")
    ordered = []
    for each in offered:
        steps = [installed.get(step.type) for step in (each.spec.composed.steps if each.spec.composed else ())]
        if any(map(_searches, steps)):
            raise InvalidSpec(f"{quote(each.name)} has a step that searches the catalog. List that beside it instead.")
        writes = any(getattr(part, "writes_capability", False) for part in (installed.get(each.spec.type), *steps))
        if each.name in first:
            each = each._replace(searches=True)
        elif first and writes and each.offer.candidates:
            reason = f"{each.offer.reason} It starts when {quote(first[0])} has finished."
            each = each._replace(offer=each.offer._replace(reason=reason), waits=True)
        ordered.append(each)
    return ordered


def _chosen_by_findings(
    offered: list[Offered], installed: Mapping[str, Generator], situation: Situation
) -> list[Offered]:
    """Keep, of the generators that apply, those that can change a surface which a finding points to."""
    wanted = list(dict.fromkeys(surface for finding in situation.findings for surface in finding.surfaces))
    if not wanted:
        return offered
    named, chosen = ", ".join(wanted), []
    for each in offered:
        generator, offer = installed[each.spec.type], each.offer
        own = [s for s in wanted if offer.candidates and generator.offer(each.spec, situation.within([s])).candidates]
        if _searches(generator):
            # The run named its sources, so it is as good as listed.
            chosen.append(each._replace(surfaces=list(situation.globs) if own else None))
            continue
        if own:
            offer = generator.offer(each.spec, situation.within(own))
            surface, finding = next((s, f) for f in situation.findings for s in f.surfaces if s in own)
            offer = offer._replace(reason=f"A finding points to {surface}: {finding.pattern}. {offer.reason}")
        elif offer.candidates:
            offer = Offer(0, f"The findings point to {named}, and it changes none of those. To run it, list it.")
        chosen.append(Offered(each.name, each.spec, offer, own or None))
    if any(each.offer.candidates and each.surfaces for each in chosen):
        return chosen
    # A finding is only a hypothesis, so it does not forbid measuring what can be changed.
    instead = f" No generator can change {named}, to which the findings point, so it runs instead."
    return [
        each._replace(offer=each.offer._replace(reason=each.offer.reason + instead))
        if each.offer.candidates and not _searches(installed[each.spec.type])
        else each
        for each in offered
    ]
