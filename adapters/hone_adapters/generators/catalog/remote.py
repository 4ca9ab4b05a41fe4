"""Asks the gateway for what a source or a service holds."""

import base64
import json
from collections.abc import Mapping

from hone.api.errors import BadInput
from hone.ports.adapters import Fetching
from hone.wire.generator import Fetch
from hone_adapters.formats.nodes import Node
from hone_adapters.generators.catalog.finds import Unavailable


class Refused(Unavailable):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class Remote:
    def __init__(self, gateway: Fetching, name: str) -> None:
        self._gateway, self.name = gateway, name

    async def fetch(
        self,
        path: str = "",
        query: Mapping[str, str] | None = None,
        headers: Mapping[str, str] | None = None,
        body: bytes | None = None,
    ) -> tuple[bytes, str]:
        """Fetch a path through the gateway, and return the body and its content type."""
        request = Fetch(source=self.name, path=path, query=dict(query or {}), headers=dict(headers or {}))
        if body is not None:
            request["body"] = base64.b64encode(body).decode()
        try:
            fetched = await self._gateway.fetch(request)
        except BadInput as error:
            raise Unavailable(f"{self.name}: {error}") from None
        if fetched["fault"]:
            raise Refused(fetched["status"], f"{self.name}: {fetched['fault']}")
        return base64.b64decode(fetched["body"]), fetched["contentType"]

    async def json(self, path: str, query: Mapping[str, str] | None = None, body: object = None) -> Node:
        headers = {"accept": "application/json"} | ({} if body is None else {"content-type": "application/json"})
        data, _ = await self.fetch(path, query, headers, None if body is None else json.dumps(body).encode())
        try:
            value = json.loads(data)
        except (ValueError, RecursionError):
            value = None
        if not isinstance(value, dict):
            raise self.strange()
        return Node(value)

    def strange(self) -> Unavailable:
        return Unavailable(f"{self.name}: Its answer is not that of the API. Check baseUrl in its Secret.")
