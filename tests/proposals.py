"""A folder with real Proposals, made once and copied for each test, and a bench that reconciles it."""

import base64
import contextlib
import functools
import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

from hone.api import names
from hone.api.kinds import KINDS
from hone.app.adapters import installed
from hone.engine.world import World
from hone.library import Hone
from hone.local.executor import LocalExecutor
from hone.local.records import LocalRecords
from hone.ports.clock import Clock
from hone.ports.records import Key
from hone.profiles.profile import Profile
from hone.reconcile import activation, proposal
from hone.reconcile.controller import Controller
from hone.store.store import SqliteStore
from tests.reasons import check_codes

TARGET = "profile"
BASE = Profile(
    {"prompt.md": "Repeat it, é 😀 \r\n\n", "knowledge-old.md": "", "notes.txt": "Kept."},
    {"knowledge.bin": base64.b64encode(bytes(range(256))).decode()},
)
CHANGE = {"set": {"prompt.md": "Shout.\n", "knowledge.md": "Added.\n"}, "remove": ["knowledge-old.md", "knowledge.bin"]}
CHANGED = Profile({"prompt.md": "Shout.\n", "knowledge.md": "Added.\n", "notes.txt": "Kept."})
ESCAPE = "\x1b[2J"
_SCRIPT = 'grep -q Shout "$HONE_PROFILE/prompt.md" && tr a-z A-Z || cat'


def target(profile=BASE):
    metadata = {"name": TARGET, "labels": {names.TARGET: "true", "team": "a"}, "annotations": {"owner": "support"}}
    return {"apiVersion": "v1", "kind": names.CONFIG_MAP, "metadata": metadata, **profile.fields()}


def run(name, change=CHANGE, tasks=10, **spec):
    rows = [
        {"input": f"{name} {split} {n}", "expected": f"{name} {split} {n}".upper(), "split": split}
        for split, number in (("train", 2), ("validation", 3), ("holdout", tasks))
        for n in range(number)
    ]
    spec = {
        "target": {"configMapRef": {"name": TARGET}},
        "agent": {"image": "agent", "command": ["sh", "-c", _SCRIPT]},
        "tasks": {"sources": [{"inline": rows}]},
        "generators": [{"type": "authored", "name": "change", "authored": change}],
        "budget": {"executions": 500},
    } | spec
    return {"apiVersion": names.API_VERSION, "kind": names.RUN, "metadata": {"name": name}, "spec": spec}


def _agent(text, profile):
    if "Whisper" in profile["prompt.md"]:
        raise RuntimeError(f"{ESCAPE}hoarse")
    cue = "Later" if text.startswith("later") else "Shout"
    return text.upper() if cue in profile["prompt.md"] else text


def _build(folder):
    hone, rival = Hone(folder, agent=_agent), {"set": {"prompt.md": "Shout louder.\n"}}
    first = run("first")
    first["spec"]["generators"].append(
        {"type": "authored", "name": "poor", "authored": {"set": {"prompt.md": "Whisper."}}}
    )
    hone.apply(target(CHANGED), run("later", {"set": {"prompt.md": "Later.\n", "knowledge.md": "Later.\n"}}))
    hone.apply(target(), first, run("rival", rival), run("manual", activation={"mode": "manual", "expiresAfter": "1h"}))
    made = {each["metadata"]["name"]: each["status"] for each in hone.find(names.RUN)}
    assert all(status["outcome"] == "proposed" for status in made.values()), made
    return {name: status["proposal"] for name, status in made.items()}


@functools.cache
def _built(folder):
    # In a thread, since the library runs an event loop of its own.
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(_build, folder).result()


def copy(tmp_path_factory, folder):
    """Returns the Proposals' names by run.

    `first` and `manual` turn BASE into CHANGED, `rival` was measured against BASE too, and `later` against CHANGED.
    """
    template = tmp_path_factory.getbasetemp() / "proposals"
    proposals = _built(template)
    shutil.copytree(template, folder)
    return proposals


class SteppedClock(Clock):
    """A microsecond passes with each look, and more only when a test says so."""

    def __init__(self):
        self.time = datetime(2100, 1, 1, tzinfo=UTC)

    def now(self):
        self.advance(microseconds=1)
        return self.time

    def advance(self, **by):
        self.time += timedelta(**by)


class Watched:
    """The reconcilers' Records. Each call goes through `around(method, arguments, call)`, which may add a fault."""

    def __init__(self, records):
        self._records = records
        self.writes, self.events = [], []
        self.around = lambda method, arguments, call: call()

    def __getattr__(self, method):
        async def call(*arguments, **options):
            answer = await getattr(self._records, method)(*arguments, **options)
            if is_write(method, arguments):
                self.writes.append(Profile.of(answer))
            elif method == "post_event":
                self.events.append((arguments[0]["kind"], arguments[1], options["warning"]))
            return answer

        return lambda *arguments, **options: self.around(method, arguments, lambda: call(*arguments, **options))


def is_write(method, arguments):
    return method == "replace" and arguments[0]["metadata"]["name"] == TARGET and not is_fence(method, arguments)


def is_fence(method, arguments):
    return method == "replace" and names.annotation(arguments[0], names.FENCED) is not None


def condition(obj, type_):
    return next((each for each in obj["status"].get("conditions", []) if each["type"] == type_), None)


def check_status(obj):
    """The invariants of kstatus, for a resource that its reconciler has seen."""
    status, generation = KINDS[obj["kind"]].status.parse(obj["status"], "status"), obj["metadata"]["generation"]
    types = [each.type for each in status.conditions]
    assert status.observed_generation == generation
    assert "Ready" in types and len(types) == len(set(types))
    for each in status.conditions:
        assert each.observed_generation == generation
        assert each.reason.isalpha() and each.reason[0].isupper() and each.message
        assert datetime.fromisoformat(each.last_transition_time)
        assert each.status == "True" or each.type not in ("Stalled", "Reconciling")
    assert sum(map(status.holds, ("Ready", "Stalled", "Reconciling"))) <= 1
    if outcome := obj["status"].get("outcome"):
        ready = outcome in ("applied", "already-applied") if obj["kind"] == names.ACTIVATION else outcome != "failed"
        ready |= obj["status"].get("reasonCode") == "NothingWritten"
        ready &= not any(each["state"] in ("failed", "stalled") for each in obj["status"].get("restarts", []))
        assert (status.holds("Ready"), status.holds("Stalled")) == (ready, not ready)
    check_codes(obj)


class Bench:
    """`records` is the user's way in, and `watched` the reconcilers'."""

    def __init__(self, tmp_path_factory):
        self.folder = tmp_path_factory.mktemp("bench") / "state"
        self.proposals = copy(tmp_path_factory, self.folder)
        self.clock = SteppedClock()
        self.records = LocalRecords(self.folder / "records.db", self.clock)
        self.watched, self.store = Watched(self.records), SqliteStore(self.folder)
        self.world = World(self.watched, self.store, LocalExecutor(self.records), installed(), self.clock)

    def close(self):
        self.records.close()
        self.store.close()

    async def get(self, kind, name):
        return await self.records.get(kind, "default", name)

    async def profile(self):
        return Profile.of(await self.get(names.CONFIG_MAP, TARGET))

    async def proposal(self, run="first"):
        return await self.get(names.PROPOSAL, self.proposals[run])

    async def backups(self):
        found = await self.records.find(names.CONFIG_MAP, "default")
        return [each for each in found if names.label(each, names.BACKUP_OF)]

    async def delete(self, kind, name):
        await self.records.delete(await self.get(kind, name))

    async def edit(self, data=None, metadata=None, **fields):
        """Someone else's edit of the target."""
        old = await self.get(names.CONFIG_MAP, TARGET)
        merged = {"data": old["data"] | (data or {}), "metadata": old["metadata"] | (metadata or {})}
        return await self.records.replace(old | merged | fields)

    async def remake_target(self, profile):
        await self.delete(names.CONFIG_MAP, TARGET)
        new = target(profile)
        new["metadata"]["namespace"] = "default"
        await self.records.create(new)

    async def review(self, run, decision="approve", reviewer="reviewer", **fields):
        obj = await self.proposal(run)
        obj["spec"]["review"] = {"decision": decision, "reviewer": reviewer, **fields}
        await self.records.replace(obj)

    async def approve(self, run="first"):
        """Returns the Activation that it leads to, or None."""
        await self.review(run)
        await self.settle()
        return await self.get(names.ACTIVATION, self.proposals[run])

    async def create(self, name, namespace="default", **spec):
        metadata = {"name": name, "namespace": namespace}
        obj = {"apiVersion": names.API_VERSION, "kind": names.ACTIVATION, "metadata": metadata, "spec": spec}
        return await self.records.create(obj)

    async def activate(self, name, namespace="default", **spec):
        key = Key.of(await self.create(name, namespace, **spec))
        await self.settle()
        return await self.records.get(*key)

    async def step(self, kind, name):
        """One pass of one reconciler."""
        reconcile = {names.ACTIVATION: activation.reconcile, names.PROPOSAL: proposal.reconcile}[kind]
        return await reconcile(Key(kind, "default", name), await self.get(kind, name), self.world)

    @contextlib.asynccontextmanager
    async def controller(self):
        controller = Controller(self.world, give_up_after=5)
        self.records.on_change = lambda obj, deleted: controller.notice(obj, deleted=deleted)
        try:
            yield controller
        finally:
            await controller.queue.close()

    @contextlib.asynccontextmanager
    async def operator(self):
        """A controller that has looked at everything once, as one does when it starts."""
        async with self.controller() as controller:
            await controller.resync()
            await controller.queue.idle()
            yield controller

    async def settle(self):
        """Start an operator, run it until it is idle, and check every status."""
        async with self.operator():
            pass
        for kind in KINDS:
            for obj in await self.records.find(kind, None):
                check_status(obj)
