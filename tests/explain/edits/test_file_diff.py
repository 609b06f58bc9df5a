"""Any edit of a file can be undone alone, and the rest stays as it was typed."""

import json
from itertools import combinations
from random import Random
from xml.etree.ElementTree import canonicalize

import pytest
import yaml

from gate.explain.edits.file_diff import FileDiff
from gate.explain.edits.numbers import changed_number

WORDS = ["title", "text", "brand", "filter", "fields", "settings", "synonyms", "a b", "title^2", "é", "qf"]


def random_value(chance, depth):
    kind = chance.randrange(5 if depth else 2)
    if kind < 2:
        return chance.choice([*WORDS, 1, 2.5, True, None])
    if kind == 2:
        return [random_value(chance, depth - 1) for _ in range(chance.randrange(4))]
    return {chance.choice(WORDS): random_value(chance, depth - 1) for _ in range(chance.randrange(5))}


def edited(value, chance):
    if chance.random() < 0.08:
        return random_value(chance, 2)
    if isinstance(value, dict):
        kept = {key: edited(child, chance) for key, child in value.items() if chance.random() > 0.15}
        return kept | ({chance.choice(WORDS): random_value(chance, 2)} if chance.random() < 0.3 else {})
    if isinstance(value, list):
        kept = [edited(child, chance) for child in value if chance.random() > 0.15]
        if chance.random() < 0.3:
            kept.insert(chance.randrange(len(kept) + 1), random_value(chance, 1))
        return chance.sample(kept, len(kept)) if chance.random() < 0.1 else kept
    return value


def as_xml(value, tag="config", name=""):
    start = f'{tag} name="{name}"' if name else tag
    if isinstance(value, dict):
        return (
            f"<{start}>" + "".join(f"\n  {as_xml(child, 'lst', key)}" for key, child in value.items()) + f"\n</{tag}>"
        )
    if isinstance(value, list):
        return f"<{start}>" + "<!-- a > b -->".join(as_xml(child, "filter") for child in value) + f"</{tag}>"
    return f"<{start}>{value}</{tag}>" if value else f"<{start}/>"


def without_comments(text):
    return canonicalize(text, strip_text=True)


FORMATS = {
    "compact.json": (json.dumps, json.loads),
    "indented.json": (lambda value: json.dumps(value, indent=2, ensure_ascii=False), json.loads),
    "tabs.json": (lambda value: json.dumps(value, indent="\t"), json.loads),
    "block.yml": (lambda value: yaml.safe_dump(value, sort_keys=False), yaml.safe_load),
    "mixed.yml": (lambda value: yaml.safe_dump(value, sort_keys=False, default_flow_style=None), yaml.safe_load),
    "solrconfig.xml": (as_xml, without_comments),
}


@pytest.mark.parametrize("name", FORMATS)
def test_undoing_any_edits_leaves_a_valid_file_and_undoing_all_gives_the_old_one(name):
    write, read = FORMATS[name]
    for seed in range(250):
        chance = Random(seed)
        old = {key: random_value(chance, 3) for key in chance.sample(WORDS, 3)}
        new = {"kept": 1, **{key: edited(value, chance) for key, value in old.items()}}
        old["kept"] = 1
        diff = FileDiff(name, write(old), write(new), of_index=seed % 2 == 0)
        assert diff.written({}) == write(new)
        assert read(diff.written(dict.fromkeys(diff.pieces))) == read(write(old)), seed
        some = [piece for piece in diff.pieces if chance.random() < 0.5]
        assert (read(diff.written(dict.fromkeys(some))) == read(write(new))) <= (len(some) != 1), seed


def versions(name, old, new, of_index=True):
    """The text with each edit undone alone."""
    diff = FileDiff(name, old, new, of_index=of_index)
    return [diff.written({piece: None}) for piece in diff.pieces]


def test_each_line_of_a_word_list_is_an_edit_and_comments_stay():
    old, new = "# shop\ntv, television\nbbq => grill\n", "# shop\ntv, telly\n# new\nsofa, couch\nprinter, toner\n"
    assert versions("synonyms.txt", old, new) == [
        "# shop\ntv, television\n# new\nsofa, couch\nprinter, toner\n",
        "# shop\ntv, telly\nbbq => grill\n# new\nsofa, couch\nprinter, toner\n",
        "# shop\ntv, telly\n# new\nprinter, toner\n",
        "# shop\ntv, telly\n# new\nsofa, couch\n",
    ]


def test_sorting_a_long_word_list_is_one_edit_beside_the_line_that_is_new():
    lines = [f"word{number}, other{number}\n" for number in range(20_000)]
    Random(1).shuffle(lines)
    diff = FileDiff("synonyms.txt", "".join(lines), "".join(sorted([*lines, "printer, toner\n"])), of_index=True)
    assert sorted(len(piece.new) == 1 for piece in diff.pieces) == [False, True]
    assert diff.written(dict.fromkeys(diff.pieces)) == "".join(lines)


def test_yaml_keeps_its_comments():
    old = "# Boosts\ntitle: 1  # was 2\n# Rarely matches\nbrand: 3\nmm: 1\n"
    new = "# Boosts\ntitle: 5  # louder\n# Rarely matches\nbrand: 3\ntie: 0.3  # new\n"
    assert versions("params.yml", old, new) == [
        new.replace("5", "1"),
        new.replace("brand: 3\n", "brand: 3\nmm: 1\n"),
        new.replace("tie: 0.3  # new\n", ""),
    ]


@pytest.mark.parametrize(
    ("name", "form"),
    [("query.json", '{{"qf": "{}"}}'), ("query.yml", "qf: {}\n"), ("solrconfig.xml", '<c><str name="qf">{}</str></c>')],
)
def test_each_field_of_solrs_qf_is_an_edit(name, form):
    found = versions(name, form.format("title text sku"), form.format("title^9 text brand^2"))
    assert found == [form.format(qf) for qf in ("title text brand^2", "title^9 text sku brand^2", "title^9 text")]


def test_two_filters_that_change_places_are_one_edit():
    old, new = (json.dumps({"filter": order}) for order in (["a", "b", "c"], ["b", "a", "c"]))
    assert versions("index.json", old, new) == [old]


def test_new_settings_are_as_many_edits_as_they_hold():
    settings = {"similarity": {"default": {"b": 1}}, "analysis": {"filter": {"s": {"synonyms": ["a, b", "c, d"]}}}}
    old = json.dumps({"mappings": {}})
    diff = FileDiff("index.json", old, json.dumps({"settings": settings, "mappings": {}}), of_index=True)
    assert [piece.path[-1] for piece in diff.pieces] == ["default", "s", "synonyms", "synonyms"]
    assert diff.written(dict.fromkeys(diff.pieces[:2])) == old
    assert '"synonyms": ["a, b"]' in diff.written({diff.pieces[3]: None})


def test_lines_of_code_that_were_added_together_are_one_edit():
    old = '{\n"size": {{ size }},\n"a": 1\n}\n'
    new = '{\n"size": {{ size }},\n{% if brand %}\n"b": 2,\n{% endif %}\n"a": 1\n}\n'
    assert versions("query.j2", old, new, of_index=False) == [old]


def test_every_subset_of_a_schemas_edits_is_well_formed():
    old = '<schema version="1.6">\n  <field name="a"/>\n  <field name="b" type="x"/>\n</schema>\n'
    new = '<schema version="1.7">\n  <field name="b" type="y"/>\n  <!-- c -->\n  <field name="c"/>\n</schema>\n'
    diff = FileDiff("schema.xml", old, new, of_index=True)
    subsets = [subset for size in range(5) for subset in combinations(diff.pieces, size)]
    assert len({without_comments(diff.written(dict.fromkeys(subset))) for subset in subsets}) == 16


@pytest.mark.parametrize(
    ("before", "after", "halfway"),
    [
        ('"title^1"', '"title^5"', '"title^3"'),
        ('"title"', '"title^100"', '"title^10"'),
        (None, "brand^3", "brand^2"),
        ("title^2", "title^3", "title^2.5"),
        ("0", "1", "0.5"),
        ("0.75", "0.1", "0.3"),
        ('"2<50%"', '"2<100%"', '"2<80%"'),
        ('k1="1.2" b="0.75"', 'k1="3.0" b="0.75"', 'k1="2" b="0.75"'),
        ("2", "3", None),
        ("1 2", "3 4", None),
        ('"log1p"', '"log2p"', None),
        (None, "0.3", None),
    ],
)
def test_one_changed_number_has_a_round_value_halfway_back(before, after, halfway):
    changed = changed_number(before, after)
    number = changed and changed.between(changed.before, changed.after)
    assert (number and changed.written(number)) == halfway
