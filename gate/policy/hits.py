"""The rule `critical`: the best-graded hits of critical queries."""

from collections.abc import Iterator, Sequence
from functools import partial
from statistics import mode
from typing import Literal

from pydantic import Field

from gate.model.query import Grades
from gate.model.words import capitalised
from gate.policy.rule import NOISE_EXCUSE, Doubt, Rule, Violation, draws_where
from gate.scoring.comparison import Comparison, QueryComparison, compute_confirmed_value
from gate.scoring.metrics import MAX_CUTOFF


class Critical(Rule):
    rule: Literal["critical"] = "critical"
    top: int = Field(default=3, ge=1, le=MAX_CUTOFF)
    compares_grades = True

    @property
    def depth(self) -> int:
        return self.top

    def demand(self) -> str:
        return f"Each critical query{self.scope} keeps its best documents in the top {self.top}"

    def check(self, comparison: Comparison) -> Iterator[Violation]:
        for compared in comparison.queries:
            query = compared.query
            if not query.critical or compared.baseline is None:
                continue
            subject, best_grade = capitalised(query.label), max(query.grades.values(), default=0)
            if not compared.scale.is_relevant(best_grade):
                effect = "only the loss of all its hits would show" if compared.is_unjudged else "nothing protects it"
                yield Violation(
                    f"{subject} is critical and has no relevant document, so {effect}.", query, advisory=True
                )
                continue
            by_draw = compared.in_each_draw(partial(self._best_in_top, compared, best_grade), comparison.draws)
            first_build = [builds[0] for builds in by_draw]
            if occurs := draws_where(after < before for before, after in first_build):
                losses_by_draw = ([after < before for before, after in builds] for builds in by_draw)
                blocks = occurs & draws_where(map(compute_confirmed_value, losses_by_draw))
                before, after = mode(first_build[draw] for draw in sorted(occurs))
                has = "has" if len(occurs) == comparison.draws else "probably has"
                message = f"{subject} is critical. It had {before} of its best documents in the top {self.top}"
                yield Violation(
                    f"{message}, and now {has} {after or 'none'}.",
                    query,
                    doubt=Doubt(occurs, blocks),
                    excuse="" if blocks == occurs else NOISE_EXCUSE,
                )

    def _best_in_top(self, compared: QueryComparison, best_grade: float, grades: Grades) -> list[tuple[int, int]]:
        """Before and after, on each build of a vector index."""

        def count(ids: Sequence[str]) -> int:
            return sum(grades.get(document, 0) >= best_grade for document in ids[: self.top])

        return [(count(build.baseline or ()), count(build.candidate)) for build in (compared, *compared.rebuilds)]
