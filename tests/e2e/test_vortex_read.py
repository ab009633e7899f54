"""Files that the Vortex reference writes, read by the command."""

import json
import random
import re

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
import vortex

from support import canonical, column, run, scan, write_jsonl
from tools.locations import ROOT
from vortex_tables import seeded_table

VARIANT = {"ARROW:extension:name": "arrow.parquet.variant", "ARROW:extension:metadata": ""}
STRATEGIES = ["default", "compact"]


def write(data, file, strategy="default", edition=None):
    options = getattr(vortex.io.VortexWriteOptions, strategy)()
    with file.open("wb") as out:
        (options.with_edition(edition) if edition else options).write_to(data, out)
    return file


def read(source, *flags):
    return pa.ipc.open_stream(run("scan", source, "--output", "arrow", *flags).stdout).read_all()


def assert_equal(actual, expected):
    actual.validate(full=True)
    assert actual.column_names == expected.column_names
    assert [name for name in expected.column_names if actual[name] != expected[name]] == []


def explained(source, *flags):
    return json.loads(run("scan", source, "--explain", "--output", "jsonl", *flags).stdout)


def leaves_read(source, *flags):
    return {leaf["path"] for leaf in explained(source, *flags)["leaf_columns"]}


@pytest.fixture(scope="module")
def every_type():
    return seeded_table(seed=1, rows=2500)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_every_type_and_shape(every_type, strategy, tmp_path):
    file = write(every_type, tmp_path / "t.vortex", strategy)
    assert_equal(read(file), every_type)
    rows = sorted(random.Random(2).sample(range(len(every_type)), 40))
    assert_equal(read(file, "--where", f"row in ({str(rows)[1:-1]})"), every_type.take(rows))


@pytest.mark.parametrize("writer", [*STRATEGIES, "varlake"])
def test_comparisons_on_codes_and_packed_integers(writer, tmp_path):
    data = seeded_table(7, 5000, ["text", "key", "small", "outliers", "offset"])
    file = write(data, tmp_path / "t.vortex", "default" if writer == "varlake" else writer)
    if writer == "varlake":
        run("convert", file, file := tmp_path / "ours.vortex")
    tests = {"=": pc.equal, "!=": pc.not_equal, "<": pc.less, ">=": pc.greater_equal}
    for name in "text", "key", "small", "outliers", "offset":
        values = data[f"{name}_nullable"]
        value = max(values.drop_null()[:3].to_pylist(), key=lambda each: len(str(each)))
        for symbol, test in tests.items():
            mask = test(values, pa.scalar(value, values.type))
            # After another condition, only some rows are still selected.
            first = "row % 3 = 0 and " if symbol in ("!=", "<") else ""
            where = f"{first}{name}_nullable {symbol} {value!r}"
            rows = data["row"].filter(mask).to_pylist()
            expected = [row for row in rows if not first or row % 3 == 0]
            assert column(file, "row", "--where", where) == expected, where


def test_the_oldest_edition(tmp_path):
    data = seeded_table(3, 9000, ["small", "text", "price", "seconds", "list"])
    file = write(data, tmp_path / "t.vortex", edition="core2025.05.0")
    assert_equal(read(file), data)


def test_every_encoding_of_the_default_edition_is_listed(tmp_path):
    footer = write(pa.table({"a": [1]}), tmp_path / "t.vortex").read_bytes()
    names = {name.decode() for name in re.findall(rb"((?:vortex|fastlanes)\.[a-z_.]+)\0", footer)}
    assert len(names) > 30
    page = (ROOT / "docs/vortex.md").read_text()
    assert [name for name in names if f"`{name}`" not in page] == []


@pytest.fixture(scope="module")
def long_table():
    rows = 700_000
    rng = random.Random(4)
    row = pa.array(range(rows), pa.int64())
    noise = pa.Array.from_buffers(pa.int16(), rows, [None, pa.py_buffer(rng.randbytes(2 * rows))])
    late = pc.greater(row, 600_000)
    day = pc.divide(row, 50_000)
    price = pc.if_else(pc.equal(row, 123_456), float("nan"), pc.divide(row.cast("double"), 4))
    return pa.table(
        {
            "row": row,
            "noise": noise,
            "price": price,
            "name": pc.utf8_lpad(row.cast("string"), 8, "0"),
            "long": pc.utf8_lpad(day.cast("string"), 70, "z"),
            "late": pc.if_else(late, noise, None),
            "nested": pa.StructArray.from_arrays([day, noise], ["day", "noise"], mask=late),
        }
    )


@pytest.fixture(scope="module", params=STRATEGIES)
def long_file(request, long_table, tmp_path_factory):
    return write(long_table, tmp_path_factory.mktemp("long") / "t.vortex", request.param)


def test_columns_that_are_cut_in_different_places(long_file, long_table):
    assert_equal(read(long_file).drop_columns("price"), long_table.drop_columns("price"))


@pytest.mark.parametrize(
    ("where", "matches", "prunes"),
    [
        ("row between 262143 and 262144", pc.field("row").isin([262143, 262144]), True),
        ("name >= '00699990'", pc.field("row") >= 699_990, True),
        ("late = 7", pc.field("late") == 7, True),
        (
            "late is null and noise = 7",
            pc.field("late").is_null() & (pc.field("noise") == 7),
            False,
        ),
        ("price < 2", pc.field("row") < 8, True),
        ("price > 1e9", pc.field("row") == 123_456, False),
        (f"long = '{'13':z>70}'", pc.field("row") >= 650_000, False),
        ("nested.day is null and noise = 7", pc.field("late") == 7, False),
    ],
)
def test_filters_skip_zones_and_lose_no_row(long_file, long_table, where, matches, prunes):
    flags = "--select", "row, name, late", "--where", where
    expected = long_table.filter(matches).select(["row", "name", "late"])
    assert len(expected) > 0
    assert_equal(read(long_file, *flags), expected)
    if prunes:
        assert explained(long_file, *flags)["row_groups"]["skipped"] > 0


def test_only_selected_columns_are_fetched_and_only_once(long_file):
    # A thread that starts late may find a shared segment already let go, and fetch it again.
    statistics = explained(long_file, "--select", "nested.noise", "--threads", 1)
    assert [leaf["path"] for leaf in statistics["leaf_columns"]] == ["nested.noise"]
    assert statistics["columns"]["total"] == 8
    assert 1_200_000 < statistics["bytes"]["read"] < 1_600_000


@pytest.mark.parametrize("values", [[1, None, 3], ["a", "b"], [[1], [], None]])
def test_a_root_that_is_no_struct(values, tmp_path):
    file = write(vortex.array(pa.array(values)), tmp_path / "t.vortex")
    assert column(file, "value") == values


def test_a_root_struct_with_null_rows(tmp_path):
    file = write(vortex.array(pa.array([{"a": 1}, None])), tmp_path / "t.vortex")
    assert scan(file) == [{"a": 1}, {"a": None}]


def test_no_rows(tmp_path):
    empty = seeded_table(5, 0, ["text", "struct"])
    assert_equal(read(write(empty, tmp_path / "t.vortex")), empty)


def test_a_folder_of_both_formats_whatever_they_are_called(tmp_path):
    for day, name in enumerate(["a.vortex", "b.parquet"]):
        (tmp_path / f"day={day}").mkdir()
        write(pa.table({"n": [day], "v": ["x"]}), tmp_path / f"day={day}" / name)
    pq.write_table(pa.table({"n": pa.array([2], pa.int8())}), tmp_path / "z.vortex")
    assert scan(tmp_path) == [
        {"n": 0, "v": "x", "day": 0},
        {"n": 1, "v": "x", "day": 1},
        {"n": 2, "v": None, "day": None},
    ]


def test_a_file_that_is_cut_short(tmp_path):
    file = write(pa.table({"a": [1]}), tmp_path / "t.vortex")
    file.write_bytes(file.read_bytes()[:-3])
    assert f"{file}: does not end as a Vortex file does" in run("scan", file, status=1).stderr


def document(rng, i):
    """Every path has values that fit its column, and some that do not."""
    if i % 97 == 0:
        return rng.choice([None, 5, "text", [1], {}])
    fields = {
        "id": i,
        "mixed": rng.choice([1, 2, "two", None, {"deep": i}]),
        "user": rng.choice([{"name": f"u{i % 9}", f"k{i % 3}": 1}, {"name": "x"}, {}, 7]),
        "items": [rng.choice([{"n": i}, {"n": "x", "m": 1}, None]) for _ in range(i % 3)],
    }
    if i % 5 == 0:
        del fields[rng.choice(list(fields))]
    return fields | ({"rare": True} if i % 400 == 1 else {})


LAYOUT = "id bigint, mixed bigint, user struct<name: string>, items array<struct<n: bigint>>"
PATHS = (
    "id mixed mixed.deep user user.name user.k1 items items[1] items[0].n items[0].m rare no id.no"
)


@pytest.fixture(scope="module", params=["off", LAYOUT], ids=["unshredded", "shredded"])
def variants(request, tmp_path_factory):
    """The documents, and the Variants of a Parquet file as the reference stores them again."""
    folder = tmp_path_factory.mktemp("variants")
    rng = random.Random(6)
    documents = [document(rng, i) for i in range(9000)]
    source = write_jsonl(folder / "in.jsonl", documents)
    run("convert", source, folder / "in.parquet", "--shredding", request.param)
    stored = pq.read_table(folder / "in.parquet", arrow_extensions_enabled=False)["data"]
    stored = pa.chunked_array([*stored.chunks, pa.nulls(1, stored.type)])
    schema = pa.schema([pa.field("data", stored.type, metadata=VARIANT)])
    return documents, folder / "in.parquet", pa.table([stored], schema=schema)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_variants(variants, strategy, tmp_path):
    documents, parquet, data = variants
    file = write(data, tmp_path / "t.vortex", strategy)
    assert list(map(canonical, column(file, "data"))) == list(map(canonical, [*documents, None]))
    assert column(file, "data is null", "--policy", "spark") == [False] * len(documents) + [True]
    # Each path alone, so that it has only its own columns, and then all together.
    paths = [f"data:{path} as p{i}" for i, path in enumerate(PATHS.split())]
    for select in [*paths, ", ".join(paths)]:
        expected = run("scan", parquet, "--select", select).stdout.splitlines()
        assert run("scan", file, "--select", select).stdout.splitlines()[:-1] == expected, select
    assert column(file, "data:user.name::string", "--where", "data:id::int = 8999") == [
        documents[8999]["user"].get("name") if documents[8999]["user"] != 7 else None
    ]


@pytest.mark.parametrize("variants", [LAYOUT], ids=["shredded"], indirect=True)
def test_a_path_fetches_only_its_own_buffers(variants, tmp_path):
    file = write(variants[2], tmp_path / "t.vortex")
    flags = "--select", "data:id::bigint"
    assert leaves_read(file, *flags) == {"data.typed_value.id.typed_value"}
    assert explained(file, *flags)["bytes"]["skipped"] > file.stat().st_size / 2
    assert explained(file, "--where", "data:id::bigint < 0")["row_groups"]["skipped"] > 0
    assert leaves_read(file, "--select", "data:user.k1") == {
        "data.metadata",
        "data.typed_value.user.value",
    }


def test_convert_reads_it(tmp_path):
    file = write(pa.table({"a": [1, None], "s": [{"t": "x"}, None]}), tmp_path / "t.vortex")
    run("convert", file, tmp_path / "t.parquet")
    assert pq.read_table(tmp_path / "t.parquet").to_pylist() == scan(file)
