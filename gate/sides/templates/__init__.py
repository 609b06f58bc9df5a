"""From queries to request bodies. Each form of `query:` has a module."""

from gate.config.rankgate_yml import QueryConfig
from gate.engines.adapter import EngineKind
from gate.errors import InputError
from gate.repo.trees import Folder
from gate.sides.templates.rendered import RenderedFor, RenderedRequests
from gate.sides.templates.template import Template, read_params


def read_template(
    config: QueryConfig, folder: Folder, kind: EngineKind, setup: tuple[str, ...] = (), exams: RenderedFor | None = None
) -> Template:
    params = read_params(config, folder)
    if config.command:
        from gate.sides.templates.command import CommandTemplate

        return CommandTemplate(config.command, params, folder, config.external)
    if config.requests:
        return RenderedRequests(config.requests, folder, exams)
    path = (config.path or "").lower()
    if config.id or path.endswith(".mustache"):
        from gate.sides.templates.mustache import MustacheTemplate

        return MustacheTemplate(config, params, folder, lambda: kind.stored_templates(setup, folder))
    file = folder.file(config.path or "")
    if path.endswith((".j2", ".jinja", ".jinja2")):
        from gate.sides.templates.jinja import JinjaTemplate

        return JinjaTemplate(file, params, folder, kind.quote, config.text_param)
    if path.endswith((".json", ".yml", ".yaml")):
        from gate.sides.templates.structured import StructuredTemplate

        return StructuredTemplate(file, params, kind.quote, config.text_param)
    raise InputError(f"{file.name}: a query template's name ends in .json, .yml, .j2 or .mustache.")
