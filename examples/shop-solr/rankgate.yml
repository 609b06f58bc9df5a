engine: {kind: solr, version: 9.10.1}
index: conf
query: query.yml
ltr: {features: ltr/features.json, models: [ltr/model.json]}
corpus: ../shop/data/products.jsonl
queries: ../shop/data/queries.csv
judgments: ../shop/data/judgments.csv
now: 2026-12-01
