"""Fingerprints what a schedule's next run would start from, to tell whether anything has changed since its last."""

import asyncio

from hone.api.names import Object
from hone.api.run import RunRequest, RunSpec
from hone.api.schedule import Fingerprints
from hone.engine.runtime.locks import Locks
from hone.engine.sealing import given_objects, services, turn, variants
from hone.engine.sealing.deployed import Resolver
from hone.engine.sealing.inputs import Inputs, Pending, Sources, gather, gather_evidence
from hone.engine.sealing.seal import Sealer
from hone.profiles.profile import Profile
from hone.wire.canonical import fingerprint


def of_template(schedule: Object) -> str:
    # As it is stored, so that a later Hone with other defaults sees no edit.
    return fingerprint(schedule["spec"]["template"])


def spec_of(schedule: Object) -> RunRequest:
    """Return the template's spec, without what only a search would read if it makes none."""
    spec = RunRequest.parse(schedule["spec"]["template"]["spec"], "spec.template.spec")
    idle = isinstance(spec, RunSpec) and not spec.searches
    return spec.model_copy(update={"evidence": None, "follows": None}) if idle else spec


async def read(schedule: Object, sealer: Sealer, locks: Locks) -> Fingerprints:
    """Read all that the template names. It writes nothing, and raises BadInput as sealing a run would."""
    spec, namespace = spec_of(schedule), schedule["metadata"]["namespace"]
    async with turn.taken(namespace, spec, sealer.records, sealer.store, locks, Pending()) as pending:
        sources, found = await Sources.of(namespace, sealer.records, sealer.store, pending), {}
        if isinstance(spec, RunSpec):
            agent = await _agent(schedule, spec, sources, clustered=sealer.settings.clustered)
            inputs = await gather(spec, sources, sealer.runs, sealer.settings)
            found["target"] = fingerprint(inputs.target["metadata"]["uid"], Profile.of(inputs.target).digest)
            found["agent"] = fingerprint(agent, {name: [e.digest, e.model] for name, e in inputs.endpoints.items()})
        else:
            inputs = Inputs(sources.tenant, {}, [], {}, await gather_evidence(spec, sources), [], None, None)
        digests = await asyncio.to_thread(inputs.digests)
    return Fingerprints(
        template=of_template(schedule),
        tasks=fingerprint(digests["tasks"]),
        evidence=fingerprint(digests["evidence"], inputs.yardstick and inputs.yardstick.dump()),
        **found,
    )


async def _agent(schedule: Object, spec: RunSpec, sources: Sources, *, clustered: bool) -> str:
    """Fingerprint what the arms run beyond what the template says of them. No Secret's value goes into it."""
    resolver = await Resolver.of(spec, sources, clustered=clustered)
    agent, deployed = await resolver.resolve(spec.agent)
    other = await variants.resolve(schedule, spec.compare, spec.agent, agent, resolver) if spec.compare else None
    agents = {"agent": agent} | ({"compare.agent": other.agent} if other and other.agent else {})
    programs = [*(each for one in agents.values() for each in (one, *one.sidecars)), *spec.programs().values()]
    given, _ = await given_objects.sealed(programs, resolver.target, resolver.guard)
    return fingerprint(
        [each.model_dump(mode="json", exclude_defaults=True) for each in agents.values()],
        [deployed.configuration, deployed.pod, [each.dump() for each in deployed.config_maps]],
        [each.dump() for each in given],
        await services.sealed(spec, agents, sources, clustered=clustered),
        other and other.profile.digest,
    )
