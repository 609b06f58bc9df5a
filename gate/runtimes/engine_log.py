"""What the log of an engine that ended says about why."""

import re

_LINES = 20
_SHORT_OF_HEAP = re.compile(
    # More heap gives no more threads, and no more room for classes.
    "java.lang.OutOfMemoryError(?!: (unable to create|Metaspace|Compressed class))|"
    "Too small (maximum|initial) heap|heap size too small",
    re.I,
)
# OpenSearch's start script runs a small JVM of its own first, which balks at our collector and does no harm.
_HARMLESS = re.compile(r"Error occurred during initialization of VM\s+Multiple garbage collectors selected\s*")
_OLD_JDK = re.compile(r"NullPointerException.*\s*.*jdk\.internal\.platform\.(?i:cgroup)")


def is_short_of_heap(log: str) -> bool:
    return bool(_SHORT_OF_HEAP.search(log))


def with_ending(cause: str, log: str) -> str:
    if _OLD_JDK.search(log):
        cause += " Its JDK cannot read this kernel's cgroups, as in early OpenSearch 2.x. Use a newer engine.version."
    lines = _HARMLESS.sub("", log).rstrip().splitlines()[-_LINES:]
    return "\n".join([f"{cause} The last lines of its log:", *lines]) if lines else cause
