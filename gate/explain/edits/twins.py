"""Documents and queries must be analysed alike, so an edit that is made for both works only as a pair."""

from collections.abc import Hashable

from gate.explain.edits.file_diff import FileDiff, Piece

_ANALYZER_KEYS = ("analyzer", "search_analyzer", "search_quote_analyzer")
_CHAIN = ("char_filter", "tokenizer", "filter")


def twin_key(diff: FileDiff, piece: Piece) -> Hashable:
    """Equal for the edits of a pair. None for one that is about no analyzer."""
    path, change = piece.path, tuple(tuple(node.content for node in side) for side in (piece.old, piece.new))
    if any(node.tag for node in (*piece.old, *piece.new)):  # Solr's path starts with the field type
        return (diff, path[: path.index("analyzer")], change) if "analyzer" in path[:-1] else None
    if path[-1:] and path[-1] in _ANALYZER_KEYS and "properties" in path:
        return diff, path[:-1]
    has_search_analyzer = "search_analyzer" in diff.new or "default_search" in diff.new
    return (diff, change) if has_search_analyzer and path[-3:-2] == ("analyzer",) and path[-1] in _CHAIN else None
