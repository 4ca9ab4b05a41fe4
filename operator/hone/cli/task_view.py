"""Lays out a run's tasks for the terminal: many as a table, or one whole."""

from collections.abc import Iterator, Sequence

from hone.api.errors import count, printable
from hone.api.reports import COMPARED, Answered, Attempted, Compared, TaskListing
from hone.cli.terminal import INDENT, one_line, table, width, wrapped
from hone.present.numbers import amount
from hone.tasks.script_text import without_speakers
from hone.wire import limits
from hone.wire.canonical import as_text
from hone.wire.transcript import Transcript

_NARROWEST = 16
_ENDINGS = {
    "script": "The user's messages ran out.",
    "user": "The simulated user ended the conversation.",
    "max-turns": "The conversation reached tasks.maxTurns.",
    "failure": "A failure cut the conversation short.",
}


def listed(listing: TaskListing, tasks: Sequence[Compared]) -> str:
    """A table of the tasks. A column that would be empty is left out, and the texts share the width that is left."""
    arms = [[each.baseline, each.candidate] if listing.candidate else [each.baseline] for each in tasks]
    scores = ["BASELINE", "CANDIDATE"] if listing.candidate else ["SCORE"]
    figures = {
        "ID": [one_line(each.id, 253) for each in tasks],
        "SPLIT": [each.split for each in tasks],
        **{name: [_score(pair[side], listing.criterion) for pair in arms] for side, name in enumerate(scores)},
        "CRITERIA": [_criteria(each) for each in tasks],
        "FAILURES": [",".join(sorted({kind for arm in pair for kind in arm.failures})) for pair in arms],
        "TAGS": [one_line(",".join(each.tags), 40) for each in tasks],
    }
    columns = [[name, *cells] for name, cells in figures.items() if any(cells)]
    answers = (each.latest for each in tasks)
    texts = {
        "INPUT": [without_speakers(each.input or "") if each.conversation else each.input for each in tasks],
        "EXPECTED": [each.expected for each in tasks],
        "OUTPUT": [each.output or each.failure for each in answers],
    }
    room = max(_NARROWEST, (width() - sum(max(map(len, column)) + 3 for column in columns)) // len(texts) - 2)
    columns += [[name, *(one_line(cell or "", room) for cell in cells)] for name, cells in texts.items() if any(cells)]
    return table(list(zip(*columns, strict=True)))


def summary(listing: TaskListing, command: str) -> str:
    """What follows the table. `command` is the one that shows a task whole."""
    if not listing.listed:
        return f"None of the {count(listing.ran, 'task')} that were run matches." if listing.ran else "No task was run."
    said = [f"{listing.listed:,} of {count(listing.ran, 'task')}, the worst first."]
    if listing.criterion:
        said.append(f'The scores are those of the criterion "{listing.criterion}".')
    if listing.candidate not in (None, COMPARED):
        said.append(f"The candidate is {listing.candidate}.")
    if listing.unseen:
        said.append(
            f"The texts of {count(listing.unseen, 'unseen task')} are left out, since a task that you have read can "
            "no longer prove a gain. --open shows them."
        )
    if listing.opened:
        said.append(f"You have now seen {count(listing.opened, 'more task')}, which can no longer prove a gain.")
    return "\n" + wrapped(" ".join([*said, "To read one whole:", command]))


def whole(listing: TaskListing, task: Compared) -> str:
    lines = [
        _block("Task", task.id),
        _block("Split", task.split),
        _block("Tags", ", ".join(task.tags)),
        _block("Input", task.input),
        _block("State", task.state),
        _block("Expected", task.expected),
        *(_block("Expected", f"For {name}: {value}") for name, value in task.expected_by_criterion.items()),
    ]
    arms = {"Baseline": task.baseline, "Candidate": task.candidate} if listing.candidate else {"Result": task.baseline}
    for name, arm in arms.items():
        attempts = arm.attempts or []
        if not attempts:
            lines.append("\n" + _block(name, "It did not run this task."))
        for attempt in attempts:
            which = f"Repeat {attempt.repeat + 1}: " if any(each.repeat for each in attempts) else ""
            lines += ["\n" + _block(name, which + _outcome(attempt)), *_attempt(attempt)]
    return "\n".join(filter(None, lines))


def _outcome(attempt: Attempted) -> str:
    score = "no score" if attempt.score is None else f"score {attempt.score:.3g}"
    time = f", in {amount(attempt.latency_ms, 'ms')}" if attempt.latency_ms else ""
    if unmet := [name for name, each in attempt.criteria.items() if each.score is not None and each.score < 1]:
        score = f"fails {', '.join(unmet)}; {score}"
    return score + time + ", reused from an earlier run" * attempt.reused


def _attempt(attempt: Attempted) -> Iterator[str]:
    yield from _done(attempt.transcript) if attempt.transcript else [_block("  output", attempt.output)]
    yield _block("  failure", attempt.failure)
    yield _block("  reason", attempt.reason)
    for name, each in sorted(attempt.criteria.items(), key=lambda item: item[1].score or 0):
        score = "no score" if each.score is None else f"score {each.score:.3g}"
        yield _block("  criterion", f"{name}: {score}. {each.reason or ''}".rstrip())
    yield _block("  stderr", attempt.stderr)
    for number, call in enumerate(attempt.calls, 1):
        yield _block(f"  call {number}", call["prompt"] or "(nothing)")
        yield _block("  reply", call["reply"] or "(nothing)")
    if any("\n[cut]\n" in call["prompt"] + call["reply"] for call in attempt.calls):
        yield _block("  note", f"[cut] marks the middle of a text of over {limits.CALL_CHARACTERS:,} characters.")
    if attempt.calls_not_kept:
        why = f"An attempt keeps its first {limits.CALLS}." if attempt.calls else "The run had no more room."
        why = "The earlier run has them." if attempt.reused else why
        yield _block("  note", f"Not kept: {count(attempt.calls_not_kept, 'model call')}. {why}")


def _done(transcript: Transcript) -> Iterator[str]:
    ended = transcript.get("ended")
    for turn in transcript["turns"]:
        # Only a conversation has an ending. Any other task's one message is its input.
        yield _block("  user", as_text(turn["user"])) if ended else ""
        for call in turn.get("toolCalls", ()):
            yield _block("  tool", f"{call['name']} {as_text(call['arguments'])}")
            yield _block("  result", "(none seen)" if call["result"] is None else call["result"] or "(nothing)")
        if turn["reply"] is not None:
            yield _block("  agent" if ended else "  output", turn["reply"] or "(nothing)")
    yield _block("  ended", ended and _ENDINGS[ended])
    for sidecar, state in transcript.get("states", {}).items():
        yield _block("  end state", f"{sidecar}: {as_text(state)}")
    if transcript.get("cut"):
        yield _block("  note", "Some tool calls or states are missing, because they passed a limit.")


def _criteria(task: Compared) -> str:
    """Name the criteria that a task got worse on, and then the others that it does not pass."""
    worse, last = task.criteria_worse, task.latest.criteria
    said = [f"{name} worse" for name in worse]
    said += [f"{n} {'unavailable' if last[n] is None else 'failed'}" for n in task.criteria_failed if n not in worse]
    return one_line(", ".join(said), 60)


def _block(label: str, text: str | None) -> str:
    """Put someone's text beside a label. Its lines are indented, so that none can pass for a label, and not wrapped."""
    if not text:
        return ""
    return label.ljust(INDENT) + printable(text.replace("\r\n", "\n")).rstrip("\n").replace("\n", "\n" + " " * INDENT)


def _score(arm: Answered, criterion: str | None) -> str:
    score = arm.criteria.get(criterion) if criterion else arm.score
    return f"{score:.3g}" if score is not None else "unavailable" if arm.ran else "-"
