"""What the store holds that does not agree with the cluster."""

from typing import Annotated, Literal

from hone.api.base import Model
from hone.api.formats import up_to

Reason = Literal["orphan", "unreadable", "changed-base"]


def discard_command(uid: str, namespace: str) -> str:
    return f"hone delete quarantine {uid} -n {namespace}"


class Quarantined(Model):
    format: Annotated[Literal[1], up_to(1, "An entry in quarantine")] = 1
    id: str
    """The UID of a run, or of a namespace that is gone."""
    tenant: str
    namespace: str
    """Where it is listed. For a namespace that is gone, that is the operator's own."""
    reason: Reason
    message: str
    since: str = ""
    """When it was first quarantined. The store sets it."""

    @property
    def command(self) -> str:
        return discard_command(self.id, self.namespace)

    @property
    def whole_tenant(self) -> bool:
        return self.id == self.tenant
