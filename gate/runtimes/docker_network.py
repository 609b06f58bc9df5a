"""How we reach a container that we start, without letting other machines reach it."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from docker import APIClient
from docker.errors import NotFound

from gate.errors import EngineError

_LOOPBACK = "127.0.0.1"
# The SDK names a Unix socket "localhost" and a Windows pipe "localnpipe".
_THIS_MACHINE = {"localhost", "localnpipe", _LOOPBACK, "::1"}
# Under cgroup v2 only this mount carries the id. The host name can be set to anything.
_HOSTNAME_MOUNT = re.compile(r"/([0-9a-f]{64})/(?:userdata/)?hostname /etc/hostname ")


@dataclass(frozen=True)
class SharedNetwork:
    """We are a container too: the engine joins our network and publishes nothing."""

    name: str
    port: int

    def host_options(self) -> dict[str, Any]:
        return {"network_mode": self.name}

    def url(self, network_settings: dict[str, Any]) -> str | None:
        _require_a_network(network_settings)
        # By address, since the default bridge resolves no names.
        joined = network_settings["Networks"].get(self.name, {})
        if address := joined.get("IPAddress"):
            return f"http://{address}:{self.port}"
        if address := joined.get("GlobalIPv6Address"):
            return f"http://[{address}]:{self.port}"
        return None


@dataclass(frozen=True)
class LoopbackPort:
    """We share the daemon's loopback: the engine is published there, on a port that Docker picks."""

    port: int

    def host_options(self) -> dict[str, Any]:
        return {"port_bindings": {self.port: (_LOOPBACK, None)}}

    def url(self, network_settings: dict[str, Any]) -> str | None:
        _require_a_network(network_settings)
        bindings = (network_settings["Ports"] or {}).get(f"{self.port}/tcp")
        return f"http://{_LOOPBACK}:{bindings[0]['HostPort']}" if bindings else None


Route = SharedNetwork | LoopbackPort


def choose_route(daemon: APIClient, port: int) -> Route:
    if network := _own_network(daemon):
        return SharedNetwork(network, port)
    if urlsplit(daemon.base_url).hostname not in _THIS_MACHINE:
        raise EngineError(
            "The Docker daemon is on another machine, where an engine on loopback is out of reach.\n"
            "Point DOCKER_HOST or the Docker context at this machine's daemon, or use --runtime local."
        )
    return LoopbackPort(port)


def own_container_id() -> str | None:
    mounts = Path("/proc/self/mountinfo")
    found = _HOSTNAME_MOUNT.search(mounts.read_text(errors="replace")) if mounts.exists() else None
    return found[1] if found else None


def _own_network(daemon: APIClient) -> str | None:
    if (container := own_container_id()) is None:
        return None
    try:
        networks = daemon.inspect_container(container)["NetworkSettings"]["Networks"]
    except NotFound:
        # Another daemon runs us, and this one runs inside our container or pod.
        return None
    return next((name for name in networks if name != "host"), None)


def _require_a_network(network_settings: dict[str, Any]) -> None:
    """Even a stopped container lists its networks. One with none will never get an address to wait for."""
    if not network_settings["Networks"]:
        raise EngineError("Something disconnected the engine's container from its network. Run the gate again.")
