"""Sentences and figures that every rendering shares. All of it is plain text."""

from heapq import nlargest
from itertools import groupby
from math import inf
from os.path import commonprefix

from gate.model.result import TOLERANCE, FallenDocument, Finding, Level, Means, Performance, QueryResult, Result, Rise
from gate.model.words import counted
from gate.report.headline import headline as headline
from gate.report.traffic import describe_traffic
from gate.safe_text import quoted

UNDER_THE_BASE = "with the base branch's judgments and policy"
_RULES_NAMED = 25
_RISES_NAMED = 3


def overview(result: Result) -> str:
    """The main metric's mean, unless a failure states it, and the gains that a failure's headline leaves out."""
    failures = [finding for finding in result.findings if finding.level == "fail"]
    # A failure that estimates decided gives only the estimated drop.
    is_stated = not result.estimate and any(
        not found.exam and found.message.startswith(f"Mean {result.main_metric} fell") for found in failures
    )
    better = len(result.improvements) if failures and not result.is_open else 0
    gains = (
        f"{counted(better, 'query', 'queries')} {'probably ' if result.estimate else ''}got better." if better else ""
    )
    return " ".join(filter(None, ["" if is_stated else _mean(result), gains, describe_traffic(result)]))


def _mean(result: Result) -> str:
    metric = result.main_metric
    means = result.metrics.get(metric)
    if means is None:
        return ""
    if means.baseline is None:
        return f"Mean {metric} is {means.candidate:.3f}."
    measured = ""
    if result.estimate:
        measured = (
            f" With unjudged hits counted as irrelevant, it goes from {means.baseline:.3f} to {means.candidate:.3f}."
        )
    if average := result.build_average:
        amount = f"{'an estimated ' if result.estimate else ''}{delta(average.change, 3)} ± {average.margin:.3f}"
        builds = f"on average over {average.builds} builds of the vector index"
        return f"Mean {metric} changes by {amount}, {builds}.{measured}"
    if result.estimate and result.is_open:
        low, high = (delta(end, 3) for end in result.estimate.interval)
        return f"Mean {metric} changes by an estimated {low} to {high}.{measured}"
    if result.estimate:
        return f"Mean {metric} changes by an estimated {delta(result.estimate.change, 3)}.{measured}"
    if round(means.baseline, 3) == round(means.candidate, 3):
        return f"Mean {metric} stays at {means.candidate:.3f}."
    verb = "rose" if means.candidate > means.baseline else "fell"
    return f"Mean {metric} {verb} from {means.baseline:.3f} to {means.candidate:.3f}."


def delta(change: float | None, digits: int = 4) -> str:
    """A change too small to show has no sign."""
    if change is None:
        return "-"
    if abs(change) <= TOLERANCE:
        return "0"
    return f"{change:+.{digits}f}" if round(change, digits) else f"{0:.{digits}f}"


def mean_cells(means: Means) -> list[str]:
    """Baseline, candidate and change."""
    if means.baseline is None:
        return ["-", f"{means.candidate:.4f}", "-"]
    return [f"{means.baseline:.4f}", f"{means.candidate:.4f}", delta(means.candidate - means.baseline)]


def metric_rows(result: Result) -> list[list[str]]:
    rows = [[name, *mean_cells(means)] for name, means in (result.metrics | result.coverage).items()]
    if estimate := result.estimate:
        low, high = (delta(end, 3) for end in estimate.interval)
        rows.insert(
            1, [f"{estimate.metric}, estimated (90% interval)", "", "", f"{delta(estimate.change)} ({low} to {high})"]
        )
    if average := result.build_average:
        name = f"{result.main_metric}, over {average.builds} builds (95% interval)"
        rows.insert(1, [name, "", "", f"{delta(average.change)} ± {average.margin:.4f}"])
    if traffic := result.traffic:
        rows.append([f"{result.main_metric}, weighted by traffic", *mean_cells(traffic.metrics[result.main_metric])])
        if result.estimate or result.build_average:
            method = "estimated" if result.estimate else "over all builds"
            rows.append([f"{result.main_metric}, weighted by traffic, {method}", "", "", delta(traffic.change)])
    if result.holdout and (means := result.holdout.metrics.get(result.main_metric)):
        rows.append([f"{result.main_metric}, {result.holdout.queries:,} held out", *mean_cells(means)])
    return rows


def segment_rows(result: Result) -> list[list[str]]:
    """A name, the number of queries, and the main metric."""
    found = ((segment, segment.metrics.get(result.main_metric)) for segment in result.segments)
    return [[segment.name, f"{segment.queries:,}", *mean_cells(means)] for segment, means in found if means]


def score_cells(query: QueryResult, metric: str) -> list[str]:
    """Baseline, candidate and change."""
    scores = (answer.metrics.get(metric) if answer else None for answer in (query.baseline, query.candidate))
    return [*("-" if score is None else f"{score:.3f}" for score in scores), delta(query.delta(metric), 3)]


def estimated(query: QueryResult) -> str:
    return "" if query.estimated_delta is None else f"estimated {delta(query.estimated_delta, 2)}"


def cost_rows(run: Performance) -> list[list[str]]:
    """A name, the baseline, the candidate and the change."""

    def row(name: str, figure: str, digits: int, rise: Rise | None = None) -> list[str]:
        values = (
            "-" if side is None else f"{getattr(side, figure):,.{digits}f}" for side in (run.baseline, run.candidate)
        )
        return [name, *values, f"{rise.estimate:+z.0%} ({rise.low:+z.0%} to {rise.high:+z.0%})" if rise else ""]

    return [
        row("Mean latency, ms", "mean_ms", 1, run.slowdown),
        *(row(f"p{share}, ms", f"p{share}_ms", 1) for share in (50, 95, 99)),
        row("Searches a second", "per_second", 0),
        row("CPU for each search, ms", "cpu_ms", 1, run.cpu_increase),
        row("Heap, MB", "heap_mb", 0),
        row("Cache hits", "cache_hits", 0),
        row("Shards", "shards", 0),
    ]


def _ranks(document: FallenDocument, depth: int) -> str:
    landing = f"to {document.after}" if document.after else f"out of the top {document.looked_at or depth}"
    return f"fell from rank {document.before} {landing}"


def document_name(document: str, query: QueryResult, result: Result, limit: int = 70) -> str:
    """Its title, and its id too if another of the query's hits reads the same when cut to `limit`."""
    titles = result.titles
    title = titles.get(document) or next((fallen.title for fallen in query.fallen if fallen.id == document), None)
    if not title:
        return quoted(document, limit)
    others = {*query.candidate.ids, *(query.baseline.ids if query.baseline else ())} - {document}
    repeats = title[: limit - 1] in [titles.get(hit, hit)[: limit - 1] for hit in others]
    return quoted(title, limit) + (f" (id {quoted(document)})" if repeats else "")


def story(query: QueryResult, result: Result) -> list[str]:
    """What happened to one query. The cause comes straight after the fall that it explains."""
    if not query.has_moved:
        return []
    change = query.deciding_delta(result.main_metric)
    falls = [f"{fall_of(document, query, result)}." for document in query.fallen]
    if query.cause:
        falls[1:1] = filter(None, [overtaking(query, result), query.cause.sentence])
    if change > TOLERANCE:
        sentences = [*(_rises(query, result) or ["No judged relevant document rose."]), *falls]
    elif change < -TOLERANCE:
        sentences = falls or ["No relevant document fell."]
        if not query.cause:
            sentences.append("The cause was not examined.")
    else:
        sentences = [*falls, *_rises(query, result)]
    if not query.candidate.ids:
        sentences.insert(0, "Now returns nothing.")
    if query.estimated_delta is not None:
        estimate = delta(query.estimated_delta, 3)
        sentences.insert(0, f"With estimated grades for its unjudged hits, {result.main_metric} changes by {estimate}.")
    return sentences


def fall_of(document: FallenDocument, query: QueryResult, result: Result) -> str:
    return f"{document_name(document.id, query, result)} (grade {document.grade:g}) {_ranks(document, result.depth)}"


def overtaking(query: QueryResult, result: Result) -> str:
    """Names only hits that the two rankings show to have passed the first fallen document."""
    if not (query.cause and query.fallen and query.baseline):
        return ""
    fallen = query.fallen[0]
    ahead = set(query.candidate.ids[: fallen.after - 1 if fallen.after else None])
    passed = ahead - set(query.baseline.ids[: fallen.before])
    grades = dict(zip(query.candidate.ids, query.candidate.grades, strict=False))
    names = [
        document_name(name, query, result)
        + (" (unjudged)" if (grade := grades.get(name)) is None else f" (grade {grade:g})")
        for name in query.cause.overtakers
        if name in passed
    ]
    return f"{' and '.join(names[:2])} overtook {document_name(fallen.id, query, result)}." if names else ""


def _rises(query: QueryResult, result: Result) -> list[str]:
    """Of the documents with a grade above 0, those that gained most."""
    old = {name: rank for rank, name in enumerate(query.baseline.ids if query.baseline else (), 1)}
    rises = [
        (grade * (1 / rank - 1 / old.get(name, inf)), name, grade, rank)
        for rank, (name, grade) in enumerate(zip(query.candidate.ids, query.candidate.grades, strict=False), 1)
        if grade and grade > 0 and rank < old.get(name, inf)
    ]
    return [
        f"{document_name(name, query, result)} (grade {grade:g}) rose from "
        + (f"rank {old[name]} to {rank}." if name in old else f"outside the top {result.depth} to rank {rank}.")
        for _, name, grade, rank in nlargest(_RISES_NAMED, rises)
    ]


def in_brief(query: QueryResult, result: Result) -> str:
    """The greatest fall, for a narrow table."""
    if not query.candidate.ids:
        return "Now returns nothing"
    if not query.fallen:
        return " ".join(filter(None, ["No relevant document fell", hits_exchanged(query)]))
    document = query.fallen[0]
    return f"{document_name(document.id, query, result, 40)} {_ranks(document, result.depth)}"


def hits_exchanged(query: QueryResult) -> str:
    moves = {"relevant lost": query.relevant_lost, "unjudged came in": query.unjudged_gained}
    counts = [f"{count} {words}" for words, count in moves.items() if count]
    return f"({', '.join(counts)})" if counts else ""


def differing_parts(before: str, after: str, limit: int = 120) -> tuple[str, str]:
    """Drops the start that two long texts share, so that cutting them to `limit` keeps the difference."""
    start = len(commonprefix([before, after])) - limit // 4  # noqa: RUF071 - these are no paths
    if start <= 0 or max(len(before), len(after)) <= limit:
        return before, after
    return f"…{before[start:]}", f"…{after[start:]}"


def certainty(result: Result) -> str:
    """How far the main metric's change can be trusted. Empty when nothing moved."""
    figures = result.statistics.get(result.main_metric)
    # The figures count unjudged hits as irrelevant, and are the first build's, so they could contradict the verdict.
    if figures is None or result.estimate or result.build_average or not (figures.better or figures.worse):
        return ""
    sentence = (
        f"{figures.worse:,} worse, {figures.better:,} better and {figures.unchanged:,} unchanged, "
        f"with a median change of {delta(figures.median_delta)}."
    )
    if figures.interval:
        low, high = map(delta, figures.interval)
        chance = "under 0.001" if figures.p_value < 0.001 else f"{figures.p_value:.3f}"
        sentence += f" The 95% interval of the mean change is {low} to {high} (p is {chance})."
    if figures.detectable_drop:
        sentence += f" These queries can detect a drop of {figures.detectable_drop:.3f}."
    return sentence


def finding_groups(result: Result, level: Level) -> list[list[Finding]]:
    """Findings by rule. A warning about a query that fails the same rule would only repeat it."""
    failing = {(finding.rule, finding.query) for finding in result.findings if finding.level == "fail"}
    findings = [
        finding
        for finding in result.findings
        if finding.level == level
        and not (level == "warn" and finding.query and (finding.rule, finding.query) in failing)
    ]
    return [list(group) for _, group in groupby(findings, key=lambda finding: (finding.rule, finding.exam))]


def notable_warnings(result: Result) -> list[list[Finding]]:
    """Without those that repeat the table of the worst queries."""
    return [group for group in finding_groups(result, "warn") if group[0].rule != "per_query"]


def rule_names(groups: list[list[Finding]]) -> str:
    names = list(dict.fromkeys(quoted(group[0].rule, 30) for group in groups))
    more = len(names) - _RULES_NAMED
    return ", ".join(names[:_RULES_NAMED]) + (f" and {more:,} more" if more > 0 else "")


def only_the_base_exam_fails(result: Result) -> bool:
    return {finding.exam for finding in result.findings if finding.level == "fail"} == {"base"}
