"""Replays tau-bench's 200 recorded airline conversations through Hone: python -m benchmarks.taubench

The data is historical_trajectories/gpt-4o-airline.json of sierra-research/tau-bench at 59a200c6d575 (MIT), packed with
gzip. See Yao, Shinn, Razavi and Narasimhan, "τ-bench", 2024.
"""

import argparse
import asyncio
import gzip
import json
import re
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from aiohttp import web

from benchmarks.staged import Evaluated, Json, completion, evaluate, model

DATA = Path(__file__).resolve().parents[2] / "shared/data/taubench/gpt-4o-airline.json.gz"
PUBLISHED = [0.420, 0.273, 0.220, 0.200]
"""pass^1 to pass^4, from tau-bench's README."""
STOP = "###STOP###"
CLOSING = "(The recording ends here.)"
"""The agent's last reply where tau-bench broke off: after a transfer to a person, or at its limit of steps."""
WRITES = ["book_reservation", "cancel_reservation", "send_certificate"]
WRITES += [f"update_reservation_{part}" for part in ("baggages", "flights", "passengers")]
CRITERIA = [
    {
        "name": "calls",
        "type": "tool-calls",
        "column": "actions",
        "toolCalls": {"ordered": False, "subset": True, "only": WRITES, "ignoreResults": "^Error"},
    },
    {"name": "outputs", "type": "assertions", "column": "outputs", "replies": "all"},
]


class Player:
    """Plays the models and the tools from the recordings. Each attempt at a task gets that task's next trial."""

    def __init__(self, recordings: list[Json]) -> None:
        self._waiting = list(recordings)
        self._playing: Json = {}
        self._at = 0

    def reset(self, state: Json) -> None:
        self._playing = next(each for each in self._waiting if each["task_id"] == state["task"])
        self._waiting.remove(self._playing)
        self._at = 1  # The first message is the system prompt.

    async def chat(self, request: Json) -> Json:
        sent = request["messages"]
        if request["model"] == "user":
            if self._playing["info"]["task"]["instruction"].strip() not in sent[0]["content"]:
                raise web.HTTPBadRequest(text="The customer's model was not given its task's instructions.")
            return completion(request, self._next("user", STOP) | {"role": "assistant"})
        if list(map(_gist, sent)) != list(map(_gist, self._playing["traj"][: self._at])):
            raise web.HTTPBadRequest(text="The agent's model was sent other messages than in the recording.")
        return completion(request, self._next("assistant", CLOSING))

    def tool(self, name: str, arguments: Json) -> str:
        return self._next("tool", "")["content"]

    def state(self) -> Json:
        return {"trial": self._playing["trial"], "reward": int(self._playing["reward"])}

    def _next(self, role: str, after_the_end: str) -> Json:
        if self._at == len(messages := self._playing["traj"]):
            return {"role": role, "content": after_the_end}
        if messages[self._at]["role"] != role:
            raise web.HTTPBadRequest(text=f"Message {self._at} of the recording is not the {role}'s.")
        self._at += 1
        return messages[self._at - 1]


def _gist(message: Json) -> tuple[object, ...]:
    # Hone trims the white space around a simulated user's message.
    text = message["content"].strip() if message["role"] == "user" else message["content"]
    return message["role"], text, message.get("tool_calls")


def task(recording: Json) -> Json:
    given = recording["info"]["task"]
    row = {"id": str(recording["task_id"]), "user": given["instruction"], "actions": given["actions"]}
    row |= {"state": {"task": recording["task_id"]}, "expected": {"reward": 1}}
    # tau-bench looks for each output in the replies, in lower case and without commas.
    patterns = ["(?i)" + ",*".join(map(re.escape, each)) for each in given["outputs"]]
    return row | ({"outputs": [{"type": "regex", "value": each} for each in patterns]} if patterns else {})


def recorded_turns(recording: Json) -> list[Json]:
    """What a transcript of the recording must hold. Results go by position, since the ids of calls repeat."""
    turns: list[Json] = []
    for message in recording["traj"][1:]:
        if message["role"] == "user":
            if STOP not in message["content"]:
                turns.append({"user": message["content"].strip(), "reply": CLOSING})
        elif message["role"] == "tool":
            turns[-1]["toolCalls"][-1]["result"] = message["content"]
        elif calls := message.get("tool_calls"):
            (called,) = (each["function"] for each in calls)
            call = {"name": called["name"], "arguments": json.loads(called["arguments"])}
            turns[-1].setdefault("toolCalls", []).append(call)
        else:
            turns[-1]["reply"] = message["content"]
    return turns


class Replayed(NamedTuple):
    recording: Json
    receipt: Json

    @property
    def name(self) -> str:
        return f"task {self.recording['task_id']}, trial {self.recording['trial']}"

    @property
    def by_the_rule(self) -> float:
        """The score from the transcript alone: 1 if it meets both criteria."""
        return min(each["score"] for each in self.receipt["criteria"].values())

    @property
    def faithful(self) -> bool:
        return self.receipt["transcript"]["turns"] == recorded_turns(self.recording)


async def replay(data: Path, folder: Path) -> tuple[Evaluated, list[Replayed]]:
    recordings = json.loads(gzip.decompress(data.read_bytes()))
    spec = {
        "tasks": {"maxTurns": 30},
        # The recorded reward decides, so that pass^k is the published one. The criteria read the transcript.
        "scorer": {"type": "state", "state": {"subset": True}},
        "criteria": CRITERIA,
        "models": [model("agent"), model("user")],
        "measurement": {"repeats": 4},
        "budget": {"executions": 250},
    }
    tasks = [task(each) for each in recordings if each["trial"] == 0]
    run = await evaluate(Player(recordings), folder, recordings[0]["traj"][0]["content"], tasks, spec)
    known = {(str(each["task_id"]), each["trial"]): each for each in recordings}
    return run, [
        Replayed(known.pop((each["task"], each["transcript"]["states"]["world"]["trial"])), each)
        for each in run.receipts
    ]


def report(run: Evaluated, replayed: list[Replayed]) -> str:
    turns = [turn for each in replayed for turn in each.receipt["transcript"]["turns"]]
    calls = sum(len(each.get("toolCalls", ())) for each in turns)
    differing = [each for each in replayed if each.by_the_rule != each.recording["reward"]]
    lines = [
        f"{len(replayed)} conversations, {len(turns):,} turns, {calls:,} tool calls",
        f"ended by: {dict(Counter(each.receipt['transcript']['ended'] for each in replayed))}",
        f"transcripts that equal their recording: {sum(each.faithful for each in replayed)}",
        f"pass^k: {[round(each, 3) for each in run.status['evaluation']['passK']]}, published: {PUBLISHED}",
        f"verified: {run.verified}",
        f"scores that agree with the recorded reward: {len(replayed) - len(differing)}",
    ]
    lines += [f"  {each.name}: reward {each.recording['reward']:g}, {each.receipt['criteria']}" for each in differing]
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA)
    data = parser.parse_args().data
    if not data.is_file():
        sys.exit(f"There is no {data}. Pack tau-bench's gpt-4o-airline.json with gzip, and name it with --data.")
    with tempfile.TemporaryDirectory() as folder:
        began = time.monotonic()
        print(report(*asyncio.run(replay(data, Path(folder)))))
        print(f"It took {time.monotonic() - began:.0f} s.")


if __name__ == "__main__":
    main()
