"""A finished run with a made-up key in every text that a person or a model can supply."""

import asyncio
import contextlib
import functools
import shutil
from concurrent.futures import ThreadPoolExecutor

from hone.api import names, operations
from hone.api.feedback import Feedback
from hone.app.client.local import LocalBackend
from hone.library import Hone
from tests.transcripts import Transcript

KEY = "sk-ant-api03-" + "Zq7madeUp" * 9
BODY = "MIIE" + "Zq7madeUp" * 7
# A key right after a control character, quotes that get escaped, line breaks, and a key wherever a view may cut.
TEXT = f'\x1b{KEY} "password": "Zq7madeUpZq7madeUp" 密钥是{KEY}\n-----BEGIN PRIVATE KEY-----\n{BODY}\n{BODY}\n.'
CUTS = [f"{'.' * (limit - 22)} {KEY}" for limit in (60, 160, 200, 240, 300, 500, 1000)]
RUN, TARGET = "sk-support-router", "profile"
PROFILE = {"prompt.md": f"Use {KEY}\nBe brief.\n"}
SAMPLE = "AKIAIOSFODNN7EXAMPLE"


def leaks(text):
    return "Zq7mad" in text


def _rows():
    for split, size in (("holdout", 30), ("validation", 4), ("train", 2)):
        for n in range(size):
            texts = {"input": f"{CUTS[n % 7]} {split} {n}", "expected": f"yes {KEY}", "group": f"{KEY} {split} {n}"}
            yield texts | {"id": f"{KEY} {split} {n}", "tags": [KEY], "split": split}


def _agent(text, profile):
    if "Mended" in profile["prompt.md"]:
        return f"yes {KEY}"
    if text.endswith("1"):
        raise RuntimeError(f"It broke on {KEY}")
    return TEXT


def _build(folder):
    folder.mkdir()
    changes = [{"prompt.md": f"Use {KEY}\nMended with {SAMPLE}\n"}, {"prompt.md": f"Other {KEY}x"}]
    target = {"metadata": {"name": TARGET, "labels": {names.TARGET: "true"}}, "data": PROFILE}
    spec = {
        "target": {"configMapRef": {"name": TARGET}},
        "agent": {"command": ["agent", KEY], "env": [{"name": "PLAIN", "value": KEY}]},
        "tasks": {"sources": [{"inline": list(_rows())}]},
        "generators": [
            {"type": "authored", "name": f"g{n}", "authored": {"set": each, "rationale": f"{CUTS[2 + n]} {TEXT}"}}
            for n, each in enumerate(changes)
        ],
        "gates": {"protectedTags": [KEY]},
        "evidence": Transcript(f"Help {KEY}").call("Skill", {"skill": KEY}, f"broke {KEY}", times=3).saved(folder),
        "budget": {"executions": 500},
    }
    metadata = {"name": RUN, "annotations": {"note": KEY}}
    run = {"apiVersion": names.API_VERSION, "kind": names.RUN, "metadata": metadata, "spec": spec}
    hone = Hone(folder / "state", agent=_agent)
    status = hone.apply({"apiVersion": "v1", "kind": names.CONFIG_MAP} | target, run)[-1]["status"]
    assert status["outcome"] == "proposed", status
    for comment in (TEXT, CUTS[4]):
        hone.review(status["proposal"], "feedback", comment)
    asyncio.run(_say(folder / "state", status["proposal"]))
    hone.review(status["proposal"], "approve", TEXT)
    return status["proposal"]


async def _say(folder, name):
    async with contextlib.aclosing(LocalBackend(folder)) as session:
        proposal = await session.records.get(names.PROPOSAL, "default", name)
        proposal["spec"]["review"] = {"decision": "feedback", "reviewer": KEY, "comment": TEXT}
        await session.records.replace(proposal)
        for text in (TEXT, *CUTS):
            structured = {KEY: [text], "api_key": "Zq7madeUpZq7madeUp"}
            said = Feedback(score=0, comment=text, input=structured, output=text, corrected=text, session=KEY)
            await session.call(operations.ADD_FEEDBACK, TARGET, said)
        await session.call(operations.ADD_FEEDBACK, TARGET, Feedback(id=KEY[:60], comment=TEXT))
        await session.call(operations.ADD_FEEDBACK, TARGET, Feedback(comment=TEXT, private=True))


@functools.cache
def _built(folder):
    # In a thread, since the library runs an event loop of its own.
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(_build, folder).result()


def copy(tmp_path_factory, folder):
    """Returns the Proposal's name."""
    template = tmp_path_factory.getbasetemp() / "keys"
    proposal = _built(template)
    shutil.copytree(template / "state", folder, dirs_exist_ok=True)
    return proposal
