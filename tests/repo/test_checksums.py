"""Every read of a file on disk returns the bytes that its digest covers."""

import gzip
import os
import random
from contextlib import suppress

import pytest

from gate.errors import FileModifiedError
from gate.model.broken import or_broken
from gate.repo import checksums
from gate.repo.files import DiskFile
from gate.sides.reading import with_files
from tests.repository import change_in


@pytest.mark.parametrize("seed", range(60))
def test_no_modified_byte_is_returned(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(checksums, "BLOCK_BYTES", 8)
    generator = random.Random(seed)
    content = generator.randbytes(generator.choice([1, 7, 8, 16, 17, 40]))
    index = generator.randrange(len(content))
    replaced = content[:index] + bytes([content[index] ^ 1]) + content[index + 1 :]
    path = tmp_path / "corpus"
    path.write_bytes(content)
    file, status = DiskFile("corpus", path), path.stat()
    digest = file.digest
    path.write_bytes([replaced, content[:index], content + b"x"][seed % 3])
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))

    returned = bytearray()
    with pytest.raises(FileModifiedError, match="corpus was modified"), file.open() as stream:
        while chunk := stream.read(1):
            returned += chunk

    assert content.startswith(returned)
    path.write_bytes(content)
    assert (file.read(), DiskFile("corpus", path).digest) == (content, digest)


@pytest.mark.parametrize("is_read_first", [True, False])
def test_digest_is_not_computed_from_a_later_version(tmp_path, is_read_first):
    path = tmp_path / "judgments.csv"
    path.write_text("first")
    file = DiskFile(path.name, path)
    if is_read_first:
        file.read()
    path.write_text("other" if is_read_first else "longer than the recorded size")
    with pytest.raises(FileModifiedError):
        _ = file.digest


def test_file_that_is_read_once_may_grow(tmp_path):
    path = tmp_path / "queries.log"
    path.write_text("sofa\n")
    file = DiskFile(path.name, path)
    path.write_text("sofa\nlamp\n")
    assert file.text() == "sofa\nlamp\n"


@pytest.mark.parametrize("replacement", [gzip.compress(b"second"), None], ids=["rewritten", "deleted"])
def test_modified_file_is_not_reported_as_a_broken_baseline(tmp_path, replacement):
    path = tmp_path / "corpus.gz"
    path.write_bytes(gzip.compress(b"first"))
    file = DiskFile(path.name, path)
    assert file.text() == "first"
    path.write_bytes(replacement) if replacement else path.unlink()
    with pytest.raises(FileModifiedError):
        or_broken(file.text)


def test_suppressed_mismatch_is_raised_after_the_file_is_restored(shop):
    candidate = change_in(shop).candidate
    candidate.folder.tree.verify_reads()
    shop.replace("data/products.jsonl", "Oak", "Ash")
    with suppress(FileModifiedError):
        candidate.corpus.find({"p3"})
    shop.replace("data/products.jsonl", "Ash", "Oak")
    with pytest.raises(FileModifiedError):
        candidate.folder.tree.verify_reads()


def test_fix_trial_does_not_read_a_later_version_of_another_file(shop):
    change = change_in(shop)
    shop.replace("search/index.json", "english", "spanish")
    with pytest.raises(FileModifiedError):
        with_files(change, {})


def test_command_keeps_its_requests_when_its_source_is_modified(shop):
    shop.replace("rankgate.yml", "search/query.json", "{command: [sh, render.sh]}")
    shop.write("render.sh", """while read -r line; do echo '{"query": {"match": {"title": "first"}}}'; done\n""")
    shop.merge()
    change = change_in(shop)
    searches = change.candidate.searches(change.exam)
    shop.replace("render.sh", "first", "second")
    assert change.candidate.searches(change.exam) == searches
