"""A document's fields, by the names that engines give them."""

from collections.abc import Iterator, Mapping
from typing import Any


def field_of(fields: Mapping[str, Any], name: str) -> Any:
    """`info.code` is the key of that name, or else `code` inside `info`. None if the document has neither."""
    if (value := fields.get(name)) is not None or "." not in name:
        return value
    for outer, inner in fields.items():
        if isinstance(inner, dict) and name.startswith(f"{outer}."):
            value = field_of(inner, name[len(outer) + 1 :])
            if value is not None:
                return value
    return None


def children_of(fields: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """Every object inside a document, at any depth. Solr indexes each as a document of its own."""
    for value in fields.values():
        values = value if isinstance(value, list) else [value]
        if values and isinstance(values[0], dict):
            for child in values:
                if isinstance(child, dict):
                    yield child
                    yield from children_of(child)
