"""The user's own node or cluster. Its credentials come from the environment, and stay out of every message."""

from base64 import b64encode
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from gate.engines import KINDS
from gate.engines.launch import Access, Node, StreamedFile
from gate.errors import EngineError, InputError
from gate.model.search import EngineSpec
from gate.runtimes.aws_signing import REGION_VARIABLE, create_aws_signer, get_aws_region, get_aws_secrets
from gate.system.progress import Progress


class BorrowedEngine:
    """A runtime that starts and stops nothing."""

    def __init__(self, url: str, variables: Mapping[str, str]) -> None:
        self.node = _BorrowedNode(_checked(url), _access(variables))
        self._serving: EngineSpec | None = None

    def __call__(self, engine: EngineSpec, progress: Progress) -> AbstractContextManager[Node]:
        first = self._serving = self._serving or engine
        if (first.kind, first.version, first.image) != (engine.kind, engine.version, engine.image):
            raise EngineError(
                f"The two sides need different engines ({first} and {engine}, or two images), and the engine URL "
                "is one. Gate this change without the URL."
            )
        return nullcontext(self.node)


@dataclass(frozen=True)
class _BorrowedNode:
    address: str
    access: Access

    def url(self) -> str:
        return self.address

    def put_files(self, files: Mapping[str, bytes]) -> None:
        raise EngineError("Files cannot be copied to an engine that is given by its URL. Run without the URL.")

    def put_folder(self, folder: str, files: Iterable[StreamedFile]) -> None:
        self.put_files({})

    def get_folder(self, folder: str) -> Iterator[StreamedFile]:
        raise EngineError("Files cannot be copied from an engine that is given by its URL.")

    def exit_reason(self) -> None:
        return None


def _checked(url: str) -> str:
    # No message repeats the URL, which may hold a password.
    if "@" in url:
        raise InputError("The engine URL must hold no password. Set RANKGATE_ENGINE_USER and RANKGATE_ENGINE_PASSWORD.")
    try:
        parts = urlsplit(url.strip())
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not parts.query:
            path = parts.path.rstrip("/")
            for kind in KINDS.values():
                path = path.removesuffix(kind.url_suffix)
            return f"{parts.scheme}://{parts.netloc}{path}"
    except ValueError:
        pass
    raise InputError("The engine URL is not one. Write it like https://search.example.com:9200, with no query.")


def _access(variables: Mapping[str, str]) -> Access:
    user, password, api_key, token, bundle = (
        variables.get(f"RANKGATE_ENGINE_{name}", "").strip("\r\n")
        for name in ("USER", "PASSWORD", "API_KEY", "TOKEN", "CA_BUNDLE")
    )
    aws_region = get_aws_region(variables)
    if bool(user) != bool(password) or sum(map(bool, (user, api_key, token, aws_region))) > 1:
        raise InputError(
            "Set one kind of credentials: RANKGATE_ENGINE_USER with RANKGATE_ENGINE_PASSWORD, "
            f"or RANKGATE_ENGINE_API_KEY, or RANKGATE_ENGINE_TOKEN, or {REGION_VARIABLE}."
        )
    if not all("!" <= character <= "~" for character in api_key + token):
        raise InputError("RANKGATE_ENGINE_API_KEY or RANKGATE_ENGINE_TOKEN has a character that no token has.")
    if bundle and not Path(bundle).exists():
        raise InputError("RANKGATE_ENGINE_CA_BUNDLE names no file. Give it the path of a PEM file.")
    if aws_region:
        return Access(None, get_aws_secrets(variables), bundle or None, create_aws_signer(variables))
    basic = b64encode(f"{user}:{password}".encode()).decode() if user else ""
    schemes = {"Basic": basic, "ApiKey": api_key, "Bearer": token}
    header = next((f"{scheme} {value}" for scheme, value in schemes.items() if value), None)
    return Access(header, tuple(filter(None, (basic, password, api_key, token))), bundle or None)
