"""A document's words, whatever its fields are called."""

from collections.abc import Iterable, Mapping
from typing import Any

from gate.corpus.fields import field_of
from gate.model.query import DocumentText, FieldValue

_LONGEST_TEXT, _LONGEST_TITLE = 3000, 300
_MIN_VECTOR_LENGTH, _MAX_VALUE_COUNT = 32, 100
_LINKS = ("http://", "https://", "data:")
_OTHER_TITLE_FIELDS = ("name", "product_title", "product_name", "headline")


def text_of(fields: Mapping[str, Any], id_field: str, title_field: str) -> DocumentText:
    title = field_of(fields, title_field) or next(filter(None, map(fields.get, _OTHER_TITLE_FIELDS)), "")
    values: dict[str, tuple[FieldValue, ...]] = {}
    for name, value in fields.items():
        if name not in (id_field, "_id"):
            _add_field_values(values, name, value)
    values.pop(id_field, None)
    # The shortest go first, so that a brand or a category outlasts the cut.
    texts = sorted((value for field_values in values.values() for value in field_values if type(value) is str), key=len)
    words = " ".join([text for text in texts if not text.startswith(_LINKS)])
    return DocumentText(" ".join(strings_in([title]))[:_LONGEST_TITLE], words[:_LONGEST_TEXT], values)


def _add_field_values(values: dict[str, tuple[FieldValue, ...]], name: str, value: Any) -> None:
    """Add the scalars in `value` to `values`, under their dotted names."""
    if isinstance(value, dict):
        for key, child in value.items():
            _add_field_values(values, f"{name}.{key}", child)
    elif isinstance(value, list):
        if not (len(value) >= _MIN_VECTOR_LENGTH and isinstance(value[0], float | int)):
            for child in value[:_MAX_VALUE_COUNT]:
                _add_field_values(values, name, child)
    elif value not in (None, "") and len(known_values := values.get(name, ())) < _MAX_VALUE_COUNT:
        values[name] = (*known_values, value if isinstance(value, int | float) else str(value)[:_LONGEST_TEXT])


def strings_in(values: Iterable[Any]) -> list[str]:
    """At any depth."""
    found = []
    for value in values:
        if isinstance(value, str):
            found.append(value)
        elif isinstance(value, dict):
            found += strings_in(value.values())
        elif isinstance(value, list) and value and not isinstance(value[0], float):  # a vector is passed over whole
            found += strings_in(value)
    return found
