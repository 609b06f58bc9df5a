"""Other tools' judgments. Each writer here follows its tool's layout."""

import csv
import gzip
import io
import json
from itertools import count

import pyarrow
import pyarrow.parquet
import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from gate.cli.commands import rankgate
from gate.corpus.file_corpus import FileCorpus
from gate.errors import InputError
from gate.judgments.clicks import read_log
from gate.judgments.exam import read_loose_exam, read_loose_queries
from gate.repo.files import loose_file
from tests.repository import SHARED

reusing_the_folder = settings(max_examples=20, suppress_health_check=[HealthCheck.function_scoped_fixture])
words = st.text("abcé€,;\"'=-&", min_size=1, max_size=5)
texts = st.lists(words, min_size=1, max_size=3).map(" ".join).filter(lambda text: text[0] != '"')
ids = st.text("abc0123-/", min_size=1, max_size=5)
judged = st.dictionaries(texts, st.dictionaries(ids, st.integers(0, 3), min_size=1, max_size=3), min_size=1, max_size=3)


def triples(grades):
    return [
        (number, text, document, grade)
        for number, (text, docs) in enumerate(grades.items(), 1)
        for document, grade in docs.items()
    ]


def table(header, rows, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([header.split(","), *rows])
    return text.getvalue()


def workbook(*sheets):
    book, content = Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for number, row in enumerate(rows, 1):
            for column, value in enumerate(row, 1):
                sheet.cell(number, column, value).data_type = "s" if isinstance(value, str) else "n"
    book.save(content)
    return content.getvalue()


def parquet(records):
    content = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), content)
    return content.getvalue()


def by_grade(docs):
    return {f"{grade}.0": [name for name in docs if docs[name] == grade] for grade in set(docs.values())}


def numbered(grades):
    return list(zip(count(1), grades))


LABELS = {"I": 0, "C": 1, "S": 2, "E": 3}
WRITERS = {
    "quepid.csv": lambda g: table("query,docid,rating", [(t, d, float(r)) for _, t, d, r in triples(g)]),
    "detailed.csv": lambda g: table(
        "Team Name,Case ID,Query Text,Doc ID,Title,Rating", [("", 1, t, d, "A", r) for _, t, d, r in triples(g)]
    ),
    "book.csv": lambda g: table("query,docid,Anonymous,Anonymous", [(t, d, "", r) for _, t, d, r in triples(g)]),
    "semicolons.csv.gz": lambda g: gzip.compress(
        table("Rating,Keywords,SKU", [(f"{r},0", t, d) for _, t, d, r in triples(g)], ";").encode("utf-16")
    ),
    "sheet.xlsx": lambda g: workbook(
        [["Notes"]], [["Spring"], [], ["Query", "Doc ID", "Grade"], *((t, d, r) for _, t, d, r in triples(g))]
    ),
    "esci.parquet": lambda g: parquet(
        [{"query": t, "query_id": n, "product_id": d, "esci_label": "ICSE"[r]} for n, t, d, r in triples(g)]
    ),
    "book.json": lambda g: {
        "query_doc_pairs": [
            {"query_text": t, "doc_id": d, "judgements": [{"rating": r}, {"rating": 9, "unrateable": True}]}
            for _, t, d, r in triples(g)
        ]
    },
    "case.json": lambda g: {
        "queries": [
            {"query_text": t, "ratings": [{"doc_id": d, "rating": r} for d, r in docs.items()]} for t, docs in g.items()
        ]
    },
    "ratings.json": lambda g: {"queries": [{"query": t, "ratings": docs} for t, docs in g.items()]},
    "flat-rre.json": lambda g: {
        "queries": [{"placeholders": {"$query": t}, "relevant_documents": by_grade(docs)} for t, docs in g.items()]
    },
    "rre.json": lambda g: {
        "topics": [
            {
                "query_groups": [
                    {
                        "queries": [{"placeholders": {"$query": t}}],
                        "relevant_documents": {d: {"gain": r} for d, r in docs.items()},
                    }
                    for t, docs in g.items()
                ]
            }
        ]
    },
    "rank_eval.json": lambda g: {
        "requests": [
            {
                "id": n,
                "request": {"query": {"match": {"title": t}}},
                "ratings": [{"_id": d, "rating": r} for d, r in g[t].items()],
            }
            for n, t in numbered(g)
        ]
    },
    "workbench.json": lambda g: {
        "judgmentRatings": [
            {
                "query": t,
                "ratings": [
                    {"docId": d, "rating": str(r)} for d, r in [*dict.fromkeys(docs, 9).items(), *docs.items()]
                ],
            }
            for t, docs in g.items()
        ]
    },
    "records.jsonl": lambda g: "".join(
        json.dumps({"query": t, "doc_id": d, "rating": r}) + "\n" for _, t, d, r in triples(g)
    ),
    "ranklib.txt": lambda g: (
        "".join(f"# qid:{n}: {t}*1\n" for n, t in numbered(g))
        + "".join(f"{r}\tqid:{n} 1:0.5 # {d}\tA title\n" for n, _, d, r in triples(g))
    ),
    "quepid-ltr.txt": lambda g: "".join(f"{r} qid:{n} # {d} {t}\n" for n, t, d, r in triples(g)),
}
PAIRED_WRITERS = {
    "beir": lambda g: (
        table("query-id,corpus-id,score", [(n, d, r) for n, _, d, r in triples(g)], "\t"),
        "".join(json.dumps({"_id": str(n), "text": t}) + "\n" for n, t in [*numbered(g), (99, "another split")]),
    ),
    "trec": lambda g: (
        "".join(f"{n} 0\t{d}  {r}\r\n" for n, _, d, r in triples(g)),
        "".join(
            f"<top>\n<num> Number: 00{n}\n<title> Topic: {t.replace('&', '&amp;')}\n<desc> More\n</top>\n"
            for n, t in numbered(g)
        ),
    ),
    "tabbed": lambda g: (
        "".join(f"{n} Q0 {d} {r}\n" for n, _, d, r in triples(g)),
        "".join(f"{n}\t{t}\n" for n, t in numbered(g)),
    ),
    "wands": lambda g: (
        table("id,query_id,product_id,label", [(7, n, d, "ICSE"[r]) for n, _, d, r in triples(g)], "\t"),
        table("query_id,query,query_class", [(n, t, "Beds") for n, t in numbered(g)], "\t"),
    ),
}


@pytest.fixture
def save(tmp_path):
    def write(name, content):
        content = json.dumps(content, indent=1) if isinstance(content, dict | list) else content
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


def grades_in(judgments, queries=None):
    return {query.text or query.id: query.grades for query in read_loose_queries(judgments, queries, LABELS)}


def command(*arguments):
    return CliRunner().invoke(rankgate, list(map(str, arguments)), catch_exceptions=False).stdout


@pytest.mark.parametrize("name", WRITERS)
@reusing_the_folder
@given(judged)
def test_each_format_reads_back_and_converts(save, name, grades):
    file = save(name, WRITERS[name](grades))
    assert grades_in(file) == grades
    assert (
        grades_in(save("converted.csv", command("judgments", "convert", file, "--grades", "I=0,C=1,S=2,E=3"))) == grades
    )


@pytest.mark.parametrize("name", PAIRED_WRITERS)
@reusing_the_folder
@given(judged)
def test_each_format_with_a_queries_file_reads_back(save, name, grades):
    judgments, queries = PAIRED_WRITERS[name](grades)
    assert grades_in(save("judgments.txt", judgments), save("queries.txt", queries)) == grades


SAMPLES = [(name, write({"oak desk": {"a": 1, "b": 2}, "lamp": {"c": 3}})) for name, write in WRITERS.items()]


@settings(max_examples=400, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from(SAMPLES),
    st.integers(0, 500),
    st.integers(0, 300),
    st.binary(max_size=20) | st.sampled_from([b"null", b"[]", b"{}", b"1"]),
)
def test_arbitrary_bytes_give_an_input_error_and_never_a_traceback(save, sample, start, length, damage):
    file = save(*sample)
    whole = file.read_bytes()
    file.write_bytes(whole[:start] + damage + whole[start + length :])
    readers = (
        lambda: grades_in(file),
        lambda: grades_in(save("j.txt", "1 0 a 1"), file),
        lambda: FileCorpus((loose_file(file),), "id", "title").size,
    )
    for read in readers:
        try:
            assert read()
        except InputError as error:
            assert "j.txt" in str(error) or file.name in str(error)


@pytest.mark.parametrize(
    ("given_grades", "expected"),
    [([2], 2), ([0, 1], 1), ([2, 3], 3), ([3, 3, 0], 0), ([0, 3, 2, 3], 2), ([0.5, 1], 0.75)],
)
def test_raters_are_merged_as_quepid_merges_them(save, given_grades, expected):
    rows = [("lamp", "a", grade, f"r{at}") for at, grade in enumerate(given_grades)]
    assert grades_in(save("long.csv", table("query,docid,rating,assessor", rows))) == {"lamp": {"a": expected}}


def test_a_book_with_implicit_judgments_is_not_rounded(save):
    pair = {"query_text": "lamp", "doc_id": 7, "judgements": [{"rating": 0.0}, {"rating": 1.0}]}
    assert grades_in(save("b.json", {"support_implicit_judgements": True, "query_doc_pairs": [pair]})) == {
        "lamp": {"7": 0.5}
    }


def test_any_column_can_be_the_segment_and_no_address_reaches_an_output(save):
    file = save(
        "j.csv",
        "query,docid,rating,locale,assessor\nlamp,a,1,en,one@example.invalid\nlamp,a,3,de,two@example.invalid\n",
    )
    exam = read_loose_exam(save("rankgate.yml", "judgments: j.csv\nsegments: [locale, assessor]"), None, None)
    found = {query.id: (query.grades, query.segments) for query in exam.queries.values()}
    assert found == {"lamp": ({"a": 1}, ("en", "rater 1")), "lamp (de)": ({"a": 3}, ("de", "rater 2"))}
    converted = command("judgments", "convert", file, "--all-columns")
    assert "locale" in converted and "@" not in converted


def test_rre_keeps_a_text_that_recurs_with_other_filters_apart(save):
    queries = [{"placeholders": {"$query": "bass"}}, {"placeholders": {"$query": "bass", "$strings": 4}}]
    file = save(
        "rre.json", {"topics": [{"description": "Basses", "queries": queries, "relevant_documents": {"a": {}}}]}
    )
    found = [(query.id, query.grades, query.notes) for query in read_loose_queries(file, None, {})]
    assert found == [
        ("bass", {"a": 2}, {"topic": "Basses"}),
        ("bass #2", {"a": 2}, {"topic": "Basses", "strings": "4"}),
    ]


def test_a_blank_query_repeats_the_row_above_only_where_the_format_says_so(save):
    assert grades_in(save("g.csv", "query,link,score\ntax,/a,3\n,/b,1\n,/a,0\n")) == {"tax": {"/a": 3, "/b": 1}}
    with pytest.raises(InputError, match="line 3: the row names no query"):
        grades_in(save("q.csv", "query,docid,rating\ntax,/a,3\n,/b,1\n"))


DETAILED = "Team Name,Case Name,Case ID,Query Text,Doc ID,Doc Position,Title,Rating"


@pytest.mark.parametrize(
    "content",
    [
        "sep=;\nquery;docid;rating\n1;a;1\n2;b;2\n",
        'query,docid,rating\n1,a,1\n\ufeff"query",docid,rating\n2,b,2\n',
        'query;"Doc\nID";"Rating\n(0-3)"\n1;a;1\n2;b;2\n',
        'query,docid,rating,"My\nnotes"\n1,a,1,\n2,b,2,\n',
        "query,docid,rating,final_rating\n1,a,3,1\n2,b,0,2\n",
        f"{DETAILED},title,rating\n,c,7,1,a,1,A,1,A,4.5\n,c,7,no hits\n,c,7,2,b,1,B,2,B,3.5\n",
        "1 0 a 1\n\ufeff2 0 b 2\n",
        "query_id iteration doc_id relevance\n1 0 a 1\n2 0 b 2\n",
        "topic,Q0,docno,rel\n1,0,a,1\n2,0,b,2\n",
        "1,0,a,1\n2,0,b,2\n",
        "# qid:8: 1*1\r# qid:9: 2*1\r1 qid:8 # a\r2 qid:9 # b\r",
    ],
)
def test_files_as_people_save_them_give_the_same_grades(save, content):
    found = {text: grades for text, grades in grades_in(save("j.csv", content)).items() if grades}
    assert found == {"1": {"a": 1}, "2": {"b": 2}}


@pytest.mark.parametrize(
    ("content", "phrase"),
    [
        ("query,docid,rating\nlamp,1.23457E+11,1\n", "line 2: a spreadsheet has rounded"),
        ("query,docid,rating,label\nlamp,a,4.5,E\n", "could hold the grades"),
        ("query,docid,rating,rating.1\nlamp,a,1,3\n", "could hold the grades"),
        ("query,docid,score,rating_1,rating_2\nlamp,a,12.5,1,3\n", "could hold the grades"),
        ("query,docid,rating\nlamp,a,1\ndocid,query,rating\nb,bed,2\n", "line 3: the header comes again"),
        ('query,"Doc\nID",rating\nlamp,a,x\n', "line 3: grade"),
        ("oak desk\ta\t1\nred sofa\tb\t2\n", "has no header"),
    ],
)
def test_what_would_be_misread_is_refused(save, content, phrase):
    with pytest.raises(InputError, match=phrase):
        grades_in(save("j.csv", content))


def test_a_repeated_header_is_no_query_and_no_document(save):
    queries = save("q.csv", "query_id,query\n1,lamp\nquery_id,query\n2,bed\n")
    assert list(grades_in(save("j.txt", "1 0 a 1"), queries)) == ["lamp", "bed"]
    assert FileCorpus((loose_file(save("c.csv", "id,title\na,A\nid,title\nb,B\n")),), "id", "title").size == 2


def test_a_rounded_id_in_a_corpus_is_refused(save):
    with pytest.raises(InputError, match="line 2: a spreadsheet has rounded"):
        assert FileCorpus((loose_file(save("c.csv", "id;title\n1,23457E+11;A\n")),), "id", "title").size


def test_letter_case_makes_no_other_segment_or_locale(save):
    rows = ["lamp,a,E,us,Head", "lamp,b,S,US,head", "lamp,a,I,es,HEAD", "lamp,c,C,ES,head"]
    file = save("j.csv", "\n".join(["query,product_id,esci_label,product_locale,segment", *rows]))
    assert {query.id: (query.grades, query.segments) for query in read_loose_queries(file, None, LABELS)} == {
        "lamp": ({"a": 3, "b": 2}, ("Head",)),
        "lamp (es)": ({"a": 0, "c": 1}, ("Head",)),
    }


def test_clicks_add_up_over_texts_that_differ_in_their_spaces(save):
    file = save("c.csv", "query,docid,position,Impr.,clicks\noak desk,a,1,10,2\noak\xa0desk,a,1,20,3\n")
    assert read_log([loose_file(file)], []) == {("oak desk", "a", 1): [30, 5]}


def test_a_table_of_hits_is_not_taken_for_a_book_of_judges(save):
    with pytest.raises(InputError, match="no grades"):
        grades_in(save("hits.csv", "query,docid,position\nlamp,a,1\n"))


@pytest.mark.parametrize(
    ("limit", "phrase"),
    [
        ("judgments.queries.MAX_QUERIES", "2 queries"),
        ("judgments.queries.MAX_JUDGMENTS", "2 judgments"),
        ("repo.files.MAX_WHOLE_FILE_BYTES", "MiB"),
    ],
)
def test_input_past_a_limit_is_refused(save, monkeypatch, limit, phrase):
    monkeypatch.setattr(f"gate.{limit}", 2)
    with pytest.raises(InputError, match=f"over the limit of .*{phrase}"):
        grades_in(save("j.txt.gz", gzip.compress(b"1 0 a 1\n2 0 a 1\n3 0 a 1\n")))


REAL = SHARED / "data/formats"


@pytest.mark.skipif(not REAL.exists(), reason="needs other tools' real files in ../shared")
@pytest.mark.parametrize(
    ("judgments", "queries", "expected"),
    [
        ("beir/scifact/qrels/test.tsv", "beir/scifact/queries.jsonl", (300, 339)),
        ("multi-rater-csv/chorus_individual_ratings.csv", None, (135, 3188)),
        ("opensearch-srw/ImportJudgments.json", None, (4, 40)),
        ("opensearch-srw/esci_us_judgments.json", "opensearch-srw/esci_us_queryset.json", (150, 6678)),
        ("quepid-basic-csv/srw_judgments_example.csv", "opensearch-srw/query_set_example.ndjson", (6, 3)),
        ("quepid-basic-csv/chorus_Broad_Query_Set_rated.csv", None, (135, 3668)),
        ("quepid-basic-csv/chorus_Broad_Query_Set_unrated.csv", None, (135, 6)),
        ("quepid-book-json/haystack_book.json", None, (15, 150)),
        ("quepid-case-json/haystack_case.json", None, (8, 138)),
        ("quepid-detailed-csv/hello-ltr_movies.csv", None, (10, 71)),
        ("quepid-rre-json/chorus_es_demo_rre.json", None, (2, 207)),
        ("quepid-rre-json/quepid_mock_rre.json", None, (2, 6)),
        ("rank_eval/opensearch_docs_example.json", None, (2, 4)),
        ("rank_eval/wellcome_rank_eval.json", None, (6, 6)),
        ("rank_eval/wellcome_rank_eval_with_templates.json", None, (5, 5)),
        ("ranklib/es-ltr_sample_judgments.txt", None, (3, 25)),
        ("ranklib/hello-ltr_title_judgments.txt", None, (40, 1390)),
        ("ranklib/ronkow_with_features.txt", None, (10, 500)),
        ("rre/hello-ltr_solr_ratings.json", None, (1, 30)),
        ("rre/rre_solr_ratings_example.json", None, (5, 8)),
        ("trec/cranqrel.trec.txt", None, (225, 1837)),
        ("trec/qrels.dl19-passage.txt", "trec/topics.dl19-passage.txt", (43, 9260)),
        ("trec/scifact_mixed_whitespace.tsv", None, (300, 339)),
        ("trec/cranqrel.trec.txt", "trec/cran.qry.xml", "lacks 73 of the judged ids"),
        ("trec/topics.51-100.txt", None, "has queries and no grades"),
        ("wands/query.csv", None, "has queries and no grades"),
    ],
)
def test_real_files_are_read_with_the_right_counts_or_refused(judgments, queries, expected):
    try:
        found = read_loose_queries(REAL / judgments, queries and REAL / queries, {})
    except InputError as error:
        assert isinstance(expected, str) and expected in str(error), error
    else:
        assert (len(found), sum(len(query.grades) for query in found)) == expected


def test_convert_gives_no_query_its_id_for_a_text(save):
    assert command("judgments", "convert", save("qrels.txt", "q1 0 p1 3\n")).splitlines()[1] == "q1,,p1,3"
