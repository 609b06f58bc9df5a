"""The `rq` parameter: what it needs, and proof that it ran."""

from collections.abc import Mapping
from math import isclose
from typing import Any, NamedTuple

from gate.engines.solr.parameters import first
from gate.engines.solr.syntax import Params, local_parameters
from gate.errors import InputError, suggestion
from gate.safe_text import quoted

PARSED = {"debug": ["query"]}
EXPLAINED = {"debug": ["query", "results"], "debug.explain.structured": ["true"]}
# Solr refuses an empty rq, and with none the handler's default would apply.
CHANGES_NOTHING = "{!rerank reRankQuery=*:* reRankDocs=1 reRankWeight=0}"
_DEFAULT_WINDOW = 200


class Reranker(NamedTuple):
    local: Params

    @classmethod
    def of(cls, params: Params) -> Reranker:
        return cls(local_parameters(first(params, "rq"), params))

    @property
    def model(self) -> str | None:
        return first(self.local, "model") or None

    @property
    def window(self) -> int | None:
        """None where nothing is reranked."""
        written = first(self.local, "reRankDocs", str(_DEFAULT_WINDOW))
        return int(written) if self.local and written.isdecimal() else None

    def check(self, required: Mapping[str, Mapping[str, str]], origin: str) -> None:
        """Solr gives some features a default in place of a missing value, and says nothing."""
        if len(self.local.get("model", ())) > 1:
            raise InputError(f"{origin}: Solr interleaves two models at random, so no run repeats. Name one in rq.")
        if self.model is None or not required:
            return
        if self.model not in required:
            raise InputError(
                f"{origin}: rq names the model {quoted(self.model)}. Add its file to ltr.models in rankgate.yml. "
                + suggestion(self.model, required)
            )
        for name, feature in required[self.model].items():
            if f"efi.{name}" not in self.local:
                raise InputError(
                    f"{origin}: the feature {quoted(feature)} needs a value that rq does not give. "
                    f"Add {quoted(f'efi.{name}=...')} to rq, such as efi.query=$q for the query's text."
                )


def has_reranked(explained: dict[str, Any], key: str, score: float | None) -> bool:
    """Whether the query was the model's, and the hit has the score that the model explains."""
    debug = explained["debug"]
    if "{!ltr" not in str(debug.get("parsedquery_toString")):
        return False
    value = debug.get("explain", {}).get(key, {}).get("value")
    return score is None or value is None or isclose(float(value), score, rel_tol=1e-3, abs_tol=1e-4)
