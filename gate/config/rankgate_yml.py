"""rankgate.yml. Its parts are checked apart, since a base branch can have one of them broken."""

import posixpath
import re
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, field_validator, model_validator
from pydantic_core import ErrorDetails

from gate.errors import InputError, suggestion
from gate.model.engine_config import EngineConfig
from gate.model.engine_kinds import known_kinds
from gate.model.section import Moment, Section, Text, UnknownKeyError, one_or_many
from gate.policy import DEFAULT_POLICY, AnyRule
from gate.policy.rule import MetricName
from gate.repo.files import File
from gate.repo.structured import line_of, read_structured
from gate.safe_text import quoted

_PATTERN_HINTS = {
    "version": "write the whole version, such as 3.5.0.",
    "modules": "write a module's name, such as analysis-extras.",
    "existing": "write the name of one index, alias or collection.",
    "handler": "write a handler's path, such as /browse.",
    "sha256": "write the 64 digits that sha256sum prints.",
    "heap": "write a size such as 512m or 2g.",
    "image": "write an image's name, such as my-team/search:1.2.0.",
}


Paths = Annotated[tuple[Text, ...], BeforeValidator(one_or_many)]
FieldNames = Paths


class IndexConfig(Section):
    shorthand = "path"
    path: Paths = ()
    existing: Annotated[Text, Field(pattern=r"^[^\W_][\w.-]*$")] | None = None

    @model_validator(mode="after")
    def _is_one_thing(self) -> Self:
        if bool(self.path) == bool(self.existing):
            raise ValueError("give the config's path, or {existing: NAME} for an index at the engine URL.")
        return self


class RequestsConfig(Section):
    baseline: Text
    candidate: Text

    @model_validator(mode="after")
    def _has_two_files(self) -> Self:
        if posixpath.normpath(self.baseline) == posixpath.normpath(self.candidate):
            raise ValueError("render each side into a file of its own.")
        return self


class QueryConfig(Section):
    shorthand = "path"
    path: Text | None = None
    params: dict[str, Any] | Text = Field(default_factory=dict)
    id: Text | None = None
    text_param: Text = "query"
    handler: Annotated[Text, Field(pattern=r"^/?[\w-]+([./][\w-]+)*$")] | None = None
    command: tuple[Text, ...] = ()
    external: tuple[Text, ...] = ()
    requests: RequestsConfig | None = None

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if sum(map(bool, (self.path or self.id, self.command, self.requests))) != 1:
            raise ValueError("give one of path, command and requests.")
        return self


class LtrConfig(Section):
    features: Paths
    models: Paths


class CorpusConfig(Section):
    shorthand = "path"
    path: Paths = ()
    url: Text | None = None
    sha256: Annotated[Text, Field(pattern="^[0-9a-fA-F]{64}$")] | None = None
    id_field: Text = "id"
    variant_id_field: Text | None = None
    title_field: Text = "title"
    fields: FieldNames = ()
    image_field: Text | None = None

    @property
    def address(self) -> str | None:
        return self.url or next((path for path in self.path if "://" in path), None)

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if bool(self.path) == bool(self.url) or (self.address and len(self.path) > 1):
            raise ValueError("give paths, or one URL.")
        is_insecure = self.address and not re.match(r"https://[\w.-]+(:\d+)?/", self.address)
        if bool(self.address) != bool(self.sha256) or is_insecure:
            raise ValueError("a download is written {url: https://..., sha256: ...}, so that it cannot change unseen.")
        return self


class SearchConfig(Section):
    """What is under test."""

    engine: EngineConfig
    index: IndexConfig
    query: QueryConfig
    corpus: CorpusConfig | None = None
    files: dict[str, Text] = Field(default_factory=dict)
    setup: Paths = ()
    ltr: LtrConfig | None = None

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.corpus is None and not self.index.existing:
            raise ValueError('the key "corpus" is missing. Add it.')
        if self.index.existing and (self.files or self.setup or self.ltr):
            raise ValueError("an existing index is only searched. Remove files, setup and ltr.")
        return self

    @model_validator(mode="after")
    def _fits_the_engine(self) -> Self:
        kind = known_kinds()[self.engine.kind]
        optional = {"ltr": self.ltr, "engine.modules": self.engine.modules, "query.handler": self.query.handler}
        for key, value in optional.items():
            if value and key not in kind.keys:
                products = " and ".join(other.product for other in known_kinds().values() if key in other.keys)
                raise ValueError(f"{key} is for {products}. Remove it.")
        if not kind.has_search_templates and (self.query.id or (self.query.path or "").lower().endswith(".mustache")):
            raise ValueError(f"{kind.product} has no search templates. Use a .json, .yml or .j2 query.")
        return self


QueryColumn = Literal["query_id", "query", "segment", "critical", "holdout"]
QueriesFileColumn = Literal[QueryColumn, "weight"]
JudgmentColumn = Literal[QueryColumn, "document_id", "grade", "rater"]


def _each_once(columns: dict[str, str | None]) -> dict[str, str | None]:
    given = [name for name in columns.values() if name]
    if len(set(given)) < len(given):
        raise ValueError("one column is named for two things. Name it once.")
    return columns


class QueriesConfig(Section):
    shorthand = "path"
    path: Text
    columns: Annotated[dict[QueriesFileColumn, Text | None], AfterValidator(_each_once)] = Field(default_factory=dict)


class JudgmentsConfig(Section):
    shorthand = "path"
    path: Text
    name: Text | None = None
    grades: dict[str, float] = Field(default_factory=dict)
    scale: tuple[float, float] | None = None
    columns: Annotated[dict[JudgmentColumn, Text | None], AfterValidator(_each_once)] = Field(default_factory=dict)


class JudgeConfig(Section):
    """For `rankgate judge`. It creates a file of grades that does not exist."""

    shorthand = "grades"
    grades: Text | None = None  # people's
    model_grades: Text | None = None
    guidelines: Text | None = None
    fields: FieldNames = ()
    image_field: Text | None = None

    @model_validator(mode="after")
    def _keeps_models_apart(self) -> Self:
        if (
            self.grades
            and self.model_grades
            and posixpath.normpath(self.grades) == posixpath.normpath(self.model_grades)
        ):
            raise ValueError("give grades and model_grades a file each.")
        return self


class ExamConfig(Section):
    """What grades it."""

    judgments: Annotated[tuple[JudgmentsConfig, ...], BeforeValidator(one_or_many), Field(min_length=1)] = ()
    queries: QueriesConfig | None = None
    judge: JudgeConfig = Field(default_factory=JudgeConfig)
    segments: Annotated[tuple[Text, ...], BeforeValidator(one_or_many)] | None = None
    metrics: Annotated[
        tuple[MetricName, ...],
        BeforeValidator(one_or_many),
        Field(min_length=1),
        AfterValidator(lambda names: tuple(dict.fromkeys(names))),
    ] = ("ndcg@10", "mrr@10", "precision@5")
    gain: Literal["exponential", "linear"] = "exponential"
    relevant_from: float = Field(default=1, gt=0)
    unjudged: Literal["auto", "estimate", "irrelevant"] = "auto"
    now: Moment | None = None
    policy: tuple[AnyRule, ...] = DEFAULT_POLICY

    @model_validator(mode="after")
    def _has_queries(self) -> Self:
        if not (self.judgments or self.queries):
            raise ValueError('the key "judgments" is missing. Add it, or "queries" to start without judgments.')
        return self

    @field_validator("policy", mode="before")
    @classmethod
    def _has_rules(cls, rules: object) -> object:
        if not rules:
            raise ValueError("no rule is listed, so every change would pass. Remove the key for the default policy.")
        return rules


class Display(NamedTuple):
    """What a page shows of a hit, besides its title and id. It is no part of search, nor of the exam."""

    fields: tuple[str, ...] = ()
    image_field: str | None = None


class DocumentsConfig(Section):
    """The documents and how they are shown, which `compare` needs without the rest of the search config."""

    corpus: CorpusConfig | None = None
    judge: JudgeConfig = Field(default_factory=JudgeConfig)

    def display(self, *, for_judging: bool = False) -> Display:
        """A key that only one of `corpus` and `judge` has holds for both pages."""
        corpus = self.corpus or self.judge
        own, other = (self.judge, corpus) if for_judging else (corpus, self.judge)
        return Display(own.fields or other.fields, own.image_field or other.image_field)


class AcceptConfig(Section):
    allow_author: bool = False


class ReviewConfig(Section):
    """Who may let a failure through. Only the base's counts."""

    accept: AcceptConfig = Field(default_factory=AcceptConfig)


class FixConfig(Section):
    shorthand = "seconds"
    seconds: float | None = Field(default=None, ge=0)  # 0 switches it off


class ExplainConfig(Section):
    """What happens after the verdict."""

    fix: FixConfig = Field(default_factory=FixConfig)


class Config:
    def __init__(self, file: File | None, **overrides: Any) -> None:
        """`overrides` come from the command line."""
        self.file, self.name = file, file.name if file else "The command line"
        self._values: dict[str, Any] = read_structured(file) if file else {}
        if not isinstance(self._values, dict):
            raise InputError(f"{self.name} needs the keys engine, index, query, corpus, and judgments or queries.")
        self._values |= overrides
        known = {
            *SearchConfig.model_fields,
            *ExamConfig.model_fields,
            *ReviewConfig.model_fields,
            *ExplainConfig.model_fields,
        }
        for key in self._values:
            if key not in known:
                raise InputError(f"{self.where(key)}: {UnknownKeyError(key, known)}")

    def part[Part: (ExplainConfig, SearchConfig, DocumentsConfig, ExamConfig, ReviewConfig)](
        self, model: type[Part]
    ) -> Part:
        try:
            return model.model_validate({k: v for k, v in self._values.items() if k in model.model_fields})
        except ValidationError as error:
            raise InputError(self._describe(error.errors()[0])) from None

    def written(self, key: str) -> Any:
        return self._values.get(key)

    def where(self, *path: str | int) -> str:
        line = line_of(self.file, path) if self.file else None
        return self.name + (f", line {line}" if line else "")

    def _describe(self, error: ErrorDetails) -> str:
        path, context = error["loc"], error.get("ctx", {})
        key = next((step for step in reversed(path) if isinstance(step, str)), "")
        match error["type"]:
            case "value_error" if isinstance(context["error"], UnknownKeyError):
                return f"{self.where(*path, context['error'].key)}: {context['error']}"
            case "missing" if key == path[-1]:
                return f"{self.where(*path)}: the key {quoted(key)} is missing. Add it."
            case "literal_error" if key == "[key]":
                return f"{self.where(*path[:-1])}: unknown key {quoted(str(path[-2]))}. Write {context['expected']}."
            case "value_error":
                problem = str(context["error"])
            case "union_tag_invalid":
                rules = context["expected_tags"].replace("'", "").split(", ")
                problem = f"there is no rule {quoted(context['tag'])}. {suggestion(context['tag'], rules)}"
            case "union_tag_not_found" | "model_attributes_type":
                problem = "write each rule like {rule: mean, max_drop: 0.01}."
            case "model_type":
                problem = "write keys and values here, like {key: value, other: value}."
            case "tuple_type":
                problem = "write a list here."
            case "string_pattern_mismatch":
                problem = _PATTERN_HINTS[key]
            case _:
                problem = error["msg"].replace("Input", "this", 1) + "."
        return f"{self.where(*path)}, {key}: {problem}" if key else f"{self.name}: {problem}"
