"""The one path to a verdict: plan, measure, decide. Both entry points run their jobs through it."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from gate.config.rankgate_yml import Config, Display, DocumentsConfig
from gate.corpus.file_corpus import FileCorpus, titles_in
from gate.corpus.loose import read_loose_corpus
from gate.errors import catching
from gate.judgments.exam import read_loose_exam
from gate.judgments.runs import Run
from gate.model.broken import or_broken, usable
from gate.model.result import Finding, Provenance, Result
from gate.repo.files import loose_file
from gate.repo.git import Repository
from gate.report.files import compile_templates
from gate.run.checks import check_exam
from gate.run.decide import decide
from gate.run.documents import with_documents
from gate.run.measure import measure_all, start_engines
from gate.run.measurement import Measurement, Measurements, Searched
from gate.run.notices import UNTESTED_CHANGE, corpus_not_compared
from gate.run.plan import Plans, plan_change, plan_runs
from gate.run.provenance import provenance_of_change, provenance_of_runs
from gate.run.result import build_result, with_titles
from gate.run.warm import warm_cache
from gate.runtimes import Identify, Runtime, choose_runtime
from gate.searcher.answers import Answers
from gate.searcher.cache_folder import refuse_planted_cache
from gate.searcher.searcher import Searcher
from gate.searcher.store import Store
from gate.sides.change import Change
from gate.sides.reading import read_change
from gate.system.folders import default_cache_folder
from gate.system.progress import Progress

_LEAST_FIX_SECONDS = 30


def run_gate(
    change: Change, searcher: Searcher, *, force: bool = False, tries_edits: bool = True, is_ci: bool = False
) -> Result:
    started = time.monotonic()
    plans = plan_change(change)
    if plans.sides_are_equal and not force:
        return _unchanged(change)
    measurements, notices = _measured(plans, searcher, change.candidate.corpus)
    result = _verdict(measurements, notices, partial(provenance_of_change, change))
    change.candidate.folder.tree.verify_reads()
    from gate.explain import explained
    from gate.explain.vectors import with_vector_recall

    budget = max(time.monotonic() - started, _LEAST_FIX_SECONDS) if change.fix_seconds is None else change.fix_seconds
    sides = (measurements.own.baseline, measurements.own.candidate)
    approximate = {name for side in sides if isinstance(side, Searched) for name in side.approximate}
    result = with_vector_recall(result, plans.own, approximate, searcher)
    result = explained(result, change, plans.own, searcher, budget if tries_edits else 0, is_ci=is_ci)
    return _with_hits_shown(result, change.corpora, change.display)


def compare_runs(
    baseline_path: Path, candidate_path: Path, config: Path | None, judgments: Path | None, queries: Path | None
) -> Result:
    exam = read_loose_exam(config, judgments, queries)
    baseline, candidate = Run(loose_file(baseline_path)), Run(loose_file(candidate_path))
    # Only estimates and titles need it, so the report says if it cannot be read.
    corpus = or_broken(lambda: read_loose_corpus(config, default_cache_folder())) if config else None
    # With no search in the plan, no engine starts.
    with Searcher(choose_runtime(None), Progress()) as searcher:
        measurements, checks = _measured(plan_runs(exam, baseline, candidate, corpus), searcher, None)
    provenance = provenance_of_runs(baseline, candidate, exam)
    del baseline, candidate  # they hold the hits past the cut-off too
    result = _verdict(measurements, checks, lambda _: provenance)
    if config and isinstance(corpus, FileCorpus):
        return _with_hits_shown(result, [corpus], Config(loose_file(config)).part(DocumentsConfig).display())
    return result


def _with_hits_shown(result: Result, corpora: Sequence[FileCorpus], display: Display) -> Result:
    return with_documents(with_titles(result, partial(titles_in, corpora)), corpora, display)


def _measured(plans: Plans, searcher: Searcher, corpus: FileCorpus | None) -> tuple[Measurements, list[Finding]]:
    with searcher.keeping_scan(corpus):
        start_engines(plans, searcher)  # they start while the inputs are checked
        checks = check_exam(plans.own.exam, corpus)
    if plans.own.searches:
        _load_later_steps()
    return measure_all(plans, searcher), checks


def _verdict(
    measurements: Measurements, checks: list[Finding], provenance: Callable[[Measurement], Provenance]
) -> Result:
    return build_result(measurements, decide(measurements), checks, provenance(measurements.own))


def _load_later_steps() -> None:
    """While the engine starts. At import, an unrelated pull request would have to wait for it."""
    import_module("gate.explain")
    compile_templates()


def _unchanged(change: Change) -> Result:
    baseline, uncompared = usable(change.baseline), change.uncompared_corpus
    is_edited = baseline and baseline.search_config != change.candidate.search_config
    return Result(
        verdict="pass",
        findings=[UNTESTED_CHANGE] if is_edited else [],
        # A note, since a finding would put a comment on every pull request.
        checks=[corpus_not_compared(uncompared)] if uncompared else [],
        provenance=provenance_of_change(change),
    )


class Cache(NamedTuple):
    folder: Path
    identify: Identify


def open_searcher(repository: Repository, runtime: Runtime, progress: Progress, cache: Cache | None) -> Searcher:
    if cache is None:
        return Searcher(runtime, progress)
    refuse_planted_cache(cache.folder, repository)
    return Searcher(runtime, progress, Answers(Store(cache.folder), cache.identify))


def run_job(
    repository: Repository,
    config: Path,
    base_commit: str | None,
    runtime: Runtime,
    progress: Progress,
    *,
    force: bool = False,
    baseline_run: Path | None = None,
    cache: Cache | None = None,
    warms_cache: bool = False,
    on_cache_change: Callable[[], None] | None = None,
    is_ci: bool = False,
) -> Result:
    """With `force` or `warms_cache`, the cache is left with what later changes need of the working tree.

    With `is_ci`, the result quotes only committed content.
    """
    change: Change | None = None

    def redact(result: Result) -> Result:
        if not is_ci or not (result.measured or result.error or result.findings):
            return result
        from gate.explain.redaction import redact_uncommitted_values

        return result_of(lambda: redact_uncommitted_values(result, repository, change))

    def read(base: str | None = None, saved: Path | None = None) -> Change:
        return read_change(repository, config, base, saved, cache.folder if cache else None)

    def job() -> Result:
        nonlocal change
        searcher = open_searcher(repository, runtime, progress, cache)
        try:
            with searcher:
                change = gated_change = read(base_commit, baseline_run)
                result = run_gate(change, searcher, force=force, is_ci=is_ci)
                if cache and (force or warms_cache):
                    # The verdict stands without it.
                    catching(
                        lambda: warm_cache(read() if base_commit else gated_change, searcher),
                        lambda reason: progress.say(
                            f"The cache was not filled. {redact(Result.of_error(reason)).error}"
                        ),
                    )
                return result
        finally:
            if on_cache_change and searcher.has_changed_cache:
                on_cache_change()

    return redact(result_of(job))


def result_of(measure: Callable[[], Result]) -> Result:
    """Whatever stops the measurement becomes an error result, so that no crash reads as a verdict."""
    return catching(measure, Result.of_error)
