"""A finished run with a name or a secret planted wherever text can stand, made once and copied for each test."""

import asyncio
import contextlib
import functools
import io
import json
import shutil
import zipfile
from concurrent.futures import ThreadPoolExecutor

from hone.api import names, operations
from hone.api.feedback import Feedback
from hone.app.client.local import LocalBackend
from hone.library import Hone
from hone.wire.canonical import canonical, digest
from tests.transcripts import Transcript

PLANTED = "zebra"
SECRET = "sk-live0123456789abcdefghijklmn"
NAMESPACE, RUN, TARGET = "zebra-team", "zebra-run", "zebra-profile"
SCRIPT = "<script>alert('zebra')</script>"
FORMULA = "=1+1"
HELD_BACK = 40


def _rows():
    for split, size in (("holdout", HELD_BACK), ("validation", 4), ("train", 2)):
        for n in range(size):
            yield {
                "id": f"zebra-{split}-{n}",
                "input": f"{FORMULA} zebra {split} {SECRET} {n}",
                "expected": "zebra-rare" if n >= 35 else "zebra-common",
                "group": f"zebra {split} {n // 2 if n < 10 else n}",
                "tags": ["safety" if n == 4 else "zebra-vip" if n % 2 else "<script>zebra"],
                "split": split,
            }


def _agent(text, profile):
    """The change mends 33 tasks, and spoils one of the five that expect the rare label."""
    number, changed = int(text.split()[-1]), "Mended" in profile["zebra-prompt.md"]
    if number >= 35:
        return SCRIPT if changed and number == 39 else "zebra-rare"
    if number == 1 and not changed:
        raise RuntimeError(f"zebra crashed in /home/zebra with {SECRET}")
    return "zebra-common" if changed or number in (0, 4) else f"{SCRIPT} {SECRET}"


def _build(folder):
    (project := folder / "zebra-project").mkdir(parents=True)
    traces = Transcript("Help zebra.").call("Skill", {"skill": "zebra-skill"}, "zebra broke", times=3).saved(project)
    change = {"set": {"zebra-prompt.md": f"Mended, zebra.\n```\n{SCRIPT}\n"}}
    target = {
        "apiVersion": "v1",
        "kind": names.CONFIG_MAP,
        "metadata": {"name": TARGET, "labels": {names.TARGET: "true"}},
        "data": {"zebra-prompt.md": "Be zebra.\n", "zebra-notes.txt": SECRET},
    }
    spec = {
        "target": {"configMapRef": {"name": TARGET}},
        "agent": {
            "image": "zebra/agent",
            "command": ["/home/zebra/agent"],
            "env": [{"name": "ZEBRA", "value": SECRET}],
        },
        "tasks": {"sources": [{"inline": list(_rows())}]},
        "generators": [{"type": "authored", "name": "zebra-change", "authored": change}],
        "gates": {"protectedTags": ["Safety", "Zebra-VIP"]},
        "measurement": {"repeats": 2, "seed": 7},
        "evidence": traces,
        "budget": {"executions": 500},
    }
    run = {"apiVersion": names.API_VERSION, "kind": names.RUN, "metadata": {"name": RUN}, "spec": spec}
    hone = Hone(folder / "state", namespace=NAMESPACE, agent=_agent)
    status = hone.apply(target, run)[-1]["status"]
    assert status["outcome"] == "proposed", status
    asyncio.run(_comment(folder / "state", status["proposal"]))
    return status["proposal"]


async def _comment(folder, name):
    async with contextlib.aclosing(LocalBackend(folder, NAMESPACE)) as session:
        proposal = await session.records.get(names.PROPOSAL, NAMESPACE, name)
        comment = f"@zebra | {SCRIPT}\n\n# ![x](http://zebra.example/x.png) fixes #1"
        proposal["spec"]["review"] = {"decision": "feedback", "reviewer": "Zebra <b>", "comment": comment}
        await session.records.replace(proposal)
        for kind in ("public", "private"):
            said = Feedback(id=f"zebra-{kind}", score=0, comment=f"zebra {SECRET}", private=kind == "private")
            await session.call(operations.ADD_FEEDBACK, TARGET, said)


@functools.cache
def _built(folder):
    # In a thread, since the library runs an event loop of its own.
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(_build, folder).result()


def copy(tmp_path_factory, folder):
    """Returns the Proposal's name."""
    template = tmp_path_factory.getbasetemp() / "planted"
    proposal = _built(template)
    shutil.copytree(template / "state", folder, dirs_exist_ok=True)
    return proposal


def is_clean(text):
    return PLANTED not in text.lower() and SECRET not in text


async def fetched(session, proposal, *, deidentify=False):
    bundle = operations.DEIDENTIFIED_BUNDLE if deidentify else operations.BUNDLE
    return b"".join([piece async for piece in await session.call(bundle, proposal)])


def unzipped(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(data := io.BytesIO(), "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def indexed(files, **fields):
    """With an index that agrees with the files, as anyone could write it."""
    digests = {name: digest(data) for name, data in files.items() if name != "bundle.json"}
    return files | {"bundle.json": canonical(json.loads(files["bundle.json"]) | {"files": digests} | fields)}


def resealed(files, change=lambda sealed: None):
    """With every digest that cites the receipts made to agree, so that only computing again can tell."""
    sealed = json.loads(files["proposal.json"])
    sealed["evidence"]["receipts"]["digest"] = digest(files["receipts.jsonl"])
    change(sealed)
    data = canonical(sealed)
    return indexed(files | {"proposal.json": data}, proposal=names.child_name(sealed["run"], digest(data)))
