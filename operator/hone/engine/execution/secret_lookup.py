"""Reads a run's Secrets, so that their values can be masked, and put back into answers that wait for a scorer."""

import asyncio

from hone.api import names
from hone.engine.execution import attempts, masked_answers
from hone.engine.runtime.run import Run
from hone.ports.records import Reader, Unreachable


async def secrets(run: Run, records: Reader, reader: str) -> None:
    """Learn the run's Secrets, once for each pod or judge. Call it before results are taken or answers are scored."""
    known, manifest = run.secrets, run.readable_manifest
    if reader in known.read_for or manifest is None:
        return
    sidecars = [sidecar for agent in manifest.agents for sidecar in agent.sidecars]
    programs = (*manifest.agents, *sidecars, *manifest.containers.values())
    for use in dict.fromkeys(use for program in programs for use in program.uses() if use.kind == names.SECRET):
        sealed = [key for each in manifest.given if (each.kind, each.name) == use[:2] for key in each.keys]
        known.learn(await _values(run, use.name, [use.key] if use.key else sealed, records))
    if not known.read_for:
        _repeat_lost_answers(run)
    known.read_for.add(reader)


async def _values(run: Run, name: str, keys: list[str], records: Reader) -> list[str]:
    while True:
        try:
            secret = await records.get(names.SECRET, run.ref.namespace, name)
            break
        except Unreachable:
            # Going on without the value would throw away the answers that wait for it.
            await asyncio.sleep(run.settings.backoff)
    if secret is None or names.unlabelled(secret, names.SANDBOX):
        return []
    return [names.secret_text(secret, key) for key in keys]


def _repeat_lost_answers(run: Run) -> None:
    """Run again the trials whose stored answers hold a value that its Secret has since lost."""
    unscored = [*run.unscored(run.state.planned), *run.trials.leased()]
    held = [(trial, masked_answers.waiting(run, trial)) for trial in unscored]
    if lost := [(trial, each.lane) for trial, each in held if each and run.secrets.forms(each.marks) is None]:
        with run.transaction():
            attempts.run_again(run, lost)
        run.wake()
