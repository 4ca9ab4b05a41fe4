"""An Activation whose write was made, as one pass sees it: whether the write still stands, and how to undo it."""

from dataclasses import dataclass

from hone.api import names
from hone.api.activation import ActivationStatus
from hone.api.errors import cut
from hone.api.live import Live, LiveStatus
from hone.api.names import Object
from hone.engine.targets.write_journal import revert_command
from hone.ports.clock import Clock
from hone.ports.records import Conflict, Records, Refused
from hone.profiles.profile import Profile
from hone.reconcile.status import write_status


@dataclass
class Applied:
    obj: Object
    status: ActivationStatus
    records: Records
    clock: Clock

    def __post_init__(self) -> None:
        assert self.status.target is not None
        self.target, self.key = self.status.target, self.status.idempotency_key or ""
        self.name: str = self.obj["metadata"]["name"]
        self.namespace: str = self.obj["metadata"]["namespace"]
        self._revert_name = f"revert-{self.key[:12]}"

    async def save(self) -> None:
        """Write the status, if it has changed."""
        self.obj = await write_status(self.obj, self.status, self.records, self.clock)

    async def config_map(self) -> Object | None:
        """Read the target. Return None if it was deleted, even if another now has its name."""
        found = await self.records.get(names.CONFIG_MAP, self.namespace, self.target.name)
        return found if found and found["metadata"]["uid"] == self.target.uid else None

    async def proposal(self) -> Object | None:
        name = self.obj["spec"].get("proposal")
        return await self.records.get(names.PROPOSAL, self.namespace, name) if name else None

    async def in_place(self) -> bool:
        """Whether the target is still exactly as this write left it."""
        found, status = await self.config_map(), self.status
        return not status.reverted_by and found is not None and Profile.of(found).digest == status.after_digest

    async def own_revert(self) -> str | None:
        """Name the Activation that Hone created to undo this one, if there is one."""
        made = await self.records.get(names.ACTIVATION, self.namespace, self._revert_name)
        return self._revert_name if made and made["spec"].get("revert") == self.name else None

    async def undo(self, live: LiveStatus, spec: Live | None) -> str:
        """Create the revert if the run asks for one, and say what was done."""
        by_hand = f"To undo it: {revert_command(self.name, self.namespace)}"
        if spec is None or spec.on_regression != "revert":
            return by_hand
        if not await self.own_revert():
            # Measuring may have taken long enough for the target to change.
            if not await self.in_place():
                return f"The target has changed again, so Hone does not revert it. {by_hand}"
            # The figures go first: after a crash they are what shows that the revert is this verdict's.
            await self.save()
            metadata = {"name": self._revert_name, "namespace": self.namespace}
            try:
                await self.records.create(names.activation(metadata, revert=self.name))
            except (Conflict, Refused) as error:
                if not await self.own_revert():
                    return f"No revert could be made: {cut(str(error), 300)} {by_hand}"
        live.revert = self._revert_name
        return f'Activation "{live.revert}" reverts it.'
