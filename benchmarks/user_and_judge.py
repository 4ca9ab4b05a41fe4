"""Has a real model play the simulated user and the judge, in conversations whose true scores are known.

    OPENAI_BASE_URL=URL OPENAI_API_KEY=KEY OPENAI_MODEL=MODEL python -m benchmarks.user_and_judge

Each of the model's replies goes to stderr, and the figures to stdout.
"""

import argparse
import asyncio
import os
import sys
import tempfile
from collections import Counter
from pathlib import Path

import aiohttp
from aiohttp import web

from benchmarks import shop
from benchmarks.staged import Evaluated, Json, completion, evaluate, model

MAX_TURNS = 5


class Cast(shop.Shop):
    """The shop's rules play the agent's model, and the real model the other two roles."""

    async def chat(self, request: Json) -> Json:
        if request["model"] == "agent":
            said = self.clerk(request["messages"])
            print(f"agent: {said['content'] or said['tool_calls'][0]['function']!r}", file=sys.stderr)
            return completion(request, said)
        url = os.environ["OPENAI_BASE_URL"].rstrip("/") + "/chat/completions"
        headers = {"Authorization": f"Bearer {os.environ.get('OPENAI_API_KEY', 'none')}"}
        asked = request | {"model": os.environ.get("OPENAI_MODEL", "default")}
        async with aiohttp.request("POST", url, json=asked, headers=headers) as response:
            if not response.ok:
                raise web.HTTPBadRequest(text=await response.text())
            answer = await response.json()
        print(f"{request['model']}: {answer['choices'][0]['message']['content']!r}", file=sys.stderr)
        return answer


async def measure(world: shop.Shop, tasks: list[Json], folder: Path) -> Evaluated:
    spec = {
        "tasks": {"maxTurns": MAX_TURNS},
        "scorer": {"type": "judge"},
        "criteria": [{"name": "known", "type": "state", "column": "orders"}],
        "models": [model("agent"), *(model(role, maxOutputTokens=128, concurrency=1) for role in ("user", "judge"))],
        "measurement": {"repeats": 1},
        "budget": {"executions": 2 * len(tasks)},
    }
    return await evaluate(world, folder, "Cancel or refund orders.", tasks, spec)


def report(run: Evaluated, tasks: list[Json]) -> str:
    mistakes = {each["id"]: each["state"]["mistake"] or "no mistake" for each in tasks}
    held = [each for each in run.receipts if each.get("criteria", {}).get("known", {}).get("score") is not None]
    pairs = [(each["criteria"]["known"]["score"], each.get("score"), mistakes[each["task"]]) for each in held]
    lines = ["| planted | known score | the judge gives 1 | gives 0 | cannot be read |", "|---" * 5 + "|"]
    for mistake, known in sorted({(mistake, known) for known, _, mistake in pairs}):
        counts = [pairs.count((known, judged, mistake)) for judged in (1, 0, None)]
        lines.append(f"| {mistake} | {known:g} | {' | '.join(map(str, counts))} |")
    calls = Counter({each["role"]: each["calls"] for each in run.status["spend"]["breakdown"]})
    transcripts = [each["transcript"] for each in run.receipts if "transcript" in each]
    used = sum(len(each["turns"]) + (each["ended"] == "user") for each in transcripts)
    lines += [
        f"{len(held)} of {len(tasks)} tasks have a known score.",
        f"The judge agrees on {sum(known == judged for known, judged, _ in pairs)}, in {calls['judge']} calls.",
        f"Always passing would agree on {sum(known == 1 for known, _, _ in pairs)}.",
        f"Conversations ended by: {dict(Counter(each['ended'] for each in transcripts))}",
        f"Hone used {used} of the user's {calls['user']} replies.",
        f"Verified: {run.verified}",
    ]
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--tasks", type=int, default=36)
    parser.add_argument("--seed", type=int, default=2, help="chooses the names, goods and order numbers")
    parser.add_argument("--keep", type=Path, help="a new folder in which to keep the run")
    given = parser.parse_args()
    if not os.environ.get("OPENAI_BASE_URL"):
        sys.exit("Set OPENAI_BASE_URL to a model's server. docs/measurements/conversations.md says how to start one.")
    tasks = list(shop.tasks(given.tasks, given.seed))
    with tempfile.TemporaryDirectory() as temporary:
        (folder := given.keep or Path(temporary)).mkdir(parents=True, exist_ok=True)
        print(report(asyncio.run(measure(Cast(), tasks, folder)), tasks))


if __name__ == "__main__":
    main()
