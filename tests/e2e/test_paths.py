"""`paths`, pins, and the warning about a mistyped path."""

import io
from collections import Counter
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support import base_files, log_files, parse, read_jsonl, run, scan, write_jsonl
from tools.datasets import REAL_SETS


def paths(*arguments, stdin=b""):
    rows = map(parse, run("paths", *arguments, stdin=stdin).stdout.splitlines())
    return {row["path"]: row for row in rows}


def walk(value, steps=()):
    yield steps, value
    if isinstance(value, dict):
        for name, member in value.items():
            yield from walk(member, (*steps, name))
    elif isinstance(value, list):
        for element in value:
            yield from walk(element, (*steps, 0))


def spell(steps):
    def one(step):
        if step == 0:
            return "[]"
        if step.isascii() and step.isidentifier():
            return f".{step}"
        return '["{}"]'.format(step.replace("\\", "\\\\").replace('"', '\\"'))

    return "data:" + "".join(map(one, steps)).removeprefix(".") if steps else "data"


def columns_of(file):
    """The paths that have columns, with their types, as Arrow's own reader sees them."""

    def visit(group, steps):
        typed = (
            group.field("typed_value").type if group.get_field_index("typed_value") >= 0 else None
        )
        yield spell(steps), typed
        if typed is not None and pa.types.is_struct(typed):
            for member in typed:
                yield from visit(member.type, (*steps, member.name))
        elif typed is not None and pa.types.is_list(typed):
            yield from visit(typed.value_type, (*steps, 0))

    stored = pq.ParquetFile(file, arrow_extensions_enabled=False).schema_arrow.field("data").type
    return dict(visit(stored, ()))


KINDS = {dict: "object", list: "array", str: "string", bool: "boolean", type(None): "null"}


@pytest.mark.usefixtures("shared_json")
@pytest.mark.parametrize("data", REAL_SETS[2:], ids=lambda data: data.name)
def test_every_path_of_a_real_set_is_counted_and_shredded_as_shown(data, table):
    expected = Counter(
        (spell(steps), KINDS.get(type(value), "number"))
        for document in read_jsonl(data.file)
        for steps, value in walk(document)
    )
    run("write", table, data.file)
    [file] = base_files(table)
    for source in data.file, table, file:
        rows = {
            path: row
            for path, row in paths(source, "--all-keys").items()
            if path.startswith("data")
        }
        found = Counter()
        for path, row in rows.items():
            for entry in row["types"]:
                found[path, entry["type"] if entry["type"] in KINDS.values() else "number"] += (
                    entry["count"]
                )
        assert found == expected
        assert all(row["shredded"] or row["reason"] for row in rows.values())
        if source != data.file or data.rows < 4096:  # A larger input is sampled.
            assert {path for path, row in rows.items() if row["shredded"]} == set(columns_of(file))
            assert not any("would choose" in (row["reason"] or "") for row in rows.values())


def test_identifiers_are_folded_and_structure_is_not(shared_json):
    rows = paths(shared_json / "wikidata_entities.jsonl.gz")
    assert len(rows) < 1000
    documents = read_jsonl(shared_json / "wikidata_entities.jsonl.gz")
    labels = sum(
        row["count"]
        for path, row in rows.items()
        if row["depth"] == 2 and path.startswith("data:labels")
    )
    assert labels == sum(len(document["labels"]) for document in documents)
    assert rows["data:labels.*"]["keys"] > 100
    assert rows["data:labels.*.value"]["fill"] == 1
    assert "data:*" not in paths(shared_json / "github_webhooks.jsonl.gz")
    assert "data:payload.*" not in paths(shared_json / "github_webhooks.jsonl.gz")


@pytest.fixture
def events(tmp_path):
    documents = [{"id": n, "user": {"name": f"u{n}"}, "tags": [{"k": 1}, {}]} for n in range(1000)]
    for document in documents[:250]:
        document["size"] = Decimal("1.5") if document["id"] < 200 else "big"
    documents[500]["error"] = {"code": 7, "odd name": True}
    return write_jsonl(tmp_path / "events.jsonl", documents)


def test_rows_give_types_fill_bytes_and_reasons(events, table):
    run("write", table, events, "--key", "id")
    rows = paths(table)
    assert rows["data:size"]["types"] == [
        {"type": "decimal", "count": 200},
        {"type": "string", "count": 50},
    ]
    assert (rows["data:size"]["fill"], rows["data:size"]["shredded_as"]) == (0.25, "decimal(18,1)")
    assert paths(events)["data:size"]["bytes"] == 200 * 6 + 50 * 4
    assert rows["data:tags[].k"]["fill"] == 0.5
    assert "under 1%" in rows["data:error"]["reason"]
    assert rows["data:error"]["stored_bytes"] is None
    chunks = pq.ParquetFile(base_files(table)[0]).metadata.row_group(0).to_dict()["columns"]
    [name] = [chunk for chunk in chunks if chunk["path_in_schema"].endswith("name.typed_value")]
    assert rows["data:user.name"]["stored_bytes"] == name["total_compressed_size"]
    # A path can be pasted into a query.
    assert scan(table, 'data:error["odd name"] as it', "--where", "id = 500") == [{"it": True}]
    assert 'data:error["odd name"]' in rows
    assert paths("-", stdin=events.read_bytes()).keys() == rows.keys() - {"id"}


@pytest.mark.parametrize("suffix", [".parquet", ".vortex"])
def test_the_root_of_an_unshredded_file_has_its_own_reason(events, tmp_path, suffix):
    file = tmp_path / f"whole{suffix}"
    run("convert", events, file, "--shredding", "off")
    rows = paths(file)
    assert rows["data"]["reason"].startswith("not in the layout of its files")


def test_vortex_shows_what_parquet_shows(events, table, tmp_path):
    def outline(source):
        wanted = "types", "fill", "shredded_as", "reason"
        return {
            path: [row[name] for name in wanted]
            for path, row in paths(source).items()
            if ":" in path
        }

    run("write", tmp_path / "parquet", events, "--pin", "error.code")
    run(
        "write",
        table,
        events,
        "--base-format",
        "vortex",
        "--pin",
        "error.code::bigint",
        "--pin",
        "user.name::string",
    )
    assert outline(table) == outline(*table.glob("*.vortex")) == outline(tmp_path / "parquet")
    assert "nothing to rewrite" in run("compact", table).stderr
    assert "did you mean data:user.name" in run("scan", table, "--select", "data:usr.name").stderr
    assert run("scan", table, "--select", "data:error['odd name']").stderr == ""
    run("verify", table, "--against", events)


def test_the_tree(events):
    tree = run("paths", events, "--output", "table").stdout.decode()
    lines = [" ".join(line.split()) for line in tree.splitlines()]
    assert "├ size decimal, 20% string █▎ 25% 1.4 kB yes" in lines
    assert "│ └ [] object 2.0 each 10.0 kB yes" in lines
    assert any(line.startswith("├ error object ▏ <1%") and "no: rare" in line for line in lines)
    stream = run("paths", events, "--output", "arrow").stdout
    assert pa.ipc.open_stream(stream).read_all().num_rows == len(lines) - 1


def test_reasons_that_are_not_inferences(events, table, tmp_path):
    run("write", table, events, "--key", "id", "--shredding", "off")
    assert paths(table)["data"]["reason"] == "shredding is off"
    assert (
        paths(events, "--shredding", "id bigint")["data:user"]["reason"]
        == "--shredding does not name it"
    )
    run("write", tmp_path / "avro", events, "--key", "id", "--log-format", "avro")
    run("write", tmp_path / "avro", "-", stdin=b"".join(events.read_bytes().splitlines(True)[:100]))
    assert "90% of its values" in paths(tmp_path / "avro")["data:user"]["reason"]


def test_declared_columns_and_nested_variants(table):
    schema = "id bigint, s struct<inner: variant>, a array<variant>"
    document = b'{"id":1,"s":{"inner":{"k":"x"}},"a":[{"n":1},{"n":2}]}'
    run(
        "write",
        table,
        "-",
        "--schema",
        schema,
        "--pin",
        "s.inner.z::string",
        "--pin",
        "a[]:m",
        stdin=document,
    )
    rows = paths(table)
    assert [rows[path]["count"] for path in ("id", "s.inner:k", "a[]:n")] == [1, 1, 2]
    assert [path for path, row in rows.items() if row["pinned"]] == ["a[]:m", "s.inner:z"]
    assert rows["s.inner:z"]["shredded_as"] == "string"


def log_columns(log):
    content = log.read_bytes()
    return columns_of(io.BytesIO(content[content.index(b"PAR1") : content.rindex(b"PAR1") + 4]))


def test_a_pin_holds_for_logs_compaction_and_clustering_until_it_is_removed(events, table):
    def newest():
        return columns_of(max(base_files(table), key=lambda file: file.stem.split("_")[-1]))

    run("write", table, events, "--key", "id")
    assert "data:error.code" not in newest()
    assert "compact" in paths(table, "--pin", "error.code")["data:error.code"]["reason"]
    run("compact", table)
    assert newest()["data:error.code"] == pa.int64()
    run("compact", table)
    run("compact", table, "--shredding", "auto")
    assert len(base_files(table)) == 2

    run("write", table, events)
    assert log_columns(log_files(table)[0])["data:error.code"] == pa.int64()
    for upkeep in ["compact", table], ["cluster", table, "--by", "data:user.name"]:
        run(*upkeep)
        assert newest()["data:error.code"] == pa.int64()
    row = paths(table)["data:error.code"]
    assert (row["pinned"], row["shredded"], row["reason"]) == (True, True, None)
    run("verify", table, "--against", events)

    assert not paths(table, "--unpin", "data:error.code")["data:error.code"]["pinned"]
    run("compact", table, "--shredding", "auto")
    assert "data:error.code" not in newest()


def test_pins_that_cannot_hold_are_refused(events, table, tmp_path):
    run("write", table, events, "--pin", "error.code")
    run("write", tmp_path / "off", events, "--shredding", "off")
    for arguments, cause in [
        ([table, "--pin", "error[]"], "another pin"),
        ([table, "--pin", "a::colour"], "colour"),
        ([table, "--unpin", "error.cod"], "did you mean 'data:error.code'"),
        ([tmp_path / "off", "--pin", "a"], "inferred layout"),
    ]:
        assert cause in run("paths", *arguments, status=2).stderr
    assert [path for path, row in paths(table).items() if row["pinned"]] == ["data:error.code"]


@pytest.mark.parametrize("shredding", ["auto", "off"])
def test_a_mistyped_path_warns_and_no_other_does(events, table, shredding):
    run("write", table, events, "--key", "id", "--shredding", shredding, "--log-format", "avro")
    first = parse(run("history", table).stdout.splitlines()[0])["instant"]
    run("write", table, "-", stdin=b'{"id":500,"late":null}')

    for typo, nearest in [
        ("usr.name", "user.name"),
        ("user.Name", "user.name"),
        ("error.cdoe", "error.code"),
        ("tags.k", "tags[0].k"),
        ("name", "user.name"),
    ]:
        for query in ["--select", f"data:{typo}"], ["--where", f"data:{typo}::string = 'x'"]:
            warning = f"warning: no row has the path data:{typo}; did you mean data:{nearest}?\n"
            assert run("scan", table, *query).stderr == warning

    # Only in a residual of a replaced row, only in a log and null, and beyond an array's end.
    query = ["--select", "data:error.code, data:late, data:tags[9].k", "--where", "id = 1"]
    for flags in [], ["--limit", 0], ["--read-optimized"], ["--as-of", first]:
        assert run("scan", table, *query, *flags).stderr == ""


def test_a_mistyped_path_in_a_delete_warns(table):
    run("write", table, "-", stdin=b'{"name":"a"}\n{"name":"b"}')
    said = run("delete", table, "--where", "data:nane::string = 'a'").stderr
    assert "no row has the path data:nane; did you mean data:name?" in said
    assert "warning" not in run("delete", table, "--where", "data:name::string = 'a'").stderr


def test_a_mistyped_path_to_cluster_by_warns(table):
    run("write", table, "-", stdin=b'{"name":"a"}\n{"name":"b"}')
    assert "did you mean data:name?" in run("cluster", table, "--by", "data:nane").stderr
    assert "warning" not in run("cluster", table, "--by", "data:name").stderr
