"""All the I/O that a verdict needs."""

import re
from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

from gate.corpus.file_corpus import CorpusEdit
from gate.corpus.merged_corpus import MergedCorpus
from gate.engines import kind_of
from gate.errors import InputError
from gate.judgments.exam import Exam
from gate.judgments.runs import Run
from gate.model.broken import Broken, or_broken, usable
from gate.model.field_usage import FieldUsage
from gate.model.result import Finding
from gate.model.search import IndexSpec, Omission
from gate.policy.expect import Expect
from gate.policy.performance import TimedRun
from gate.run.absent_fields import find_unmeasured_fields
from gate.run.added_queries import exclude_rejected_queries
from gate.run.aged_corpus import find_aged_corpus
from gate.run.checks import check_existing_index
from gate.run.evidence import gather_evidence
from gate.run.gaps import find_gaps
from gate.run.measurement import Measurement, Measurements, Saved, Searched
from gate.run.plan import Plan, Plans, Purpose, SidePlan, Unmeasured
from gate.run.rebuilds import measure_rebuilds
from gate.run.spellings import with_ids_joined
from gate.run.unjudged import with_estimates
from gate.safe_text import quoted
from gate.searcher.searcher import Searcher


def start_engines(plans: Plans, searcher: Searcher) -> None:
    """Does not wait for them."""
    exams = (plan.exam for plan in (plans.own, *plans.others) if isinstance(plan, Plan))
    if any(isinstance(rule.need, TimedRun) for exam in exams for rule in exam.policy):
        searcher.prepare_for_timings()
    searcher.expect(plans.own.searches)


def measure_all(plans: Plans, searcher: Searcher) -> Measurements:
    plans = exclude_rejected_queries(plans, searcher)
    own = measure(plans.own, searcher)
    own = replace(own, aged_corpus=find_aged_corpus(plans, own, searcher, search_side))
    if isinstance(new := plans.own.candidate, SidePlan) and (name := new.side.index.existing):
        check_existing_index(own, name, searcher.index(new.side.index).documents_among)

    def other(plan: Plan | Unmeasured) -> Measurement | Unmeasured:
        if isinstance(plan, Unmeasured):
            return plan
        measured = or_broken(partial(measure, plan, searcher))
        return Unmeasured(plan.purpose, measured.reason) if isinstance(measured, Broken) else measured

    return Measurements(plans.exam, plans.base_exam, own, tuple(map(other, plans.others)), plans.unmeasured_files)


def measure(plan: Plan, searcher: Searcher) -> Measurement:
    """The candidate goes first, so a fault that both sides have is an error."""
    exam, new = plan.exam, plan.candidate
    candidate = _saved(new, exam) if isinstance(new, Run) else search_side(new, new.searches, searcher)
    saved = _saved(plan.baseline_run, exam) if plan.baseline_run else None
    measurement = Measurement(
        exam, candidate, None, saved, uncompared_corpus=plan.uncompared_corpus, purpose=plan.purpose
    )
    if isinstance(new, Run):
        return with_estimates(with_ids_joined(measurement, plan.corpora), plan.corpora)
    measurement = replace(measurement, unexplained_fields=_find_unexplained_fields(new, searcher))
    if isinstance(old := plan.baseline, SidePlan):
        whole = or_broken(lambda: _with_baseline(measurement, old, new, searcher))
        if not isinstance(whole, Broken):
            measurement = whole
        elif plan.baseline_is_optional:
            measurement = replace(measurement, no_baseline=whole.reason)
        else:
            measurement = replace(measurement, baseline=whole)
    else:
        measurement = replace(measurement, baseline=old, no_baseline=plan.no_baseline)
    working = usable(old) if isinstance(measurement.baseline, Searched) else None
    measurement = replace(measurement, evidence=gather_evidence(exam, working, new, searcher))
    measurement = with_ids_joined(measurement, plan.corpora)
    return measure_rebuilds(measurement, working, new, searcher, partial(with_estimates, corpora=plan.corpora))


def _saved(run: Run, exam: Exam) -> Saved:
    return Saved(run.name, *run.rankings(exam.queries.values(), exam.depth))


def _with_baseline(measurement: Measurement, old: SidePlan, new: SidePlan, searcher: Searcher) -> Measurement:
    if measurement.uncompared_corpus:
        _check_shared_corpus(old, new, searcher)
    saved, candidate = measurement.baseline_run, measurement.candidate
    assert isinstance(candidate, Searched)
    wanted: Collection[str] = old.searches
    if saved:
        gaps = find_gaps(measurement.exam, saved.rankings, candidate.rankings)
        wanted = gaps.missing | gaps.cut_off
    baseline = search_side(old, wanted, searcher)
    if saved:
        # The file may lack the engine's scores, and does not tell whether its vector index is still the base's.
        # It answers these queries all the same, so a base that cannot is no fault.
        helpful = {*wanted, *_with_min_score(measurement.exam), *baseline.approximate, *candidate.approximate}
        baseline = usable(or_broken(lambda: search_side(old, helpful, searcher))) or baseline
    find_absent = [partial(_lacking, plan.side.index, searcher=searcher) for plan in (old, new)]
    edited_fields = find_unmeasured_fields(baseline, candidate, *find_absent)
    # Any edit can change how a vector search weighs against the rest of the request.
    is_edited = baseline.config_digest != candidate.config_digest
    without_vectors = _vectors_among(new, baseline.empty_fields & candidate.empty_fields, searcher) if is_edited else ()
    return replace(
        measurement,
        baseline=baseline,
        unmeasured_fields=frozenset({*edited_fields, *without_vectors}),
        corpus_edit=_corpus_edit(old, new) if measurement.purpose is Purpose.OWN_EXAM else None,
    )


def _with_min_score(exam: Exam) -> list[str]:
    named = {rule.query for rule in exam.policy if isinstance(rule, Expect) and rule.min_score is not None}
    return [query.id for query in exam.queries.values() if not named.isdisjoint((query.id, query.file_id, query.text))]


def search_side(plan: SidePlan, wanted: Collection[str], searcher: Searcher) -> Searched:
    spec, searches = plan.side.index, list(plan.searches.values())
    rankings = searcher.rank({name: search for name, search in plan.searches.items() if name in wanted})

    def inspect() -> list[list[Any]]:
        index, visible = searcher.index(spec), [search for search in searches if not search.holdout]
        return [
            [list(omission) for omission in index.omissions(searches)],
            [[warning.rule, warning.message] for warning in index.warnings(visible)],
            [at for at, search in enumerate(searches) if index.is_approximate(search)],
            list(index.describe_field_usage(visible)),
        ]

    question = ["inspect", *(part for search in searches for part in (search.request, search.origin))]
    question.append(bytes(search.holdout for search in searches))
    omissions, warnings, approximate, usage_values = searcher.remembered(spec, question, inspect)
    field_usage = FieldUsage(*usage_values)
    version, names = searcher.version(spec), list(plan.searches)
    return Searched(
        rankings,
        version,
        plan.side.search_config,
        frozenset(field_usage.empty_fields),
        tuple(Omission(*omission) for omission in omissions),
        (*(Finding.warning(*warning) for warning in warnings), *_engine_warnings(spec, version)),
        plan.unanswered,
        tuple(names[at] for at in approximate),
        field_usage,
        tuple(name for name, search in plan.searches.items() if not search.holdout),
    )


def _engine_warnings(spec: IndexSpec, version: str) -> Iterable[Finding]:
    wanted = re.split("[.-]", spec.engine.version)
    if re.split("[.-]", version)[: len(wanted)] != wanted:
        yield Finding.warning("engine_version", f"The config names {spec.engine}, and the engine is version {version}.")
    if spec.existing or spec.engine.shards > 1:
        message = "On an existing index or on several shards, equal scores may come in another order from run to run."
        yield Finding.warning("unordered_ties", message)


def _corpus_edit(old: SidePlan, new: SidePlan) -> CorpusEdit | None:
    before, after = old.side.corpus, new.side.corpus
    if before and after and (before.digest != after.digest or after.is_reordered):
        return after.edit_since(before)
    return None


def _searched_fields(plan: SidePlan) -> set[str]:
    fields_of = kind_of(plan.side.index.engine).searched_fields
    return {field for search in plan.searches.values() if not search.holdout for field in fields_of(search.request)}


def _lacking(spec: IndexSpec, fields: Collection[str], searcher: Searcher) -> set[str]:
    """Those of the fields that no document has, whether the mapping names them or not."""
    if not fields:
        return set()
    shares = searcher.remembered(spec, ["coverage", *sorted(fields)], lambda: searcher.index(spec).coverage(fields))
    return {field for field, share in shares.items() if not share}


def _vectors_among(plan: SidePlan, fields: Collection[str], searcher: Searcher) -> list[str]:
    spec, question = plan.side.index, ["vectors", *sorted(fields)]
    if not fields:
        return []
    return searcher.remembered(spec, question, lambda: sorted(searcher.index(spec).vector_fields(fields)))


def _check_shared_corpus(old: SidePlan, new: SidePlan, searcher: Searcher) -> None:
    """A field that the pull request renames in a shared corpus would cripple the baseline."""
    if lacking := _lacking(old.side.index, _searched_fields(old) - _searched_fields(new), searcher):
        raise InputError(
            f"It searches the field {quoted(min(lacking))}, which no document of the corpus has. "
            "git does not track that corpus, so both sides load it. Keep the field in it until this has merged."
        )


def _find_unexplained_fields(plan: SidePlan, searcher: Searcher) -> tuple[str, ...]:
    """Return the fields that have no known value in the documents that the pull request removes from the corpus."""
    spec = plan.side.index
    if not isinstance(corpus := spec.corpus, MergedCorpus) or not corpus.candidate.edit_since(corpus.base).removed:
        return ()
    return tuple(searcher.remembered(spec, ["unexplained fields"], lambda: sorted(corpus.migration.unexplained_fields)))
