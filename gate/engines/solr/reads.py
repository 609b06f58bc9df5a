"""What a request reads: its parsers, its fields and other collections."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from gate.engines.solr.parameters import first, is_on, json_body
from gate.engines.solr.syntax import Params, split_clauses, split_query

# Those that rank alike in every run. The vector parsers are approximate, and xcjf asks another engine.
_REPEATABLE_PARSERS = {
    *("lucene", "edismax", "dismax", "simple", "complexphrase", "surround", "term", "terms", "field", "prefix", "raw"),
    *("func", "frange", "boost", "rank", "payload_score", "payload_check", "geofilt", "bbox", "mlt", "rerank", "ltr"),
    *("bool", "filters", "query", "switch", "maxscore", "collapse", "parent", "child", "join", "graph"),
}
_HOLD_QUERIES = ("q", "defType", "fq", "bq", "bf", "boost", "rq", "sort", "json")
_INNER_QUERIES = ("must", "should", "filter", "must_not", "filters", "param", "which", "of", "reRankQuery")
_NAME_IN_FUNCTION = re.compile(r"""'[^']*'|"[^"]*"|\{![^}]*\}|(\$?[A-Za-z_][\w.]*)(?![\w.]*\s*\()""")
_TERM_IN_FUNCTION = re.compile(r"\b((?:termfreq|tf|idf|docfreq|ttf|totaltermfreq|payload)\([^,()]*),[^,()]*")
_FIELD_OF_CLAUSE = re.compile(r"(?<![^\s(+-])([A-Za-z_][\w.]*):")
_MOST_STEPS = 200  # parameters can refer to each other in a circle
_MAX_REFERENCE_DEPTH = 10
_MAX_FUNCTION_LENGTH = 10_000  # circular references would grow a function exponentially
_FUNCTION_REFERENCE = re.compile(r"query\(\s*\$[\w.]+|\{![^}]*\}|\$([\w.]+)")
_WRAPPING_PARSERS = ("boost", "parent", "child", "join", "query")
_RERANK_WEIGHTS = ("reRankWeight", "reRankOperator", "reRankScale")
_INLINE_QUERY = re.compile(r"query\(\s*(\{![^}]*\}[^,)]*)")
_QUOTED_FIELD_OF_TERM = re.compile(r"""\b(?:termfreq|tf|idf|docfreq|ttf|totaltermfreq|payload)\(\s*['"]([^'"]+)""")


class ReadClause(NamedTuple):
    """The smallest part of a request that reads the names in `searched` and `computed`."""

    searched: frozenset[str]
    computed: frozenset[str]
    text: str  # with the weights and functions that enclose it


class Reads:
    """Only what is sure: a parameter that nothing refers to, and the text of an edismax query, are not read."""

    def __init__(self, params: Params) -> None:
        self._params, self._steps = params, 0
        self.clauses: list[ReadClause] = []
        self._enclosing: list[str] = []

    @property
    def searched(self) -> set[str]:
        """Fields, and names that may be none."""
        return {name for clause in self.clauses for name in clause.searched}

    @property
    def computed(self) -> set[str]:
        """The names in functions and sorts."""
        return {name for clause in self.clauses for name in clause.computed}

    def add_clause(self, text: str, searched: Iterable[str] = (), computed: Iterable[str] = ()) -> None:
        self.clauses.append(ReadClause(frozenset(searched), frozenset(computed), "\n".join([*self._enclosing, text])))

    @contextmanager
    def enclose(self, *texts: str) -> Iterator[None]:
        """Prefix `texts` to every clause that is added inside the block."""
        outer, self._enclosing = self._enclosing, [*self._enclosing, *texts]
        yield
        self._enclosing = outer

    @classmethod
    def of_request(cls, params: Params) -> Reads:
        reads, body = cls(params), json_body(params) or {}
        if "query" in body:
            reads.add_query(body["query"])
        else:
            reads.add_main_query()
        reads.add_query([body.get("filter"), *params.get("fq", ()), *params.get("rq", ())])
        reads.add_functions(params.get("sort", ()))
        if is_on(params, "group"):
            reads.add_clause("group.field", params.get("group.field", ()))
            reads.add_functions([*params.get("group.sort", ()), *params.get("group.func", ())])
        return reads

    def add_main_query(self) -> None:
        parser, text = first(self._params, "defType", "lucene"), first(self._params, "q")
        if parser in ("lucene", "func"):  # no other lets the text choose a parser
            self.add_query(text, parser)
        else:
            self._add_parsed(parser, {}, text)

    def add_query(self, query: Any, parser: str = "lucene") -> None:
        """A query's text, a query of the JSON request API, or a list of either."""
        self._steps += 1
        if self._steps > _MOST_STEPS:
            return
        if isinstance(query, str):
            local, rest = split_query(query, self._params)
            self._add_parsed(first(local, "type", parser), local, first(local, "v", rest))
        elif isinstance(query, list):
            for item in query:
                self.add_query(item)
        elif isinstance(query, dict):
            for name, value in query.items():
                self._add_json_query(name, value)

    def _add_json_query(self, name: str, value: Any) -> None:
        if name == "param":
            named = (json_body(self._params) or {}).get("queries")
            self.add_query(named.get(str(value)) if isinstance(named, dict) else None)
            self.add_query(list(self._params.get(str(value), ())))
        elif name.startswith("#"):
            self.add_query(value)
        else:
            options = value if isinstance(value, dict) else {"query": value}
            local = {key: item if isinstance(item, list) else [item] for key, item in options.items()}
            texts = {key: [item for item in items if isinstance(item, str)] for key, items in local.items()}
            self._add_parsed(name, texts, first(texts, "query"))
            if "fromIndex" not in local:
                for key, items in local.items():
                    with self.enclose(*_list_weights(key, local)):
                        self.add_query([item for item in items if isinstance(item, dict)])

    def _add_parsed(self, parser: str, local: Params, text: str) -> None:
        options = {**self._params, **local}
        if parser in ("edismax", "dismax"):
            self._add_dismax(parser, options)
            if parser == "edismax":
                self._add_boosted_clauses(text)
        elif parser in ("func", "frange"):
            with self.enclose(*(f"{key}={first(local, key)}" for key in ("l", "u", "incl", "incu") if key in local)):
                self.add_functions([text])
        elif parser == "lucene":
            self._add_clauses(text, options)
        elif "fromIndex" not in local:
            names = [name for key in ("f", "field", "sfield", "from", "to") for name in local.get(key, ())]
            if parser in ("geofilt", "bbox") and not names:
                names = list(options.get("sfield", ()))
            self.add_clause(f"{parser} {sorted(local.items())} {text}", names)
            self.add_functions(function for key in ("b", "min", "max", "sort") for function in local.get(key, ()))
            for key in _INNER_QUERIES:
                with self.enclose(*_list_weights(key, local)):
                    self.add_query(list(local.get(key, ())))
            if parser in _WRAPPING_PARSERS:
                self.add_query(text, first(local, "defType", "lucene"))

    def _add_dismax(self, parser: str, options: Params) -> None:
        is_extended = parser == "edismax"
        lists = ["qf" if first(options, "qf") else "df", "pf", *(["pf2", "pf3"] if is_extended else [])]
        for key in lists:
            for name, entry in _list_fields(options.get(key, ())):
                for field, alias_entry in _list_fields(options.get(f"f.{name}.qf", [name])):
                    self.add_clause(f"{key} {entry} {alias_entry}", [field])
        self.add_query(list(options.get("bq", ())))
        self.add_functions(options.get("bf", ()))
        with self.enclose("boost"):
            self.add_functions(options.get("boost", ()) if is_extended else ())

    def _add_boosted_clauses(self, text: str) -> None:
        """Add the clauses of an edismax query that have a boost or a range, which a template wrote and not a user."""
        for clause in split_clauses(text):
            if re.search(r"\^=?[\d.]+$|:[\[{].* TO ", clause):
                self.add_clause(clause, _find_clause_fields(clause))

    def _add_clauses(self, text: str, options: Params) -> None:
        plain, starts_another, rest = text.partition("{!")
        for clause in split_clauses(plain):
            self.add_clause(clause, _find_clause_fields(clause))
        for function, boost in re.findall(r'_val_:"([^"]*)"?(\^[\d.]+)?', text):
            with self.enclose(boost):
                self.add_functions([function])
        if starts_another:
            for inner in rest.split("{!"):
                self.add_query("{!" + inner)
        elif ":" not in text and re.search(r"\w", text):
            self.add_clause("df", options.get("df", [])[:1])

    def add_functions(self, functions: Iterable[str]) -> None:
        for text in functions:
            if text.lstrip().startswith("{!"):
                self.add_query(text)
            else:
                for function in split_clauses(text):
                    self._add_function(function)

    def _add_function(self, function: str) -> None:
        expanded = self._expand_references(function)
        names = [*names_in_function(function, self._params), *_QUOTED_FIELD_OF_TERM.findall(expanded)]
        if "geodist(" in expanded and "sfield" in self._params:
            names.append(first(self._params, "sfield"))
        self.add_clause(expanded, computed=names)
        with self.enclose(expanded):
            self.add_query([first(self._params, name) for name in re.findall(r"query\(\s*\$([\w.]+)", expanded)])
            self.add_query(_INLINE_QUERY.findall(expanded))

    def _expand_references(self, function: str) -> str:
        """Replace each `$name` by its parameter, except in `query($name)`, whose parameter is not a function."""
        for _ in range(_MAX_REFERENCE_DEPTH):
            if len(function) > _MAX_FUNCTION_LENGTH:
                break
            function = _FUNCTION_REFERENCE.sub(
                lambda match: first(self._params, match[1]) if match[1] else match[0], function
            )
        return function


def _list_fields(lists: Iterable[str]) -> list[tuple[str, str]]:
    """Return each field of lists such as `title^3 text`, with its whole entry."""
    return [(re.split("[~^]", entry)[0], entry) for text in lists for entry in text.split()]


def _find_clause_fields(clause: str) -> list[str]:
    return _FIELD_OF_CLAUSE.findall(re.sub(r'"[^"]*("|$)', "", clause))


def _list_weights(key: str, local: Mapping[str, Sequence[Any]]) -> list[str]:
    """Return the local parameters that scale or negate the inner query under `key`."""
    if key == "reRankQuery":
        return [f"{name}={local[name]}" for name in _RERANK_WEIGHTS if name in local]
    return [key] if key == "must_not" else []


def names_in_function(function: str, params: Params, references_left: int = 10) -> Iterator[str]:
    """Its fields, among other words such as NOW and true."""
    bare = _TERM_IN_FUNCTION.sub(r"\1", re.sub(r"\$\{[^}]*\}|query\([^)]*\)", "", function))
    for name in filter(None, _NAME_IN_FUNCTION.findall(bare)):
        if not name.startswith("$"):
            yield name
        elif references_left:
            yield from names_in_function(first(params, name[1:]), params, references_left - 1)
    yield from re.findall(r"""field\(['"]([^'"]+)""", function)


def is_keyword(name: str) -> bool:
    """Whether a function or a sort has this word in a meaning of its own."""
    return name.isupper() or name in ("true", "false", "min", "max", "score", "e", "asc", "desc", "_docid_")


def other_collections(params: Params) -> set[str]:
    """Those that a join reads from, wherever in the request it is."""
    found: set[str] = set()
    for parser, local in _all_parsers(params):
        if parser in ("join", "xcjf"):
            found.update(local.get("fromIndex", ()), local.get("collection", ()))
    return found


def has_repeatable_parsers(params: Params) -> bool:
    return all(
        parser in _REPEATABLE_PARSERS and "fromIndex" not in local and "collection" not in local
        for parser, local in _all_parsers(params)
    )


def may_search_vectors(params: Params) -> bool:
    """A plugin's parser may, and so may one that cannot be told."""
    return any(parser not in _REPEATABLE_PARSERS for parser, _ in _all_parsers(used_parameters(params)))


def used_parameters(params: Params) -> Params:
    """Without those that have a name of the user's own choosing, and that no other parameter mentions."""
    words = {word for texts in params.values() for text in texts for word in re.findall(r"[A-Za-z_][\w-]*", text)}
    return {name: texts for name, texts in params.items() if "." in name or name in _HOLD_QUERIES or name in words}


def with_index_renamed(params: Params, old: str, new: str) -> Params:
    """For a join of an index with itself, by the name that it has in production."""
    pattern = re.compile(rf"""(\bfromIndex(?:=["']?|":"))({re.escape(old)})(?![\w.-])""")
    return {name: [pattern.sub(rf"\g<1>{new}", text) for text in texts] for name, texts in params.items()}


def _all_parsers(params: Params) -> Iterator[tuple[str, Params]]:
    """Each that any parameter names, used or not, with its local parameters. One that cannot be told is "?"."""
    for name, texts in params.items():
        if name == "defType":
            yield from ((text, {}) for text in texts)
        elif name == "json":
            body = json_body(params)
            if body is None or len(texts) > 1:
                yield "?", {}
            else:
                named = body.get("queries")
                queries = [body.get("query"), body.get("filter"), *(named.values() if isinstance(named, dict) else ())]
                yield from _json_parsers(queries, params)
        elif name.startswith("json.") and not name.startswith(("json.facet", "json.nl", "json.wrf")):
            yield "?", {}
        else:
            for text in texts:
                if "{!" in text:
                    yield from _local_parsers(text, params)


def _local_parsers(text: str, params: Params) -> Iterator[tuple[str, Params]]:
    for start in re.finditer(r"\{!", text):
        local, _ = split_query(text[start.start() :], params)
        for parser in [*local.get("type", ["lucene"]), *local.get("defType", ())]:
            yield parser, local


def _json_parsers(query: Any, params: Params) -> Iterator[tuple[str, Params]]:
    if isinstance(query, str):
        yield from _local_parsers(query, params)
    elif isinstance(query, list):
        for item in query:
            yield from _json_parsers(item, params)
    elif isinstance(query, dict):
        for name, value in query.items():
            if name == "param" or name.startswith("#"):
                yield from _json_parsers(value, params)
            elif name != "excludeTags":
                options = value if isinstance(value, dict) else {"query": value}
                local = {key: [item] for key, item in options.items() if isinstance(item, str)}
                yield from ((parser, local) for parser in [name, *local.get("defType", ())])
                yield from _json_parsers(list(options.values()), params)
