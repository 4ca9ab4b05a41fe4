"""Finds held-back text in a candidate: a change that has seen the answers proves nothing."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain

from hone.api.base import Gate
from hone.api.errors import quote
from hone.io.spill import TextSet
from hone.measure import quoting
from hone.measure.quoting import Known, Passage, Quotation, Quotations, Reading
from hone.profiles.checks import gate
from hone.profiles.diff import added_text
from hone.profiles.profile import Profile
from hone.tasks.similarity import typos_allowed
from hone.tasks.task import Task, with_members
from hone.wire.canonical import as_text, leaves

# One short input may stand in a candidate by chance. So many do not.
_COINCIDENCES = 3
_PHRASE_WORDS = 3
_BESIDE_WORDS = 8


def leak_gate(base: Profile, changed: Profile, tasks: Sequence[Task], documents: Sequence[str] = ()) -> Gate:
    """Fail a candidate that quotes a held-back task. The run's `documents` excuse an answer, but never a question."""
    added = [reading for text in added_text(base, changed).values() for reading in quoting.readings(text)]
    labels = quoting.labels(map(with_members, tasks))
    known = Known(lambda: chain(base.data.values(), quoting.texts_of(with_members(t) for t in tasks if t.is_open)))
    sourced = Known(lambda: documents)
    unexplained = (
        each
        for each in Quotations(_possible(tasks, labels, added)).within(added)
        if not known.has(each) and not (each.passage.is_answer and sourced.has(each))
    )
    fault = None
    if leaked := _leaked(unexplained, added, tasks, labels):
        fault = f"It holds text of the held-back task {quote(leaked.id)} that no training task has. Take it out."
    return gate("leak", fault, "It holds no held-back text.")


def _possible(tasks: Sequence[Task], labels: TextSet, added: Sequence[Reading]) -> Iterator[Passage]:
    """Yield the held-back passages whose words the candidate has. That rules out most, which saves time."""
    vocabulary = {word for reading in added for word in reading.words}
    for number, task in enumerate(tasks):
        held = task.split == "holdout" and not task.seen
        for passage in quoting.passages(with_members(task), number, labels) if held else ():
            words = passage.words.split()
            # A missing space hides two words.
            if sum(word not in vocabulary for word in words) <= 2 * typos_allowed(len(words)):
                yield passage


def _leaked(
    quotations: Iterator[Quotation], added: Sequence[Reading], tasks: Sequence[Task], labels: TextSet
) -> Task | None:
    """Return a task that leaked: one with a long quotation, or a short one that has its answer or is one of several."""
    everything = "\n".join(f" {' '.join(reading.words)} " for reading in added)
    is_given = cache(lambda answer: f" {answer} " in everything)
    all_answers = cache(lambda: TextSet(answer for task in tasks for answer in _answers(with_members(task))))
    # The labels, as they would be written in prose.
    classes = cache(lambda: TextSet(quoting.words_of(label.replace("_", " ")) for label in labels))
    suspects: set[str] = set()
    for each in quotations:
        words, weight, number = each.passage[:3]
        # An input can be a label's very words, and naming the labels is no leak.
        if each.words in classes():
            continue
        task = with_members(tasks[number])
        if weight == "long":
            return task
        answers = _answers(task)
        answered = not answers or any(map(is_given, answers))
        if weight == "common" and (words in all_answers() or not answered or not _stands_out(each, answers)):
            continue
        suspects.add(words)
        if (answered and (weight == "marked" or len(words.split()) >= _PHRASE_WORDS)) or len(suspects) >= _COINCIDENCES:
            return task
    return None


def _answers(task: Task) -> list[str]:
    return [words for each in leaves(task.expected) if (words := quoting.words_of(as_text(each)))]


def _stands_out(quotation: Quotation, answers: Sequence[str]) -> bool:
    """Whether a quotation is set apart, or is beside its answer. Elsewhere, common words may match by chance."""
    if f" {quotation.words} " not in quotation.reading.clauses:
        return quotation.is_set_apart
    reach = _BESIDE_WORDS + max((answer.count(" ") for answer in answers), default=0)
    around = quotation.reading.words[max(0, quotation.start - reach) : quotation.stop + reach]
    return any(f" {answer} " in f" {' '.join(around)} " for answer in answers) or quotation.is_set_apart
