"""Resumes a run that gave up."""

from hone.api import names
from hone.api.errors import WrongState
from hone.api.names import Object
from hone.api.run import RunStatus
from hone.app.client.apply import is_settled
from hone.app.client.backend import Backend
from hone.app.client.conflicts import retried
from hone.app.client.decisions import named
from hone.ports.records import Key


async def resume(backend: Backend, name: str, *, wait: bool = False) -> Object:
    """Resume a run and return it. One that is already going is left alone, so the command can be repeated."""
    async with backend.changing():
        run = await retried(f'Run "{name}"', lambda: _ask(backend, name))
        return await backend.until(Key.of(run), is_settled) if wait or backend.local else run


async def _ask(backend: Backend, name: str) -> Object:
    run = await named(backend, names.RUN, name)
    status = RunStatus.model_validate(run.get("status", {}))
    if status.outcome is None or status.observed_generation != run["metadata"]["generation"]:
        return run
    if obstacle := _obstacle(status):
        command = next((each for each in status.commands if obstacle.endswith(f" {each}")), None)
        words = obstacle.removesuffix(f" {command}") if command else obstacle
        raise WrongState(f'Run "{name}" cannot be resumed. {words}', command)
    return await backend.records.replace(run | {"spec": run["spec"] | {"resumes": run["spec"].get("resumes", 0) + 1}})


def _obstacle(status: RunStatus) -> str | None:
    if expired := status.condition(names.EXPIRED):
        return expired.message
    if status.outcome == "budget-exhausted":
        return status.summary
    if status.outcome != "failed":
        return f"It ended as {status.outcome}, and a verdict is final."
    ready = status.condition("Ready")
    if status.manifest and not (ready and ready.reason == names.GAVE_UP):
        return f"Its failure is final. {status.summary}"
    return None
