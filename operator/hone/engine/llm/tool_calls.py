"""Keeps the tool calls that an attempt's model asked for, each with the result that a later request brought back.

A call counts only if it is in a provider's reply. One that an agent writes into its own history does not.
"""

import contextlib
import difflib
import functools
import json
import re
from collections.abc import Sequence

from hone.api.names import Object
from hone.engine.runtime.run import Run
from hone.engine.runtime.state import AttemptCalls, Awaited
from hone.metering.tool_calls import Requested, Returned, offered, returned
from hone.wire import limits
from hone.wire.canonical import Json, fingerprint, storable
from hone.wire.transcript import ToolCall

_TOOL = "tool"
# Some calls never get a result, such as those of a tool that only gives an answer its form.
_AWAITED = 256


def note(run: Run, lease: str, made: AttemptCalls, request: Object, calls: Sequence[Requested]) -> None:
    """Record the results in a request, and the calls in its reply. Call it in a transaction, and then save `made`."""
    if tools := frozenset([*offered(request), *(each.name for each in calls)]):
        made.usage.with_tools += 1
        _note_names(run, tools)
    results = returned(request) if made.awaited else []
    for call in list(made.awaited):
        if (result := _result_of(call, results)) is not None:
            made.awaited.remove(call)
            _keep(run, f"{lease}/{call.number}/result", made, result)
    for each in calls:
        made.tools_cut |= made.tool_calls >= limits.TOOL_CALLS
        name = f"{lease}/{made.tool_calls}"
        if not _keep(run, name, made, each.name, each.arguments):
            break
        if each.result is None:
            awaited = Awaited(made.tool_calls, each.id, fingerprint(each.name), _digest(each.arguments))
            made.awaited = [*made.awaited[1 - _AWAITED :], awaited]
        else:
            _keep(run, f"{name}/result", made, each.result)
        made.tool_calls += 1


def _note_names(run: Run, tools: frozenset[str]) -> None:
    """Note which of the tools that scorers name the agent has, by that very name or by a like one."""
    known = run.state.named_tools
    found = ((name, _alike(name, tools)) for name in run.manifest.named_tools if known.get(name) != name)
    if new := {name: tool for name, tool in found if tool and (tool == name or name not in known)}:
        with run.transaction() as state:
            state.named_tools |= new


@functools.lru_cache(maxsize=256)
def _alike(name: str, tools: frozenset[str]) -> str | None:
    if name in tools:
        return name
    folded = {tool.casefold(): tool[:253] for tool in sorted(tools)}
    prefixed = [each for each in folded if re.fullmatch(rf".+(?:__|[.:/]){re.escape(name.casefold())}", each)]
    return next((folded[each] for each in prefixed or difflib.get_close_matches(name.casefold(), folded, 1, 0.9)), None)


def _keep(run: Run, name: str, made: AttemptCalls, *texts: str) -> bool:
    made.tool_bytes += sum(len(text.encode()) for text in texts)
    made.tools_cut |= made.tool_bytes > limits.TOOL_BYTES
    if not made.tools_cut:
        run.store.put_document(_TOOL, name, json.dumps([made.turn, *map(run.secrets.marked, texts)]))
    return not made.tools_cut


def _result_of(call: Awaited, results: Sequence[Returned]) -> str | None:
    """Find a call's result. Where ids repeat or the provider gave none, the tool and its arguments tell calls apart."""
    own = [
        each
        for each in results
        if (each.id == call.id or not call.id) and (each.call is None or fingerprint(each.call.name) == call.tool)
    ]
    exact = [each for each in own if each.call and _digest(each.call.arguments) == call.arguments] if own[1:] else []
    return (exact or own)[-1].result if own else None


def _arguments(text: str) -> Json:
    with contextlib.suppress(ValueError):
        return storable(text.strip() or "{}")
    return text


def _digest(arguments: str) -> str:
    return fingerprint(_arguments(arguments))


def take(run: Run, lease: str, made: AttemptCalls) -> list[tuple[int, ToolCall]]:
    """Take an attempt's calls from the store, each with the number of its turn, and with Secrets' values put back."""

    def taken(name: str) -> tuple[int, list[str]]:
        turn, *texts = json.loads(run.store.document(_TOOL, name) or "[0]")
        run.store.delete_document(_TOOL, name)
        return turn, [run.secrets.restored(text) for text in texts]

    calls = []
    for number in range(made.tool_calls):
        (turn, (name, arguments)), (_, result) = taken(f"{lease}/{number}"), taken(f"{lease}/{number}/result")
        calls.append((turn, ToolCall(name=name, arguments=_arguments(arguments), result=next(iter(result), None))))
    return calls
