"""rankgate.yml's JSON Schema, for editors."""

from typing import Any

from gate.config.rankgate_yml import ExamConfig, ExplainConfig, ReviewConfig, SearchConfig
from gate.model.section import Section

_ONLY_LISTS = ("policy", "command")


class _WholeConfig(SearchConfig, ExamConfig, ReviewConfig, ExplainConfig):
    """RankGate's config."""


def _with_shorthand(model: type[Section]) -> dict[str, str]:
    own = {model.__name__: model.shorthand} if model.shorthand else {}
    return own | {name: key for child in model.__subclasses__() for name, key in _with_shorthand(child).items()}


def config_schema() -> dict[str, Any]:
    schema: dict[str, Any] = _as_written(_WholeConfig.model_json_schema(), "")
    for name, key in _with_shorthand(Section).items():
        schema["$defs"][name] = {"anyOf": [schema["$defs"][name]["properties"][key], schema["$defs"][name]]}
    for definition in schema["$defs"].values():
        if "rule" in definition.get("properties", ()):
            definition["required"] = ["rule", *definition.get("required", ())]
    # `rankgate compare` needs only the exam's keys.
    return (
        {"$schema": "https://json-schema.org/draft/2020-12/schema"}
        | schema
        | {"title": "rankgate.yml", "required": [], "anyOf": [{"required": ["judgments"]}, {"required": ["queries"]}]}
    )


def _as_written(schema: Any, key: str) -> Any:
    """The models describe values once they are read. A file may have one item for a list, and a number for text."""
    if isinstance(schema, list):
        return [_as_written(item, key) for item in schema]
    if not isinstance(schema, dict):
        return schema
    schema = {
        name: _as_written(value, name) for name, value in schema.items() if name not in ("title", "discriminator")
    }
    if "items" in schema and key not in _ONLY_LISTS:
        return {"anyOf": [schema["items"], schema]}
    if schema.get("type") == "string" and "minLength" in schema:
        return schema | {"type": ["string", "number"]}
    return {"type": "string"} if schema.get("format") == "date-time" else schema
