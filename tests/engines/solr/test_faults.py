"""Whose fault a refusal is. Only an InputError can count as a broken baseline."""

import pytest

from gate.engines.connection import Reply
from gate.engines.solr.core import Core
from gate.engines.solr.faults import refusal
from gate.errors import EngineError, InputError
from gate.searcher.searcher import Searcher
from gate.system.progress import Progress
from tests.engines.solr.conftest import configure, extend_schema, on_both_majors
from tests.engines.solr.test_configsets import index_of
from tests.repository import PRODUCTS, json_lines
from tests.results import assert_error

MEMORY, DISK = "Solr ran out of memory. Raise engine.heap.", "Solr's disk is full. Free some space."
CREATING = "Error CREATEing SolrCore 'a': Unable to create core [a] Caused by: "
BAD_REPLACEMENT = """<updateRequestProcessorChain name="c" default="true">
<processor class="solr.RegexReplaceProcessorFactory"><str name="fieldName">title</str><str name="pattern">lamp</str>
<str name="replacement">$3</str><bool name="literalReplacement">false</bool></processor>
<processor class="solr.RunUpdateProcessorFactory"/></updateRequestProcessorChain>"""


@pytest.mark.parametrize(
    ("status", "reason", "kind", "advice"),
    [
        (500, "java.lang.OutOfMemoryError: Java heap space", EngineError, [MEMORY]),
        (500, "SolrServerException: something new", EngineError, []),
        (500, "Caused by: java.lang.NullPointerException", EngineError, []),
        (500, "java.lang.NumberFormatException: ten", InputError, []),
        (400, CREATING + "No space left on device", EngineError, [DISK]),
        (400, "Cannot parse 'No space left'", InputError, []),
    ],
)
def test_a_reason_is_said_once_and_only_a_known_one_gets_advice_or_blames_a_file(status, reason, kind, advice):
    trace = f"org.apache.solr.common.SolrException: {reason}"
    error = refusal("query.json", Reply(status, {"error": {"msg": reason, "trace": trace}}))
    assert type(error) is kind
    assert str(error).splitlines() == ["query.json:", trace, *advice]


def test_an_unknown_error_while_the_base_loads_is_no_broken_baseline(solr, gate, monkeypatch):
    send = Core.send

    def failing(core, method, path, body=None, params=None):
        if b"Linen sofa" in (body or b""):
            return Reply(500, {"error": {"msg": "something new"}})
        return send(core, method, path, body, params)

    monkeypatch.setattr(Core, "send", failing)
    solr.replace("data/products.jsonl", "Linen sofa", "Cotton sofa")
    assert_error(gate(solr), "failed while it loaded the corpus", "something new")


@on_both_majors
def test_a_fault_in_a_file_stays_one_when_solr_answers_500(solr, shared_runtime):
    def refused(reason):
        with Searcher(shared_runtime, Progress()) as searcher, pytest.raises(InputError, match=reason):
            searcher.index(index_of(solr))

    kind = '<fieldType name="v" class="solr.DenseVectorField" vectorDimension="2"/>'
    extend_schema(solr, kind + '<field name="v" type="v"/>')
    solr.write("data/products.jsonl", json_lines([*PRODUCTS, {"id": "long", "v": [1, 2, 3]}]))
    refused("(?s)line 9.*incorrect vector dimension")
    configure(solr, BAD_REPLACEMENT)
    refused("No group 3")
