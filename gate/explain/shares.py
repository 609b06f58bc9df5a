"""A score tree as the shares that fields, functions and learned features have in it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from math import prod

from gate.engines.explanation import ScoreTree
from gate.safe_text import quoted

# The values are structure. What a node stands for is only ever in its description.
_TERMS = re.compile(r"weight\((?!FunctionScoreQuery)(?P<clause>.*) in \d+\) \[", re.S)
_TERM = re.compile(r'(?P<field>[\w.@-]+):(?:"(?P<phrase>[^"]*)"|(?P<term>[^\s)^]+))')
_FUNCTION_FIELD = re.compile(
    r"doc\[['\"]([\w.-]+)|Function for field ([\w.-]+)|for the ([\w.-]+) feature|"
    r"\b(?:int|long|float|double|date|ord)\(([\w.-]+)\)"
)
_FUNCTION = re.compile(
    r"field value function|Function for field|script score function|FunctionQuery\(|\w+ function on|Distance score"
)
_VECTOR = re.compile(r"within top \w+")
_TIE_BREAKER = re.compile(r"max plus ([\d.E-]+) times others")
_FEATURE_NAME = re.compile(r"\bname=([^,\]\s]+)")


@dataclass(frozen=True)
class Share:
    name: str  # as a sentence says it
    value: float  # what it adds to the score, or for a factor what it multiplies it by
    own_value: float  # before a dis_max weighs it against the others
    is_factor: bool = False
    field: str | None = None
    terms: tuple[str, ...] = ()
    weight: float = 1.0  # the part of it that a dis_max counts

    def times(self, scale: float) -> Share:
        return self if self.is_factor else replace(self, value=self.value * scale, own_value=self.own_value * scale)


def shares_of(tree: ScoreTree) -> list[Share]:
    return list(_shares(tree))


def totals(shares: Iterable[Share]) -> dict[str, Share]:
    """One share for each name."""
    grouped: dict[str, list[Share]] = defaultdict(list)
    for share in shares:
        grouped[share.name].append(share)
    return {name: _total(group) for name, group in grouped.items()}


def _total(group: list[Share]) -> Share:
    # A function that is both added and multiplied in has no one figure. The added part is the one that sums.
    added = [share for share in group if not share.is_factor]
    if not added:
        factor = prod(share.value for share in group)
        return replace(group[0], value=factor, own_value=factor)
    return replace(
        added[0],
        value=sum(share.value for share in added),
        own_value=sum(share.own_value for share in added),
        weight=min(share.weight for share in added),
    )


def figure(value: float) -> str:
    """A small score keeps its digits, so that it never reads as 0."""
    return f"{value:,.2f}" if abs(value) >= 0.1 else f"{value or 0:.2g}"


def _shares(node: ScoreTree) -> Iterator[Share]:
    text, children = node.description, node.children
    if (clause := _TERMS.match(text)) and (found := list(_TERM.finditer(clause["clause"]))):
        terms = tuple(word for term in found for word in (term["term"] or term["phrase"]).split())
        field = found[0]["field"]
        yield Share(f"the field {quoted(field)}", node.value, node.value, field=field, terms=terms)
    elif children and children[0].description == "weight on feature":
        yield from _feature(node)
    elif "Model(name=" in text and not any(child.children for child in children):
        yield Share("the LTR model", node.value, node.value)
    elif _VECTOR.match(text):
        yield Share("the vector match", node.value, node.value)
    elif _FUNCTION.match(text) or not children:
        if node.value:
            yield Share(_function_name(node), node.value, node.value)
    elif text.endswith(("product of:", "prod of:")) or "score mode [multiply]" in text:
        yield from _product(node)
    elif text.startswith("min of"):
        yield from _shares(min(children, key=lambda child: child.value))
    else:
        yield from _sum(node)


def _feature(node: ScoreTree) -> Iterator[Share]:
    weight, feature = node.children[0].value, node.children[-1]
    if name := _FEATURE_NAME.match(feature.description.partition("[")[2]):
        yield Share(f"the LTR feature {quoted(name[1])}", node.value, node.value)
        return
    for share in (share for child in feature.children for share in _shares(child)):
        yield share.times(weight)


def _sum(node: ScoreTree) -> Iterator[Share]:
    tie = _TIE_BREAKER.search(node.description)
    others = float(tie[1]) if tie else 0.0 if re.search(r"max of|mode \[max\]", node.description) else 1.0
    best = max(node.children, key=lambda child: child.value)
    for child in node.children:
        for share in _shares(child):
            is_whole = child is best or share.is_factor
            yield share if is_whole else replace(share, value=share.value * others, weight=share.weight * others)


def _product(node: ScoreTree) -> Iterator[Share]:
    varying = [(child, shares) for child in node.children if not _is_constant(child) and (shares := shares_of(child))]
    if not varying:
        yield Share(_function_name(node), node.value, node.value)
        return
    (_, main_shares), *factors = sorted(varying, key=lambda pair: not any(share.terms for share in pair[1]))
    scale = prod(child.value for child in node.children if _is_constant(child) and child.value)
    for share in main_shares:
        yield share.times(scale)
    for child, shares in factors:
        yield Share(
            " and ".join(dict.fromkeys(share.name for share in shares)), child.value, child.value, is_factor=True
        )


def _is_constant(node: ScoreTree) -> bool:
    return not node.children and not (
        _FUNCTION.match(node.description) or _VECTOR.match(node.description) or _FUNCTION_FIELD.search(node.description)
    )


def _function_name(node: ScoreTree) -> str:
    descriptions = " ".join([node.description, *(child.description for child in node.children)])
    if fields := dict.fromkeys("".join(groups) for groups in _FUNCTION_FIELD.findall(descriptions)):
        return "the function on " + " and ".join(map(quoted, fields))
    if node.description.startswith("script score"):
        return "the script"
    filters = (
        child.description.removeprefix("match filter: ")
        for child in node.children
        if child.description.startswith("match filter: ")
    )
    return f"the boost for {quoted(next(filters, node.description.partition('^')[0]), 60)}"
