from typing import NamedTuple

from gate.model.result import CauseKind


class Mechanism(NamedTuple):
    """How a change made a document fall."""

    kind: CauseKind
    subject: str  # what queries that share this cause have in common, such as a field
    sentence: str


UNSETTLED = Mechanism("unsettled", "", "The engine's evidence does not settle why.")
UNEXPLAINED = Mechanism(
    "unsettled", "", "RankGate does not explain the scores of this retriever, hybrid or k-NN query."
)
