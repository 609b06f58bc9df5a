"""What the action says about addresses and files that its container cannot reach. Nothing is contacted."""

import pytest

from gate.errors import InputError
from gate.github.action import run_action
from gate.github.container import check_reach
from tests.github.runner import pull_request_job

INSIDE = {"GITHUB_WORKSPACE": "/github/workspace"}
SERVICE = "https://opensearch:9200"


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST.", "127.0.0.1", "[::1]", "0.0.0.0"])
def test_localhost_is_refused_only_in_the_container(host):
    check_reach(f"http://{host}:9200", {"GITHUB_WORKSPACE": "/home/runner/work/shop/shop"})
    with pytest.raises(InputError, match="label of the service"):
        check_reach(f"http://{host}:9200", INSIDE)


def test_the_action_says_so_before_it_calls_anything(shop, github, tmp_path):
    job = pull_request_job(shop.path, github, tmp_path / "job")
    assert run_action(job.environment({"engine-url": github.url}) | INSIDE) == 2
    assert "label of the service" in job.summary and not github.requests


@pytest.mark.parametrize("bundle", ["", "certs/ca.pem", "/github/workspace/ca.pem", "/github/runner_temp/ca.pem"])
def test_a_service_and_a_mounted_bundle_are_taken(bundle, capsys):
    check_reach(SERVICE, INSIDE | {"RANKGATE_ENGINE_CA_BUNDLE": bundle, "REQUESTS_CA_BUNDLE": bundle})
    assert not capsys.readouterr().out


@pytest.mark.parametrize("bundle", ["/etc/ssl/certs/ca-certificates.crt", "../../opt/ca.pem"])
def test_an_engines_bundle_elsewhere_on_the_runner_is_an_error(bundle):
    with pytest.raises(InputError, match="copy the bundle into the workspace or the runner's temporary folder"):
        check_reach(SERVICE, INSIDE | {"RANKGATE_ENGINE_CA_BUNDLE": bundle})


@pytest.mark.parametrize("name", ["REQUESTS_CA_BUNDLE", "GIT_SSL_CAINFO"])
def test_githubs_bundle_elsewhere_on_the_runner_is_a_warning(name, capsys):
    check_reach(None, INSIDE | {name: "/opt/ca.pem"})
    assert f'{name} is "/opt/ca.pem"' in capsys.readouterr().out
