from collections.abc import Iterator
from pathlib import Path

import pytest

from tests.github.server import FakeGitHub
from tests.repository import Repo, small_shop


@pytest.fixture
def github() -> Iterator[FakeGitHub]:
    with FakeGitHub() as server:
        yield server


@pytest.fixture
def shop(tmp_path: Path) -> Repo:
    """A repository whose pull request does not touch search, so no engine starts."""
    repository = small_shop(tmp_path / "shop")
    repository.write("NOTES.md", "Unrelated to search.\n")
    repository.commit("Add notes")
    return repository
