"""The cause that looks like any other: the query reads a field that no document has a value in."""

import re

from gate.explain.evidence import Evidence, View, listed
from gate.explain.mechanism import Mechanism


def empty_field_cause(evidence: Evidence) -> Mechanism | None:
    before, after, fallen = evidence.before, evidence.after, evidence.fallen
    kept = {*after.fields_matched(fallen), *after.fields_matched(evidence.overtaker)}
    lost = [field for field in before.fields_matched(fallen) if field not in kept]
    if not lost or not (empty := sorted(_empty(after) - _empty(before))):
        return None
    # A field that has values and is still searched was lost for some other reason.
    request = after.search.request.decode(errors="replace")
    lost = [
        field for field in lost if field in empty or not re.search(rf"(?<![\w.]){re.escape(field)}(?![\w.])", request)
    ]
    if not lost:
        return None
    sentence = (
        f"No document has a value in {listed(empty, ' or ')}, which the query searches. "
        f"{evidence.names[fallen]} had matched in {listed(lost, ' and ')}."
    )
    return Mechanism("empty_field", listed(empty), sentence)


def _empty(view: View) -> set[str]:
    return view.index.empty_fields([view.search]) | view.index.dynamic_fields([view.search])
