"""Runs tasks against an agent or a scorer that is a command."""

import asyncio
import contextlib
import re
import time
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from hone.driver.folders import TooMuch
from hone.driver.processes import Ending, Launcher, Process
from hone.driver.runners import (
    TOO_LONG,
    Scene,
    Timer,
    answered,
    failed,
    given,
    milliseconds,
    once,
    succeeded,
    timed_out,
)
from hone.driver.telemetry import Collector
from hone.driver.workspaces import WorkspaceBuilder
from hone.wire import limits
from hone.wire.canonical import as_text
from hone.wire.sandbox import AgentFailure, Plan, Result, Work
from hone.wire.transcript import Turn

_LEFT_TOO_MUCH = (
    "What it left or changed in its folder passed Hone's limit of 4 MiB, or of 5,000 files and folders, so it has no "
    "score. Name logs and build output in the .gitignore of the task's workspace, or have them written to $TMPDIR."
)
_PRINTED_TOO_MUCH = "It printed more than Hone's limit of 1 MiB, so its work has no score. Have it print less."
# Only Hone's own names, so that a shell's $(date) is never mistaken for one.
_REFERENCE = re.compile(r"\$\(((?:HONE|OPENAI|ANTHROPIC)_[A-Z_]+)\)")


def expanded(command: Sequence[str], env: Mapping[str, str]) -> list[str]:
    """Fill in each $(NAME) of a variable that Hone sets. As in a pod's command, any other is left as it is."""
    return [_REFERENCE.sub(lambda found: env.get(found[1], found[0]), word) for word in command]


class CommandRunner:
    def __init__(
        self,
        plan: Plan,
        launcher: Launcher,
        env: Mapping[str, str],
        workspaces: WorkspaceBuilder,
        timer: Timer = asyncio.timeout,
        collector: Collector | None = None,
    ) -> None:
        self._plan, self._launcher, self._env, self._workspaces = plan, launcher, env, workspaces
        self._timer, self._collector = timer, collector

    async def run(self, work: Work, scene: Scene = once) -> Result:
        env = {**self._env, "HONE_TASK_ID": work["task"], "HONE_SEED": str(work["seed"])}
        if collector := self._collector:
            env |= collector.environment(collector.watch(work["lease"], collector.source(server=False)).source)
        await self._launcher.ready()
        collect = self._plan.get("collect")
        if not ("files" in work or collect or work.get("conversation") or self._workspaces.always):
            return await scene(work, partial(self._execute, work, env, None))
        async with self._workspaces.workspace(work.get("files", {})) as workspace:
            # Attempts then share no temporary files. And Codex does without its helpers in a home under $TMPDIR.
            env |= {"HOME": str(workspace.home), "TMPDIR": str(workspace.temporary)}
            result = await scene(work, partial(self._execute, work, env, workspace.folder))
            if collect and "failure" not in result:
                try:
                    result["files"] = await workspace.left()
                except TooMuch:
                    return failed(work, result["latencyMs"], "uncollected", _LEFT_TOO_MUCH, b"")
            return result

    async def _execute(self, work: Work, env: Mapping[str, str], folder: Path | None, turns: list[Turn]) -> Result:
        stdin, hidden = as_text(given(work, turns)).encode(), self._plan.get("hiddenTests", False)
        started = time.perf_counter()
        process = await self._launcher.start(expanded(self._plan["command"], env), env, stdin, folder, private=hidden)
        try:
            watched = [process.ended, process.stdout.overflowed]
            with contextlib.suppress(TimeoutError):
                async with self._timer(self._plan["timeout"]):
                    await asyncio.wait(watched, return_when=asyncio.FIRST_COMPLETED)  # type: ignore[type-var]
            latency, ending = milliseconds(started), process.ended.result() if process.ended.done() else None
        finally:
            await process.finish()
        stdout, stderr, fault = process.stdout.data, process.stderr.data, self._fault(process, ending)
        if "check" in work or hidden:
            # Whatever tests print is worth reading, above all when they fail.
            printed = stdout[: limits.VALUE_BYTES].decode(errors="replace")
            if fault:
                return failed(work, latency, *fault, stderr) | {"output": printed}
            return succeeded(work, latency, printed, stderr)
        if self._plan.get("collect") and process.stdout.overflowed.done():
            return failed(work, latency, "uncollected", _PRINTED_TOO_MUCH, stderr)
        if fault:
            return failed(work, latency, *fault, stderr)
        if self._plan.get("collect") and not stdout.strip():
            # Its answer is the files.
            return succeeded(work, latency, "", stderr)
        return answered(work, latency, stdout, stderr)

    def _fault(self, process: Process, ending: Ending | None) -> tuple[AgentFailure, str] | None:
        if process.stdout.overflowed.done():
            return "too-long", TOO_LONG
        if ending is None:
            return "timeout", timed_out(self._plan["timeout"])
        if ending.status:
            return ending.failure()
        # Where the answer is the files, a build's daemon that had to be killed takes nothing from it.
        if ending.left_children and not self._plan.get("collect"):
            return "children", "It exited and left child processes running, which were killed."
        return None

    async def close(self) -> None:
        """Do nothing, since each task has cleaned up after itself."""
