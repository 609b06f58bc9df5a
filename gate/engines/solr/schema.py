"""A schema's fields, types and copyFields."""

from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

Field = Mapping[str, Any]

VECTOR_FIELD = "DenseVectorField"
_WITHOUT_DOC_VALUES = {f"1.{minor}" for minor in range(7)}  # the schema versions in which they are off by default


class CopyField(NamedTuple):
    source: str
    dest: str
    max_chars: int | None

    @classmethod
    def of(cls, rule: Mapping[str, Any]) -> CopyField:
        limit = str(rule.get("maxChars", ""))
        return cls(rule["source"], rule["dest"], (int(limit) or None) if limit.isdecimal() else None)


class Schema:
    def __init__(self, printed: Mapping[str, Any]) -> None:
        """`printed` has the form of the Schema API's answer, in which a field lacks what it inherits."""
        self.key: str | None = printed.get("uniqueKey")
        self.copy_fields = [CopyField.of(rule) for rule in printed.get("copyFields", [])]
        self.types: dict[str, Field] = {kind["name"]: kind for kind in printed["fieldTypes"]}
        self._version = str(printed.get("version", "1.0"))
        self.fields = {field["name"]: self._with_defaults(field) for field in printed["fields"]}
        dynamic = map(self._with_defaults, printed.get("dynamicFields", []))
        self._dynamic = sorted(dynamic, key=lambda field: -len(field["name"]))

    def _with_defaults(self, field: Field) -> Field:
        has_doc_values = self._version not in _WITHOUT_DOC_VALUES and self.class_of(field) != "TextField"
        defaults = {"indexed": True, "stored": True, "docValues": has_doc_values}
        return {key: self.type_of(field).get(key, default) for key, default in defaults.items()} | dict(field)

    def field(self, name: str) -> Field:
        """Empty if there is none."""
        return self.fields.get(name) or next((field for field in self._dynamic if fnmatchcase(name, field["name"])), {})

    def type_of(self, field: Field) -> Field:
        return self.types.get(field.get("type", ""), {})

    def class_of(self, field: Field) -> str:
        """Without its package. The quantised kinds of DenseVectorField count as that."""
        name = str(self.type_of(field).get("class", "")).rpartition(".")[2]
        return VECTOR_FIELD if name.endswith(VECTOR_FIELD) else name

    def all_fields(self) -> Iterable[Field]:
        return [*self.fields.values(), *self._dynamic]

    def exported_copies(self) -> list[CopyField]:
        """The copyFields whose target comes back with a document."""
        targets = ((rule, self.field(rule.dest)) for rule in self.copy_fields)
        return [rule for rule, target in targets if target.get("stored", True) or target.get("docValues")]
