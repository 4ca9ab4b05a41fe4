"""Scores the tools that the agent's model called against an expected list."""

import json
import re
from collections.abc import Sequence
from typing import NamedTuple

import regex
import scipy  # It loads its subpackages, which are slow to import, when they are first used.

from hone.api.criteria import Criterion
from hone.api.errors import InvalidSpec, clipped, count, quote
from hone.api.tasks import ScorerSpec, ToolCallsMatch
from hone.ports.adapters import Case, Graded
from hone.tasks.columns import parsed
from hone.wire.canonical import Json, as_text
from hone.wire.transcript import ToolCall, tool_calls
from hone_adapters.scorers import answers, differences, expectations

_NAME = re.compile(r"(?!(?i:n/a)$)\w[\w.:/-]*")
_FORM = 'Write a list of calls, such as [{"name": "refund", "arguments": {"order": 7}}], or [] for none.'
# As OpenAI, LangChain, tau-bench and Anthropic name them.
_ARGUMENTS = ("arguments", "args", "kwargs", "input")


class _Expected(NamedTuple):
    name: str
    arguments: Json
    """None allows any."""


def _expected(value: Json) -> list[_Expected]:
    given = expectations.members(parsed(value))
    if isinstance(value, str) and given == [value]:
        given = [] if value.strip().casefold() == "none" else re.split(r"\s*[,;\n]\s*", value.strip())
    return [_call(each) for each in given]


def _call(given: Json) -> _Expected:
    if isinstance(given, str) and _NAME.fullmatch(given):
        return _Expected(given, None)
    if isinstance(given, dict) and isinstance(given.get("function"), dict):
        given = given["function"]
    if not isinstance(given, dict) or not isinstance(given.get("name"), str):
        raise ValueError(f"its expected value has {quote(as_text(given))}, which is not a tool call. {_FORM}")
    named = [name for name in given if name in _ARGUMENTS]
    # A misspelt field would otherwise let any arguments pass.
    if unknown := sorted(given.keys() - {"name", "id", "type", *named[:1]}):
        raise ValueError(f"its expected call of {quote(given['name'])} has the field {quote(unknown[0])}. {_FORM}")
    return _Expected(given["name"], parsed(given[named[0]]) if named else None)


class ToolCalls:
    pass_fail = True

    def __init__(self, spec: ScorerSpec) -> None:
        self._options = spec.tool_calls or ToolCallsMatch()
        # Were that all that decides, an agent that does nothing would be the best.
        self.needs_expected = not (self._options.forbidden and isinstance(spec, Criterion))
        try:
            pattern = self._options.ignore_results
            self._ignored = None if pattern is None else regex.compile(pattern)
        except (regex.error, RecursionError) as error:
            raise InvalidSpec(f"scorer.toolCalls.ignoreResults: it is not a regular expression: {error}.") from None

    def check(self, expected: Json) -> None:
        for each in _expected(expected):
            if each.name in (self._options.forbidden or ()):
                raise ValueError(f"it expects a call of {quote(each.name)}, which is forbidden. Remove one of the two.")

    def grade(self, case: Case) -> Graded:
        options, calls = self._options, list(tool_calls(case.transcript))
        if forbidden := [each for each in calls if each["name"] in (options.forbidden or ())]:
            return Graded(
                0.0, f"It called {_shown(forbidden[0]['name'], forbidden[0]['arguments'])}, which is forbidden."
            )
        if case.expected is None:
            return Graded(1.0, "It called no forbidden tool.")
        made = [each for each in calls if self._is_compared(each["name"]) and not self._is_ignored(each)]
        wanted = [each for each in _expected(case.expected) if self._is_compared(each.name)]
        fault = self._fault(made, wanted)
        return Graded(0.0, fault) if fault else Graded(1.0, f"It made the {count(len(wanted), 'expected call')}.")

    def _is_compared(self, name: str) -> bool:
        return self._options.only is None or name in self._options.only

    def _is_ignored(self, call: ToolCall) -> bool:
        result = call["result"]
        return bool(
            self._ignored and result is not None and self._ignored.search(result, timeout=answers.MATCH_SECONDS)
        )

    def _difference(self, call: ToolCall, wanted: _Expected) -> str | None:
        if wanted.arguments is None:
            return None
        return differences.first(call["arguments"], wanted.arguments, subset=self._options.subset)

    def _fits(self, call: ToolCall, wanted: _Expected) -> bool:
        return call["name"] == wanted.name and not self._difference(call, wanted)

    def _fault(self, made: Sequence[ToolCall], wanted: Sequence[_Expected]) -> str | None:
        if len(made) == len(wanted) and all(map(self._fits, made, wanted)):
            return None
        # A call may fit several expected ones, so taking the first that fits could leave another without its own.
        fits = [[self._fits(call, each) for each in wanted] for call in made]
        assigned = (
            zip(*scipy.optimize.linear_sum_assignment(fits, maximize=True), strict=True) if made and wanted else ()
        )
        paired = {int(row): int(column) for row, column in assigned if fits[row][column]}
        extra = [call for row, call in enumerate(made) if row not in paired]
        missing = [each for column, each in enumerate(wanted) if column not in paired.values()]
        if not extra and not missing:
            order = f"{_names([each['name'] for each in made])}, not {_names([each.name for each in wanted])}"
            return f"It made the expected calls in another order: {order}." if self._options.ordered else None
        if missing and (near := next((call for call in extra if call["name"] == missing[0].name), None)):
            return f"Its call of {quote(near['name'])} has other arguments: {self._difference(near, missing[0])}."
        said = [f"It did not call {_shown(*missing[0])}."] if missing else []
        said += (
            [f"It called {_shown(extra[0]['name'], extra[0]['arguments'])}, which was not expected."] if extra else []
        )
        return " ".join([*said, f"The calls that count were: {_names([each['name'] for each in made])}."])


def _shown(name: str, arguments: Json) -> str:
    return clipped(name if arguments is None else f"{name}({json.dumps(arguments, ensure_ascii=False)})", 300)


def _names(names: Sequence[str]) -> str:
    return clipped(", ".join(names), 300) or "none"
