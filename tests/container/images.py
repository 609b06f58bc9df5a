"""The images under test, built from packages so that no image registry is needed.

Stand-ins have names of their own, never an official image's, and a tag derived from their recipe.
RANKGATE_TEST_IMAGES=official pulls the official images instead.
"""

import os
import re
import shutil
import ssl
import subprocess
import tempfile
from pathlib import Path

import pytest

from gate.engines.launch import Package
from gate.model.search import fingerprint
from gate.system.progress import Progress
from tests.tools import install_tool

PROJECT = Path(__file__).resolve().parents[2]
RECIPES = Path(__file__).with_name("stand_ins")
NAMESPACE = "localhost/rankgate-test"
DEBOOTSTRAP = ("debootstrap", "--variant=minbase", "trixie")
OPENSEARCH = Package("opensearch", "3.5.0", java=25)
SOLR = Package("apache-solr", "9.10.1", java=21)
PYTHON_VERSION = (PROJECT / ".python-version").read_text().strip()
OFFICIAL = os.environ.get("RANKGATE_TEST_IMAGES") == "official"


def official_python() -> str:
    (image,) = re.findall(r"(?m)^ARG BASE_IMAGE=(.+)", (PROJECT / "Dockerfile").read_text())
    return _pulled(image)


def engine_image(kind: str) -> str:
    package, official = {"opensearch": (OPENSEARCH, "opensearchproject/opensearch"), "solr": (SOLR, "solr")}[kind]
    return _pulled(f"{official}:{package.version}") if OFFICIAL else _engine_stand_in(kind, package)


def debian_stand_in() -> str:
    image = _name("debian", *DEBOOTSTRAP)
    if not _exists(image):
        if shutil.which("debootstrap", path=f"{os.environ['PATH']}:/usr/sbin") is None:
            pytest.fail("debootstrap is not installed. Run: make system-packages", pytrace=False)
        with tempfile.TemporaryDirectory() as scratch:
            root, archive = Path(scratch, "root"), Path(scratch, "root.tar")
            try:
                _run_as_root(*DEBOOTSTRAP, root)
                unneeded = ("./var/cache/apt/*", "./var/lib/apt/lists/*", "./usr/share/locale/*")
                _run_as_root("tar", *(f"--exclude={path}" for path in unneeded), "-cf", archive, "-C", root, ".")
            finally:
                _run_as_root("rm", "-rf", "--one-file-system", root)
            _run("docker", "import", archive, image)
    return image


def python_stand_in(debian: str) -> str:
    recipe = RECIPES / "python.Dockerfile"
    certificates = Path(ssl.get_default_verify_paths().cafile or "/etc/ssl/certs/ca-certificates.crt")
    image = _name("python", debian, PYTHON_VERSION, recipe.read_bytes(), certificates.read_bytes())
    if not _exists(image):
        with tempfile.TemporaryDirectory() as context:
            conda_prefix = install_tool("python", PYTHON_VERSION).parents[1]
            shutil.copytree(conda_prefix, Path(context, "conda"), symlinks=True)
            shutil.copy(certificates, Path(context, "host-certificates.pem"))
            _build(image, recipe, Path(context), f"DEBIAN_IMAGE={debian}")
    return image


def _engine_stand_in(kind: str, package: Package) -> str:
    debian, recipe = debian_stand_in(), RECIPES / f"{kind}.Dockerfile"
    image = _name(kind, debian, recipe.read_bytes(), repr(package))
    if not _exists(image):
        from gate.runtimes.packages import install

        _build(image, recipe, install(package, Progress()), f"DEBIAN_IMAGE={debian}")
    return image


def action_image(base: str) -> str:
    """The project's own Dockerfile. Docker's layer cache decides what to rebuild."""
    image = f"{NAMESPACE}/action:{fingerprint([str(PROJECT)])[:12]}"
    _build(image, PROJECT / "Dockerfile", PROJECT, f"BASE_IMAGE={base}")
    return image


def _name(subject: str, *recipe: str | bytes) -> str:
    return f"{NAMESPACE}/{subject}:{fingerprint(recipe)[:12]}"


def _exists(image: str) -> bool:
    return subprocess.run(["docker", "image", "inspect", image], capture_output=True).returncode == 0


def _pulled(image: str) -> str:
    _run("docker", "pull", image)
    return image


def _build(image: str, recipe: Path, context: Path, argument: str) -> None:
    # Under .ci/with_docker, the bridge network has no route to the package registries.
    options = ("--network=host", "--force-rm", "--tag", image, "--file", recipe, "--build-arg", argument)
    _run("docker", "build", *options, context)


def _run_as_root(*command: str | Path) -> None:
    _run(*(() if os.geteuid() == 0 else ("sudo",)), *command)


def _run(*command: str | Path) -> None:
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if done.returncode != 0:
        pytest.fail(f"{' '.join(map(str, command))} failed:\n{done.stdout[-4000:]}", pytrace=False)
