"""Whether a process that left something behind is known to be dead."""

import os
import socket
from contextlib import suppress
from pathlib import Path


def pid_scope() -> str:
    """The same for one user's processes that see the same process ids, and for no others."""
    parts = [socket.gethostname(), str(os.geteuid())]
    with suppress(OSError):  # only Linux has these, and namespaces
        parts += [
            Path("/proc/sys/kernel/random/boot_id").read_text().strip(),
            str(Path("/proc/self/ns/pid").readlink()),
        ]
    return " ".join(parts)


def is_dead(pid: str) -> bool:
    """For an id from our own scope."""
    try:
        os.kill(int(pid), 0)
    except ProcessLookupError:
        return True
    except PermissionError, ValueError, OverflowError:
        pass
    return False
