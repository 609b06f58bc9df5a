engine: {kind: opensearch, version: 3.5.0}
index: search/index.json
query: search/query.json
corpus: data/products.jsonl
judgments: data/judgments.csv
queries: data/queries.csv
now: 2026-12-01
