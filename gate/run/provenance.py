"""The record of a decision: exactly what was compared, and how to go back."""

from dataclasses import replace

from gate.judgments.exam import Exam
from gate.judgments.runs import Run
from gate.model.broken import usable
from gate.model.result import Fingerprints, Provenance, Rollback
from gate.model.search import fingerprint
from gate.run.measurement import Measurement, Searched
from gate.sides.change import Change
from gate.sides.side import Side


def provenance_of_change(change: Change, measurement: Measurement | None = None) -> Provenance:
    old_side = usable(change.baseline)

    def engine_of(side: Side, measured: object) -> str:
        engine = side.index.engine
        return str(replace(engine, version=measured.engine_version) if isinstance(measured, Searched) else engine)

    baseline = _fingerprints(old_side) if old_side else None
    if change.saved_run:
        baseline = Fingerprints(run=change.saved_run.digest)
    candidate = _fingerprints(change.candidate)
    # With a first config, restoring a moved file would delete the path that the config names.
    has_moved_file = change.adds_the_gate and any(name != file.name for name, file in (change.base_files or {}).items())
    can_roll_back = change.base_commit and old_side and change.changed_files and not has_moved_file
    return Provenance(
        experiment_id=_experiment_id(baseline, candidate, change.exam, usable(change.base_exam)),
        config=change.config,
        base_commit=change.base_commit,
        candidate_commit=change.head_commit,
        baseline_engine=engine_of(old_side, measurement and measurement.baseline)
        if old_side and not change.saved_run
        else None,
        candidate_engine=engine_of(change.candidate, measurement and measurement.candidate),
        baseline=baseline,
        candidate=candidate,
        judgments=change.exam.judgments_digest,
        changed_files=change.changed_files,
        rollback=Rollback(commit=change.base_commit, files=change.changed_files) if can_roll_back else None,
        author_may_accept=change.author_may_accept,
    )


def provenance_of_runs(baseline_run: Run, candidate_run: Run, exam: Exam) -> Provenance:
    baseline, candidate = Fingerprints(run=baseline_run.digest), Fingerprints(run=candidate_run.digest)
    return Provenance(
        experiment_id=_experiment_id(baseline, candidate, exam),
        baseline=baseline,
        candidate=candidate,
        judgments=exam.judgments_digest,
    )


def _fingerprints(side: Side) -> Fingerprints:
    return Fingerprints(
        corpus=side.index.corpus.digest if side.index.corpus else None,
        index=replace(side.index, corpus=None).key,
        query=fingerprint([side.template.digest, side.handler or ""]),
    )


def _experiment_id(baseline: Fingerprints | None, candidate: Fingerprints, *exams: Exam | None) -> str:
    """The same for the same inputs, on any machine and in any commit."""
    graders = (
        repr((exam.judgments_digest, exam.metrics, exam.scale, exam.now, exam.unjudged, exam.policy))
        for exam in exams
        if exam
    )
    return fingerprint([repr(baseline), repr(candidate), *graders])[:16]
