"""All that was learned from engines and files about one plan. A verdict follows from these values alone."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Any, NamedTuple

from gate.corpus.file_corpus import CorpusEdit
from gate.judgments.exam import Exam
from gate.model.broken import Broken
from gate.model.evidence import Need
from gate.model.field_usage import FieldUsage
from gate.model.result import Finding, UnjudgedHits
from gate.model.search import Omission, Ranking
from gate.run.plan import Purpose, Unmeasured

if TYPE_CHECKING:
    from gate.scoring.estimates.draws import GradeDraws

Rankings = Mapping[str, Ranking]  # by query id


@dataclass(frozen=True)
class Searched:
    """What an engine showed of one side."""

    rankings: Rankings
    engine_version: str = ""  # as the engine reports it
    config_digest: str = ""  # of all that is under test but the corpus
    empty_fields: frozenset[str] = frozenset()  # searched, in the mapping, and with no value in any document
    omissions: tuple[Omission, ...] = ()
    warnings: tuple[Finding, ...] = ()
    unanswered: str = ""  # why it has no request for some of the queries
    approximate: tuple[str, ...] = ()  # the queries that search an approximate vector index
    field_usage: FieldUsage = field(default_factory=FieldUsage)
    visible_query_ids: tuple[str, ...] = ()  # in the order of `field_usage.clause_digests`

    def get_clause_digests(self, field_name: str) -> dict[str, str]:
        """Return, by query id, the digest of the clauses that read an absent field or a time field."""
        return dict(zip(self.visible_query_ids, self.field_usage.clause_digests.get(field_name, ()), strict=False))


class AgedCorpus(NamedTuple):
    """The candidate edits a clause that compares `field_name` with the clock, and `now` is far from `end_date`."""

    field_name: str
    end_date: datetime  # the midnight after the field's newest timestamp


@dataclass(frozen=True)
class Saved:
    """What a run file holds."""

    name: str
    rankings: Rankings
    reordered: int = 0  # rankings that the scores put in another order than the ranks


class Rebuild(NamedTuple):
    """The approximate searches on one further build of the indexes."""

    baseline: Rankings
    candidate: Rankings
    evidence: Mapping[Need[Any], Any] = {}  # that which a build can change


@dataclass(frozen=True)
class Measurement:
    exam: Exam
    candidate: Searched | Saved
    baseline: Searched | Broken | None = None
    baseline_run: Saved | None = None  # `baseline` then has only the rankings that the file cannot give in full
    no_baseline: str = ""  # why the files of a base that has no config do not run
    rebuilds: tuple[Rebuild, ...] = ()
    evidence: Mapping[Need[Any], Any] = field(default_factory=dict)
    unmeasured_fields: frozenset[str] = frozenset()  # empty on both sides, and read by an edited clause or for vectors
    aged_corpus: AgedCorpus | None = None
    corpus_edit: CorpusEdit | None = None
    unexplained_fields: tuple[str, ...] = ()  # migrated, with no known value in the documents that were removed
    uncompared_corpus: tuple[str, ...] = ()
    unjudged: UnjudgedHits | None = None
    estimates: Mapping[str, GradeDraws] = field(default_factory=dict)  # by query id
    purpose: Purpose = Purpose.OWN_EXAM
    # For a document id that a file spells another way, the spelling that the rankings and the exam use.
    spellings: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Measurements:
    exam: Exam  # the two exams are as they were written
    base_exam: Exam | Broken | None
    own: Measurement
    others: tuple[Measurement | Unmeasured, ...] = ()
    unmeasured_files: tuple[str, ...] = ()  # edited search files that the candidate's config no longer names
