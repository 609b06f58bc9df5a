import socket
import threading
import time
from email.utils import formatdate
from types import SimpleNamespace

import pytest

from gate.cli.judge import model_endpoint
from gate.cli.judge.model_endpoint import Endpoint, EndpointError, PromptRefusedError
from gate.errors import InputError
from tests.cli.judge.fake_endpoint import completion, failure, fake_endpoint, in_turn

KEY = "sk-0123456789"


@pytest.fixture
def fake(monkeypatch):
    with fake_endpoint() as fake:
        fake.waits = []
        monkeypatch.setattr(model_endpoint, "time", SimpleNamespace(sleep=fake.waits.append))
        yield fake


def ask(url, key=KEY, times=1):
    endpoint = Endpoint(url, "small", key, print)
    return [endpoint.complete([{"role": "user", "content": "?"}], {}) for _ in range(times)][-1]


@pytest.mark.parametrize("ending", ["", "/", "/chat/completions"])
def test_a_request_names_the_model_and_carries_the_key(fake, ending):
    assert ask(fake.url + ending + "?api-version=1") == "2"
    (request,) = fake.requests
    assert request.path == "/v1/chat/completions?api-version=1"
    assert (request.body["model"], request.body["temperature"]) == ("small", 0)
    assert request.headers["Authorization"] == f"Bearer {KEY}"


def test_no_other_credential_is_sent_and_no_proxy_sees_a_local_request(fake, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login me password secret")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    monkeypatch.delenv("no_proxy", raising=False)
    monkeypatch.delenv("NO_PROXY", raising=False)
    with fake_endpoint() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
        ask(fake.url, key="")
    assert not proxy.requests
    assert "Authorization" not in fake.requests[0].headers


def test_options_that_a_model_refuses_are_left_out_from_then_on(fake):
    complaints = {
        "max_tokens": "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.",
        "temperature": "Unsupported value: 'temperature' does not support 0 with this model.",
        "response_format": "'response_format' of type 'json_schema' is not supported with this model.",
    }
    fake.answer = lambda body: next((failure(400, complaints[n]) for n in complaints if n in body), completion("1"))
    assert ask(fake.url, times=2) == "1"
    assert len(fake.requests) == 5
    assert set(fake.requests[-1].body) == {"model", "messages", "max_completion_tokens"}


def test_it_backs_off_and_waits_as_long_as_it_is_told(fake):
    in_a_minute = {"Retry-After": formatdate(time.time() + 60, usegmt=True)}
    fake.answer = in_turn(
        failure(429, headers={"Retry-After": "7"}),
        failure(503, headers={"Retry-After": "soon"}),
        None,
        failure(200),
        failure(429, headers=in_a_minute),
        completion("3"),
    )
    assert ask(fake.url) == "3"
    assert fake.waits == [7, 2, 4, 8, pytest.approx(50, abs=11)]


def test_a_reply_that_does_not_come_is_asked_for_again(fake, monkeypatch):
    monkeypatch.setattr(model_endpoint, "_REPLY_SECONDS", 0.5)
    done = threading.Event()
    fake.answer = lambda body: completion("1") if len(fake.requests) > 1 else done.wait(30) and None
    assert ask(fake.url) == "1"
    done.set()
    assert fake.waits[0] == 1


@pytest.mark.parametrize(
    ("reply", "waits", "words"),
    [
        (failure(500), [1, 2, 4, 8, 16, 32], "Gave up after 7 tries"),
        (failure(429, headers={"Retry-After": "3600"}), [], "a wait of 3600 s"),
        (failure(429, headers={"Retry-After": "200"}), [200], "a wait of 200 s"),
    ],
)
def test_waiting_is_bounded(fake, reply, waits, words):
    fake.answer = in_turn(reply)
    with pytest.raises(EndpointError, match=words):
        ask(fake.url)
    assert fake.waits == waits


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (failure(401, f"Incorrect API key provided: {KEY[:8]}***"), "Check RANKGATE_MODEL_KEY"),
        (failure(404, f"model 'small' not found for {KEY}"), "not found.*Check --model"),
        (failure(429, code="insufficient_quota"), "quota"),
        ((404, b"404 page not found", {}), "most end in /v1"),
        ((200, b"<html>", {}), "no chat completion"),
        ((307, b"", {"Location": "/elsewhere"}), "does not follow"),
    ],
)
def test_a_wrong_key_model_or_url_is_an_error_at_once_that_shows_no_secret(fake, reply, words):
    fake.answer = in_turn(reply)
    with pytest.raises(EndpointError, match=words) as error:
        ask(fake.url + "?signature=hidden")
    assert len(fake.requests) == 1
    assert KEY[:8] not in str(error.value)
    assert "hidden" not in str(error.value)


def test_a_server_that_is_not_running_is_an_error_at_once(fake):
    with socket.socket() as not_listening, pytest.raises(EndpointError, match="Nothing answers"):
        not_listening.bind(("127.0.0.1", 0))
        ask(f"http://127.0.0.1:{not_listening.getsockname()[1]}/v1")
    assert not fake.waits


@pytest.mark.parametrize(
    ("url", "key"),
    [("localhost:1/v1", KEY), ("http://[", KEY), ("http://me:hidden@{}", KEY), ("http://{}", "hidden\nx")],
)
def test_a_malformed_url_or_key_is_refused_and_not_repeated(fake, url, key):
    with pytest.raises(InputError) as error:
        Endpoint(url.format(fake.url.removeprefix("http://")), "small", key, print)
    assert "hidden" not in str(error.value)


def test_a_server_that_answers_with_its_only_model_is_not_taken_for_another(fake):
    fake.answer = lambda body: completion("2", model="big.gguf") if body else (200, {"data": [{"id": "big.gguf"}]}, {})
    with pytest.raises(EndpointError, match=r'serves "big\.gguf", and not "small"'):
        ask(fake.url)


def test_a_deployment_may_have_another_name_than_its_model(fake):
    fake.answer = lambda body: completion("2", model="big-2026") if body else failure(404)
    assert ask(fake.url) == "2"


@pytest.mark.parametrize(
    "message",
    [
        "'max_tokens' or 'max_completion_tokens' is too large: 4096. The maximum context length is 4096 tokens.",
        "The maximum context length is 4096 tokens. You requested 4396 (300 in the messages, 4096 in the completion).",
        "The maximum context length is 4096 tokens. However, you requested 4096 output tokens.",
    ],
)
def test_token_limit_that_exceeds_context_is_omitted_for_that_prompt(fake, message):
    fake.answer = in_turn(failure(400, message), completion("1"))
    assert ask(fake.url, times=2) == "1"
    token_limits = [request.body.keys() & {"max_tokens", "max_completion_tokens"} for request in fake.requests]
    assert token_limits == [{"max_tokens"}, set(), {"max_tokens"}]


def test_prompt_that_exceeds_context_without_token_limit_is_refused(fake):
    fake.answer = in_turn(failure(400, "max_tokens is too large for the maximum context length"))
    with pytest.raises(PromptRefusedError):
        ask(fake.url)
    assert len(fake.requests) == 2


def build_gemini_error(status, message, *details):
    return status, [{"error": {"code": status, "message": message, "details": details}}], {}


@pytest.mark.parametrize(("retry_delay", "expected_wait"), [("58s", 58), ("45.5s", 45.5), ("soon", 1)])
def test_retry_delay_in_error_body_is_used(fake, capsys, retry_delay, expected_wait):
    rate_limit_error = build_gemini_error(429, "Quota exceeded", {"violations": []}, {"retryDelay": retry_delay})
    fake.answer = in_turn(rate_limit_error, completion("1"))
    assert ask(fake.url) == "1"
    assert fake.waits == [expected_wait]
    assert "Quota exceeded" in capsys.readouterr().out


def test_retries_outlast_per_minute_rate_limit(fake):
    fake.answer = lambda body: completion("1") if sum(fake.waits) >= 60 else failure(429)
    assert ask(fake.url) == "1"


def test_response_format_is_dropped_after_unexplained_400(fake):
    fake.answer = in_turn(build_gemini_error(400, "Request contains an invalid argument."), completion("1"))
    assert ask(fake.url, times=2) == "1"
    assert ["response_format" in request.body for request in fake.requests] == [True, False, False]


def test_persistent_400_is_reported_after_one_retry(fake):
    fake.answer = in_turn(build_gemini_error(400, "API key not valid"))
    with pytest.raises(EndpointError, match="API key not valid"):
        ask(fake.url)
    assert len(fake.requests) == 2


def test_a_prompt_that_is_too_long_is_told_from_a_broken_endpoint(fake):
    fake.answer = in_turn(failure(400, "the request exceeds the available context size, try increasing it"))
    with pytest.raises(PromptRefusedError):
        ask(fake.url)


@pytest.mark.parametrize(
    ("reply", "text"),
    [
        (completion("1", "length"), ""),
        (completion(None), ""),
        (completion([{"type": "thinking", "thinking": "3?"}, {"type": "text", "text": "1"}]), "1"),
        (completion(f"Your key is {KEY}"), "Your key is …"),
    ],
)
def test_only_a_finished_answer_is_read(fake, reply, text):
    fake.answer = in_turn(reply)
    assert ask(fake.url) == text
