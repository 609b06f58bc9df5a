"""The one result that every output is made from. As JSON, it is report.json."""

from operator import itemgetter
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field

Level = Literal["fail", "warn"]
Verdict = Literal["pass", "fail", "error"]
Part = Literal["corpus", "index", "query"]
CauseKind = Literal[
    "analysis",
    "synonym",
    "stop_word",
    "empty_field",
    "fuzzy",
    "missed_neighbour",
    "vector_match",
    "matching",
    "more_matches",
    "scoring",
    "upgrade",
    "tie",
    "corpus",
    "unsettled",
]
FixOutcome = Literal[
    "found",  # a version that keeps some of the pull request passes the whole policy
    "undo_all",  # of the versions tried, only the one with every edit undone passes
    "none",  # not even that one passes, as when the pull request's own new rule fails
    "holdouts",  # it is the holdouts that fail, with or without the fix, and no search is tuned to those
    "too_slow",  # the version that passes every other rule fails the timed run
    "out_of_time",
]

# Sums of floats differ in their last bits: 0.8 - 0.7 is not more than 0.1.
TOLERANCE = 1e-9
_SMALLEST_ESTIMATE = 0.01  # that counts as a query's rise or fall


class Record(BaseModel):
    model_config = ConfigDict(
        frozen=True, allow_inf_nan=False, validate_by_name=True, serialize_by_alias=True, defer_build=True
    )

    def slimmed(self) -> Self:
        """Forgets which fields were given. Nothing asks, and that takes a third of a query's memory."""
        self.model_fields_set.clear()
        return self


class Finding(Record):
    rule: str
    level: Level
    query: str | None = None
    message: str
    # "base" when only the base branch's exam, which the pull request edits, finds this.
    exam: Literal["base"] | None = None
    corpus: Literal["base"] | None = None  # likewise for the corpus
    rule_number: int | None = None  # its position in the result's `rules`, if it comes from one

    @classmethod
    def warning(cls, rule: str, message: str) -> Self:
        return cls(rule=rule, level="warn", message=message)


class RuleOutcome(Record):
    rule: str
    demand: str
    outcome: Literal["pass", "warn", "fail", "open", "skipped"]  # open: unjudged hits leave it undecided


class Means(Record):
    baseline: float | None
    candidate: float


class Statistics(Record):
    """Of the per-query differences, candidate minus baseline."""

    mean_delta: float
    median_delta: float
    better: int
    worse: int
    unchanged: int
    interval: tuple[float, float] | None  # 95%, for the mean; None for a single query
    p_value: float
    detectable_drop: float | None  # found four times in five, with differences as scattered as these


class UnjudgedHits(Record):
    """What the rules made of hits that have no grade."""

    treated_as: Literal["estimated", "irrelevant"]
    reason: str
    could_be_relevant: bool = False  # an estimate was called for, and could not be made
    without_text: int = 0  # hits that got no estimate, where others did
    explain_the_fall: bool = False  # with no estimate: the judged hits alone rank no worse


class Hit(Record):
    query: str
    document: str


class Estimate(Record):
    """The main metric's change with estimated grades for the unjudged hits. No score or judgment includes them."""

    metric: str
    change: float
    interval: tuple[float, float]  # holds 90% of the draws
    hits: int  # how many were estimated
    decisive: list[Hit] = []  # whose grades would take most doubt out of the verdict, the first most


class BuildAverage(Record):
    """The main metric's change, averaged over several builds of the vector indexes. The rules use this change."""

    change: float
    margin: float  # half the width of its 95% interval
    builds: int


class Traffic(Record):
    """The judged queries, holdouts included, weighted by the share of searches that each represents."""

    metrics: dict[str, Means]
    change: float  # of the main metric, as the rules use it: with estimates, and averaged over builds
    worse_share: float  # of all searches, by the main metric
    better_share: float
    judged_share: float  # of the total weight. The rest is imputed to the judged queries.


class AddedGrade(Hit):
    grade: float
    model_labelled: bool = False


class Segment(Record):
    name: str
    queries: int
    metrics: dict[str, Means]


class Answer(Record):
    """One side's ranking for one query."""

    ids: list[str]
    grades: list[float | None] = []  # at each rank; None is unjudged
    metrics: dict[str, float]  # empty for a query with no judgments
    # A search with either is an error, and has no answer. None: a run file does not say.
    shard_failures: Literal[0] | None = None
    timed_out: Literal[False] | None = None


class FallenDocument(Record):
    id: str
    title: str | None
    grade: float
    before: int
    after: int | None  # None: past the ranks that were fetched
    looked_at: int | None = None  # how many those were, if more than the result's depth


class Edit(Record):
    """One difference in a file under test. With neither value, the file as a whole differs."""

    part: Part
    file: str
    line: int | None = None
    key: str | None = None
    before: str | None = None
    after: str | None = None


class Contribution(Record):
    name: str
    value: float
    is_factor: bool = False  # it multiplies the score, where the others add up
    own_value: float | None = None  # what it scored, if a dis_max counts only `value` of that


class Breakdown(Record):
    """One document's score. The baseline here is the candidate without the cause's edits. None: it does not match."""

    id: str
    baseline: list[Contribution] | None
    candidate: list[Contribution] | None
    baseline_score: float | None = None  # the engine's total
    candidate_score: float | None = None


class Cause(Record):
    """Why a query's first fallen document fell."""

    kind: CauseKind
    subject: str = ""
    sentence: str
    edits: list[int] = []  # positions in the result's `edits`. Undoing them was seen to bring the query back.
    overtakers: list[str] = []
    breakdowns: list[Breakdown] = []


class Adjustment(Record):
    """A changed number, moved part of the way back."""

    edit: int
    value: str  # in place of the edit's `after`, such as title^3


class Fix(Record):
    """What trying the edits of a failed pull request showed. An edit is its position in the result's `edits`."""

    outcome: FixOutcome
    guilty: list[int] = []
    ruled_out: list[int] = []  # undoing them brought no fallen query back, or the policy passed with them
    undone: list[int] = []
    adjusted: list[Adjustment] = []
    kept: int = 0  # how many edits the fix leaves as they are
    patch: str | None = None  # None if there is no fix, or if it is very large or would show a holdout or a secret
    metrics: dict[str, Means] = {}  # the baseline's and the fixed version's
    estimated_change: float | None = None  # of the main metric, where hits were estimated
    versions_tried: int = 0


class Probe(Record):
    """Words from an edit that no query exercises, searched on both sides."""

    text: str
    baseline: list[str]
    candidate: list[str]


class Recall(Record):
    """The mean share of the k nearest documents that an approximate vector search finds."""

    recall: float
    k: int
    searches: int


class VectorRecall(Record):
    """None for a side that does not search the field."""

    field: str
    baseline: Recall | None
    candidate: Recall | None


class ShownDocument(Record):
    """A hit as a person sees it."""

    id: str
    title: str = ""
    fields: dict[str, str] = {}  # without the title
    image: str | None = None  # an http, https or data URL


class QueryResult(Record):
    id: str
    text: str
    segments: list[str]
    critical: bool = False
    weight: float | None = None  # as in the queries file
    relative_weight: float | None = None  # its share of the weighted mean over its share of the unweighted mean
    baseline: Answer | None
    candidate: Answer
    overlap: float | None = None  # rank-biased overlap of the two rankings
    deltas: dict[str, float] = {}
    fallen: list[FallenDocument] = []
    # Within the main metric's cut-off: a drop from the first is real, and one from the second may not be.
    relevant_lost: int = 0
    unjudged_gained: int = 0
    estimated_delta: float | None = None  # of the main metric, where hits were estimated
    confirmed_delta: float | None = None  # of the main metric, as far as nearly every build of a vector index shows it
    cause: Cause | None = None  # for a bounded number of the worst queries

    @property
    def has_moved(self) -> bool:
        return self.baseline is not None and self.baseline.ids != self.candidate.ids

    @property
    def importance(self) -> float:
        """The factor by which to scale its loss: the larger of its weights in the two means."""
        return max(self.relative_weight or 0.0, 1.0)

    def delta(self, metric: str) -> float | None:
        before, after = self.baseline.metrics.get(metric) if self.baseline else None, self.candidate.metrics.get(metric)
        return None if before is None or after is None else after - before

    def deciding_delta(self, main_metric: str) -> float:
        if self.estimated_delta is None:
            return (self.delta(main_metric) or 0.0) if self.confirmed_delta is None else self.confirmed_delta
        return self.estimated_delta if abs(self.estimated_delta) >= _SMALLEST_ESTIMATE else 0.0


class Cost(Record):
    """What one side's searches took in the timed run."""

    searches: int
    mean_ms: float
    p50_ms: float
    p95_ms: float
    p99_ms: float
    per_second: float
    cpu_ms: float  # the engine's, for each search
    heap_mb: float
    cache_hits: int
    shards: int


class Rise(Record):
    """As a share of the baseline, with its 99% interval."""

    estimate: float
    low: float
    high: float


class Performance(Record):
    concurrency: int
    segment: str | None = None
    baseline: Cost | None = None
    candidate: Cost
    slowdown: Rise | None = None
    cpu_increase: Rise | None = None
    shared_heap: bool = False  # one JVM held two different sides, so neither's heap_mb is its own


class Fingerprints(Record):
    corpus: str | None = None
    index: str | None = None
    query: str | None = None
    run: str | None = None  # for a side that is a run file


class Rollback(Record):
    commit: str
    files: list[str]


class Provenance(Record):
    """What was compared."""

    experiment_id: str = ""
    config: str | None = None
    base_commit: str | None = None
    candidate_commit: str | None = None  # HEAD; the fingerprints also cover edits that are not committed
    baseline_engine: str | None = None
    candidate_engine: str | None = None
    baseline: Fingerprints | None = None
    candidate: Fingerprints = Field(default_factory=Fingerprints)
    judgments: str = ""
    changed_files: list[str] = []  # those of search and of the exam, from the repository's root
    rollback: Rollback | None = None
    author_may_accept: bool = False  # as the base's config says


class Acceptance(Record):
    by: str
    reason: str


class Result(Record):
    format: Literal[1] = Field(default=1, alias="schema")
    verdict: Verdict
    measured: bool = False
    error: str | None = None
    metrics: dict[str, Means] = {}  # the first is the main one
    statistics: dict[str, Statistics] = {}  # by metric
    coverage: dict[str, Means] = {}  # judged@k, at the main metric's cut-off
    unjudged: UnjudgedHits | None = None  # None if no ranking that moved has such a hit
    estimate: Estimate | None = None
    requested_hits: list[Hit] = []  # hits with no estimate whose grades an open rule needs, the most useful first
    build_average: BuildAverage | None = None
    traffic: Traffic | None = None  # None without weights or a baseline
    added_grades: list[AddedGrade] = []  # if adding them is all that the pull request does to the judgments
    added_holdout_grades: int = 0  # counted, and never listed
    model_labelled: float = 0  # the share of the grades that a language model gave
    findings: list[Finding] = []
    accept_code: str | None = Field(default=None, pattern="^[0-9a-f]{12}$")
    accepted: Acceptance | None = None  # turns a failure into a pass
    checks: list[Finding] = []  # of the exam itself, whatever the pull request changes
    rules: list[RuleOutcome] = []
    segments: list[Segment] = []
    holdout: Segment | None = None
    performance: list[Performance] = []
    depth: int = 0
    provenance: Provenance | None = None
    action_config: str | None = None  # the action's `config` input, which identifies a gate that has no name
    edits: list[Edit] = []
    fix: Fix | None = None  # None where no edit was tried, as on a pass
    probes: list[Probe] = []
    vector_recall: list[VectorRecall] = []
    titles: dict[str, str] = {}  # of the documents that are shown, by id
    # With the fields and the picture that the config chooses, by id: as many as fit, from the worst queries on.
    documents: dict[str, ShownDocument] = {}
    document_notes: list[str] = []  # on what they lack, and why
    queries: list[QueryResult] = []

    @classmethod
    def of_error(cls, error: object) -> Self:
        return cls(verdict="error", error=str(error))

    @property
    def exit_code(self) -> int:
        return {"pass": 0, "fail": 1, "error": 2}[self.verdict]

    @property
    def main_metric(self) -> str:
        return next(iter(self.metrics), "")

    @property
    def is_open(self) -> bool:
        """Whether all that stands in the way of a pass is that hits lack grades."""
        return {finding.rule for finding in self.findings if finding.level == "fail"} == {"needs_judgments"}

    @property
    def decisive_hits(self) -> list[Hit]:
        """The hits to grade first: those that an open rule requests, then those with the most uncertain estimates."""
        return list(dict.fromkeys([*self.requested_hits, *(self.estimate.decisive if self.estimate else ())]))

    @property
    def regressions(self) -> list[QueryResult]:
        """The queries that fell on the main metric, worst first. Where there are estimates, by those."""
        return self._moved(-1)

    @property
    def improvements(self) -> list[QueryResult]:
        return self._moved(+1)

    @property
    def moved_unjudged(self) -> list[QueryResult]:
        """The queries with no judgments whose rankings changed, those that lost their hits first, then by overlap."""
        moved = (query for query in self.queries if not query.candidate.metrics and query.overlap not in (None, 1))
        return sorted(moved, key=lambda query: (bool(query.candidate.ids), query.overlap or 0))

    @property
    def worst_queries(self) -> list[QueryResult]:
        """Those that fail a rule come first, even if the main metric misses their loss."""
        failing = {finding.query for finding in self.findings if finding.level == "fail"}
        metric = self.main_metric
        by_loss = sorted(self.regressions, key=lambda query: query.importance * query.deciding_delta(metric))
        regressed = {query.id: query for query in by_loss}
        scored = (query for query in self.queries if query.candidate.metrics)
        listed = regressed | {query.id: query for query in scored if query.id in failing}
        return sorted(listed.values(), key=lambda query: query.id not in failing)

    def _moved(self, direction: int) -> list[QueryResult]:
        metric = self.main_metric
        distances = [(direction * query.deciding_delta(metric), query) for query in self.queries]
        moved = [pair for pair in distances if pair[0] > TOLERANCE]
        return [query for _, query in sorted(moved, key=itemgetter(0), reverse=True)]
