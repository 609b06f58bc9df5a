"""The commands that have no rival to be timed against, on a small and a large input."""

import csv
import gzip
import json
from collections.abc import Iterator
from pathlib import Path
from random import Random

import pyarrow
import pyarrow.parquet

from benchmarks.timing import RANKGATE, median_of, seconds, workload

SIZES = ("generated:1000:100:9", "generated:100000:2000:9")


def _write_inputs(repo: Path) -> None:
    lines = (repo / "data/corpus.jsonl").read_text().splitlines()
    documents, chance = [json.loads(line) for line in lines], Random(9)
    (repo / "data/corpus.jsonl.gz").write_bytes(gzip.compress("\n".join(lines).encode(), 1))
    (repo / "data/corpus.json").write_text("[" + ",\n".join(lines) + "]")
    bulk = (
        f'{{"index":{{"_id":"{document["id"]}"}}}}\n{line}\n' for document, line in zip(documents, lines, strict=True)
    )
    (repo / "data/corpus.ndjson").write_text("".join(bulk))
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(documents), repo / "data/corpus.parquet")
    with (repo / "data/corpus.csv").open("w") as table:
        csv.writer(table).writerows([documents[0], *(document.values() for document in documents)])
    clicks = (f"q{at // 50},d{at // 5},{at % 5 + 1},200,{chance.randrange(40)}\n" for at in range(len(lines)))
    (repo / "clicks.csv").write_text("query,document_id,position,impressions,clicks\n" + "".join(clicks))
    for corpus in (repo / "data").glob("corpus.*"):
        (repo / f"{corpus.name}.yml").write_text(
            (repo / "rankgate.yml").read_text().replace("corpus.jsonl", corpus.name)
        )


def time_commands(scratch: Path) -> Iterator[str]:
    repos = [workload(size, "solr", "boost", scratch) for size in SIZES]
    for repo in repos:
        _write_inputs(repo)
    forms = ("jsonl", "jsonl.gz", "json", "ndjson", "csv", "parquet")
    commands = {f"`check`, .{form}": ["check", "--config", f"corpus.{form}.yml"] for form in forms}
    commands |= {
        "`judgments convert`": ["judgments", "convert", "data/judgments.csv"],
        "`judgments from-clicks`": ["judgments", "from-clicks", "clicks.csv"],
        "`explain`, Solr": ["explain", "q1"],
    }
    yield "\n| Command | 1,000 documents | 100,000 documents |\n|---|--:|--:|"
    for name, arguments in commands.items():
        took = (
            median_of(lambda _, repo=repo, words=arguments: seconds(RANKGATE, *words, folder=repo)) for repo in repos
        )
        yield f"| {name} | " + " | ".join(f"{value:.2f} s" for value in took) + " |"
