"""Search templates. The engine renders them, and makes empty text of an unset variable, so we check those first."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from gate.config.rankgate_yml import QueryConfig
from gate.errors import InputError, suggestion
from gate.model.query import Query
from gate.model.search import fingerprint
from gate.repo.files import File
from gate.repo.structured import parse_structured, read_structured, to_json
from gate.repo.trees import Folder
from gate.safe_text import quoted
from gate.sides.templates.template import Body, Params, variables

StoredTemplates = Callable[[], dict[str, tuple[str, Any]]]

_WRAPPERS = ("script", "template", "source", "inline")
_MAX_NESTING = 100
_UNSET = object()


@dataclass
class _Tag:
    sign: str  # "#" or "^" for a section, and empty for a value
    name: str
    inside: list[_Tag] = field(default_factory=list)


@dataclass
class _Use:
    """What one rendering does with its variables."""

    written: set[str] = field(default_factory=set)
    undefined: set[str] = field(default_factory=set)
    skipped: set[str] = field(default_factory=set)  # sections and defaults of variables that are not set


class MustacheTemplate:
    def __init__(self, config: QueryConfig, params: Params, folder: Folder, stored: StoredTemplates) -> None:
        self.name, written = _find(config, folder, stored)
        self._source, own_params = _unwrapped(written, self.name)
        params = {**own_params, **params}
        self.digest = fingerprint([self._source, to_json(params), config.text_param])
        self._params, self._text_param = params, config.text_param
        self._tags = _parse(self._source, self.name)

    def render(self, queries: Sequence[Query], now: datetime) -> list[Body]:
        bodies: list[Body] = []
        skipped: set[str] = set()
        is_searched = False
        for query in queries:
            values = variables(query, now, self._params, self._text_param)
            use = self._checked_use(query, values)
            skipped |= use.skipped
            vectors = {name for name in query.variables if isinstance(values.get(name), list)}
            is_searched |= bool(use.written & {"query", self._text_param, *vectors})
            used = {name: value for name, value in values.items() if name in self._source}
            bodies.append({"source": self._source, "params": used})
        if skipped and not is_searched:
            raise self._swallowed("any query", skipped)
        return bodies

    def _checked_use(self, query: Query, values: Mapping[str, Any]) -> _Use:
        use = _Use()
        _trace(self._tags, [values], use)
        if use.undefined:
            name = min(use.undefined)
            raise InputError(
                f"{self.name}: the variable {quoted(name)} is not defined for {query.label}, and would render as "
                "nothing. If it is the query's text, name it in query.text_param. Other variables are query.params "
                f"and the columns of the queries file. {suggestion(name, values)}"
            )
        if query.text and not use.written & {"query", self._text_param, *query.variables}:
            raise self._swallowed(query.label, use.skipped)
        return use

    def _swallowed(self, label: str, skipped: set[str]) -> InputError:
        unset = f" These variables are not set: {', '.join(map(quoted, sorted(skipped)))}." if skipped else ""
        return InputError(
            f"{self.name}: the text of {label} never reaches the request.{unset} "
            f"It is given as {quoted(self._text_param)}: name the template's own variable in query.text_param."
        )


def _find(config: QueryConfig, folder: Folder, stored: StoredTemplates) -> tuple[str, Any]:
    """The template's name for messages, and the template as it is written."""
    if config.path:
        file = folder.file(config.path)
        if not config.id:
            return file.name, _only_template(file)
        templates = {name: (file.name, template) for name, template in _by_id(file).items()}
    else:
        templates = stored()
    wanted = config.id or ""
    if wanted not in templates:
        place = quoted(config.path) if config.path else "setup"
        hint = suggestion(wanted, templates) if templates else "Give the file that holds it as query.path."
        raise InputError(f"query.id: {place} has no template {quoted(wanted)}. {hint}")
    origin, template = templates[wanted]
    return f"{origin}, template {quoted(wanted)}", template


def _only_template(file: File) -> Any:
    """The file is the template, or the request that stores it."""
    text = file.text()
    with suppress(InputError):
        written = parse_structured(text, file.name, is_json=True)
        if isinstance(written, dict) and written.keys() & _WRAPPERS:
            return written
    return text


def _by_id(file: File) -> dict[str, Any]:
    written = read_structured(file)
    if isinstance(written, dict):
        written = [written] if isinstance(written.get("id"), str) else written.get("templates", written)
    if isinstance(written, list) and all(isinstance(item, dict) and "id" in item for item in written):
        return {str(item["id"]): item for item in written}
    if not isinstance(written, dict):
        raise InputError(f'{file.name}: write the templates as {{"ID": template}}, or as a list of {{id, source}}.')
    return written


def _unwrapped(template: Any, name: str) -> tuple[str, Params]:
    """Its source, and the parameters that stand beside it."""
    params: dict[str, Any] = {}
    while isinstance(template, dict) and (key := next((key for key in _WRAPPERS if key in template), None)):
        if template.get("options") and "application/json" not in str(template["options"]):
            raise InputError(f'{name}: its "options" switch JSON escaping off, which is not reproduced. Remove them.')
        if isinstance(template.get("params"), dict):
            params |= template["params"]
        template = template[key]
    return template if isinstance(template, str) else to_json(template).decode(), params


def _parse(source: str, origin: str) -> list[_Tag]:
    open_sections, position, opener, closer = [_Tag("#", "")], 0, "{{", "}}"
    while (start := source.find(opener, position)) >= 0:
        is_raw = source.startswith("{", start + len(opener))
        ending = "}" * is_raw + closer
        end = source.find(ending, start + len(opener))
        content = source[start + len(opener) + is_raw : end].strip()
        sign, name = (content[0], content[1:].strip()) if content[:1] in tuple("#^/!=&>") else ("", content)
        is_stray = sign == "/" and (len(open_sections) == 1 or _first_word(name) != _first_word(open_sections[-1].name))
        if end < 0 or is_stray or len(open_sections) > _MAX_NESTING:
            line = source.count("\n", 0, start) + 1
            raise InputError(f"{origin}, line {line}: this tag is not closed, or closes no open section. Pair them.")
        position = end + len(ending)
        if sign in ("#", "^"):
            section = _Tag(sign, name)
            if _first_word(name).lower() in ("tojson", "join"):  # their content is a variable's name
                section.inside.append(_Tag("", source[position : source.find(opener, position)].strip()))
            open_sections[-1].inside.append(section)
            open_sections.append(section)
        elif sign == "/":
            open_sections.pop()
        elif sign == "=" and len(delimiters := name.removesuffix("=").split()) == 2:
            opener, closer = delimiters
        elif sign in ("", "&"):
            open_sections[-1].inside.append(_Tag("", name))
    if len(open_sections) > 1:
        raise InputError(f"{origin}: the section {quoted(open_sections[-1].name)} is never closed. Close it.")
    return open_sections[0].inside


def _first_word(name: str) -> str:
    return re.split(r"\s", name, maxsplit=1)[0]


def _trace(tags: Sequence[_Tag], scopes: Sequence[Any], use: _Use, section: str = "") -> None:
    """Follows the sections that the engine will render."""
    # The engines document {{size}}{{^size}}10{{/size}} as the way to give a default.
    defaulted = {tag.name for tag in tags if tag.sign == "^"}
    for tag in tags:
        if tag.sign and _first_word(tag.name).lower() in ("tojson", "join", "url"):
            _trace(tag.inside, scopes, use, section)
            continue
        value = _look_up(tag.name, scopes)
        is_empty = value is _UNSET or value is None or value is False or value in ("", [])
        if value is _UNSET:
            (use.skipped if tag.sign or tag.name in defaulted else use.undefined).add(tag.name)
        elif not tag.sign:
            use.written.add((section if tag.name == "." else tag.name).partition(".")[0])
        if tag.sign == "^" and is_empty:
            _trace(tag.inside, scopes, use, section)
        elif tag.sign == "#" and not is_empty:
            for item in value if isinstance(value, list) else [value]:
                if isinstance(item, dict):
                    use.written.add(tag.name.partition(".")[0])
                _trace(tag.inside, [item, *scopes], use, tag.name)


def _look_up(name: str, scopes: Sequence[Any]) -> Any:
    """`scopes` has the innermost first."""
    if name == ".":
        return scopes[0]
    for scope in scopes:
        if isinstance(scope, dict) and name in scope:
            return scope[name]
        value = scope
        for step in name.split("."):
            if isinstance(value, list):
                value = {"size": len(value)} | {str(at): item for at, item in enumerate(value)}
            value = value.get(step, _UNSET) if isinstance(value, dict) else _UNSET
        if value is not _UNSET:
            return value
    return _UNSET
