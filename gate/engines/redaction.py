"""Removal of credentials from an engine's error responses."""

import re
from collections.abc import Iterable

_SIGV4_SIGNATURE = r"(?<=Signature=)[0-9a-f]{64}"


def redact_credentials(text: str, secrets: Iterable[str]) -> str:
    """Replace each of `secrets`, and any SigV4 signature, in `text` with `***`.

    A response can repeat a secret with JSON escapes or percent-escapes, so those encodings match too.
    """
    # Longest first, because one secret can be a prefix of another.
    patterns = ["".join(map(_build_character_pattern, secret)) for secret in sorted(secrets, key=len, reverse=True)]
    return re.sub("|".join([*patterns, _SIGV4_SIGNATURE]), "***", text)


def _build_character_pattern(character: str) -> str:
    if character.isascii() and character.isalnum():
        return character
    return rf"(?:\\?{re.escape(character)}|(?i:\\u{ord(character):04x}|%{ord(character):02x}))"
