"""Finds a watch that has stopped delivering, by comparing it with what the API server lists."""

import asyncio
import json
from collections import Counter
from collections.abc import Callable, Sequence

from hone.api.names import Object
from hone.kube.client import Client
from hone.kube.records import path
from hone.kube.watch import WATCHED, watch
from hone.ports.records import Refused, Unreachable

_PAUSE_SECONDS = 60
# kopf replaces a silent connection after 70 seconds, and is given the time to.
_ROUNDS_BEHIND = 3
_METADATA_ONLY = {"Accept": "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"}

_Watch = tuple[str, str | None]
"""A kind, and its namespace unless all are watched."""


def _version(obj: Object) -> int:
    return int(obj["metadata"]["resourceVersion"])


class WatchCheck:
    def __init__(self, client: Client, namespaces: Sequence[str]) -> None:
        self._client, self._confined = client, bool(namespaces)
        scopes: Sequence[str | None] = namespaces or [None]
        self._newest: dict[_Watch, int] = {(kind, scope): 0 for kind in WATCHED for scope in scopes}
        self._heard: set[_Watch] = set()
        self._behind: Counter[_Watch] = Counter()

    def delivered(self, obj: Object) -> None:
        stream = (obj["kind"], obj["metadata"]["namespace"] if self._confined else None)
        self._newest[stream] = max(self._newest[stream], _version(obj))
        self._heard.add(stream)

    async def run(self, report: Callable[[list[str]], None]) -> None:
        while True:
            await asyncio.sleep(_PAUSE_SECONDS)
            report(await self.stuck())

    async def stuck(self) -> list[str]:
        """Make one round, and describe each watch that has been silent about a change for several in a row."""
        heard, self._heard = self._heard, set()
        for stream in self._newest:
            behind = stream not in heard and await self._has_missed(stream)
            self._behind[stream] = self._behind[stream] + 1 if behind else 0
        return [
            f"The watch of each {kind}{f' in {scope}' if scope else ''} delivers nothing, although one has changed."
            for (kind, scope), rounds in self._behind.items()
            if rounds >= _ROUNDS_BEHIND
        ]

    async def _has_missed(self, stream: _Watch) -> bool:
        query = {"limit": "200", "labelSelector": WATCHED[stream[0]][2] or ""}
        while True:
            try:
                async with self._client.open("GET", path(*stream), query=query, headers=_METADATA_ONLY) as response:
                    page = json.loads(await response.read())
            except (Refused, Unreachable):
                # A new watch would fare no better.
                return False
            if any(_version(each) > self._newest[stream] for each in page["items"] or ()):
                return True
            if not page["metadata"].get("continue"):
                return False
            query["continue"] = page["metadata"]["continue"]


async def checked_watch(
    client: Client,
    namespaces: Sequence[str],
    notice: Callable[[Object, bool], None],
    report: Callable[[list[str]], None],
) -> None:
    """Watch as `watch` does, and tell `report` every minute which watches are stuck."""
    check = WatchCheck(client, namespaces)

    def pass_on(obj: Object, deleted: bool) -> None:
        check.delivered(obj)
        notice(obj, deleted)

    checking = asyncio.create_task(check.run(report))
    try:
        await watch(client.server, namespaces, pass_on)
    finally:
        checking.cancel()
