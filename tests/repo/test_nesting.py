import json
import random

import pytest

from gate.corpus.formats import records_of
from gate.errors import InputError
from gate.explain.edits.outline import outline
from gate.repo.files import DiskFile
from gate.repo.nesting import MAX_NESTING, JsonNestingChecker, NestingError
from gate.repo.structured import parse_structured

EXCESSIVE_DEPTHS = [MAX_NESTING + 1, 5000, 200_000]
MESSAGE = f"it nests deeper than {MAX_NESTING} levels"


def build_arrays(depth):
    return "[" * depth + "1" + "]" * depth


def build_objects(depth):
    return '{"a": ' * depth + "1" + "}" * depth


def build_elements(depth):
    return "<a>" * depth + "1" + "</a>" * depth


def build_alias_chain(depth):
    return "a1: &a1 1\n" + "".join(f"a{level}: &a{level} [*a{level - 1}]\n" for level in range(2, depth + 1))


def read_corpus(path, text):
    path.write_text(text)
    return list(records_of(DiskFile(path.name, path), "a"))


def check_in_chunks(text, chunk_size):
    checker, content = JsonNestingChecker(), text.encode()
    for start in range(0, len(content), chunk_size):
        checker.check_chunk(content[start : start + chunk_size])


@pytest.mark.parametrize("is_json", [True, False])
@pytest.mark.parametrize("build_text", [build_arrays, build_objects])
class TestStructuredFile:
    def test_depth_at_limit_is_parsed(self, build_text, is_json):
        text = build_text(MAX_NESTING)
        assert parse_structured(text, "file", is_json=is_json) == json.loads(text)

    @pytest.mark.parametrize("depth", EXCESSIVE_DEPTHS)
    def test_depth_past_limit_is_rejected(self, build_text, is_json, depth):
        with pytest.raises(InputError, match=f"file: {MESSAGE}"):
            parse_structured(build_text(depth), "file", is_json=is_json)


def test_yaml_aliases_count_toward_limit():
    assert len(parse_structured(build_alias_chain(MAX_NESTING), "file", is_json=False)) == MAX_NESTING
    with pytest.raises(InputError, match=MESSAGE):
        parse_structured(build_alias_chain(MAX_NESTING + 1), "file", is_json=False)


def test_corpus_array_at_limit_is_read(tmp_path):
    document = build_objects(MAX_NESTING - 1)
    (record,) = read_corpus(tmp_path / "corpus.json", f"[{document}]")
    assert record.fields == json.loads(document)


@pytest.mark.parametrize("depth", EXCESSIVE_DEPTHS)
def test_corpus_array_past_limit_is_rejected(tmp_path, depth):
    with pytest.raises(InputError, match=MESSAGE):
        read_corpus(tmp_path / "corpus.json", f"[{build_objects(depth - 1)}]")


@pytest.mark.parametrize(
    ("name", "build_text"), [("a.json", build_objects), ("a.yml", build_objects), ("a.xml", build_elements)]
)
def test_outline_falls_back_to_lines_only_past_limit(name, build_text):
    assert outline(name, build_text(MAX_NESTING), is_word_list=False).shape != "text"
    for depth in EXCESSIVE_DEPTHS:
        assert outline(name, build_text(depth), is_word_list=False).shape == "text"


@pytest.mark.parametrize("chunk_size", [1, 2, 3, 7, 10_000])
def test_strings_and_chunk_boundaries_do_not_affect_depth(chunk_size):
    generator = random.Random(chunk_size)
    for _ in range(10):
        value = 1
        for _ in range(MAX_NESTING):
            string = "".join(generator.choices('[]{}"\\\né', k=generator.randrange(6)))
            value = generator.choice([{string: value}, [string, value, string]])
        check_in_chunks(json.dumps(value, ensure_ascii=False), chunk_size)
        with pytest.raises(NestingError):
            check_in_chunks(json.dumps([value], ensure_ascii=False), chunk_size)
