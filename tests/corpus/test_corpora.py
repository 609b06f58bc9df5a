"""Every form of a corpus gives the same documents."""

import gzip
import hashlib
import json
import ssl
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.corpus.file_corpus import FileCorpus
from gate.errors import InputError
from gate.repo.files import loose_file
from tests.judgments.test_formats import ids, parquet, reusing_the_folder, table, texts
from tests.repository import PRODUCTS, break_search, json_lines
from tests.results import assert_error, message_of, rules_at

corpora = st.dictionaries(ids, texts, min_size=1, max_size=4)
WRITERS = {
    "lines.jsonl": lambda c: json_lines({"id": name, "title": title} for name, title in c.items()),
    "beir.jsonl": lambda c: json_lines({"_id": name, "title": title} for name, title in c.items()),
    "array.json": lambda c: json.dumps([{"id": name, "title": title} for name, title in c.items()]),
    "jq.json": lambda c: "".join(
        json.dumps({"id": name, "title": title}, indent=2) + "\n" for name, title in c.items()
    ),
    "bulk.ndjson": lambda c: json_lines(
        line for name, title in c.items() for line in ({"index": {"_id": name}}, {"title": title})
    ),
    "hits.json": lambda c: json_lines(
        {"_index": "a", "_id": name, "_source": {"id": 0, "title": title}} for name, title in c.items()
    ),
    "reply.json": lambda c: json.dumps(
        {"hits": {"hits": [{"_id": name, "_source": {"title": title}} for name, title in c.items()]}}, indent=1
    ),
    "solr.json": lambda c: json.dumps(
        {"response": {"docs": [{"id": name, "title": title} for name, title in c.items()]}}
    ),
    "table.csv": lambda c: "Products\n" + table("ID,title", c.items(), ";"),
    "table.parquet": lambda c: parquet([{"id": name, "title": title, "price": None} for name, title in c.items()]),
}


@pytest.mark.parametrize("name", WRITERS)
@reusing_the_folder
@given(corpora, st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]), st.booleans())
def test_each_format_reads_back(tmp_path, name, titles, encoding, packed):
    content = WRITERS[name](titles)
    content = content.encode(encoding) if isinstance(content, str) else content
    (path := tmp_path / (name + ".gz" * packed)).write_bytes(gzip.compress(content) if packed else content)
    documents = [
        (document.id, json.loads(document.source))
        for document in FileCorpus((loose_file(path),), "id", "title").documents()
    ]
    assert [(name, fields["title"]) for name, fields in documents] == list(titles.items())
    assert all(fields.keys() <= {"id", "title"} for _, fields in documents)


@pytest.mark.parametrize(
    ("name", "content", "phrase"),
    [
        ("a.json", b'[{"id": 1}, {"id": 2', "document 2: not JSON"),
        ("a.ndjson", b'{"index": {"_id": 1}}\n', "line 1: no document follows"),
        ("a.ndjson", b'{"delete": {"_id": 1}}\n{}', "only the actions"),
        ("a.jsonl.gz", gzip.compress(json_lines(PRODUCTS).encode())[:-9], "cannot be unpacked"),
        ("a.csv", b"id,title,text\n1,lamp,bright\n2,so", "line 3: it ends after 2"),
        ("a.zip", b"PK\x03\x04\x14\x00\xe9", "is a zip file"),
        ("a.csv", b"id,title\n1,caf\xe9\n", "line 2: this is not UTF-8"),
        *(
            (name, b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull")
            for name in ("a.csv", "a.json.gz", "a.parquet")
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_corpus_is_an_error(tmp_path, name, content, phrase):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=phrase):
        _ = FileCorpus((loose_file(tmp_path / name),), "id", "title").size


def test_a_glob_is_read_from_each_side(shop, gate, dry_gate):
    shop.replace("rankgate.yml", "data/products.jsonl", "data/**/part-*")
    shop.write("data/part-1.jsonl", json_lines(PRODUCTS[:4]))
    shop.write("data/more/part-2.parquet", parquet(PRODUCTS[4:]))
    shop.merge()
    assert dry_gate(shop).findings == []
    (shop.path / "data/more/part-2.parquet").unlink()
    result = gate(shop)
    assert "zero_results" in rules_at(result, "fail") and "4 removed" in message_of(result, "corpus_changed")
    assert "lacks 4 of the 8 judged documents" in result.checks[0].message


def test_a_download_is_verified_cached_and_only_made_when_needed(shop, gate, dry_gate, tmp_path, monkeypatch):
    pem, content = tmp_path / "host.pem", gzip.compress(json_lines(PRODUCTS).encode())
    subject = ["-subj", "/CN=host", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(
        ["openssl", "req", "-x509", "-nodes", "-keyout", pem, "-out", pem, *subject], check=True, capture_output=True
    )
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(pem))
    monkeypatch.setattr("gate.sides.reading.default_cache_folder", lambda: tmp_path / "cache")
    served, context = tmp_path / "corpus.jsonl.gz", ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        url, digest = (
            f"https://127.0.0.1:{server.server_port}/corpus.jsonl.gz?key=secret",
            hashlib.sha256(content).hexdigest(),
        )
        shop.replace("rankgate.yml", "data/products.jsonl", json.dumps({"url": url, "sha256": digest}))
        shop.merge()
        assert dry_gate(shop).verdict == "pass"
        break_search(shop)
        served.write_bytes(content + b"\0")
        assert_error(result := gate(shop), "has the sha256")
        assert "secret" not in result.error
        served.write_bytes(content)
        assert gate(shop).verdict == "fail"
        served.unlink()
        assert gate(shop).verdict == "fail"
        (tmp_path / "cache/corpora" / digest).write_bytes(b"damaged")
        assert_error(gate(shop), "HTTP 404")
        server.shutdown()


def test_the_id_and_the_title_may_lie_inside_an_object(tmp_path):
    lines = [{"info": {"code": 0, "name": {"en": "Desk"}}, "docs": []}, {"info.code": 2.0, "info": {"name.en": "Rug"}}]
    (tmp_path / "docs.jsonl").write_text(json_lines(lines))
    corpus = FileCorpus((loose_file(tmp_path / "docs.jsonl"),), "info.code", "info.name.en")
    assert corpus.titles(corpus.ids) == {"0": "Desk", "2.0": "Rug"}
    assert corpus.texts({"0"})["0"].title == "Desk"


def test_a_total_row_is_no_document(tmp_path):
    (tmp_path / "docs.csv").write_text("id,title,price\na,Total,3\nb,Rug,4\nTotal,,7\n")
    assert list(FileCorpus((loose_file(tmp_path / "docs.csv"),), "id", "title").ids) == ["a", "b"]
