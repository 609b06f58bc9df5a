"""Which of several index templates can match one index, and which of them takes precedence."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any, NamedTuple

from gate.engines.opensearch.setup import NodeRequest
from gate.model.index_patterns import covers_pattern
from gate.model.section import one_or_many

_TEMPLATE_APIS = ("_index_template/", "_template/")


class Template(NamedTuple):
    patterns: list[str]
    priority: int  # `priority` of a composable template, or `order` of a legacy one


def list_templates(left_out: Mapping[str, list[Any]]) -> list[Template]:
    """Return the templates among the files of `index`, in the order of those files."""
    templates = []
    for index, patterns in enumerate(left_out.get("index_patterns", ())):
        keys = {key: left_out[key][index] for key in ("priority", "order") if key in left_out}
        templates.append(_parse_template(keys | {"index_patterns": patterns}))
    return templates


def compute_precedence(templates: Sequence[Template], requests: Sequence[NodeRequest]) -> list[tuple[int, int, int]]:
    """Return the indexes of each two templates whose patterns overlap, and the sign of their priority difference.

    The templates that `requests` store are numbered after `templates`.
    """
    numbered = enumerate([*templates, *_list_stored_templates(requests)])
    return [
        (first_index, second_index, (first.priority > second.priority) - (first.priority < second.priority))
        for (first_index, first), (second_index, second) in combinations(numbered, 2)
        if any(do_patterns_overlap(one, other) for one in first.patterns for other in second.patterns)
    ]


def do_patterns_overlap(first: str, second: str) -> bool:
    """Return whether some index name matches both patterns, whose only wildcard is `*`."""
    if "*" not in first or "*" not in second:
        return covers_pattern(first, second) or covers_pattern(second, first)
    shorter_prefix, longer_prefix = sorted((pattern.partition("*")[0] for pattern in (first, second)), key=len)
    shorter_suffix, longer_suffix = sorted((pattern.rpartition("*")[2] for pattern in (first, second)), key=len)
    return longer_prefix.startswith(shorter_prefix) and longer_suffix.endswith(shorter_suffix)


def _list_stored_templates(requests: Sequence[NodeRequest]) -> Iterator[Template]:
    for request in requests:
        if request.path.startswith(_TEMPLATE_APIS) and isinstance(request.body, dict):
            yield _parse_template(request.body)


def _parse_template(keys: Mapping[str, Any]) -> Template:
    priority = str(keys.get("priority") or keys.get("order") or 0)
    patterns = [str(pattern) for pattern in one_or_many(keys.get("index_patterns", []))]
    return Template(patterns, int(priority) if re.fullmatch(r"-?\d{1,19}", priority) else 0)
