"""What the built image holds."""

import json
import subprocess
import sys
import tomllib
from pathlib import Path

from docker import DockerClient
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.container.images import PROJECT, PYTHON_VERSION
from tests.judgments.test_formats import parquet

NOT_IN_IMAGE = {"click", "py-rattler", "rich"}


def test_the_image_has_the_declared_dependencies_but_none_that_only_the_command_line_needs(
    docker: DockerClient, action_image: str
) -> None:
    listing = ["-m", "pip", "list", "--format=json", "--disable-pip-version-check"]
    listed = docker.containers.run(action_image, listing, entrypoint="python", network_mode="none", remove=True)
    installed = {canonicalize_name(package["name"]): package["version"] for package in json.loads(listed)}
    project = tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]
    declared = project["dependencies"] + project["optional-dependencies"]["aws"]
    unmet = {
        name
        for requirement in map(Requirement, declared)
        if (name := canonicalize_name(requirement.name)) not in installed
        or installed[name] not in requirement.specifier
    }
    assert unmet == NOT_IN_IMAGE, "requirements.lock is out of date. Run: make lock"


def run(docker: DockerClient, image: str, script: str, **options) -> str:
    return docker.containers.run(
        image, ["-ec", script], entrypoint="sh", network_mode="none", remove=True, **options
    ).decode()


def test_git_has_what_https_needs_and_brings_no_perl(docker: DockerClient, action_image: str) -> None:
    libraries = run(docker, action_image, 'ldd "$(git --exec-path)/git-remote-https"')
    assert "libcurl" in libraries
    assert "not found" not in libraries
    run(docker, action_image, "test -s /etc/ssl/certs/ca-certificates.crt; test ! -e /usr/share/perl")


def test_parquet_is_read_and_nothing_is_compiled_at_the_start(
    docker: DockerClient, action_image: str, tmp_path: Path
) -> None:
    (tmp_path / "a.parquet").write_bytes(parquet([{"id": "a", "tags": ["x"]}]))
    program = (
        "import gate.github.action, openpyxl; from gate.repo.parquet import read_records;"
        "print(*read_records(open('/data/a.parquet', 'rb')))"
    )
    script = (
        f'cd /opt/rankgate; touch /tmp/start; python -c "{program}"; find /opt /usr -name "*.pyc" -newer /tmp/start'
    )
    output = run(docker, action_image, script, volumes=[f"{tmp_path}:/data:ro"])
    assert output == "{'id': 'a', 'tags': ['x']}\n"


def test_image_runs_project_python_version(docker: DockerClient, action_image: str) -> None:
    assert run(docker, action_image, "/usr/local/bin/python --version").startswith(f"Python {PYTHON_VERSION}.")


def test_botocore_keeps_only_credential_service_models(docker: DockerClient, action_image: str) -> None:
    program = (
        "import botocore.session; session = botocore.session.get_session();"
        "session.set_credentials('key', 'secret');"
        "clients = [session.create_client(name, 'us-east-1') for name in session.get_available_services()];"
        "print(*(client.meta.service_model.service_name for client in clients))"
    )
    assert run(docker, action_image, f'python -c "{program}"').split() == ["signin", "sso", "sso-oidc", "sts"]


def test_lock_file_has_arm64_wheel_for_every_package(tmp_path: Path) -> None:
    # Debian 13 has glibc 2.41.
    platforms = [f"--platform=manylinux_2_{minor}_aarch64" for minor in range(17, 42)]
    command = [
        *(sys.executable, "-m", "pip", "download", "--quiet", f"--dest={tmp_path}", *platforms),
        *("--require-hashes", "--only-binary=:all:", "--no-deps", f"--requirement={PROJECT / 'requirements.lock'}"),
    ]
    subprocess.run(command, check=True)
    wheel_names = [path.name for path in tmp_path.glob("*.whl")]
    assert len(wheel_names) == (PROJECT / "requirements.lock").read_text().count("==")
    assert all(name.endswith(("aarch64.whl", "none-any.whl")) for name in wheel_names)
