"""The operator's process: `python -m hone.app.operator`. The chart sets its environment."""

import asyncio
import contextlib
import functools
import json
import logging
import os
import sys
import tempfile
from collections.abc import Awaitable, Callable
from pathlib import Path

from aiohttp import web
from filelock import FileLock
from prometheus_client.aiohttp import make_aiohttp_handler

from hone.api import names
from hone.api.base import seconds
from hone.api.errors import BadInput
from hone.api.kinds import KINDS
from hone.app.adapters import installed
from hone.app.operator import logs
from hone.app.operator.metrics import Metrics
from hone.app.operator.pruning import keep_pruning
from hone.app.operator.resync import resync
from hone.driver import allocator
from hone.engine.notifications.sender import Sender
from hone.engine.quarantine.consistency_check import Tenants, survey
from hone.engine.runtime.settings import Settings
from hone.engine.world import World
from hone.gateway.clients import ClientRoutes
from hone.gateway.http import serving
from hone.gateway.sandboxes import SandboxRoutes
from hone.kube.access import allows
from hone.kube.admission import KubeAdmission
from hone.kube.client import Absent, Client
from hone.kube.confined import ConfinedRecords
from hone.kube.executor import JobExecutor
from hone.kube.pods import OWN_IDS, Operator, resolvers
from hone.kube.records import KubeRecords, path
from hone.kube.watch import watch
from hone.ports.clock import Clock
from hone.ports.records import Refused, Unreachable
from hone.reconcile.controller import Controller
from hone.store.store import SqliteStore

GATEWAY_PORT, API_PORT, PROBE_PORT, METRICS_PORT = 8080, 8081, 8082, 9090
RESYNC_SECONDS = 120
_SPARE_BYTES = 4 << 20

log = logging.getLogger("hone")


def _flag(name: str) -> bool:
    return os.environ.get(name) == "true"


def store_folder(configured: Path, *, persistent: bool, enabled: bool) -> tuple[Path, str | None]:
    """Where the store goes, and why applying is off."""
    try:
        tempfile.TemporaryFile(dir=configured).close()
    except OSError as error:
        unwritable = f"the store's volume is not writable ({error.strerror})"
        return Path(tempfile.mkdtemp()), f"Applying is off: {unwritable}. Mend it and restart the operator."
    if not persistent:
        volatile = "the store is not persistent, so receipts could be lost"
        return configured, f"Applying is off: {volatile}. Set the chart's persistence.enabled."
    return configured, None if enabled else "Applying is off. Set the chart's apply.enabled to true."


def open_store(folder: Path) -> SqliteStore:
    """Open the store. That takes a little disk space, which a file keeps in reserve, so reverts work on a full disk."""
    spare = folder / "spare"
    # Only a part, so that a kill just now leaves some for the next start.
    with contextlib.suppress(FileNotFoundError):
        os.truncate(spare, max(0, spare.stat().st_size - _SPARE_BYTES // 16))
    store = SqliteStore(folder)
    # On a full disk it takes what is left.
    with contextlib.suppress(OSError), spare.open("ab") as file:
        file.write(os.urandom(max(0, _SPARE_BYTES - file.tell())))
    return store


async def _tenants(records: KubeRecords, home: str) -> Tenants:
    return Tenants(await records.tenants(), home)


async def _resync(attempt: Callable[[], Awaitable[None]]) -> None:
    try:
        await attempt()
    except Exception as error:
        # As on a full disk. Were the resyncs to end, nothing would ever make up for a missed event.
        log.warning("The resync failed: %s", error, exc_info=not isinstance(error, Refused | Unreachable))


async def _every(seconds: float, step: Callable[[], Awaitable[None]]) -> None:
    while True:
        await asyncio.sleep(seconds)
        await step()


async def wait_for_kinds(client: Client, pause: float = 1.0) -> None:
    """Wait until the API server serves each of Hone's kinds, as it may not yet during an upgrade.

    A watch looks for its kind only as it starts, so one that came later would be seen by the resyncs alone.
    """
    told: set[str] = set()
    while True:
        served = set()
        with contextlib.suppress(Absent, Unreachable):
            served = {each["name"] for each in (await client.call("GET", f"/apis/{names.API_VERSION}"))["resources"]}
        if not (missing := {kind.plural for kind in KINDS.values()} - served):
            return
        if missing != told:
            log.warning("Waiting for the CRDs of %s. If this lasts, run helm upgrade.", ", ".join(sorted(missing)))
        told = missing
        await asyncio.sleep(pause)


async def _healthy(request: web.Request) -> web.Response:
    return web.Response(text="ok")


async def operate(store: SqliteStore, applying_is_off: str | None) -> None:
    async with contextlib.AsyncExitStack() as stack:
        client, clock = await stack.enter_async_context(contextlib.aclosing(await Client.connect())), Clock()
        served = os.environ.get("HONE_NAMESPACES", "").split()
        records = ConfinedRecords(client, clock, served) if served else KubeRecords(client, clock)
        metrics = Metrics(clock, store.quarantine.entries)
        # By address, since a sandbox may not reach DNS.
        service = await client.call("GET", path("Service", client.namespace, os.environ["HONE_SERVICE"]))
        address = service["spec"]["clusterIP"]
        operator = Operator(
            image=os.environ["HONE_IMAGE"],
            image_pull_policy=os.environ["HONE_IMAGE_PULL_POLICY"],
            namespace=client.namespace,
            selector=json.loads(os.environ["HONE_SELECTOR"]),
            gateway_port=GATEWAY_PORT,
            probe_port=PROBE_PORT,
            require_network_policy=_flag("HONE_REQUIRE_NETWORK_POLICY"),
            ids={} if _flag("HONE_ASSIGNED_USER_IDS") else OWN_IDS,
            # The kubelet gives every pod the same ones.
            resolvers=resolvers(await asyncio.to_thread(Path("/etc/resolv.conf").read_text)),
        )
        world = World(
            records,
            store,
            JobExecutor(records, operator),
            installed(),
            clock,
            metrics,
            KubeAdmission(client, clock),
            Settings(
                gateway=f"http://{f'[{address}]' if ':' in address else address}:{GATEWAY_PORT}",
                applying_is_off=applying_is_off,
                require_network_policy=operator.require_network_policy,
                clustered=True,
                yardsticks=_flag("HONE_YARDSTICK"),
                grace=5.0,
                # An API server gives a request up after a minute.
                write_lifetime=65.0,
                tick=2.0,
            ),
        )
        tenants = functools.partial(_tenants, records, client.namespace)
        # Nothing that writes may start before this.
        await survey(world.records, world.store, world.adapters, await tenants())
        for entry in store.quarantine.entries():
            log.warning("In quarantine in %s: %s", entry.namespace, entry.message)
        controller = Controller(world)
        stack.push_async_callback(controller.queue.close)
        monitoring = [web.get("/metrics", make_aiohttp_handler(metrics.registry)), web.get("/healthz", _healthy)]
        # The probe's port opens before the gateway's and closes after it, so "refused" never passes for "blocked".
        for port, routes in (
            (PROBE_PORT, []),
            (GATEWAY_PORT, SandboxRoutes(world.runs, world.store.secret, world.records, world.executor).table()),
            (API_PORT, ClientRoutes(world, functools.partial(allows, client), served).table()),
            (METRICS_PORT, monitoring),
        ):
            await stack.enter_async_context(serving(routes, "", port))
        log.info("Serving. %s", applying_is_off or "Applying is on.")
        look_at_all = functools.partial(
            _resync, lambda: resync(controller, records, store, world.adapters, tenants, metrics.known())
        )
        # Before the watch, so that queued runs keep their order and finished resources hold up nothing.
        await look_at_all()
        stack.callback(asyncio.create_task(_every(RESYNC_SECONDS, look_at_all)).cancel)
        retention = seconds(kept) if (kept := os.environ.get("HONE_RETENTION")) else None
        stack.callback(asyncio.create_task(keep_pruning(world, tenants, retention)).cancel)
        stack.callback(asyncio.create_task(Sender(world.records, world.store.outbox, world.clock).run()).cancel)
        await wait_for_kinds(client)
        await watch(client.server, served, lambda obj, deleted: controller.notice(obj, deleted=deleted))


def main() -> None:
    allocator.steady()
    logs.configure()
    logging.getLogger("kopf").setLevel(logging.WARNING)
    folder, off = store_folder(
        Path(os.environ["HONE_STORE"]), persistent=_flag("HONE_STORE_PERSISTENT"), enabled=_flag("HONE_APPLY")
    )
    log.info("Taking the lock on the store in %s.", folder)
    try:
        with FileLock(folder / "lock"), contextlib.closing(open_store(folder)) as store:
            store.remove_partial_files()
            asyncio.run(operate(store, off))
    except (BadInput, Unreachable) as error:
        sys.exit(str(error))
