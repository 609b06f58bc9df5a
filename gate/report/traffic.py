"""The traffic-weighted figures of a result, as plain text."""

from gate.model.result import TOLERANCE, Result

_MIN_DISPLAYED_SHARE = 0.001


def describe_traffic(result: Result) -> str:
    """Return the shares of searches that get worse and better, or "" if there are no weights or no score changes."""
    traffic = result.traffic
    if traffic is None or not (traffic.worse_share or traffic.better_share):
        return ""
    is_partly_judged = traffic.judged_share < 1 - TOLERANCE
    qualifier = "an estimated " if result.estimate or is_partly_judged else ""
    sentence = (
        f"By traffic, {qualifier}{_format_share(traffic.worse_share)} of searches get worse "
        f"and {_format_share(traffic.better_share)} get better."
    )
    if is_partly_judged:
        sentence += f" The judged queries have {_format_share(traffic.judged_share)} of the total weight."
    return sentence


def _format_share(share: float) -> str:
    if 0 < share < _MIN_DISPLAYED_SHARE:
        return f"under {_MIN_DISPLAYED_SHARE:.1%}"
    return f"{share:.1%}".replace(".0%", "%")
