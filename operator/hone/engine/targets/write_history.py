"""The writes that Hone has made to one target, and which of them the target still holds.

The journal is the record. Activations and Proposals fill in for a reader who may not list ConfigMaps, and for an
entry that was deleted.
"""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from hone.api import names
from hone.api.activation import ActivationStatus, Effect
from hone.api.errors import quote
from hone.api.names import Object
from hone.api.proposal import ProposalSpec, ProposalStatus
from hone.engine.targets.write_journal import Journal, JournalEntry, apply_key, marked, revert_command, revert_key
from hone.ports.records import Reader, Refused
from hone.profiles.profile import Profile
from hone.wire.canonical import short

_UNSEEN = "unseen:"


@dataclass(frozen=True)
class Write:
    key: str
    activation: str
    effect: Effect
    time: str
    target_uid: str
    before_digest: str | None
    after_digest: str | None
    written: Mapping[str, str | None]
    """The digest that it left in each key, or None for a key that it removed."""
    certain: bool = True
    """Whether it certainly happened. One that was interrupted may not have."""
    prior: Profile | None = None
    """The profile before the write, or None if its journal entry cannot be read."""
    status: ActivationStatus | None = None
    """Its Activation's status, or None if that was deleted."""


class Standing(NamedTuple):
    in_place: bool
    message: str
    """What the target holds now and, if that is not the write, how to get the write back."""
    command: str | None = None
    """The command that follows the message, if one gets the write back."""

    def __str__(self) -> str:
        return f"{self.message} {self.command}" if self.command else self.message


@dataclass(frozen=True)
class Writes:
    name: str
    namespace: str
    target: Object | None
    """The ConfigMap, or None if it is gone or may not be read."""
    gone: bool
    made: Sequence[Write]
    """The writes, oldest first."""

    @classmethod
    async def read(cls, records: Reader, namespace: str, name: str) -> Self:
        """Read a target's writes, as far as the reader's roles allow."""
        target, gone = None, False
        entries: list[JournalEntry] = []
        activations: list[Object] = []
        proposals: list[Object] = []
        with contextlib.suppress(Refused):
            activations = await records.find(names.ACTIVATION, namespace)
            proposals = await records.find(names.PROPOSAL, namespace)
        with contextlib.suppress(Refused):
            target = await records.get(names.CONFIG_MAP, namespace, name)
            gone, journal = target is None, Journal(records, namespace)
            entries = await (journal.find({names.BACKUP_OF: _uid(target)}) if target else journal.entries())
        made = {each.key: each for each in _of_proposals(proposals, name)}
        made |= {each.key: each for each in _of_activations(activations, name)}
        made = {each.key: each for each in _of_deleted_reverts(list(made.values()))} | made
        for entry in (each for each in entries if each.intent.target.name == name):
            known = made.get(entry.intent.key)
            made[entry.intent.key] = replace(_of_entry(entry, target), status=known.status if known else None)
        own = [each for each in made.values() if target is None or each.target_uid == _uid(target)]
        return cls(name, namespace, target, gone, sorted(own, key=lambda each: each.time))

    def find(self, key: str) -> Write | None:
        return next((each for each in self.made if each.key == key), None)

    def undoing(self, write: Write) -> Write | None:
        """The write that is known to have reverted this one."""
        undo = self.find(revert_key(write.key))
        return undo if undo and undo.certain else None

    def latest_revert(self) -> Write | None:
        """The target's latest write, if that is a revert."""
        happened = self._happened()
        reverts = (each for each in reversed(happened) if each.effect == "revert" and each.certain)
        # The target's own mark counts too, since the clock that orders the writes may have been set back.
        return next((w for w in reverts if w is happened[-1] or (marked(self.target, w.key) and self.holds(w))), None)

    def latest_change(self) -> Write | None:
        """The latest change that no revert is known to have undone."""
        return next((w for w in reversed(self._happened()) if w.effect == "apply" and not self.undoing(w)), None)

    def holds(self, write: Write) -> bool:
        return not self.gone and not self._moved(write)

    def standing(self, write: Write, way_back: str = "run again, and approve the new Proposal.") -> Standing:
        """Say whether a write is still in place. `way_back` is the advice for one that no revert can bring back."""
        where = f'ConfigMap "{self.name}"'
        if self.gone:
            return Standing(False, f"{where} has since been deleted.")
        if not (moved := self._moved(write)):
            return Standing(True, f"{where} holds what it wrote.")
        later = self._last_writer(moved[0])
        if later is None or later is write or moved[0] in self._moved(later):
            later, cause = None, f"Someone else has changed {quote(moved[0])} since."
        elif later.effect != write.effect and later in self._undoings(write):
            cause = f'Activation "{later.activation}" has since reverted it.'
        else:
            cause = f'Activation "{later.activation}" has since replaced {quote(moved[0])}.'
        command = None
        # Admission cannot see what a deleted revert was, so such a revert cannot be undone.
        if later and self.holds(later) and (later.effect == "apply" or later.status):
            step = "To get it back" if later in self._undoings(write) else "To go back a step"
            advice, command = f"{step}:", revert_command(later.activation, self.namespace)
        elif write.effect == "apply":
            advice = f"To get it back, {way_back}"
        else:
            advice = "To get it back, restore the ConfigMap's data yourself."
        return Standing(False, f"That write is no longer in place. {cause} {self._now(write)}{advice}", command)

    def _now(self, write: Write) -> str:
        if self.target is None:
            return ""
        digest = Profile.of(self.target).digest
        before = ", as it did before that write" if digest == write.before_digest else ""
        return f'ConfigMap "{self.name}" now holds profile {short(digest)}{before}. '

    def _undoings(self, write: Write) -> list[Write]:
        """Return the write's revert, the revert of that, and so on."""
        undo = self.undoing(write)
        return [undo, *self._undoings(undo)] if undo else []

    def _happened(self) -> list[Write]:
        """Return the writes that happened. An interrupted one counts unless the target shows that it is not there."""
        return [each for each in self.made if each.certain or self.target is None or self.holds(each)]

    def _last_writer(self, key: str) -> Write | None:
        return next((each for each in reversed(self._happened()) if key in each.written), None)

    def _moved(self, write: Write) -> list[str]:
        """The keys that are no longer as the write left them."""
        if self.target is None:
            return [key for key in write.written if self._reported_moved(key, write)]
        profile = Profile.of(self.target)
        if profile.digest == write.after_digest:
            return []
        return [key for key, digest in write.written.items() if profile.key_digest(key) != digest]

    def _reported_moved(self, key: str, write: Write) -> bool:
        last = self._last_writer(key) or write
        return last.written[key] != write.written[key] or bool(last.status and last.status.holds("Drifted"))


def _uid(obj: Object) -> str:
    return str(obj["metadata"]["uid"])


def _of_entry(entry: JournalEntry, target: Object | None) -> Write:
    intent = entry.intent
    return Write(
        intent.key,
        intent.activation,
        intent.effect,
        intent.time,
        intent.target.uid,
        intent.before_digest,
        intent.after_digest,
        {each.key: each.digest for each in intent.written},
        certain=entry.was_written(target),
        prior=entry.prior,
    )


def _of_activations(activations: Sequence[Object], target: str) -> Iterator[Write]:
    statuses = {
        each["metadata"]["name"]: ActivationStatus.model_validate(each["status"], extra="ignore")
        for each in activations
    }
    # A revert that was tried again shares its key with the interrupted one, and comes after it.
    for name, status in sorted(statuses.items(), key=lambda pair: pair[1].outcome == "applied"):
        if status.written and status.effect and status.target and status.target.name == target:
            yield Write(
                status.idempotency_key or "",
                name,
                status.effect,
                status.finished_at or "",
                status.target.uid,
                status.before_digest,
                status.after_digest,
                {each.key: each.digest for each in status.written},
                certain=status.outcome == "applied",
                status=status,
            )


def _of_deleted_reverts(known: Sequence[Write]) -> Iterator[Write]:
    """Infer deleted reverts from the writes that they undid. Their time is unknown, so each is put just after that."""
    for each in known:
        if each.status and (name := each.status.reverted_by):
            yield Write(
                revert_key(each.key),
                name,
                "revert" if each.effect == "apply" else "apply",
                each.time + "+",
                each.target_uid,
                each.after_digest,
                each.before_digest,
                dict.fromkeys(each.written, _UNSEEN + name),
            )


def _of_proposals(proposals: Sequence[Object], target: str) -> Iterator[Write]:
    for each in proposals:
        if each["status"].get("activation") and each["spec"]["sealed"]["target"]["name"] == target:
            spec = ProposalSpec.model_validate(each["spec"], extra="ignore")
            status, sealed = ProposalStatus.model_validate(each["status"], extra="ignore"), spec.sealed
            yield Write(
                apply_key(spec.digest),
                status.activation or "",
                "apply",
                status.reviews[-1].time if status.reviews else "",
                sealed.target.uid,
                sealed.base_digest,
                sealed.candidate_digest,
                {change.key: _UNSEEN + spec.digest for change in sealed.changes},
            )
