"""`rankgate judge --model`: checks a language model against people's grades, and then lets it grade the queue."""

import heapq
import os
from collections.abc import Sequence
from contextlib import AbstractContextManager
from statistics import mode

import click
from tabulate import tabulate

from gate.cli.judge.model_agreement import agreement, agreement_of_guessing, beats_guessing
from gate.cli.judge.model_assessor import BudgetSpentError, ModelAssessor
from gate.cli.judge.model_endpoint import KEY_VARIABLE, Endpoint
from gate.cli.judge.model_options import ENDPOINT_VARIABLE
from gate.cli.judge.model_prompt import Prompt
from gate.cli.judge.queue import Pair
from gate.cli.judge.session import Session
from gate.errors import GateError, InputError
from gate.model.result import ShownDocument
from gate.model.search import fingerprint
from gate.model.words import counted
from gate.safe_text import for_log
from gate.system.folders import user_cache
from gate.system.process import INTERRUPTED
from gate.system.progress import Progress

_FEWEST_TO_TELL = 20
_MOST_BETWEEN_VERDICTS = 25


def judge_by_model(
    opening: AbstractContextManager[Session],
    progress: Progress,
    *,
    model: str,
    endpoint: str | None,
    budget: int,
    sample: int,
    trust_model: bool,
) -> None:
    if not model.strip():
        raise InputError("--model is empty. Give the name that the endpoint knows the model by.")
    if not endpoint:
        raise InputError(
            f"--model needs --endpoint or {ENDPOINT_VARIABLE}, since RankGate sends nothing to a place that you did "
            "not name. Ollama's is http://localhost:11434/v1."
        )
    client = Endpoint(endpoint, model, os.environ.get(KEY_VARIABLE, ""), _say)
    assessor = ModelAssessor(client, budget, user_cache() / "model-replies")
    assessor.check_endpoint()
    with opening as session:
        for note in session.notes:
            _say(note)
        try:
            _Judging(session, assessor, progress).run(sample, is_trusted=trust_model)
        except KeyboardInterrupt:
            _say("Interrupted. Run this again to go on.")
            raise click.exceptions.Exit(INTERRUPTED) from None


class _Judging:
    def __init__(self, session: Session, assessor: ModelAssessor, progress: Progress) -> None:
        self._session, self._assessor, self._progress = session, assessor, progress
        self._scale = {choice.grade: choice.label for choice in session.choices}
        self._saved = 0

    def run(self, sample_size: int, *, is_trusted: bool) -> None:
        try:
            if doubt := self._check_against_people(sample_size):
                if not is_trusted:
                    raise GateError(f"{doubt}\nIt graded nothing else. To use its grades even so, add --trust-model.")
                _say(f"{doubt}\nGoing on, since --trust-model is given.")
            self._grade_queue()
        except BudgetSpentError:
            _say(f"The budget of {counted(self._assessor.budget, 'pair')} is spent. Run this again to go on.")
        finally:
            _say(self._summary())
        standing = self._session.refresh() if self._saved else self._session.standing
        _say(f"{standing.headline}. {standing.advice}")

    def _check_against_people(self, sample_size: int) -> str | None:
        """Prints the agreement, and returns the reason not to rely on the model, if there is one."""
        cannot_tell = "RankGate cannot tell whether this model grades as your team does"
        advice = f"Grade {_FEWEST_TO_TELL} hits or more with `rankgate judge`, good ones and bad."
        if not (sample := self._sample(sample_size)):
            return f"{cannot_tell}, since people have graded no document of the corpus. {advice}"
        people, model = [], []
        with self._progress.step(f"Grading {counted(len(sample), 'pair')} that people graded", len(sample)) as advance:
            for pair, document, theirs in sample:
                if (grade := self._grade(pair, document)) is not None:
                    people.append(self._position(theirs))
                    model.append(self._position(grade))
                advance(1)
        if people:
            _say(self._agreement_table(people, model))
        if len(people) < min(len(sample), _FEWEST_TO_TELL):
            return f"{cannot_tell}, since it gave a grade for only {len(people)} of {counted(len(sample), 'pair')}."
        if len(people) < _FEWEST_TO_TELL:
            return f"{cannot_tell} from {counted(len(people), 'pair')}. {advice}"
        if len(set(people)) == 1:
            return f"{cannot_tell}, since people gave every pair of the sample the same grade. {advice}"
        if not beats_guessing(people, model):
            return (
                "On this sample the model is no better than always guessing the commonest grade. "
                "Try a stronger model, or clearer guidelines."
            )
        _say("The model does better than guessing.")
        return None

    def _sample(self, size: int) -> list[tuple[Pair, ShownDocument, float]]:
        """In the order of a hash, so that new grades leave most of the sample, and its cached replies, in place."""
        by_people = {
            Pair(query.id, query.text, document): grade
            for query in self._session.exam.queries.values()
            for document, grade in query.grades.items()
            if document not in query.model_labelled
        }
        pairs = heapq.nsmallest(size * 20, by_people, key=fingerprint)  # the corpus may lack most judged documents
        found = zip(pairs, self._session.documents(pairs), strict=True)
        return [(pair, document, by_people[pair]) for pair, document in found if _fields(document)][:size]

    def _grade_queue(self) -> None:
        passed_over: set[Pair] = set()
        with self._progress.step("Grading the hits that matter most") as advance:
            while not self._session.standing.should_stop:
                # Deciding again takes time, so it is done after each of the first grades, and later less often.
                goal = self._saved + min(1 + self._saved // 10, _MOST_BETWEEN_VERDICTS)
                for pair in (pair for pair in self._session.queue() if pair not in passed_over):
                    passed_over.add(pair)
                    document = self._session.document(pair)
                    if _fields(document) and (grade := self._grade(pair, document)) is not None:
                        self._session.save(pair, grade, self._assessor.name)
                        self._saved += 1
                        advance(1)
                    if self._saved == goal:
                        break
                else:
                    _say("No hit is left that the model can grade.")
                    return
                self._session.refresh()

    def _grade(self, pair: Pair, document: ShownDocument) -> float | None:
        prompt = Prompt(pair.query, _fields(document), self._scale, self._session.guidelines)
        query = self._session.exam.queries.get(pair.query_id)
        return self._assessor.grade(prompt, is_secret=query is None or query.holdout)

    def _position(self, grade: float) -> int:
        """Of the nearest grade on the scale, since people's may be a mean."""
        return min(enumerate(self._scale), key=lambda step: abs(step[1] - grade))[0]

    def _agreement_table(self, people: Sequence[int], model: Sequence[int]) -> str:
        figures = [
            (self._assessor.endpoint.model, agreement(people, model)),
            (f"Always guessing {list(self._scale)[mode(people)]:g}", agreement_of_guessing(people)),
        ]
        rows = [(name, f"{it.exact:.0%}", f"{it.within_one:.0%}", f"{it.kappa:.2f}") for name, it in figures]
        headers = (f"Agreement on {counted(len(people), 'pair')}", "Exact", "Within one", "Weighted kappa")
        return tabulate(rows, headers, disable_numparse=True, colalign=("left", "right", "right", "right"))

    def _summary(self) -> str:
        assessor = self._assessor
        tokens = f", for {counted(assessor.endpoint.tokens, 'token')}" if assessor.endpoint.tokens else ""
        return (
            f"Saved {counted(self._saved, 'model-labelled grade')} to {self._session.file_name}. "
            f"Asked about {counted(assessor.asked, 'pair')}{tokens}. "
            f"Replies that were no grade: {assessor.without_grade:,}."
        )


def _fields(document: ShownDocument) -> dict[str, str]:
    name = "heading" if "title" in document.fields else "title"
    return ({name: document.title} if document.title else {}) | document.fields


def _say(text: str) -> None:
    print(for_log(text), flush=True)  # a progress bar makes room for `print`, and not for click.echo
