"""Solr's query syntax: local parameters, and text that must not become syntax."""

import re
from collections.abc import Mapping, Sequence

from gate.errors import InputError

Params = Mapping[str, Sequence[str]]

# Local parameters, a macro, and the two fields whose value is another query.
_LEAVES_THE_PARSER = re.compile(r"\{!|\$\{|_(query|val)_")
_OPERATOR = re.compile(r'[-+&|!(){}\[\]^"~*?:\\/]')
_PLACEHOLDER_OR_MACRO = re.compile(r"\{\{[^{}]*\}\}|\$\{[^{}]*\}")
_TOKEN = re.compile(r"""\\.|\{!|["'}]""", re.S)
_CLAUSE_TOKEN = re.compile(r'\\.|"(?:\\.|[^"\\])*"?|\s+(?:asc|desc)\b|\s+|\w+|.', re.S)
_LOCAL_PARAMETER = re.compile(
    r"""\s*(?P<name>[^\s=}]+)(?:\s*=\s*(?:(?P<mark>["'])(?P<quoted>(?:\\.|(?!(?P=mark))[^\\])*)(?P=mark)"""
    r"|(?P<bare>[^\s}]*)))?",
    re.S,
)


def quote(before: str, text: str) -> str:
    """Ordinary text keeps its operators, as in production. Text that would leave the parser loses them all."""
    if _LEAVES_THE_PARSER.search(text):
        text = _OPERATOR.sub(r"\\\g<0>", text)
    if before.endswith(("{", "$")) and text.startswith(("!", "{")):
        text = "\\" + text
    for opener in reversed(_open_at_end(before)):
        if opener != "{!":
            text = escaped(text, opener)
        elif before.rstrip().endswith("=") and _open_at_end(before)[-1] == opener:
            text = "'" + escaped(text, "'") + "'"
        elif _open_at_end(before)[-1] == opener and not re.fullmatch(r"[\w.,-]*", text):
            raise InputError(
                "The query file puts a query's text among local parameters, where it would be read as syntax. "
                "Put the value in quotes: efi.query='{{ query }}'"
            )
    return text


def escaped(text: str, mark: str) -> str:
    return text.replace("\\", "\\\\").replace(mark, "\\" + mark)


def _open_at_end(text: str) -> list[str]:
    """The phrases, local parameters and quoted values that the text ends inside, outermost first."""
    opened: list[str] = []
    for token in _TOKEN.findall(_PLACEHOLDER_OR_MACRO.sub("", text)):
        innermost = opened[-1] if opened else None
        if innermost == "{!":
            if token == "}":
                opened.pop()
            elif token in ("'", '"'):
                opened.append(token)
        elif token == innermost:
            opened.pop()
        elif "{!" not in opened and token in ("{!", '"'):
            opened.append(token)
    return opened


def split_clauses(text: str) -> list[str]:
    """Split a query, a list of functions or a sort at the spaces and commas outside brackets and phrases.

    A sort direction stays with its field, and so does a value that follows a colon and a space.
    """
    clauses, depth = [""], 0
    for token in _CLAUSE_TOKEN.findall(text):
        if token in "([{":
            depth += 1
        elif token in ")]}":
            depth = max(depth - 1, 0)
        if depth == 0 and (token.isspace() or token == ","):
            if not clauses[-1].endswith(":"):
                clauses.append("")
        else:
            clauses[-1] += token
    return [clause for clause in clauses if clause]


def local_parameters(text: str, params: Params) -> dict[str, list[str]]:
    return split_query(text, params)[0]


def split_query(text: str, params: Params) -> tuple[dict[str, list[str]], str]:
    """The local parameters at its start, with `$name` looked up and the parser's name under "type", and the rest."""
    found: dict[str, list[str]] = {}
    text, position = text.lstrip(), 2
    while text.startswith("{!") and (match := _LOCAL_PARAMETER.match(text, position)):
        name, bare, position = match["name"], match["bare"], match.end()
        if match["mark"]:
            values = [re.sub(r"\\(.)", r"\1", match["quoted"])]
        elif bare is None:
            name, values = "type", [name]
        elif bare.startswith("${"):
            macro, has_default, default = bare[2:].partition(":")
            values, position = list(params.get(macro, [default] if has_default else [])[:1]), position + 1
        else:
            values = list(params.get(bare[1:], [])[:1]) if bare.startswith("$") else [bare]
        if values:
            found.setdefault(name, []).extend(values)
    return found, text[position:].lstrip().removeprefix("}") if text.startswith("{!") else text
