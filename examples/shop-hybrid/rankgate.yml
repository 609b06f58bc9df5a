engine: {kind: solr, version: 9.10.1}
index: conf
query: query.yml
corpus: products.jsonl
queries: queries.jsonl
judgments: ../shop/data/judgments.csv
now: 2026-12-01
