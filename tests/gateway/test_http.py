import asyncio
from concurrent.futures import Future

from aiohttp import web

from hone.gateway.http import serving
from hone.io import strands


async def test_a_caller_that_hangs_up_while_the_store_is_asked_is_no_error(caplog):
    strands.install()
    entered, answered = asyncio.get_running_loop().create_future(), Future()

    async def read_late(request):
        entered.set_result((request, asyncio.current_task()))
        strands.result(answered)
        return web.Response(body=await request.read())

    async def handle(request):
        return await strands.stepped(read_late(request))

    async with serving([web.post("/", handle)], "127.0.0.1", 0) as port:
        _, caller = await asyncio.open_connection("127.0.0.1", port)
        caller.write(b"POST / HTTP/1.1\r\nHost: hone\r\nContent-Length: 2\r\n\r\n{}")
        request, handling = await entered
        caller.transport.abort()
        while request.transport:
            await asyncio.sleep(0)
        answered.set_result(None)
        await asyncio.wait([handling])
    assert not caplog.records
