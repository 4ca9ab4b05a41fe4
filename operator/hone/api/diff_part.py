"""DiffPart: a piece of a diff that its Proposal cannot hold whole."""

from typing import Annotated

from pydantic import Field

from hone.api.base import Digest, Model, Rule, Word

# The API server stores a character in up to 6 bytes, and an object in 1.5 MiB.
PART_LENGTH = 192 * 1024
# Both profiles may be replaced whole, and marks, masks and escapes can make a line five times as long.
PARTS = 100


class DiffPartSpec(Model):
    proposal: Digest
    """The digest of the Proposal whose diff it is part of."""
    text: Annotated[str, Field(max_length=PART_LENGTH)]
    """The text, with secrets masked and control characters escaped. It may begin and end within a line."""

    rules = (Rule("self == oldSelf", "a DiffPart's spec cannot change"),)


class WholeDiff(Model):
    digest: Digest
    """The SHA-256 of the parts' texts, joined."""
    parts: Annotated[list[Word], Field(max_length=PARTS)]
    """The DiffParts, in order, each as diffpart/NAME."""
