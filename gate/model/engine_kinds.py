"""What the config needs to know of each kind of engine. gate.engines has the table, and registers it here."""

from collections.abc import Mapping
from typing import NamedTuple

RUNTIME_NAMES = ("local", "docker")


class KindEntry(NamedTuple):
    product: str  # its name in messages
    adapter: str  # "module:class" of its EngineKind, so that a run imports only the one that it uses
    keys: tuple[str, ...] = ()  # which it reads, of ltr, engine.modules and query.handler
    has_search_templates: bool = False
    url_suffix: str = ""  # that users may give with the engine's URL, and that the adapter adds itself
    has_child_documents: bool = False  # whether an object inside a document can be a hit


_REGISTERED: dict[str, KindEntry] = {}


def register_kinds(kinds: Mapping[str, KindEntry]) -> None:
    _REGISTERED.update(kinds)


def known_kinds() -> Mapping[str, KindEntry]:
    return _REGISTERED
