"""What one attempt did, as Hone saw it. docs/reference/transcripts.md describes it for authors of scorers."""

from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NotRequired

from typing_extensions import TypedDict

from hone.wire.canonical import Json, as_text
from hone.wire.models import Message

Ending = Literal["script", "user", "max-turns", "failure"]
"""Why a conversation ended: its messages ran out, the simulated user ended it, it reached the limit, or it failed."""


class ToolCall(TypedDict):
    """A call that the agent's model asked for."""

    name: str
    arguments: Json
    """The arguments as JSON, or as the model's own text if that is not JSON."""
    result: str | None
    """What the model was then told, or None if it never was."""


class Turn(TypedDict):
    user: Json
    """The user's message. For a task that is no conversation, it is the input."""
    toolCalls: NotRequired[list[ToolCall]]
    reply: str | None
    """The agent's reply, or None if it failed to give one."""


class Transcript(TypedDict):
    turns: list[Turn]
    ended: NotRequired[Ending]
    """It is given for a conversation alone."""
    states: NotRequired[dict[str, Json]]
    """The end state of each sidecar that has a statePath, by its name."""
    cut: NotRequired[bool]
    """Whether tool calls or states are missing, because they passed a limit. No scorer then reads the rest."""


def of_answer(given: Json, output: str | None) -> Transcript:
    """Return the transcript of an attempt that only answered."""
    return Transcript(turns=[Turn(user=given, reply=output)])


def tool_calls(transcript: Transcript) -> Iterator[ToolCall]:
    return (call for turn in transcript["turns"] for call in turn.get("toolCalls", ()))


def replies(transcript: Transcript) -> list[str]:
    return [turn["reply"] for turn in transcript["turns"] if turn["reply"] is not None]


def steps(transcript: Transcript) -> list[dict[str, Json]]:
    """List what was said and called, in order, as a model is shown it."""
    found: list[dict[str, Json]] = []
    for turn in transcript["turns"]:
        calls = turn.get("toolCalls", ())
        made = ({"tool": each["name"], "arguments": each["arguments"], "result": each["result"]} for each in calls)
        found += [{"user": turn["user"]}, *made, {"agent": turn["reply"]}]
    return found


def rewritten(
    transcript: Transcript, said: Callable[[Json], Json], done: Callable[[Json], Json] | None = None
) -> Transcript:
    """Return a copy with each message changed by `said`, and each part of a tool call and each state by `done`."""
    change, copy = done or said, transcript.copy()
    copy["turns"] = []
    for turn in transcript["turns"]:
        copy["turns"].append(new := turn | {"user": said(turn["user"]), "reply": said(turn["reply"])})
        if "toolCalls" in turn:
            new["toolCalls"] = [
                ToolCall(name=change(each["name"]), arguments=change(each["arguments"]), result=change(each["result"]))
                for each in turn["toolCalls"]
            ]
    if "states" in transcript:
        copy["states"] = {name: change(state) for name, state in transcript["states"].items()}
    return copy


def messages(turns: Sequence[Turn]) -> list[Message]:
    """Return what the two sides have said to each other, as chat messages."""
    said = []
    for turn in turns:
        said.append(Message(role="user", content=as_text(turn["user"])))
        if turn["reply"] is not None:
            said.append(Message(role="assistant", content=turn["reply"]))
    return said
