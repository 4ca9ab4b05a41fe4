"""The answer to an approval or a revert that was carried out before.

An Activation's stored outcome says what it did then, and never changes. A command reports what it did itself, so one
that wrote nothing answers with a copy whose outcome says whether the target still holds the write.
"""

from hone.api import names
from hone.api.activation import ActivationStatus
from hone.api.names import Object
from hone.app.client.backend import Backend
from hone.engine.targets.write_history import Standing, Writes
from hone.engine.targets.write_journal import apply_key
from hone.ports.clock import Clock
from hone.reconcile.status import reason_for, set_health


async def report(
    backend: Backend, name: str, spec: dict[str, str], message: str, *commands: str | None, in_place: bool
) -> Object:
    """Build the copy of the Activation that a command answers with. `spec` stands in if that was deleted."""
    stored = await backend.records.get(names.ACTIVATION, backend.namespace, name)
    obj = stored or names.activation({"name": name, "namespace": backend.namespace}, **spec)
    status = ActivationStatus.model_validate(obj.get("status", {}), extra="ignore")
    status.outcome = "already-applied" if in_place else "conflict"
    status.reason_code = "AlreadyWritten" if in_place else "TargetChanged"
    set_health(status, "ready" if in_place else "stalled", reason_for(status.outcome), message, *commands)
    for condition in (each for each in status.conditions if not each.last_transition_time):
        condition.last_transition_time, condition.observed_generation = Clock().timestamp(), status.observed_generation
    return obj | {"status": status.dump()}


async def of_approval(backend: Backend, proposal: Object) -> Object:
    """Return the answer to approving a Proposal whose approval has already been used."""
    name, sealed = proposal["status"]["activation"], proposal["spec"]["sealed"]
    writes = await Writes.read(backend.records, backend.namespace, sealed["target"]["name"])
    anew, delete = "run again and approve the new Proposal.", f"hone delete run {sealed['run']} -n {backend.namespace}"
    if await backend.records.get(names.RUN, backend.namespace, sealed["run"]):
        anew += f" To let the same manifest run again, first: {delete}"
    if write := writes.find(apply_key(proposal["spec"]["digest"])):
        now = writes.standing(write, anew)
    else:
        now = Standing(False, f'ConfigMap "{writes.name}" has since been made again. To get the change back, {anew}')
    message = f'Activation "{name}" used this approval before, so nothing was written. {now}'
    spec = {"proposal": proposal["metadata"]["name"]}
    return await report(backend, name, spec, message, now.command, delete, in_place=now.in_place)


async def checked(backend: Backend, activation: Object) -> Object:
    """Return the Activation, or a conflict if it found its write already made and the target no longer holds that."""
    status = ActivationStatus.model_validate(activation["status"], extra="ignore")
    if status.outcome != "already-applied" or status.target is None:
        return activation
    writes = await Writes.read(backend.records, backend.namespace, status.target.name)
    write = writes.find(status.idempotency_key or "")
    if write is None or writes.holds(write):
        return activation
    return await report(backend, activation["metadata"]["name"], {}, status.summary, *status.commands, in_place=False)
