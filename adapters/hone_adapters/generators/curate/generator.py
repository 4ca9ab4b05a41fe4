"""Submits the tidied memory, the lessons of corrected feedback, and both together."""

import contextlib
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence

from hone.api.errors import InvalidSpec, count
from hone.api.generators import GeneratorSpec
from hone.api.upkeep_options import CurateOptions
from hone.ports.adapters import NoAllowance, Offer, Search, Situation
from hone.profiles.content import violation
from hone.profiles.profile import Profile
from hone.wire.canonical import as_text
from hone.wire.generator import Context, Correction
from hone_adapters.generators.curate import files, tidying
from hone_adapters.generators.curate.entries import MemoryEntry, lesson, plain
from hone_adapters.generators.curate.files import Memory
from hone_adapters.generators.curate.tidying import Entries
from hone_adapters.generators.support import training
from hone_adapters.generators.support.keys import require_changeable
from hone_adapters.generators.support.sequences import fitting

_LIST = "a list of entries: JSON Lines, a list in JSON or YAML, or bullets in Markdown"
_CITED = 5


class Curate:
    automatic = True

    def offer(self, spec: GeneratorSpec, situation: Situation) -> Offer:
        options, baseline = spec.curate or CurateOptions(), situation.baseline
        if options.key:
            require_changeable(options.key, baseline, situation.surfaces, "curate.key")
        memories = _memories(options, baseline, situation.surfaces)
        if options.key and not memories:
            raise InvalidSpec(f"curate.key: {options.key} is not {_LIST}. Mend it, or name another key.")
        if not memories:
            return Offer(0, f'No key of the memory surface is {_LIST}. Add memory.jsonl: "" to the target.')
        own = [each for each in memories if _tidies(each, options)]
        untidy = any(_tidied(each.entries, {}, situation.today)[1].total() for each in own)
        doubtful = situation.labelled and any(entry.claim for each in own for entry in each.entries.values())
        if not (untidy or doubtful or situation.corrections):
            tidy = "No entry is repeated, stale or contradicted" if own else "It leaves tidying examples to `examples`"
            return Offer(0, f"{tidy}, and the run has no corrected answers. To read some, set evidence.feedback.")
        said = [f"tidy {', '.join(each.key for each in own[:_CITED])}"] if untidy or doubtful else []
        if situation.corrections:
            said.append(f"add the lessons of {count(situation.corrections, 'corrected answer')} to {memories[0].key}")
        return Offer(3 if len(said) == 2 else 1, f"It can {', and '.join(said)}.", executions=0)

    async def generate(self, spec: GeneratorSpec, search: Search) -> None:
        options, context = spec.curate or CurateOptions(), search.context
        memories = _memories(options, Profile.of(context["baseline"]), context["surfaces"])
        answers: dict[str, set[str]] = defaultdict(set)
        async for task in search.training_tasks():
            if (answer := training.answer(task, context)) is not None:
                answers[plain(task["input"])].add(plain(answer))
        # A later correction of the same question replaces an earlier one.
        corrections = list({plain(each["input"]): each for each in context.get("corrections", ())}.values())
        offered: list[dict[str, str]] = [{}]
        for tidy, learn in ((True, True), (False, True), (True, False)):
            tidied = [each.key for each in memories if tidy and _tidies(each, options)]
            texts, rationale = _variant(memories, tidied, corrections if learn else [], answers, context)
            if texts not in offered:
                offered.append(texts)
                # A smaller one may still fit.
                with contextlib.suppress(NoAllowance):
                    await search.submit({"set": texts}, rationale)


def _memories(options: CurateOptions, baseline: Profile, surfaces: Mapping[str, str]) -> list[Memory]:
    """Read the memory keys. The first gets the lessons: memory before examples, and an index before its pages."""
    keys = [options.key] if options.key else [key for key in baseline.data if surfaces.get(key) == "memory"]
    keys.sort(key=lambda key: (_is_examples(key), not key.lower().endswith("memory.md"), key.count("--"), key))
    return [memory for key in keys if (memory := files.read(key, baseline.data[key]))]


def _is_examples(key: str) -> bool:
    return key.lower().startswith("examples")


def _tidies(memory: Memory, options: CurateOptions) -> bool:
    """Whether to tidy this key. The `examples` generator prunes its own, so unless named they are left to it."""
    return bool(options.key) or not _is_examples(memory.key)


def _tidied(entries: Entries, answers: Mapping[str, Collection[str]], today: str) -> tuple[Entries, Counter[str]]:
    current = tidying.current(entries, today)
    # Training tasks first, or an entry that they bear out could lose to a newer, wrong one.
    consistent = tidying.consistent(tidying.agreeing(current, answers))
    merged = tidying.merged(consistent)
    stale, contradicted = len(entries) - len(current), len(current) - len(consistent)
    return merged, Counter(stale=stale, contradicted=contradicted, repeated=len(consistent) - len(merged))


def _variant(
    memories: Sequence[Memory],
    tidied: Collection[str],
    corrections: Sequence[Correction],
    answers: Mapping[str, Collection[str]],
    context: Context,
) -> tuple[dict[str, str], str]:
    corrected = {plain(each["input"]): [plain(each["corrected"])] for each in corrections}
    kept, dropped, today = {}, Counter[str](), context.get("today", "")
    for memory in memories:
        entries = tidying.agreeing(memory.entries, corrected)
        dropped["contradicted"] += len(memory.entries) - len(entries)
        if memory.key in tidied:
            entries, counts = _tidied(entries, {**answers, **corrected}, today)
            dropped += counts
        kept[memory.key] = entries
    known = {entry.claim for entries in kept.values() for entry in entries.values()}
    fresh = [each for each in corrections if (plain(each["input"]), plain(each["corrected"])) not in known]
    # A longer memory is never cheaper.
    lessons = _lessons(fresh, memories[0], context) if context["objective"] == "quality" else []
    texts = {
        memory.key: memory.written(kept[memory.key], added)
        for memory in memories
        for added in [lessons if memory is memories[0] else []]
        if added or kept[memory.key] != memory.entries
    }
    return texts, _rationale(dropped, lessons)


def _lessons(corrections: Sequence[Correction], memory: Memory, context: Context) -> list[MemoryEntry]:
    """Turn the newest corrections into entries, as many as the profile has room for."""
    room = context["allowance"]["profileBytes"] - Profile.of(context["baseline"]).size
    newest = (lesson(each, memory.model, context.get("today", "")) for each in reversed(corrections))
    # One such lesson would stop the whole candidate at the content gate.
    sound, empty = (entry for entry in newest if not violation(as_text(entry.value))), Memory(memory.key, "", {})
    return list(fitting(sound, lambda entry: len(empty.written({}, [entry]).encode()), room))[::-1]


def _rationale(dropped: Counter[str], lessons: Sequence[MemoryEntry]) -> str:
    verbs = {"repeated": "Merges", "stale": "Drops", "contradicted": "Drops"}
    said = [
        f"{verb} {n:,} {why} {'entry' if n == 1 else 'entries'}." for why, verb in verbs.items() if (n := dropped[why])
    ]
    if lessons:
        cited = ", ".join(each.source for each in lessons[:_CITED]) + ", …" * (len(lessons) > _CITED)
        said.append(f"Adds {count(len(lessons), 'lesson')} from corrected answers: {cited}.")
    return " ".join(said)
