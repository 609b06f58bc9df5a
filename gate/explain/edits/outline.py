"""A file's parts, each with its place in the text, so that one can be undone and the rest left as it was typed."""

import json
import re
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from html import unescape
from typing import Literal, NamedTuple

import yaml

from gate.repo.nesting import check_depth, check_json_nesting

# map: paired by name. set: order may matter, and no item stands in for another. text: lines that belong together.
Shape = Literal["leaf", "map", "list", "set", "text"]

WORD_LISTS = {"synonyms", "stopwords", "keywords", "rules", "keep_words", "stem_exclusion", "protected_words"}
_WEIGHTED_FIELDS = {"qf", "pf", "pf2", "pf3"}
_WEIGHT = re.compile(r"[\w.*-]+(?:~\d+)?(?:\^[\d.]+)?")
_ONLY_WEIGHTS = re.compile(rf"""["']?\s*(?:{_WEIGHT.pattern}(?:\s+|(?=["']?$)))+["']?""")
_JSON_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"|[\[\]{}]|[^\s,:\[\]{}"\ufeff]+')
_XML_TOKEN = re.compile(
    r"""<!--.*?-->|<!\[CDATA\[.*?]]>|<[?!].*?>|<(/?)([^\s/>]+)((?:"[^"]*"|'[^']*'|[^'">])*+)>""", re.S
)
_XML_ATTRIBUTE = re.compile(r"""([\w:.-]+)\s*=\s*(?:"([^"]*)"|'([^']*)')""")
_XML_IDENTITY = ("name", "class", "source", "dest", "type")
_COMMENT_ON_LINE = re.compile(r"[ \t]+#.*")
_NUMBER_OR_CONSTANT = re.compile(r"[-+.\deE]+|true|false|null|~|", re.I)  # for these, quotes matter
_FIRST_ENTRY = re.compile(r"\s*(?:,|=>|\^|\t|$)")
_LARGEST_YAML = 1 << 19  # PyYAML takes seconds for more


@dataclass(frozen=True, slots=True)
class Node:
    start: int  # with its key
    end: int
    value: tuple[int, int]  # the part that another value replaces
    identity: Hashable  # what it has in common with an edited version of itself
    content: Hashable  # equal for two that differ only in their formatting
    name: str | None = None  # its key, or its name attribute
    shape: Shape = "leaf"
    children: tuple[Node, ...] = ()
    text: str | None = None  # a scalar's, without quotes and escapes
    has_brackets: bool = False
    tag: str = ""
    attributes: tuple[tuple[str, str], ...] = ()


def outline(name: str, text: str, *, is_word_list: bool) -> Node:
    """By lines, if it cannot be read as anything else."""
    name = name.lower()
    try:
        if name.endswith((".xml", "managed-schema")):
            root = _xml(text)
        elif name.endswith((".yml", ".yaml")) and len(text) <= _LARGEST_YAML:
            root = _nested(_yaml_events(text), text)
        elif name.endswith((".json", ".mustache", ".j2", ".jinja", ".jinja2")):
            check_json_nesting(text)
            json.loads(text.removeprefix("\ufeff"))
            root = _nested(_json_events(text), text)
        else:
            return _lines(text, is_word_list)
    except ValueError, LookupError, StopIteration, yaml.YAMLError:
        return _lines(text, is_word_list=False)
    return replace(root, start=0, end=len(text))


def _lines(text: str, is_word_list: bool) -> Node:
    lines = tuple(
        Node(*line.span(), line.span(), _first_entry(stripped), stripped if is_word_list else line[0], text=stripped)
        for line in re.finditer(r"[^\r\n\ufeff]+", text)
        if (stripped := line[0].strip()) and not (is_word_list and stripped.startswith("#"))
    )
    content = tuple(line.content for line in lines)
    return Node(0, len(text), (0, len(text)), None, content, shape="set" if is_word_list else "text", children=lines)


def _first_entry(text: str) -> str:
    """Of a synonym rule, or the field of title^3."""
    return _FIRST_ENTRY.split(text, 1)[0]


class _Event(NamedTuple):
    kind: Literal["scalar", "map", "list", "end"]
    start: int
    end: int  # 0 where an indented block ends, which leaves no mark
    text: str = ""


def _json_events(text: str) -> Iterator[_Event]:
    for token in _JSON_TOKEN.finditer(text):
        match token[0]:
            case "{" | "[":
                yield _Event("map" if token[0] == "{" else "list", *token.span())
            case "}" | "]":
                yield _Event("end", *token.span())
            case written:
                yield _Event("scalar", *token.span(), json.loads(written) if written[0] == '"' else written)


def _yaml_events(text: str) -> Iterator[_Event]:
    for event in yaml.parse(text, yaml.SafeLoader):
        assert event.start_mark and event.end_mark
        start, end = event.start_mark.index, event.end_mark.index
        if isinstance(event, yaml.ScalarEvent | yaml.AliasEvent):
            written = text[start:end].rstrip()
            yield _Event("scalar", start, start + len(written), getattr(event, "value", written))
        elif isinstance(event, yaml.CollectionStartEvent):
            yield _Event("map" if isinstance(event, yaml.MappingStartEvent) else "list", start, end)
        elif isinstance(event, yaml.CollectionEndEvent):
            yield _Event("end", start, end if end > start else 0)


def _nested(events: Iterator[_Event], text: str) -> Node:
    def node(event: _Event, name: str | None, depth: int) -> Node:
        if event.kind == "scalar":
            span = event.start, event.end
            content: Hashable = text[slice(*span)] if _NUMBER_OR_CONSTANT.fullmatch(event.text) else (event.text,)
            scalar = Node(*span, span, _first_entry(event.text), content, name, text=event.text)
            return _with_weights(scalar, text) if isinstance(content, tuple) else scalar
        check_depth(depth)
        children = []
        while (inner := next(events)).kind != "end":
            if event.kind == "map":
                child = replace(node(next(events), inner.text, depth + 1), start=inner.start, identity=inner.text)
            else:
                child = node(inner, None, depth + 1)
            comment = _COMMENT_ON_LINE.match(text, child.end)
            children.append(replace(child, end=comment.end()) if comment else child)
        span = event.start, inner.end or children[-1].end
        found = Node(*span, span, None, None, name, children=tuple(children), has_brackets=bool(inner.end))
        if event.kind == "list":
            shape: Shape = "set" if name in (*WORD_LISTS, "fields") else "list"
            return replace(found, content=("list", *(child.content for child in children)), shape=shape)
        content = frozenset((child.name, child.content) for child in children)
        named = (child.text for child in children if child.name in ("name", "id", "path") and child.text)
        identity = next(named, children[0].name if children else None)
        return replace(found, identity=identity, content=content, shape="map")

    return node(next(events), None, 1)


def _with_weights(node: Node, text: str) -> Node:
    """Each field of Solr's qf is an edit of its own."""
    if node.name not in _WEIGHTED_FIELDS or not _ONLY_WEIGHTS.fullmatch(text, *node.value):
        return node
    fields = tuple(
        Node(*found.span(), found.span(), _first_entry(found[0]), found[0], text=found[0])
        for found in _WEIGHT.finditer(text, *node.value)
    )
    return replace(node, shape="set", children=fields)


def _xml(text: str) -> Node:
    tags = (token for token in _XML_TOKEN.finditer(text) if token[2])

    def element(opening: re.Match[str], depth: int) -> Node:
        check_depth(depth)
        children, closing = [], opening
        if not opening[3].endswith("/"):
            while not (closing := next(tags))[1]:
                children.append(element(closing, depth + 1))
        attributes = {name: double or single for name, double, single in _XML_ATTRIBUTE.findall(opening[3])}
        span, tag, label = (opening.start(), closing.end()), opening[2], tuple(sorted(attributes.items()))
        identity = (tag, attributes["name"]) if "name" in attributes else (tag, *map(attributes.get, _XML_IDENTITY))
        found = Node(*span, span, identity, None, attributes.get("name"), tag=tag, attributes=label)
        inner = text[opening.end() : closing.start()].strip()
        if children or not inner:
            content = (tag, label, *(child.content for child in children))
            return replace(found, content=content, shape="list", children=tuple(children))
        value = opening.end(), closing.start()
        return _with_weights(replace(found, value=value, content=(tag, label, inner), text=unescape(inner)), text)

    return element(next(tags), 1)
