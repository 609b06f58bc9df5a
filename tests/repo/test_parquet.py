"""Our Parquet reader, against pyarrow's."""

import io
import random
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from gate.errors import InputError
from gate.repo.binary_tables import parquet_records
from gate.repo.files import loose_file
from gate.repo.parquet import read_records


def text(rng):
    return "".join(rng.choices("ab é\n\0語🙂", k=rng.randrange(6)))


def moment(rng):
    return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(milliseconds=rng.randrange(-(2**40), 2**40))


def some(make):
    return lambda rng: [rng.choice([None, make(rng), make(rng)]) for _ in range(rng.randrange(4))]


COLUMNS = [
    (pa.null(), lambda rng: None),
    (pa.bool_(), lambda rng: rng.random() < 0.5),
    (pa.int8(), lambda rng: rng.randrange(-128, 128)),
    (pa.int64(), lambda rng: rng.randrange(-(2**63), 2**63)),
    (pa.uint64(), lambda rng: rng.randrange(2**64)),
    (pa.float32(), lambda rng: rng.random()),
    (pa.float64(), lambda rng: rng.choice([rng.random(), float("nan"), float("inf"), -0.0])),
    *[(kind, text) for kind in (pa.string(), pa.large_string(), pa.string_view())],
    (pa.dictionary(pa.int32(), pa.string()), text),
    (pa.binary(), lambda rng: rng.randbytes(3)),
    (pa.binary(16), lambda rng: rng.randbytes(16)),
    (pa.uuid(), lambda rng: rng.randbytes(16)),
    (pa.date32(), lambda rng: date.fromordinal(rng.randrange(1, 3_000_000))),
    (pa.time64("us"), lambda rng: time(rng.randrange(24), 1, 2, rng.randrange(10**6))),
    (pa.duration("ms"), lambda rng: timedelta(milliseconds=rng.randrange(10**10))),
    *[(pa.timestamp(unit, zone), moment) for unit in ("ms", "us", "ns") for zone in (None, "Asia/Tokyo", "+02:00")],
    (pa.decimal128(9, 2), lambda rng: Decimal(rng.randrange(-(10**8), 10**8)).scaleb(-2)),
    (pa.decimal256(50, 10), lambda rng: Decimal(f"{rng.randrange(10**49)}e-10")),
    *[(kind(pa.string()), some(text)) for kind in (pa.list_, pa.large_list, pa.list_view)],
    (pa.list_(pa.list_(pa.float32())), some(some(lambda rng: rng.random()))),
    (pa.map_(pa.string(), pa.string()), lambda rng: [("a", text(rng)), ("b", None)]),
    (
        pa.list_(pa.struct({"at": pa.timestamp("us"), "tags": pa.list_(pa.string())})),
        some(lambda rng: {"at": moment(rng), "tags": some(text)(rng)}),
    ),
]


def written(table, **options):
    content = io.BytesIO()
    pq.write_table(table, content, **options)
    return content.getvalue()


def assert_read_alike(content):
    expected = pq.read_table(io.BytesIO(content)).to_pylist()
    # repr tells 1 from 1.0, and one time zone from another.
    assert list(map(repr, read_records(io.BytesIO(content)))) == list(map(repr, expected))


@pytest.mark.parametrize("codec", ["none", "snappy", "gzip", "brotli", "lz4", "zstd"])
@pytest.mark.parametrize("store_schema", [True, False])
def test_every_type_is_read_as_pyarrow_reads_it(codec, store_schema):
    rng = random.Random(f"{codec} {store_schema}")
    columns = {
        f"{place} {kind}": pa.array([make(rng) if rng.random() < 0.8 else None for _ in range(60)], kind)
        for place, (kind, make) in enumerate(COLUMNS)
    }
    options = {"use_dictionary": rng.random() < 0.5, "data_page_version": rng.choice(["1.0", "2.0"])}
    assert_read_alike(
        written(pa.table(columns), compression=codec, store_schema=store_schema, row_group_size=25, **options)
    )


def test_nested_uuids_and_sparks_timestamps_are_read_as_pyarrow_reads_them():
    ids = pa.array([b"0123456789abcdef", None], pa.uuid())
    parts = pa.StructArray.from_arrays([pa.ListArray.from_arrays([0, 2, 2], ids), [b"x", b"y"]], ["ids", "raw"])
    table = pa.table({"parts": parts, "at": [datetime(2020, 1, 2, 3, 4, 5, 6), None]})
    assert_read_alike(written(table, use_deprecated_int96_timestamps=True, store_schema=False))


@pytest.mark.parametrize("value", [datetime(9999, 12, 31), datetime(1, 1, 1), [{"until": datetime(2263, 1, 1)}]])
def test_an_int96_timestamp_that_would_wrap_is_refused(tmp_path, value):
    table = pa.table({"id": ["a"], "valid": [value]})
    pq.write_table(table, tmp_path / "a.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    with pytest.raises(InputError, match=r'"valid" has an INT96 .* TIMESTAMP_MICROS'):
        list(parquet_records(loose_file(tmp_path / "a.parquet")))


def test_the_row_numbers_of_pandas_are_left_out():
    content = written(pa.table({"__index_level_0__": [7], "id": ["a"]}))
    assert list(read_records(io.BytesIO(content))) == [{"id": "a"}]


def test_the_first_rows_come_before_the_last_are_read():
    content = bytearray(written(pa.table({"id": range(9000)}), row_group_size=3000, use_dictionary=False))
    last = pq.read_metadata(io.BytesIO(content)).row_group(2).column(0).data_page_offset
    content[last : last + 20] = b"\xff" * 20
    records = read_records(io.BytesIO(content))
    assert next(records) == {"id": 0}
    with pytest.raises(ValueError, match="Parquet"):
        list(records)


@pytest.mark.parametrize("damage", ["empty", "cut short", "bit width"])
def test_a_damaged_file_is_an_ordinary_exception_and_prints_nothing(damage, capfd):
    whole = written(pa.table({"id": list("abcdef")}), compression="none", write_statistics=False)
    # The dictionary's indexes are 3 bits wide, in one packed group. A width of 67 aborts arro3.
    wide = whole.replace(b"\x03\x03\x88", b"\x43\x03\x88")
    content = {"empty": b"", "cut short": whole[:-9], "bit width": wide}[damage]
    with pytest.raises(ValueError, match="Parquet"):
        list(read_records(io.BytesIO(content)))
    assert capfd.readouterr().err == ""


def test_a_type_that_arro3_cannot_convert_is_an_ordinary_exception():
    content = written(pa.table({"a": pa.array([[[1]]], pa.list_(pa.list_view(pa.int8())))}))
    with pytest.raises(ValueError, match="not yet implemented"):
        list(read_records(io.BytesIO(content)))


def test_a_file_without_rows_has_no_records():
    assert list(read_records(io.BytesIO(written(pa.table({"id": pa.array([], pa.string())}))))) == []
