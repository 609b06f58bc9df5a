"""Programs that tests run, installed from conda-forge into the virtual environment."""

import asyncio
import fcntl
import sys
from pathlib import Path

import rattler

_FOLDER = Path(sys.prefix, "tools")


def install_tool(name: str, version: str) -> Path:
    """Return the executable's path. A partial `version`, such as 3.14, selects its latest release."""
    prefix = _FOLDER / f"{name}-{version}"
    finished = prefix / "installed"
    _FOLDER.mkdir(exist_ok=True)
    with (_FOLDER / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not finished.exists():
            asyncio.run(_fetch(f"{name}={version}", prefix))
            finished.touch()
    return prefix / "bin" / name


async def _fetch(wanted: str, prefix: Path) -> None:
    downloads = _FOLDER / "downloads"
    records = await rattler.solve(
        ["conda-forge"],
        [wanted],
        gateway=rattler.Gateway(cache_dir=downloads),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=downloads, show_progress=False)
