"""What every rule has."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress, count
from typing import Annotated, Any, ClassVar, NamedTuple, Self

from pydantic import AfterValidator, Field, model_validator

from gate.model.evidence import Need
from gate.model.query import Query
from gate.model.result import TOLERANCE, Hit, Level
from gate.model.section import Section, Text
from gate.safe_text import quoted
from gate.scoring.comparison import Comparison
from gate.scoring.metrics import Metric

MetricName = Annotated[Text, AfterValidator(lambda name: str(Metric.parse(name)))]
Amount = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(ge=0, le=1)]


def exceeds(value: float, limit: float) -> bool:
    return value > limit + TOLERANCE


# A violation blocks if it does so in this share of the draws.
LIKELY = 0.9
# A rule passes if it blocks in at most this share. In between, it is open.
UNLIKELY = 0.1
# Whether more queries fell than rose hangs on one or two, in any change, so there the likelier outcome decides.
EVEN = 0.5

WITHIN_NOISE = "Rebuilding the vector index alone can move it that far."
NOISE_EXCUSE = "That only warns, since another build of the vector index does not show this loss."


class Doubt(NamedTuple):
    """Draws of the unjudged hits' grades, by their numbers."""

    occurs: frozenset[int]
    blocks: frozenset[int]
    tolerated: float = UNLIKELY


def draws_where(outcomes: Iterable[bool]) -> frozenset[int]:
    return frozenset(compress(count(), outcomes))


@dataclass(frozen=True)
class Violation:
    message: str
    query: Query | None = None
    old: bool = False  # the baseline has this fault too, and no less
    advisory: bool = False  # a warning at any level
    subject: str = ""  # tells apart several violations of one rule, or of one query
    doubt: Doubt | None = None  # None if it does not depend on any grade
    excuse: str = ""  # why it only warns, in the draws where it occurs and does not block
    needs_grades: bool = False  # in place of failing the rule, it leaves it open, with `message` as the reason
    hits_to_grade: Sequence[Hit] = ()  # with `needs_grades`, the hits that would decide it, where no estimate does
    is_absolute: bool = False  # it is about the candidate's own score, and not about a loss against the baseline


class Rule(Section):
    rule: str
    level: Level = "fail"
    segment: Text | None = None
    # True where `check` reads one build of a vector index. A violation then blocks only if nearly every build has it.
    is_checked_on_each_build: ClassVar[bool] = False
    # True where `check` compares the two rankings' grades, and so can run on the views in scoring/views.py.
    compares_grades: ClassVar[bool] = False

    @abstractmethod
    def demand(self) -> str:
        """What the rule asks for, in plain words."""

    @abstractmethod
    def check(self, comparison: Comparison) -> Iterator[Violation]:
        """The comparison holds the rule's segment alone."""

    def needs_more_builds(self, comparison: Comparison) -> bool:
        """Return whether the noise of a vector index leaves the outcome open. `comparison` is as for `check`."""
        return False

    @property
    def needs_baseline(self) -> bool:
        return True

    @property
    def needs_judgments(self) -> bool:
        return False

    @property
    def depth(self) -> int:
        return 1

    @property
    def named_queries(self) -> tuple[str, ...]:
        """Ids or texts, each of which the exam must have."""
        return ()

    @property
    def named_documents(self) -> tuple[str, ...]:
        return ()

    def respelled(self, queries: Mapping[str, str], documents: Mapping[str, str]) -> Self:
        """With other spellings for some of the named queries and documents."""
        return self

    @property
    def need(self) -> Need[Any] | None:
        """What `check` asks `comparison.evidence_for`."""
        return None

    @property
    def display_name(self) -> str:
        return quoted(self.rule)

    @property
    def scope(self) -> str:
        return f" in the segment {quoted(self.segment)}" if self.segment else ""

    def with_main_metric(self, metric: str) -> Self:
        return self

    def informed_by(self, policy: Sequence[Rule]) -> Self:
        """This rule of the base, with any facts that the pull request's policy brings up to date."""
        return self


class WholeRule(Rule):
    """One that needs no baseline, and that no segment narrows."""

    @model_validator(mode="after")
    def _has_no_segment(self) -> Self:
        if self.segment:
            raise ValueError("a segment makes no difference to this rule. Remove it.")
        return self

    @property
    def needs_baseline(self) -> bool:
        return False


class MetricRule(Rule):
    metric: MetricName = ""

    @property
    def needs_judgments(self) -> bool:
        return True

    @property
    def depth(self) -> int:
        return Metric.parse(self.metric).cutoff

    def with_main_metric(self, metric: str) -> Self:
        return self.model_copy(update={"metric": self.metric or metric})
