"""Query texts, custom fields and statuses of OpenSearch's Search Relevance Workbench."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

import orjson

from gate.errors import InputError
from gate.repo.tables import column_name
from gate.safe_text import quoted

_JSON_SUFFIX_START = re.compile(r"#(?=\{\s*[\"}])")
_MULTILINE_SUFFIX = re.compile(r"#\r?\n.*", re.S)
_PLAIN_TEXT_SUFFIX = re.compile(r"(?<=\S)#(\n|\S).*", re.S)
_RESERVED_COLUMNS = frozenset({"query_id", "query", "document_id", "grade", "rater"})


@dataclass(frozen=True)
class WorkbenchQuery:
    text: str
    custom_fields: Mapping[str, Any]

    @property
    def variant_id(self) -> str:
        """An id that is equal in a query set and a judgment list, and differs for other `custom_fields`."""
        if not self.custom_fields:
            return self.text
        fields = sorted((name, str(value)) for name, value in self.custom_fields.items())
        return f"{self.text} #{sha256(orjson.dumps(fields)).hexdigest()[:8]}"

    def to_row(self, ambiguous_texts: set[str]) -> dict[str, Any]:
        """Return the query's columns, with a `query_id` if its text is in `ambiguous_texts`."""
        row: dict[str, Any] = {"query": self.text}
        for name, value in self.custom_fields.items():
            column = column_name(name)
            row[f"other_{column}" if column in _RESERVED_COLUMNS else column] = value
        if self.text in ambiguous_texts:
            row["query_id"] = self.variant_id
        return row


def check_status(file_name: str, document: Mapping[str, Any]) -> None:
    """Reject a list that is incomplete. A file written for import has no status."""
    if (status := document.get("status")) not in (None, "COMPLETED"):
        raise InputError(f"{file_name} has the status {quoted(str(status))}. Save the reply once it is COMPLETED.")


def has_plain_text_suffixes(judgment_list: Mapping[str, Any]) -> bool:
    """Return whether `judgment_list` predates JSON suffixes, and so stores `text#reference answer`."""
    match judgment_list:
        case {"type": "LLM_JUDGMENT", "metadata": {"tokenLimit": _} as metadata}:
            return "llmJudgmentRatingType" not in metadata
    return False


def parse_query(stored_text: str, custom_fields: Any = None, *, has_plain_text_suffix: bool = False) -> WorkbenchQuery:
    """Split `stored_text` into the text and its custom fields. With `custom_fields`, it has no suffix."""
    if custom_fields is not None:
        return WorkbenchQuery(stored_text, custom_fields)
    for delimiter in _JSON_SUFFIX_START.finditer(stored_text):
        with suppress(orjson.JSONDecodeError):
            return WorkbenchQuery(
                stored_text[: delimiter.start()].strip(), orjson.loads(stored_text[delimiter.end() :])
            )
    suffix = _PLAIN_TEXT_SUFFIX if has_plain_text_suffix else _MULTILINE_SUFFIX
    return WorkbenchQuery(suffix.sub("", stored_text).strip(), {})


def find_ambiguous_texts(queries: Iterable[WorkbenchQuery]) -> set[str]:
    """Return the texts that occur with more than one set of custom fields."""
    ids_by_text: dict[str, set[str]] = defaultdict(set)
    for query in queries:
        ids_by_text[query.text].add(query.variant_id)
    return {text for text, ids in ids_by_text.items() if len(ids) > 1}
