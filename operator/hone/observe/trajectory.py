"""Measures how much work an agent did on the way to its result."""

from collections import Counter

from hone.api.trajectory import Trajectory
from hone.observe.spans import Edit, Span

# Braces, blank lines and the like recur by chance.
_TELLING_BYTES = 8
_REMEMBERED = 500_000


class Steps:
    """Measures a trajectory from the turns and tool calls of one trace after another, each in order."""

    def __init__(self) -> None:
        self._calls = self._repeats = self._output = self._edits = self._payload = self._added = self._removed = 0
        self._saw_arguments = self._saw_output = self._saw_editor = False
        self._revisits: Counter[str] = Counter()
        self.overwrites = 0
        """Edits whose removed lines are not recorded."""
        self.new_trace()

    def new_trace(self) -> None:
        self._seen: set[int] = set()
        self._written: dict[int, int] = {}
        """The step that wrote each line."""
        self._step = self._last_turn = self._last_failure = self._last_look = 0

    def turn(self) -> None:
        self._step = self._last_turn = self._step + 1

    def call(self, span: Span) -> list[str]:
        """Count a tool call, and return the files in which it redid the agent's own edit with nothing learnt since."""
        self._calls, self._step = self._calls + 1, self._step + 1
        if span.arguments is not None:
            self._saw_arguments, known = True, len(self._seen)
            self._seen.add(hash((span.agent, span.name, span.arguments)))
            self._repeats += len(self._seen) == known
        if span.output_bytes is not None:
            self._saw_output, self._output = True, self._output + span.output_bytes
        if span.role != "edit":
            self._last_look = self._step
            if span.failed and span.role == "shell":
                self._last_failure = self._step
            return []
        self._saw_editor, self._payload = True, self._payload + span.payload
        if span.failed is not False:
            return []
        self._edits += 1
        causes = {edit[0]: cause for edit in span.applied or span.edits if (cause := self._mutate(edit, span.created))}
        self._revisits.update(causes.values())
        return [path for path, cause in causes.items() if cause == "self-correction"]

    def _mutate(self, edit: Edit, created: bool) -> str | None:
        (path, added, removed), written, since = edit, self._written, 0
        self.overwrites += removed is None and not created
        salt = hash(path)
        for line, size in removed or ():
            self._removed += size
            if (step := written.pop(line ^ salt, 0)) != self._step:
                since = max(since, step)
        if len(written) > _REMEMBERED:
            written.clear()
        for line, size in added:
            self._added += size
            if size >= _TELLING_BYTES:
                written[line ^ salt] = self._step
        if not since:
            return None
        between = {"new-request": self._last_turn, "test-evidence": self._last_failure, "discovery": self._last_look}
        return next((cause for cause, step in between.items() if step > since), "self-correction")

    def figures(self) -> Trajectory:
        figures = Trajectory(
            tool_calls=self._calls,
            repeated_calls=self._repeats if self._saw_arguments or not self._calls else None,
            tool_output_bytes=self._output if self._saw_output or not self._calls else None,
            edits=self._edits,
            revisits=dict(sorted(self._revisits.items())),
        )
        if self._saw_editor:
            gross, net = self._added + self._removed, self._added - self._removed
            figures.edit_payload_bytes, figures.gross_mutation_bytes = self._payload, gross
            # Without what was removed, gross is still a lower bound, but net is no bound on its own size.
            if not self.overwrites:
                figures.net_mutation_bytes, figures.amplification = net, round(gross / abs(net), 4) if net else None
                figures.amplification_state = "finite" if net else "zero-net" if gross else "no-mutation"
        return figures
