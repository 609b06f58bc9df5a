"""The files in templates/."""

from functools import cache
from importlib.resources import files

from jinja2 import Environment, FunctionLoader, StrictUndefined, Template

from gate.safe_text import for_reading, one_line


def template_text(name: str) -> str:
    return files("gate.templates").joinpath(name).read_text(encoding="utf-8")


def environment(*, autoescape: bool) -> Environment:
    found = Environment(
        loader=FunctionLoader(template_text),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        autoescape=autoescape,
    )
    found.filters |= {"line": one_line, "words": for_reading}
    return found


@cache
def template(name: str) -> Template:
    """One that yields HTML."""
    return environment(autoescape=True).get_template(name)
