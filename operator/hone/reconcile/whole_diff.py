"""Publishes a diff that its Proposal cannot show, for a reviewer who has only kubectl.

The text is computed from the two profiles whose digests the Proposal seals. Only the operator can make a part, nobody
can change one, and the Proposal's status names the parts and holds the digest of their text.
"""

import asyncio

from hone.api import names
from hone.api.diff_part import PART_LENGTH, DiffPartSpec, WholeDiff
from hone.api.errors import CUT, escaped, printable
from hone.api.names import Object
from hone.api.proposal import ProposalSpec, Sealed
from hone.engine.runtime.run import Run
from hone.ports.records import Reader, Records
from hone.profiles.diff import unified
from hone.wire.canonical import digest

_PREFIX = f"{names.DIFF_PART.lower()}/"


def is_needed(sealed: Sealed) -> bool:
    """Whether the Proposal's own diff is cut, or has a character with which one line could hide another."""
    lines = sealed.diff.replace("\r\n", "\n")
    return lines.endswith(CUT) or escaped(lines) != lines


async def is_intact(proposal: Object, whole: WholeDiff, records: Reader) -> bool:
    namespace, texts = proposal["metadata"]["namespace"], []
    for each in whole.parts:
        part = await records.get(names.DIFF_PART, namespace, each.removeprefix(_PREFIX))
        if part is None:
            return False
        texts.append(part["spec"]["text"])
    return digest("".join(texts).encode()) == whole.digest


async def publish(proposal: Object, spec: ProposalSpec, run: Run, records: Records) -> WholeDiff:
    """Make each part that is missing or wrong. Raises Damaged if the store has lost a profile."""
    meta, sealed = proposal["metadata"], spec.sealed
    base, changed = run.profile(sealed.base_digest), run.profile(sealed.candidate_digest)
    text = await asyncio.to_thread(lambda: printable(unified(base, changed)))
    owners, parts = [names.owner_reference(meta["name"], meta["uid"], names.PROPOSAL)], []
    for number, start in enumerate(range(0, len(text), PART_LENGTH), 1):
        name = f"{meta['name']}-{number}"
        wanted = DiffPartSpec(proposal=spec.digest, text=text[start : start + PART_LENGTH]).dump()
        found = await records.get(names.DIFF_PART, meta["namespace"], name)
        # A withdrawn Proposal of the same name may have left parts, which the garbage collector is about to take.
        if found is None or (found["spec"], found["metadata"].get("ownerReferences")) != (wanted, owners):
            if found:
                await records.delete(found)
            metadata = {"name": name, "namespace": meta["namespace"], "ownerReferences": owners}
            part = {"apiVersion": names.API_VERSION, "kind": names.DIFF_PART, "metadata": metadata, "spec": wanted}
            await records.create(part)
        parts.append(_PREFIX + name)
    return WholeDiff(digest=digest(text.encode()), parts=parts)
