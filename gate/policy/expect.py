"""What one query must return."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import BeforeValidator, Field, model_validator

from gate.model.section import Text, one_or_many
from gate.model.words import capitalised
from gate.policy.rule import Violation, WholeRule, exceeds
from gate.safe_text import quoted
from gate.scoring.comparison import Comparison
from gate.scoring.metrics import MAX_CUTOFF

Ids = Annotated[tuple[Text, ...], BeforeValidator(one_or_many)]


class _Fault(NamedTuple):
    subject: str
    words: str
    size: float  # to tell whether an old fault got worse


class Expect(WholeRule):
    rule: Literal["expect"] = "expect"
    query: Text
    top: int = Field(default=10, ge=1, le=MAX_CUTOFF)
    include: Ids = ()
    exclude: Ids = ()
    order: Ids = ()
    min_score: float | None = None
    is_checked_on_each_build = True

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        if not (self.include or self.exclude or self.order) and self.min_score is None:
            raise ValueError("this rule needs include, exclude, order or min_score.")
        if len(self.order) == 1 or len(set(self.order)) < len(self.order):
            raise ValueError("order needs two or more different documents.")
        wanted = {*self.include, *self.order[:-1]}
        if wanted & set(self.exclude) or len(wanted) > self.top:
            raise ValueError("no ranking can meet this rule. Raise top, or take a document off a list.")
        return self

    @property
    def depth(self) -> int:
        return self.top

    @property
    def named_queries(self) -> tuple[str, ...]:
        return (self.query,)

    @property
    def named_documents(self) -> tuple[str, ...]:
        return (*self.include, *self.exclude, *self.order)

    def respelled(self, queries: Mapping[str, str], documents: Mapping[str, str]) -> Self:
        lists = {"include": self.include, "exclude": self.exclude, "order": self.order}
        ids = {key: tuple(documents.get(name, name) for name in names) for key, names in lists.items()}
        return self.model_copy(update={"query": queries.get(self.query, self.query), **ids})

    def demand(self) -> str:
        lists = {"has": self.include, "lacks": self.exclude, "keeps the order": self.order}
        parts = [f"{verb} {', '.join(map(quoted, ids))}" for verb, ids in lists.items() if ids]
        parts += [f"has a top score of at least {self.min_score:g}"] if self.min_score is not None else []
        return f"The top {self.top} for {quoted(self.query)} {' and '.join(parts)}"

    def check(self, comparison: Comparison) -> Iterator[Violation]:
        for compared in comparison.named(self.query):
            old_score, new_score = compared.top_scores
            sides = (compared.baseline, old_score), (compared.candidate, new_score)
            before = () if compared.baseline is None else self._faults(compared.baseline, old_score)
            old_sizes = {fault.subject: fault.size for fault in before}
            for fault in self._faults(compared.candidate, new_score):
                words = "misses what is expected of it" if compared.query.holdout else fault.words
                old = fault.subject in old_sizes and not exceeds(fault.size, old_sizes[fault.subject])
                if fault.subject == "min_score" and any(ids and score is None for ids, score in sides):
                    old = False  # hits without scores would leave it unchecked for ever
                yield Violation(
                    f"{capitalised(compared.query.label)} {words}.", compared.query, old, subject=fault.subject
                )

    def _faults(self, ids: Sequence[str], top_score: float | None) -> Iterator[_Fault]:
        ranks = {document: rank for rank, document in enumerate(ids, 1)}
        top = {document: rank for document, rank in ranks.items() if rank <= self.top}
        for document in self.include:
            if document not in top:
                words = f"lacks {quoted(document)} in its top {self.top}"
                yield _Fault(f"include {document}", words, ranks.get(document, MAX_CUTOFF + 1))
        for document in self.exclude:
            if rank := top.get(document):
                words = f"has {quoted(document)} at rank {rank}, and must not in its top {self.top}"
                yield _Fault(f"exclude {document}", words, -rank)
        for first, second in pairwise(self.order):
            if first not in top or top[first] > top.get(second, self.top + 1):
                words = f"does not have {quoted(first)} ahead of {quoted(second)} in its top {self.top}"
                yield _Fault(f"order {first} {second}", words, ranks.get(first, MAX_CUTOFF + 1))
        if self.min_score is not None and (top_score is None or exceeds(self.min_score, top_score)):
            found = "no top score" if top_score is None else f"a top score of {top_score:g}"
            size = float("inf") if top_score is None else -top_score
            yield _Fault("min_score", f"has {found}, and needs {self.min_score:g}", size)
