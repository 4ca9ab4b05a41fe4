"""Everything that the engine, the reconcilers and the gateway are given."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

from hone.api import names
from hone.engine.runtime.registry import Runs
from hone.engine.runtime.run import Run
from hone.ports.adapters import Adapters
from hone.ports.admission import Admission
from hone.ports.clock import Clock
from hone.ports.executor import Executor
from hone.ports.observer import Observer
from hone.ports.records import Key, Records
from hone.ports.store import Store


@dataclass
class World:
    records: Records
    store: Store
    executor: Executor
    adapters: Adapters
    clock: Clock = field(default_factory=Clock)
    observer: Observer = field(default_factory=Observer)
    admission: Admission = field(default_factory=Admission)
    gateway: str = ""
    """The gateway's URL as sandboxes reach it."""
    applying_is_off: str | None = None
    """Why, and how to turn it on."""
    clustered: bool = False
    """There are workloads to read and roll, and the reconcilers stay running."""
    require_network_policy: bool = False
    yardsticks: bool = False
    """For a run that does not say."""
    grace: float = 0.0
    """How long a new run waits for objects that are created along with it."""
    write_lifetime: float = 0.0
    """How long after it was sent a write to the records can still take effect."""
    tick: float = 0.5
    """How often an active run looks at its sandboxes and its clock."""
    backoff: float = 0.25
    """The first wait before a model call is tried again."""
    wake: Callable[[Key], None] = lambda key: None
    settling: dict[str, str] = field(default_factory=dict)
    """Since when each Activation, by UID, has waited for an interrupted write that it may no longer send."""
    faulty: dict[str, dict[str, float]] = field(default_factory=dict)
    """Since when each lane of each run, by UID, has waited for a fault to pass."""
    runs: Runs = field(init=False)
    _locks: WeakValueDictionary[tuple[str, ...], asyncio.Lock] = field(default_factory=WeakValueDictionary)

    def __post_init__(self) -> None:
        self.runs = Runs(self.store, self.adapters)

    def lock(self, *name: str) -> asyncio.Lock:
        return self._locks.setdefault(name, asyncio.Lock())

    def wake_run(self, run: Run) -> None:
        self.wake(Key(names.RUN, run.ref.namespace, run.ref.name))
