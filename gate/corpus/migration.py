"""Infers how a pull request converts each field of the corpus, from the documents that both revisions have."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import isclose
from statistics import median
from typing import Any

import orjson

FieldPath = tuple[str, ...]
FieldValues = Mapping[FieldPath, Any]
DocumentPair = tuple[FieldValues, FieldValues]  # the base's version and the pull request's
Converter = Callable[[FieldValues], Any]  # from a base document to one field's new value, or to None for no value

# The share of documents that a conversion must predict. The rest may have been edited for other reasons.
MIN_MATCHING_SHARE = 0.9
_NUMBER = re.compile(r"-?[0-9]{1,18}(\.[0-9]+)?")
_NUMBER_OR_DATE = re.compile(r"[-+0-9.,:/ TZ]*")


@dataclass(frozen=True)
class Migration:
    converters: Mapping[FieldPath, Converter]  # of every field that is added, dropped or converted
    added_fields: frozenset[str]
    dropped_fields: frozenset[str]
    unexplained_fields: frozenset[str]  # whose new values do not follow from the base's documents
    rewritten_paths: frozenset[FieldPath]  # existing text fields among those, which are edits and no migration

    @property
    def fields(self) -> frozenset[str]:
        return frozenset(map(".".join, self.converters))

    def convert_document(
        self, document: Mapping[str, Any], new_version: Mapping[str, Any] | None = None
    ) -> dict[str, Any]:
        """Return a base document with the fields and units of the pull request's corpus.

        `new_version` supplies the migrated fields. Its other edits are ignored, since they could hide a loss.
        """
        old_values = flatten_fields(document)
        if new_version is None:
            new_values = old_values | {path: convert(old_values) for path, convert in self.converters.items()}
        else:
            given_values = flatten_fields(new_version)
            migrated_paths = (path for path in self.converters if path not in self.rewritten_paths)
            new_values = old_values | {path: given_values.get(path) for path in migrated_paths}
        converted: dict[str, Any] = {}
        for path, value in new_values.items():
            if value is None:
                continue
            parent = converted
            for key in path[:-1]:
                if not isinstance(parent.get(key), dict):
                    parent[key] = {}
                parent = parent[key]
            parent[path[-1]] = value
        return converted


def flatten_fields(document: Mapping[str, Any], prefix: FieldPath = ()) -> dict[FieldPath, Any]:
    """Return the non-null values of `document` by path. A list is one value."""
    values: dict[FieldPath, Any] = {}
    for key, value in document.items():
        if isinstance(value, dict):
            values |= flatten_fields(value, (*prefix, key))
        elif value is not None:
            values[*prefix, key] = value
    return values


def infer_migration(pairs: Sequence[DocumentPair]) -> Migration:
    old_paths = sorted({path for old, _ in pairs for path in old})
    new_paths = sorted({path for _, new in pairs for path in new})
    dropped_paths = [path for path in old_paths if path not in new_paths]
    converters: dict[FieldPath, Converter] = dict.fromkeys(dropped_paths, lambda _: None)
    unexplained_paths = []
    for path in new_paths:
        examples = [(old, new[path]) for old, new in pairs if path in new]
        recoded_values = _find_recoded_values(path, examples)
        # Zero is the same in every unit, so it does not show that a field is unchanged.
        is_unchanged = [old.get(path) == value for old, value in examples if value or old.get(path) != value]
        if not recoded_values and 2 * sum(is_unchanged) >= len(is_unchanged):
            continue
        # Overwriting a field with another that still exists would erase what makes a removed document compete.
        source_paths = [path, *dropped_paths] if path in old_paths else old_paths
        candidates = _list_converters(path, source_paths, examples, recoded_values)
        converter = next((candidate for candidate in candidates if _predicts_examples(candidate, examples)), None)
        if converter is None:
            unexplained_paths.append(path)
        converters[path] = converter or _build_fallback(path, examples, recoded_values, len(pairs))
    added_paths = [path for path in new_paths if path not in old_paths]
    added, dropped, unexplained = (
        frozenset(map(".".join, paths)) for paths in (added_paths, dropped_paths, unexplained_paths)
    )
    rewritten_paths = frozenset(
        path
        for path in unexplained_paths
        if all(any(_is_text(document.get(path)) for document in side) for side in zip(*pairs, strict=True))
    )
    return Migration(converters, added, dropped, unexplained, rewritten_paths)


_Examples = Sequence[tuple[FieldValues, Any]]  # base documents, each with one field's new value


def _list_converters(
    path: FieldPath, source_paths: Sequence[FieldPath], examples: _Examples, recoded_values: Mapping[bytes, Any]
) -> Iterator[Converter]:
    """Yield the conversions to try: a copy or a multiple of each source field, then a table of recoded values."""
    for source in source_paths:
        if source != path:
            yield _build_copy(source, {})
        parsed = ((_parse_number(old.get(source)), _parse_number(new)) for old, new in examples)
        numbers = [(old, new) for old, new in parsed if old is not None and new is not None]
        ratios = [new / old for old, new in numbers if old]
        if ratios and (factor := median(ratios)) != 1:
            is_integer = all(isinstance(new, int) for _, new in numbers)
            yield _build_scaling(source, factor, is_integer=is_integer, is_string=isinstance(examples[0][1], str))
    if recoded_values:
        yield _build_copy(path, recoded_values)


def _build_copy(source: FieldPath, recoded_values: Mapping[bytes, Any]) -> Converter:
    return lambda old: recoded_values.get(orjson.dumps(old.get(source)), old.get(source))


def _build_scaling(source: FieldPath, factor: float, *, is_integer: bool, is_string: bool) -> Converter:
    def scale_value(old: FieldValues) -> float | str | None:
        if (number := _parse_number(old.get(source))) is None:
            return None
        scaled = round(number * factor) if is_integer else number * factor
        return str(scaled) if is_string else scaled

    return scale_value


def _build_fallback(
    path: FieldPath, examples: _Examples, recoded_values: Mapping[bytes, Any], document_count: int
) -> Converter:
    """Keep the base's value if its type still fits. Otherwise use the value of most documents, if there is one.

    Without that value, a filter on a new field would hide every removed document.
    """
    new_types = {_get_type(value) for _, value in examples}
    [(encoded_value, count)] = Counter(orjson.dumps(value) for _, value in examples).most_common(1)
    default = orjson.loads(encoded_value) if count > max(1, document_count / 2) else None
    copy_value = _build_copy(path, recoded_values)
    return lambda old: value if _get_type(value := copy_value(old)) in new_types else default


def _find_recoded_values(path: FieldPath, examples: _Examples) -> dict[bytes, Any]:
    """Return the new value for each old value, as JSON, that several documents have and all replace alike."""
    replacements: defaultdict[bytes, list[Any]] = defaultdict(list)
    for old, value in examples:
        if path in old:
            replacements[orjson.dumps(old[path])].append(value)
    return {
        old_value: values[0]
        for old_value, values in replacements.items()
        if values.count(values[0]) == len(values) > 1 and values[0] != orjson.loads(old_value)
    }


def _predicts_examples(convert: Converter, examples: _Examples) -> bool:
    allowed_error_count = (1 - MIN_MATCHING_SHARE) * len(examples)
    for old, expected in examples:
        actual = convert(old)
        actual_number, expected_number = _parse_number(actual), _parse_number(expected)
        if actual_number is not None and expected_number is not None:
            is_predicted = isclose(actual_number, expected_number, rel_tol=1e-3)
        else:
            is_predicted = actual == expected
        if not is_predicted:
            allowed_error_count -= 1
            if allowed_error_count < 0:
                return False
    return True


def _parse_number(value: Any) -> float | None:
    """Return a number, or the number in a string, as a CSV corpus has it. Return None for any other value."""
    if isinstance(value, str) and (match := _NUMBER.fullmatch(value)):
        return float(value) if match[1] else int(value)
    return value if _is_number(value) else None


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and not _NUMBER_OR_DATE.fullmatch(value)


def _is_number(value: Any) -> bool:
    return type(value) in (int, float)


def _get_type(value: Any) -> type:
    return float if _is_number(value) else type(value)
