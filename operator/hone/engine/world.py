"""The parts of one Hone process, wired together.

Only the entry points hold it: reconcilers, routes and backends. They pass each feature of the engine the parts that it
needs, and no feature can import this module.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

from hone.engine.runtime.locks import Locks
from hone.engine.runtime.registry import Runs
from hone.engine.runtime.run import Host
from hone.engine.runtime.settings import Settings
from hone.engine.sealing.seal import Sealer
from hone.engine.service.implementations import Service
from hone.ports.adapters import Adapters
from hone.ports.admission import Admission
from hone.ports.claims import Claims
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
    settings: Settings = field(default_factory=Settings)
    claims: Claims = field(default_factory=Claims)
    wake: Callable[[Key], None] = lambda key: None
    """Asks for a resource to be reconciled. The controller sets it."""
    locks: Locks = field(init=False)
    runs: Runs = field(init=False)

    def __post_init__(self) -> None:
        self.locks = Locks(self.claims)
        self.reopen_runs()

    def reopen_runs(self) -> None:
        """Forget what was read of the runs, so that each is read from the store again."""
        if self.claims.standing:
            self.claims = Claims()
        host = Host(self.clock, self.observer, self.settings, lambda key: self.wake(key))
        self.runs = Runs(self.store, self.adapters, host, self.claims)

    @property
    def sealer(self) -> Sealer:
        return Sealer(
            self.records, self.store, self.runs, self.adapters, self.clock, self.settings, self.executor.refusal
        )

    def service(self, namespace: str) -> Service:
        parts = (self.records, self.store, self.runs, self.adapters, self.admission, self.clock, self.locks)
        return Service(namespace, *parts, self.sealer)
