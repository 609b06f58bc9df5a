"""Chat completions from an OpenAI-compatible endpoint that the user named."""

import re
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from urllib.parse import urlsplit

import requests
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from gate.errors import GateError, InputError
from gate.safe_text import quoted, without_url_secrets
from gate.system.replies import json_in

# Not OPENAI_API_KEY: a key that is set for one service must not go to another.
KEY_VARIABLE = "RANKGATE_MODEL_KEY"

_CONNECT_SECONDS = 10
_REPLY_SECONDS = 180
_ATTEMPTS = 7  # the delays between them total 63 s, which is longer than a per-minute rate limit lasts
_PATIENCE_SECONDS = 300  # all waits for one reply together
_MAX_TOKENS = 4096  # a model's reasoning counts against it
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
# How OpenAI, Azure, llama.cpp and vLLM turn down one prompt, and not every prompt.
_SIGNS_OF_A_BAD_PROMPT = ("context_length", "context length", "context size", "content_filter", "invalid_prompt")
_TOKEN_LIMIT_OPTIONS = ("max_tokens", "max_completion_tokens")
# vLLM's wordings, by version, for a prompt that exceeds the context only together with the output token limit.
_TOKEN_LIMIT_MARKERS = (*_TOKEN_LIMIT_OPTIONS, "in the completion", "output tokens")
_PROTOBUF_DURATION = re.compile(r"\d{1,9}(\.\d+)?s")

Messages = Sequence[Mapping[str, str]]


class EndpointError(GateError):
    """No reply can be had, for this prompt or the next."""


class PromptRefusedError(GateError):
    """The endpoint turned down this prompt, and may take the next."""


class _TransientError(Exception):
    def __init__(self, message: str, wait_seconds: float | None = None) -> None:
        super().__init__(message)
        self.wait_seconds = wait_seconds


class Endpoint:
    def __init__(self, url: str, model: str, key: str, say: Callable[[str], None]) -> None:
        self.model = model
        self.tokens = 0
        self._key, self._say = key.strip(), say
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError(f"{KEY_VARIABLE} holds a character that no key has. Copy the key again.")
        try:
            parts = urlsplit(url.strip())
            is_url = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            is_url = False
        if not is_url:
            raise InputError("--endpoint is not a URL. Write it like http://localhost:11434/v1.")
        if "@" in parts.netloc:
            raise InputError(f"--endpoint holds a user or a password. Put the key in {KEY_VARIABLE}.")
        self._base = parts._replace(path=parts.path.rstrip("/").removesuffix("/chat/completions"), fragment="")
        self.url = self._without_key(without_url_secrets(self._base.geturl()))
        self._options: dict[str, object] = {"temperature": 0, "max_tokens": _MAX_TOKENS}
        self._takes_schema = True
        self._has_answered = self._has_named_model = False
        self._session = requests.Session()
        # Set as a plain header, the key would lose to an entry in ~/.netrc.
        self._session.auth = self._authorize
        # What is meant for a model on this machine goes through no proxy.
        self._proxies = {"no_proxy": parts.hostname or ""} if parts.hostname in _LOOPBACK else {}

    def complete(self, messages: Messages, schema: Mapping[str, object]) -> str:
        """The model's reply. One that was cut off is empty."""
        patience: float = _PATIENCE_SECONDS
        attempt = 0
        while True:
            attempt += 1
            try:
                return self._attempt(messages, schema)
            except _TransientError as error:
                wait = max(error.wait_seconds or 0, 2 ** (attempt - 1))
                if attempt == _ATTEMPTS:
                    raise EndpointError(f"{error} Gave up after {attempt} tries. Run this again later.") from None
                if wait > patience:
                    raise EndpointError(f"{error} It asks for a wait of {wait:.0f} s. Run this again later.") from None
                self._say(f"{error} Trying again in {wait:.0f} s.")
                patience -= wait
                time.sleep(wait)

    def _attempt(self, messages: Messages, schema: Mapping[str, object]) -> str:
        omitted_options: tuple[str, ...] = ()  # for this prompt only, so that shorter prompts keep the token limit
        while True:
            options = {name: value for name, value in self._options.items() if name not in omitted_options}
            body = {"model": self.model, "messages": messages, **options}
            if self._takes_schema:
                shape = {"name": "grade", "strict": True, "schema": schema}
                body["response_format"] = {"type": "json_schema", "json_schema": shape}
            response = self._request("POST", "chat/completions", body)
            if response.status_code == 200:
                return self._content(response)
            if response.status_code in (400, 413, 422):
                if response.status_code == 413 or any(sign in response.text for sign in _SIGNS_OF_A_BAD_PROMPT):
                    if omitted_options or not any(marker in response.text for marker in _TOKEN_LIMIT_MARKERS):
                        raise PromptRefusedError(self._answered(response))
                    omitted_options = _TOKEN_LIMIT_OPTIONS
                    continue
                if self._drop_option_named_in(response.text):
                    continue
                if self._takes_schema:  # Gemini rejects a schema with a 400 that names no parameter
                    self._takes_schema = False
                    continue
            raise self._refusal(response)

    def _drop_option_named_in(self, complaint: str) -> bool:
        """OpenAI's reasoning models refuse temperature and max_tokens. Ollama lists no max_completion_tokens."""
        if self._takes_schema and ("response_format" in complaint or "json_schema" in complaint):
            self._takes_schema = False
            return True
        refused = next((name for name in self._options if name in complaint), None)
        if refused:
            del self._options[refused]
        if refused == "max_tokens":
            self._options["max_completion_tokens"] = _MAX_TOKENS
        return refused is not None

    def _request(self, method: str, path: str, body: object = None) -> requests.Response:
        try:
            response = self._session.request(
                method,
                self._base._replace(path=f"{self._base.path}/{path}").geturl(),
                json=body,
                timeout=(_CONNECT_SECONDS, _REPLY_SECONDS),
                proxies=dict(self._proxies),
                allow_redirects=False,  # the documents would go to an address that the user did not name
            )
        except requests.ReadTimeout:
            raise _TransientError(f"{self.url} gave no reply in {_REPLY_SECONDS} s.") from None
        except requests.exceptions.SSLError:
            raise EndpointError(
                f"{self.url} has no certificate that is trusted here. "
                "Name your own authority in REQUESTS_CA_BUNDLE, or write http:// for a server without TLS."
            ) from None
        except requests.RequestException:  # its text repeats the URL's query, which may be a secret
            if self._has_answered:
                raise _TransientError(f"The connection to {self.url} was lost.") from None
            raise EndpointError(f"Nothing answers at {self.url}. Check --endpoint, and that it is running.") from None
        self._has_answered = True
        return response

    def _content(self, response: requests.Response) -> str:
        reply = _read_body(response)
        match reply:
            case {"choices": [{"message": dict(message)} as choice, *_]}:
                pass
            case {"error": _}:  # a gateway's way to pass on its provider's failure
                raise _TransientError(self._answered(response))
            case _:
                raise EndpointError(f"{self.url} gave no chat completion. Check --endpoint: most end in /v1.")
        match reply:
            case {"model": str(served)} if not self._has_named_model:
                self._check_model(served)
                self._has_named_model = True
        match reply:
            case {"usage": {"total_tokens": int(tokens)}}:
                self.tokens += tokens
        content = message.get("content")
        if isinstance(content, list):  # parts, of which the reasoning is one
            content = "".join(str(part.get("text", "")) for part in content if isinstance(part, dict))
        is_whole = choice.get("finish_reason") not in ("length", "content_filter")
        return self._without_key(content) if is_whole and isinstance(content, str) else ""

    def _check_model(self, served: str) -> None:
        """llama.cpp answers to any name with the one model that it has, and the grades would name another."""
        if self.model.casefold() in served.casefold():
            return
        match json_in(self._request("GET", "models")):
            case {"data": [{"id": only} as entry]} if only == served and self.model not in (entry.get("aliases") or ()):
                name = quoted(self._without_key(served))
                raise EndpointError(f"{self.url} serves {name}, and not {quoted(self.model)}. Give that to --model.")

    def _refusal(self, response: requests.Response) -> Exception:
        status = response.status_code
        if status in (401, 403):  # the reply may repeat a part of the key
            fix = f"Check {KEY_VARIABLE}, and that it may use this model" if self._key else f"Set {KEY_VARIABLE}"
            return EndpointError(f"{self.url} answered {status}: it wants a valid key. {fix}.")
        if 300 <= status < 400:
            return EndpointError(f"{self.url} redirects, and RankGate does not follow. Give --endpoint the final URL.")
        is_transient = status in (408, 429) or (status >= 500 and status != 501)
        if is_transient and "insufficient_quota" not in response.text:
            return _TransientError(self._answered(response), _announced_wait(response))
        fix = "Check the account's quota." if status == 429 else "Check --model, and --endpoint: most end in /v1."
        return EndpointError(f"{self._answered(response)} {fix}")

    def _answered(self, response: requests.Response) -> str:
        match _read_body(response):
            case {"error": {"message": str(reason)}} | {"error": str(reason)} | {"message": str(reason)}:
                pass
            case _:
                reason = response.reason
        return f"{self.url} answered {response.status_code}, {quoted(self._without_key(reason), 300)}."

    def _without_key(self, text: str) -> str:
        # A local server takes any key, and a placeholder such as "a" or "1" is part of every reply.
        return text.replace(self._key, "…") if len(self._key) >= 6 else text

    def _authorize(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        if self._key:
            request.headers["Authorization"] = f"Bearer {self._key}"
        return request


def _read_body(response: requests.Response) -> object:
    """Return the JSON body of `response`, without the list in which Gemini wraps an error."""
    match body := json_in(response):
        case [{"error": _} as error, *_]:
            return error
    return body


def _announced_wait(response: requests.Response) -> float | None:
    with suppress(InvalidHeader):
        return Retry().parse_retry_after(response.headers.get("Retry-After", ""))
    match _read_body(response):
        case {"error": {"details": list(details)}}:
            for detail in details:
                match detail:
                    case {"retryDelay": str(delay)} if _PROTOBUF_DURATION.fullmatch(delay):  # google.rpc.RetryInfo
                        return float(delay.removesuffix("s"))
    return None
