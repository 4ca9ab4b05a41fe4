"""Plays one story as its user would, and strikes its faults on the way."""

import asyncio
import contextlib
import functools
from collections.abc import AsyncIterator

import aiohttp

from e2e import objects
from e2e.chaos.agents import RUN, Call
from e2e.chaos.api import path
from e2e.chaos.checker.history import Object
from e2e.chaos.faults import TARGET, Stage
from e2e.chaos.models import CALL_TOKENS
from e2e.chaos.plan import OUTAGE, TASK, Fault, Story
from e2e.chaos.proxy import Request
from e2e.chaos.traps import Message, Trap
from e2e.chaos.waiting import Stuck, until
from e2e.cluster import IMAGE, message
from tests import metered

BASE = {"prompt.md": "Echo it.\r\n", "notes.txt": "Kept."}
_CHANGED = BASE | {"prompt.md": "Use upper case."}
_HOLDOUT, _VALIDATION, _AMPLE = 16, 2, 200
_REVIEW = {"decision": "approve", "reviewer": "kubernetes-admin"}


class Player:
    def __init__(self, stage: Stage, story: Story, namespace: str) -> None:
        self._stage, self._story, self._namespace, self._api = stage, story, namespace, stage.api
        self._run = path("improvementruns", namespace, RUN)
        self._struck: list[str] = []
        self._landed: list[Fault] = []
        self._late: list[Request] = []
        self._made, self._patience = 0, story.patience

    async def play(self, place: asyncio.Semaphore) -> None:
        """Raises Stuck if something does not end, or ends worse than its faults excuse."""
        metadata = {"name": self._namespace, "labels": {"pod-security.kubernetes.io/enforce": "restricted"}}
        async with place:
            await self._api.call("POST", path("namespaces"), {"metadata": metadata})
            await self._create("configmaps", objects.target() | {"data": BASE})
            if proposal := await self._measure(await self._deploy()):
                await self._activate_all(proposal)
            if "delete-namespace" in self._struck:
                await self._api.gone(path("namespaces", None, self._namespace))

    async def _deploy(self) -> Object:
        """Makes what serves the target, and returns the run's fields that name it. Here nothing does."""
        return {}

    async def _create(self, plural: str, obj: Object) -> None:
        await self._api.call("POST", path(plural, self._namespace), obj)

    async def _strike(self, fault: Fault, held: Message | Call) -> bool:
        self._struck.append(fault.kind)
        if landed := await self._stage.strike(fault, self._namespace, held):
            self._landed.append(fault)
        return landed

    async def _arrive(self, fault: Fault, write: Request) -> None:
        """The write of a killed operator is still on its way."""
        if fault.moment == "late":
            self._late.append(write)
        else:
            await asyncio.sleep(3 * fault.roll)
            await self._send(write)

    async def _send(self, write: Request) -> None:
        # The API server may be restarting.
        with contextlib.suppress(aiohttp.ClientError):
            await self._stage.proxy.send(write)

    @contextlib.asynccontextmanager
    async def _trapped(self, faults: list[Fault]) -> AsyncIterator[None]:
        """No fault is still striking when the block has ended."""
        striking: list[asyncio.Task[object]] = []

        async def spring(fault: Fault, held: Message) -> None:
            if isinstance(held, Request) and fault.delays_a_write:
                proxy.stale.append(held)
            striking.append(task := asyncio.create_task(self._strike(fault, held)))
            await asyncio.wait([task])
            if isinstance(held, Request) and fault.kind == "kill" and fault.moment in ("during", "late"):
                striking.append(asyncio.create_task(self._arrive(fault, held)))

        proxy, traps = self._stage.proxy, self._stage.traps
        own = [Trap(fault, self._namespace, functools.partial(spring, fault)) for fault in faults]
        traps.laid += own
        try:
            yield
        finally:
            traps.laid = [each for each in traps.laid if each not in own]
            proxy.stale = [each for each in proxy.stale if each.namespace != self._namespace]
            while striking:
                await striking.pop(0)

    async def _ended(self, where: str) -> Object | None:
        """The object once it has an outcome, and a stand-in once it is gone."""
        obj = await self._api.call("GET", where)
        if not obj or "delete-namespace" in self._struck:
            return {"status": {"outcome": "deleted"}}
        status = obj.get("status", {})
        if not (status.get("outcome") and status["observedGeneration"] == obj["metadata"]["generation"]):
            return None
        if status["outcome"] == "budget-exhausted" and self._story.metered:
            # By little, so that the run stays close to its budget.
            tokens = obj["spec"]["budget"]["tokens"] + 24 * CALL_TOKENS
            await self._stage.snapshot()
            self._stage.say(self._namespace, "the tokens ran out, and are raised")
            await self._api.call("PATCH", where, {"spec": {"budget": {"tokens": tokens}}})
            return None
        return obj

    async def _outcome(self, where: str, *allowed: str) -> Object:
        obj = await until(f"the outcome of {where}", lambda: self._ended(where), self._patience)
        deleted = {"delete-namespace", "delete-run" if where == self._run else "delete-activation"}.intersection(
            self._struck
        )
        if (outcome := obj["status"]["outcome"]) not in (*allowed, deleted and "deleted"):
            raise Stuck(f"{where} ended {outcome}, not {' or '.join(allowed)}. {message(obj)}")
        return dict(obj["status"])

    async def _measure(self, fields: Object) -> str | None:
        """Returns the Proposal's name, unless the run was deleted."""
        story = self._story
        if story.metered:
            await self._create("secrets", await self._stage.models.endpoint(self._namespace))
        async with self._trapped([fault for fault in story.run if fault.step != TASK]):
            with self._stage.agents.holding(self._namespace) as calls:
                await self._start(fields, calls)
                for fault in (fault for fault in story.run if fault.step == TASK):
                    await self._strike_a_task(fault, calls)
            status = await self._finish()
        return status.get("proposal") if story.activations or story.canary else None

    def _manifest(self, name: str, fields: Object) -> Object:
        story, stage = self._story, self._stage
        # Each fault in a task uses up two tasks, and some miss.
        holdout = max(_HOLDOUT, 2 * sum(fault.step == TASK for fault in story.run))
        executions = 2 * (holdout + _VALIDATION)
        agent = {"image": IMAGE, "command": stage.agents.command(self._namespace, name), "concurrency": 1}
        agent |= {"timeout": "10m", "resources": {"requests": {"cpu": "1m"}}}
        budget = {"executions": executions if story.tight else _AMPLE}
        if story.metered:
            agent |= {"command": stage.models.command(self._namespace), "maxTokensPerTask": CALL_TOKENS}
            budget |= {"tokens": (executions + 12) * CALL_TOKENS}
            fields = fields | {"models": [metered.model(maxOutputTokens=20)]}
        return objects.run(
            name,
            tasks=objects.rows(holdout, _VALIDATION),
            agent=agent,
            budget=budget,
            measurement={"earlyStop": holdout == _HOLDOUT and not story.tight},
            **fields,
        )

    async def _start(self, fields: Object, calls: list[Call]) -> None:
        await self._create("improvementruns", self._manifest(RUN, fields))

    async def _finish(self) -> Object:
        status = await self._outcome(self._run, "proposed", *["budget-exhausted"] * self._story.tight)
        if status["outcome"] == "budget-exhausted":
            self._stage.say(self._namespace, "the budget ran out, and is raised")
            await self._api.call("PATCH", self._run, {"spec": {"budget": {"executions": _AMPLE}}})
            status = await self._outcome(self._run, "proposed")
        return status

    async def _strike_a_task(self, fault: Fault, calls: list[Call]) -> None:
        """Another story's fault can end the task that this one aims at, so it tries until it lands or the run ends."""
        landed = False
        # One task goes through between faults, or a single one would be lost until it is given up.
        while not landed and (spared := await self._next(calls)):
            spared.release()
            if call := await self._next(calls):
                landed = await self._strike(fault, call)
                call.release()

    async def _next(self, calls: list[Call]) -> Call | None:
        """A task in flight, unless the run has ended."""

        async def look() -> Call | Object | None:
            return next((call for call in calls if call.waiting), None) or await self._ended(self._run)

        found = await until(f"a task of {self._run}", look, self._patience)
        return found if isinstance(found, Call) else None

    async def _activate_all(self, proposal: str) -> None:
        await self._activate({"proposal": proposal}, "failed")
        spec, before, after = {"proposal": proposal}, BASE, _CHANGED
        for faults in self._story.activations:
            if not (name := await self._write(spec, faults, before, after)):
                return
            spec, before, after = {"revert": name}, after, before

    async def _activate(self, spec: Object, *allowed: str) -> tuple[str, str]:
        self._made += 1
        name = f"activation-{self._made}"
        await self._create("activations", objects.activation(name, **spec))
        return name, (await self._outcome(path("activations", self._namespace, name), *allowed))["outcome"]

    async def _approve(self, proposal: str, *allowed: str) -> tuple[str, str]:
        where = path("activations", self._namespace, proposal)
        await self._api.call("PATCH", path("proposals", self._namespace, proposal), {"spec": {"review": _REVIEW}})
        await self._api.seen(where, "the making", bool, self._patience)
        return proposal, (await self._outcome(where, *allowed))["outcome"]

    async def _write(self, spec: dict[str, str], faults: list[Fault], before: Object, after: Object) -> str | None:
        """Returns the Activation that answers for the target now holding `after`; None if the target is no more."""
        kinds = {fault.kind for fault in faults}
        allowed = ["applied"]
        allowed += ["conflict", "indeterminate"] if kinds & {"edit-target", "recreate-target"} else []
        allowed += ["failed"] if "recreate-target" in kinds else []
        earlier = len(self._struck)
        outage = next((fault for fault in faults if fault.step == OUTAGE), None)
        async with self._trapped(faults):
            async with self._stage.outage(outage, self._namespace) if outage else contextlib.nullcontext():
                approves = "proposal" in spec
                name, outcome = await (
                    self._approve(spec["proposal"], *allowed) if approves else self._activate(spec, *allowed)
                )
            while self._late:
                await self._send(self._late.pop())
            if outcome == "conflict" and "recreate-target" not in kinds:
                await self._set(before)
                name, outcome = await self._activate(spec, *allowed)
        await self._check_excuse(name, outcome, self._struck[earlier:])
        if kinds & {"recreate-target", "delete-namespace"}:
            return None
        if outcome == "applied":
            # With the prior bytes back, only the record of the first write stands in the way of a second.
            await self._set(before)
            await self._activate(spec, "already-applied")
        await self._set(after)
        return name

    async def _check_excuse(self, name: str, outcome: str, struck: list[str]) -> None:
        """A fault that was only planned excuses nothing, and only a write that was begun can be in doubt."""
        if outcome in ("applied", "deleted"):
            return
        obj = await self._api.call("GET", where := path("activations", self._namespace, name))
        if not {"edit-target", "recreate-target"}.intersection(struck):
            raise Stuck(f"{where} ended {outcome}, though nobody touched its target. {message(obj)}")
        if outcome == "indeterminate" and not obj["status"].get("backup"):
            raise Stuck(f"{where} ended indeterminate, though it began no write. {message(obj)}")

    async def _set(self, data: Object) -> None:
        await self._api.call("PATCH", path("configmaps", self._namespace, TARGET), {"data": data})
