"""How this process is set up. These are plain values, so holding them allows nothing."""

from dataclasses import dataclass
from datetime import datetime


@dataclass
class Settings:
    gateway: str = ""
    """The gateway's URL as sandboxes reach it."""
    applying_is_off: str | None = None
    """If the operator may not write targets: why, and how to turn that on."""
    clustered: bool = False
    """Whether this is a cluster, where there are workloads to read and roll, and the reconcilers stay running."""
    ticks_until: datetime | None = None
    """If a schedule's later ticks are left to the next command: the time up to which they are run."""
    require_network_policy: bool = False
    yardsticks: bool = False
    """Whether a run uses its target's yardstick when its spec does not say."""
    grace: float = 0.0
    """How long a new run waits for objects that are created along with it."""
    write_lifetime: float = 0.0
    """How long the API server may take over a write. Only tidying up relies on it, since a sender can be paused."""
    tick: float = 0.5
    """How often an active run checks its sandboxes and its clock."""
    backoff: float = 0.25
    """The first wait before a model call is tried again."""
