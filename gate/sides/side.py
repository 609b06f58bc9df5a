"""One side of a pull request: what it would ship."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from gate.config.rankgate_yml import IndexConfig, QueryConfig, SearchConfig
from gate.corpus.file_corpus import FileCorpus
from gate.engines import kind_of, share_a_language
from gate.engines.adapter import RequestOptions
from gate.errors import InputError
from gate.judgments.exam import Exam
from gate.model.query import HIDDEN_REASON, Query
from gate.model.search import ConfigFile, IndexSpec, Search, fingerprint, trimmed
from gate.policy.parity import SecondEngine
from gate.repo.trees import Folder
from gate.sides.collapse import with_collapsing
from gate.sides.templates import read_template
from gate.sides.templates.rendered import RenderedFor
from gate.sides.templates.template import Body, Template

Searches = dict[str, Search]  # by query id


@dataclass(frozen=True)
class Side:
    index: IndexSpec
    corpus: FileCorpus | None
    template: Template
    config: SearchConfig
    folder: Folder
    index_files: frozenset[str]
    exams: RenderedFor | None

    @property
    def handler(self) -> str | None:
        return self.config.query.handler

    def on_second_engine(self, second: SecondEngine) -> Side:
        settings: dict[str, object] = {"engine": second.engine}
        if not share_a_language(second.engine.spec, self.index.engine):
            if not (second.index and second.query):
                raise InputError(
                    f"The parity rule needs its own index and query for {second.engine.spec}. Add both keys."
                )
            settings |= {"setup": (), "ltr": None, "files": {}}
        if second.index:
            settings["index"] = IndexConfig(path=(second.index,))
        if second.query:
            settings["query"] = QueryConfig(path=second.query, params=self.config.query.params)
        return read_side(self.config.model_copy(update=settings), self.folder, self.corpus, self.exams)

    @property
    def search_config(self) -> str:
        """A fingerprint of all that is under test but the corpus."""
        return fingerprint([replace(self.index, corpus=None, now=None).key, self.template.digest, self.handler or ""])

    def searches(self, exam: Exam) -> Searches:
        queries = list(exam.queries.values())
        try:
            return self._searches(queries, exam)
        except InputError:
            visible = [query for query in queries if not query.holdout]
            if len(visible) == len(queries):
                raise
        # The reason may repeat a holdout, so only one that shows without them is passed on.
        if visible:
            self._searches(visible, exam)
        raise InputError(f"{self.template.name} gives no request for a holdout query. {HIDDEN_REASON}")

    def _searches(self, queries: Sequence[Query], exam: Exam) -> Searches:
        kind, options = kind_of(self.index.engine), RequestOptions(exam.depth, exam.now, self.handler)
        index = replace(self.index, now=exam.now)

        def search(query: Query, body: Body) -> Search:
            origin = f"{self.template.name}, {query.label}"
            try:
                return Search(index, trimmed(kind.request(body, options)), options.depth, origin, query.holdout)
            except InputError as error:
                raise InputError(f"{origin}: {error}") from None

        bodies = self.template.render(queries, exam.now)
        return {query.id: search(query, body) for query, body in zip(queries, bodies, strict=True)}


def _node_for(files: Sequence[ConfigFile]) -> int:
    """Versions of a config share a node only if they do the same to it."""
    changes = [part for file in files if file.changes_node for part in (file.name, file.content)]
    return int(fingerprint(changes), 16) if changes else 0


def read_side(
    config: SearchConfig, folder: Folder, corpus: FileCorpus | None, exams: RenderedFor | None = None
) -> Side:
    engine = config.engine.spec
    seen_before = set(folder.tree.seen)
    kind, existing = kind_of(engine), config.index.existing
    files = () if existing else kind.read_index(config, folder)
    modules = {*engine.modules, *(module for file in files for module in file.modules)}
    engine = replace(engine, modules=tuple(sorted(modules)), node=_node_for(files))
    index_files = frozenset(folder.tree.seen.keys() - seen_before)
    template = read_template(config.query, folder, kind, config.setup, exams)
    corpus = corpus and with_collapsing(corpus, config.query, files, folder)
    index = IndexSpec(engine, files, None if existing else corpus, existing)
    return Side(index, corpus, template, config, folder, index_files, exams)
