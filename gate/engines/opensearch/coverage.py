"""Which fields the documents have values in."""

from collections.abc import Collection
from contextlib import suppress
from fnmatch import filter as matching
from typing import Any

from gate.engines.opensearch.client import IndexClient
from gate.errors import InputError

_FEATURES = ("rank_feature", "rank_features")
_TEXTS = ("text", "match_only_text", "search_as_you_type", "keyword", "wildcard")


def coverage(client: IndexClient, fields: Collection[str]) -> dict[str, float]:
    documents = client.count({"match_all": {}}) or 1
    return {field: client.count(_having(client, field)) / documents for field in fields}


def empty_fields(client: IndexClient, read: Collection[str]) -> set[str]:
    """`read` may hold wildcards, which stand for the text fields that they match."""
    mapped = [field for field in client.field_types if not field.startswith("_")]
    texts = [field for field in mapped if client.has_type(field, _TEXTS)]
    fields = {*read} & {*mapped} | {field for pattern in read if "*" in pattern for field in matching(texts, pattern)}
    return {field for field in fields if _is_empty(client, field)}


def _is_empty(client: IndexClient, field: str) -> bool:
    """False wherever the engine cannot tell."""
    parent = field.rpartition(".")[0]
    # A sub-field has its parent's values, also where its analyzer or ignore_above leaves nothing of them.
    is_sub_field = parent in client.field_types and not client.has_type(parent, ("object", "nested"))
    return _count(client, field) == 0 and not (is_sub_field and _count(client, parent))


def _count(client: IndexClient, field: str) -> int | None:
    is_indexed = any(kind.get("searchable") or kind.get("aggregatable") for kind in client.field_types[field].values())
    if is_indexed or client.has_type(field, ("rank_feature", "knn_vector", "dense_vector")):
        with suppress(InputError):  # some types refuse `exists`
            return client.count(_having(client, field))
    return None


def _having(client: IndexClient, field: str) -> dict[str, Any]:
    # A rank feature is indexed as a term of another field, where `exists` cannot see it.
    is_feature = client.has_type(field, _FEATURES) or client.has_type(field.rpartition(".")[0], _FEATURES)
    return wrap_nested(client, field, {"rank_feature" if is_feature else "exists": {"field": field}})


def count_key(client: IndexClient, field: str) -> int:
    """Return how many documents have `field`, which is a key of a `rank_features` or `flattened` field."""
    return client.count(_having(client, field))


def wrap_nested(client: IndexClient, field: str, query: dict[str, Any]) -> dict[str, Any]:
    """Return `query`, inside a `nested` query if `field` belongs to a nested object."""
    nested = (path for path, types in client.field_types.items() if "nested" in types and field.startswith(f"{path}."))
    path = max(nested, key=len, default=None)
    return {"nested": {"path": path, "query": query}} if path else query
