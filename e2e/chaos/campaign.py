"""Sets the stage, plays a plan's stories, and has the checker judge what they left."""

import asyncio
import contextlib
import os
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from e2e.chaos import checker, database
from e2e.chaos.agents import Agents
from e2e.chaos.api import Api, Refused, path
from e2e.chaos.canary_story import CanaryPlayer
from e2e.chaos.checker.history import Object, Violation, read_audit_log
from e2e.chaos.checker.remains import check_remains
from e2e.chaos.checker.replicas import Witnessed
from e2e.chaos.crowd_story import CrowdPlayer
from e2e.chaos.faults import Stage
from e2e.chaos.fleet import Fleet
from e2e.chaos.models import Models
from e2e.chaos.plan import KINDS, Fault, Plan, Story, faults
from e2e.chaos.pod import standing_in
from e2e.chaos.proxy import Proxy
from e2e.chaos.story import Player
from e2e.chaos.traffic import Traffic
from e2e.chaos.traps import Traps
from e2e.chaos.waiting import Stuck, until
from e2e.launcher.places import AUDIT_LOG, AUDITED_IN_FULL, LOGS


@dataclass
class Result:
    plan: Plan
    landed: list[Fault]
    violations: list[Violation]
    figures: dict[str, int]

    @property
    def failures(self) -> list[str]:
        absent = {fault.sort for fault in faults(self.plan.stories)} - {fault.sort for fault in self.landed}
        few = [f"Only {len(self.landed)} faults landed, of {self.plan.least}."] * (len(self.landed) < self.plan.least)
        return [*map(str, self.violations), *few, *(f"No {kind} landed." for kind in sorted(absent))]

    def __str__(self) -> str:
        rows = dict(Counter(each.sort for each in sorted(self.landed, key=lambda f: (KINDS.index(f.kind), f.long))))
        rows |= {"faults landed": len(self.landed), "faults planned": len(faults(self.plan.stories))} | self.figures
        table = [f"{name:32}{count:8}" for name, count in rows.items()]
        return "\n".join([*table, *(self.failures or ["Every invariant held."])])


def plan_log(plan: Plan) -> Path:
    return LOGS / f"chaos-{'replicas' if plan.replicated else 'operator'}.log"


async def conduct(plan: Plan) -> Result:
    began, host = time.monotonic(), os.environ["HONE_CLUSTER_HOST"]
    namespaces = AUDITED_IN_FULL[: len(plan.stories)]
    async with contextlib.AsyncExitStack() as stack:
        api = await stack.enter_async_context(contextlib.aclosing(Api()))
        await _clear(api)
        for namespace in AUDITED_IN_FULL:
            await api.gone(path("namespaces", None, namespace))
        offset, traps, agents = AUDIT_LOG.stat().st_size, Traps(), Agents()
        await stack.enter_async_context(agents.serving(host))
        models = await stack.enter_async_context(contextlib.aclosing(Models(agents, host)))
        await stack.enter_async_context((traffic := Traffic(api, traps)).serving(host))
        port = await stack.enter_async_context((proxy := Proxy(api, traps)).serving(host))
        shared = await stack.enter_async_context(database.serving(host, traps)) if plan.replicated else None
        pods = await stack.enter_async_context(standing_in(api, host, port, shared and shared.url))
        # Before the release's operator is back, which knows nothing of these runs.
        stack.push_async_callback(_clear, api)
        if shared:
            shared.keep_journal()
        fleet = Fleet({pod.address: pod for pod in pods}, traps, proxy, shared)
        stage, places = Stage(api, traps, proxy, fleet, agents, models, traffic), asyncio.Semaphore(plan.at_once)
        try:
            played = await asyncio.gather(
                *(_play(stage, *each, places) for each in zip(plan.stories, namespaces, strict=True))
            )
            remains = await _at_rest(stage)
        finally:
            log = "".join([f"{pod.name} {line}\n" for pod in pods for line in (await pod.log()).splitlines()])
            plan_log(plan).write_text(log)
        tenures, acts = shared.journal() if shared else ([], [])
        seen = Witnessed([*tenures, *proxy.tenures], [*acts, *proxy.acts], stage.outages)
        history = read_audit_log(AUDIT_LOG, offset)
        await _admitting(api)
    violations = [*filter(None, played), *checker.check(history, stage.snapshots, remains, seen)]
    figures = checker.figures(history, stage.snapshots, seen) | {
        "exits of the operator's own": log.count("The operator ended by itself"),
        "tracebacks in its log": log.count("Traceback"),
        "seconds": round(time.monotonic() - began),
    }
    return Result(plan, stage.landed, violations, figures)


async def _clear(api: Api) -> None:
    for each in await api.find("namespaces"):
        if each["metadata"]["name"] in AUDITED_IN_FULL:
            await api.call("DELETE", path("namespaces", None, each["metadata"]["name"]))


async def _admitting(api: Api) -> None:
    """A restarted API server denies Activations for a while, which whoever uses the cluster next must not meet."""
    probe = {"apiVersion": "hone.dev/v1alpha1", "kind": "Activation", "metadata": {"name": "probe"}}
    await api.call("POST", f"{path('activations', 'default')}?dryRun=All", probe | {"spec": {"revert": "none"}})


async def _play(stage: Stage, story: Story, namespace: str, places: asyncio.Semaphore) -> Violation | None:
    try:
        await (CanaryPlayer if story.canary else CrowdPlayer if story.rivals else Player)(stage, story, namespace).play(
            places
        )
    except (Stuck, Refused) as error:
        stage.say(namespace, str(error))
        return Violation("stuck", str(error))
    stage.say(namespace, "done")
    return None


async def _at_rest(stage: Stage) -> list[Object]:
    """What is in the cluster once the clean-up is over, or has had its time."""
    remains: list[Object] = []

    async def clean() -> bool:
        kinds = [(each, "") for each in ("improvementruns", "candidates", "proposals", "activations", "configmaps")]
        kinds += [(each, "hone.dev/run-uid") for each in ("jobs", "pods", "secrets")]
        kinds += [("deployments", ""), ("replicasets", "hone.dev/copy"), ("pods", "hone.dev/copy")]
        found = [each for plural, labels in kinds for each in await stage.api.find(plural, None, labels)]
        remains[:] = [each for each in found if each["metadata"]["namespace"] in AUDITED_IN_FULL]
        return await stage.snapshot() and not any(check_remains(remains, stage.snapshots[-1]))

    with contextlib.suppress(Stuck):
        await until("the clean-up", clean, 60)
    return remains
