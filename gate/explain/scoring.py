"""Causes in scoring: the field, function or feature that moved most in the overtaking document's favour."""

from collections.abc import Iterable, Mapping
from math import isclose, log
from typing import NamedTuple

from gate.explain.evidence import Evidence, View
from gate.explain.mechanism import UNSETTLED, Mechanism
from gate.explain.shares import Share, figure, totals
from gate.model.words import capitalised

_TINY = 1e-6
_CLOSE = 1e-3  # relative: the engine's floats have seven digits, and some of its sums fewer


class _Side(NamedTuple):
    """Both documents' shares, by name."""

    fallen: Mapping[str, Share]
    overtaker: Mapping[str, Share]

    def named(self, name: str) -> list[Share]:
        return [shares[name] for shares in self if name in shares]

    def lead(self, name: str, *, own: bool = False) -> float:
        """The points by which this share puts the overtaker ahead. A factor counts for what it makes of the rest."""
        pair = [shares.get(name) for shares in self]
        if any(share.is_factor for share in self.named(name)):
            ours, theirs = (max(share.value, _TINY) if share else 1.0 for share in pair)
            return log(theirs / ours) * self.points / 2
        ours, theirs = ((share.own_value if own else share.value) if share else 0.0 for share in pair)
        return theirs - ours

    @property
    def points(self) -> float:
        return sum(abs(share.value) for shares in self for share in shares.values() if not share.is_factor)


def scoring_cause(evidence: Evidence, overtaker: str) -> Mechanism:
    before, after, fallen = evidence.before, evidence.after, evidence.fallen
    ours, theirs = evidence.names[fallen], evidence.names[overtaker]
    if not before.matches(overtaker):
        return Mechanism("more_matches", "", f"{theirs} did not match before, and now ranks above {ours}.")
    if not (_scores_decide(before, fallen, overtaker) and _scores_decide(after, overtaker, fallen)):
        return UNSETTLED
    if after.score(fallen) == (score := after.score(overtaker)):
        return Mechanism(
            "tie", "", f"{ours} now ties with {theirs} at {score:.4g}, so their scores do not decide the order."
        )
    old, new = (_Side(totals(view.shares[fallen]), totals(view.shares[overtaker])) for view in (before, after))
    return (
        _combined_otherwise(old, new, ours, theirs)
        or _rescaled(evidence, old, new, ours, theirs)
        or _greatest_shift(old, new, ours, theirs)
    )


def _scores_decide(view: View, first: str, second: str) -> bool:
    """False under a sort, a pipeline or a rescore's window, where the explained scores are not those that rank."""
    high, low = view.score(first), view.score(second)
    if high is None or low is None or high < low:
        return False
    ranked = dict(zip(view.ranking.ids, view.ranking.scores, strict=True))
    pairs = ((ranked.get(first, high), high), (ranked.get(second, low), low))
    return all(real is not None and isclose(real, explained, rel_tol=_CLOSE) for real, explained in pairs)


def _names(*sides: _Side) -> list[str]:
    return sorted({name for side in sides for shares in side for name in shares})


def _ratio(names: Iterable[str], old: _Side, new: _Side) -> float | None:
    """What all these shares were multiplied by, in both documents, if that is one number."""
    ratios = []
    for name in names:
        for was, now in ((before.get(name), after.get(name)) for before, after in zip(old, new, strict=True)):
            if was and now and was.own_value:
                ratios.append(now.own_value / was.own_value)
            elif any(share and share.own_value for share in (was, now)):
                return None
    return ratios[0] if ratios and all(isclose(ratio, ratios[0], rel_tol=_CLOSE) for ratio in ratios) else None


def _is_unchanged(name: str, old: _Side, new: _Side) -> bool:
    return isclose(_ratio([name], old, new) or 0, 1, rel_tol=_CLOSE)


def _combined_otherwise(old: _Side, new: _Side, ours: str, theirs: str) -> Mechanism | None:
    """The parts are as they were, and how they make up the score is not."""
    for name in _names(old, new):
        was, now = ({share.is_factor for share in side.named(name)} for side in (old, new))
        if was and now and was != now:
            how = (
                "multiplies the score instead of adding to it"
                if True in now
                else "adds to the score instead of multiplying it"
            )
            return Mechanism("scoring", name, f"{capitalised(name)} now {how}, which puts {theirs} above {ours}.")
    old_weight, new_weight = (
        min((share.weight for shares in side for share in shares.values()), default=1) for side in (old, new)
    )
    if _ratio(_names(old, new), old, new) and not isclose(old_weight, new_weight, abs_tol=_CLOSE):
        sentence = (
            f"Matches outside a document's best field now count {new_weight:.0%} (was {old_weight:.0%}), "
            f"which puts {theirs} above {ours}."
        )
        return Mechanism("scoring", "the tie breaker", sentence)
    return None


def _rescaled(evidence: Evidence, old: _Side, new: _Side, ours: str, theirs: str) -> Mechanism | None:
    """All text scores changed by one factor, and something that is added to them did not."""
    added = {name: shares[0] for name in _names(old, new) if (shares := new.named(name) or old.named(name))}
    texts = [name for name, share in added.items() if share.field]
    others = [name for name, share in added.items() if not share.field and not share.is_factor]
    ratio = _ratio(texts, old, new)
    old_engine, new_engine = evidence.before.search.index.engine, evidence.after.search.index.engine
    is_upgrade = str(old_engine) != str(new_engine)
    if not ratio or ratio < 0 or isclose(ratio, 1, rel_tol=_CLOSE) or not (is_upgrade or len(texts) > 1):
        return None
    if not others or not all(_is_unchanged(name, old, new) for name in others):
        return None
    if ratio < 1:
        name = max(others, key=new.lead)
        change, effect = f"{1 / ratio:.3g} times lower", f"now puts {theirs} above {ours}"
    else:
        name = min(others, key=new.lead)
        change, effect = f"{ratio:.3g} times higher", f"no longer keeps {ours} above {theirs}"
    if is_upgrade:
        return Mechanism(
            "upgrade", name, f"Text scores are {change} on {new_engine} than on {old_engine}, so {name} {effect}."
        )
    return Mechanism("scoring", name, f"Text scores are {change} than before, so {name} {effect}.")


def _greatest_shift(old: _Side, new: _Side, ours: str, theirs: str) -> Mechanism:
    # One whose own score is as it was can only have moved because another did.
    changed = [name for name in _names(old, new) if not _is_unchanged(name, old, new)]
    name = max(changed, key=lambda name: new.lead(name) - old.lead(name), default=None)
    if name is None:
        return UNSETTLED
    if (shift := new.lead(name) - old.lead(name)) <= 0:
        return UNSETTLED
    # Where the dis_max's weights make most of the shift, the field's own figures would not show it.
    if new.lead(name, own=True) - old.lead(name, own=True) < shift / 2:
        sentence = f"{capitalised(name)}, as the dis_max counts it, gains {theirs} {figure(shift)} points on {ours}."
        return Mechanism("scoring", name, sentence)
    first, second = (_then_and_now(was.get(name), now.get(name)) for was, now in zip(old, new, strict=True))
    return Mechanism("scoring", name, f"{capitalised(name)} gives {ours} {first}, and {theirs} {second}.")


def _then_and_now(was: Share | None, now: Share | None) -> str:
    """Its own score, since a field that loses a dis_max has still matched."""
    old, new = (
        "nothing" if share is None else ("a factor of " if share.is_factor else "") + figure(share.own_value)
        for share in (was, now)
    )
    return f"{new} (as before)" if old == new else f"{new} (was {old.removeprefix('a factor of ')})"
