"""JSON and YAML files as plain values."""

import json
import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from typing import Any, ClassVar, NoReturn

import orjson
import yaml

from gate.errors import InputError
from gate.model.written_float import WrittenFloat
from gate.repo.files import File
from gate.repo.nesting import MAX_NESTING, check_depth, check_json_nesting
from gate.safe_text import quoted

MAX_VALUES = 2_000_000
_MERGE = "tag:yaml.org,2002:merge"
_JSON_TOKEN = re.compile(r'("(?:[^"\\]|\\.)*")(\s*:)?|[{}]')


class _RepeatedKeyError(ValueError):
    """In JSON."""


class _Loader(yaml.SafeLoader):
    """Only what JSON has. YAML 1.1 would read the stop word `no` as false, and the id 007 as 7."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}  # type: ignore[misc]
    yaml_constructors: ClassVar[dict[Any, Any]] = {
        tag: construct
        for tag, construct in yaml.SafeLoader.yaml_constructors.items()
        if tag is None or tag.endswith(("null", "bool", "int", "str", "seq", "map"))
    }

    _depth = 0

    def get_event(self) -> Any:
        """Check the depth as collections open, before the composer recurses into them."""
        event = super().get_event()  # type: ignore[no-untyped-call]
        if isinstance(event, yaml.CollectionStartEvent):
            self._depth += 1
            check_depth(self._depth)
        elif isinstance(event, yaml.CollectionEndEvent):
            self._depth -= 1
        return event

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        seen: set[Hashable] = set()
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise yaml.MarkedYAMLError(None, None, 'put a placeholder in quotes: "{{ query }}"', key.start_mark)
            if key.value in seen:
                raise yaml.MarkedYAMLError(None, None, f"the key {quoted(key.value)} is repeated", key.start_mark)
            seen.add(key.value)
            if key.tag != _MERGE:
                key.tag = "tag:yaml.org,2002:str"
        return node

    def construct_document(self, node: yaml.Node) -> Any:
        _check_expansion(node)
        return super().construct_document(node)


for _tag, _pattern in {
    "null": "~|null|Null|NULL|",
    "bool": "true|True|TRUE|false|False|FALSE",
    "int": "0|-?[1-9][0-9]{0,17}",
    "float": r"[-+]?(\.[0-9]+|(0|[1-9][0-9]*)(\.[0-9]*)?)([eE][-+]?[0-9]{1,2})?",
    "merge": "<<",
}.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"(?:{_pattern})$"), None)
_Loader.add_constructor("tag:yaml.org,2002:float", lambda _, node: WrittenFloat(node.value))


def _check_expansion(root: yaml.Node) -> None:
    """Aliases let a few lines stand for billions of values, or for any depth."""
    waiting = [(root, 1)]
    for _ in range(MAX_VALUES):
        if not waiting:
            return
        node, depth = waiting.pop()
        if isinstance(node, yaml.CollectionNode) and depth > MAX_NESTING:
            raise ValueError(f"it nests deeper than {MAX_NESTING} levels. Use fewer aliases")
        if isinstance(node, yaml.MappingNode):
            waiting += ((value, depth + 1) for _, value in node.value)
        elif isinstance(node, yaml.SequenceNode):
            waiting += ((item, depth + 1) for item in node.value)
        if len(waiting) > MAX_VALUES:
            break
    raise ValueError(f"it stands for more than {MAX_VALUES:,} values. Use fewer aliases")


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(mapping := dict(pairs)) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise _RepeatedKeyError(f"the key {quoted(key)} is repeated. Keep one")
    return mapping


def _place_of_repeated_key(text: str, first_line: int) -> str:
    objects: list[set[str]] = []
    for token in _JSON_TOKEN.finditer(text):
        if token[0] == "{":
            objects.append(set())
        elif token[0] == "}":
            objects.pop()
        elif token[2]:
            if (key := json.loads(token[1])) in objects[-1]:
                lines = text[: token.start()].split("\n")
                return f", line {first_line + len(lines) - 1}, column {len(lines[-1]) + 1}"
            objects[-1].add(key)
    return ""


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a number that JSON has")


def read_structured(file: File) -> Any:
    return parse_structured(file.text(), file.name, is_json=file.name.lower().endswith(".json"))


def parse_structured(text: str, name: str, *, is_json: bool, first_line: int = 1, hides_keys: bool = False) -> Any:
    """`hides_keys` is for JSON whose keys can be a holdout's text or its documents."""
    try:
        if is_json:
            check_json_nesting(text)
            value = json.loads(
                text,
                object_pairs_hook=_unique_keys,
                parse_float=WrittenFloat,
                parse_constant=_refuse_constant,
            )
        else:
            value = yaml.load(text, _Loader)
        to_json(value)
        return value
    except json.JSONDecodeError as error:
        hint = ' Put a placeholder in quotes: "{{ query }}"' * ("{{" in text[max(error.pos - 1, 0) : error.pos + 2])
        raise InputError(
            f"{name}, line {first_line + error.lineno - 1}, column {error.colno}: not JSON: {error.msg}.{hint}"
        ) from None
    except _RepeatedKeyError as error:
        if hides_keys:
            place = _place_of_repeated_key(text, first_line)
            raise InputError(f"{name}{place}: this key is repeated. Keep one.") from None
        raise InputError(f"{name}: {error}.") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{name}, line {line}: not valid YAML: {error.problem}.") from None
    except (yaml.YAMLError, ValueError, TypeError, LookupError) as error:
        raise InputError(f"{name}: {str(error).splitlines()[0]}.") from None


def to_json(value: Any) -> bytes:
    return orjson.dumps(value, default=float)


def entries(value: Any) -> Iterator[tuple[str, Any]]:
    """Every key with its value, at any depth."""
    if isinstance(value, dict):
        for key, child in value.items():
            yield key, child
            yield from entries(child)
    elif isinstance(value, list):
        for child in value:
            yield from entries(child)


def line_of(file: File, path: Iterable[str | int]) -> int | None:
    """The line of the innermost key of `path` that the file has."""
    try:
        node, line = yaml.compose(file.text(), _Loader), None
    except yaml.YAMLError:  # JSON that is indented with tabs
        return None
    for step in path:
        if isinstance(node, yaml.MappingNode):
            for key, value in node.value:
                if key.value == step:
                    node, line = value, key.start_mark.line + 1
        elif isinstance(node, yaml.SequenceNode) and isinstance(step, int) and step < len(node.value):
            node = node.value[step]
            line = node.start_mark.line + 1
    return line
