"""Makes one guarded write to a target, at most once. Callers must hold the target's lock."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from hone.api import names
from hone.api.activation import ActivationOutcome, Written
from hone.api.names import Object
from hone.api.reasons import Why
from hone.engine.activation import journal_write
from hone.engine.activation.authorization import OUTCOMES, Apply, Refusal, Wait, WriteRequest
from hone.engine.runtime.registry import Runs
from hone.engine.runtime.settings import Settings
from hone.engine.targets.write_history import Standing, Writes
from hone.engine.targets.write_journal import (
    Intent,
    Journal,
    JournalEntry,
    backup_name,
    holding,
    marked,
    revert_command,
)
from hone.ports.clock import Clock
from hone.ports.records import Conflict, Key, Reader, Records, Refused
from hone.profiles.profile import Profile

_TRIES = 5
# It goes first, so that a command in the message ends its line and can be copied.
_MEND = "Nothing was written. Mend this, then create another Activation."


@dataclass(frozen=True)
class Delivery:
    why: Why
    entry: JournalEntry | None = None

    @property
    def outcome(self) -> ActivationOutcome:
        return OUTCOMES.get(self.why.reason, "failed")


def concluded(entry: JournalEntry) -> Delivery:
    intent = entry.intent
    if entry.state == "applied":
        wrote = ", ".join(each.key for each in intent.written[:5]) + (", …" if len(intent.written) > 5 else "")
        undo = revert_command(intent.activation, entry.obj["metadata"]["namespace"])
        if intent.effect == "revert":
            return Delivery(Why("Restored", f'Restored {wrote} in ConfigMap "{intent.target.name}".'), entry)
        return Delivery(Why("Written", f'Wrote {wrote} to ConfigMap "{intent.target.name}". To undo it:', undo), entry)
    unknown = (
        f'The write was interrupted, and ConfigMap "{intent.target.name}" has changed since, so it cannot be known '
        f'whether it happened. Compare it with the prior bytes in ConfigMap "{entry.obj["metadata"]["name"]}".'
    )
    return Delivery(Why("WriteInterrupted", unknown), entry)


@dataclass(frozen=True)
class TargetWriter:
    records: Records
    runs: Runs
    clock: Clock
    settings: Settings

    async def deliver(
        self, activation: Object, request: WriteRequest, claim: Callable[[], Awaitable[None]]
    ) -> Delivery:
        """Make the write, unless it was already made. Raises Refusal or Wait.

        The Activation's own intent, if it had one, must have been settled. `claim` is called before each new one.
        """
        namespace, records, clock = activation["metadata"]["namespace"], self.records, self.clock
        journal = Journal(records, namespace)
        await self._settle_others(activation, request, journal)
        earlier = await journal.get(request.key)
        if used := await _used(request, earlier, namespace, records):
            return used
        await request.check_canary(records)
        self._check_applying(request)
        await request.authorize(records, self.runs, clock)
        for _ in range(_TRIES):
            target = await _writable(namespace, request, records)
            after = request.result(Profile.of(target))
            await claim()
            if earlier:
                await records.delete(earlier.obj)
                earlier = None
            entry = await _begin(activation, request, target, after, records, clock)
            try:
                await records.replace(_written(target, after, entry.intent))
            except (Conflict, Refused) as error:
                # This sending wrote nothing, but a library or a proxy can send a request twice.
                if not marked(await records.get(*Key.of(target)), request.key):
                    await records.delete(entry.obj)
                    if isinstance(error, Conflict):
                        continue
                    raise Refusal("WriteRefused", f"{_MEND} The API server refused the write: {error}") from None
            return concluded(await journal_write.close(entry, "applied", records))
        raise Wait

    async def rehearse(self, activation: Object, request: Apply) -> Profile:
        """Return the target's profile, or raise the Refusal that the write would meet there now."""
        namespace = activation["metadata"]["namespace"]
        journal = Journal(self.records, namespace)
        await self._settle_others(activation, request, journal)
        if used := await _used(request, await journal.get(request.key), namespace, self.records):
            raise Refusal(used.why.reason, used.why.message, used.why.command)
        self._check_applying(request)
        request.expect(present := Profile.of(await _writable(namespace, request, self.records)))
        return present

    def _check_applying(self, request: WriteRequest) -> None:
        if request.effect == "apply" and self.settings.applying_is_off:
            raise Refusal("ApplyingOff", f"{_MEND} {self.settings.applying_is_off}")

    async def _settle_others(self, activation: Object, request: WriteRequest, journal: Journal) -> None:
        """Resolve other Activations' open intents: this write would erase the annotation that tells their fate."""
        for entry in await journal.find({names.BACKUP_OF: request.target.uid, names.WRITE_STATE: "open"}):
            if entry.intent.activation_uid == activation["metadata"]["uid"]:
                continue
            key = Key(names.ACTIVATION, activation["metadata"]["namespace"], entry.intent.activation)
            owner = await self.records.get(*key)
            exists = owner is not None and owner["metadata"]["uid"] == entry.intent.activation_uid
            if owner and exists and not owner.get("status", {}).get("outcome"):
                raise Wait(on=key)
            # An Activation leaves no intent open, so if it has ended, this one arrived after its outcome. Its sender
            # was dead or deposed by then, and so sent no write, however the target has changed since.
            await journal_write.settle(entry, self.records, unsent=exists)


async def _used(
    request: WriteRequest, earlier: JournalEntry | None, namespace: str, records: Records
) -> Delivery | None:
    target = await records.get(names.CONFIG_MAP, namespace, request.target.name)
    if (earlier and earlier.state == "applied") or request.used_by or marked(target, request.key):
        by = earlier.intent.activation if earlier else request.used_by
        who = f'Activation "{by}"' if by else "An earlier Activation"
        writes = await Writes.read(records, namespace, request.target.name)
        now = writes.standing(write) if (write := writes.find(request.key)) else Standing(False, "")
        made = f"{who} already made this write, so nothing was written. {now.message}".rstrip()
        return Delivery(Why("AlreadyWritten", made, now.command), earlier)
    # A revert may be tried again: if the first one happened, the keys are no longer as expected. An intent that is
    # open has arrived since the others were settled, from a sender that has given it up, so no write follows it.
    if earlier and earlier.state != "open" and request.effect == "apply":
        used = f'Activation "{earlier.intent.activation}" may have used this approval. Run again.'
        return Delivery(Why("WriteInterrupted", used))
    return None


async def _writable(namespace: str, request: WriteRequest, records: Reader) -> Object:
    name = request.target.name
    target = await records.get(names.CONFIG_MAP, namespace, name)
    if target is None:
        raise Refusal(
            "TargetGone", f'ConfigMap "{name}" is gone, so nothing was written. Make it again, and run again.'
        )
    if refusal := names.unlabelled(target, names.TARGET):
        raise Refusal("NotLabelled", f"{_MEND} {refusal.message}", refusal.command)
    if target.get("immutable"):
        raise Refusal("TargetImmutable", f'ConfigMap "{name}" is immutable. Use one that is not as the target.')
    if target["metadata"]["uid"] != request.target.uid:
        raise Refusal(
            "TargetChanged", f'ConfigMap "{name}" was deleted and made again, so it is another target. Run again on it.'
        )
    return target


async def _begin(
    activation: Object, request: WriteRequest, target: Object, after: Profile, records: Records, clock: Clock
) -> JournalEntry:
    """Save the intent and the prior bytes in the journal."""
    before, namespace = Profile.of(target), activation["metadata"]["namespace"]
    intent = Intent(
        key=request.key,
        activation=activation["metadata"]["name"],
        activation_uid=activation["metadata"]["uid"],
        effect=request.effect,
        time=clock.precise_timestamp(),
        target=request.target,
        resource_version=target["metadata"]["resourceVersion"],
        restart=request.restart,
        before_digest=before.digest,
        after_digest=after.digest,
        written=[Written(key=key, digest=after.key_digest(key)) for key in before.changed_keys(after)],
    )
    try:
        return await journal_write.begin(namespace, intent, before, records)
    except Conflict:
        # If it is this very intent, sent twice, the next pass takes it up.
        if await Journal(records, namespace).get(intent.key):
            raise
        raise Refusal(
            "BackupUnusable",
            f'ConfigMap "{backup_name(intent.key)}" should record this write, but its annotation {names.INTENT} is '
            "missing or altered, so nothing was written. Restore the annotation, or run again.",
        ) from None
    except Refused as error:
        raise Refusal("WriteRefused", f"The prior bytes could not be saved, so nothing was written: {error}") from None


def _written(target: Object, after: Profile, intent: Intent) -> Object:
    metadata = target["metadata"]
    marks = {
        names.IDEMPOTENCY_KEY: intent.key,
        names.REVERT_COMMAND: revert_command(intent.activation, metadata["namespace"]),
    }
    kept = {name: value for name, value in (metadata.get("annotations") or {}).items() if name != names.FENCED}
    return holding(target, after) | {"metadata": metadata | {"annotations": kept | marks}}
