"""The base's set of documents with the pull request's values."""

import json
import random

import pytest

from gate.corpus.file_corpus import FileCorpus
from gate.corpus.merged_corpus import select_base_documents
from gate.repo.files import UnwrittenFile
from tests.repository import json_lines

DOCUMENTS = [
    {"id": f"p{index}", "title": f"Lamp {index}", "price": index + 0.99, "about": {"kind": ["tv", "hob"][index % 2]}}
    for index in range(12)
]


def build_corpus(documents):
    content = json_lines(documents).encode()
    return FileCorpus((UnwrittenFile("corpus.jsonl", len(content), content),), "id", "title")


def merge_documents(old_documents, new_documents):
    base = build_corpus(old_documents)
    return select_base_documents(base, build_corpus(new_documents).in_order_of(base))


def read_sources(corpus):
    return [json.loads(document.source) for document in corpus.documents()]


def rename_field(document, old_name, new_name):
    return {new_name if name == old_name else name: value for name, value in document.items()}


MIGRATIONS = {
    "rescaled": lambda document: document | {"price": round(document["price"] * 100)},
    "renamed": lambda document: rename_field(document, "title", "name"),
    "renamed_and_rescaled": lambda document: (
        rename_field(document, "price", "cents") | {"cents": round(document["price"] * 100)}
    ),
    "copied": lambda document: document | {"suggest": document["title"]},
    "dropped": lambda document: {name: value for name, value in document.items() if name != "about"},
    "recoded": lambda document: document | {"about": {"kind": document["about"]["kind"].replace("tv", "television")}},
    "constant": lambda document: document | {"in_stock": True},
}


@pytest.mark.parametrize("migration_name", MIGRATIONS)
@pytest.mark.parametrize("seed", range(3))
def test_removed_documents_are_migrated_and_added_documents_are_excluded(migration_name, seed):
    expected = list(map(MIGRATIONS[migration_name], DOCUMENTS))
    resampled = random.Random(seed).sample([*expected, expected[0] | {"id": "added"}], 9)
    merged = merge_documents(DOCUMENTS, resampled)
    assert (read_sources(merged), merged.size) == (expected, len(DOCUMENTS))


def test_numbers_and_dates_in_strings_are_migrated():
    old = [{"id": f"d{day}", "price": f"{day}.25", "added": f"2024-01-{day:02}"} for day in range(1, 13)]
    new = [{"id": f"d{day}", "price": f"{day}25", "added": f"2024-01-{day:02}T00:00:00Z"} for day in range(1, 13)]
    *shared, removed = read_sources(merge_documents(old, new[:-1]))
    assert (shared, removed["price"]) == (new[:-1], "1225")


def test_field_with_unknown_values_is_reported_and_not_invented():
    new_documents = [document | {"sales": index**2} for index, document in enumerate(DOCUMENTS[:-1])]
    merged = merge_documents(DOCUMENTS, new_documents)
    assert read_sources(merged) == [*new_documents, DOCUMENTS[-1]]
    assert merged.migration.unexplained_fields == {"sales"}


def test_edit_to_one_document_is_no_migration():
    merged = merge_documents(DOCUMENTS, [DOCUMENTS[0] | {"title": "Desk"}, *DOCUMENTS[1:-1]])
    assert merged.digest == build_corpus(DOCUMENTS).digest


@pytest.mark.parametrize("edited_count", [1, len(DOCUMENTS)])
def test_rewritten_text_keeps_the_base_value_beside_a_migration(edited_count):
    expected = list(map(MIGRATIONS["rescaled"], DOCUMENTS))
    rewritten = [document | {"title": f"Easy {document['id']}"} for document in expected[:edited_count]]
    assert read_sources(merge_documents(DOCUMENTS, [*rewritten, *expected[edited_count:]])) == expected


def test_unedited_values_reuse_the_base_index():
    assert merge_documents(DOCUMENTS, DOCUMENTS[:3]).digest == build_corpus(DOCUMENTS).digest
