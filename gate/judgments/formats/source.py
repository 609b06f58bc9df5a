from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from gate.errors import InputError
from gate.judgments.merging import MergePolicy
from gate.repo.tables import Row


@dataclass(frozen=True)
class Source:
    """Rows with `query_id` or `query`, and for judgments `document_id`, `grade` and perhaps `rater`."""

    name: str
    rows: Iterable[tuple[int, Row]]
    unit: str = "line"  # what a row's number counts
    on_conflict: Literal["error", "first", "last"] = "error"
    merge_policy: MergePolicy = field(default_factory=MergePolicy)
    holds_other_splits: bool = False  # so that its queries with no judgments are left out
    ids_may_be_texts: bool = False  # the format has one name for each query, which may be either

    def place(self, number: int) -> str:
        return f"{self.name}, {self.unit} {number}"

    def error(self, number: int, problem: str) -> InputError:
        return InputError(f"{self.place(number)}: {problem}")
