"""Writes the shop's products and queries with vectors, into this folder.

A text's vector is the sum of a seeded random vector for each of its three-letter pieces. No model is involved.
"""

import csv
import json
import math
import random
import re
from pathlib import Path

HERE = Path(__file__).parent
SHOP = HERE.parent / "shop/data"
DIMENSIONS = 64


def vector_of(text: str) -> list[float]:
    words = [f" {word} " for word in re.findall(r"\w+", text.lower())]
    pieces = [random.Random(word[at : at + 3]) for word in words for at in range(len(word) - 2)]
    total = [sum(1 if piece.random() < 0.5 else -1 for piece in pieces) for _ in range(DIMENSIONS)]
    length = math.hypot(*total)
    return [round(value / length, 2) for value in total]


def write(name: str, rows: list[dict[str, object]]) -> None:
    lines = (json.dumps(row, separators=(",", ":")) + "\n" for row in rows)
    (HERE / name).write_text("".join(lines), encoding="utf-8")


if __name__ == "__main__":
    products = map(json.loads, (SHOP / "products.jsonl").read_text(encoding="utf-8").splitlines())
    write("products.jsonl", [row | {"vector": vector_of(f"{row['title']} {row['category']}")} for row in products])
    queries = csv.DictReader((SHOP / "queries.csv").read_text(encoding="utf-8").splitlines())
    write("queries.jsonl", [{**row, "vector": vector_of(row["query"])} for row in queries])
