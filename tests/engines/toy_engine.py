"""The least that a new kind of engine implements. It runs in our process, and counts the words that match."""

import json

from gate.model.field_usage import FieldUsage
from gate.model.search import ConfigFile, Ranking


class Toy:
    distribution = onboarding = None

    def read_index(self, config, folder):
        return tuple(ConfigFile(path, folder.file(path).text().encode(), path) for path in config.index.path)

    def request(self, body, options):
        return json.dumps(body).encode()

    def deepened(self, request, depth):
        return request

    def quote(self, before, text):
        return text

    def searched_fields(self, request):
        return set(json.loads(request)["fields"])

    def connect(self, node, spec):
        return ToyEngine()


class ToyEngine:
    version = "1.0.0"

    def build(self, spec, loaded):
        return ToyIndex({document.id: json.loads(document.source) for document in spec.corpus.documents()})

    def close(self):
        """It holds nothing."""


class ToyIndex:
    def __init__(self, documents):
        self._documents = documents
        self.explainer = self

    def rank(self, searches):
        return [self._rank(json.loads(search.request), search.depth) for search in searches]

    def validate_searches(self):
        """Every failure is raised by `rank`."""

    def _rank(self, request, depth):
        scores = {
            name: sum(
                weight * (word in document[field].lower().split())
                for field, weight in request["fields"].items()
                for word in request["words"].split()
            )
            for name, document in self._documents.items()
        }
        ids = sorted(filter(scores.get, scores), key=scores.get, reverse=True)[:depth]
        return Ranking(tuple(ids), tuple(float(scores[name]) for name in ids))

    def is_repeatable(self, search):
        return True

    def is_approximate(self, search):
        return False

    def dynamic_fields(self, searches):
        return set()

    def describe_field_usage(self, searches):
        return FieldUsage()

    def vector_fields(self, among):
        return set()

    def empty_fields(self, searches):
        return set()

    def omissions(self, searches):
        return []

    def warnings(self, searches):
        return []

    def explain(self, search, documents):
        return {}

    def analyze(self, field, text, *, as_query):
        return None
