"""A process that ends with RankGate, however that dies."""

import os
import signal
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from gate.system.unprivileged import process_options

# Our end of the shell's standard input closes even on SIGKILL, and the watcher then kills the process group.
# The watcher is forked twice, so that a program that waits for all its children does not wait for it.
_WITH_WATCHER = 'exec 3<&0; ( (read -r _ <&3; kill -9 0) & ); input=$1; shift; exec "$@" <"$input" 3<&-'


@contextmanager
def watched_process(
    command: Sequence[str | Path],
    *,
    cwd: Path,
    env: Mapping[str, str],
    stdout: IO[bytes],
    stderr: IO[bytes],
    stdin: Path = Path(os.devnull),
) -> Iterator[subprocess.Popen[bytes]]:
    """Leaving kills it and its children. As in a shell, a program that cannot start exits with 126 or 127."""
    with subprocess.Popen(
        ["/bin/sh", "-c", _WITH_WATCHER, "sh", stdin, *command],
        cwd=cwd,
        env=env,
        stdin=subprocess.PIPE,
        stdout=stdout,
        stderr=stderr,
        **process_options(),
    ) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
