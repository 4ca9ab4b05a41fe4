"""A recipe as an HTTP agent."""

import json

from aiohttp import web
from opentelemetry.propagate import extract

from hone.wire import limits
from hone_adapters.recipes.contracts import Breach
from hone_adapters.recipes.runner import Item, Runner

_FORM = 'Send JSON such as {"input": "TEXT", "tenant": "NAME"}; the tenant is optional.'


def application(runner: Runner, tenant: str | None) -> web.Application:
    """Build the HTTP application. Given a tenant, it serves no other."""

    async def answer(request: web.Request) -> web.Response:
        try:
            body = json.loads(await request.read())
            if not isinstance(body, dict) or "input" not in body:
                raise Breach(_FORM)
            item = Item.of(runner.recipe, body["input"], body.get("tenant") or tenant)
        except (ValueError, RecursionError):
            return web.json_response({"error": _FORM}, status=400)
        except Breach as breach:
            return web.json_response({"error": str(breach)}, status=400)
        if tenant and item.tenant != tenant:
            return web.json_response({"error": "This server has one tenant, and that is another."}, status=403)
        result = await runner.run(item, extract(request.headers))
        return web.json_response(result.dump(), status=502 if result.error else 200)

    app = web.Application(client_max_size=8 * limits.VALUE_BYTES)
    app.router.add_post("/", answer)
    return app
