"""Adds, replaces or prunes lines of {"input": …, "expected": …}, from training tasks only."""

import contextlib
import itertools
import json
import random
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from hone.api.errors import count, found
from hone.api.generators import ExamplesOptions, GeneratorSpec, Pick
from hone.ports.adapters import NoAllowance, Offer, Search, Situation
from hone.profiles.content import violation
from hone.profiles.profile import Profile
from hone.tasks.task import normalized
from hone.wire.canonical import Json, as_text
from hone.wire.generator import Context, TrainingTask
from hone_adapters.formats import json_text
from hone_adapters.formats.text import clean, saved_like
from hone_adapters.generators.support import training
from hone_adapters.generators.support.allowance import baseline_results
from hone_adapters.generators.support.keys import require_changeable
from hone_adapters.generators.support.sequences import fitting, in_turns

_PICKED: dict[Pick, str] = {
    "balanced": "spread evenly over the expected values",
    "failed": "that the baseline got wrong",
    "random": "picked at random",
}
# Training tasks tried for each failed example wanted.
_TRIED_PER_FAILURE = 2
# A model reads every example on every call.
_SIZES, _METERED_SIZES = [32, 128, 512], [4, 16, 64]


@dataclass(frozen=True)
class Example:
    line: str
    input: str
    expected: str

    @classmethod
    def of(cls, line: str, entry: Mapping[str, Json]) -> "Example":
        return cls(line, normalized(as_text(entry["input"])), as_text(entry["expected"]).strip())


class Examples:
    automatic = True

    def offer(self, spec: GeneratorSpec, situation: Situation) -> Offer:
        options, baseline = spec.examples or ExamplesOptions(), situation.baseline
        if options.key:
            require_changeable(options.key, baseline, situation.surfaces, "examples.key")
        key = _key(options, baseline, situation.surfaces)
        if key is None:
            known = found("examples", baseline.keys)
            return Offer(0, f'No key that may change matches examples*. Add examples.jsonl: "" to the target. {known}')
        if not situation.labelled:
            unfit = "Conversations, tool calls, states and assertions are no examples."
            return Offer(0, f"There are no training tasks with expected values that are answers. {unfit}")
        existing = _read(baseline.data[key])
        if key.lower().endswith(".json"):
            return Offer(0, f"{key} must hold one JSON value, and examples are added as lines. Use a .jsonl key.")
        if existing is None:
            return Offer(0, f'{key} is not lines of {{"input": …, "expected": …}}.')
        sizes = _sizes(options, situation.training_tasks, metered=situation.agent_is_metered)
        executions = min(situation.training_tasks, _TRIED_PER_FAILURE * sizes[0]) if "failed" in options.picks else 0
        return Offer(len(sizes) * len(set(options.picks)) + (4 if existing else 0), f"It can change {key}.", executions)

    async def generate(self, spec: GeneratorSpec, search: Search) -> None:
        options, context = spec.examples or ExamplesOptions(), search.context
        baseline = Profile.of(context["baseline"])
        key = _key(options, baseline, context["surfaces"]) or ""
        existing = _read(baseline.data[key]) or []
        sizes = _sizes(options, context["trainingTasks"], metered=context.get("agentIsMetered", False))
        pool = {task["id"]: example async for task in search.training_tasks() if (example := _example(task, context))}
        order = random.Random(context["seed"]).sample(list(pool), len(pool))
        picks = {"random": [pool[task] for task in order]}
        picks["balanced"] = _balanced(picks["random"])
        if "failed" in options.picks:
            picks["failed"] = [pool[task] for task in await _failures(search, order[: _TRIED_PER_FAILURE * sizes[0]])]
        room = context["allowance"]["profileBytes"] - baseline.size + len(baseline.read(key))
        old = baseline.data[key]
        offered = {old, saved_like(_text(existing), old)}
        chosen = {pick: picks[pick] for pick in options.picks}
        for examples, rationale in _variants(existing, chosen, sizes, list(pool.values()), room):
            text = saved_like(_text(examples), old)
            # More examples are never cheaper.
            if text not in offered and (context["objective"] == "quality" or len(examples) <= len(existing)):
                offered.add(text)
                # A smaller one may still fit.
                with contextlib.suppress(NoAllowance):
                    await search.submit({"set": {key: text}}, rationale)


def _key(options: ExamplesOptions, baseline: Profile, surfaces: Mapping[str, str]) -> str | None:
    keys = [key for key in baseline.data if key in surfaces and key.lower().startswith("examples")]
    return options.key or min(keys, key=lambda key: (not key.lower().endswith(".jsonl"), key), default=None)


def _sizes(options: ExamplesOptions, training_tasks: int, *, metered: bool) -> list[int]:
    """Return the numbers of examples to try, largest first, since the budget may end the list early."""
    sizes = options.sizes or (_METERED_SIZES if metered else _SIZES)
    scale = min(1.0, training_tasks / max(sizes))
    return sorted({max(1, round(size * scale)) for size in sizes}, reverse=True)


def _read(text: str) -> list[Example] | None:
    try:
        return [Example.of(line, json.loads(line)) for line in clean(text).split("\n") if line.strip()]
    except (ValueError, TypeError, KeyError, RecursionError):
        return None


def _text(examples: Sequence[Example]) -> str:
    return "".join(example.line + "\n" for example in examples)


def _example(task: TrainingTask, context: Context) -> Example | None:
    entry = {"input": task["input"], "expected": training.answer(task, context)}
    line = json_text.one_line(entry)
    # One such row would stop the whole candidate at the content gate.
    return None if entry["expected"] is None or violation(line) else Example.of(line, entry)


def _balanced(examples: Sequence[Example]) -> list[Example]:
    return in_turns(examples, lambda example: example.expected)


async def _failures(search: Search, tasks: Sequence[str]) -> list[str]:
    results = await baseline_results(search, tasks, search.context["allowance"]["candidates"])
    return [result["task"] for result in results if result["score"] is not None and result["score"] < 1]


def _variants(
    existing: list[Example], picks: Mapping[Pick, list[Example]], sizes: list[int], taught: list[Example], room: int
) -> Iterator[tuple[list[Example], str]]:
    def adding(kept: list[Example], pick: Pick, size: int) -> tuple[list[Example], str]:
        present = {example.input for example in kept}
        fresh = [example for example in picks[pick] if example.input not in present]
        free = room - len(_text(kept).encode())
        fresh = list(itertools.islice(fitting(fresh, lambda each: len(each.line.encode()) + 1, free), size))
        return kept + fresh, f"{count(len(fresh), 'training example')} {_PICKED[pick]}"

    first = next(iter(picks))
    for turn, size in enumerate(sizes):
        for pick in picks:
            examples, what = adding(existing, pick, size)
            yield examples, f"Adds {what}."
        if existing and turn == 0:
            examples, what = adding([], first, size)
            if examples:
                yield examples, f"Replaces the examples with {what}."
            yield from _pruned(existing, taught)


def _pruned(existing: list[Example], taught: list[Example]) -> Iterator[tuple[list[Example], str]]:
    answers = defaultdict(set)
    for example in taught:
        answers[example.input].add(example.expected)
    distinct = {(example.input, example.expected): example for example in existing}.values()
    sound = [example for example in distinct if example.expected in answers.get(example.input, {example.expected})]
    removed = count(len(existing) - len(sound), "example")
    yield sound, f"Removes {removed}: repeats, and those that training tasks contradict."
    half = set(_balanced(sound)[: len(sound) // 2])
    yield [each for each in sound if each in half], "Keeps half the examples, spread evenly over the expected values."
    yield [], "Removes every example."
