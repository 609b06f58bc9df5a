"""A pull request as the gate sees it: two sides and two exams."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from gate.config.rankgate_yml import Display
from gate.corpus.file_corpus import FileCorpus
from gate.judgments.exam import Exam
from gate.judgments.runs import Run
from gate.model.broken import Broken, usable
from gate.model.search import IndexSpec
from gate.repo.files import File
from gate.sides.side import Side


@dataclass(frozen=True)
class Change:
    """Inputs only. What the base lacks is None."""

    config: str
    candidate: Side
    exam: Exam
    baseline: Side | Broken | None = None
    base_exam: Exam | Broken | None = None
    head_commit: str | None = None
    base_commit: str | None = None
    saved_run: Run | None = None  # stands in for the baseline's rankings
    uncompared_corpus: tuple[str, ...] = ()  # files that git does not hold for the base, and that both sides load
    author_may_accept: bool = False
    base_files: Mapping[str, File] | None = None  # those that have been read
    exam_files: frozenset[str] = frozenset()
    adds_the_gate: bool = False  # the base has no config, so it is no fault if its files do not run
    fix_seconds: float | None = None  # the config's budget for trying edits
    no_baseline: str = ""  # why those files could not be read
    display: Display = field(default_factory=Display)  # as the pull request's config has it

    @property
    def changed_files(self) -> list[str]:
        """Among those read so far: a template reads what it includes only when it renders."""
        if self.base_files is None:
            return []
        old, working, baseline = self.base_files, self.candidate.folder.tree, usable(self.baseline)
        ours, theirs = self.candidate.corpus, baseline.corpus if baseline else None
        shared = {file.name for file in ours.files} if ours and theirs and ours.digest == theirs.digest else set()
        shared.update(self.uncompared_corpus)
        if self.adds_the_gate:  # rolling back the search must not remove the gate
            shared.update([self.config, *self.exam_files])
        edited = (
            name
            for name, file in working.seen.items()
            if name not in shared and (name not in old or old[name].digest != file.digest)
        )
        deleted = (name for name in old if not os.path.lexists(working.repository.root / name))
        return sorted({*edited, *deleted})

    def indexes(self, exam: Exam) -> tuple[IndexSpec | None, IndexSpec]:
        """The baseline's and the candidate's, as they are loaded for this exam."""
        new = replace(self.candidate.index, now=exam.now)
        if baseline := usable(self.baseline):
            return replace(baseline.index, now=exam.now), new.after(baseline.index)
        return None, new

    @property
    def corpora(self) -> tuple[FileCorpus, ...]:
        """The baseline's, and then the candidate's if it is another."""
        found = tuple(side.corpus for side in (usable(self.baseline), self.candidate) if side and side.corpus)
        return found[:1] if found[:1] == found[1:] else found
