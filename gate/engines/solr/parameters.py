"""A query file's parameters, or its JSON request body, as one form of request."""

import re
from datetime import datetime
from typing import Any, NamedTuple

import orjson

from gate.engines.adapter import RequestOptions
from gate.engines.solr.syntax import Params
from gate.errors import InputError
from gate.repo.structured import entries, to_json
from gate.safe_text import quoted

DEFAULT_ROWS = 10
JSON_BODY_KEYS = {"query", "queries", "filter", "params", "limit", "offset", "fields", "sort", "facet"}
_AS_PARAMETER = {"limit": "rows", "offset": "start", "fields": "fl", "sort": "sort"}
_NO_SEARCH = re.compile(r"/(update|admin|config|schema|replication|stream|sql|graph|dataimport|tasks)(/|$)")
_WRITES = ("stream.body", "stream.url", "stream.file", "commit", "softCommit", "optimize", "rollback")
_FIELD_LISTS = ("qf", "pf", "pf2", "pf3", "df")


class Request(NamedTuple):
    handler: str
    params: dict[str, list[str]]

    @classmethod
    def of(cls, encoded: bytes) -> Request:
        return cls(*orjson.loads(encoded))


def request(body: dict[str, Any], options: RequestOptions) -> bytes:
    handler = "/" + (options.handler or "select").lstrip("/")
    if _NO_SEARCH.match(handler):
        raise InputError(f"{quoted(handler)} is no search handler. Change query.handler in rankgate.yml.")
    params = {name: _values(name, value) for name, value in _flat(body).items() if value not in (None, [])}
    if (named := params.pop("qt", [handler])[0]).lstrip("/") != handler[1:]:
        raise InputError(
            f'Solr ignores "qt", so this would search {handler} and not {quoted(named)}. '
            "Name the handler in rankgate.yml: query: {path: ..., handler: /NAME}"
        )
    if written := [name for name in _WRITES if name in params]:
        raise InputError(f"{quoted(written[0])} is no parameter of a search. Remove it.")
    check_page(params, options.depth)
    return orjson.dumps([handler, clock_at(options.now) | params], option=orjson.OPT_SORT_KEYS)


def clock_at(now: datetime) -> dict[str, list[str]]:
    """The parameter that sets what NOW means in a search or an update."""
    return {"NOW": [str(int(now.timestamp() * 1000))]}


def _flat(body: dict[str, Any]) -> dict[str, Any]:
    """A JSON body travels in the `json` parameter, but for the parts that the gate must see."""
    if body.keys() <= JSON_BODY_KEYS:
        return _with_json_body({}, body)
    if isinstance(body.get("json"), dict):
        return _with_json_body({name: value for name, value in body.items() if name != "json"}, body["json"])
    return body


def _with_json_body(params: dict[str, Any], body: dict[str, Any]) -> dict[str, Any]:
    """As in Solr, the body's own keys override the request's parameters, and those override the body's `params`."""
    if not isinstance(inner := body.get("params", {}), dict):
        raise InputError('write "params" as an object, such as {"qf": "title"}.')
    rest = {key: value for key, value in body.items() if key not in ("params", *_AS_PARAMETER)}
    rest |= {key: _with_vectors_as_text(rest[key]) for key in ("query", "queries", "filter") if key in rest}
    lifted = {name: body[key] for key, name in _AS_PARAMETER.items() if key in body}
    return inner | params | lifted | ({"json": rest} if rest else {})


def _is_vector(value: Any) -> bool:
    return isinstance(value, list) and len(value) > 1 and all(isinstance(item, int | float) for item in value)


def _with_vectors_as_text(query: Any) -> Any:
    """A template's "{{ vector }}" is a list, and Solr takes a query's vector only as text."""
    if isinstance(query, dict):
        return {
            key: to_json(value).decode()
            if key in ("query", "v") and _is_vector(value)
            else _with_vectors_as_text(value)
            for key, value in query.items()
        }
    return list(map(_with_vectors_as_text, query)) if isinstance(query, list) else query


def _values(name: str, value: Any) -> list[str]:
    if isinstance(value, str):
        return [value]
    if name not in ("fq", "bq") and _is_vector(value):
        return [to_json(value).decode()]
    values = value if isinstance(value, list) else [value]
    if any(isinstance(item, dict) for item in values) and name.partition(".")[0] != "json":
        raise InputError(
            f"the parameter {quoted(name)} is an object. Write text, or a JSON request body, "
            f"which has only the keys {', '.join(sorted(JSON_BODY_KEYS))}."
        )
    return [item if isinstance(item, str) else to_json(item).decode() for item in values]


def first(params: Params, name: str, default: str = "") -> str:
    return params[name][0] if params.get(name) else default


def is_on(params: Params, name: str) -> bool:
    return first(params, name).startswith(("true", "on", "yes"))


def check_page(params: Params, depth: int) -> None:
    """A value with a macro is left to the check of what Solr echoes."""
    for name in ("start", "group.offset"):
        if (skipped := first(params, name, "0")) != "0" and "${" not in skipped:
            raise InputError(f'"{name}" skips the first hits, and the gate measures the first page. Set it to 0.')
    if "${" in (rows := first(params, "rows", str(depth))):
        return
    if not rows.isdecimal() or len(rows) > 9:
        raise InputError('"rows" (in a JSON body, "limit") must be a whole number.')
    if int(rows) < depth:
        raise InputError(
            f'"rows" (in a JSON body, "limit") is {rows}, and the metrics and rules look at {depth} hits. '
            f"Raise it, or use cut-offs of at most {rows} in rankgate.yml."
        )


def deepened(request: bytes, depth: int) -> bytes:
    handler, params = Request.of(request)
    return orjson.dumps([handler, params | {"rows": [str(depth)]}])


def searched_fields(request: bytes) -> set[str]:
    params = Request.of(request).params
    lists = [text for name in _FIELD_LISTS for text in params.get(name, [])]
    lists += [value for key, value in _json_entries(params) if key in (*_FIELD_LISTS, "f") and isinstance(value, str)]
    fields = {re.split("[~^]", word)[0] for text in lists for word in text.split() if "$" not in word}
    clauses = " ".join(text for name in ("fq", "bq") for text in params.get(name, []))
    return fields | set(re.findall(r"(?<![^\s(+-])([A-Za-z]\w*):", re.sub(r'"[^"]*"', "", clauses)))


def _json_entries(params: Params) -> list[tuple[str, Any]]:
    return list(entries(json_body(params) or {}))


def json_body(params: Params) -> dict[str, Any] | None:
    """Empty if there is none. None if it is in the looser JSON that only Solr reads."""
    try:
        body = orjson.loads(first(params, "json", "{}"))
    except orjson.JSONDecodeError:
        return None
    return body if isinstance(body, dict) else None
