"""Installs conda-forge packages with py-rattler: rattler_install.py PREFIX CACHE PIN..."""

import asyncio
import sys
from pathlib import Path

import rattler


async def main(prefix: str, cache: str, *pins: str) -> None:
    machine = rattler.VirtualPackage.detect()
    # `solve` reads text strictly, and so refuses conda's NAME=VERSION=BUILD.
    specs = [rattler.MatchSpec(pin, strict=False) for pin in pins]
    records = await rattler.solve(["conda-forge"], specs, virtual_packages=machine)
    await rattler.install(records, Path(prefix), cache_dir=Path(cache), show_progress=False)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
