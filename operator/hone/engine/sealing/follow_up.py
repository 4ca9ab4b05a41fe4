"""spec.follows: a run that starts from an earlier Proposal's change, and from what its reviewers said."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from hone.api import names
from hone.api.base import MESSAGE_LENGTH
from hone.api.errors import Corrupt, InvalidSpec, NotAvailable, Outdated, clipped, count, cut, found, quote
from hone.api.findings import REVIEW_RULE
from hone.api.generators import AuthoredChange, GeneratorSpec
from hone.api.masking import masked
from hone.api.names import Object
from hone.api.observation import Diagnosed
from hone.api.proposal import ProposalSpec, ProposalStatus
from hone.engine.proof.verify import run_of
from hone.engine.runtime.registry import Runs
from hone.engine.runtime.run import Damaged
from hone.engine.sealing.generator_selection import GENERATORS, Offered
from hone.measure.leak import leak_gate
from hone.measure.manifest import SealedFollowing
from hone.observe.heldback import repeats_held_back
from hone.ports.adapters import Offer, Situation
from hone.ports.records import Reader
from hone.profiles import checks
from hone.profiles.profile import Profile
from hone.profiles.rebase import Clash, rebased
from hone.profiles.surfaces import Surfaces
from hone.tasks.task import Task

GENERATOR = "follows"
_COMMENTS = 5
_INSTEAD = "Leave out follows, and give the change that you want to an authored generator."


@dataclass(frozen=True)
class Followed:
    name: str
    spec: ProposalSpec
    comments: list[str]
    """The reviewers' comments, newest first."""
    base: Profile
    candidate: Profile


async def gather(namespace: str, name: str, target: Object, records: Reader, runs: Runs) -> Followed:
    obj = await records.get(names.PROPOSAL, namespace, name)
    if obj is None:
        others = [each["metadata"]["name"] for each in await records.find(names.PROPOSAL, namespace)]
        raise NotAvailable(f'follows: there is no Proposal "{name}" in namespace "{namespace}". {found(name, others)}')
    spec, status = ProposalSpec.model_validate(obj["spec"]), ProposalStatus.model_validate(obj.get("status", {}))
    sealed, meta = spec.sealed, target["metadata"]
    if (sealed.target.name, sealed.target.uid) != (meta["name"], meta.get("uid")):
        which = "an earlier " if sealed.target.name == meta["name"] else ""
        raise InvalidSpec(
            f'follows: Proposal "{name}" is for {which}ConfigMap "{sealed.target.name}", and not for this '
            "run's target. Name one of the target's Proposals."
        )
    run = await run_of(obj, records, runs)
    try:
        # Any other profile of that run could otherwise be named.
        if run is None or run.state.proposal != spec.digest or run.state.finalist != sealed.candidate_digest:
            raise Damaged("The store does not hold its run.")
        base, candidate = run.baseline, run.profile(sealed.candidate_digest)
    except Damaged as error:
        raise Corrupt(f'follows: the change of Proposal "{name}" cannot be read. {error} {_INSTEAD}') from None
    reviews = [*status.reviews, *filter(None, [spec.review])]
    comments = dict.fromkeys(text for each in reversed(reviews) if (text := (each.comment or "").strip()))
    return Followed(name, spec, list(comments)[:_COMMENTS], base, candidate)


def sealed(
    followed: Followed, baseline: Profile, tasks: Sequence[Task], documents: Sequence[str], policy: checks.Policy
) -> SealedFollowing:
    """Rebase and check the followed change, without held-back text. Raises BadInput. It is slow, and thread-safe."""
    name, review = followed.name, followed.spec.review
    try:
        changes = rebased(followed.base, followed.candidate, baseline)
    except Clash as clash:
        raise Outdated(
            f'follows: Proposal "{name}" conflicts with a later change to the target, in {clash}. {_INSTEAD}'
        ) from None
    seed = baseline.apply(changes)
    if seed != baseline:
        # Generators read the seed, and this run may hold back tasks that the earlier one trained on.
        for gate in [*checks.check(baseline, changes, policy), leak_gate(baseline, seed, tasks, documents)]:
            if gate.result != "passed":
                raise InvalidSpec(
                    f'follows: in this run the change of Proposal "{name}" fails the {gate.name} gate. '
                    f"{gate.message} {_INSTEAD}"
                )
    return SealedFollowing(
        proposal=name,
        changes=changes,
        seed=None if seed == baseline else seed.digest,
        sent_back=review is not None and review.decision in ("request-changes", "reject"),
        finding=_finding(followed, tasks) if followed.comments else None,
    )


def _finding(followed: Followed, tasks: Sequence[Task]) -> Diagnosed:
    repeats, name = repeats_held_back(tasks), followed.name
    told = [cut(masked(text), MESSAGE_LENGTH) for text in followed.comments if not repeats(text)]
    pattern = f"A reviewer commented on {name}"
    if told:
        line = clipped(" ".join(told[0].split()), 500)
        pattern += f': "{line}"'
    if withheld := len(followed.comments) - len(told):
        pattern += f" ({count(withheld, 'comment')} repeated a held-back task, and stayed out of the search)"
    first, *also = dict.fromkeys(each.surface for each in followed.spec.sealed.changes)
    return Diagnosed(
        rule=REVIEW_RULE,
        pattern=pattern,
        subject=name,
        surface=first,
        also=also,
        count=len(followed.comments),
        sessions=0,
        evidence=[f"proposal/{name}"],
        advice="Start from that Proposal's change, and answer the comment.",
        examples=told,
    )


def seeded(situation: Situation, following: SealedFollowing | None, surfaces: Surfaces) -> Situation:
    if following is None:
        return situation
    situation = replace(situation, findings=[*filter(None, [following.finding]), *situation.findings])
    if following.seed is None:
        return situation
    seed = situation.baseline.apply(following.changes)
    return replace(situation, seed=seed, seed_surfaces=surfaces.by_key(seed.keys))


def with_seed(offered: list[Offered], following: SealedFollowing | None) -> list[Offered]:
    """Add a generator that submits the seed as a candidate, as a person's change is submitted."""
    if following is None:
        return offered
    if len(offered) >= GENERATORS or any(each.name == GENERATOR for each in offered):
        raise InvalidSpec(
            f'follows adds a generator named "{GENERATOR}". List at most {GENERATORS - 1} others, with other names.'
        )
    changes, what = following.changes, f"The change of Proposal {quote(following.proposal, 253)}"
    spec = GeneratorSpec(
        type="authored",
        authored=AuthoredChange(set=changes.set, remove=changes.remove, rationale=f"{what}, as it was."),
    )
    offer = Offer(1, f"{what}.", executions=0) if following.seed else Offer(0, f"{what} is already in the target.")
    return [Offered(GENERATOR, spec, offer), *offered]
