"""An index's settings and mappings, from any of the forms that teams keep them in."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from gate.engines.opensearch.harmless import HARMLESS_TEMPLATE_KEYS
from gate.engines.opensearch.setup import INGEST_SETTINGS
from gate.errors import InputError, suggestion
from gate.model.section import flattened, one_or_many
from gate.repo.files import File
from gate.repo.structured import read_structured
from gate.safe_text import quoted

_SECTIONS = ("settings", "mappings", "aliases")
_TEMPLATE_KEYS = (
    *("index_patterns", "template", "composed_of", "priority", "order", "data_stream"),
    "ignore_missing_component_templates",
)
_MAPPING_KEYS = frozenset(
    {"properties", "dynamic", "dynamic_templates", "dynamic_date_formats", "date_detection", "numeric_detection"}
    | {"runtime", "derived", "subobjects", "enabled", "_source", "_routing", "_meta", "_field_names", "_size"}
)
_SETTING_STARTS = ("index.", "analysis.", "similarity.", "number_of_", "refresh_interval", "max_", "knn", "search.")
_DISABLED = {"enabled": False}


@dataclass(frozen=True)
class _Part:
    """One file of the config."""

    origin: str
    name: str  # as composed_of would have it
    sections: dict[str, Any]
    template_keys: dict[str, Any]  # all that stands beside the sections
    is_component: bool


def read_config(files: Sequence[File]) -> dict[str, Any]:
    """Flat `settings` without their `index.` prefix, `mappings`, `aliases`, and the keys that no index can be given,
    as `left_out`. A later file wins."""
    parts, left_out = _composed([_part(file) for file in files])
    replaces_fields = any("composed_of" in part.template_keys for part in parts)
    settings: dict[str, Any] = {}
    mappings: dict[str, Any] = {}
    aliases: dict[str, Any] = {}
    for part in parts:
        settings |= {name.removeprefix("index."): value for name, value in flattened(part.sections.get("settings", {}))}
        mappings = _merged(mappings, _without_type(part.sections.get("mappings", {})), replaces_fields)
        aliases |= part.sections.get("aliases", {})
        for key, value in part.template_keys.items():
            if key != "composed_of" and key not in HARMLESS_TEMPLATE_KEYS:
                left_out.setdefault(key, []).append(value)
    if templates := [part.template_keys for part in parts if "index_patterns" in part.template_keys]:
        for key in left_out.keys() & {"priority", "order"}:  # one value for each entry of left_out["index_patterns"]
            left_out[key] = [template.get(key, 0) for template in templates]
    if (catch_all := mappings.pop("_all", _DISABLED)) != _DISABLED:
        left_out["mappings._all"] = [catch_all]
    return {"settings": settings, "mappings": mappings, "aliases": aliases, "left_out": left_out}


def _composed(parts: list[_Part]) -> tuple[list[_Part], dict[str, list[Any]]]:
    """Puts components in the order of composed_of. Where the files' names do not tell that, it is left out."""
    left_out: dict[str, list[Any]] = {}
    for at, part in enumerate(parts):
        names, components = one_or_many(part.template_keys.get("composed_of") or []), parts[:at]
        if names and len(parts) == 1:
            raise InputError(
                f'{part.origin}: "composed_of" names component templates that RankGate cannot see. '
                "List their files first: index: [component.json, template.json]"
            )
        if sorted(map(str, names)) == sorted(component.name for component in components):
            parts[:at] = sorted(components, key=lambda component: list(map(str, names)).index(component.name))
        elif names or ("index_patterns" in part.template_keys and any(other.is_component for other in parts)):
            left_out.setdefault("composed_of", []).append(names)
    return parts, left_out


def _part(file: File) -> _Part:
    name, written = _unwrapped(read_structured(file))
    beside: dict[str, Any] = {}
    is_component = False
    if isinstance(written, dict):
        if isinstance(written.get("template"), dict):
            beside = {key: value for key, value in written.items() if key != "template"}
            written, is_component = written["template"], not beside.keys() & {"index_patterns", "composed_of"}
        elif not written.keys() & _SECTIONS:
            if _without_type(written).keys() & _MAPPING_KEYS - {"_meta"}:
                written = {"mappings": written}
            elif any(key.startswith(_SETTING_STARTS + INGEST_SETTINGS) for key, _ in flattened(written)):
                written = {"settings": written}
    if not isinstance(written, dict) or not all(isinstance(written.get(key, {}), dict) for key in _SECTIONS):
        raise InputError(f'{file.name}: write an object whose "settings", "mappings" and "aliases" are objects.')
    for key in written:
        if key not in (*_SECTIONS, *_TEMPLATE_KEYS, *HARMLESS_TEMPLATE_KEYS):
            raise InputError(f"{file.name}: unknown key {quoted(key)}. {suggestion(key, _SECTIONS)}")
    if not all(isinstance(alias, dict) for alias in written.get("aliases", {}).values()):
        raise InputError(f'{file.name}: write each alias as an object, such as "aliases": {{"products": {{}}}}.')
    beside |= {key: value for key, value in written.items() if key not in _SECTIONS}
    return _Part(file.name, name or PurePosixPath(file.name).stem, written, beside, is_component)


def _unwrapped(written: Any) -> tuple[str | None, Any]:
    """What a GET prints is wrapped in the name of the index or the template."""
    match written:
        case {"index_templates": [{"index_template": inner} as entry]} | {
            "component_templates": [{"component_template": inner} as entry]
        }:
            return str(entry.get("name", "")), inner
        case dict() if len(written) == 1:
            [(name, inner)] = written.items()
            is_name = name not in {*_SECTIONS, *_MAPPING_KEYS, "template"}
            if is_name and isinstance(inner, dict) and inner.keys() & _SECTIONS:
                return name, inner
    return None, written


def _without_type(mappings: dict[str, Any]) -> dict[str, Any]:
    """Before Elasticsearch 7, mappings lay under a type's name."""
    if len(mappings) == 1:
        [(name, inner)] = mappings.items()
        is_type = name not in _MAPPING_KEYS and isinstance(inner, dict)
        if is_type and (name == "_doc" or inner.keys() & {"properties", "dynamic_templates"}):
            return dict(inner)
    return mappings


def _merged(earlier: dict[str, Any], later: dict[str, Any], replaces_fields: bool) -> dict[str, Any]:
    merged = dict(earlier)
    for key, value in later.items():
        match earlier.get(key), value:
            case dict(old), dict(new) if not _replaces(old, new, replaces_fields):
                merged[key] = _merged(old, new, replaces_fields)
            case list(old), list(new) if key == "dynamic_templates" and all(isinstance(t, dict) for t in old + new):
                merged[key] = list({tuple(template): template for template in old + new}.values())
            case _:
                merged[key] = value
    return merged


def _replaces(old: dict[str, Any], new: dict[str, Any], replaces_fields: bool) -> bool:
    """A field of another type cannot keep the old one's options. In composed templates, only an object keeps them."""
    if not isinstance(kind := new.get("type"), str):
        return False
    return old.get("type", kind) != kind or (replaces_fields and kind not in ("object", "nested"))
