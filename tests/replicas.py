"""Replicas in one process: each with its own connections to a real PostgreSQL, claims, controller and gateway."""

import asyncio
import contextlib
import itertools
import json
from unittest import mock

import aiohttp
import psycopg
import pytest

from hone.app.adapters import installed
from hone.app.operator.replica import Replica
from hone.engine.execution import dispatch
from hone.engine.world import World
from hone.gateway.forwarding import Forwarder
from hone.gateway.http import serving
from hone.gateway.sandboxes import SandboxRoutes
from hone.io import strands
from hone.reconcile.run import reconcile
from hone.store.claims import LIFE_SECONDS, SharedClaims
from hone.store.postgres_store import PostgresStore
from hone.wire import sandbox
from tests import runs


class Member:
    def __init__(self, group, address):
        self.group, self.address, self.clock, self.moved = group, address, runs.StoppedClock(), []
        self.store = PostgresStore(group.url)
        self.claims = SharedClaims(self.store.database, address, self.clock)
        self.world = World(group.records, self.store, group.executor, installed(), group.clock, claims=self.claims)
        self.replica = Replica(self.claims, self.world, self.moved.append)

    async def serve(self, stack):
        stack.callback(self.store.close)
        stack.push_async_callback(self.world.runs.stop_work)
        forwarder = await stack.enter_async_context(contextlib.aclosing(Forwarder(self.claims)))
        routes = SandboxRoutes(self.world.runs, self.world.records, self.world.executor).table()
        port = self.group.port
        await stack.enter_async_context(serving(forwarder.around(routes, port), self.address, port))
        self.url = self.world.settings.gateway = f"http://{self.address}:{port}"

    def fall_silent(self, *, knowing=True):
        """As if it was paused for too long. Without `knowing`, its own clock has stood still too."""
        self.group.sql("UPDATE replicas SET expires = now() - interval '1 s' WHERE id = %s", self.store.database.name)
        self.clock.seconds += LIFE_SECONDS * knowing
        self.group.members.remove(self)
        self.group.beat()


class Pod(runs.Pod):
    """A driver whose requests reach each replica in turn."""

    async def hello(self):
        self.bench.executor.alive.add(self.name)
        assert (await self.ask(sandbox.HELLO, {"pod": self.name, "network": "enforced"}))[0] == 200
        return self

    async def ask(self, path, body, member=None):
        token = runs.lanes.sandbox(self.run, self.lane).token
        with mock.patch.object(dispatch, "HEARTBEAT_SECONDS", 0):
            return await self.bench.call(token, path, body, member)

    async def send(self, request):
        status, reply = await self.ask(sandbox.EXCHANGE, request)
        assert status == 200, reply
        return reply


class Handle(runs.Handle):
    @property
    def owner(self):
        (owner,) = (each for each in self.bench.members if not each.claims.elsewhere(self.key))
        return owner

    async def reconcile(self):
        records, self.next = self.bench.records, 0
        while self.next == 0:
            self.bench.beat()
            self.next = await reconcile(self.key, await records.get(*self.key), self.owner.world)
        if obj := await records.get(*self.key):
            self.status = runs.check_status(obj)
        return self.status


class Group(runs.Bench):
    """Its `world` is any replica's. The tests that use it must run in a task that can be suspended."""

    def __init__(self, folder, url):
        super().__init__(folder)
        self.url, self.members, self._turns, self._numbers = url, [], itertools.count(), itertools.count(1)
        self.survey = mock.AsyncMock()

    @property
    def world(self):
        return self.members[0].world

    async def restart(self):
        self.port = await self._process.enter_async_context(serving([], "127.0.0.1", 0))
        self.http = await self._process.enter_async_context(aiohttp.ClientSession())
        for _ in range(3):
            await self.add()

    async def add(self):
        member = Member(self, f"127.0.1.{next(self._numbers)}")
        await member.serve(self._process)
        await member.replica.join(self.survey)
        self.members.append(member)
        self.beat()
        return member

    def beat(self):
        for member in self.members:
            member.replica.beat()

    def sql(self, statement, *parameters):
        with psycopg.connect(self.url) as connection:
            cursor = connection.execute(statement, parameters)
            return cursor.fetchall() if cursor.description else None

    async def call(self, token, path, body=None, member=None):
        member = member or self.members[next(self._turns) % len(self.members)]
        headers = {"Authorization": f"Bearer {token}"}
        async with self.http.post(member.url + path, json=body, headers=headers) as response:
            return response.status, json.loads(await response.read())


@pytest.fixture
async def group(tmp_path, postgres, monkeypatch):
    strands.install()
    monkeypatch.setattr(runs, "Handle", Handle)
    monkeypatch.setattr(runs, "Pod", Pod)
    async with contextlib.aclosing(Group(tmp_path, postgres.fresh())) as opened:
        await asyncio.create_task(opened.restart())
        yield opened
