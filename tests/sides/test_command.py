"""`query.command` runs each side's own code, however the project is installed."""

import os
import shutil
import subprocess
import sys
import textwrap
from datetime import UTC, datetime
from pathlib import Path

import pytest

from gate.errors import InputError
from gate.model.query import Query
from gate.repo.git import Repository
from gate.repo.trees import Folder, WorkingTree
from gate.sides.baseline import BaseTree
from gate.sides.templates.command import CommandTemplate
from gate.system.scratch import scratch_folder
from tests.repository import small_shop

NOW = datetime(2026, 12, 1, tzinfo=UTC)
RENDER = "import json\nfrom shop.search import SIDE\nprint(json.dumps({'side': SIDE}))\n"
SCRIPT = """#!/bin/sh\necho '{"side": "base"}'\n"""
FINDER = """\
import sys
from importlib.util import spec_from_file_location
class Finder:
    def find_spec(name, path, target=None):
        return spec_from_file_location(name, "{src}/shop/__init__.py") if name == "shop" else None
sys.meta_path.append(Finder)
"""


@pytest.fixture
def project():
    """In a folder that the user nobody can read. The working tree says "new" where the base says "base"."""
    with scratch_folder("rankgate-test-") as folder:
        folder.chmod(0o755)
        repo = small_shop(folder / "shop")
        repo.write(".gitignore", ".venv\nnode_modules\nbuild\n__pycache__\n")
        repo.write("render.py", RENDER)
        repo.write("src/shop/__init__.py", "")
        repo.write("src/shop/search.py", 'SIDE = "base"\n')
        repo.write("bin/render", SCRIPT)
        (repo.path / "bin/render").chmod(0o755)
        (repo.path / "absolute").symlink_to(repo.path / "bin")
        repo.merge()
        repo.replace("src/shop/search.py", "base", "new")
        repo.replace("bin/render", "base", "new")
        yield repo


def put_on_path(monkeypatch, folder):
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")


@pytest.fixture
def site(project, monkeypatch):
    """The site-packages of a virtual environment in the checkout."""
    python = "/usr/bin/python3" if Path("/usr/bin/python3").exists() else sys.executable
    subprocess.run([python, "-m", "venv", "--without-pip", project.path / ".venv"], check=True)
    put_on_path(monkeypatch, project.path / ".venv/bin")
    return next(project.path.glob(".venv/lib/python3*/site-packages"))


def sides(repo, *command, external=()):
    repository = Repository(repo.path)
    trees = BaseTree(repository, repo.git("rev-parse", "main")), WorkingTree(repository)
    templates = (CommandTemplate(list(map(str, command)), {}, Folder(tree, ""), external) for tree in trees)
    return [template.render([Query("q1", "sofa")], NOW)[0]["side"] for template in templates]


def path_file(repo, site):
    (site / "shop.pth").write_text(f"{repo.path}/src\n")


def namespace_package(repo, site):
    path_file(repo, site)
    (repo.path / "src/shop/__init__.py").unlink()


def finder(repo, site):
    (site / "__editable___shop_finder.py").write_text(FINDER.format(src=repo.path / "src"))
    (site / "shop.pth").write_text("import __editable___shop_finder\n")


def symlinked_package(repo, site):
    (site / "shop").symlink_to(repo.path / "src/shop")


def tree_of_symlinks(repo, site):
    (links := repo.path / "build/editable/shop").mkdir(parents=True)
    for name in ("__init__.py", "search.py"):
        (links / name).symlink_to(repo.path / "src/shop" / name)
    (site / "shop.pth").write_text(f"{links.parent}\n")


def installed_copy(repo, site):
    for name in ("__init__.py", "search.py"):
        repo.write(site / "shop" / name, repo.read(f"src/shop/{name}"))
    repo.write(site / "shop-1.dist-info/direct_url.json", {"url": repo.path.as_uri(), "dir_info": {}})
    repo.write(site / "shop-1.dist-info/RECORD", "shop/__init__.py,,\nshop/search.py,,\n")


@pytest.mark.parametrize(
    "install", [path_file, namespace_package, finder, symlinked_package, tree_of_symlinks, installed_copy]
)
def test_each_side_imports_its_own_version_of_an_installed_project(project, site, install):
    install(project, site)
    assert sides(project, "python3", "render.py") == ["base", "new"]


def test_the_base_imports_a_package_that_the_pull_request_renames(project, site):
    path_file(project, site)
    project.git("mv", "src/shop", "src/store")
    project.replace("render.py", "shop", "store")
    assert sides(project, "python3", "render.py") == ["base", "new"]


def test_the_base_never_imports_a_module_that_only_the_checkout_has(project, site):
    path_file(project, site)
    project.git("mv", "src", "lib")
    project.merge()
    project.git("mv", "lib", "src")
    with pytest.raises(InputError, match="git does not hold it for this side"):
        sides(project, "python3", "render.py")


def test_a_dependency_in_an_environment_in_the_checkout_serves_both_sides(project, site):
    (site / "library.py").write_text("SIDE = 'shared'")
    assert sides(project, "python3", "-c", RENDER.replace("shop.search", "library")) == ["shared", "shared"]


@pytest.mark.parametrize("start", [["python3", "-I"], ["env", "PYTHONPATH=.", "python3"]])
def test_a_python_that_cannot_be_redirected_is_refused_only_if_the_project_is_installed(project, site, start):
    assert sides(project, *start, "-c", "print('{\"side\": 1}')") == [1, 1]
    path_file(project, site)
    with pytest.raises(InputError, match=r"both sides, which .*shop.pth installs"):
        sides(project, *start, "render.py")
    assert sides(project, "bin/render") == ["base", "new"]


@pytest.mark.parametrize("command", [["{}/bin/render"], ["sh", "-c", "true; {}/bin/render"], ["absolute/render"]])
def test_an_absolute_path_into_the_checkout_leads_to_each_sides_file(project, command):
    assert sides(project, *(part.format(project.path) for part in command)) == ["base", "new"]


def test_a_folder_of_the_checkout_on_the_path_is_each_sides_own(project, monkeypatch):
    put_on_path(monkeypatch, project.path / "bin")
    assert sides(project, "render") == ["base", "new"]


def test_a_program_linked_from_node_modules_is_each_sides_own(project, monkeypatch):
    (programs := project.path / "node_modules/.bin").mkdir(parents=True)
    (programs.parent / "shop").symlink_to("..")
    (programs / "render").symlink_to("../shop/bin/render")
    put_on_path(monkeypatch, programs)
    assert sides(project, "sh", "-c", "render") == ["base", "new"]


def test_a_program_that_was_built_in_the_checkout_is_refused(project):
    project.write("build/render", SCRIPT)
    (project.path / "build/render").chmod(0o755)
    with pytest.raises(InputError, match=r"cannot start.*git ignores"):
        sides(project, project.path / "build/render")


def test_a_failing_command_shows_no_secret_of_a_url(project):
    with pytest.raises(InputError, match="exited with code 1") as error:
        sides(project, "sh", "-c", "echo https://me:SECRET@example.invalid/a?sig=SECRET >&2; exit 1")
    assert "SECRET" not in str(error.value)


@pytest.fixture
def installed(project, monkeypatch):
    """What an earlier step built from the pull request, and put on the PATH."""
    (programs := project.path.parent / "go/bin").mkdir(parents=True)
    put_on_path(monkeypatch, programs)
    return Path(shutil.copy(project.path / "bin/render", programs / "shop-render"))


@pytest.mark.parametrize(
    "command",
    [
        ["shop-render"],
        ["{}"],
        ["sh", "{}"],
        ["sh", "-c", "true && shop-render"],
        ["sh", "by-name.sh"],
        ["sh", "outer.sh"],
        ["./link"],
        ["python3", "by_name.py"],
        ["python3", "imports.py"],
    ],
)
def test_a_build_that_an_earlier_step_installed_is_refused_unless_it_is_declared_external(project, installed, command):
    project.write("by-name.sh", "shop-render\n")
    project.write("by-path.sh", f"exec {installed}\n")
    project.write("outer.sh", "sh by-path.sh\n")
    project.write("by_name.py", "import subprocess\nsubprocess.run(['shop-' + 'render'])\n")
    project.write("by_path.py", f"import subprocess\nsubprocess.run(['{installed}'])\n")
    project.write("imports.py", "import by_path\n")
    (project.path / "link").symlink_to(installed)
    project.merge()
    command = [part.format(installed) for part in command]
    with pytest.raises(InputError, match=r"go/bin/shop-render.*same for both sides.*query\.external"):
        sides(project, *command)
    for declared in ("shop-render", str(installed.parent)):
        assert sides(project, *command, external=[declared]) == ["new", "new"]


def test_the_checkouts_path_written_in_code_is_refused(project):
    project.write("show.py", f"import os\nos.system('{project.path}/bin/render')\n")
    project.merge()
    with pytest.raises(InputError, match=r"shop/bin/render.*relative path"):
        sides(project, "python3", "show.py")


def test_a_path_in_a_file_that_the_command_does_not_read_is_no_fault(project, installed):
    project.write("README.md", f"Install it as {installed}.\n")
    assert sides(project, "bin/render") == ["base", "new"]


def test_a_command_may_use_system_programs_urls_and_a_log_of_its_own(project):
    (logs := project.path.parent / "logs").mkdir()
    logs.chmod(0o777)
    comment = "# POST /products/_search, see https://example.invalid/usr/local"
    project.write("show.sh", f"{comment}\nbin/render 2>/dev/null | tee {logs}/log | cat\n")
    project.git("add", "show.sh")
    project.git("commit", "-m", "Add a script")
    project.git("branch", "-f", "main")
    assert sides(project, "/bin/sh", "show.sh") == ["base", "new"]


def test_a_console_script_of_an_installed_project_runs_each_sides_code(project, site):
    path_file(project, site)
    project.write("src/shop/cli.py", "def main():\n" + textwrap.indent(RENDER, "    "))
    project.git("add", "src/shop/cli.py")
    project.git("commit", "-m", "Add a command")
    project.git("branch", "-f", "main")
    script = project.path / ".venv/bin/shop-render"
    start = "import sys\nfrom shop.cli import main\nif __name__ == '__main__':\n    sys.exit(main())\n"
    script.write_text(f"#!{script.with_name('python3')}\n{start}")
    script.chmod(0o755)
    assert sides(project, "shop-render") == ["base", "new"]


@pytest.mark.parametrize("script", ["true&&{}", "{}|cat", 'echo "$({})"', "sh <{}", "echo `{}`"])
def test_a_path_is_seen_between_a_shells_signs(project, installed, script):
    assert sides(project, "sh", "-c", script.format(project.path / "bin/render")) == ["base", "new"]
    with pytest.raises(InputError, match="same for both sides"):
        sides(project, "sh", "-c", script.format(installed))


def test_a_build_that_is_a_variables_default_is_refused(project, installed):
    project.write("show.sh", f"${{RENDER:-{installed}}}\n")
    project.merge()
    with pytest.raises(InputError, match="same for both sides"):
        sides(project, "sh", "show.sh")


@pytest.mark.parametrize("text", [".size // 10", "__dirname + '/../..'", "/etc/hosts"])
def test_text_that_only_looks_like_a_build_is_no_fault(project, text):
    project.write("show.sh", f"# {text}\nbin/render\n")
    project.git("add", "show.sh")
    project.git("commit", "-m", "Add a script")
    project.git("branch", "-f", "main")
    assert sides(project, "sh", "show.sh", text) == ["base", "new"]


def test_a_fresh_build_is_refused_though_a_system_program_has_its_name(project, installed):
    installed.rename(installed.with_name("sort"))
    with pytest.raises(InputError, match="go/bin/sort"):
        sides(project, "sort")
