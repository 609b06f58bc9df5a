"""Changes to the example shop whose cause is known, for OpenSearch and for Solr."""

from typing import NamedTuple

INDEX, QUERY = "shop/search/index.json", "shop/search/query.json"
SCHEMA, SOLRCONFIG, SOLR_QUERY = "shop-solr/conf/schema.xml", "shop-solr/conf/solrconfig.xml", "shop-solr/query.yml"
SYNONYMS, MODEL, CORPUS = "shop-solr/conf/synonyms.txt", "shop-solr/ltr/model.json", "shop/data/products.jsonl"


class Planted(NamedTuple):
    edits: list[tuple[str, str, str]]  # a file, its old text and its new; the first edit is the guilty one
    kind: str
    told: str  # in the sentence
    prepared: tuple[tuple[str, str, str], ...] = ()  # edits that the base has too

    @property
    def config(self):
        return "shop-solr/rankgate.yml" if "solr" in self.edits[-1][0] else "shop/rankgate.yml"


_WITH_SYNONYMS = (
    (INDEX, '"filter": {', '"filter": {"same": {"type": "synonym", "synonyms": ["bbq, grill"]},'),
    (INDEX, '"stop", "stemmer"', '"same", "stop", "stemmer"'),
)
_WITH_SOLR_SYNONYMS = (
    (SYNONYMS, "", "bbq => grill\n"),
    (SCHEMA, '<filter name="stop"/>', '<filter name="synonymGraph" synonyms="synonyms.txt"/><filter name="stop"/>'),
)
_NO_STEMMER = (INDEX, '"stop", "stemmer"', '"stop"')
_NO_SOLR_STEMMER = (SCHEMA, '<filter name="englishMinimalStem"/>', "")
_CHEAP_ONLY = '"post_filter": {"range": {"price": {"lte": 100}}}, "query": {\n    "function_score"'

PLANTED = {
    "stemmer": Planted([_NO_STEMMER], "analysis", "was "),
    "synonym-added": Planted(
        [(INDEX, '"bbq, grill"', '"bbq, grill", "tents => stove"')], "synonym", '"stove"', _WITH_SYNONYMS
    ),
    "synonym-removed": Planted([(INDEX, "bbq, grill", "sofa, couch")], "synonym", '"bbq"', _WITH_SYNONYMS),
    "stop-word": Planted(
        [(INDEX, '"filter": {', '"filter": {"stop": {"type": "stop", "stopwords": ["_english_", "tents", "hose"]},')],
        "stop_word",
        "stop word",
    ),
    "boost": Planted([(QUERY, '"description"]', '"description^9"]')], "scoring", 'field "description"'),
    "dropped-field": Planted([(QUERY, '"title^2", ', "")], "matching|scoring", '"title"'),
    "operator": Planted([(QUERY, '"2<-50%"', '"100%"')], "matching", "no longer matches"),
    "filter": Planted([(QUERY, '"query": {\n    "function_score"', _CHEAP_ONLY)], "matching", "price"),
    "signal": Planted([(QUERY, '"sum"', '"multiply"')], "scoring", 'function on "popularity"'),
    "signal-modifier": Planted([(QUERY, '"log2p"', '"sqrt"')], "scoring", 'function on "popularity"'),
    "corpus": Planted([(CORPUS, '"id": "p050"', '"id": "gone"')], "corpus", "no longer in the corpus"),
    "stemmer-and-boost": Planted([_NO_STEMMER, (QUERY, "model^3", "model^3.1")], "analysis", "was "),
    "signal-and-mapping": Planted(
        [(QUERY, '"sum"', '"multiply"'), (QUERY, "model^3", "model^3.1"), (INDEX, '"integer"', '"long"')],
        "scoring",
        '"popularity"',
    ),
    "solr-stemmer": Planted([_NO_SOLR_STEMMER], "analysis", "was "),
    "solr-synonym": Planted([(SYNONYMS, "bbq => grill", "sofa => couch")], "synonym", '"bbq"', _WITH_SOLR_SYNONYMS),
    "solr-stop-word": Planted(
        [("shop-solr/conf/stop.txt", "the\n", "the\ntents\n")],
        "stop_word",
        '"tents"',
        (("shop-solr/conf/stop.txt", "", "the\n"), (SCHEMA, '"stop"/>', '"stop" words="stop.txt"/>')),
    ),
    "solr-boost": Planted(
        [(SOLRCONFIG, "category description", "category description^9")], "scoring", 'field "description"'
    ),
    "solr-dropped-field": Planted([(SOLRCONFIG, "title^2 ", "")], "matching|scoring", '"title"'),
    "solr-mm": Planted([(SOLRCONFIG, "2&lt;-50%", "100%")], "matching", "no longer matches"),
    "solr-filter": Planted(
        [(SOLR_QUERY, "rq:", 'fq: ["id:*", "price:[0 TO 100]"]\nrq:')], "matching", "price:[0 TO 100]"
    ),
    "solr-signal": Planted([(SOLR_QUERY, "rq:", "bf: div(price,10)\nrq:")], "scoring", 'function on "price"'),
    "solr-ltr-weight": Planted(
        [(MODEL, '"popularity": 1.0', '"popularity": 30.0')], "scoring", 'LTR feature "popularity"'
    ),
    "solr-filter-and-weight": Planted(
        [(SOLR_QUERY, "rq:", 'fq: "price:[0 TO 100]"\nrq:'), (MODEL, "0.5", "0.51")], "matching", "price:[0 TO 100]"
    ),
}
