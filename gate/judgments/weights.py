"""Parsing the traffic weights of a queries file."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from gate.errors import InputError
from gate.judgments.formats.source import Source

WEIGHT_COLUMN = "weight"
_MAX_WEIGHT = 1e100  # so that sums stay finite
_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
_DIGIT_SPACING = re.compile(r"(?<=[0-9])[\s'\N{RIGHT SINGLE QUOTATION MARK}](?=[0-9]{3}(?![0-9]))")
_GROUPED_NUMBER = re.compile(r"[-+]?[1-9][0-9]{0,2}(,[0-9]{2,3})*,[0-9]{3}(\.[0-9]*)?")
_SWAP_SEPARATORS = str.maketrans(",.", ".,")
_OPT_OUT_HINT = 'If the column is not traffic, write "queries: {path: ..., columns: {weight: null}}" in the config.'


class WeightCell(NamedTuple):
    row_number: int
    query_id: str
    text: str


def parse_weights(cells: Sequence[WeightCell], source: Source) -> dict[str, float]:
    """Return the weights by query id, or nothing if every cell is blank.

    The whole column has one decimal separator. No error quotes a cell, which could hold part of a holdout's text.
    """
    if not any(cell.text for cell in cells):
        return {}
    has_percentages = next(cell.text for cell in cells if cell.text).endswith("%")
    # The column's values with a decimal point, and with a decimal comma. A cell can rule out either.
    interpretations: dict[bool, list[float]] = {False: [], True: []}
    for cell in cells:
        if not cell.text:
            problem = "the weight is blank, and other rows have one. Give every query a weight, or 0 for no traffic."
            raise source.error(cell.row_number, f"{problem} {_OPT_OUT_HINT}")
        for has_decimal_comma in list(interpretations):
            if (value := _parse_number(cell.text, has_decimal_comma=has_decimal_comma)) is None:
                del interpretations[has_decimal_comma]
            else:
                interpretations[has_decimal_comma].append(value)
        if not interpretations:
            problem = "the weight is not a number, or not in the format of the rows above. Write it like 1200 or 0.25."
            raise source.error(cell.row_number, f"{problem} {_OPT_OUT_HINT}")
        if not all(0 <= values[-1] <= _MAX_WEIGHT for values in interpretations.values()):
            problem = f"the weight is negative or over {_MAX_WEIGHT:g}. Write the query's searches, or their share."
            raise source.error(cell.row_number, f"{problem} {_OPT_OUT_HINT}")
        if cell.text.endswith("%") != has_percentages:
            raise source.error(cell.row_number, "only some weights are percentages. Use one unit for all rows.")
    weights, *alternatives = interpretations.values()
    for alternative in alternatives:
        _reject_ambiguous_separator(cells, weights, alternative, source)
    if not any(weights):
        raise InputError(f"{source.name}: every weight is 0. Write each query's searches. {_OPT_OUT_HINT}")
    return {cell.query_id: weight for cell, weight in zip(cells, weights, strict=True)}


def _parse_number(text: str, *, has_decimal_comma: bool) -> float | None:
    text = _DIGIT_SPACING.sub("", unicodedata.normalize("NFKC", text.removesuffix("%")).strip())
    if has_decimal_comma:
        text = text.translate(_SWAP_SEPARATORS)
    if _GROUPED_NUMBER.fullmatch(text):
        text = text.replace(",", "")
    return float(text) if _NUMBER.fullmatch(text) else None


def _reject_ambiguous_separator(
    cells: Sequence[WeightCell], weights: Sequence[float], alternative: Sequence[float], source: Source
) -> None:
    """The unit is arbitrary, so two interpretations that differ by one factor in every row are equivalent."""
    rows = [(cell, weight, other) for cell, weight, other in zip(cells, weights, alternative, strict=True) if weight]
    if len({(weight > other) - (weight < other) for _, weight, other in rows}) > 1:
        row_number = next(cell.row_number for cell, weight, other in rows if weight != other)
        raise source.error(
            row_number,
            "the weight's separator could mark thousands or decimals. "
            "Write thousands with no separator (1200), and decimals with more or fewer than three digits (1.2).",
        )
