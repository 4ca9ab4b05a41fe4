"""Watches resources with kopf. Its handlers only pass on events: retries, timers and status belong to the queue."""

import dataclasses
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import kopf

from hone.api import names
from hone.api.kinds import KINDS
from hone.api.names import Object

WATCHED: dict[str, tuple[str, str, str | None]] = {
    **{kind: (names.API_VERSION, KINDS[kind].plural, None) for kind in KINDS if kind != names.CANDIDATE},
    names.CONFIG_MAP: ("v1", "configmaps", f"{names.TARGET}=true"),
    "Job": ("batch/v1", "jobs", names.RUN_UID),
}
"""The API version, the plural and the label selector of each kind."""


class _Backoffs:
    """The pauses between the tries of one request, without end. Each request begins with the short ones."""

    def __iter__(self) -> Iterator[float]:
        return itertools.chain((1, 1, 2, 3, 5), itertools.repeat(10))


async def watch(server: str, namespaces: Sequence[str], notice: Callable[[Object, bool], None]) -> None:
    """Calls `notice` with each object and whether it was deleted, until a signal comes or a watch fails for good.

    With no `namespaces`, it watches them all.
    """
    registry, settings = kopf.OperatorRegistry(), kopf.OperatorSettings()
    settings.posting.enabled = False
    settings.scanning.disabled = True
    settings.watching.server_timeout, settings.watching.client_timeout, settings.watching.connect_timeout = 240, 270, 10
    # Giving up would end the operator, while the API server is down or a deleted namespace refuses its watches.
    settings.networking.error_backoffs = _Backoffs()

    def handler(kind: str) -> Any:
        async def pass_on(event: kopf.RawEvent, **_: Any) -> None:
            notice({**event["object"], "kind": kind}, event["type"] == "DELETED")

        return pass_on

    for kind, (version, plural, selector) in WATCHED.items():
        kopf.on.event(version, plural, id=plural, registry=registry)(handler(kind))
        if selector:
            settings.watching.label_selectors[version, plural] = selector

    @kopf.on.login(registry=registry)
    def login(**arguments: Any) -> kopf.ConnectionInfo | None:
        # kopf would use the name kubernetes.default.svc. By address, the operator does not depend on DNS.
        account = kopf.login_with_service_account(**arguments)
        return dataclasses.replace(account, server=server) if account else kopf.login_with_kubeconfig(**arguments)

    await kopf.operator(
        registry=registry, settings=settings, clusterwide=not namespaces, namespaces=namespaces, standalone=True
    )
