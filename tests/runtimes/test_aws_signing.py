"""SigV4 signing of requests to an engine URL, and redaction of the AWS credentials."""

import json
import os
import re
import sys
from datetime import UTC, datetime
from urllib.parse import quote

import pytest
import requests

from gate.engines import kind_of
from gate.engines.connection import Connection, ForbiddenError
from gate.errors import InputError
from gate.model.query import Query
from gate.model.search import EngineSpec
from gate.repo.git import Repository
from gate.repo.trees import Folder, WorkingTree
from gate.runtimes import choose_runtime
from gate.runtimes.url import BorrowedEngine
from gate.sides.templates.command import CommandTemplate
from gate.system.progress import Progress
from tests.github.runner import pull_request_job
from tests.github.server import FakeGitHub
from tests.repository import break_search
from tests.results import rules_at
from tests.runtimes.sigv4_server import AWS_VARIABLES, CREDENTIALS, run_sigv4_server

ENGINE = EngineSpec("opensearch", "3.5.0")
CREDENTIAL_FRAGMENT = re.compile(r"TESTACCESSKEYID|TestSecretPart|TestTokenPart")


@pytest.fixture(autouse=True)
def aws_environment(monkeypatch):
    """Remove every AWS variable, including those for container credentials, and disable the metadata service."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in (AWS_VARIABLES | {"AWS_EC2_METADATA_DISABLED": "true"}).items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def server():
    with run_sigv4_server() as server:
        yield server


@pytest.fixture
def github():
    with FakeGitHub() as github:
        yield github


def connect(server, **overrides):
    return Connection(BorrowedEngine(server.url, AWS_VARIABLES | overrides).node, ENGINE, "/")


@pytest.mark.parametrize(
    ("method", "path", "params", "body"),
    [
        ("GET", "/products-*,archive/_mapping", None, None),
        ("GET", "/products/_doc/a%2Fb%20c%25", None, None),
        ("GET", "/products/_doc/caf%c3%a9", None, None),
        ("GET", "/prodüct s/_count", None, None),
        ("GET", "/_nodes/?filter_path=nodes.*.version,a&pretty", None, None),
        ("GET", "/_search", {"q": "a b+c é/&=~*", "b": "", "a-b": "1", "a": "2"}, None),
        ("POST", "/_bulk", {"refresh": "true"}, '{"index":{}}\n{"title":"é"}\n'.encode()),
        ("POST", "/products/_refresh", None, b""),
        ("DELETE", "/_search/scroll", None, b'{"scroll_id":"a=="}'),
    ],
)
def test_server_accepts_signature(server, method, path, params, body):
    assert connect(server).send(method, path, body, params=params).status == 200
    assert [request.error for request in server.requests] == [None, None]
    assert server.requests[-1].body == (body or b"")


def test_long_term_credentials_need_no_session_token(server):
    server.session_token = None
    assert connect(server, AWS_SESSION_TOKEN="").send("GET", "/_count").status == 200


def test_requests_are_unsigned_without_region(server):
    with pytest.raises(ForbiddenError, match="set RANKGATE_ENGINE_AWS_REGION"):
        connect(server, RANKGATE_ENGINE_AWS_REGION="").send("GET", "/_count")
    assert not CREDENTIAL_FRAGMENT.search(str(server.requests[-1].headers))


@pytest.mark.parametrize(
    "encode_error",
    [
        json.dumps,
        lambda message: json.dumps(message).replace("/", "\\/").replace("+", "\\u002B"),
        lambda message: re.sub(r"TestToken\S+", lambda token: quote(token[0], safe=""), message),
    ],
    ids=["json", "json-escapes", "percent-escapes"],
)
def test_signature_error_contains_no_credentials(server, encode_error):
    server.encode_error = encode_error
    connection = connect(server, RANKGATE_ENGINE_AWS_REGION="us-east-1")
    with pytest.raises(ForbiddenError, match="is the domain's region") as error:
        connection.send("GET", "/_count")
    signature = server.requests[-1].headers["Authorization"].rpartition("=")[2]
    assert "x-amz-security-token:***" in str(error.value)
    assert signature not in str(error.value)
    assert not CREDENTIAL_FRAGMENT.search(f"{error.value} {connection.node!r}")


@pytest.mark.parametrize(
    ("overrides", "expected_message"),
    [
        ({"AWS_SECRET_ACCESS_KEY": ""}, "configure-aws-credentials"),
        ({"AWS_SESSION_TOKEN": "TestTokenPart1\nTestTokenPart2"}, "AWS_SESSION_TOKEN contains whitespace"),
        ({"RANKGATE_ENGINE_AWS_REGION": "true"}, "not an AWS region"),
        ({"RANKGATE_ENGINE_TOKEN": "token"}, "one kind of credentials"),
    ],
)
def test_invalid_variables_are_rejected(server, overrides, expected_message):
    with pytest.raises(InputError, match=expected_message) as error:
        connect(server, **overrides)
    assert not CREDENTIAL_FRAGMENT.search(str(error.value))
    assert not server.requests


def test_missing_botocore_error_names_extra(server, monkeypatch):
    monkeypatch.setitem(sys.modules, "botocore.auth", None)
    with pytest.raises(InputError, match="extra `aws`"):
        connect(server)


def test_query_command_inherits_no_credentials(shop):
    folder = Folder(WorkingTree(Repository(shop.path)), "")
    template = CommandTemplate(
        ["sh", "-c", 'echo "[$AWS_ACCESS_KEY_ID$AWS_SECRET_ACCESS_KEY$AWS_SESSION_TOKEN]" >&2; exit 1'], {}, folder
    )
    with pytest.raises(InputError, match=r"exited with code 1\.\n\[\]$"):
        template.render([Query("q1", "sofa")], datetime.now(UTC))


def test_action_masks_credentials_and_publishes_none(shop, github, server, tmp_path):
    break_search(shop)
    shop.commit("Stop searching titles")
    job = pull_request_job(shop.path, github, tmp_path / "job")
    log = job.run({"engine-url": server.url}, RANKGATE_ENGINE_AWS_REGION="us-east-1").stdout
    assert "is the domain's region" in log
    for secret in CREDENTIALS.values():
        assert f"::add-mask::{secret}\n" in log
    reports = [path.read_text() for path in (job.workspace / job.outputs["report-dir"]).iterdir() if path.is_file()]
    published = [re.sub(r"::add-mask::.*", "", log), job.summary, str(github.comments), *reports]
    assert reports and not CREDENTIAL_FRAGMENT.search("".join(published))


def test_every_request_of_a_run_on_a_real_engine_is_signed(shop, gate, shared_runtime, server):
    with shared_runtime(ENGINE, Progress()) as node:
        kind_of(ENGINE).connect(node, ENGINE)

    def forward_request(request):
        headers = {"Content-Type": request.headers["Content-Type"]}
        response = requests.request(request.method, node.url() + request.path, data=request.body, headers=headers)
        return response.status_code, response.content

    server.respond = forward_request
    break_search(shop)
    result = gate(shop, runtime=choose_runtime(None, engine_url=server.url))
    assert "mean" in rules_at(result, "fail")
    assert {request.error for request in server.requests} == {None}
