"""The release policy: one small class for each rule. Pure."""

from typing import Annotated

from pydantic import Field

from gate.policy.expect import Expect
from gate.policy.hits import Critical
from gate.policy.irrelevant_hits import IrrelevantHits
from gate.policy.parity import Parity
from gate.policy.performance import PerformanceBudget
from gate.policy.pinned import Pinned
from gate.policy.rerank import Rerank
from gate.policy.scores import Mean, PerQuery, RegressedShare
from gate.policy.signals import Signals
from gate.policy.unjudged_queries import Churn, UnjudgedChange
from gate.policy.zero_results import ZeroResults

AnyRule = Annotated[
    Mean
    | PerQuery
    | RegressedShare
    | Critical
    | ZeroResults
    | IrrelevantHits
    | Churn
    | UnjudgedChange
    | Expect
    | Pinned
    | Rerank
    | PerformanceBudget
    | Signals
    | Parity,
    Field(discriminator="rule"),
]

# Real improvements drop some queries by more than 0.10, and a few by far more, while others rise.
DEFAULT_POLICY: tuple[AnyRule, ...] = (
    Mean(max_drop=0.01),
    Mean(max_drop=0.01, weighted=True),  # only where the queries have weights
    RegressedShare(drop=0.10, max_share=0.20, net=True),
    PerQuery(max_drop=0.10, level="warn"),
    PerQuery(max_drop=0.70, net=True),
    Critical(top=3),
    ZeroResults(net=True),
    IrrelevantHits(max_increase=0.5),
    Churn(max_share=0.20, min_overlap=0.5, level="warn"),
    UnjudgedChange(max_share=0.5, min_overlap=0.2),
)
