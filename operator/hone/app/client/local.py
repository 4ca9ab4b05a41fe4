"""The backend for a folder. The engine is loaded only by commands that need it, so that `hone get` starts fast."""

import contextlib
import getpass
import os
import sqlite3
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from hone.api import names, operations
from hone.api.errors import NotFound
from hone.api.names import Object
from hone.api.operations import Answer, Arguments, Operation
from hone.api.reports import Forecast, Outlook
from hone.app.client.apply import is_settled
from hone.app.client.backend import TaskFile
from hone.local.disk_reserve import Spare
from hone.local.executor import LocalExecutor
from hone.local.locks import FolderLock
from hone.local.records import LocalRecords
from hone.ports.adapters import Adapters
from hone.ports.clock import Clock
from hone.ports.executor import Executor
from hone.ports.records import Key, Reader
from hone.ports.store import Store
from hone.wire import limits

if TYPE_CHECKING:
    from hone.engine.world import World
    from hone.reconcile.controller import Controller
    from hone.reconcile.retention import Expired

_GIVE_UP_AFTER = 5
_NOTIFYING_SECONDS = 3.0


class LocalBackend:
    """The backend for a --local folder, which runs the reconcilers in the command's own process.

    Two locks let commands share the folder. One is held for as long as runs are at work. The other is held only while
    Proposals and Activations are, so that a review or a revert never waits for a run.
    """

    local = True

    def __init__(
        self,
        folder: Path,
        namespace: str = "default",
        executor: Callable[[Executor], Executor] = lambda default: default,
        on_progress: Callable[[Object], None] = lambda run: None,
        on_waiting: Callable[[str], None] = lambda message: None,
    ) -> None:
        make_folder(folder)
        self._folder, self._on_progress, self._on_waiting = folder, on_progress, on_waiting
        self._stack = contextlib.ExitStack()
        self._lock, self._decisions = FolderLock(folder / "lock"), FolderLock(folder / "decisions.lock")
        self._unsettled, self._only_deciding = True, False
        self._spare = Spare(folder)
        # After the databases have closed, which frees their logs.
        self._stack.callback(self._spare.refill)
        self.namespace = namespace
        records = self._spare.spend_on(lambda: LocalRecords(folder / "records.db", Clock()))
        self.records = self._stack.enter_context(contextlib.closing(records))
        self._executor = executor(LocalExecutor(self.records))

    async def aclose(self) -> None:
        self._stack.close()

    @cached_property
    def world(self) -> "World":
        from hone.app.adapters import installed
        from hone.engine.world import World
        from hone.store.store import SqliteStore

        store = self._stack.enter_context(contextlib.closing(self._spare.spend_on(lambda: SqliteStore(self._folder))))
        return World(self.records, store, self._executor, installed())

    @contextlib.asynccontextmanager
    async def changing(self) -> AsyncIterator[None]:
        from hone.engine.quarantine import consistency_check

        waiting = f"Waiting for another hone command that is changing {self._folder}."
        async with self._lock.held(lambda: self._on_waiting(waiting)):
            await consistency_check.survey(self.world.records, self.world.store, self.world.adapters)
            self.world.store.drop_partial()
            self._unsettled = True
            yield
            if self._unsettled:
                await self._settle()
            await consistency_check.recheck(self.world.records, self.world.store, self.world.adapters)
            await self.world.store.compact()
            await self._notify()

    @contextlib.asynccontextmanager
    async def deciding(self, *, reverting: bool = False) -> AsyncIterator[None]:
        from hone.engine.quarantine import consistency_check

        async with self._decisions.held():
            world = self.world
            self._unsettled, self._only_deciding = True, True
            self.records.spare = self._spare if reverting else None
            try:
                await self._unless_running(consistency_check.survey)
                yield
                if self._unsettled:
                    await self._settle()
                await self._unless_running(consistency_check.recheck)
                await self._notify()
            finally:
                self._only_deciding, self.records.spare = False, None
                # What was read of the runs goes out of date, since another command may be at work on them.
                world.reopen_runs()
        if not reverting:
            await self._replay()

    async def _unless_running(self, survey: Callable[[Reader, Store, Adapters], Awaitable[None]]) -> None:
        """Survey the store, unless another command holds the lock: a run that it is sealing would look orphaned."""
        with self._lock.if_free() as free:
            if free:
                await survey(self.records, self.world.store, self.world.adapters)

    async def _replay(self) -> None:
        """Finish any run that a live verdict needs. If another command is running, a later one takes that up."""
        runs = await self.records.find(names.RUN, None)
        if any(each["spec"].get("replays") and not is_settled(each) for each in runs):
            with self._lock.if_free() as free:
                if free:
                    async with self.changing():
                        pass

    async def _notify(self) -> None:
        from hone.engine.notifications.sender import Sender

        # Under the lock, so that two commands do not send the same letter.
        async with self._decisions.held():
            # A request ends before the deadline, so that its failure is told.
            seconds = 0.9 * _NOTIFYING_SECONDS
            sender = Sender(self.records, self.world.store.outbox, self.world.clock, self._on_waiting, seconds)
            await sender.flush(_NOTIFYING_SECONDS)

    async def until(self, key: Key, done: Callable[[Object], bool]) -> Object:
        obj = await self.records.get(*key)
        # A schedule moves only when it is waited for, so that no other command starts a run by the way.
        schedules = [key] if key.kind == names.SCHEDULE else []
        if obj and (schedules or not done(obj)):
            try:
                await self._settle(schedules)
            except (sqlite3.OperationalError, OSError) as error:
                # On a full disk, other work can fail after this has been done. That must not hide the outcome.
                if not (self._only_deciding and (obj := await self.records.get(*key)) and done(obj)):
                    raise
                self._on_waiting(f"warning: Other work in {self._folder} is left for the next command: {error}.")
                self._unsettled = False
            obj = await self.records.get(*key)
        if obj is None:
            raise NotFound(f'{key.kind} "{key.name}" was deleted.')
        return obj

    async def _settle(self, schedules: Sequence[Key] = ()) -> None:
        """Run the reconcilers until they are idle."""
        from hone.reconcile.controller import Controller

        runs = not self._only_deciding
        # A run that outlasts the next tick would otherwise keep the command going for ever.
        self.world.settings.ticks_until = self.world.clock.now()
        if self.records.spare is None:
            self._spare.fit(self.records.largest_target())
        controller = Controller(
            self.world, _GIVE_UP_AFTER, runs=runs, schedules=schedules, deciding=self._decisions.held
        )
        async with self._sandboxes() if runs else contextlib.nullcontext():
            await self._until_idle(controller)
        if self.records.spare is None:
            self._spare.fit(self.records.largest_target())
        self._unsettled = False

    async def _until_idle(self, controller: "Controller") -> None:
        def changed(obj: Object, deleted: bool) -> None:
            controller.notice(obj, deleted=deleted)
            if obj["kind"] == names.RUN and not deleted:
                self._on_progress(obj)

        self.records.on_change = changed
        try:
            await controller.resync()
            await controller.queue.idle()
        finally:
            await controller.queue.close()
            self.records.on_change = self._changed_while_idle

    @contextlib.asynccontextmanager
    async def _sandboxes(self) -> AsyncIterator[None]:
        """Serve the gateway, and afterwards stop whatever the runs started."""
        from hone.gateway.http import serving
        from hone.gateway.sandboxes import SandboxRoutes

        world = self.world
        routes = SandboxRoutes(world.runs, world.records, world.executor)
        async with serving(routes.table(), "127.0.0.1", 0) as port:
            world.settings.gateway = f"http://127.0.0.1:{port}"
            try:
                yield
            finally:
                await world.runs.stop_work()
                for ref in world.store.runs():
                    await self._executor.retain(ref.namespace, ref.uid, ())

    async def finish_deleting(self, run: str) -> bool:
        orphans = {each.id for each in await self.call(operations.QUARANTINED) if each.reason == "orphan"}
        left = [ref.uid for ref in self.world.store.runs(self.namespace, run) if ref.uid in orphans]
        for uid in left:
            # The caller holds the lock already.
            await self.world.service(self.namespace).call(operations.DISCARD, uid)
        return bool(left)

    def _changed_while_idle(self, obj: Object, deleted: bool) -> None:
        self._unsettled = True

    async def whoami(self) -> str:
        # In a container, the user may have no name.
        with contextlib.suppress(KeyError, OSError):
            return getpass.getuser()
        return f"uid-{os.getuid()}"

    async def upload(self, namespace: str, path: Path) -> str:
        async def chunks() -> AsyncIterator[bytes]:
            with path.open("rb") as file:
                while chunk := file.read(limits.MIB):
                    yield chunk

        return await self.world.service(namespace).call(operations.UPLOAD, chunks())

    async def forecast(
        self, run: Object, beside: Sequence[Object], files: Mapping[str, TaskFile]
    ) -> Forecast | Outlook:
        from hone.engine.sealing.dry_run import forecast
        from hone.engine.sealing.inputs import Pending

        pending = Pending(
            beside, {d: file.name for d, file in files.items()}, {d: file.path for d, file in files.items()}
        )
        return await forecast(run, self.world.sealer, self.world.locks, pending)

    async def call(
        self, operation: Operation[Arguments, Answer], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Answer:
        async with self.changing() if operation.locally == "changing" else contextlib.nullcontext():
            answer = await self.world.service(self.namespace).call(operation, *args, **kwargs)
        if operation.locally == "then-deciding":
            async with self.deciding():
                pass
        return answer

    async def prune(self, seconds: float, *, dry_run: bool) -> "Expired":
        from hone.reconcile.retention import expire

        async with contextlib.nullcontext() if dry_run else self.changing():
            # Pruning must not take up a run that was interrupted.
            expired, self._unsettled = await expire(self.namespace, seconds, self.world, dry_run=dry_run), False
        return expired

    async def may(self, verb: str, resource: str) -> bool:
        return True

    async def applying_is_off(self) -> str | None:
        return None


def make_folder(folder: Path) -> None:
    with contextlib.suppress(FileExistsError):
        folder.mkdir(parents=True)
        # It often lies in a repository, and holds Secrets, traces and private feedback.
        (folder / ".gitignore").write_text("*\n")
