"""The limit on nesting depth. It is checked before a parser recurses, so no reader depends on the stack size."""

from itertools import accumulate

MAX_NESTING = 100
_DEPTH_CHANGES = {ord("["): 1, ord("{"): 1, ord("]"): -1, ord("}"): -1}
_NON_STRUCTURAL_BYTES = bytes(byte for byte in range(256) if byte not in b'"[]{}')


class NestingError(ValueError):
    """The input has more than `MAX_NESTING` levels of containers."""


def check_depth(depth: int) -> None:
    """Raise `NestingError` if `depth` exceeds the limit. The outermost container has depth 1."""
    if depth > MAX_NESTING:
        raise NestingError(f"it nests deeper than {MAX_NESTING} levels")


def check_json_nesting(text: str) -> None:
    """Raise `NestingError` if the brackets outside strings exceed the limit. `text` need not be valid JSON."""
    JsonNestingChecker().check_chunk(text.encode(errors="surrogatepass"))


class JsonNestingChecker:
    """Tracks the depth of a UTF-8 JSON stream, whose chunks may end inside a string or an escape sequence."""

    def __init__(self) -> None:
        self._depth = 0
        self._is_in_string = False
        self._pending_backslash = b""

    def check_chunk(self, chunk: bytes) -> None:
        """Raise `NestingError` if the stream exceeds the limit within `chunk`."""
        unescaped = (self._pending_backslash + chunk).replace(b"\\\\", b"").replace(b'\\"', b"")
        self._pending_backslash = b"\\" if unescaped.endswith(b"\\") else b""

        # Segments between quotes alternate between outside and inside a string.
        segments = unescaped.translate(None, _NON_STRUCTURAL_BYTES).split(b'"')
        brackets = b"".join(segments[1::2] if self._is_in_string else segments[::2])
        if len(segments) % 2 == 0:
            self._is_in_string = not self._is_in_string

        depths = accumulate(map(_DEPTH_CHANGES.__getitem__, brackets), initial=self._depth)
        check_depth(max(depths))
        self._depth += sum(map(_DEPTH_CHANGES.__getitem__, brackets))
