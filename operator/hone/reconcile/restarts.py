"""Follows the rollouts of a write, and treats one that the write made fail as a regression."""

from hone.api.activation import ActivationStatus
from hone.api.base import MESSAGE_LENGTH
from hone.api.errors import cut
from hone.api.live import LiveStatus, Restart
from hone.api.proposal import ProposalSpec
from hone.engine.activation import rollout
from hone.engine.runtime.locks import Locks
from hone.engine.runtime.settings import Settings
from hone.engine.targets.write_journal import marked, revert_command
from hone.reconcile import owed
from hone.reconcile.applied import Applied
from hone.reconcile.queue import Next
from hone.reconcile.status import set_health

_WATCHING_TICKS = 3


async def follow(applied: Applied, locks: Locks, settings: Settings) -> Next:
    restarts = applied.status.restarts
    if any(each.followed for each in restarts):
        await _roll(applied, locks, settings)
    if failed := _blamed(applied.status):
        await _regress(applied, failed)
    ticks = [_WATCHING_TICKS if each.watching else 1 for each in restarts if each.followed]
    return settings.tick * min(ticks) if ticks else None


async def _roll(applied: Applied, locks: Locks, settings: Settings) -> None:
    status, namespace, records, clock = applied.status, applied.namespace, applied.records, applied.clock
    async with locks.named("target", namespace, applied.target.name):
        latest = marked(await applied.config_map(), applied.key)
        write = rollout.Write(namespace, applied.key, status.effect or "apply", status.finished_at or "", latest)
        followed = [each for each in status.restarts if each.followed]
        for restart in followed:
            await rollout.advance(restart, write, records, clock, settings)
            restart.message = cut(restart.message, MESSAGE_LENGTH)
            if restart.state == "refused":
                await records.post_event(applied.obj, "RestartRefused", restart.message, warning=True)
    if broken := next((each for each in followed if each.broken), None):
        # Writing this condition posts the Warning.
        set_health(status, "stalled", "RolloutFailed", _failure(broken))
        if not _blamed(status):
            owed.note(status, "rollout-failure")
    await applied.save()


def _failure(restart: Restart) -> str:
    return f'The rollout of {restart.kind} "{restart.name}" failed. {restart.message}'


def _blamed(status: ActivationStatus) -> Restart | None:
    """Find a failed rollout that is a regression, and is not yet recorded as one."""
    if status.effect != "apply" or (status.live and status.live.verdict == "regressed"):
        return None
    return next((each for each in status.restarts if each.state == "failed"), None)


async def _regress(applied: Applied, failed: Restart) -> None:
    """Record a regression in place of any other verdict: figures from crashing pods, or old ones, are no good news."""
    status, proposal = applied.status, await applied.proposal()
    spec = ProposalSpec.model_validate(proposal["spec"]).sealed.live if proposal else None
    replay = status.live.run if status.live else None
    live = LiveStatus(type="rollout", verdict="regressed", reason_code="RolloutFailed", run=replay)
    then = await applied.undo(live, spec)
    status.live, live.message = live, cut(f"{_failure(failed)} {then}", MESSAGE_LENGTH)
    set_health(status, "stalled", "RolloutFailed", live.message, revert_command(applied.name, applied.namespace))
    owed.note(status, "regression")
    await applied.save()
    await applied.records.post_event(applied.obj, "LiveRegressed", live.message, warning=True)
