"""What the action's container cannot reach: the runner's ports, and its files outside the mounted folders."""

import posixpath
from collections.abc import Mapping
from contextlib import suppress
from ipaddress import ip_address
from pathlib import PurePosixPath
from urllib.parse import urlsplit

from gate.errors import InputError
from gate.github import commands
from gate.safe_text import quoted

# The runner mounts its folders here, and rewrites a variable that starts with one of them.
_MOUNTS = PurePosixPath("/github")
_WORKSPACE = "/github/workspace"


def check_reach(engine_url: str | None, variables: Mapping[str, str]) -> None:
    if variables.get("GITHUB_WORKSPACE") != _WORKSPACE:
        return  # entrypoint.py runs on the runner itself
    for name in ("REQUESTS_CA_BUNDLE", "GIT_SSL_CAINFO"):
        # A verdict may need neither, and the job may have set them for other steps.
        if problem := _unmounted_bundle(name, variables):
            commands.annotate("warning", problem)
    if not engine_url:
        return
    if _is_loopback(engine_url):
        raise InputError(
            "The workflow's input \"engine-url\" names localhost, which is the action's own container and not the "
            'runner. Use the label of the service under "services:" and its own port, as in http://opensearch:9200.'
        )
    if problem := _unmounted_bundle("RANKGATE_ENGINE_CA_BUNDLE", variables):
        raise InputError(problem)


def _unmounted_bundle(name: str, variables: Mapping[str, str]) -> str | None:
    # The place decides, and not whether the file exists: /etc/ssl here is the image's, without the runner's authority.
    given = variables.get(name, "").strip()
    if PurePosixPath(posixpath.normpath(posixpath.join(_WORKSPACE, given))).is_relative_to(_MOUNTS):
        return None
    return (
        f"{name} is {quoted(given)}, and the action's container cannot see the runner's files there. In an earlier "
        "step, copy the bundle into the workspace or the runner's temporary folder, and name that copy."
    )


def _is_loopback(url: str) -> bool:
    with suppress(ValueError):  # a host's name, or a malformed URL, which has its own error
        host = (urlsplit(url).hostname or "").rstrip(".")
        return host == "localhost" or ip_address(host).is_loopback or ip_address(host).is_unspecified
    return False
