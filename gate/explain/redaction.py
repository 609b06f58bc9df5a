"""Removes uncommitted values from a result's messages. Engines, parsers and commands all repeat their input."""

import re
from collections.abc import Iterable
from contextlib import suppress

from pydantic import BaseModel

from gate.model.result import Breakdown, Cause, Contribution, Finding, QueryResult, Result, RuleOutcome
from gate.repo.git import GitError, Repository
from gate.repo.trees import WorkingTree
from gate.repo.uncommitted import UncommittedContent
from gate.sides.change import Change

REDACTED = "***"

# A shorter value, such as a boost, would also match unrelated parts of a message.
_MIN_VALUE_LENGTH = 6
_VALUE = re.compile(r"""[^\s"'`,:;=<>()\[\]{}\\…]+""")
# An analyzer splits a value into such words, and may lowercase them.
_WORD = re.compile(r"[^\W_]+")
_FIELDS_WITH_MESSAGES: dict[type[BaseModel], tuple[str, ...]] = {
    Result: ("error", "findings", "checks", "rules", "document_notes", "queries"),
    Finding: ("message",),
    RuleOutcome: ("demand",),
    QueryResult: ("cause",),
    Cause: ("subject", "sentence", "breakdowns"),
    Breakdown: ("baseline", "candidate"),
    Contribution: ("name",),
}


def redact_uncommitted_values(result: Result, repository: Repository, change: Change | None) -> Result:
    """`change` is None if reading it failed. Every modified tracked file is then a possible source of a message."""
    values = _find_uncommitted_values(repository, change)
    return _Redactor(values).redact_record(result) if values else result


def _find_uncommitted_values(repository: Repository, change: Change | None) -> set[str]:
    tree = change.candidate.folder.tree if change else WorkingTree(repository)
    file_names = set(tree.seen)
    if change is None or change.candidate.config.query.command:
        with suppress(GitError):  # the repository has no commit
            file_names.update(repository.git("diff", "-z", "--name-only", "--no-renames", "HEAD", "--").split("\0"))
    if change:
        # Documents and queries are the subject of the report, and an earlier step may legitimately write them.
        corpus_files = {file.name for corpus in change.corpora for file in corpus.files}
        file_names -= (corpus_files | change.exam_files) - {change.config}
    uncommitted = UncommittedContent(tree, [repository.commit_of("HEAD")])
    values: set[str] = set()
    for file_name in filter(repository.tracks, file_names - {""}):
        if lines := uncommitted.get_lines(file_name):
            values |= _extract_values(lines) - _extract_values([uncommitted.read_committed_text(file_name)])
    return values


def _extract_values(lines: Iterable[str]) -> set[str]:
    text = "\n".join(lines).casefold()
    return {value for pattern in (_VALUE, _WORD) for value in pattern.findall(text) if len(value) >= _MIN_VALUE_LENGTH}


class _Redactor:
    def __init__(self, values: set[str]) -> None:
        self._values = values

    def redact_record[Record: BaseModel](self, record: Record) -> Record:
        field_names = _FIELDS_WITH_MESSAGES[type(record)]
        return record.model_copy(update={name: self._redact_field(getattr(record, name)) for name in field_names})

    def _redact_field(self, field_value: object) -> object:
        match field_value:
            case str():
                return _WORD.sub(self._redact_match, _VALUE.sub(self._redact_match, field_value))
            case list():
                return [self._redact_field(item) for item in field_value]
            case BaseModel():
                return self.redact_record(field_value)
        return field_value

    def _redact_match(self, match: re.Match[str]) -> str:
        text = match[0].casefold()
        is_truncated = len(text) >= _MIN_VALUE_LENGTH and match.string.startswith(("…", "..."), match.end())
        if text in self._values or (is_truncated and any(value.startswith(text) for value in self._values)):
            return REDACTED
        return match[0]
