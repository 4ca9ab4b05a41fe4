"""Settles which Deployment a run's canary would copy, and refuses one that could not be copied, before any spend."""

from hone.api import names
from hone.api.base import seconds
from hone.api.errors import BadInput, InvalidSpec, count
from hone.api.names import Object
from hone.api.run import ActivationPolicy, RunSpec
from hone.engine.sealing.inputs import Sources
from hone.engine.sealing.reach import changeable
from hone.engine.sealing.variants import Variant
from hone.engine.targets.canary_copies import Original, share
from hone.profiles.profile import Profile

_FEW_PODS = 6


async def sealed(
    spec: RunSpec, target: Object, other: Variant | None, sources: Sources, *, clustered: bool
) -> tuple[ActivationPolicy, str | None]:
    """Return the run's policy with the canary's Deployment named, and what a dry run says of that canary."""
    policy, canary = spec.activation, spec.activation.canary
    if not (canary and spec.live and (spec.searches or (spec.compare and spec.compare.propose))):
        return policy, None
    try:
        if not clustered:
            raise InvalidSpec("It needs a cluster. With --local, leave it out.")
        if seconds(canary.timeout) >= seconds(policy.expires_after):
            raise InvalidSpec(f"The approval would expire first. Keep timeout below {policy.expires_after}.")
        if seconds(canary.timeout) <= seconds(spec.live.initial_delay):
            raise InvalidSpec(
                f"It would time out during live.initialDelay. Set timeout above {spec.live.initial_delay}."
            )
        name = canary.deployment or _implied(spec)
        original = await Original.read(sources.namespace, name, target["metadata"]["name"], sources.records)
        original.check(changeable(spec, Profile.of(target), other.profile if other else None)[1])
    except BadInput as error:
        raise error.reworded(f"activation.canary: {error.message}") from None
    pods = original.pods_for(canary.percent)
    told = (
        f'{count(pods, "pod")} of canary and as many of control, beside {original.replicas:,} of Deployment "{name}": '
        f"{share(original.replicas, pods):.0%} of the pods each, for up to {canary.timeout}"
    )
    if original.replicas + 2 * pods < _FEW_PODS:
        told += ". With so few pods only a large difference gets a verdict, and a higher percent adds some"
    return policy.model_copy(update={"canary": canary.model_copy(update={"deployment": name})}), told


def _implied(spec: RunSpec) -> str:
    named: list[tuple[str, str]] = [(each.kind, each.name) for each in spec.target.restart]
    named = named or ([spec.agent.from_.workload] if spec.agent.from_ else [])
    if len(named) != 1:
        raise InvalidSpec("Name the Deployment to copy in activation.canary.deployment.")
    ((kind, name),) = named
    if kind != names.DEPLOYMENT:
        raise InvalidSpec(f'Only a Deployment can be copied, and "{name}" is a {kind}. Leave the canary out.')
    return name
