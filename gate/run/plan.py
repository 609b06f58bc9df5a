"""What must be measured for a verdict. A plan holds every search, so equal plans give equal rankings."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import partial

from gate.corpus.file_corpus import FileCorpus
from gate.corpus.merged_corpus import select_base_documents
from gate.errors import InputError
from gate.judgments.exam import Exam
from gate.judgments.runs import Run
from gate.model.broken import Broken, or_broken, usable
from gate.model.query import Query
from gate.model.search import Search
from gate.policy.parity import SecondEngine
from gate.sides.change import Change
from gate.sides.moved_files import find_unmeasured_files
from gate.sides.side import Searches, Side
from gate.sides.templates.template import read_params


class Purpose(Enum):
    OWN_EXAM = auto()
    # A pull request cannot grade itself, so one that edits either of these must pass with the base's too.
    BASE_EXAM = auto()
    BASE_CORPUS = auto()


@dataclass(frozen=True)
class SidePlan:
    side: Side = field(compare=False)
    searches: Searches  # without the other exam's queries, if the side has no request for those
    second_engines: Mapping[SecondEngine, Searches]
    unanswered: str = field(default="", compare=False)  # why it has none


@dataclass(frozen=True)
class Plan:
    purpose: Purpose
    exam: Exam
    candidate: SidePlan | Run
    baseline: SidePlan | Broken | None = None
    baseline_run: Run | None = None  # the baseline's searches then only give what the file cannot
    uncompared_corpus: tuple[str, ...] = ()
    corpora: tuple[FileCorpus | Broken, ...] = ()  # for the text of unjudged hits: the base's first
    baseline_is_optional: bool = False
    no_baseline: str = ""  # why an optional one could not be read
    added_query_ids: frozenset[str] = frozenset()  # the base does not have these queries, so it may reject them

    @property
    def searches(self) -> list[Search]:
        """Those that are certain to be needed."""
        sides = [self.candidate, None if self.baseline_run else self.baseline]
        return [search for side in sides if isinstance(side, SidePlan) for search in side.searches.values()]


@dataclass(frozen=True)
class Unmeasured:
    """The candidate cannot be run with the base's exam or corpus."""

    purpose: Purpose
    reason: str


@dataclass(frozen=True)
class Plans:
    exam: Exam  # the two exams are as they were written
    base_exam: Exam | Broken | None
    own: Plan
    others: tuple[Plan | Unmeasured, ...] = ()
    unmeasured_files: tuple[str, ...] = ()  # edited search files that the candidate's config no longer names

    @property
    def sides_are_equal(self) -> bool:
        own = self.own
        # A new export is measured, so that the report can say that its order was not used.
        is_reordered = isinstance(new := own.candidate, SidePlan) and new.side.corpus and new.side.corpus.is_reordered
        return (
            not is_reordered
            and not self.unmeasured_files
            and self.exam == self.base_exam
            and own.baseline == own.candidate
            and own.baseline_run is None
        )


def plan_change(change: Change) -> Plans:
    exam, base_exam = change.exam, usable(change.base_exam)
    edits_exam = base_exam is not None and base_exam != exam
    own = _plan(Purpose.OWN_EXAM, change, _informed(exam, base_exam, change) if base_exam and edits_exam else exam)
    others: list[Plan | Unmeasured] = []
    if base_exam and edits_exam:
        theirs = _informed(base_exam.with_facts_of(exam), exam, change)
        planned = or_broken(lambda: _plan(Purpose.BASE_EXAM, change, theirs))
        others.append(Unmeasured(Purpose.BASE_EXAM, planned.reason) if isinstance(planned, Broken) else planned)
    strictest = others[0] if others and isinstance(others[0], Plan) else own
    if on_base_corpus := _on_base_corpus(strictest):
        others.append(on_base_corpus)
    return Plans(exam, change.base_exam, own, tuple(others), find_unmeasured_files(change))


def plan_runs(exam: Exam, baseline: Run, candidate: Run, corpus: FileCorpus | Broken | None) -> Plans:
    """A query that only the files have counts as unjudged."""
    for run in (baseline, candidate):
        others = {name: Query(name, name) for name in run.ids_besides(exam.queries.values())}
        exam = replace(exam, queries=exam.queries | others)
    corpora = (corpus,) if corpus else ()
    return Plans(exam, exam, Plan(Purpose.OWN_EXAM, exam, candidate, baseline_run=baseline, corpora=corpora))


def _informed(exam: Exam, other: Exam, change: Change) -> Exam:
    sides = filter(None, (usable(change.baseline), change.candidate))
    return exam.informed_by(other, {name for side in sides for name in read_params(side.config.query, side.folder)})


def _plan(purpose: Purpose, change: Change, exam: Exam) -> Plan:
    old_index, new_index = change.indexes(exam)
    candidate = _plan_side(replace(change.candidate, index=new_index), exam, change.exam, needs_second_engines=True)
    baseline: SidePlan | Broken | None
    if isinstance(change.baseline, Side):
        side = replace(change.baseline, index=old_index or change.baseline.index)
        baseline = or_broken(lambda: _plan_side(side, exam, usable(change.base_exam), needs_second_engines=False))
    else:
        baseline = change.baseline
    plan = Plan(purpose, exam, candidate, baseline, change.saved_run, change.uncompared_corpus, change.corpora)
    return replace(
        plan,
        baseline_is_optional=change.adds_the_gate,
        no_baseline=change.no_baseline,
        added_query_ids=_find_added_query_ids(change, exam),
    )


def _find_added_query_ids(change: Change, exam: Exam) -> frozenset[str]:
    """Return the queries of `exam` that the pull request adds or rewords."""
    if change.adds_the_gate:
        return frozenset(exam.queries)
    base_exam = usable(change.base_exam) or exam
    base_texts = {query.id: query.text for query in base_exam.queries.values()}
    return frozenset(query.id for query in exam.queries.values() if base_texts.get(query.id) != query.text)


def _plan_side(side: Side, exam: Exam, own_exam: Exam | None, *, needs_second_engines: bool) -> SidePlan:
    """The baseline's second engine only serves to excuse an old fault, so its lack is no fault."""
    unanswered = ""
    try:
        searches = side.searches(exam)
    except InputError as error:
        own = {(query.id, query.text) for query in own_exam.queries.values()} if own_exam else set()
        shared = exam.only(lambda query: (query.id, query.text) in own)
        if len(shared.queries) in (0, len(exam.queries)):
            raise
        exam, searches, unanswered = shared, side.searches(shared), str(error)

    def searches_on(engine: SecondEngine) -> Searches:
        return side.on_second_engine(engine).searches(exam)

    second_engines = {}
    for rule in exam.policy:
        if isinstance(need := rule.need, SecondEngine):
            found = searches_on(need) if needs_second_engines else or_broken(partial(searches_on, need))
            if not isinstance(found, Broken):
                second_engines[need] = found
    return SidePlan(side, searches, second_engines, unanswered)


def _on_base_corpus(plan: Plan) -> Plan | None:
    """Plan the new config on the base's set of documents, since another sample could hide a loss.

    The documents have the pull request's values, which the new config may need.
    """
    baseline, candidate = plan.baseline, plan.candidate
    if not (isinstance(baseline, SidePlan) and isinstance(candidate, SidePlan)):
        return None
    old, new = baseline.side.index, candidate.side.index
    index = replace(new, corpus=old.corpus)
    if old.corpus is None or new.corpus is None or index == new:
        return None
    searches = {name: replace(search, index=index) for name, search in candidate.searches.items()}
    if all(baseline.searches.get(name, search) == search for name, search in searches.items()):
        return None
    old_corpus, new_corpus = baseline.side.corpus, candidate.side.corpus
    assert old_corpus and new_corpus
    documents = usable(or_broken(partial(select_base_documents, old_corpus, new_corpus)))
    if documents is None or documents is new_corpus:  # `plan` reports an unreadable corpus
        return None
    index = replace(new, corpus=documents)
    searches = {name: replace(search, index=index) for name, search in searches.items()}
    side = replace(candidate.side, index=index, corpus=old_corpus)
    exam = replace(plan.exam, policy=tuple(rule for rule in plan.exam.policy if rule.need is None))
    return replace(plan, purpose=Purpose.BASE_CORPUS, exam=exam, candidate=SidePlan(side, searches, {}))
