"""Installs Elasticsearch and OpenSearch's plugins from Maven Central, beside the local runtime's engines."""

import fcntl
import os
import shutil
import subprocess
import tempfile
import zipfile
from pathlib import Path

from gate.engines.launch import Package
from gate.runtimes.packages import engines_folder, install
from gate.system.progress import Progress

OPENSEARCH_PACKAGES = {
    "2.19.1": Package("opensearch", "2.19.1", java=21, empty_folders=("plugins",)),
    "3.5.0": Package("opensearch", "3.5.0", java=25, empty_folders=("plugins",)),
}


def install_elasticsearch(version):
    """Return the home directory and the JDK directory of Elastic's `integ-test-zip` distribution."""

    def populate_home(home):
        artifact = f"org.elasticsearch.distribution.integ-test-zip:elasticsearch:{version}"
        extract_maven_artifact(artifact, home.parent)
        (home.parent / f"elasticsearch-{version}").rename(home)
        for script in (home / "bin").iterdir():
            script.chmod(0o755)
        for name in ("plugins", "logs"):
            (home / name).mkdir(exist_ok=True)

    java_home = install(OPENSEARCH_PACKAGES["3.5.0"], Progress()) / "lib/jvm"
    return install_once(f"elasticsearch-{version}", populate_home), java_home


def install_opensearch(version, plugins):
    """Return the home directory and the JDK directory of OpenSearch with `plugins`, which are Maven artifact ids."""
    prefix = install(OPENSEARCH_PACKAGES[version], Progress())

    def populate_home(home):
        shutil.copytree(prefix / "libexec/opensearch", home, copy_function=os.link)
        for plugin in plugins:
            extract_maven_artifact(f"org.opensearch.plugin:{plugin}:{version}.0", home / "plugins" / plugin)

    return install_once("_".join([f"opensearch-{version}", *plugins]), populate_home), prefix / "lib/jvm"


def install_once(name, populate_home):
    """Return the directory `name`. If it is absent, `populate_home` creates it, and a rename publishes it."""
    home = engines_folder() / "test-servers" / name
    previous_umask = os.umask(0o022)
    try:
        home.parent.mkdir(exist_ok=True)
        with (home.parent / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not home.exists():
                with tempfile.TemporaryDirectory(dir=home.parent) as staging_directory:
                    staged_home = Path(staging_directory, "home")
                    populate_home(staged_home)
                    staged_home.rename(home)
    finally:
        os.umask(previous_umask)
    return home


def extract_maven_artifact(coordinates, target_directory):
    """Extract the zip file of `coordinates` (GROUP:NAME:VERSION) into `target_directory`."""
    if shutil.which("mvn") is None:
        raise RuntimeError(f"Downloading {coordinates} needs Maven. Install it, so that mvn is on the PATH.")
    with tempfile.TemporaryDirectory() as download_directory:
        command = ["mvn", "--batch-mode", "--quiet", "dependency:copy", f"-Dartifact={coordinates}:zip"]
        subprocess.run([*command, f"-DoutputDirectory={download_directory}"], cwd=download_directory, check=True)
        [archive_path] = Path(download_directory).glob("*.zip")
        with zipfile.ZipFile(archive_path) as archive:
            archive.extractall(target_directory)
