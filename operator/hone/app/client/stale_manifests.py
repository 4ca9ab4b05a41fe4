"""Keeps a manifest that is behind its target from undoing what Activations wrote there."""

from collections.abc import Sequence
from typing import NamedTuple

from hone.api import names
from hone.api.errors import Outdated, quote
from hone.api.names import Object
from hone.api.objects import describe
from hone.engine.targets.write_history import Write, Writes
from hone.engine.targets.write_journal import holding
from hone.ports.records import Records
from hone.profiles.profile import Profile

_KEYS_NAMED = 5


class Kept(NamedTuple):
    obj: Object
    """What to write."""
    warnings: list[str]


async def keep_activated(records: Records, given: Object, stored: Object | None, *, force: bool) -> Kept:
    """Return the ConfigMap to write, keeping each stored key for which it gives just what an Activation replaced."""
    if given["kind"] != names.CONFIG_MAP or stored is None:
        return Kept(given, [])
    wanted, present = Profile.of(given), Profile.of(stored)
    if not (changed := present.changed_keys(wanted)):
        return Kept(given, [])
    writes = await Writes.read(records, stored["metadata"]["namespace"], stored["metadata"]["name"])
    authors = {key: name for key in changed if (name := _author(key, present, writes.made))}
    behind = [] if force else [key for key in authors if _is_behind(key, wanted, writes)]
    edited = [key for key in authors if key not in behind]
    warnings = []
    if behind:
        warnings.append(
            f"{describe(given)}: left {_listed(behind, authors)} alone, since you gave just what an Activation "
            "replaced. Bring your copy up to date, or add --force (force=True in the library) to write it anyway."
        )
    if edited:
        warnings.append(f"{describe(given)}: what you gave replaces {_listed(edited, authors)}.")
    if drifted := [
        key for key in changed if key not in authors and any(_replaced(w, key, wanted) for w in writes.made)
    ]:
        warnings.append(
            f"{describe(given)}: {quote(drifted[0])} was edited after an Activation wrote it, "
            "and what you gave takes it back to the bytes from before both."
        )
    if not writes.made and names.annotation(stored, names.IDEMPOTENCY_KEY):
        warnings.append(f"{describe(given)}: what you gave replaces a profile that Hone may have written.")
    return Kept(holding(given, wanted.restore(behind, present)) if behind else given, warnings)


def _author(key: str, present: Profile, made: Sequence[Write]) -> str | None:
    """The Activation that left the key as it now is."""
    digest = present.key_digest(key)
    wrote = (each for each in reversed(made) if key in each.written)
    return next((w.activation for w in wrote if w.written[key] == digest or w.after_digest == present.digest), None)


def _is_behind(key: str, wanted: Profile, writes: Writes) -> bool:
    """Whether the key's wanted value is one that any write replaced, since a manifest can be several changes behind."""
    wrote = [each for each in writes.made if key in each.written]
    if any(_replaced(each, key, wanted) for each in wrote):
        return True
    if unknown := next((each for each in wrote if each.prior is None), None):
        raise Outdated(
            f'This would replace {quote(key)} in ConfigMap "{writes.name}", which Activation "{unknown.activation}" '
            "wrote. Its backup is gone, or you may not list ConfigMaps, so it cannot be known whether you gave an "
            "edit or the bytes from before. To write it anyway, add --force."
        )
    return False


def _replaced(write: Write, key: str, wanted: Profile) -> bool:
    """Whether the write is known to have replaced just what is wanted for the key."""
    if key not in write.written:
        return False
    if write.prior is None:
        return write.before_digest == wanted.digest
    return write.prior.key_digest(key) == wanted.key_digest(key)


def _listed(keys: Sequence[str], authors: dict[str, str]) -> str:
    named = ", ".join(map(quote, keys[:_KEYS_NAMED]))
    more = f" and {len(keys) - _KEYS_NAMED} more" if len(keys) > _KEYS_NAMED else ""
    by = ", ".join(f'"{name}"' for name in sorted({authors[key] for key in keys}))
    return f"{named}{more} (written by Activation {by})"
