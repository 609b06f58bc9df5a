"""The files that a report consists of."""

import re
from collections.abc import Iterable, Iterator

from gate.model.result import Result
from gate.report.fix import patch
from gate.report.json_parts import with_last_list
from gate.report.junit import render_junit
from gate.report.locations import HITS_TO_JUDGE, PATCH, USUAL, Locations
from gate.report.markdown import compile_comment, render_markdown
from gate.report.page import page_parts, page_template
from gate.report.runs import run_parts
from gate.report.to_judge import to_judge_parts

VERDICT = "report.json"
VIEWS = ("report.md", "report.html", "junit.xml")
TO_JUDGE = (HITS_TO_JUDGE, "to-judge-quepid.json")
FORMER_QUEPID_TABLE = "to-judge-quepid.csv"  # no longer written, and still cleared away
RUNS = ("baseline.run", "candidate.run")


def usual_name(name: str) -> str | None:
    """to-judge.csv for itself and for to-judge-2.csv. None for a name that no report has."""
    usual = re.sub(r"-\d+(?=\.\w+$)", "", name)
    return usual if name == VERDICT or usual in (*VIEWS, *TO_JUDGE, FORMER_QUEPID_TABLE, *RUNS, PATCH) else None


def compile_templates() -> None:
    """Ahead of their use, when there is time to spare."""
    compile_comment()
    page_template()


def rendered_files(result: Result, where: Locations = USUAL) -> Iterator[tuple[str, str]]:
    return ((name, "".join(parts)) for name, parts in files_in_parts(result, where))


def files_in_parts(result: Result, where: Locations) -> Iterator[tuple[str, Iterable[str]]]:
    """In parts, since they can be large. The verdict comes last, so that it stands for a whole report."""
    if result.measured:
        yield from zip(TO_JUDGE, to_judge_parts(result), strict=True)
        yield "candidate.run", run_parts(result, "candidate")
    if any(query.baseline for query in result.queries):
        yield "baseline.run", run_parts(result, "baseline")
    if text := patch(result):
        yield PATCH, [text]
    yield "report.html", page_parts(result, where)
    yield "junit.xml", [render_junit(result)]
    yield "report.md", [render_markdown(result, where=where)]
    yield VERDICT, _verdict_parts(result)


def _verdict_parts(result: Result) -> Iterator[str]:
    queries = (query.model_dump_json() for query in result.queries)
    yield from with_last_list(result.model_dump_json(exclude={"queries"}), "queries", queries)
    yield "\n"
