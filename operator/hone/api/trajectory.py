"""How an agent got to its result, from its tool calls."""

from typing import Literal

from hone.api.base import Count, Model


class Trajectory(Model):
    """Counts of the work that an agent did. None means not recorded."""

    tool_calls: Count = 0
    repeated_calls: Count | None = None
    """Calls with the tool and arguments of an earlier one by the same agent."""
    tool_output_bytes: Count | None = None
    """UTF-8 bytes of text that tools showed to the model."""
    edits: Count = 0
    """Calls of an editing tool that succeeded."""
    edit_payload_bytes: Count | None = None
    """The arguments of all calls of editing tools, failed ones too."""
    gross_mutation_bytes: Count | None = None
    """Bytes of the lines added, plus those of the lines removed."""
    net_mutation_bytes: int | None = None
    """Bytes added minus bytes removed."""
    amplification: float | None = None
    """Gross mutation bytes divided by the absolute value of net mutation bytes."""
    amplification_state: Literal["finite", "zero-net", "no-mutation"] | None = None
    revisits: dict[str, Count] = {}
    """Edits that changed lines which the session had itself written, by what came between."""
