"""A pull request as its smallest edits, and its files with any of them undone."""

import posixpath
from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from gate.errors import InputError
from gate.explain.edits.changed_files import ChangedFile, changed_files
from gate.explain.edits.definitions import Dependencies, Names, names_in
from gate.explain.edits.described import LONGEST_VALUE, described
from gate.explain.edits.disclosure import Disclosure
from gate.explain.edits.file_diff import FileDiff, Piece
from gate.explain.edits.holdouts import Holdouts
from gate.explain.edits.numbers import ChangedNumber, changed_number
from gate.explain.edits.twins import twin_key
from gate.model.broken import usable
from gate.model.result import Edit, Part
from gate.repo.files import File, UnwrittenFile
from gate.repo.uncommitted import MAX_COMPARED_BYTES
from gate.safe_text import one_line, without_url_secrets
from gate.sides.change import Change
from gate.sides.side import Side

LARGEST_SPLIT_BYTES = MAX_COMPARED_BYTES  # a larger file is never quoted
_PART_OF_KEY: dict[str, Part] = dict.fromkeys(["engine", "index", "files", "setup", "ltr"], "index")
_PART_OF_KEY |= {"query": "query", "corpus": "corpus"}
_ONLY_SHOWN = {("corpus", key) for key in ("title_field", "fields", "image_field")}
_EXACT_QUERIES = {"term", "terms", "ids", "pinned"}  # their numbers are ids, with nothing between two of them

# For each edit that is not kept: None if it is undone, or the number to which it is moved back.
Version = Mapping[int, float | None]


@dataclass(frozen=True)
class _Source:
    file: ChangedFile
    part: Part
    diff: FileDiff | None = None  # None for the file as a whole
    piece: Piece | None = None


class Edits:
    """An edit is given by its position."""

    def __init__(self, change: Change, *, is_ci: bool = False) -> None:
        baseline = usable(change.baseline)
        assert baseline
        self._change = change
        exams = filter(None, (change.exam, usable(change.base_exam)))
        self.holdouts = Holdouts(query for exam in exams for query in exam.queries.values())
        self.disclosure = Disclosure(change, is_ci=is_ci)
        files = changed_files(change, baseline)
        renamed = [(file.old.name, file.name) for file in files if file.old and file.old.name != file.name]
        split = (source for file in files for source in self._split(file))
        self._sources = [source for source in split if not _follows_a_renaming(source, renamed)]
        self.rendered = self._add_rendered(baseline)

    def __len__(self) -> int:
        return len(self._sources)

    def part(self, number: int) -> Part:
        return self._sources[number].part

    def file_name(self, number: int) -> str:
        return self._sources[number].file.name

    def is_in_a_new_word_list(self, number: int) -> bool:
        return any(number in words for words in self._word_lists.values())

    @property
    def lines_by_word_list(self) -> list[set[int]]:
        lists: dict[Hashable, set[int]] = {}
        for number, source in enumerate(self._sources):
            if source.piece and source.piece.is_word:
                lists.setdefault((source.file.name, source.piece.path), set()).add(number)
        return list(lists.values())

    def record(self, number: int) -> Edit:
        source = self._sources[number]
        whole = Edit(part=source.part, file=source.file.name)
        if not (source.diff and source.piece):
            return whole
        edit = described(whole, source.diff, source.piece, self.holdouts)
        if self.disclosure.is_key_withheld(edit.file, source.piece.path):
            return whole.model_copy(update={"line": edit.line})
        if self.disclosure.is_value_withheld(edit.file, source.diff, source.piece):
            return edit.model_copy(update={"before": None, "after": None})
        return edit

    def disclose_causes(self, edit_indices: Iterable[int]) -> None:
        """Allow quoting each file in which one of these edits, which were measured to affect search, is uncommitted."""
        for source in (self._sources[index] for index in edit_indices):
            diff, piece = source.diff, source.piece
            if not (diff and piece) or self.disclosure.is_value_withheld(source.file.name, diff, piece):
                self.disclosure.disclose_file(source.file.name)

    def number_in(self, number: int) -> ChangedNumber | None:
        source = self._sources[number]
        diff, piece = source.diff, source.piece
        if not (diff and piece and len(piece.new) == 1 and len(piece.old) <= 1) or piece.is_word:
            return None
        if piece.only_start_tag or piece.path[:1] in (("engine",), ("luceneMatchVersion",)):
            return None
        if not _EXACT_QUERIES.isdisjoint(piece.path) and piece.path[-1] != "boost":
            return None
        before = diff.old[slice(*piece.old[0].value)] if piece.old else None
        return changed_number(before, diff.new[slice(*piece.new[0].value)])

    def shown_with(self, number: int, value: float) -> str:
        """The edit's `after`, with its number moved back."""
        changed = self.number_in(number)
        assert changed
        text = without_url_secrets(" ".join(changed.written(value).split()).strip("\"'"))
        is_shown = self.record(number).after is not None and len(text) <= LONGEST_VALUE
        return one_line(text) if is_shown else f"{value:g}"

    def fit_a_patch(self, numbers: Iterable[int]) -> bool:
        return not any(number == self.rendered or self._sources[number].file.may_be_secret for number in numbers)

    def files_of(self, version: Version) -> dict[str, File | None]:
        """Those that differ from the pull request's. None for one that is not there."""
        files: dict[str, File | None] = {}
        choices: dict[FileDiff, dict[Piece, str | None]] = {}
        for number, value in version.items():
            source, changed = self._sources[number], None if value is None else self.number_in(number)
            if source.diff and source.piece:
                written = changed.written(value) if changed and value is not None else None
                choices.setdefault(source.diff, {})[source.piece] = written
            elif number != self.rendered:
                files[source.file.name] = source.file.old
        for diff, chosen in choices.items():
            file = self._files[diff]
            content = diff.written(chosen).encode(errors="surrogateescape")
            content = content.replace(b"\n", b"\r\n") if _has_crlf(file.new) else content
            files.setdefault(file.name, UnwrittenFile(file.name, len(content), content))
        return files

    @cached_property
    def dependencies(self) -> Dependencies:
        twins: dict[Hashable, list[int]] = {}
        for number, source in enumerate(self._sources):
            if source.part == "index" and source.diff and source.piece and (key := twin_key(source.diff, source.piece)):
                twins.setdefault(key, []).append(number)
        return Dependencies([self._names(source) for source in self._sources], self._word_lists, twins.values())

    @cached_property
    def _word_lists(self) -> dict[int, set[int]]:
        """The entries of each that is new."""
        numbers = {source.piece or source.file.name: number for number, source in enumerate(self._sources)}
        found: dict[int, set[int]] = {}
        for number, source in enumerate(self._sources):
            if source.piece and (source.piece.within or source.file.old is None):
                found.setdefault(numbers[source.piece.within or source.file.name], set()).add(number)
        return found

    @cached_property
    def _files(self) -> dict[FileDiff, ChangedFile]:
        return {source.diff: source.file for source in self._sources if source.diff}

    def _split(self, file: ChangedFile) -> Iterator[_Source]:
        if file.old and file.new and file.old.digest == file.new.digest:  # it was only moved
            return
        is_config = file.name == self._change.config
        is_new_word_list = file.old is None and file.part == "index" and file.name.lower().endswith(".txt")
        is_split = (file.old or is_new_word_list) and not file.may_be_secret
        diff = _diff_of(file, of_index=file.part == "index") if is_split else None
        if is_config:
            for piece in diff.pieces if diff else ():
                if piece.path and (part := _PART_OF_KEY.get(piece.path[0])) and piece.path[:2] not in _ONLY_SHOWN:
                    yield _Source(file, part, diff, piece)
            return
        if diff is None or is_new_word_list:
            yield _Source(file, file.part)
        if diff and (len(diff.pieces) > 1 or not is_new_word_list):
            yield from (_Source(file, file.part, diff, piece) for piece in diff.pieces)

    def _add_rendered(self, baseline: Side) -> int | None:
        """Requests that an earlier step rendered are one edit, which no patch can undo."""
        candidate = self._change.candidate
        is_rendered = baseline.config.query.requests or candidate.config.query.requests
        if not is_rendered or baseline.template.digest == candidate.template.digest:
            return None
        name = candidate.template.name if candidate.config.query.requests else self._change.config
        self._sources.append(_Source(ChangedFile(name, "query", None, None), "query"))
        return len(self._sources) - 1

    def _names(self, source: _Source) -> tuple[Names, Names]:
        diff, piece, file = source.diff, source.piece, source.file
        if not (diff and piece):
            own = Names(frozenset([posixpath.basename(file.name)]))
            return (own if file.old else Names()), (own if file.new else Names())
        if piece.is_word:
            return Names(), Names()
        old, new = (
            names_in(nodes, piece.path, text, may_define=source.part == "index")
            for nodes, text in ((piece.old, diff.old), (piece.new, diff.new))
        )
        if self._is_a_parameter(file, piece):
            name = frozenset(piece.path[-1:])
            return old._replace(defined=name if piece.old else frozenset()), new._replace(
                defined=name if piece.new else frozenset()
            )
        return old, new

    def _is_a_parameter(self, file: ChangedFile, piece: Piece) -> bool:
        candidate = self._change.candidate
        if isinstance(params := candidate.config.query.params, str):
            return file.name == candidate.folder.name_of(params)
        return file.name == self._change.config and piece.path[:2] == ("query", "params")


def _diff_of(file: ChangedFile, *, of_index: bool) -> FileDiff | None:
    with suppress(InputError):
        sides = list(filter(None, (file.old, file.new)))
        if file.new and file.part != "corpus" and max(side.size for side in sides) <= LARGEST_SPLIT_BYTES:
            old, new = file.old.read() if file.old else b"", file.new.read()
            if b"\0" not in old + new and not file.name.lower().endswith(".gz"):
                # git may hold other line ends than the working tree.
                old = old.replace(b"\r\n", b"\n") if b"\r" not in new or _has_crlf(file.new) else old
                new = new.replace(b"\r\n", b"\n") if _has_crlf(file.new) else new
                return FileDiff(
                    file.name, *(side.decode(errors="surrogateescape") for side in (old, new)), of_index=of_index
                )
    return None


def _has_crlf(file: File | None) -> bool:
    """On every line."""
    content = file.read() if file else b""
    return content.count(b"\r\n") == content.count(b"\n") > 0


def _follows_a_renaming(source: _Source, renamed: list[tuple[str, str]]) -> bool:
    """Whether it only keeps a path leading to the same file, when either file has moved."""
    piece = source.piece
    if not (source.diff and piece and len(piece.old) == len(piece.new) == 1):
        return False
    if source.file.old and piece.old[0].text and piece.new[0].text:
        was, now = _beside(source.file.old.name, piece.old[0].text), _beside(source.file.name, piece.new[0].text)
        if (was, now) in renamed or (was == now and source.file.old.name != source.file.name):
            return True
    before, after = source.diff.old[slice(*piece.old[0].value)], source.diff.new[slice(*piece.new[0].value)]
    for old, new in renamed:
        old_steps, new_steps = old.split("/"), new.split("/")
        differing = [pair for pair in zip(old_steps[::-1], new_steps[::-1], strict=False) if pair[0] != pair[1]]
        if differing and differing[0][0] in before and before.replace(*differing[0]) == after:
            return True
    return False


def _beside(name: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(name), path))
