"""A patch applies cleanly, and gives nothing away."""

import subprocess

import pytest

from gate.explain.edits import Edits
from gate.explain.patch import patch_of
from tests.repository import change_in, move_to

SYNONYMS = "search/conf/synonyms.txt"


def patch_that_undoes_all(shop):
    edits = Edits(change := change_in(shop))
    return patch_of(
        change.candidate.folder.tree, edits.files_of(dict.fromkeys(range(len(edits)))), edits.holdouts, edits.disclosure
    )


def add_a_line(shop, content):
    """The holdout is "steel kettle"."""
    move_to(shop, "solr", "9.10.1")
    shop.replace("data/queries.csv", "critical", "holdout")
    shop.write(SYNONYMS, content)
    shop.merge()
    shop.write(SYNONYMS, content + b"x, y\n")


@pytest.mark.parametrize("line", ["steel kettle, pot", "see https://me:SECRET@example.invalid/a"])
def test_a_hunks_header_quotes_no_earlier_line(shop, line):
    add_a_line(shop, f"{line}\n1, 2\n3, 4\n5, 6\n".encode())
    assert patch_that_undoes_all(shop).endswith("@@ -2,4 +2,3 @@\n 1, 2\n 3, 4\n 5, 6\n-x, y\n")


def test_a_removed_line_is_not_taken_for_a_header(shop):
    add_a_line(shop, b"a, b\n")
    shop.append(SYNONYMS, "-- steel kettle\n")
    assert patch_that_undoes_all(shop) is None


@pytest.mark.parametrize("line", [b"steel kettle", b"https://me:SECRET@example.invalid/a"])
def test_a_file_that_git_must_encode_is_checked_whole(shop, line):
    add_a_line(shop, line + b", caf\xe9\n")
    assert patch_that_undoes_all(shop) is None


@pytest.mark.parametrize("mode", [0o644, 0o755])
@pytest.mark.parametrize("content", [b"a, b\n", b"a, caf\xe9\n", b"\xef\xbb\xbfa, b\n"])
def test_git_applies_it_without_a_warning(shop, content, mode):
    add_a_line(shop, content)
    (file := shop.path / SYNONYMS).chmod(mode)
    patch = patch_that_undoes_all(shop).encode()
    applied = subprocess.run(["git", "apply"], cwd=shop.path, input=patch, capture_output=True, check=True)
    assert (applied.stderr, file.read_bytes(), file.stat().st_mode & 0o100) == (b"", content, mode & 0o100)
