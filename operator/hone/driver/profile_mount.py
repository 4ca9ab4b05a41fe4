"""Puts a profile in place for the agent."""

import asyncio
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from hone.driver.processes import Launcher
from hone.driver.runners import CommandRunner, Runner, Timer, Traced
from hone.driver.server import ServerRunner
from hone.driver.sidecars import PodSidecars, Sidecars
from hone.driver.telemetry import Collector
from hone.driver.untrusted import Checking, Cleaned
from hone.driver.workspaces import WorkspaceBuilder
from hone.wire import files
from hone.wire.layout import laid_out
from hone.wire.sandbox import Check, Plan, ProfileData

if TYPE_CHECKING:
    from hone.driver.models import Endpoint


class ProfileMount:
    def __init__(self, launcher: Launcher, folder: Path, seen_at: str, sidecars: Sidecars | None = None) -> None:
        """The driver writes to `folder`, which the agent sees at `seen_at`."""
        self._launcher, self._folder, self._seen_at = launcher, folder, seen_at
        self._sidecars = sidecars or PodSidecars()
        self.endpoint: Endpoint | None = None
        self.collector: Collector | None = None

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
            env = (profile["data"] if plan["profileInEnv"] else {}) | {"HONE_PROFILE": self._seen_at}
        workspaces = WorkspaceBuilder(self._launcher, laid, plan.get("profileInto"))

        def checker(check: Check) -> Runner:
            own = plan | {"command": check["command"], "timeout": check["timeout"], "collect": False}
            return CommandRunner(own, self._launcher, env, WorkspaceBuilder(self._launcher, laid, "workspace"))

        def runner(number: int, more: Mapping[str, str], timer: Timer) -> Runner:
            if http := plan["http"]:
                http = http | {"port": http["port"] + number}
                return ServerRunner(plan, http, self._launcher, {**env, **more}, timer, self.collector)
            return CommandRunner(plan, self._launcher, {**env, **more}, workspaces, timer, self.collector)

        whole = self.endpoint.runner(plan, runner) if self.endpoint else runner(0, {}, asyncio.timeout)
        if plan.get("hiddenTests"):
            return Cleaned(whole, self._launcher)
        return Checking(Traced(whole, self.collector) if self.collector else whole, checker)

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
