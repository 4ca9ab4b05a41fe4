"""`hone recipe run` and `hone recipe serve`."""

import asyncio
import contextlib
import json
import signal
import sys
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Sequence
from pathlib import Path
from typing import Annotated

import typer
from aiohttp import web

from hone.api.errors import BadOption, BadTask, NotSetUp, count
from hone.ports.commands import DONE, FAILED, Console
from hone.tasks.rows import text_of
from hone.wire.canonical import as_text
from hone_adapters.recipes import chat, keys, rows, server, telemetry
from hone_adapters.recipes.chat import Usage
from hone_adapters.recipes.commands.arguments import (
    MAX_TOKENS,
    Concurrency,
    Directory,
    MaxTokens,
    ModelName,
    Temperature,
)
from hone_adapters.recipes.contracts import Breach
from hone_adapters.recipes.folder import Folder
from hone_adapters.recipes.retrieval import Retriever
from hone_adapters.recipes.run_specialist import Performer
from hone_adapters.recipes.runner import Item, Runner

Tenant = Annotated[str | None, typer.Option(metavar="NAME", help="Whose examples come before the shared ones.")]
Traces = Annotated[Path | None, typer.Option(metavar="FILE", help="Add the spans to this file, for `hone observe`.")]


@contextlib.asynccontextmanager
async def _runner(
    directory: Path, model: str | None, max_tokens: int, temperature: float | None, traces: Path | None
) -> AsyncIterator[Runner]:
    folder = Folder.read(directory)
    recipe = folder.recipe()
    needed = not all(each.command for each in recipe.specialists.values())
    async with chat.connected(model, max_tokens, temperature, needed=needed) as endpoint:
        with telemetry.tracing(traces) as tracer:
            yield Runner(recipe, Retriever(folder.shelves), Performer(endpoint, directory, tracer))


def _require_name(tenant: str | None) -> None:
    if tenant is not None and not keys.is_name(tenant):
        raise BadOption(f"--tenant cannot be used. {keys.NAMING}")


async def run(
    console: Console,
    directory: Directory,
    items: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Run each row, and print a line of JSON as it finishes.")
    ] = None,
    tenant: Tenant = None,
    concurrency: Concurrency = 32,
    traces: Traces = None,
    model: ModelName = None,
    max_tokens: MaxTokens = MAX_TOKENS,
    temperature: Temperature = None,
) -> int:
    """Answer the input on stdin, or each item of a file."""
    _require_name(tenant)
    async with _runner(directory, model, max_tokens, temperature, traces) as runner:
        if items:
            return await _run_all(console, runner, rows.items(items, runner.recipe, tenant), concurrency)
        if sys.stdin.isatty() or not (text := text_of(sys.stdin.buffer.read(), "stdin").strip()):
            raise BadOption("There is no input. Give it on stdin, or name a file with --items.")
        try:
            result = await runner.run(Item.of(runner.recipe, text, tenant))
        except Breach as breach:
            raise BadTask(str(breach)) from None
    if result.error:
        console.note(f"error: {result.error}")
    console.say("" if result.error else as_text(result.output), result.dump())
    return FAILED if result.error else DONE


async def _run_all(console: Console, runner: Runner, items: Sequence[Item], concurrency: int) -> int:
    usage: dict[str | None, Usage] = defaultdict(Usage)
    fallbacks: Counter[tuple[str | None, str]] = Counter()
    failed = 0
    async for result in runner.run_all(items, concurrency):
        print(json.dumps(result.dump()), flush=True)
        usage[result.item.tenant] += result.usage
        fallbacks.update({(result.item.tenant, name): times for name, times in result.fallbacks.items()})
        failed += bool(result.error)
    console.progress(f"{count(len(items), 'item')}, of which {failed:,} failed.")
    for tenant, used in sorted(usage.items(), key=str):
        if used.calls:
            tokens = "at least " * bool(used.unreported) + count(used.input_tokens + used.output_tokens, "token")
            console.progress(f"{tenant or 'No tenant'}: {count(used.calls, 'model call')}, {tokens}.")
    for (tenant, name), times in sorted(fallbacks.items()):
        where = keys.examples(name, tenant)
        console.progress(
            f"{name} fell back on shared examples {count(times, 'time')} for {tenant}. Add labels: {where}"
        )
    return FAILED if failed else DONE


async def serve(
    console: Console,
    directory: Directory,
    port: Annotated[int, typer.Option(envvar="PORT", min=0, max=65535, help="0 picks a free one.")] = 8080,
    host: Annotated[str, typer.Option(help="It asks no caller who they are.")] = "127.0.0.1",
    tenant: Tenant = None,
    traces: Traces = None,
    model: ModelName = None,
    max_tokens: MaxTokens = MAX_TOKENS,
    temperature: Temperature = None,
) -> int:
    """Answer POST / {"input": …} with {"output": …}, until stopped."""
    _require_name(tenant)
    stopped = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stopped.set)
    async with _runner(directory, model, max_tokens, temperature, traces) as runner:
        listener = web.AppRunner(server.application(runner, tenant), access_log=None, handler_cancellation=True)
        await listener.setup()
        try:
            await web.TCPSite(listener, host, port).start()
            console.progress(f"Listening on {host}:{listener.addresses[0][1]}")
            await stopped.wait()
        except OSError as error:
            raise NotSetUp(f"Cannot listen on {host}:{port}: {error.strerror}. Change --host or --port.") from None
        finally:
            await listener.cleanup()
    return DONE
