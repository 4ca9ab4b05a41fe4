"""The runners of commands that try out untrusted code: hidden tests, and the run's check of a candidate."""

from collections.abc import Callable

from hone.driver.processes import Launcher
from hone.driver.runners import Runner
from hone.wire.sandbox import Check, Result, Work


class Cleaned:
    """Ends every process and empties the scratch folders after each task, so that none can reach the next."""

    def __init__(self, runner: Runner, launcher: Launcher) -> None:
        self._runner, self._launcher = runner, launcher

    async def run(self, work: Work) -> Result:
        result = await self._runner.run(work)
        await self._launcher.reset()
        return result

    async def close(self) -> None:
        await self._runner.close()


class Checking:
    """A Runner that sends the run's check to a runner of its own, and tasks to the agent's."""

    def __init__(self, runner: Runner, checker: Callable[[Check], Runner]) -> None:
        self._runner, self._checker = runner, checker

    async def run(self, work: Work) -> Result:
        return await (self._checker(work["check"]) if "check" in work else self._runner).run(work)

    async def close(self) -> None:
        await self._runner.close()
