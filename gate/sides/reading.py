"""Reading a change from the working tree and the base commit."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from gate.config.rankgate_yml import Config, DocumentsConfig, ExplainConfig, ReviewConfig, SearchConfig
from gate.corpus.file_corpus import FileCorpus
from gate.errors import InputError, MissingFileError
from gate.judgments.exam import ExamReader
from gate.judgments.runs import Run
from gate.model.broken import Broken, or_broken, usable
from gate.repo.files import File
from gate.repo.git import Repository
from gate.repo.trees import CommitTree, EditedTree, Folder, WorkingTree
from gate.safe_text import quoted
from gate.sides.baseline import (
    BaseTree,
    CommittedFileError,
    find_base_config,
    find_base_corpus,
    find_corpus,
    find_saved_run,
)
from gate.sides.change import Change
from gate.sides.moved_files import OverlaidBaseTree, find_new_files, find_origins
from gate.sides.side import Side, read_side
from gate.sides.templates.rendered import RenderedFor
from gate.system.folders import default_cache_folder

# What `rankgate init` writes for a key that it cannot fill, and what belongs there.
TODO = "TODO"
WANTED = {
    "index": "the path of your index's settings and mappings, or of your Solr configset",
    "engine": "production's, such as {kind: opensearch, version: 3.5.0}",
    "query": "the path of the request that production sends, with {{ query }} for the text",
    "corpus": "the path of your documents, as JSON Lines, JSON, CSV or Parquet",
    "judgments": "the path of your judgments. If you have none, delete the line, and give queries",
    "queries": "the path of your queries. If the judgments have their texts, you may delete the line",
}


class MissingQueriesError(InputError):
    """The config has no judgments, and its queries file is yet to be made."""


def read_change(
    repository: Repository,
    config_path: Path,
    base_commit: str | None,
    baseline_run: Path | None = None,
    cache: Path | None = None,
    *,
    allow_missing_grades: bool = False,
) -> Change:
    working, cache = WorkingTree(repository), cache or default_cache_folder()
    given = repository.name_of(config_path) or str(config_path)
    name = working.in_real_folder(given)
    try:
        config = Config(working.file(name))
    except MissingFileError:
        raise InputError(
            f"There is no config {quoted(name)}. Create it with rankgate init, "
            "or give the path of yours as the config option."
        ) from None
    folder = Folder(working, "").beside(working.file(name))
    _refuse_unfinished(config, folder)
    exams = ExamReader()
    config.part(ReviewConfig)
    fix_seconds = config.part(ExplainConfig).fix.seconds
    with _paths_from(config):
        search = config.part(SearchConfig)
        corpus = find_corpus(search.corpus, search.engine.kind, folder, cache) if search.corpus else None
        exam = exams.read(config, folder.file, allow_missing_grades=allow_missing_grades)
        candidate = read_side(search, folder, corpus, RenderedFor(exam, exam))
    change = Change(name, candidate, exam, head_commit=repository.commit_of("HEAD"), base_commit=base_commit)
    if base_commit:
        # An unreadable commit is no fault of the base's files.
        repository.git("cat-file", "-e", f"{base_commit}^{{tree}}")
        change = _with_base(change, given, BaseTree(repository, base_commit), exams, cache)
    display = config.part(DocumentsConfig).display()
    change = replace(change, exam_files=frozenset(exams.file_names), display=display, fix_seconds=fix_seconds)
    return _with_saved_run(change, baseline_run, repository) if baseline_run else change


def with_files(change: Change, files: Mapping[str, File | None]) -> Change:
    """The pull request with other contents for these files, under the same exams."""
    candidate, baseline = change.candidate, usable(change.baseline)
    tree = EditedTree(candidate.folder.tree.repository, files, candidate.folder.tree)
    folder, search = replace(candidate.folder, tree=tree), Config(tree.file(change.config)).part(SearchConfig)
    if search.corpus == candidate.config.corpus and files.keys().isdisjoint(_corpus_files(change)):
        return replace(change, candidate=read_side(search, folder, candidate.corpus, candidate.exams))
    corpus = find_corpus(search.corpus, search.engine.kind, folder, default_cache_folder()) if search.corpus else None
    # One that has been read or downloaded already.
    known = next((known for known in change.corpora if corpus and known.scan_key == corpus.scan_key), None)
    side = read_side(search, folder, known or corpus, candidate.exams)
    return replace(change, candidate=_in_order_of(baseline, side) if baseline and not known else side)


def _corpus_files(change: Change) -> set[str]:
    return {file.name for corpus in change.corpora for file in corpus.files}


def _refuse_unfinished(config: Config, folder: Folder) -> None:
    for key, wanted in WANTED.items():
        if config.written(key) == TODO:
            raise InputError(f"{config.where(key)}: {key} is still {TODO}. Replace that with {wanted}.")
    if isinstance(queries := config.written("queries"), str) and not config.written("judgments"):
        with suppress(MissingFileError):
            if folder.file(queries).size:
                return
        raise MissingQueriesError(
            f"{config.where('queries')}: {quoted(queries)} is missing or empty. Paths are relative to the config's "
            f"folder. To make it from a query log, run: rankgate queries from-log LOG > {queries}"
        )


def _with_base(change: Change, config_name: str, tree: CommitTree, exams: ExamReader, cache: Path) -> Change:
    """The base's exam and its search config are read apart, since one can be broken without the other."""
    file = or_broken(lambda: find_base_config(tree, config_name))
    if file is None:
        return _with_ungated_base(change, tree, cache)
    if isinstance(file, Broken):
        return replace(change, baseline=file)
    change, folder = replace(change, base_files=tree.seen), Folder(tree, "").beside(file)
    config = or_broken(lambda: Config(file))
    if isinstance(config, Broken):
        return replace(change, baseline=config)
    review = or_broken(lambda: config.part(ReviewConfig))
    if isinstance(review, Broken):
        change = replace(change, base_exam=review)
    else:
        # The pull request that commits a missing file of grades must be able to pass.
        base_exam = or_broken(lambda: exams.read(config, folder.file, allow_missing_grades=True))
        change = replace(change, base_exam=base_exam, author_may_accept=review.accept.allow_author)

    def compared() -> Change:
        search = config.part(SearchConfig)
        return _with_baseline(change, search, folder, *_base_corpus(change.candidate, search, folder, cache))

    whole = or_broken(compared)
    return replace(change, baseline=whole) if isinstance(whole, Broken) else whole


def _with_ungated_base(change: Change, tree: CommitTree, cache: Path) -> Change:
    """The base has no config, so its baseline is its own version of the files that the new config names.

    A moved file is followed. If the base cannot run without a new file, both sides share that file, so that edits to
    the others are still measured. There is no baseline if nothing differs. No old fault is excused.
    """
    candidate = change.candidate
    search = candidate.config

    def compare_with(files: Mapping[str, File]) -> Change:
        folder = replace(candidate.folder, tree=OverlaidBaseTree(tree, files))
        try:
            corpus = _base_corpus(candidate, search, folder, cache)
        except MissingFileError, CommittedFileError:
            corpus = candidate.corpus, ()
        whole = _with_baseline(change, search, folder, *corpus)
        baseline = whole.baseline
        assert isinstance(baseline, Side)
        if baseline.searches(change.exam) == whole.candidate.searches(change.exam):
            return change
        return replace(whole, base_files=folder.tree.seen, adds_the_gate=True)

    try:
        candidate.searches(change.exam)  # reads the files that the template includes
        new_files = find_new_files(tree, candidate.folder.tree)
        origins = find_origins(tree, new_files)
        with suppress(MissingFileError):
            return compare_with(origins)
        return compare_with(new_files | origins)
    except MissingFileError:
        return change
    except InputError as error:
        return replace(change, no_baseline=str(error))


def _base_corpus(
    candidate: Side, search: SearchConfig, folder: Folder, cache: Path
) -> tuple[FileCorpus | None, tuple[str, ...]]:
    if not search.corpus:
        return None, ()
    return find_base_corpus(search.corpus, search.engine.kind, folder, candidate.folder, candidate.corpus, cache)


def _with_baseline(
    change: Change, search: SearchConfig, folder: Folder, corpus: FileCorpus | None, uncompared: tuple[str, ...]
) -> Change:
    candidate = change.candidate
    baseline = read_side(search, folder, corpus, RenderedFor(usable(change.base_exam), change.exam))
    return replace(change, baseline=baseline, candidate=_in_order_of(baseline, candidate), uncompared_corpus=uncompared)


def _in_order_of(baseline: Side, candidate: Side) -> Side:
    if not (baseline.corpus and candidate.corpus and candidate.index.corpus):
        return candidate
    corpus = candidate.corpus.in_order_of(baseline.corpus)
    return replace(candidate, corpus=corpus, index=replace(candidate.index, corpus=corpus))


def _with_saved_run(change: Change, path: Path, repository: Repository) -> Change:
    tree = BaseTree(repository, change.base_commit) if change.base_commit else None
    try:
        return replace(change, saved_run=Run(find_saved_run(tree, path)))
    except CommittedFileError as error:
        return replace(change, baseline=Broken(str(error)))


@contextmanager
def _paths_from(config: Config) -> Iterator[None]:
    try:
        yield
    except MissingFileError as error:
        raise InputError(f"{config.name}: {error} Paths are relative to the config's folder.") from None
