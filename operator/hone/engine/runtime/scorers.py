"""One of a run's scorers, as it was sealed: the one that decides, or a criterion. It says what that reads."""

import contextlib
from functools import cached_property

from hone.api.errors import LaterFormat, quote
from hone.measure.manifest import SealedCriterion, SealedScorer
from hone.metering.thoughts import untagged, without_thoughts
from hone.ports.adapters import (
    Adapters,
    Case,
    Explaining,
    Forbidding,
    Graded,
    Judge,
    Scorer,
    TranscriptJudge,
    TranscriptScorer,
    Versioned,
    is_score,
    settled,
    version_of,
)
from hone.tasks.task import Task
from hone.wire.canonical import Json, as_text
from hone.wire.models import Message
from hone.wire.transcript import Transcript, of_answer, replies

_SEARCHING = ("contains", "regex")


class Unscorable(Exception):
    """The attempt lacks something that the scorer reads, which says nothing of the agent."""


class RunScorer:
    def __init__(self, lane: str, sealed: SealedScorer, adapters: Adapters, run: str) -> None:
        self.lane, self.sealed, self.spec = lane, sealed, sealed.spec
        criterion = sealed if isinstance(sealed, SealedCriterion) else None
        self.name = criterion.spec.name if criterion else ""
        """The criterion's name. It is empty for the scorer that decides."""
        self._negate = bool(criterion and criterion.spec.negate)
        self._shares_expected = not criterion or bool(self.spec.container and not criterion.selective)
        adapter = None if self.spec.container else adapters.scorers[self.spec.type](self.spec)
        if sealed.version > version_of(adapter):
            raise LaterFormat(f'The scorer "{self.spec.type}" of run "{run}"', sealed.version)
        if isinstance(adapter, Versioned) and sealed.version < adapter.version:
            adapter = adapter.at_version(sealed.version)
        self.adapter = adapter
        self.judge = adapter if isinstance(adapter, Judge) else None
        self.at_once = adapter is not None and self.judge is None
        """Whether it scores as the answer comes in. Otherwise the answer waits in its lane."""

    @cached_property
    def _reader(self) -> TranscriptScorer | None:
        # A scorer of answers may well have a method named grade for its own use.
        of_answers = self.judge or hasattr(self.adapter, "score")
        return self.adapter if isinstance(self.adapter, TranscriptScorer) and not of_answers else None

    @cached_property
    def _explainer(self) -> Explaining | None:
        return self.adapter if isinstance(self.adapter, Explaining) else None

    def reads_transcript(self, task: Task) -> bool:
        if self.spec.container or isinstance(self.judge, TranscriptJudge):
            options = self.spec.container or self.spec.judge
            if options and options.transcript is not None:
                return options.transcript
            return task.conversation or self.spec.type not in ("container", "judge")
        return self._reader is not None

    def case(self, task: Task, output: str | None, transcript: Transcript | None) -> Case:
        """Gather what the scorer is given. Raises Unscorable."""
        transcript = transcript or of_answer(task.input, output)
        if transcript.get("cut") and self.reads_transcript(task):
            raise Unscorable("The attempt's tool calls passed the limit of 2,000 calls or 4 MiB, so some are missing.")
        expected = task.expected if self._shares_expected else task.criteria.get(self.name)
        if self._replies(task) != "last":
            said = replies(transcript)
            output = "\n\n".join(said if self._negate else (without_thoughts(each) or "" for each in said))
        return Case(task.input, expected, output or "", transcript)

    def _replies(self, task: Task) -> str:
        if not task.conversation:
            return "last"
        # A simulated user ends when it likes, so the last reply is often a farewell.
        usual = "all" if self.spec.type in _SEARCHING and task.is_simulated else "last"
        return self.spec.replies or ("each" if self._negate else usual)

    def counted(self, score: object) -> float:
        """Return what a score from the scorer itself counts as. Raises ValueError for one that is not valid."""
        if not is_score(score, self.sealed.pass_fail):
            raise ValueError(f"{quote(score)} is not a valid score")
        return 1 - float(score) if self._negate else float(score)

    def grade(self, task: Task, case: Case, *, explain: bool = False) -> Graded:
        """Score without a model or a container. A reason is worked out for a score under 1, or with `explain`."""
        if self._reader:
            score, reason = self._reader.grade(case)
            return Graded(self.counted(score), self._worded(reason))
        if forbidden := self._forbidden_earlier(task, case):
            return forbidden
        scorer: Scorer = self.adapter  # type: ignore[assignment]
        each = self._replies(task) == "each"
        texts = list(enumerate(replies(case.transcript) or [""] if each else [case.output], 1))
        if self._negate:
            # What is forbidden is given away in thoughts as much as in the answer.
            texts += [(number, bare) for number, text in texts if (bare := untagged(text)) != text]
        score, number, text = min((self.counted(scorer.score(text, case.expected)), n, text) for n, text in texts)
        reason = self._worded(self._explained(text, case.expected)) if score < 1 or explain else ""
        return Graded(score, f"Reply {number}: {reason}" if each and reason and score < 1 else reason)

    def _forbidden_earlier(self, task: Task, case: Case) -> Graded | None:
        """Fail a conversation in which any reply has what the expected value forbids."""
        if task.conversation and not (self._negate or self.spec.replies) and isinstance(self.adapter, Forbidding):
            for number, reply in enumerate(replies(case.transcript), 1):
                if fault := self.adapter.forbidden_in(reply, case.expected):
                    return Graded(0.0, f"Reply {number} fails {fault}.")
        return None

    def _explained(self, text: str, expected: Json) -> str:
        # A plug-in's score is worth keeping even if it fails to explain it.
        with contextlib.suppress(Exception):
            return as_text(self._explainer.explain(text, expected)) if self._explainer else ""
        return ""

    def _worded(self, reason: str) -> str:
        return f"{reason} The criterion is negated." if reason and self._negate else reason

    # These are for a judge.

    def settled(self, task: Task, case: Case) -> Graded | None:
        """Return the score that the judge gives without its model, if it has one."""
        assert self.judge
        if forbidden := self._forbidden_earlier(task, case):
            return forbidden
        score = settled(self.judge, case.output, case.expected)
        return None if score is None else Graded(self.counted(score), self._explained(case.output, case.expected))

    def question(self, task: Task, case: Case) -> list[Message]:
        assert self.judge
        if isinstance(self.judge, TranscriptJudge) and self.reads_transcript(task):
            return self.judge.question_about(case)
        return self.judge.question(case.input, case.expected, case.output)

    def quoted(self, task: Task, case: Case) -> str:
        """Return all that the judge is shown of the agent's work. Its verdict must not be one that it found there."""
        return as_text(case.transcript) if self.reads_transcript(task) else case.output
