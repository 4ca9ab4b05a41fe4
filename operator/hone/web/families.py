"""The Activations of each Proposal: its own, their reverts, and the reverts of those."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from hone.web.resources import Activation, Proposal


def families(proposals: Iterable[Proposal], activations: Sequence[Activation]) -> dict[str, list[Activation]]:
    """Group Activations by the name of the Proposal that they go back to, keeping their order."""
    own, reverts = defaultdict(set), defaultdict(set)
    for each in activations:
        if each.spec.proposal:
            own[each.spec.proposal].add(each.name)
        if each.spec.revert:
            reverts[each.spec.revert].add(each.name)
        # What a deleted Activation was used for remembers its name, which links the chain of reverts.
        if each.status.reverted_by:
            reverts[each.name].add(each.status.reverted_by)
    places, found = {each.name: place for place, each in enumerate(activations)}, {}
    for proposal in proposals:
        members = latest = own[proposal.name].union(filter(None, [proposal.status.activation]))
        while latest := {revert for name in latest for revert in reverts[name]} - members:
            members = members | latest
        present = (activations[place] for place in sorted(places[name] for name in members & places.keys()))
        found[proposal.name] = [each for each in present if each.spec.proposal in (None, proposal.name)]
    return found


def is_undone(family: Sequence[Activation]) -> bool:
    """Tell whether a change stands reverted. A revert of a revert puts it back, even if that was since deleted."""
    last = next((each.status for each in reversed(family) if each.status.outcome == "applied"), None)
    return last is not None and (last.effect == "revert") != bool(last.reverted_by)
