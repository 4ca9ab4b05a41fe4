"""The routes for the command line and applications. Each caller is checked for the namespace that the path names."""

import functools
import json
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any

from aiohttp import web

import hone
from hone.api.answers import Document
from hone.api.errors import BadOption, Malformed, PastLimit, quote
from hone.api.operations import Body, Operation
from hone.engine.service.implementations import IMPLEMENTED
from hone.engine.world import World
from hone.gateway.forwarding import READ_BODY
from hone.gateway.http import Denied, body
from hone.wire import client, limits
from hone.wire.client import Permission

Access = Callable[[str, str, Permission], Awaitable[bool | None]]
"""Whether a token has a permission in a namespace; None if it is not a valid token."""

_NAMESPACE = f"{client.PREFIX}/{{namespace:[a-z0-9][-a-z0-9]*}}"
_NAME = "{name:[a-z0-9][-.a-z0-9]*}"
_PLACEHOLDERS = {"name": _NAME, "target": _NAME, "digest": "{name}", "quarantine": "{name}"}


class ClientRoutes:
    def __init__(self, world: World, access: Access, served: Sequence[str] = ()) -> None:
        self._world = world
        self._served = list(served)
        self._access = access

    def table(self) -> list[web.RouteDef]:
        return [web.get(client.STATUS, self._status), *(self._route(each) for each in IMPLEMENTED if not each.flag)]

    def _route(self, operation: Operation[..., Any]) -> web.RouteDef:
        path = f"{_NAMESPACE}/{operation.route.format_map(_PLACEHOLDERS)}"
        return web.route(operation.method, path, functools.partial(self._serve, operation))

    async def _serve(self, operation: Operation[..., Any], request: web.Request) -> web.StreamResponse:
        namespace = await self._namespace(request, operation.permission)
        operation = _selected(operation, request.query)
        args: list[object] = [request.match_info["name"]] if "name" in request.match_info else []
        if operation.body:
            args.append(await _sent(request, operation.body))
        answer = await self._world.service(namespace).call(operation, *args)
        if isinstance(operation.answer, Document):
            return web.json_response(operation.answer.write(answer))
        response = web.StreamResponse(headers={"Content-Type": operation.answer.content_type})
        await response.prepare(request)
        async for piece in operation.answer.write(answer):
            await response.write(piece)
        return response

    async def _namespace(self, request: web.Request, permission: Permission) -> str:
        namespace, token = request.match_info["namespace"], request.headers.get(client.TOKEN_HEADER)
        allowed = await self._access(token, namespace, permission) if token else None
        if allowed is None:
            raise Denied(401, f'Send a token for the audience "{client.AUDIENCE}" in the header {client.TOKEN_HEADER}.')
        if not allowed:
            raise Denied(
                403, f'This token may not {permission.verb} {permission.resource}.hone.dev in namespace "{namespace}".'
            )
        return namespace

    async def _status(self, request: web.Request) -> web.Response:
        world = self._world
        return web.json_response(
            client.OperatorStatus(
                version=hone.__version__,
                applyingIsOff=world.settings.applying_is_off,
                requireNetworkPolicy=world.settings.require_network_policy,
                namespaces=self._served,
            )
        )


def _selected(plain: Operation[..., Any], query: Mapping[str, str]) -> Operation[..., Any]:
    """Return the operation that the query selects: the route's plain one, or the one with a flag."""
    if query and plain.refuses_query:
        raise BadOption(plain.refuses_query)
    for other in IMPLEMENTED:
        if other.flag and (other.route, other.permission) == (plain.route, plain.permission):
            return other if _flag(query, other.flag) else plain
    return plain


def _flag(query: Mapping[str, str], name: str) -> bool:
    """Read the route's one parameter. Any other is refused: ignoring ?private=true would publish private words."""
    for key, value in query.items():
        if key != name or value not in ("true", "false"):
            raise BadOption(f"{quote(f'{key}={value}')} is not understood. The only parameter is {name}=true or false.")
    return query.get(name) == "true"


async def _sent(request: web.Request, expected: Body | type[object] | str) -> object:
    """Read the request's body. A file is passed on as a stream."""
    if isinstance(expected, str):
        return request.content.iter_chunked(limits.MIB)
    if not isinstance(expected, Body):
        return await body(request, expected)
    data = request[READ_BODY] = bytearray()
    async for chunk in request.content.iter_any():
        data += chunk
        if len(data) > expected.most_bytes:
            raise PastLimit(expected.too_large)
    try:
        value = json.loads(data)
    except (ValueError, RecursionError):
        raise Malformed("The body cannot be read as JSON. Send one object, in UTF-8.") from None
    return expected.model.parse(value, expected.called)
