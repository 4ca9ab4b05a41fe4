"""What the composer achieves with one model: python -m benchmarks.composer

With OPENAI_BASE_URL set it uses that endpoint, with OPENAI_API_KEY and OPENAI_MODEL. Otherwise it serves the 360M
model of examples/llm. The specialists and labels in specialists/ are model-written and model-labelled.
"""

import asyncio
import contextlib
import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from examples.llm import serve
from examples.llm.install import Unavailable
from hone.api.errors import BadInput
from hone_adapters.recipes import chat, drafting, evaluation, rows
from hone_adapters.recipes.chat import Chat, ModelDown
from hone_adapters.recipes.composer import Composer
from hone_adapters.recipes.folder import Folder
from hone_adapters.recipes.run_specialist import Performer
from hone_adapters.recipes.specialists import Library, Specialist
from hone_adapters.recipes.trust import Score

FOLDER = Path(__file__).with_name("specialists")
REDERIVED = ("route", "sentiment", "order-number")
REPAIRS = 2
# Enough for a plan, and it stops a small model that repeats itself. A model that thinks first needs more.
LOCAL_TOKENS, HOSTED_TOKENS = 400, 8192


class Case(NamedTuple):
    words: str
    reuses: set[str]
    has_gap: bool


CASES = [
    Case("Say which team should handle a customer's message.", {"route"}, False),
    Case(
        "Route a customer's message to a team, write a reply, and check the reply. Rewrite a bad one, twice at most.",
        {"route", "respond", "verify"},
        False,
    ),
    Case(
        "Route a customer's message to a team, write a reply, and translate it into French.", {"route", "respond"}, True
    ),
    Case(
        "Find the sentiment of a customer's message, and from that decide whether to offer a voucher.",
        {"sentiment"},
        True,
    ),
    Case("Summarise a legal contract in one sentence.", set(), True),
]


async def scored(specialist: Specialist, model: Chat) -> str:
    labels = rows.labels(FOLDER / f"{specialist.name}.csv", specialist)
    tried = await evaluation.evaluate(specialist, labels, {}, Performer(model), concurrency=1)
    if down := next((each.done.failure for each in tried if each.done.unavailable), None):
        raise ModelDown(down)
    return str(Score(sum(each.right for each in tried), len(tried)))


async def rederive(library: Library, model: Chat) -> None:
    print("| specialist | the original | re-derived | the draft's own tests |\n|---|---|---|---|")
    for name in REDERIVED:
        # A slow machine must not pass for a wrong answer.
        original = replace(library.sound[name], timeout=1800)
        draft = await drafting.draft(replace(original, instructions=""), model, REPAIRS)
        print(f"{name}: {draft.specialist.instructions!r} {draft.failures}", file=sys.stderr)
        again = await scored(draft.specialist, model) if draft.specialist.instructions else "no draft"
        tests = f"{'failed' if draft.failures else 'passed'} at attempt {draft.attempts}"
        print(f"| `{name}` | {await scored(original, model)} | {again} | {tests} |", flush=True)


async def compose(library: Library, model: Chat) -> None:
    print("\n| use case | needs | reused | gaps named | faults left | attempts | right |\n" + "|---" * 7 + "|")
    for case in CASES:
        made = await Composer(model, library, REPAIRS).compose(case.words)
        print(made.recipe, *made.problems(), sep="\n", file=sys.stderr)
        right = not made.faults and set(made.reused) == case.reuses and bool(made.gaps) == case.has_gap
        cells = [case.words, ", ".join([*sorted(case.reuses), *["a gap"] * case.has_gap])]
        cells += [", ".join(made.reused) or "none", ", ".join(made.gaps) or "none", len(made.faults), made.attempts]
        print("", *cells, "yes" if right else "no", "", sep=" | ", flush=True)


async def measure(max_tokens: int, temperature: float | None) -> None:
    library = Folder.read(FOLDER).library
    async with chat.connected(os.environ.get("OPENAI_MODEL"), max_tokens, temperature) as model:
        await rederive(library, model)
        await compose(library, model)


def main() -> None:
    try:
        with contextlib.ExitStack() as stack:
            if local := not os.environ.get("OPENAI_BASE_URL"):
                server = stack.enter_context(serve.serving())
                os.environ.update(OPENAI_BASE_URL=server.url, OPENAI_API_KEY=server.key, OPENAI_MODEL=server.model)
            asyncio.run(measure(LOCAL_TOKENS, 0) if local else measure(HOSTED_TOKENS, None))
    except (BadInput, ModelDown, Unavailable) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
