"""Estimates for a measurement's unjudged hits, where the judgments call for them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain

from gate.corpus.file_corpus import FileCorpus
from gate.errors import InputError
from gate.model.broken import Broken, or_broken
from gate.model.query import DocumentText
from gate.policy.rerank import FirstPass
from gate.run.gaps import Paired, pair_rankings
from gate.run.measurement import Measurement
from gate.scoring.pool import cannot_estimate, treatment, unrelated_grade

_LEAST_SHARE_WITH_TEXT = 0.5


def with_estimates(measurement: Measurement, corpora: Sequence[FileCorpus | Broken]) -> Measurement:
    """A document's text comes from the first corpus that has it."""
    exam, paired = measurement.exam, pair_rankings(measurement)
    if not any(_unjudged_hits(measurement, paired)):
        return measurement
    baseline = {name: ranking.ids for name, ranking in paired.baseline.items()}
    unrelated = unrelated_grade(exam.queries.values(), exam.scale)
    chosen = treatment(exam.unjudged, exam.queries.values(), baseline, unrelated)
    if chosen.treated_as == "irrelevant":
        return replace(measurement, unjudged=chosen)
    if not corpora:
        return replace(measurement, unjudged=cannot_estimate("the config names no corpus to read their text from"))
    from gate.scoring.estimates.estimator import Estimator

    estimator, unjudged = Estimator(exam.queries.values(), unrelated), dict(_unjudged_hits(measurement, paired))
    texts = or_broken(lambda: _texts(estimator.documents_needed(unjudged), corpora))
    if isinstance(texts, Broken):
        return replace(measurement, unjudged=cannot_estimate(f"the corpus cannot be read. {texts.reason.rstrip('.')}"))
    if estimator.share_with_text(texts) < _LEAST_SHARE_WITH_TEXT:
        return replace(measurement, unjudged=cannot_estimate("the corpus has no text for most judged documents"))
    rankings = {name: (ids, paired.candidate[name].ids) for name, ids in baseline.items()}
    if not (estimates := estimator.draw(unjudged, texts, rankings)):
        return replace(measurement, unjudged=cannot_estimate("the corpus lacks the text to estimate them from"))
    without_text = sum(map(len, unjudged.values())) - sum(len(drawn.documents) for drawn in estimates.values())
    return replace(measurement, unjudged=chosen.model_copy(update={"without_text": without_text}), estimates=estimates)


def _unjudged_hits(measurement: Measurement, paired: Paired) -> Iterator[tuple[str, set[str]]]:
    """Yield each query's id with its unjudged hits and its model-labelled hits that moved, if its rankings differ."""
    others = [rankings for rebuild in measurement.rebuilds for rankings in (rebuild.baseline, rebuild.candidate)]
    for evidence in (measurement.evidence, *(rebuild.evidence for rebuild in measurement.rebuilds)):
        if first_pass := evidence.get(FirstPass()):
            others += (first_pass.candidate, first_pass.baseline or {})
    for name, old in paired.baseline.items():
        query = measurement.exam.queries[name]
        rankings = {old.ids, *(side[name].ids for side in (paired.candidate, *others) if name in side)}
        if not query.grades or len(rankings) == 1:
            continue
        hits = set[str]().union(*rankings).difference(query.grades)
        if query.model_labelled:
            unmoved_hits = set.intersection(*(set(enumerate(ranking)) for ranking in rankings))
            hits |= query.model_labelled.intersection(chain(*rankings)) - {document for _, document in unmoved_hits}
        if hits:
            yield name, hits


def _texts(ids: set[str], corpora: Sequence[FileCorpus | Broken]) -> Mapping[str, DocumentText]:
    texts: dict[str, DocumentText] = {}
    for corpus in corpora:
        if isinstance(corpus, Broken):
            raise InputError(corpus.reason)
        found = corpus.texts(ids - texts.keys())
        texts |= {name: text for name, text in found.items() if text.whole}
    return texts
