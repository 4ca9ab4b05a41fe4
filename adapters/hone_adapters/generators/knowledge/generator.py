"""Finds the passages that failures lacked, and submits them alone and with the rest of their documents."""

import bisect
import contextlib
import itertools
import random
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from hone.api.errors import InvalidSpec, count
from hone.api.generators import GeneratorSpec
from hone.api.upkeep_options import KnowledgeOptions
from hone.ports.adapters import GeneratorFailed, NoAllowance, Offer, Search, Situation
from hone.profiles.profile import Profile
from hone.wire.canonical import as_text
from hone.wire.generator import Context, Observation, TrainingTask
from hone_adapters.formats.knowledge import Passage
from hone_adapters.generators.knowledge import passage_files, retrieval
from hone_adapters.generators.knowledge.chunking import Cut, comparable, cut, lies_in
from hone_adapters.generators.knowledge.passage_files import PassageFiles
from hone_adapters.generators.knowledge.retrieval import Sources
from hone_adapters.generators.knowledge.retrieval_notes import RetrievalNotes
from hone_adapters.generators.support import training
from hone_adapters.generators.support.keys import require_changeable
from hone_adapters.ranking import Index

_FORMS = "a list of passages in JSON Lines, JSON or YAML, or a Markdown page"
_CANDIDATES = 2
# How far down BM25's list a passage that holds the answer is looked for.
_DEPTH = 20
_CITED = 5


class _Need(NamedTuple):
    question: str
    answer: str = ""
    sources: frozenset[str] = frozenset()


class Knowledge:
    automatic = True

    def offer(self, spec: GeneratorSpec, situation: Situation) -> Offer:
        options = spec.knowledge or KnowledgeOptions()
        if options.key:
            require_changeable(options.key, situation.baseline, situation.surfaces, "knowledge.key")
        files = _passage_files(options, situation.baseline.data, situation.surfaces, situation.globs)
        if options.key and files is None:
            raise InvalidSpec(f"knowledge.key: {options.key} is not {_FORMS}. Mend it, or name another key.")
        if not situation.documents:
            return Offer(0, "The run names no documents. List some in documents.")
        if files is None:
            return Offer(0, f'No key of the knowledge surface is {_FORMS}. Add knowledge.jsonl: "" to the target.')
        pointed = situation.corrections or any("knowledge" in each.surfaces for each in situation.findings)
        if not situation.training_tasks and not pointed:
            return Offer(0, "No training task or finding shows what the agent lacks. Add training tasks.")
        batch = min(options.batch, situation.training_tasks)
        reason = f"It can add passages of {count(situation.documents, 'document')} to {files.name}."
        # The batch is run again with each candidate, to measure the agent's own retrieval.
        return Offer(_CANDIDATES, reason, batch * (1 + _CANDIDATES), least_executions=min(batch, 8))

    async def generate(self, spec: GeneratorSpec, search: Search) -> None:
        options, context = spec.knowledge or KnowledgeOptions(), search.context
        baseline = Profile.of(context["baseline"])
        files = _passage_files(options, baseline.data, context["surfaces"], context.get("globs", {}))
        assert files is not None
        cuts = cut([each async for each in search.documents()], options.passage_length, context.get("today", ""))
        tasks, spare = await _batch(options, search)
        observed = await search.evaluate([task["id"] for task in tasks]) if tasks else []
        failed = {each["task"]: each for each in observed if each["score"] is not None and each["score"] < 1}
        needs = [
            *(_need(task, failed[task["id"]], context) for task in tasks if task["id"] in failed),
            *_from_evidence(context),
        ]
        sources = Sources(cuts)
        found = list(dict.fromkeys(_answering(needs, cuts, sources)))
        if needs and not found:
            raise GeneratorFailed(
                f"No passage of the documents bears on what {count(len(needs), 'failure')} lacked. Name others."
            )
        notes = RetrievalNotes(search, tasks, observed, files.held, sources, options.top, spare)
        why = (
            f"{count(len(failed), 'failing training task')} and {count(len(needs) - len(failed), 'piece')} of evidence"
        )
        touched = [each for each in cuts if any(passage.source == each.source for passage in found)]
        whole = [*found, *(passage for each in touched for passage in each.passages)]
        offered: list[dict[str, str]] = []
        for wanted, what in ((found, f"what {why} lacked"), (whole, f"the whole documents that {why} needed")):
            stale = _stale(files.held, touched, None if wanted is whole else found)
            kept = [each for each in files.held if each not in stale]
            added = _fitting(_lacking(wanted, kept), stale, files, baseline, context)
            if (added or stale) and (texts := files.written(added, stale)) not in offered:
                offered.append(texts)
                figures = await notes.on({"set": texts}, [*kept, *files.placed(added)])
                # A rationale is cut at its end, and a list of sources can be long.
                rationale = " ".join(filter(None, [_summary(added, stale, what), figures, _cited(added)]))
                with contextlib.suppress(NoAllowance):
                    await search.submit({"set": texts}, rationale)


def _passage_files(
    options: KnowledgeOptions, data: Mapping[str, str], surfaces: Mapping[str, str], globs: Mapping[str, Sequence[str]]
) -> PassageFiles | None:
    if options.key:
        return passage_files.find({options.key: data[options.key]}, ())
    texts = {key: text for key, text in data.items() if surfaces.get(key) == "knowledge"}
    return passage_files.find(texts, globs.get("knowledge", ()))


async def _batch(options: KnowledgeOptions, search: Search) -> tuple[list[TrainingTask], int | None]:
    """The tasks to run, and the executions that are then left beside the candidates'."""
    tasks, allowance = [task async for task in search.training_tasks()], search.context["allowance"]
    tasks = random.Random(search.context["seed"]).sample(tasks, min(len(tasks), options.batch))
    if allowance["executions"] is None:
        return tasks, None
    both, one = (allowance["executions"] - n * allowance["executionsPerCandidate"] for n in (_CANDIDATES, 1))
    tasks = tasks[: max(both, min(one, 8), 0)]
    return tasks, both - len(tasks)


def _need(task: TrainingTask, seen: Observation, context: Context) -> _Need:
    # Expected calls or a state would swamp the question in the search.
    done = "transcript" in seen and not context.get("expectsAnswers", True)
    answer = "" if task["expected"] is None or done else as_text(task["expected"])
    return _Need(training.asked(task, seen), answer, frozenset(retrieval.wanted(task)))


def _from_evidence(context: Context) -> Iterator[_Need]:
    corrections = context.get("corrections", [])
    yield from (_Need(each["input"], each["corrected"]) for each in corrections)
    for finding in context.get("findings", ()):
        for example in finding["examples"] if "knowledge" in finding["surfaces"] else ():
            # Feedback is shown with the wrong answer, which would lead to the wrong passage.
            asked = example.partition(" | ")[0].removeprefix("Asked: ")
            if not any(each["input"].startswith(asked) for each in corrections):
                yield _Need(asked)


def _answering(needs: Iterable[_Need], cuts: Sequence[Cut], sources: Sources) -> Iterator[Passage]:
    """Yield each need's best passage from each source that it names, preferring a near one that holds the answer."""
    index = Index([passage for each in cuts for passage in each.passages])
    names = {each.source: sources.names(each.source) for each in cuts}
    for need in needs:
        for named in sorted(need.sources.intersection(itertools.chain(*names.values()))) or [""]:
            ranked = index.search(f"{need.question} {need.answer}")
            near = list(itertools.islice((each for each in ranked if not named or named in names[each.source]), _DEPTH))
            answer = comparable(need.answer)
            yield from ([each for each in near if answer in comparable(each.text)] or near)[:1]


def _stale(held: Sequence[Passage], cuts: Sequence[Cut], replacing: Sequence[Passage] | None) -> set[Passage]:
    """Return the held passages that the documents no longer say: all, or those that `replacing` mostly repeats."""
    stale = {passage for each in cuts for passage in held if each.outdates(passage)}
    if replacing is None:
        return stale
    new = [set(comparable(passage.text).split()) for passage in replacing]
    old = {passage: set(comparable(passage.text).split()) for passage in stale}
    return {passage for passage, words in old.items() if any(2 * len(words & each) >= len(words) for each in new)}


def _lacking(wanted: Iterable[Passage], held: Iterable[Passage]) -> list[Passage]:
    kept = comparable("\n".join(each.text for each in held))
    distinct: dict[str, Passage] = {}
    for passage in wanted:
        distinct.setdefault(comparable(passage.text), passage)
    return [passage for passage in distinct.values() if not lies_in(passage.text, kept)]


def _fitting(
    added: list[Passage], stale: set[Passage], files: PassageFiles, baseline: Profile, context: Context
) -> list[Passage]:
    """Return the longest prefix of the passages that the profile has room for."""

    def size(number: int) -> int:
        return Profile(baseline.data | files.written(added[:number], stale), baseline.binary_data).size

    return added[: bisect.bisect(range(1, len(added) + 1), context["allowance"]["profileBytes"], key=size)]


def _summary(added: Sequence[Passage], stale: set[Passage], what: str) -> str:
    dropped = f" Drops {count(len(stale), 'passage')} that the documents no longer bear out." if stale else ""
    return f"Adds {count(len(added), 'passage')}: {what}.{dropped}"


def _cited(added: Sequence[Passage]) -> str:
    cited = list(dict.fromkeys(f"{each.source} ({each.date})" for each in added))
    return f"From {', '.join(cited[:_CITED])}{', …' * (len(cited) > _CITED)}." if cited else ""
