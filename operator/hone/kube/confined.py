"""Records for an operator that has roles in listed namespaces only."""

import logging
from collections.abc import Mapping, Sequence

from hone.api.names import Object
from hone.kube.client import Client, Forbidden
from hone.kube.records import NAMESPACE, KubeRecords
from hone.ports.clock import Clock
from hone.ports.records import Refused, Unreachable

log = logging.getLogger(__name__)


class _NoRole(Unreachable):
    pass


class ConfinedRecords(KubeRecords):
    """Records in which unlisted and deleted namespaces look empty, so that a lost role does not stop the others."""

    def __init__(self, client: Client, clock: Clock, namespaces: Sequence[str]) -> None:
        super().__init__(client, clock)
        self._namespaces = namespaces

    async def get(self, kind: str, namespace: str, name: str) -> Object | None:
        try:
            return await super().get(kind, namespace, name) if namespace in self._namespaces else None
        except Forbidden as error:
            await self._unless_gone(namespace, error)
            return None

    async def find(self, kind: str, namespace: str | None, labels: Mapping[str, str] | None = None) -> list[Object]:
        if namespace is None:
            found = []
            for each in self._namespaces:
                try:
                    found += await self.find(kind, each, labels)
                except _NoRole as error:
                    log.warning("%s", error)
            return found
        try:
            return await super().find(kind, namespace, labels) if namespace in self._namespaces else []
        except Forbidden as error:
            await self._unless_gone(namespace, error)
            return []

    async def tenant(self, namespace: str) -> str:
        if namespace not in self._namespaces:
            raise Refused(f'The operator does not serve namespace "{namespace}". Add it to the chart\'s namespaces.')
        return await super().tenant(namespace)

    async def tenants(self) -> dict[str, str]:
        found = {name: await self._namespace(name) for name in self._namespaces}
        return {name: obj["metadata"]["uid"] for name, obj in found.items() if obj}

    async def _namespace(self, name: str) -> Object | None:
        return await super().get(NAMESPACE, "", name)

    async def _unless_gone(self, namespace: str, error: Forbidden) -> None:
        """Raise unless the namespace is deleted. A refusal must never pass for absence, which leads to a clean-up."""
        obj = await self._namespace(namespace)
        if obj and not obj["metadata"].get("deletionTimestamp"):
            raise _NoRole(f'{error}. To restore the operator\'s role in "{namespace}", run helm upgrade.') from None
