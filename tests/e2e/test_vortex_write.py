"""The Rust reference reads the Vortex files that Varlake writes."""

import random
import re
from functools import cache
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
import vortex
import vortex.expr as ve

import shaped_columns
import vortex_tables
import vortex_tree
from support import run, write_jsonl
from tools.locations import ROOT

ROWS = 3000


def converted(folder, table):
    pq.write_table(table, folder / "in.parquet")
    run("convert", folder / "in.parquet", folder / "out.vortex")
    return vortex.open(str(folder / "out.vortex"))


def comparable(column):
    """Floats by their bits, and times as numbers, since Python's have no nanoseconds."""
    array = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    if pa.types.is_floating(array.type) or pa.types.is_temporal(array.type):
        array = array.view(getattr(pa, f"int{array.type.bit_width}")())
    return array.to_pylist(maps_as_pydicts="strict")


def assert_equal(got, wanted, what=""):
    assert got.column_names == wanted.column_names
    for name in wanted.column_names:
        assert comparable(got[name]) == comparable(wanted[name]), (name, what)


@pytest.fixture(scope="module")
def shaped_file(tmp_path_factory):
    @cache
    def make(data_type):
        table = shaped_columns.columns(data_type, ROWS, seed=1)
        return table, converted(tmp_path_factory.mktemp("shaped"), table)

    return make


@pytest.fixture(params=shaped_columns.KINDS, ids=str)
def shaped(request, shaped_file):
    return shaped_file(request.param)


def test_the_reference_reads_every_type_in_every_shape(shaped):
    table, file = shaped
    read = file.to_arrow().read_all()
    assert_equal(read, table)
    views = {pa.string(): pa.string_view(), pa.binary(): pa.binary_view()}
    assert read.schema.types == [views.get(kind, kind) for kind in table.schema.types]


def test_the_reference_picks_rows_out_of_the_encoded_arrays(shaped):
    table, file = shaped
    rows = sorted(random.Random(2).sample(range(ROWS), 40))
    picked = file.scan(indices=vortex.array(pa.array(rows, pa.uint64()))).read_all()
    assert_equal(picked.to_arrow_table(), table.take(rows))


def test_the_reference_reads_its_own_file_of_every_type_after_a_conversion(tmp_path):
    theirs, ours = str(tmp_path / "theirs.vortex"), str(tmp_path / "ours.vortex")
    vortex.io.write(vortex_tables.seeded_table(6, 1100), theirs)
    run("convert", theirs, ours)
    got, wanted = (vortex.open(file).to_arrow().read_all() for file in (ours, theirs))
    assert got.schema.types == wanted.schema.types
    assert [name for name in got.column_names if not got[name].equals(wanted[name])] == []


def assert_filters_agree(file, table, name, probes):
    """The reference skips zones by their statistics, and compares codes with a coded constant."""
    values, column = table[name], ve.column(name)
    conditions = [(ve.is_null(column), pc.is_null(values))]
    for probe in probes:
        literal = ve.literal(file.dtype.fields()[table.column_names.index(name)], probe.as_py())
        conditions.append((column == literal, pc.equal(values, probe)))
        conditions.append((column < literal, pc.less(values, probe)))
        conditions.append((column >= literal, pc.greater_equal(values, probe)))
    for condition, mask in conditions:
        found = file.scan(["row"], expr=condition).read_all().to_arrow_table()["row"]
        assert found.to_pylist() == table["row"].filter(mask).to_pylist(), str(condition)


def numbered(table):
    return table.append_column("row", pa.array(range(len(table))))


@pytest.mark.parametrize(
    "data_type", [pa.int8(), pa.uint32(), pa.float64(), pa.string(), pa.binary()], ids=str
)
def test_the_reference_filters_on_the_encoded_arrays(tmp_path, data_type):
    table = shaped_columns.columns(data_type, ROWS, seed=3)
    # The reference orders NaNs and zeros by their bits, and pyarrow does not.
    names = [name for name in table.column_names if re.match(r"(?!odd|bits).*_[017]0?$", name)]
    table = numbered(table.select(names))
    file = converted(tmp_path, table)
    for name in names:
        present = table[name].drop_null()
        assert_filters_agree(file, table, name, [present[0], present[157]])


def test_zone_maps_and_file_statistics_lose_no_row(tmp_path):
    rows = range(300_000)  # More than a stripe.

    def with_gaps(value):
        return [None if row // 20_000 == 3 or row % 1001 == 0 else value(row) for row in rows]

    table = pa.table(
        {
            "signed": with_gaps(lambda row: row // 3 - 50_000),
            "unsigned": pa.array(
                with_gaps(lambda row: row + 2**63 * (row % 9000 == 5)), pa.uint64()
            ),
            "real": with_gaps(lambda row: (row - 100_000) / 7),
            "flag": with_gaps(lambda row: row > 100_000),
            "text": with_gaps(lambda row: f"{row // 5000:03}" + "é" * 31 + str(row // 50)),
            "unbounded": with_gaps(
                lambda row: b"\xff" * 70 + bytes([row // 2000]) if row > 200_000 else b""
            ),
        }
    )
    names, table = table.column_names, numbered(table)
    file = converted(tmp_path, table)
    for name in names:
        assert_filters_agree(file, table, name, [table[name][row] for row in (1, 8192, 299_999)])


def test_a_sparse_string_has_its_fill_in_the_rows_without_a_patch(tmp_path):
    texts = ["b" if row == 1 else f"patch {row}" if row % 400 == 9 else "x" for row in range(ROWS)]
    table = pa.table({"text": texts, "bytes": [text.encode() for text in texts]})
    read = converted(tmp_path, table).scan().read_all()
    assert re.search(r"text: vortex\.sparse\(utf8", read.display_tree())
    assert re.search(r"bytes: vortex\.sparse\(binary", read.display_tree())
    assert read.to_arrow_table()["text"].to_pylist()[:3] == ["x", "b", "x"]
    assert_equal(read.to_arrow_table(), table)


POINT = pa.struct([pa.field("x", pa.int32(), nullable=False), ("name", pa.string())])
NESTED = {
    "list": pa.list_(pa.string()),
    "lists": pa.list_(pa.list_(pa.float64())),
    "struct": pa.struct([pa.field("point", POINT, nullable=False), ("other", POINT)]),
    "structs": pa.list_(pa.struct([("point", POINT), ("tags", pa.list_(pa.bool_()))])),
    "map": pa.map_(pa.string(), POINT),
    "maps": pa.list_(pa.map_(pa.int32(), pa.timestamp("us"))),
}


def nested_value(rng, field, nulls):
    kind = field.type
    if field.nullable and rng.random() < nulls:
        return None
    if pa.types.is_struct(kind):
        return {member.name: nested_value(rng, member, nulls) for member in kind}
    if pa.types.is_map(kind):
        keys = {nested_value(rng, kind.key_field, nulls) for _ in range(rng.randrange(4))}
        return [(key, nested_value(rng, kind.item_field, nulls)) for key in sorted(keys)]
    if pa.types.is_list(kind):
        return [nested_value(rng, kind.value_field, nulls) for _ in range(rng.randrange(4))]
    return pa.scalar(rng.randrange(300)).cast(kind).as_py()


def nested_table(rows, nulls):
    rng, schema = random.Random(4), pa.schema(NESTED)
    values = {f.name: [nested_value(rng, f, nulls) for _ in range(rows)] for f in schema}
    return pa.table(values, schema=schema)


def filled_table(nulls):
    """Nearly every row of a column has one value, which is not NULL."""
    rng, table = random.Random(7), nested_table(60, nulls)
    table = table.append_column(
        "pairs", pa.array([[f"a{row}", None] for row in range(60)], pa.list_(pa.string(), 2))
    )
    columns = {}
    for name in table.column_names:
        fill = max(range(60), key=lambda row: len(str(table[name][row].as_py() or "")))
        rows = [rng.randrange(60) if row % 50 == 1 else fill for row in range(ROWS)]
        columns[name] = table[name].take(rows)
    points = [
        [{"x": 1, "name": "b"}] * (row % 5) + [{"x": row}] * (row % 70 == 1) for row in range(ROWS)
    ]
    tags = pa.map_(pa.string(), pa.int32())
    holders = pa.list_(pa.struct({"m": tags}))
    same = {
        "same": [["en"]] * ROWS,
        "same_map": pa.array([[("k", 1)]] * ROWS, tags),
        "same_holders": pa.array([[{"m": [("k", 1)]}] * (row % 3) for row in range(ROWS)], holders),
        "holders": pa.array(
            [[{"m": [("k", row * (row % 50 == 1))]}] * (row % 3) for row in range(ROWS)], holders
        ),
        "same_points": [[{"x": 1, "name": "b"}] * (row % 3) for row in range(ROWS)],
    }
    return pa.table(columns | same | {"points": pa.array(points, pa.list_(POINT))})


@pytest.mark.parametrize("patched", [0, 2])
@pytest.mark.parametrize(
    ("holder", "value"),
    [
        (lambda leaf: pa.list_(pa.struct([("id", leaf)])), lambda leaf: [{"id": leaf}]),
        (lambda leaf: pa.list_(pa.list_(leaf)), lambda leaf: [[leaf], []]),
        (lambda leaf: pa.list_(pa.list_(leaf, 1), 1), lambda leaf: [[leaf]]),
    ],
)
def test_a_common_value_can_hold_uuids(tmp_path, holder, value, patched):
    rows = [value(bytes([row < patched] * 16)) for row in range(200)]
    table = pa.table({"a": pa.array(rows, holder(pa.binary(16))).cast(holder(pa.uuid()))})
    file = converted(tmp_path, table)
    assert file.to_arrow().read_all().to_pylist() == table.to_pylist()
    scanned = pa.ipc.open_stream(run("scan", file.path, "--output", "arrow").stdout).read_all()
    assert scanned.to_pylist() == table.to_pylist()


@pytest.mark.parametrize("nulls", [0, 0.3])
def test_nested_types_are_sparse_around_a_common_value(tmp_path, nulls):
    table = filled_table(nulls)
    file = converted(tmp_path, table)
    columns = vortex_tree.read(Path(file.path).read_bytes()).children
    for name in "list", "lists", "structs", "pairs", "maps":
        assert columns[name].encoding == "vortex.sparse", name
    for node in columns["same"], columns["same_map"], columns["same_holders"].children["elements"]:
        assert node.encoding == "vortex.constant", node.dtype
    assert_equal(file.to_arrow().read_all(), table)
    rows = [0, 1, 2, 51, ROWS - 1]
    picked = file.to_arrow(indices=vortex.array(pa.array(rows, pa.uint64()))).read_all()
    assert_equal(picked, table.take(rows))
    ours = run("scan", file.path, "--output", "arrow").stdout
    assert_equal(pa.ipc.open_stream(ours).read_all(), table)


def test_the_page_lists_the_encodings_that_each_type_is_written_as(tmp_path, shaped_file):
    def root_of(file):
        return vortex_tree.read(Path(file.path).read_bytes())

    found = {}
    for data_type in shaped_columns.KINDS:
        columns = root_of(shaped_file(data_type)[1]).children.values()
        for column in columns:
            own = {
                n.encoding for n in column.walk() if n.dtype.rstrip("?") == column.dtype.rstrip("?")
            }
            found.setdefault(shaped_columns.family(data_type), set()).update(own)
    tables = nested_table(9000, 0.95), filled_table(0), pa.table({"null": pa.nulls(9)})
    roots = [root_of(converted(tmp_path, table)) for table in tables]
    # Parquet has no fixed-size lists.
    pairs = {
        name: pa.array(
            [[1, row * (row % period == 1)] for row in range(ROWS)], pa.list_(pa.int32(), 2)
        )
        for name, period in {"same": 1, "mixed": 2, "rare": 100}.items()
    }
    vortex.io.write(pa.table(pairs), str(tmp_path / "theirs.vortex"))
    run("convert", tmp_path / "theirs.vortex", tmp_path / "pairs.vortex")
    ours = vortex.open(str(tmp_path / "pairs.vortex"))
    assert_equal(ours.to_arrow().read_all(), pa.table(pairs))
    roots.append(root_of(ours))
    run("convert", write_jsonl(tmp_path / "in.jsonl", [{"a": 1}]), tmp_path / "variant.vortex")
    roots.append(vortex_tree.read((tmp_path / "variant.vortex").read_bytes()))
    names = {"{": "struct", "list": "list", "fixed": "fixed-size list", "map": "map"}
    for prefix, name in (names | {"null": "null", "variant": "Variant"}).items():
        nodes = [node for root in roots for node in root.walk() if node.dtype.startswith(prefix)]
        found[name] = {node.encoding for node in nodes}
    # Only the entries of a map.
    found["list"].remove("vortex.listview")
    found["map"].add("vortex.listview")

    page = (ROOT / "docs/vortex.md").read_text()
    listed = page.split("| Type | Written as |\n|---|---|\n")[1].split("\n\n")[0].splitlines()
    cells = {name: ", ".join(f"`{each}`" for each in sorted(ids)) for name, ids in found.items()}
    rows = [f"| {name} | {ids} |" for name, ids in cells.items()]
    assert listed == rows, "\n".join(rows)


@pytest.mark.parametrize(
    ("rows", "nulls"), [(0, 0), (1, 0), (700, 0), (700, 0.3), (9000, 0.95), (700, 1)]
)
def test_the_reference_reads_nested_types(tmp_path, rows, nulls):
    table = nested_table(rows, nulls)
    assert_equal(converted(tmp_path, table).to_arrow().read_all(), table)


@pytest.mark.parametrize(
    "data_type",
    [pa.uint8(), pa.uint16(), pa.uint32(), pa.uint64(), pa.uuid(), pa.decimal256(60, 2)],
    ids=str,
)
def test_parquet_takes_the_types_that_vortex_has(tmp_path, data_type):
    table = shaped_columns.columns(data_type, 500, seed=5)
    converted(tmp_path, table)
    run("convert", tmp_path / "out.vortex", tmp_path / "back.parquet")
    back = pq.ParquetFile(tmp_path / "back.parquet", arrow_extensions_enabled=True)
    assert back.schema_arrow.types == table.schema.types
    assert_equal(back.read(), table)
    theirs = pq.read_metadata(tmp_path / "in.parquet").row_group(0)
    for index in range(table.num_columns):
        got, wanted = (g.column(index).statistics for g in (back.metadata.row_group(0), theirs))
        assert (got.min, got.max) == (wanted.min, wanted.max)


def test_parquet_gets_the_nearest_types_for_those_that_it_lacks(tmp_path):
    day = 86_400_000
    cases = {
        "null": (None, pa.null(), pa.int32()),
        "half": (1.5, pa.float16(), pa.float32()),
        "date": (3 * day, pa.date64(), pa.date32()),
        "seconds": (61, pa.time32("s"), pa.time64("us")),
        "milliseconds": (61, pa.time32("ms"), pa.time64("us")),
        "instant": (61, pa.timestamp("s", "UTC"), pa.timestamp("ms", "UTC")),
        "pair": ([1, None], pa.list_(pa.int8(), 2), pa.list_(pa.int8())),
    }
    for name in "date", "pair":
        value, *types = cases[name]
        cases[f"{name}_inside"] = (
            [{"m": [("k", value)]}],
            *(pa.list_(pa.struct({"m": pa.map_(pa.string(), each)})) for each in types),
        )
    table = pa.table({name: pa.array([v, None, v], old) for name, (v, old, _) in cases.items()})
    vortex.io.write(table, str(tmp_path / "in.vortex"))
    run("convert", tmp_path / "in.vortex", tmp_path / "out.parquet")
    back = pq.read_table(tmp_path / "out.parquet")
    assert back.schema.types == [new for _, _, new in cases.values()]
    assert back.to_pylist() == table.to_pylist()
