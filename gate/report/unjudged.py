"""Sentences and tables about hits that have no grade. All of it is plain text."""

from gate.model.result import Result
from gate.model.words import counted
from gate.report.locations import Locations

HITS_LISTED = 10


def lead(result: Result, where: Locations) -> str:
    """What a reader must know before the failures. Empty for most results."""
    only_unjudged = result.unjudged and result.unjudged.explain_the_fall
    if result.verdict == "fail" and only_unjudged and not awaits_a_reviewer(result):
        return (
            "The fall comes only from hits that no one has judged, which count as irrelevant here. They may be good: "
            f"grade them with rankgate judge, or fill in {where.to_judge} and add it to the judgments."
        )
    return ""


def treatment(result: Result) -> str:
    """Where the grades that decided came from, if not all from people."""
    return " ".join(filter(None, [by_a_model(result), _of_unjudged_hits(result)]))


def by_a_model(result: Result) -> str:
    share = result.model_labelled
    percent = "Under 1%" if share < 0.01 else "Over 99%" if 0.99 < share < 1 else f"{share:.0%}"
    return f"{percent} of the grades are model-labelled." if share else ""


def _of_unjudged_hits(result: Result) -> str:
    if result.unjudged is None:
        return ""
    if result.estimate:
        sentences = (
            f"The rules used estimated grades for {counted(result.estimate.hits, 'unjudged hit')}, since "
            f"{result.unjudged.reason}. All other scores count those hits as irrelevant."
        )
        if left := result.unjudged.without_text:
            sentences += f" So do the rules for {counted(left, 'more hit')}, for lack of text in the corpus."
        return sentences
    return f"Unjudged hits count as irrelevant, since {result.unjudged.reason}."


def decisive_rows(result: Result) -> list[list[str]]:
    """A query's text, a document's id and its title, for the hits that are most likely to settle an open verdict."""
    asks = any(finding.rule == "needs_judgments" for finding in result.findings)
    if not asks or awaits_a_reviewer(result):
        return []
    texts = {query.id: query.text for query in result.queries}
    return [
        [texts.get(hit.query, hit.query), hit.document, result.titles.get(hit.document, "")]
        for hit in result.decisive_hits[:HITS_LISTED]
    ]


def added_rows(result: Result) -> list[list[str]]:
    """As `decisive_rows`, with the grade. The highest come first, since they do most for the candidate."""
    texts = {query.id: query.text for query in result.queries}
    return [
        [
            texts.get(added.query, added.query),
            added.document,
            result.titles.get(added.document, ""),
            f"{added.grade:g} (model-labelled)" if added.model_labelled else f"{added.grade:g}",
        ]
        for added in sorted(result.added_grades, key=lambda added: -added.grade)
    ]


def awaits_a_reviewer(result: Result) -> bool:
    """Whether it passes with the grades that it adds, and only with them."""
    return bool(result.added_grades) and {found.exam for found in result.findings if found.level == "fail"} == {"base"}


def describe_review_step(result: Result) -> str:
    """Return what follows the grading that an open verdict asks for. Empty for any other result."""
    if result.verdict != "fail" or not result.is_open or awaits_a_reviewer(result):
        return ""
    return "A pull request cannot grade itself, so the grades that it adds also need a reviewer's acceptance."


def request_to_vouch(result: Result) -> str:
    hidden = result.added_holdout_grades
    request = (
        f"It passes with the {counted(len(result.added_grades) + hidden, 'grade')} that it adds, and a pull request "
        "cannot grade itself. If these grades are right, one acceptance vouches for them."
    )
    if hidden:
        request += f" The list leaves out {counted(hidden, 'grade')} for holdouts: check the judgments' diff too."
    return request
