import re
import shutil
import subprocess
import sys

import pytest
import yaml

from tests.github.runner import ACTION, PROJECT

IMAGE = "registry.example/acme/rankgate@sha256:" + "0f" * 32


@pytest.fixture
def action(tmp_path):
    return shutil.copyfile(PROJECT / "action.yml", tmp_path / "action.yml")


def pin(action, image):
    return subprocess.run([sys.executable, PROJECT / ".ci/pin_image.py", action, image], capture_output=True, text=True)


def test_a_release_changes_only_the_image_and_only_once(action):
    assert pin(action, IMAGE).returncode == 0
    assert yaml.safe_load(action.read_text()) == ACTION | {"runs": ACTION["runs"] | {"image": f"docker://{IMAGE}"}}

    again = pin(action, IMAGE)
    assert again.returncode == 1 and "image: Dockerfile" in again.stderr


@pytest.mark.parametrize("image", ["", "registry.example/acme/rankgate:v1", IMAGE[:-1], f"{IMAGE}\n"])
def test_an_image_without_a_whole_digest_is_refused(action, image):
    done = pin(action, image)

    assert done.returncode == 1 and "sha256" in done.stderr
    assert yaml.safe_load(action.read_text()) == ACTION


def test_release_pins_index_digest_of_both_platforms():
    workflow = yaml.safe_load((PROJECT / ".github/workflows/release.yml").read_text())
    script = "".join(step.get("run", "") for step in workflow["jobs"]["publish"]["steps"])

    (platforms,) = re.findall(r"buildx build --platform (\S+)", script)
    assert set(platforms.split(",")) == {"linux/amd64", "linux/arm64"}
    assert re.search(r'digest=.*"containerimage\.digest".*\n.*IMAGE=\$name@\$digest', script)
    assert 'pin_image.py action.yml "$IMAGE"' in script


def test_dockerfile_names_no_architecture():
    assert not re.search(r"amd64|x86.64|arm64|aarch64|--platform|@sha256", (PROJECT / "Dockerfile").read_text())
