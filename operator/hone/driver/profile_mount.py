"""Puts a profile in place for the agent."""

import asyncio
import shutil
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from hone.driver import coding_agents
from hone.driver.command import CommandRunner, expanded
from hone.driver.processes import Launcher
from hone.driver.projection import Projector
from hone.driver.runners import Runner, Scene, Timer, failed, once
from hone.driver.server import ServerRunner
from hone.driver.shim import ShimLauncher
from hone.driver.sidecars import Sidecars
from hone.driver.telemetry import Collector
from hone.driver.workspaces import WorkspaceBuilder
from hone.wire import files
from hone.wire.layout import laid_out
from hone.wire.sandbox import Check, Plan, ProfileData, Result, Work

if TYPE_CHECKING:
    from hone.driver.models import Endpoint


@dataclass
class _ProfileRunner:
    """Sends the run's check to a runner of its own, and tasks to the program's."""

    program: Runner
    checker: Callable[[Check], Runner]
    afterwards: Callable[[Result], Awaitable[None]]
    """Called once a task has been timed and its model calls are closed."""
    probe: Runner | None
    """Must succeed once before the program is given a task."""

    async def run(self, work: Work, scene: Scene = once) -> Result:
        if "check" in work:
            return await self.checker(work["check"]).run(work)
        fault = (await self.probe.run(work | {"files": {}})).get("failure") if self.probe else None
        # A program that is missing altogether is reported by its own start.
        if fault and fault["kind"] == "exit":
            return failed(work, 0, "start", coding_agents.NO_SANDBOX, fault["stderr"].encode())
        self.probe = None
        result = await self.program.run(work, scene)
        await self.afterwards(result)
        return result

    async def close(self) -> None:
        await self.program.close()


class ProfileMount:
    def __init__(self, launcher: Launcher, folder: Path, seen_at: str, sidecars: Sidecars | None = None) -> None:
        """The driver writes to `folder`, which the agent sees at `seen_at`."""
        self._launcher, self._folder, self._seen_at = launcher, folder, seen_at
        self._sidecars = sidecars or Sidecars()
        self.endpoint: Endpoint | None = None
        self.collector: Collector | None = None
        self.projector = Projector({}, {})

    async def prepare(self, plan: Plan, profile: ProfileData | None) -> Runner:
        """Put the profile in place and return its Runner. No process or scratch file of the last profile is left."""
        await self._launcher.reset()
        await self._sidecars.start(plan["sidecarPorts"])
        if self.collector:
            self.collector.reset()
        env, laid = {}, {}
        if profile is not None:
            laid = laid_out(profile, tree=plan["tree"])
            self._write(laid)
            plan, variables = self.projector.project(plan, profile)
            env = (profile["data"] if plan["profileInEnv"] else {}) | variables | {"HONE_PROFILE": self._seen_at}
        into, models = plan.get("profileInto"), plan.get("models", [])
        if into:
            env |= coding_agents.environment(models, in_pod=isinstance(self._launcher, ShimLauncher))
        workspaces = WorkspaceBuilder(self._launcher, laid, into, models)

        def checker(check: Check) -> Runner:
            own = plan | {"command": check["command"], "timeout": check["timeout"], "collect": False}
            return CommandRunner(own, self._launcher, env, WorkspaceBuilder(self._launcher, laid, "workspace"))

        def runner(number: int, more: Mapping[str, str], timer: Timer) -> Runner:
            if http := plan["http"]:
                http = http | {"port": http["port"] + number}
                return ServerRunner(plan, http, self._launcher, {**env, **more}, timer, self.collector)
            return CommandRunner(plan, self._launcher, {**env, **more}, workspaces, timer, self.collector)

        async def afterwards(result: Result) -> None:
            if plan.get("hiddenTests"):
                # They run code that an agent left, so no process or file of theirs may reach the next task.
                await self._launcher.reset()
            elif self.collector:
                await self.collector.attach(result)

        program = self.endpoint.runner(plan, runner) if self.endpoint else runner(0, {}, asyncio.timeout)
        probe = None
        if command := coding_agents.sandbox_probe(expanded(plan["command"], env)):
            bare = WorkspaceBuilder(self._launcher, {}, "workspace")
            probe = CommandRunner(plan | {"command": command, "collect": False}, self._launcher, env, bare)
        return _ProfileRunner(program, checker, afterwards, probe)

    async def ready(self) -> None:
        await self._launcher.ready()
        self._sidecars.check()

    async def renew(self) -> None:
        await self._sidecars.discard()

    def _write(self, laid: files.Files) -> None:
        wanted = {Path(name): files.content(file) for name, file in laid.items()}
        self._folder.mkdir(parents=True, exist_ok=True)
        # The folder itself may be a mount point.
        for old in self._folder.iterdir():
            shutil.rmtree(old) if old.is_dir() and not old.is_symlink() else old.unlink()
        for name, data in wanted.items():
            path = self._folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
            path.chmod(0o555 if laid[str(name)]["executable"] else 0o444)
        on_disk = {
            path.relative_to(self._folder): path.read_bytes() for path in self._folder.rglob("*") if path.is_file()
        }
        if on_disk != wanted:
            raise OSError(f"{self._folder} does not hold the profile that was written to it.")
