"""The candidate has to rank alike on a second engine."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator

from gate.model.engine_config import EngineConfig
from gate.model.evidence import Need, Sides
from gate.model.search import Ranking
from gate.model.section import Text, one_or_many
from gate.model.words import capitalised
from gate.policy.rule import Rule, Share, Violation, exceeds
from gate.safe_text import quoted
from gate.scoring.comparison import Comparison
from gate.scoring.metrics import rank_biased_overlap


@dataclass(frozen=True)
class SecondEngine(Need[Sides[Mapping[str, Ranking]]]):
    """The rankings on this engine."""

    engine: EngineConfig
    index: str | None
    query: str | None


class Parity(Rule):
    rule: Literal["parity"] = "parity"
    engine: EngineConfig
    index: Text | None = None  # for an engine that cannot read the candidate's own
    query: Text | None = None
    min_overlap: Share = 0.9
    allow: Annotated[tuple[Text, ...], BeforeValidator(one_or_many)] = ()
    is_checked_on_each_build = True

    @property
    def needs_baseline(self) -> bool:
        return False

    @property
    def named_queries(self) -> tuple[str, ...]:
        return self.allow

    def respelled(self, queries: Mapping[str, str], documents: Mapping[str, str]) -> Self:
        return self.model_copy(update={"allow": tuple(queries.get(name, name) for name in self.allow)})

    @property
    def need(self) -> SecondEngine:
        return SecondEngine(self.engine, self.index, self.query)

    def demand(self) -> str:
        exceptions = f", but for {', '.join(map(quoted, self.allow))}" if self.allow else ""
        return f"Each ranking{self.scope} overlaps by {self.min_overlap:g} with that on {self.engine.spec}{exceptions}"

    def check(self, comparison: Comparison) -> Iterator[Violation]:
        second = comparison.evidence_for(self.need)
        allowed = {compared.query.id for name in self.allow for compared in comparison.named(name)}
        for compared in comparison.queries:
            name = compared.query.id
            overlap = rank_biased_overlap(compared.candidate, second.candidate[name].ids)
            if name in allowed or not exceeds(self.min_overlap, overlap):
                continue
            old = False
            if second.baseline and name in second.baseline and compared.baseline is not None:
                old = not exceeds(rank_biased_overlap(compared.baseline, second.baseline[name].ids), overlap)
            yield Violation(
                f"{capitalised(compared.query.label)} ranks differently on {self.engine.spec}: "
                f"the overlap is {overlap:.3f}, and must be {self.min_overlap:g}.",
                compared.query,
                old,
            )
