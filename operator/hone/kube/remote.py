"""Calls the operator's own API from outside the cluster."""

import contextlib
import json
import re
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

from hone.api.answers import Document
from hone.api.base import NameRef
from hone.api.errors import NotSetUp
from hone.api.names import Object
from hone.api.operations import Answer, Body, Operation
from hone.kube import ways
from hone.kube.client import Absent, Client, Forbidden
from hone.kube.records import path
from hone.ports.records import Conflict, OperatorUnreachable, Records, Refused, Unreachable
from hone.wire import client as wire

_SECONDS = 600


class Remote:
    def __init__(self, client: Client, records: Records) -> None:
        self._client, self._records = client, records
        self._way: ways.Way | None = None

    async def status(self) -> Object:
        self._way, status = await ways.find(self._client)
        return status

    async def call(self, operation: Operation[..., Answer], namespace: str, *args: Any) -> Answer:
        """Ask the operator to perform an operation. A stream that is handed back is requested when it is first read."""
        route = re.sub(r"{(\w+)}", lambda placeholder: _segment(placeholder[1], args[0]), operation.route)
        body = args[-1] if operation.body else None
        if isinstance(operation.body, Body):
            body = operation.body.write(body)
        pieces = self._pieces(operation, namespace, route, body)
        if isinstance(operation.answer, Document):
            return operation.answer.read(json.loads(b"".join([piece async for piece in pieces])))
        return await operation.answer.read(pieces)

    async def _pieces(
        self, operation: Operation[..., Any], namespace: str, route: str, body: Object | bytes | Path | None
    ) -> AsyncIterator[bytes]:
        way = self._way = self._way or (await ways.find(self._client))[0]
        query = {operation.flag: "true"} if operation.flag else None
        headers = {wire.TOKEN_HEADER: await self._token(namespace, operation.permission.role)}
        request = ways.Request(operation.method, f"{wire.PREFIX}/{namespace}/{route}", _SECONDS, body, query, headers)
        try:
            async for piece in way.pieces(request):
                yield piece
        except (Refused, Unreachable) as error:
            # The chart or the certificate may have changed, which a command as long-lived as `hone ui` must follow.
            self._way = None
            if isinstance(error, Refused):
                raise
            raise OperatorUnreachable(f"The operator did not answer. {error}") from None

    async def _token(self, namespace: str, role: wire.Role) -> str:
        """Get a ServiceAccount's token for the role, as the proxy strips Authorization and some users have no token."""
        account = f"hone-{role}"
        request = {"spec": {"audiences": [wire.AUDIENCE], "expirationSeconds": 600}}
        url = path("ServiceAccount", namespace, account) + "/token"
        try:
            try:
                answer = await self._client.call("POST", url, request)
            except Absent:
                await self._enrol(namespace, account, f"hone-api-{role}")
                answer = await self._client.call("POST", url, request)
        except Forbidden:
            raise NotSetUp(
                f'This needs the role hone-{role} in namespace "{namespace}", and its ServiceAccount. '
                "An admin can run:\n"
                f"  kubectl -n {namespace} create rolebinding NAME --clusterrole hone-{role} --user YOU\n"
                f"  kubectl -n {namespace} create serviceaccount {account}\n"
                f"  kubectl -n {namespace} create rolebinding hone-api-{role} --clusterrole hone-api-{role} "
                f"--serviceaccount {namespace}:{account}"
            ) from None
        return str(answer["status"]["token"])

    async def _enrol(self, namespace: str, account: str, role: str) -> None:
        rbac = "rbac.authorization.k8s.io"
        binding = {
            "apiVersion": f"{rbac}/v1",
            "kind": "RoleBinding",
            "metadata": {"name": role, "namespace": namespace},
            "roleRef": {"apiGroup": rbac, "kind": "ClusterRole", "name": role},
            "subjects": [{"kind": "ServiceAccount", "name": account, "namespace": namespace}],
        }
        metadata = {"name": account, "namespace": namespace}
        for obj in (
            binding,
            {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata, "automountServiceAccountToken": False},
        ):
            with contextlib.suppress(Conflict):
                await self._records.create(obj)


def _segment(placeholder: str, name: str) -> str:
    if placeholder in ("target", "quarantine"):
        # The API server would read "" or ".." as another path.
        NameRef.parse({"name": name}, placeholder)
    return quote(name, safe=":")
