from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from gate.safe_text import quoted

Grades = Mapping[str, float]  # by document id
type FieldValue = str | float | bool
HIDDEN_REASON = "The reason could repeat the query, so it is left out. To see it, give its text to rankgate explain."


@dataclass(frozen=True, slots=True)
class Query:
    id: str
    text: str
    grades: Grades = field(default_factory=dict)
    segments: tuple[str, ...] = ()
    critical: bool = False
    holdout: bool = False
    variables: Mapping[str, str] = field(default_factory=dict)
    notes: Mapping[str, str] = field(default_factory=dict)  # other columns of its judgments
    model_labelled: frozenset[str] = frozenset()  # the documents whose grades are a language model's
    written_id: str = ""  # set when a second judgment set repeats an id, and `id` has the set's name added
    weight: float | None = None  # its traffic, in any unit

    @property
    def file_id(self) -> str:
        """Its id in the user's files."""
        return self.written_id or self.id

    @property
    def label(self) -> str:
        """How a message names this query."""
        if self.holdout:
            return "a holdout query"
        return f"query {quoted(self.text)}" + (f" (id {quoted(self.id)})" if self.id != self.text else "")


class DocumentText(NamedTuple):
    title: str
    whole: str  # all of its fields, the title too
    fields: Mapping[str, tuple[FieldValue, ...]] = {}  # by dotted name, without ids, vectors and empty values
