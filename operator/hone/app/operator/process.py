"""The operator's process: `python -m hone.app.operator`. The chart sets its environment."""

import asyncio
import contextlib
import functools
import json
import logging
import os
import sys
from collections.abc import AsyncIterator
from pathlib import Path

from yarl import URL

from hone.api import names
from hone.api.base import seconds
from hone.api.errors import BadInput
from hone.api.kinds import KINDS
from hone.app.adapters import installed
from hone.app.operator import logs
from hone.app.operator.duties import Duties, until_one_ends
from hone.app.operator.health import Health
from hone.app.operator.monitor import Monitor
from hone.app.operator.pruning import keep_pruning
from hone.app.operator.replica import Replica
from hone.app.operator.storage import Storage, in_postgres, on_volume
from hone.engine.quarantine.consistency_check import Tenants
from hone.engine.runtime.settings import Settings
from hone.engine.world import World
from hone.gateway.clients import ClientRoutes
from hone.gateway.forwarding import Forwarder
from hone.gateway.http import serving
from hone.gateway.sandboxes import SandboxRoutes
from hone.io import strands
from hone.kube.access import allows
from hone.kube.admission import KubeAdmission
from hone.kube.client import Absent, Client
from hone.kube.confined import ConfinedRecords
from hone.kube.executor import JobExecutor
from hone.kube.lease import Lease
from hone.kube.pods import OWN_IDS, Operator, resolvers
from hone.kube.records import KubeRecords, path
from hone.kube.tls.keeper import Keeper
from hone.kube.watch_check import checked_watch
from hone.ports.claims import Claims
from hone.ports.clock import Clock
from hone.ports.records import Unreachable
from hone.reconcile.controller import Controller
from hone.store.claims import SharedClaims
from hone.store.postgres_store import PostgresStore

GATEWAY_PORT, API_PORT, PROBE_PORT, METRICS_PORT = 8080, 8081, 8082, 9090

log = logging.getLogger("hone")


def _flag(name: str) -> bool:
    return os.environ.get(name) == "true"


async def _tenants(records: KubeRecords, home: str) -> Tenants:
    return Tenants(await records.tenants(), home)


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


async def _sandbox_settings(client: Client) -> Operator:
    return Operator(
        image=os.environ["HONE_IMAGE"],
        image_pull_policy=os.environ["HONE_IMAGE_PULL_POLICY"],
        namespace=client.namespace,
        selector=json.loads(os.environ["HONE_SELECTOR"]),
        gateway_port=GATEWAY_PORT,
        probe_port=PROBE_PORT,
        require_network_policy=_flag("HONE_REQUIRE_NETWORK_POLICY"),
        ids={} if _flag("HONE_ASSIGNED_USER_IDS") else OWN_IDS,
        pull_secrets=os.environ.get("HONE_SANDBOX_PULL_SECRETS", "").split(),
        # The kubelet gives every pod the same ones.
        resolvers=resolvers(await asyncio.to_thread(Path("/etc/resolv.conf").read_text)),
    )


def _settings(gateway: URL, applying_is_off: str | None) -> Settings:
    return Settings(
        gateway=str(gateway),
        applying_is_off=applying_is_off,
        require_network_policy=_flag("HONE_REQUIRE_NETWORK_POLICY"),
        clustered=True,
        yardsticks=_flag("HONE_YARDSTICK"),
        grace=5.0,
        # An API server gives a request up after a minute.
        write_lifetime=65.0,
        tick=2.0,
    )


def _certificate(client: Client, clock: Clock, address: str) -> contextlib.AbstractAsyncContextManager[Keeper]:
    # Not the operator's own records: those may be confined to other namespaces, and any replica may renew.
    records, secret = KubeRecords(client, clock), os.environ.get("HONE_TLS_SECRET")
    return Keeper(records, clock, client.namespace, os.environ["HONE_SERVICE"], address, secret).kept_fresh()


@contextlib.asynccontextmanager
async def _listening(world: World, client: Client, served: list[str], tls: Keeper | None) -> AsyncIterator[None]:
    secured, peer = (tls.server, tls.peer) if tls else (None, None)
    async with contextlib.AsyncExitStack() as stack:
        forwarder = await stack.enter_async_context(contextlib.aclosing(Forwarder(world.claims, peer)))
        # The probe's port opens first and closes last, so "refused" never passes for "blocked".
        await stack.enter_async_context(serving([], "", PROBE_PORT))
        for port, routes in (
            (GATEWAY_PORT, SandboxRoutes(world.runs, world.records, world.executor).table()),
            (API_PORT, ClientRoutes(world, functools.partial(allows, client), served).table()),
        ):
            await stack.enter_async_context(serving(forwarder.around(routes, port), "", port, secured))
        yield


async def _watch(client: Client, served: list[str], controller: Controller, health: Health) -> None:
    await wait_for_kinds(client)
    await checked_watch(client, served, lambda obj, gone: controller.notice(obj, deleted=gone), health.note_watches)


async def operate(storage: Storage, monitor: Monitor) -> None:
    store, health, clock = storage.store, monitor.health, Clock()
    served, kept = os.environ.get("HONE_NAMESPACES", "").split(), os.environ.get("HONE_RETENTION")
    async with contextlib.AsyncExitStack() as stack:
        client = await stack.enter_async_context(contextlib.aclosing(await Client.connect()))
        stack.enter_context(monitor.watching(store.check, storage.check_afresh, store.quarantine.entries))
        # By address, since a sandbox may not reach DNS.
        own_service = path("Service", client.namespace, os.environ["HONE_SERVICE"])
        address = (await health.patiently(lambda: client.call("GET", own_service)))["spec"]["clusterIP"]
        tls = await stack.enter_async_context(_certificate(client, clock, address)) if _flag("HONE_TLS") else None
        health.needs.append(lambda: tls.problem if tls else None)
        records = ConfinedRecords(client, clock, served) if served else KubeRecords(client, clock)
        shared = SharedClaims(store.database, os.environ["HONE_POD_IP"]) if isinstance(store, PostgresStore) else None
        gateway = URL.build(scheme="https" if tls else "http", host=address, port=GATEWAY_PORT)
        world = World(
            records,
            store,
            JobExecutor(records, await _sandbox_settings(client), tls),
            installed(),
            clock,
            monitor.metrics,
            KubeAdmission(client, clock),
            _settings(gateway, storage.applying_is_off),
            shared or Claims(),
        )
        controller = Controller(world)
        duties = Duties(world, controller, lambda: _tenants(records, client.namespace), monitor.metrics.known)
        lease = Lease(client, os.environ["HONE_POD_NAME"]) if shared else None

        async def serve() -> None:
            async with contextlib.aclosing(controller), _listening(world, client, served, tls):
                health.starting = None
                log.info("Serving. %s", storage.applying_is_off or "Applying is on.")
                # Before the watch, so that queued runs keep their order and finished resources hold up nothing.
                await duties.resync()
                await until_one_ends(
                    lease.lead(duties.lead) if lease else duties.lead(lambda: True),
                    duties.keep_resyncing(),
                    keep_pruning(world, duties.tenants, seconds(kept) if kept else None),
                    _watch(client, served, controller, health),
                )

        survey = functools.partial(health.patiently, duties.survey)
        if shared:
            await Replica(shared, world, controller.moved).take_part(survey, serve)
        else:
            await survey()
            await serve()


def _storage() -> contextlib.AbstractContextManager[Storage]:
    # An empty URL must be refused. Each replica would otherwise lead by itself, with a store that ends with its pod.
    if (url := os.environ.get("HONE_DATABASE_URL")) is not None:
        return in_postgres(url, enabled=_flag("HONE_APPLY"))
    folder = Path(os.environ["HONE_STORE"])
    return on_volume(folder, persistent=_flag("HONE_STORE_PERSISTENT"), enabled=_flag("HONE_APPLY"))


def main() -> None:
    try:
        logs.configure()
        with Monitor(Clock(), METRICS_PORT) as monitor, _storage() as storage:
            strands.run(operate(storage, monitor))
    except (BadInput, Unreachable) as error:
        log.error("The operator cannot run. %s", error)
        sys.exit(1)
