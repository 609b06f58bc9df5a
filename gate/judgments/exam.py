"""The exam: the queries, how rankings are scored, and the policy."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path

from gate.config.rankgate_yml import Config, ExamConfig, JudgmentsConfig
from gate.errors import InputError, MissingFileError, suggestion
from gate.judgments.grade_file import SavedGrades, count_unused, read_grade_file, with_saved_grades
from gate.judgments.grades import MAX_GRADE
from gate.judgments.queries import QuerySet
from gate.judgments.weight_usage import WeightUsage, detect_weight_usage
from gate.model.joining import other_spellings, text_key
from gate.model.query import Query
from gate.model.search import fingerprint
from gate.policy.rule import Rule
from gate.policy.scores import Mean, drop_redundant_weighted_rules
from gate.repo.files import File, loose_file
from gate.repo.tables import column_name
from gate.safe_text import quoted
from gate.scoring.metrics import Metric, Scale
from gate.scoring.pool import Setting


@dataclass(frozen=True)
class Exam:
    queries: dict[str, Query]  # by id
    metrics: tuple[str, ...]
    scale: Scale
    now: datetime
    policy: tuple[Rule, ...]
    judgments_digest: str = field(compare=False)
    unjudged: Setting = "auto"
    unused_grades: int = field(default=0, compare=False)  # saved by `judge` for queries that are gone
    is_being_judged: bool = field(default=False, compare=False)  # so a query may have only bad grades so far
    doubts: tuple[str, ...] = field(default=(), compare=False)  # on columns that look like a mark and are none
    has_default_now: bool = field(default=False, compare=False)  # the config does not set `now`

    @property
    def depth(self) -> int:
        """How many hits of each ranking the metrics and the rules look at."""
        cutoffs = [Metric.parse(name).cutoff for name in self.metrics]
        return max(cutoffs + [rule.depth for rule in self.policy])

    @property
    def has_judgments(self) -> bool:
        return any(query.grades for query in self.queries.values())

    @property
    def has_weights(self) -> bool:
        return any(query.weight for query in self.queries.values())

    @property
    def judged_documents(self) -> set[str]:
        return set().union(*(query.grades for query in self.queries.values()))

    @property
    def visible_segments(self) -> set[str]:
        """The name of a segment that has only holdouts could give one away."""
        return {name for query in self.queries.values() if not query.holdout for name in query.segments}

    def only(self, keep: Callable[[Query], bool]) -> Exam:
        return replace(self, queries={name: query for name, query in self.queries.items() if keep(query)})

    def with_facts_of(self, newer: Exam) -> Exam:
        return replace(self, policy=tuple(rule.informed_by(newer.policy) for rule in self.policy))

    def informed_by(self, other: Exam, params: Collection[str]) -> Exam:
        """Takes over the other exam's holdouts, and the template variables that only it has.

        None that would outrank one of the `params`, which are under test.
        """
        secret_texts = _secret_texts(other.queries)

        def informed(query: Query) -> Query:
            twin = other.queries.get(query.id, query)
            borrowed = {name: cell for name, cell in twin.variables.items() if name not in params}
            holdout = query.holdout or twin.holdout or text_key(query.text) in secret_texts
            return replace(
                query,
                holdout=holdout,
                notes={**twin.notes, **query.notes},
                variables={**borrowed, **query.variables},
            )

        return replace(self, queries={query.id: informed(query) for query in self.queries.values()})


class ExamReader:
    """Reads an exam once when both sides have the same one."""

    def __init__(self, *, need_text: bool = True) -> None:
        self._today = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
        self._need_text = need_text
        self.file_names: set[str] = set()
        self._known: dict[tuple[tuple[str, ...], WeightUsage], Exam] = {}

    def read(self, config: Config, find: Callable[[str], File], *, allow_missing_grades: bool = False) -> Exam:
        """With `allow_missing_grades`, a missing file under the key `judge` counts as empty."""
        settings = config.part(ExamConfig)
        sets = [(judgments, find(judgments.path)) for judgments in settings.judgments]
        queries_file = find(settings.queries.path) if settings.queries else None
        saved = [_if_there(path, find) for path in (settings.judge.grades, settings.judge.model_grades)]
        if not allow_missing_grades:
            _require_grade_files(config, settings, saved)
        _refuse_double_use(config, saved, [file for _, file in sets])
        files = [queries_file, *(file for _, file in sets), *filter(None, saved)]
        self.file_names.update(file.name for file in files if file)
        key = (repr(settings), *(file.digest if file else "" for file in files))
        weight_usage = detect_weight_usage(config, find) if queries_file else WeightUsage.TRAFFIC
        if (key, weight_usage) not in self._known:
            written, doubts = self._read_queries(config, settings, sets, queries_file, weight_usage)
            by_people, by_model = (read_grade_file(file) if file else {} for file in saved)
            queries = _with_saved(written, by_people, by_model, settings)
            exam = Exam(
                queries=queries,
                metrics=settings.metrics,
                scale=_scale(config, settings, queries.values()),
                now=settings.now or self._today,
                has_default_now=settings.now is None,
                policy=tuple(_naming(queries, rule).with_main_metric(settings.metrics[0]) for rule in settings.policy),
                judgments_digest=fingerprint(key[1:]),
                unjudged=settings.unjudged,
                is_being_judged=any(saved),
                unused_grades=count_unused(written.values(), by_people, by_model),
                doubts=doubts,
            )
            _check_policy(config, exam)
            if not exam.has_weights:
                exam = replace(exam, policy=drop_redundant_weighted_rules(exam.policy))
            self._known[key, weight_usage] = exam
        return self._known[key, weight_usage]

    def _read_queries(
        self,
        config: Config,
        settings: ExamConfig,
        sets: list[tuple[JudgmentsConfig, File]],
        queries_file: File | None,
        weight_usage: WeightUsage,
    ) -> tuple[dict[str, Query], tuple[str, ...]]:
        named_columns = [column_name(name) for name in settings.segments or ()]
        queries: dict[str, Query] = {}
        columns: set[str] = set()
        doubts: dict[str, None] = {}
        for name in dict.fromkeys(judgments.name for judgments, _ in sets) or [None]:
            query_set = QuerySet(["segment"] if settings.segments is None else named_columns)
            if queries_file and settings.queries:
                query_set.read_queries(queries_file, settings.queries.columns, weight_usage)
            for judgments, file in sets:
                if judgments.name == name:
                    query_set.read_judgments(file, judgments)
            columns |= query_set.columns
            doubts |= query_set.doubts
            for query in query_set.queries(need_text=self._need_text):
                _add(queries, query, name)
        if not queries:
            raise InputError(f"{config.where('queries')}: the file holds no queries. Add a row for each.")
        for column in named_columns:
            if column not in columns:
                hint = suggestion(column, columns)
                raise InputError(f"{config.where('segments')}: no file has a column {quoted(column)}. {hint}")
        return _with_secrets_kept(queries), tuple(doubts)


def _if_there(path: str | None, find: Callable[[str], File]) -> File | None:
    try:
        return find(path) if path else None
    except MissingFileError:
        return None


def _require_grade_files(config: Config, settings: ExamConfig, files: Sequence[File | None]) -> None:
    paths = {"grades": settings.judge.grades, "model_grades": settings.judge.model_grades}
    for (key, path), file in zip(paths.items(), files, strict=True):
        if path and file is None:
            command = "rankgate judge --model" if key == "model_grades" else "rankgate judge"
            raise InputError(
                f"{config.where('judge')}: judge.{key} names {quoted(path)}, and that file is missing. Commit it, "
                "or correct the path, which is relative to the config's directory. "
                f"If there are no such grades yet, run {command} to create it, or remove the key."
            )


def _refuse_double_use(config: Config, saved: Sequence[File | None], judgments: Sequence[File]) -> None:
    if twice := {file.name for file in saved if file} & {file.name for file in judgments}:
        raise InputError(f"{config.where('judge')}: {quoted(min(twice))} counts already. Take it out of judgments.")


def _with_saved(
    queries: dict[str, Query], by_people: SavedGrades, by_model: SavedGrades, settings: ExamConfig
) -> dict[str, Query]:
    """Until a team's first grades include a relevant one, there is nothing to score."""
    graded = {name: with_saved_grades(query, by_people, by_model) for name, query in queries.items()}
    can_score = any(grade >= settings.relevant_from for query in graded.values() for grade in query.grades.values())
    return graded if can_score else queries


def _add(queries: dict[str, Query], query: Query, set_name: str | None) -> None:
    """A query that two sets judge is scored once by each, so that their grades never mix."""
    if not query.grades:
        queries.setdefault(query.id, query)
        return
    if set_name:
        query = replace(query, segments=tuple(sorted({*query.segments, set_name})))
    if query.id in queries and queries[query.id].grades:
        query = replace(query, id=f"{query.id}@{set_name or 'unnamed'}", written_id=query.id)
    queries[query.id] = query


def _secret_texts(queries: dict[str, Query]) -> set[str]:
    return {text_key(query.text) for query in queries.values() if query.holdout}


def _with_secrets_kept(queries: dict[str, Query]) -> dict[str, Query]:
    """A holdout's text is no secret if another query shows it."""
    if not (secret := _secret_texts(queries)):
        return queries
    return {
        name: replace(query, holdout=True) if text_key(query.text) in secret else query
        for name, query in queries.items()
    }


def _naming(queries: dict[str, Query], rule: Rule) -> Rule:
    """The rule, with its segment and its queries spelled as the files spell them."""
    if rule.segment:
        segments = {name for query in queries.values() for name in query.segments}
        if others := other_spellings([rule.segment], segments).get(rule.segment):
            rule = rule.model_copy(update={"segment": min(others)})
    if not rule.named_queries:
        return rule
    ids = {name for query in queries.values() for name in (query.id, query.file_id)}
    texts = {query.text for query in queries.values()}
    lacking = set(rule.named_queries) - ids - texts
    found = other_spellings(lacking, texts, text_key) | other_spellings(lacking, ids - texts)
    return rule.respelled({name: others[0] for name, others in found.items() if len(others) == 1}, {})


def _scale(config: Config, settings: ExamConfig, queries: Iterable[Query]) -> Scale:
    best_grade = max((max(query.grades.values()) for query in queries if query.grades), default=None)
    if best_grade is None:
        return Scale(settings.gain, settings.relevant_from)
    if best_grade < settings.relevant_from:
        raise InputError(
            f"{config.where('judgments')}: no document is relevant, since the highest grade is {best_grade:g} "
            f"and relevant_from is {settings.relevant_from:g}. Set relevant_from in the config."
        )
    tops = [min(judgments.scale[1], MAX_GRADE) for judgments in settings.judgments if judgments.scale]
    return Scale(settings.gain, settings.relevant_from, max([best_grade, *tops]))


def _check_policy(config: Config, exam: Exam) -> None:
    queries = exam.queries.values()
    if not exam.has_judgments and all(rule.needs_judgments for rule in exam.policy):
        raise InputError(
            f"{config.where('policy')}: every rule needs judgments, and there are none, so every change would pass. "
            "Add the rules zero_results and churn, or remove the key for the default policy."
        )
    visible = {name for query in queries if not query.holdout for name in (query.id, query.file_id, query.text)}
    applicable_rules = drop_redundant_weighted_rules(exam.policy)
    for number, rule in enumerate(exam.policy):
        judged_only = rule.needs_judgments and exam.has_judgments
        kind = "judged query" if judged_only else "query"
        if rule.segment and not any(
            rule.segment in query.segments for query in queries if query.grades or not judged_only
        ):
            raise InputError(
                f"{config.where('policy', number, 'segment')}: no {kind} is in the segment "
                f"{quoted(rule.segment)}. {suggestion(rule.segment, exam.visible_segments)}"
            )
        requires_weights = isinstance(rule, Mean) and rule.weighted and rule in applicable_rules
        if requires_weights and not any(query.weight for query in queries if rule.segment in (None, *query.segments)):
            raise InputError(
                f"{config.where('policy', number)}: this rule is weighted, and no query{rule.scope} has a weight. "
                "Add the column weight to the queries file, or remove weighted from the rule."
            )
        for name in rule.named_queries:
            if name not in visible:
                place = config.where("policy", number)
                if any(name in (query.id, query.text) for query in queries):
                    raise InputError(f"{place}: a rule cannot name a holdout query, since reports show the rules.")
                raise InputError(f"{place}: no query has the id or text {quoted(name)}. {suggestion(name, visible)}")


def read_loose_queries(judgments: Path, queries: Path | None, grades: Mapping[str, float]) -> tuple[Query, ...]:
    query_set = QuerySet(["segment"])
    if queries:
        query_set.read_queries(loose_file(queries))
    query_set.read_judgments(loose_file(judgments), JudgmentsConfig(path=str(judgments), grades=dict(grades)))
    nameless = query_set.ids_without_text
    return tuple(
        replace(query, text="") if query.id in nameless else query for query in query_set.queries(need_text=False)
    )


def read_loose_exam(config_path: Path | None, judgments: Path | None, queries: Path | None) -> Exam:
    """From files anywhere, for a command that runs no search. A path given here wins over the config's."""
    if not (config_path or judgments or queries):
        raise InputError(
            "There are no judgments. Give --judgments FILE, --queries FILE, or a config with --config FILE."
        )
    folder = config_path.parent if config_path else Path()
    file = loose_file(config_path) if config_path else None
    overrides: dict[str, object] = {}
    for key, path in (("queries", queries), ("judgments", judgments)):
        if path:
            # The config's `grades`, `scale` and `columns` still hold.
            written = Config(file).written(key)
            overrides[key] = (written if isinstance(written, dict) else {}) | {"path": str(path.absolute())}
    return ExamReader(need_text=False).read(Config(file, **overrides), lambda path: loose_file(folder / path))
