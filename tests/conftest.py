import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

from gate.pipeline import run_job
from gate.repo.git import Repository
from gate.runtimes import choose_runtime
from gate.runtimes.packages import engines_folder
from gate.system.progress import Progress
from tests.repository import small_shop
from tests.warm_engines import kept_warm

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# Each needs an engine, Docker, a browser or a download. A test that starts an engine itself is marked `slow` by hand.
SLOW_FIXTURES = {"shared_runtime", "cluster", "docker", "browser", "actionlint"}


@pytest.hookimpl(tryfirst=True)
def pytest_configure():
    # A shell starts a background job with SIGINT ignored, and tests of Ctrl-C send it.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_modifyitems(items):
    for item in items:
        if SLOW_FIXTURES & set(item.fixturenames) or item.path.parent.name == "container":
            item.add_marker(pytest.mark.slow)


@pytest.fixture(autouse=True)
def no_engine_in_a_quick_test(request, own_cache, tmp_path_factory, monkeypatch):
    """It works through the environment, so that it also holds for a command that the test runs."""
    if request.node.get_closest_marker("slow"):
        yield
        return
    trap = tmp_path_factory.mktemp("no-engines")
    (trap / "file").touch()
    # Installing an engine there makes the folder `tried`, and then fails on the file.
    monkeypatch.setenv("RANKGATE_ENGINES", f"{trap}/tried/../file")
    monkeypatch.setenv("DOCKER_HOST", f"unix://{trap}/docker.sock")
    yield
    assert not (trap / "tried").exists(), "This test starts an engine. Mark it `slow`."


@pytest.fixture(scope="session")
def shared_runtime():
    """Real engines that outlive a test, since each takes seconds to start."""
    # With `docker`, the same tests run on the official images.
    runtime = choose_runtime(None, default=os.environ.get("RANKGATE_TEST_RUNTIME"))
    with kept_warm(runtime) as warm:
        yield warm


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, monkeypatch):
    """No test gets rankings from the developer's cache, or from another test's. Installed engines stay shared."""
    monkeypatch.setenv("RANKGATE_ENGINES", str(engines_folder()))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture(autouse=True)
def clear_ci_variables(monkeypatch):
    """Tests gate uncommitted edits, which a report does not quote in CI."""
    for name in ("CI", "TF_BUILD"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def shop(tmp_path):
    return small_shop(tmp_path / "shop")


def _gate_on(default_runtime):
    def gate(repo, config="rankgate.yml", runtime=default_runtime, **options):
        repository = Repository(repo.path)
        return run_job(repository, Path(config), repository.merge_base("main"), runtime, Progress(), **options)

    return gate


@pytest.fixture
def gate(shared_runtime):
    """Gates a repository's working tree against `main`."""
    return _gate_on(shared_runtime)


@pytest.fixture
def dry_gate():
    """As `gate`, for a run that must start no engine."""
    return _gate_on(lambda engine, progress: pytest.fail("an engine was started"))
