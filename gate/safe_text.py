"""Users' text stays text: one function for each place that it can end up."""

import json
import re

# Control characters, line separators, direction overrides and lone surrogates.
_INVISIBLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
# GitHub's runner obeys "::" at the start of a line and "##[" anywhere in it.
_RUNNER_COMMAND = re.compile(r"^(\s*:)(?=:)|(##)(?=\[)")
_URL_USER = re.compile(r"(?<=://)[^\s/?#\"]*@")
_URL_QUERY = re.compile(r"(://[^\s?#\"]*[?#])[^\s\"]+")
_QUOTED_OR_WORD = re.compile(r'"(?P<quoted>(?:[^"\\]|\\["\\])*)"|[^\s"]+|"')
# Words that neither Markdown nor GitHub's links to issues, commits and sites give a meaning.
_PLAIN_WORD = re.compile(
    r"(?!.*(?:www\.|[0-9a-f]{7}|[a-z]-\d))\(?[+-]?[^\W_](?:[^\W_]|[.,'%/-])*\)?[.,:;?]?|[.,:;?)]+", re.I
)


def one_line(text: str, limit: int | None = None) -> str:
    line = text if text.isprintable() else _INVISIBLE.sub(" ", text)
    return line if limit is None or len(line) <= limit else line[: limit - 1] + "…"


def quoted(text: str, limit: int = 120) -> str:
    """Marks a user's text inside one of our sentences. `for_markdown` shows it as code."""
    return json.dumps(one_line(text, limit), ensure_ascii=False)


def without_url_secrets(text: str) -> str:
    """A URL's user and password are secrets, and so is the query of a signed one."""
    return _URL_QUERY.sub(r"\1…", _URL_USER.sub("", text))


def for_log(text: str) -> str:
    """Text that is no workflow command and no terminal escape. Keeps its line breaks."""
    return "\n".join(_RUNNER_COMMAND.sub(r"\g<0> ", one_line(line)) for line in text.split("\n"))


def for_spreadsheet(text: str) -> str:
    """A space keeps a cell from being a formula. Quepid does the same, and it and we strip it on reading."""
    line = one_line(text)
    return " " + line if line.lstrip().startswith(("=", "+", "-", "@")) else line


def code_span(text: str, limit: int | None = None) -> str:
    """Code is the only place where GitHub makes no mention, link or formula of text."""
    line = one_line(text, limit)
    fence = "`" * (_longest_backtick_run(line) + 1)
    padding = " " if not line or line[0] in "` " or line[-1] in "` " else ""
    return f"{fence}{padding}{line}{padding}{fence}"


def code_block(text: str, language: str = "text") -> str:
    fence = "`" * max(3, _longest_backtick_run(text) + 1)
    return "\n".join([f"{fence}{language}", *map(one_line, text.split("\n")), fence])


def for_markdown(sentence: str) -> str:
    """Any sentence as inline Markdown: plain words stay, and all else becomes code."""

    def shown(match: re.Match[str]) -> str:
        if match["quoted"] is None and _PLAIN_WORD.fullmatch(match[0]):
            return match[0]
        if match["quoted"] is None:
            word = match[0].rstrip(".,:;?") or match[0]
            span = code_span(word) + match[0].removeprefix(word)
        else:
            span = code_span(_unescaped(match["quoted"]))
        # Two spans that touch would read as one longer fence.
        touches = match.start() > 0 and not match.string[match.start() - 1].isspace()
        return f" {span}" if touches else span

    return _QUOTED_OR_WORD.sub(shown, one_line(sentence).strip())


def for_reading(sentence: str) -> str:
    """One line, without the backslashes that `quoted` adds. It still needs escaping for where it goes."""
    return _QUOTED_OR_WORD.sub(lambda match: _unescaped(match[0]) if match["quoted"] else match[0], one_line(sentence))


def _unescaped(text: str) -> str:
    return re.sub(r'\\(["\\])', r"\1", text)


def _longest_backtick_run(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)
