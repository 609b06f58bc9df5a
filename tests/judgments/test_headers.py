"""Files as people have them: other headers, other wrappings, and a total below the table."""

import io
import json
from zipfile import ZipFile

import pytest

from gate.errors import InputError
from gate.judgments.exam import read_loose_exam
from gate.run.checks import check_exam

RATED = "query,docid,rating\nsofa,a,2\n"


@pytest.fixture
def read(tmp_path):
    def exam(config="judgments: j.csv", **files):
        for name, content in files.items():
            text = content if isinstance(content, str | bytes) else json.dumps(content)
            (tmp_path / name.replace("_", ".")).write_bytes(text.encode() if isinstance(text, str) else text)
        (tmp_path / "rankgate.yml").write_text(config)
        return read_loose_exam(tmp_path / "rankgate.yml", None, None)

    return exam


def grades(exam):
    return {query.text: query.grades for query in exam.queries.values()}


@pytest.mark.parametrize(
    ("header", "mark", "variable"),
    [
        ("is_critical", "critical", "is_critical"),
        ("isCritical", "critical", "iscritical"),
        ("Critical?", "critical", "critical?"),
        ("Hold-out", "holdout", "hold_out"),
        ("Held out", "holdout", "held_out"),
    ],
)
def test_a_near_miss_header_marks_the_query_and_stays_a_variable(read, header, mark, variable):
    for listed in (f"query,{header}\nsofa,true\n", [{"query": "sofa", header: True}]):
        query = read("queries: q.txt", q_txt=listed).queries["sofa"]
        assert getattr(query, mark) and query.variables == {variable: "true"}
    assert getattr(read(j_csv=f"query,docid,rating,{header}\nsofa,a,2,yes\n").queries["sofa"], mark)


@pytest.mark.parametrize(("header", "cell"), [("business_critical", "true"), ("critcal", "x"), ("is_critical", "high")])
def test_a_column_that_only_resembles_a_mark_gets_a_note_until_the_config_settles_it(read, header, cell):
    exam = read("queries: q.csv", q_csv=f"query,{header},sold_out\nsofa,{cell},true\n")
    [note] = check_exam(exam, None)
    assert note.rule == "unread_column" and header in note.message and not exam.queries["sofa"].critical
    assert check_exam(read("queries: {path: q.csv, columns: {critical: null}}"), None) == []


def test_a_holdout_column_with_other_values_stops_the_run(read):
    with pytest.raises(InputError, match=r"line 2: write true or false in the column hold_out.*holdout: null"):
        read("queries: q.csv", q_csv="query,Hold-out\nsofa,ja\n")


@pytest.mark.parametrize(
    "content",
    [
        "id,searchTerm,productId,score,finalGrade\n7,sofa,a,9.5,2\n",
        "Morning,docid,Evening,query\n1,a,3,sofa\n",
        RATED + "Total,,2\n",
        {"sofa": {"a": 2}},
        [{"searchTerm": "sofa", "productId": "a", "label": 2}],
        {"judgmentRatings": [{"query": 'sofa#{"referenceAnswer":"#1"}', "ratings": [{"docId": "a", "rating": "2"}]}]},
        {
            "hits": {
                "hits": [
                    {
                        "_source": {
                            "type": "LLM_JUDGMENT",
                            "metadata": {"tokenLimit": 4000},
                            "judgmentRatings": [{"query": "sofa#a seat", "ratings": [{"docId": "a", "rating": "2"}]}],
                        }
                    }
                ]
            }
        },
    ],
)
def test_each_shape_gives_the_same_grades(read, content):
    assert grades(read(j_csv=content)) == {"sofa": {"a": 2}}


@pytest.mark.parametrize("content", ["q_id,doc_id,score\nq1,a,2\n", {"q1": {"a": 2}}, {"sofa": {"a": 2}}])
def test_qrels_of_ranx_take_their_text_from_the_queries_file(read, content):
    exam = read("{judgments: j.csv, queries: q.csv}", j_csv=content, q_csv="q_id,query\nq1,sofa\n")
    assert grades(exam) == {"sofa": {"a": 2}} and exam.queries["q1"].variables["q_id"] == "q1"


def test_a_saved_query_set_loses_its_reference_answers_and_keeps_other_hash_signs(read):
    listed = [{"queryText": 'sofa#{"referenceAnswer":"a seat"}'}, {"queryText": "c# book"}]
    exam = read("queries: q.json", q_json={"hits": {"hits": [{"_source": {"querySetQueries": listed}}]}})
    assert list(exam.queries) == ["sofa", "c# book"]


def test_a_reply_with_several_lists_is_refused(read):
    with pytest.raises(InputError, match="holds 2 of the Workbench's lists"):
        read(j_csv={"hits": {"hits": [{"_source": {"judgmentRatings": []}}] * 2}})


def test_a_zipped_book_joins_other_judgments_by_its_text(read):
    pair = {"query_text": "sofa", "doc_id": "b", "judgements": [{"rating": 1}]}
    with ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("book.json", json.dumps({"query_doc_pairs": [pair]}))
        archive.writestr("__MACOSX/._book.json", "")
    exam = read(
        "judgments: [j.csv, b.zip]", j_csv="query_id,query,docid,rating\nq1,sofa,a,2\n", b_zip=packed.getvalue()
    )
    assert {name: query.grades for name, query in exam.queries.items()} == {"q1": {"a": 2, "b": 1}}
    with pytest.raises(InputError, match=r"b\.zip cannot be unpacked"):
        read("judgments: b.zip", b_zip=packed.getvalue()[:-30])


def test_the_config_names_columns_outright(read):
    exam = read(
        "judgments: {path: j.csv, columns: {query: Begriff, document_id: Teil, grade: Note}}\n"
        "queries: {path: q.csv, columns: {query: Phrase, holdout: Geheim}}",
        j_csv="Begriff;id;Teil;rating;Note\nsofa;1;a;5;2\n",
        q_csv="Phrase,Geheim\nsofa,x\n",
    )
    assert grades(exam) == {"sofa": {"a": 2}}
    assert exam.queries["sofa"].holdout and exam.queries["sofa"].variables == {"geheim": "x"}


@pytest.mark.parametrize(
    ("content", "columns", "phrase"),
    [
        (RATED, "{grade: Stars}", 'no header with "Stars"'),
        ([{"query": "sofa", "docid": "a", "rating": 2}], "{holdout: Secret}", 'no column "Secret"'),
        (RATED, "{stars: rating}", 'unknown key "stars"'),
        (RATED, "{grade: docid, document_id: docid}", "named for two things"),
    ],
)
def test_a_wrongly_named_column_is_an_error(read, content, columns, phrase):
    with pytest.raises(InputError, match=phrase):
        read(f"judgments: {{path: j.csv, columns: {columns}}}", j_csv=content)


@pytest.mark.parametrize(
    ("last", "texts"),
    [("Total,12", ["sofa", "rug"]), ("total,3", ["sofa", "rug", "total"]), ("total,", ["sofa", "rug", "total"])],
)
def test_a_total_row_is_left_out_and_the_query_total_is_not(read, last, texts):
    assert list(read("queries: q.csv", q_csv=f"query,count\nsofa,7\nrug,5\n{last}\n").queries) == texts


def test_a_filled_in_list_to_judge_adds_grades_and_nothing_else(read):
    listed = "query,docid,rating,title,query_id,baseline_rank,candidate_rank\nsofa,b,1,Couch,sofa,,1\n"
    query = read("judgments: [j.csv, more.csv]", j_csv=RATED, more_csv=listed).queries["sofa"]
    assert (query.grades, query.notes, query.variables) == ({"a": 2, "b": 1}, {}, {})


def test_other_spellings_join_the_listed_query_which_keeps_its_own(read):
    exam = read(
        "judgments: [j.csv, k.csv]\nqueries: q.csv\njudge: g.csv\n"
        "policy: [{rule: expect, query: café table, include: a}]",
        q_csv="query_id,query\n1,cafe\u0301\u00a0table\n",
        j_csv="query_id,docid,rating\n1.0,a,2\n",
        k_csv="query,docid,rating\ncafé  table,b,1\n",
        g_csv="query_id,query,document_id,grade\n1.0,café table,c,3\n",
    )
    assert grades(exam) == {"cafe\u0301\u00a0table": {"a": 2, "b": 1, "c": 3}}
    assert exam.policy[0].query == "cafe\u0301\u00a0table"


def test_ids_with_texts_of_their_own_stay_apart_and_a_third_spelling_is_refused(read):
    assert list(read(j_csv="query_id,query,docid,rating\n1,sofa,a,2\n1.0,rug,b,1\n").queries) == ["1", "1.0"]
    with pytest.raises(InputError, match="line 2: several queries have this id"):
        read("judgments: [j.csv, k.csv]", k_csv="query_id,docid,rating\n1.00,c,1\n")


def test_a_holdout_hides_its_text_in_every_spelling(read):
    exam = read("queries: q.csv", q_csv="query,holdout\ncafé,true\ncafe\u0301,\n")
    assert [query.holdout for query in exam.queries.values()] == [True, True]


@pytest.mark.parametrize("header", ["query,docid,rating", "query,docid,Morning"])
@pytest.mark.parametrize(("last", "texts"), [("Total,3,5", ["sofa"]), ("total,9,3", ["sofa", "total"])])
def test_a_total_of_numeric_ids_and_grades_is_no_judgment(read, header, last, texts):
    assert list(read(j_csv=f"{header}\nsofa,1,2\nsofa,2,3\n{last}\n").queries) == texts


@pytest.mark.parametrize("content", ['"1"\t"sofa"\n', "```csv\nquery,n\nsofa,1\n```\n"])
def test_quotation_marks_and_a_code_fence_are_no_part_of_the_queries(read, content):
    assert list(grades(read("queries: q.txt", q_txt=content))) == ["sofa"]


def test_a_segment_is_one_in_every_spelling_and_a_rule_finds_it(read):
    config = "queries: q.csv\npolicy: [{rule: churn, segment: café}]"
    exam = read(config, q_csv="query,Segments\nsofa,cafe\u0301\nrug,Café.\n")
    assert exam.visible_segments == {exam.policy[0].segment} == {"cafe\u0301"}


def test_saved_grades_survive_a_spreadsheet_or_stop_the_run(read):
    config, header = "{judgments: j.csv, judge: g.csv}", "query_id,query,document_id,grade,assessor,date"
    exam = read(config, j_csv=RATED, g_csv=f"{header}\rsofa,sofa,b,1,,\rTotal,,,1,,\r")
    assert grades(exam) == {"sofa": {"a": 2, "b": 1}}
    for row, phrase in (("sofa,,b,1,,", "a row needs"), ("sofa,sofa,1.2E+11,1,,", "has rounded")):
        with pytest.raises(InputError, match=f"line 2: .*{phrase}"):
            read(config, g_csv=f"{header}\n{row}\n")


def test_a_spreadsheets_error_as_an_id_does_not_turn_its_line_into_a_comment(read):
    assert list(grades(read("queries: q.txt", q_txt="# ours\n#REF!\tsofa\n2\trug\n"))) == ["sofa", "rug"]
