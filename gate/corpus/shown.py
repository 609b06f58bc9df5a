"""A document as a person sees it, on the judging page and in report.html."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from gate.config.rankgate_yml import Display
from gate.corpus.file_corpus import FileCorpus
from gate.corpus.text import strings_in, text_of
from gate.errors import suggestion
from gate.model.result import ShownDocument
from gate.safe_text import quoted

_LONGEST_VALUE, _MOST_FIELDS = 3000, 40
_PICTURES = ("http://", "https://", "data:image/")


class DocumentReader:
    def __init__(self, corpora: Sequence[FileCorpus], display: Display) -> None:
        self._corpora, self._display = corpora, display
        self._field_names: set[str] = set()  # of the documents read so far

    def read(self, ids: Collection[str]) -> Iterator[ShownDocument]:
        """Each from the first corpus that has it, as for estimates. Where no field is chosen, they have all."""
        missing = set(ids)
        for corpus in self._corpora:
            for name, fields in corpus.among(frozenset(missing)):
                missing.discard(name)
                yield self._shown(name, fields, corpus)

    def unknown_fields(self) -> list[str]:
        """A sentence for each chosen field that no document read so far has."""
        known, chosen = self._field_names, [*self._display.fields, *filter(None, [self._display.image_field])]
        return [
            f"No hit has the field {quoted(name)}, which the config chooses to show. {suggestion(name, known)}"
            for name in chosen
            if known and not any(_is_within(found, name) for found in known)
        ]

    def _shown(self, name: str, fields: Mapping[str, Any], corpus: FileCorpus) -> ShownDocument:
        chosen, image_field = self._display
        title, values = text_of(fields, corpus.id_field, corpus.title_field).title, _values(fields)
        self._field_names.update(values)
        pictures = strings_in(values.pop(key) for key in list(values) if _is_within(key, image_field))
        if chosen:
            keys = [key for wanted in chosen for key in values if _is_within(key, wanted)]
        else:
            keys = [key for key in values if not (_is_within(key, corpus.id_field) or _is_within(key, "_id"))]
        texts = {key: ", ".join(map(str, values[key]))[:_LONGEST_VALUE] for key in keys[:_MOST_FIELDS]}
        return ShownDocument(
            id=name,
            title=title,
            fields={key: text for key, text in texts.items() if text != title},
            image=next((url for url in pictures if url.lower().startswith(_PICTURES)), None),
        )


def _is_within(key: str, name: str | None) -> bool:
    return key == name or key.startswith(f"{name}.")


def _values(fields: Mapping[str, Any]) -> dict[str, list[Any]]:
    """By dotted name, without empty values and vectors."""
    found: dict[str, list[Any]] = {}

    def add(name: str, value: Any) -> None:
        if isinstance(value, dict):
            for key, inner in value.items():
                add(f"{name}.{key}", inner)
        elif isinstance(value, list):
            is_vector = len(value) > 16 and all(isinstance(item, int | float) for item in value)
            for item in () if is_vector else value:
                add(name, item)
        elif value not in (None, ""):
            found.setdefault(name, []).append(value)

    for name, value in fields.items():
        add(name, value)
    return found
