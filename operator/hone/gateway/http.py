"""What the gateway's servers share: reading bodies, and turning errors into statuses."""

import contextlib
import sqlite3
import ssl
from collections.abc import AsyncIterator, Callable
from functools import cache
from typing import Any, TypeVar

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import TypeAdapter, ValidationError

from hone.api.errors import BadInput, BadOption
from hone.engine.execution.dispatch import Stranger
from hone.engine.search.generator_api import Closed, NotYet
from hone.ports.adapters import GeneratorFailed, NoAllowance
from hone.ports.executor import NotStarted
from hone.ports.records import Unreachable
from hone.wire import limits

T = TypeVar("T")

_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


class Denied(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


_STATUSES: tuple[tuple[type[Exception], int, str], ...] = (
    (BadInput, 422, ""),
    (NoAllowance, 402, ""),
    (GeneratorFailed, 424, ""),
    (Stranger, 409, "Say hello first."),
    (Closed, 410, "The search is over."),
    (NotYet, 503, "Ask again."),
    (NotStarted, 503, "Ask again."),
    (Unreachable, 503, "The API server cannot be reached. Ask again."),
    # As on a full disk. The run's reconciler meets the same fault, and reports it.
    (sqlite3.OperationalError, 503, "The store cannot be written. Ask again."),
)


@web.middleware
async def _errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except Denied as error:
        return web.json_response({"error": str(error)}, status=error.status)
    except ConnectionError:
        # A handler that waited for the store as its caller hung up meets the closed connection before it is cancelled.
        if request.transport and not request.transport.is_closing():
            raise
        return web.Response(status=503)
    except tuple(kind for kind, _, _ in _STATUSES) as error:
        status, message = next((status, message) for kind, status, message in _STATUSES if isinstance(error, kind))
        answer = {"error": message or str(error)}
        if isinstance(error, BadInput):
            answer |= {"reasonCode": error.reason} | ({"command": error.command} if error.command else {})
        return web.json_response(answer, status=status)


async def body(request: web.Request, shape: type[T]) -> T:
    try:
        parsed: T = _adapter(shape).validate_json(await request.read(), extra="forbid")
    except ValidationError as error:
        fault = error.errors()[0]
        raise BadOption(f"{'.'.join(map(str, fault['loc'])) or 'The body'}: {fault['msg']}") from None
    return parsed


@contextlib.asynccontextmanager
async def serving(
    routes: list[web.RouteDef], host: str, port: int, tls: ssl.SSLContext | None = None
) -> AsyncIterator[int]:
    """Serve the routes, and yield the port, which the system picks if 0 is given. With `tls`, plain HTTP is refused."""
    app = web.Application(middlewares=[_errors], client_max_size=limits.REQUEST_BYTES)
    app.add_routes(routes)
    # With cancellation, a driver that dies while it waits is handed no work.
    runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.1)
    await runner.setup()
    try:
        await web.TCPSite(runner, host or None, port, ssl_context=tls).start()
        yield runner.addresses[0][1]
    finally:
        await runner.cleanup()
