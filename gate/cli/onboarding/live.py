"""A frozen copy of a live index: its config, every judged document, the current top hits, and a sample of the rest."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import orjson
from urllib3.exceptions import HTTPError

from gate.cli.onboarding.corpus import title_among
from gate.cli.onboarding.plan import Plan
from gate.config.rankgate_yml import IndexConfig, QueryConfig
from gate.corpus.fields import children_of
from gate.engines import KINDS, every_adapter, kind_of
from gate.engines.adapter import RequestOptions
from gate.engines.connection import Connection
from gate.errors import EngineError, InputError
from gate.model.query import Query
from gate.model.search import EngineSpec, IndexSpec, Search
from gate.repo.trees import Folder, LooseTree
from gate.runtimes.url import BorrowedEngine
from gate.safe_text import quoted
from gate.searcher.searcher import Searcher
from gate.sides.templates import read_template
from gate.sides.templates.template import Body
from gate.system.progress import Progress

_CORPUS = Path("data/corpus.jsonl")
_PLAIN_QUERY = Path("plain search.json")  # never written
_TOP_HITS = 30


def copy_live_index(
    plan: Plan,
    runtime: BorrowedEngine,
    engine: EngineSpec,
    name: str,
    queries: list[Query],
    sample: int,
    progress: Progress,
) -> None:
    try:
        IndexConfig(existing=name)
    except ValueError:
        raise InputError("--index takes the name of one index, alias, core or collection.") from None
    spec, now = IndexSpec(engine, (), None, name), datetime.now(UTC)
    with Searcher(runtime, progress) as searcher:
        snapshot = searcher.index(spec).snapshot
        live = snapshot.config()
        for path, content in live.files.items():
            plan.add(Path(path), content)
        plain = kind_of(engine).onboarding.plain_query(live.text_fields)
        if "query" not in plan.keys:
            plan.add_stub(plain)
        searches = _searches(plan, plain, spec, queries, now)
        hits = (hit for ranking in searcher.rank(searches).values() for hit in ranking.ids)
        judged = {document for query in queries for document in query.grades}
        with progress.step("Fetching the documents"):
            documents = list(snapshot.documents(sorted({*judged, *hits, *snapshot.sample(sample)})))
    if not documents:
        raise InputError(f"The index {name} has no documents.")
    plan.add(_CORPUS, b"".join(orjson.dumps(document) + b"\n" for document in documents))
    title = title_among(documents[0], live.text_fields)
    corpus = {"path": _CORPUS.as_posix(), "id_field": live.id_field, "title_field": title}
    plan.keys |= live.keys | {
        "engine": {"kind": engine.kind, "version": engine.version},
        "corpus": corpus,
        "now": now.date(),
    }
    plan.advice += [
        *live.advice,
        f"{_CORPUS} holds {len(documents):,} live documents. Check that they may be committed.",
    ]
    has_children = KINDS[engine.kind].has_child_documents
    children = (child for document in documents for child in children_of(document)) if has_children else ()
    filled = {field for document in (*documents, *children) for field in _filled_fields(document)}
    if empty := [field for field in live.source_fields if field not in filled]:
        plan.advice.append(
            f"No copied document has these mapped fields: {', '.join(map(quoted, empty))}. A search of them cannot be "
            f"measured. If production has values that it does not store, add them to {_CORPUS}."
        )


def _filled_fields(value: Any, name: str = "") -> Iterator[str]:
    """The dotted name of each value, and of each object around it."""
    if isinstance(value, dict):
        for key, child in value.items():
            yield from _filled_fields(child, f"{name}.{key}" if name else key)
    elif isinstance(value, list):
        for child in value[:1] if value and isinstance(value[0], float) else value:  # one number tells of a vector
            yield from _filled_fields(child, name)
    elif value is not None:
        while name:
            yield name
            name = name.rpartition(".")[0]


def identify(runtime: BorrowedEngine) -> EngineSpec:
    unknown = EngineSpec(next(iter(KINDS)), "or another engine")  # names it in errors
    connection = Connection(runtime.node, unknown, None)
    for adapter in reversed(every_adapter()):
        try:
            engine = adapter.onboarding.identify(connection)
        except EngineError as error:
            if not isinstance(error.__context__, HTTPError):
                raise  # it answered, and refused
            raise InputError(
                "Cannot connect to the URL of --from. Check its scheme, host and port. For a private certificate "
                f"authority, set RANKGATE_ENGINE_CA_BUNDLE.\n{error.__context__}"
            ) from None
        if engine:
            if not engine.version:
                raise InputError(
                    f"The engine is in compatibility mode, which hides its version. "
                    f"Add --engine {engine.kind}:VERSION, with the version that your provider shows."
                )
            return engine
    *others, last = (kind.product for kind in KINDS.values())
    raise InputError(f"What answers at --from is not {', '.join(others)} or {last}. Give the engine's own URL.")


def _searches(
    plan: Plan, plain: dict[str, Any], spec: IndexSpec, queries: list[Query], now: datetime
) -> dict[str, Search]:
    if not queries:
        plan.advice.append("With no queries yet, the corpus is only a sample, and may lack their top hits.")
        return {}
    kind, folder = kind_of(spec.engine), Folder(LooseTree({_PLAIN_QUERY: orjson.dumps(plain)}), "")

    def rendered(written: Any) -> tuple[str, list[Body]]:
        template = read_template(QueryConfig.model_validate(written), folder, kind)
        return template.name, template.render(queries, now)

    try:
        name, bodies = rendered(plan.keys["query"])
    except InputError:  # `check` says what it lacks
        plan.advice.append("The query is not ready, so a plain search chose the top hits to copy.")
        name, bodies = rendered(_PLAIN_QUERY.name)

    def search(query: Query, body: dict[str, object]) -> Search:
        request = kind.request(body, RequestOptions(1, now, None))
        first_page = Search(spec, request, 1, f"{name}, {query.label}", query.holdout)
        deeper = kind.deepened(request, _TOP_HITS)
        if deeper == request:
            return replace(first_page, depth=10)
        return replace(first_page, request=deeper, depth=_TOP_HITS)

    return {query.id: search(query, body) for query, body in zip(queries, bodies, strict=True)}
