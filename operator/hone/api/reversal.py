"""Whether a write has been undone, as its Activation and its Proposal both say."""

from typing import Literal

from hone.api.base import Count, Model, Name


class Reversal(Model):
    state: Literal["reverted", "restored"]
    """reverted: the write is undone. restored: its revert was reverted in turn."""
    activation: Name
    """The Activation that did so."""
    reverts: Count
    """How many reverts have followed the write, each undoing the one before."""

    @property
    def message(self) -> str:
        done = "reverted it" if self.state == "reverted" else "restored it after a revert"
        return f'Activation "{self.activation}" has {done}.'
