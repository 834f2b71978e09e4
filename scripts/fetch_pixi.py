"""Install pixi from conda-forge into the given folder. `./run` calls this before the environment exists."""

import asyncio
import os
import sys

from rattler import VirtualPackage, install, solve


async def fetch(prefix: str) -> None:
    records = await solve(["conda-forge"], ["pixi >=0.59,<1"], virtual_packages=VirtualPackage.detect())
    await install(records, prefix, show_progress=False)


if __name__ == "__main__":
    asyncio.run(fetch(sys.argv[1]))
    os._exit(0)  # rattler's worker threads can crash the interpreter while it shuts down
