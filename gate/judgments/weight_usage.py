"""Whether the column `weight` of the queries file is traffic, or a variable that the query template reads."""

import re
from collections.abc import Callable
from enum import Enum, auto

from pydantic import ValidationError

from gate.config.rankgate_yml import Config, QueryConfig
from gate.errors import InputError
from gate.judgments.weights import WEIGHT_COLUMN
from gate.repo.files import File
from gate.repo.structured import read_structured

_TEMPLATE_TAG = re.compile(r"\{\{(?!!).*?\}\}|\{%.*?%\}", re.DOTALL)
_WEIGHT_IDENTIFIER = re.compile(r"(?<![\w.\"'])weight(?![\w\"'])")
# Mustache's toJson, join and url functions name their variable between two tags.
_WEIGHT_SECTION = re.compile(r"\}\}\s*weight\s*\{\{\s*/")
_INCLUDE_TAG = re.compile(r"\{%[-+]?\s*(include|import|from|extends)\b")


class WeightUsage(Enum):
    TRAFFIC = auto()  # the template does not read a variable `weight`
    VARIABLE = auto()
    PARAMETER = auto()  # it does, and `query.params` has a value that the column would override
    UNKNOWN = auto()  # a command, rendered requests, a stored template or an included file could read it


def detect_weight_usage(config: Config, find_file: Callable[[str], File]) -> WeightUsage:
    if config.written("query") is None:
        return WeightUsage.TRAFFIC
    try:
        query_config = QueryConfig.model_validate(config.written("query"))
        if query_config.path is None:
            return WeightUsage.UNKNOWN
        template = find_file(query_config.path).text()
        tags = _TEMPLATE_TAG.findall(template)
        if not (any(map(_WEIGHT_IDENTIFIER.search, tags)) or _WEIGHT_SECTION.search(template)):
            return WeightUsage.UNKNOWN if _INCLUDE_TAG.search(template) else WeightUsage.TRAFFIC
        params = query_config.params
        values = params if isinstance(params, dict) else read_structured(find_file(params))
    except InputError, ValidationError:  # reading the search config reports these
        return WeightUsage.UNKNOWN
    return WeightUsage.PARAMETER if isinstance(values, dict) and WEIGHT_COLUMN in values else WeightUsage.VARIABLE
