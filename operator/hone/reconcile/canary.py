"""Tries an approved change on a share of real traffic before its Activation may write it.

An ending is recorded on the Proposal, which a promotion reads, then in the Activation's status, and only then acted on.
So a kill changes no ending, and deleting the Activation takes back no stop.
"""

import contextlib
from dataclasses import dataclass
from typing import cast

from hone.api import names
from hone.api.activation import ActivationStatus
from hone.api.base import MESSAGE_LENGTH, Interval, seconds
from hone.api.canary import POD_PREFIXES, Canary, CanaryRecord, CanaryState, CanaryStatus
from hone.api.errors import BadInput, cut
from hone.api.names import Object
from hone.api.reasons import Reason
from hone.engine.activation import canary_comparison, canary_health, canary_pods, workloads
from hone.engine.activation.authorization import OUTCOMES, Apply, Refusal, Wait, WriteRequest, asked_to_abort
from hone.engine.activation.canary_pods import Copy
from hone.engine.activation.canary_traffic import Scope
from hone.engine.activation.target_write import TargetWriter
from hone.engine.targets.canary_copies import SIDES, Original, share
from hone.engine.targets.write_journal import revert_command
from hone.engine.world import World
from hone.measure.comparison import rounded
from hone.ports.clock import epoch, from_epoch, precise_timestamp
from hone.ports.records import Key, Refused
from hone.profiles.profile import Profile
from hone.reconcile import proposal
from hone.reconcile.queue import Next
from hone.reconcile.status import set_health, write_status

_LOOKS, _LONGEST_PAUSE = 200, 30.0
_STATES: dict[str, CanaryState] = {"stopped": "stopped", "timed-out": "timed-out", "aborted": "aborted"}


async def tried(
    obj: Object, status: ActivationStatus, request: WriteRequest | Refusal, world: World
) -> WriteRequest | Refusal:
    """Return the request if it has no canary or has passed it, or else why it ends. Raises Wait until then."""
    if status.canary is None:
        spec = request.spec.sealed.activation.canary if isinstance(request, Apply) else None
        if spec is None or obj["spec"].get("promote"):
            return request
        status.canary = CanaryStatus(deployment=spec.deployment or "")
    canary = status.canary
    if canary.running:
        try:
            if isinstance(request, Refusal):
                raise request
            pause = await _Trial(obj, status, canary, cast(Apply, request), world).step()
        except Refusal as refusal:
            if not canary.started_at and refusal.why.reason != "CanaryAborted":
                status.canary = None
                return refusal
            _end(canary, refusal, status, world)
        if canary.started_at and not canary.running:
            await _tell_proposal(obj, status, canary, world)
        await _save(obj, status, canary, world)
        if canary.running:
            raise Wait(pause)
    if canary.state == "passed":
        if isinstance(request, Apply):
            request.tried = True
        return request
    reason = "AlreadyWritten" if canary.state == "promoted" else cast(Reason, canary.reason_code)
    command = next(iter(status.commands), None)
    return Refusal(reason, canary.message.removesuffix(f" {command}"), command)


def _end(canary: CanaryStatus, refusal: Refusal, status: ActivationStatus, world: World) -> None:
    why, canary.ended_at = refusal.why, world.clock.precise_timestamp()
    if why.reason == "AlreadyWritten":
        canary.state, canary.reason_code = "promoted", "CanaryPromoted"
    else:
        canary.state, canary.reason_code = _STATES.get(OUTCOMES.get(why.reason, ""), "failed"), why.reason
    canary.message, status.commands = cut(str(why), MESSAGE_LENGTH), [why.command] if why.command else []


async def _tell_proposal(obj: Object, status: ActivationStatus, canary: CanaryStatus, world: World) -> None:
    meta, state = obj["metadata"], _STATES.get(canary.state)
    fields = {"activation": meta["name"], "state": state, "reasonCode": canary.reason_code}
    record, name = CanaryRecord.model_validate(fields) if state else None, obj["spec"]["proposal"]
    async with world.locks.named("target", meta["namespace"], status.target.name if status.target else ""):
        writer = await proposal.note_canary(meta["namespace"], name, record, world.records, world.clock)
    if writer and state:
        late = f'Activation "{writer}" promoted the change just before its canary ended as {state}.'
        undo = revert_command(writer, meta["namespace"])
        _end(canary, Refusal("AlreadyWritten", f"{late} To undo it:", undo), status, world)


async def _save(obj: Object, status: ActivationStatus, canary: CanaryStatus, world: World) -> None:
    if canary.running:
        meta = obj["metadata"]
        abort = f"hone abort {meta['name']} -n {meta['namespace']}"
        message = f"{cut(canary.message, MESSAGE_LENGTH - 500)} The target is not written yet. To give it up: {abort}"
        set_health(status, "working", f"Canary{canary.state.title()}", message, abort)
    else:
        reason = "CanaryPassed" if canary.state == "passed" else "CanaryEnded"
        set_health(status, "working", reason, canary.message, *status.commands)
    obj |= await write_status(obj, status, world.records, world.clock)


async def remove_copies(obj: Object, status: ActivationStatus, world: World) -> None:
    # A refusal must not hold up the outcome. `sweep` goes on until they are gone.
    with contextlib.suppress(Refused):
        if status.canary and status.canary.started_at:
            await canary_pods.remove(obj["metadata"]["namespace"], obj["metadata"]["name"], world.records)


async def sweep(obj: Object, status: ActivationStatus, world: World) -> Next:
    """Remove a finished Activation's copies once more, when the API server has given up any creation that it had.

    This only tidies up. A copy that a paused replica sends later still serves nothing, and goes with the Activation.
    """
    if (canary := status.canary) is None or canary.copies_removed:
        return None
    left = world.settings.write_lifetime - world.clock.since(canary.ended_at or "")
    await canary_pods.remove(obj["metadata"]["namespace"], obj["metadata"]["name"], world.records)
    if left > 0:
        return left
    canary.copies_removed = True
    obj |= await write_status(obj, status, world.records, world.clock)
    return None


@dataclass
class _Trial:
    """One pass over a running canary."""

    obj: Object
    status: ActivationStatus
    canary: CanaryStatus
    request: Apply
    world: World

    def __post_init__(self) -> None:
        self.sealed = self.request.spec.sealed
        assert self.sealed.activation.canary and self.sealed.live
        self.spec: Canary = self.sealed.activation.canary
        self.delay = seconds(self.sealed.live.initial_delay)
        self.name, self.namespace = (str(self.obj["metadata"][each]) for each in ("name", "namespace"))
        self.records, self.clock = self.world.records, self.world.clock

    async def step(self) -> float:
        """Move the canary on, and say how long to wait. Raises the Refusal that ends it without a write."""
        canary, world = self.canary, self.world
        async with world.locks.named("target", self.namespace, self.sealed.target.name):
            writer = TargetWriter(self.records, world.runs, self.clock, world.settings)
            present = await writer.rehearse(self.obj, self.request)
        await self._heed_abort()
        pause = min(max(1.0, seconds(self.spec.timeout) / _LOOKS), _LONGEST_PAUSE)
        # Its own status wakes an Activation, and every look changes that.
        if canary.looked_at and 0 <= (since := self.clock.since(canary.looked_at)) < pause:
            return pause - since
        try:
            original = await Original.read(self.namespace, canary.deployment, self.sealed.target.name, self.records)
            if canary.state == "queued" and not await self._begin(original):
                return _LONGEST_PAUSE / 3
            if canary.template != workloads.template_digest(original.obj):
                changed = f'Deployment "{original.name}" has another pod spec than was copied. {canary_health.AGAIN}'
                raise Refusal("CanaryDisturbed", changed)
            copies = await self._copies(original, present)
        except BadInput as error:
            raise Refusal("CanaryRefused", f"The canary cannot run. {error.message}", error.command) from None
        canary_health.check(*copies, original, canary, self.sealed, self.clock)
        await self._measure(*copies, original)
        return min(pause, world.settings.tick) if canary.state == "starting" else pause

    async def _unfinished(self) -> list[Object]:
        others = await self.records.find(names.ACTIVATION, self.namespace)
        return [each for each in others if "outcome" not in each["status"] and Key.of(each) != Key.of(self.obj)]

    async def _heed_abort(self) -> None:
        if revert := await asked_to_abort(self.obj, self.records):
            aborted = f'Activation "{revert}" aborted the canary, so nothing was written.'
            raise Refusal("CanaryAborted", f"{aborted} {canary_health.AGAIN}")

    async def _begin(self, original: Original) -> bool:
        """Record the start, unless another canary has the target or the Deployment: each would disturb the other."""
        canary = self.canary
        async with self.world.locks.named("canary", self.namespace):
            for each in await self._unfinished():
                theirs, target = each["status"].get("canary", {}), each["status"].get("target", {}).get("name")
                if theirs.get("startedAt") and (theirs["deployment"] == original.name or target == original.target):
                    canary.message = f'It waits for the canary of Activation "{each["metadata"]["name"]}" to end.'
                    return False
            await self.request.authorize(self.records, self.world.runs, self.clock)
            original.check(each.key for each in self.sealed.changes)
            canary.state, canary.started_at = "starting", self.clock.precise_timestamp()
            canary.pods, canary.template = original.pods_for(self.spec.percent), workloads.template_digest(original.obj)
            canary.message = "Making the copies."
            await _save(self.obj, self.status, canary, self.world)
        return True

    async def _copies(self, original: Original, present: Profile) -> tuple[Copy, Copy]:
        """Read the canary and the control. Until they have been ready, what is missing of them is created."""

        async def read() -> tuple[Copy, Copy]:
            canary, control = [await Copy.read(self.obj, original.name, side, self.records) for side in SIDES]
            return canary, control

        copies = await read()
        if self.canary.state != "starting" or all(each.exists for each in copies):
            return copies
        if self.request.measured is None:
            await self.request.authorize(self.records, self.world.runs, self.clock)
        record = CanaryRecord(activation=self.name, state="running")
        await proposal.note_canary(self.namespace, self.obj["spec"]["proposal"], record, self.records, self.clock)
        for each, profile in zip(copies, (self.request.result(present), present), strict=True):
            await canary_pods.create(self.obj, each.name, original, profile, self.canary.pods or 0, self.records)
        return await read()

    async def _measure(self, changed: Copy, control: Copy, original: Original) -> None:
        canary, now = self.canary, self.clock.now().timestamp()
        deadline = epoch(canary.started_at or "") + seconds(self.spec.timeout)
        canary.pod_share = rounded(share(original.replicas, canary.pods or 0))
        shares = [canary.pod_share, *(dict(canary.pod_share_range).values() if canary.pod_share_range else ())]
        canary.pod_share_range = Interval(low=min(shares), high=max(shares))
        prefixes = map(workloads.name_prefix, await workloads.live_pods(original.obj, self.records))
        canary.original_pods = list(dict.fromkeys([*canary.original_pods, *sorted(prefixes)]))[-POD_PREFIXES:]
        if canary.state == "starting" and (waiting := changed.waiting or control.waiting):
            canary.message = f"The copies are starting. {waiting}"
        elif canary.state == "starting":
            canary.state, canary.start = "measuring", precise_timestamp(from_epoch(now + self.delay))
            canary.message = f"Measuring starts at {canary.start}."
        elif now > (start := epoch(canary.start or "")):
            scope = Scope(changed.name, control.name, canary.original_pods, start, min(now, deadline))
            await self._judge(changed, control, scope)
        if canary.running and now >= deadline:
            promote = f"hone promote {self.name} -n {self.namespace}"
            lead = f"The canary had no verdict within {self.spec.timeout}, so nothing was written."
            raise Refusal("CanaryTimedOut", f"{lead} {cut(canary.message, 3000)} To write it anyway:", promote)

    async def _judge(self, changed: Copy, control: Copy, scope: Scope) -> None:
        canary = self.canary
        canary.looked_at = self.clock.precise_timestamp()
        verdict = await canary_comparison.look(
            canary, self.sealed, scope, self.namespace, self.records, self.world.store
        )
        if verdict == "worse":
            raise Refusal("CanaryWorse", f"The canary is stopped, and nothing was written. {canary.message}")
        if verdict == "uneven":
            lead = "The canary looks worse, but that may be its traffic, so it ends with no verdict."
            raise Refusal("CanaryUneven", f"{lead} {canary.message} {canary_health.AGAIN}")
        if doubt := canary_health.doubt(changed, control):
            canary.message = cut(f"{doubt} {canary.message}", MESSAGE_LENGTH)
        elif verdict == "no-worse":
            # Prometheus may have taken long enough for someone to abort.
            await self._heed_abort()
            canary.state, canary.reason_code, canary.ended_at = "passed", "CanaryPassed", self.clock.precise_timestamp()
