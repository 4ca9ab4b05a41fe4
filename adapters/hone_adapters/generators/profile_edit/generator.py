"""Turns findings into changes to permissions, hooks and subagents, by rule."""

import random
from collections.abc import Iterable, Sequence
from dataclasses import replace

from hone.api.errors import BadInput, count, cut
from hone.api.findings import Finding
from hone.api.generators import GeneratorSpec
from hone.api.observation import Diagnosed
from hone.api.rule_options import ProfileEditOptions
from hone.ports.adapters import NoAllowance, Offer, Search, Situation
from hone.profiles.profile import Profile
from hone.wire import generator as wire
from hone.wire.canonical import fingerprint
from hone_adapters.generators.profile_edit import hooks, names, permissions
from hone_adapters.generators.profile_edit.remedy import Ground, Remedy
from hone_adapters.generators.support.allowance import Spending
from hone_adapters.generators.support.keys import editing
from hone_adapters.generators.support.validation_scores import improvement_in

_RULES = {
    "permission": permissions.remedies,
    "hook-error": hooks.for_error,
    "hook-blocked": hooks.for_block,
    "missing-subagent": names.for_subagent,
    "missing-tool": names.for_tool,
}
_WHY_NOT = {
    "permission": "the calls are denied on purpose, or fit no exact rule, or no settings may change",
    "hook-error": "no hook that may change is shown to be the one",
    "hook-blocked": "no hook that may change is shown to be the one and also matches other tools",
    "missing-subagent": "no subagent has nearly that name, or the text that names it may not change",
    "missing-tool": "no subagent's list keeps it from an existing tool, and no text misspells one",
}


class ProfileEdit:
    automatic = True

    def offer(self, spec: GeneratorSpec, situation: Situation) -> Offer:
        options = spec.profile_edit or ProfileEditOptions()
        findings = [_as_sent(each) for each in situation.findings if each.rule in _RULES]
        if not findings:
            way_out = "" if situation.findings else " Give the run traces in spec.evidence."
            return Offer(0, f"No finding is about a refused call, a hook, or a missing tool or subagent.{way_out}")
        remedies = _remedies(findings, Ground(situation.baseline, situation.surfaces))[: options.remedies]
        if not remedies:
            first = findings[0]
            return Offer(0, f"{first['pattern']}, but {_WHY_NOT[first['rule']]}. Write the change as type: authored.")
        joint = len(remedies) > 1
        passes = 2 * sum(each.wider is not None for each in remedies) + joint * (2 + len(remedies))
        reason = f"It can try {count(len(remedies), 'change')}. The first: {remedies[0].what}"
        return Offer(len(remedies) + joint, cut(reason, 600), passes * min(options.batch, situation.training_tasks))

    async def generate(self, spec: GeneratorSpec, search: Search) -> None:
        options, context = spec.profile_edit or ProfileEditOptions(), search.context
        ground = Ground(Profile.of(context["baseline"]), context["surfaces"])
        tasks = [task["id"] async for task in search.training_tasks()]
        trial = _Trial(search, random.Random(context["seed"]).sample(tasks, min(options.batch, len(tasks))))
        sound: list[tuple[Remedy, str]] = []
        for remedy in _remedies(context.get("findings", []), ground)[: options.remedies]:
            if remedy.wider and await trial.beats([remedy.wider], [remedy]):
                remedy = remedy.wider
            if (submitted := await trial.submit([remedy]))["accepted"]:
                sound.append((remedy, submitted["digest"]))
        if len(sound) < 2:
            return
        results = [(each, await search.validation_scores(digest)) for each, digest in sound]
        helped = [each for each, result in results if improvement_in(result, context)]
        allowed = [each for each, result in results if not result.get("blocked")]
        if len(joint := await trial.needed(allowed, helped)) > 1:
            await trial.submit(joint)


class _Trial:
    """Submits remedies. One that grants more is first tried on training tasks, lest it win a tie on validation."""

    def __init__(self, search: Search, tasks: list[str]) -> None:
        self._search, self._tasks = search, tasks
        self._spending = Spending(search)
        self._scores: dict[str, list[float | None]] = {}

    async def submit(self, remedies: Sequence[Remedy]) -> wire.Submitted:
        return await self._spending.submit(self._changes(remedies), " ".join(each.what for each in remedies))

    async def needed(self, remedies: list[Remedy], helped: list[Remedy]) -> list[Remedy]:
        """Return the remedies to keep. One that did not help alone stays if the rest do worse without it."""
        if remedies == helped or not await self.beats(remedies, helped):
            return helped
        for doubtful in [each for each in reversed(remedies) if each not in helped]:
            if not await self.beats(remedies, rest := [each for each in remedies if each != doubtful]):
                remedies = rest
        return remedies

    async def beats(self, more: Sequence[Remedy], less: Sequence[Remedy]) -> bool:
        """Whether `more` is shown to score higher than `less` on training tasks. In doubt, it is not."""
        try:
            return await self._score(more, missing=0.0) > await self._score(less, missing=1.0)
        except (NoAllowance, BadInput):
            return False

    async def _score(self, remedies: Sequence[Remedy], missing: float) -> float:
        changes = self._changes(remedies)
        if (mark := fingerprint(changes)) not in self._scores:
            if not 0 < len(self._tasks) <= self._spending.spare:
                raise NoAllowance
            self._scores[mark] = [each["score"] for each in await self._spending.evaluate(self._tasks, changes)]
        return sum(missing if score is None else score for score in self._scores[mark])

    def _changes(self, remedies: Sequence[Remedy]) -> wire.ChangeSet:
        baseline, texts = self._search.context["baseline"]["data"], dict[str, str]()
        for key, edit in (pair for remedy in remedies for pair in remedy.edits.items()):
            with editing(key):
                texts[key] = edit(texts.get(key, baseline[key]))
        return {"set": texts}


def _remedies(findings: Iterable[wire.Finding], ground: Ground) -> list[Remedy]:
    """Collect remedies in turn from each finding, so that one with many calls does not crowd out the rest."""
    found: dict[str, tuple[int, Remedy]] = {}
    for finding in (each for each in findings if each["rule"] in _RULES):
        for turn, remedy in enumerate(_RULES[finding["rule"]](finding, ground)):
            found.setdefault(remedy.what, (turn, _citing(finding, remedy)))
    return [remedy for _, remedy in sorted(found.values(), key=lambda each: each[0])]


def _citing(finding: wire.Finding, remedy: Remedy) -> Remedy:
    seen = f"{finding['pattern']} ({count(finding['count'], 'time')}; {', '.join(finding['evidence'][:2])})."
    return replace(remedy, what=f"{remedy.what} {seen}", wider=remedy.wider and _citing(finding, remedy.wider))


def _as_sent(finding: Finding) -> wire.Finding:
    return (finding if isinstance(finding, Diagnosed) else Diagnosed(**dict(finding))).sent()
