"""Runs a generator, and ends it with all its children when the hone command goes."""

import asyncio
import json
import shutil
import sys
from pathlib import Path

from hone.driver.direct import DirectLauncher


async def main() -> int:
    setup, loop = json.loads(sys.stdin.buffer.readline()), asyncio.get_running_loop()
    launcher = DirectLauncher(Path(setup["folder"]), Path(setup["home"], "scratch"), setup["env"])
    process = await launcher.start(setup["command"], {}, None)

    def parent_is_gone() -> None:
        loop.remove_reader(0)
        process.kill()

    # stdin closes when the parent dies, however it dies.
    loop.add_reader(0, parent_is_gone)
    ending = await process.ended
    await process.finish()
    await launcher.reset()
    shutil.rmtree(setup["home"], ignore_errors=True)
    sys.stderr.buffer.write(process.stderr.data)
    return ending.status


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
