"""Adjusts the text model's draws for what text cannot show: shifted groups, and errors in a model's grades."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from gate.model.query import DocumentText
from gate.scoring.estimates.draws import GradeDraws, UnsupportedTrait
from gate.scoring.estimates.group_effect import MODEL_ERROR_RATE, Evidence, GroupEffect
from gate.scoring.estimates.model import compute_seed, sample_uniform
from gate.scoring.estimates.shift import RankedQuery, ShiftedGroup, find_shifted_groups
from gate.scoring.estimates.terms import Floats, Integers

_MAX_EVIDENCE_QUERY_COUNT = 200

# Takes a query id and document ids. Returns the text model's probabilities, by document and level.
type PredictLevels = Callable[[str, Sequence[str]], Floats]
type FindLevels = Callable[[Sequence[float]], Integers]


def apply_model_labels(draws: GradeDraws, ranked: RankedQuery, find_levels: FindLevels) -> GradeDraws:
    """Give each model-labelled hit its label in all draws but a share of MODEL_ERROR_RATE."""
    query = ranked.query
    if not (rows := [row for row, document in enumerate(draws.documents) if document in query.model_labelled]):
        return draws
    documents = [draws.documents[row] for row in rows]
    labels = find_levels([query.grades[document] for document in documents])
    is_error = _sample_by_hit("label", query.id, documents, len(draws)) < MODEL_ERROR_RATE
    levels = draws.levels.copy()
    levels[rows] = np.where(is_error, levels[rows], labels[:, None])
    return replace(draws, levels=levels)


def apply_group_effects(
    estimates: Mapping[str, GradeDraws],
    queries: Sequence[RankedQuery],
    documents: Mapping[str, DocumentText],
    predict_levels: PredictLevels,
    find_levels: FindLevels,
) -> dict[str, GradeDraws]:
    """Return `estimates`, by query id, with each shifted group's effect applied to the draws of its hits."""
    adjusted = dict(estimates)
    if not (groups := find_shifted_groups(queries, documents)):
        return adjusted
    level_count = len(next(iter(estimates.values())).grades)
    for group, members in zip(groups, _assign_hits(groups, estimates, queries, documents), strict=True):
        evidence = _collect_evidence(group, members, level_count, predict_levels, find_levels)
        effect = GroupEffect(evidence)
        judged_count = sum(ranked.is_judged(document) for ranked, member_ids in members for document in member_ids)
        trait = UnsupportedTrait(group.trait.description, group.population, judged_count)
        for ranked, member_ids in members:
            if (draws := adjusted.get(ranked.query.id)) is None:
                continue
            rows = [row for row, document in enumerate(draws.documents) if document in member_ids]
            estimated_ids = [draws.documents[row] for row in rows]
            uniform_samples = _sample_by_hit("group", ranked.query.id, estimated_ids, len(draws))
            levels = draws.levels.copy()
            levels[rows] = effect.apply(levels[rows], uniform_samples, is_reversed=group.population == "removed")
            unsupported = dict.fromkeys(estimated_ids, trait) if effect.is_uncertain else {}
            adjusted[ranked.query.id] = replace(draws, levels=levels, unsupported={**draws.unsupported, **unsupported})
    return adjusted


type _Members = list[tuple[RankedQuery, list[str]]]


def _assign_hits(
    groups: Sequence[ShiftedGroup],
    estimates: Mapping[str, GradeDraws],
    queries: Sequence[RankedQuery],
    documents: Mapping[str, DocumentText],
) -> list[_Members]:
    """Return each group's estimated and graded documents, by query."""
    members: list[_Members] = [[] for _ in groups]
    for ranked in queries:
        estimated_ids = estimates[ranked.query.id].documents if ranked.query.id in estimates else ()
        ids_by_group = defaultdict[int, list[str]](list)
        for document in sorted({*estimated_ids, *ranked.query.grades} & documents.keys()):
            hit = ranked.build_hit(document)
            index = next((index for index, group in enumerate(groups) if group.trait.matches(hit)), None)
            if index is not None:
                ids_by_group[index].append(document)
        for index, member_ids in ids_by_group.items():
            members[index].append((ranked, member_ids))
    return members


def _collect_evidence(
    group: ShiftedGroup, members: _Members, level_count: int, predict_levels: PredictLevels, find_levels: FindLevels
) -> Evidence:
    graded = [(ranked, [one for one in ids if one in ranked.query.grades]) for ranked, ids in members]
    graded = [(ranked, ids) for ranked, ids in graded if ids]
    graded.sort(key=lambda member: -max(group.get_evidence_weight(member[0], one) for one in member[1]))
    del graded[_MAX_EVIDENCE_QUERY_COUNT:]
    pairs = [(ranked, document) for ranked, ids in graded for document in ids]
    return Evidence(
        np.concatenate([np.empty((0, level_count)), *(predict_levels(ranked.query.id, ids) for ranked, ids in graded)]),
        find_levels([ranked.query.grades[document] for ranked, document in pairs]),
        np.array([group.get_evidence_weight(ranked, document) for ranked, document in pairs]),
        np.array([document in ranked.query.model_labelled for ranked, document in pairs], bool),
    )


def _sample_by_hit(purpose: str, query_id: str, documents: Sequence[str], draw_count: int) -> Floats:
    """Return uniform samples by document and draw, which are independent of those for another `purpose`."""
    seeds = np.array([compute_seed(query_id, document, purpose) for document in documents], np.uint64)
    return sample_uniform(seeds, draw_count)
