"""One round of judging, by a person or a model: what to grade next, where grades go, and the verdict so far."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from gate.cli.judge.config_key import name_grade_file
from gate.cli.judge.grade_writer import GradeWriter
from gate.cli.judge.queue import Pair, moved_pairs, order_pairs
from gate.cli.judge.scale import grade_choices
from gate.cli.judge.standing import Standing, standing_of
from gate.config.rankgate_yml import Config, DocumentsConfig, ExamConfig
from gate.corpus.shown import DocumentReader
from gate.errors import InputError
from gate.judgments.exam import Exam, ExamReader
from gate.judgments.grade_file import read_grade_file, with_saved_grades
from gate.model.broken import Broken, usable
from gate.model.result import Provenance, Result, ShownDocument
from gate.pipeline import Cache, open_searcher
from gate.repo.files import loose_file
from gate.repo.git import Repository
from gate.repo.trees import Folder, WorkingTree
from gate.run.decide import Decision, decide
from gate.run.measure import measure_all, start_engines
from gate.run.plan import Plans, plan_change
from gate.run.result import build_result
from gate.runtimes import Runtime
from gate.scoring.comparison import Comparison
from gate.searcher.searcher import Searcher
from gate.sides.change import Change
from gate.sides.reading import read_change
from gate.system.progress import Progress


class Session:
    """Only `refresh` is slow. While one thread is in it, others may call the rest.

    Search is read once, at the start, and the judgments at each refresh. Pairs include holdouts, so log none.
    """

    standing: Standing

    def __init__(self, change: Change, searcher: Searcher, *, by_model: bool = False) -> None:
        if not change.corpora:
            raise InputError(f"{change.config} names no corpus, so there is no document to show. Add the key corpus.")
        self._change, self._searcher, self._by_model = change, searcher, by_model
        config, folder = self._config()
        settings = config.part(ExamConfig)
        self._reader = DocumentReader(change.corpora, config.part(DocumentsConfig).display(for_judging=True))
        self.guidelines = folder.file(settings.judge.guidelines).text().strip() if settings.judge.guidelines else ""
        own = ExamReader().read(Config(config.file, judge={}), folder.file)
        self.choices = grade_choices(own.queries.values(), settings)
        self.exam: Exam = change.exam
        self._order: list[Pair] = []
        self._saved: dict[Pair, float | None] = {}  # by this session; None was taken back
        self._documents: dict[str, ShownDocument] = {}
        self._graded_when_open: int | None = None
        self.refresh()  # so that a run which cannot start leaves the config as it is
        if unknown := self._reader.unknown_fields():
            raise InputError(f"{change.config}: {unknown[0]}")
        path, self.notes = name_grade_file(config, folder, by_model=by_model)
        self.file_name = folder.name_of(path)
        self.path = self._on_disk(folder, path)
        self._writer = GradeWriter(self.path, self.file_name)
        self._writer.create_file()

    def queue(self) -> Iterator[Pair]:
        """The pairs that have no grade, the most useful first."""
        return (pair for pair in self._order if self._saved.get(pair) is None)

    def document(self, pair: Pair) -> ShownDocument:
        return self.documents([pair])[0]

    def documents(self, pairs: list[Pair]) -> list[ShownDocument]:
        """Those of the queue are at hand. Any others take one reading of the corpus."""
        missing = {pair.document_id for pair in pairs} - self._documents.keys()
        found = {document.id: document for document in self._reader.read(missing)}
        self._documents.update({name: found.get(name) or ShownDocument(id=name) for name in missing})
        return [self._documents[pair.document_id] for pair in pairs]

    def save(self, pair: Pair, grade: float | None, assessor: str) -> None:
        """It is on disk when this returns. None takes the assessor's grade back."""
        self._writer.append(pair, grade, assessor)
        self._saved[pair] = grade

    def refresh(self) -> Standing:
        """Decides again with the grades on disk, and reorders the queue. It sends no search twice."""
        config, folder = self._config()
        exam = ExamReader().read(config, folder.file, allow_missing_grades=True)
        plans = self._plans(exam)
        start_engines(plans, self._searcher)
        measurements = measure_all(plans, self._searcher)
        decision = decide(measurements)
        result = build_result(measurements, _with_holdouts_shown(decision), [], Provenance())
        base_exam = usable(self._change.base_exam)
        compares = isinstance(measurements.own.baseline, Broken) or not (
            plans.own.baseline is None or plans.sides_are_equal
        )
        has_start = base_exam is not None and base_exam.has_judgments
        graded = self._graded(exam, config, folder)
        to_review = _select_labels_to_review(result, exam)
        is_left_to_people = self._by_model and bool(to_review) and graded.issuperset(moved_pairs(result))
        if not self._by_model:
            graded -= to_review
        order = order_pairs(result, graded, decisive_first=compares and (has_start or result.is_open))
        self.documents(order)
        self.exam, self._order = exam, order
        if result.is_open:
            self._graded_when_open = len(graded)
        self.standing = standing_of(
            result,
            graded,
            compares=compares,
            is_new_team=not has_start,
            edits_exam=base_exam not in (None, exam),
            graded_when_open=self._graded_when_open,
        )
        if is_left_to_people:
            advice = "The verdict depends on grades that only a model gave. Check a few with `rankgate judge`."
            self.standing = self.standing._replace(advice=advice, should_stop=True)
        return self.standing

    def _config(self) -> tuple[Config, Folder]:
        tree = WorkingTree(self._change.candidate.folder.tree.repository)
        file = tree.file(self._change.config)
        return Config(file), Folder(tree, "").beside(file)

    def _plans(self, exam: Exam) -> Plans:
        """As if the base had these judgments too, which is what an acceptance grants."""
        change = replace(self._change, exam=exam)
        if usable(change.base_exam) is None:
            return plan_change(change)
        informed = plan_change(change).own.exam
        return plan_change(replace(change, exam=informed, base_exam=informed))

    def _graded(self, exam: Exam, config: Config, folder: Folder) -> set[Pair]:
        """From the files too, since the exam leaves out a team's first grades until one is relevant."""
        settings = config.part(ExamConfig).judge
        paths = (self._on_disk(folder, path) if path else None for path in (settings.grades, settings.model_grades))
        by_people, by_model = (read_grade_file(loose_file(path)) if path and path.exists() else {} for path in paths)
        queries = (with_saved_grades(query, by_people, by_model) for query in exam.queries.values())
        return {Pair(query.id, query.text, document) for query in queries for document in query.grades}

    @staticmethod
    def _on_disk(folder: Folder, path: str) -> Path:
        return folder.tree.repository.root / folder.tree.real_name(folder.name_of(path))


def _select_labels_to_review(result: Result, exam: Exam) -> set[Pair]:
    """Return the model-labelled pairs on which an open verdict depends."""
    decisive = result.estimate.decisive if result.estimate and result.is_open else ()
    queries = ((exam.queries[hit.query], hit.document) for hit in decisive if hit.query in exam.queries)
    return {Pair(query.id, query.text, document) for query, document in queries if document in query.model_labelled}


def _with_holdouts_shown(decision: Decision) -> Decision:
    """Their hits can decide the verdict, so the queue needs them. The result made of this is never written out."""
    queries = [replace(each, query=replace(each.query, holdout=False)) for each in decision.comparison.queries]
    return replace(decision, comparison=Comparison(queries, decision.comparison.evidence))


@contextmanager
def open_session(
    config: Path, base: str | None, runtime: Runtime, progress: Progress, cache: Cache | None, *, by_model: bool = False
) -> Iterator[Session]:
    """Grades go to the model's file or to people's. `notes` says if the config had to be given that file."""
    repository = Repository.around(config)
    with open_searcher(repository, runtime, progress, cache) as searcher:
        folder = cache.folder if cache else None
        change = read_change(
            repository, config.absolute(), repository.merge_base(base), cache=folder, allow_missing_grades=True
        )
        yield Session(change, searcher, by_model=by_model)
