"""Tables, scans and kernels from Python."""

import json
import pickle
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import get_type_hints

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import varlake
from support import assert_same, decode_variant, parse, run, scan, write_jsonl
from varlake import options, variant

DOCUMENTS = [
    {"id": 1, "t": 1, "user": {"name": "ann"}, "tags": ["a", "b"], "price": 0.1},
    {"id": 2, "t": 1, "user": {"name": "<b>"}, "tags": [], "price": 2},
    {"id": 3, "t": 1, "user": None},
]


@pytest.fixture
def events(table):
    return varlake.write(table, DOCUMENTS, key="id", order_by="t").table


def test_a_write_gives_counts_and_stands_for_its_table(events):
    summary = events.upsert([{"id": 1, "t": 0}, {"id": 2, "t": 2}, {"id": 4, "t": 2}])
    assert (summary.inserted, summary.updated, summary.stale) == (1, 1, 1)
    assert summary.instant == events.history()[-1]["instant"]
    assert events.history()[1:] == [events.history()[-1]]
    assert summary.scan("id").count() == 4
    assert events.delete("data:t = 2").deleted == 2
    assert varlake.write(events, [{"id": 1}], op="delete").deleted == 1
    assert scan(events.path, "id") == [{"id": 3}]
    assert events.upsert([]).instant is None


def test_a_scan_is_lazy_and_can_be_read_again_by_anyone(events, duck):
    names = events.scan(["id", "data:user.name::string as name"], where="id < 3 or id = 9")
    events.upsert([{"id": 9, "t": 1}])
    expected = [(1, "ann"), (2, "<b>"), (9, None)]
    for _ in range(2):
        assert sorted(names.fetchall()) == expected
        assert duck.sql("from names order by id").fetchall() == expected
        assert sorted(pl.DataFrame(names).rows()) == expected
        assert pa.table(names).equals(names.to_arrow())
    assert sorted(pickle.loads(pickle.dumps(names)).fetchall()) == expected
    assert sorted(row["id"] for row in names) == [1, 2, 9]
    assert sum(batch.num_rows for batch in names.to_batches()) == 3
    assert events.scan("id", "id > 99").to_arrow().schema.names == ["id"]
    assert any("name" in leaf for leaf in names.explain().leaf_columns)
    assert not any("tags" in leaf for leaf in names.explain().leaf_columns)


def test_variants_arrive_as_python_objects(events):
    assert [row["data"] for row in events.scan().to_pylist()] == DOCUMENTS
    assert events.to_pandas()["data"].tolist() == DOCUMENTS
    assert list(map(json.loads, events.scan("data").to_polars()["data"])) == DOCUMENTS
    assert events.scan("data:price").to_pylist(exact_decimals=True)[0] == {"price": Decimal("0.1")}
    prices = events.scan("data:price::bigint").to_pandas()["price"]
    assert (prices.dtype, prices.tolist()) == ("Int64", [0, 2, pd.NA])
    assert_same(map(decode_variant, events.to_arrow()["data"].to_pylist()), DOCUMENTS)


def test_nested_variants_arrive_too(table):
    row = {"s": {"v": {"a": 0}}, "l": [[], None, 1], "m": {"k": {"b": False}}}
    schema = "s struct<v: variant>, l array<variant>, m map<string, variant>"
    rows = varlake.write(table, [row, {}], schema=schema).scan().to_pylist()
    assert rows == [row | {"m": [("k", {"b": False})]}, dict.fromkeys(row)]


def test_the_past_and_the_changes_since(events, tmp_path):
    first = events.history()[0]["instant"]
    events.upsert([{"id": 1, "t": 2}])
    past = varlake.Table(events.path, as_of=first)
    assert past.scan("t", "id = 1").fetchall() == [(1,)]
    tomorrow = datetime.now(UTC) + timedelta(days=1)
    assert events.scan("t", "id = 1", as_of=tomorrow).fetchall() == [(2,)]
    with pytest.raises(varlake.UsageError, match="past"):
        past.delete("true")
    (change,) = events.changes(since=first)
    assert (change["op"], change["before"]["data"]) == ("u", DOCUMENTS[0])

    cursor = tmp_path / "job.pos"
    with pytest.raises(ZeroDivisionError), events.changes(cursor=cursor) as changes:
        len(changes.to_pylist()) / 0
    changes = events.changes(cursor=cursor)
    repr(changes)
    with pytest.raises(varlake.UsageError, match="read the changes"):
        changes.save_cursor()
    for count in 4, 0:
        with events.changes(cursor=cursor) as changes:
            assert pa.table(changes).num_rows == count


def test_upkeep(events):
    events.upsert([{"id": 1, "t": 2}])
    assert events.compact().rows == 3
    assert events.cluster(["data:t", "id"]).files_written == 1
    assert events.scan("id").fetchall() == [(2,), (3,), (1,)]
    doomed = events.clean(dry_run=True, retain=timedelta(0)).removed
    assert doomed
    assert events.clean(retain="0s").removed == doomed


def test_inspection(events, tmp_path):
    counts = {row["path"]: row["count"] for row in events.paths()}
    assert (counts["data:user.name"], counts["data:tags[]"]) == (2, 2)
    assert events.pin("rare::string") == events.pin() != []
    assert events.pin(unpin=["rare"]) == []
    assert events.verify(write_jsonl(tmp_path / "all.jsonl", DOCUMENTS)).documents == 3
    assert events.verify()
    report = events.verify([write_jsonl(tmp_path / "other.jsonl", [{"id": 1, "t": 5}])])
    assert (bool(report), report.problems[0][0]) == (False, "input")
    for rows in events.scan("data:usr"), varlake.sql("select data:usr from events"):
        with pytest.warns(varlake.VarlakeWarning, match="user"):
            rows.to_arrow()


def test_files_need_no_table(tmp_path):
    (tmp_path / "in.jsonl").write_text('{"a":1}\n{"a":"x"}\n')
    for name in "ab":
        assert varlake.convert(tmp_path / "in.jsonl", tmp_path / f"{name}.parquet").rows == 2
    assert varlake.scan(tmp_path / "*.parquet", "data:a").fetchall() == [(1,), ("x",)] * 2
    stored = pq.read_table(tmp_path / "a.parquet")["data"]
    assert variant.to_python(stored) == [{"a": 1}, {"a": "x"}]


def test_vortex(table):
    varlake.write(table, DOCUMENTS, key="id", base_format="vortex")
    (path,) = table.glob("*.vortex")
    assert varlake.sql(f"select id from '{path}' where data:price > 1").fetchall() == [(2,)]
    file = varlake.VortexFile(path)
    assert len(file) == 3
    assert file.take([-1, 0], ["data"]).fetchall() == [(DOCUMENTS[2],), (DOCUMENTS[0],)]


def test_kernels():
    values = variant.parse_json(['{"a": [1.50, "x"]}', "null", None])
    for column in values, variant.shred(values), pa.chunked_array([values[:1], values[1:]]):
        assert variant.to_json(column).to_pylist() == ['{"a":[1.5,"x"]}', "null", None]
        assert variant.variant_get(column, "$.a[0]", "int").to_pylist() == [1, None, None]
        assert variant.try_variant_get(column, "$.a[1]", "int").null_count == 3
        assert variant.is_variant_null(column).to_pylist() == [False, True, False]
        assert variant.schema_of_variant(column)[1].as_py() == "VOID"
        assert variant.unshred(column, policy="spark").type == values.type
    assert "typed_value" in variant.shred(values).type.names
    with pytest.raises(varlake.DataError) as caught:
        variant.variant_get(values, "$.a[1]", "int")
    assert caught.value.error_class == "INVALID_VARIANT_CAST"
    with pytest.raises(varlake.VarlakeError, match="Variant"):
        variant.to_json(pa.array([1]))


def test_a_summary_stands_for_its_table_in_duckdb(table, duck):
    written = varlake.write(table, pd.Series([{"a": 1}, {"a": 2}]))  # noqa: F841
    assert duck.sql("select sum(data.a::int) from written").fetchall() == [(3,)]


def test_what_is_missing_is_told_from_other_storage_errors(events, tmp_path):
    absent = tmp_path / "absent"
    for fails in (
        lambda: varlake.write(tmp_path / "new", absent),
        lambda: varlake.write(tmp_path / "new", f"{absent}*.jsonl"),
        lambda: varlake.write(absent, [{"id": 1}], op="delete"),
        lambda: varlake.scan(absent),
        lambda: events.changes(cursor=absent / "job.pos"),
    ):
        with pytest.raises(varlake.NotFoundError, match="absent"):
            fails()
    (tmp_path / "no such folder").touch()
    with pytest.raises(varlake.StorageError, match="no such folder") as caught:
        varlake.write(tmp_path / "no such folder/table", [{"id": 1}])
    assert not isinstance(caught.value, FileNotFoundError)


def test_errors_have_types(events, tmp_path):
    with pytest.raises(FileNotFoundError, match="no such table"):
        varlake.Table(tmp_path / "absent")
    with pytest.raises(varlake.NotFoundError, match="no such table"):
        varlake.Table(tmp_path)
    with pytest.raises(varlake.UsageError, match="schema is given as text"):
        events.upsert([], schema=pa.schema([("id", pa.string())]))
    with pytest.raises(varlake.UsageError, match="did you mean 'order_by'"):
        events.upsert([], orderby="t")
    with pytest.raises(varlake.UsageError, match="did you mean 'op'"):
        varlake.write(events, [], mode="overwrite")
    with pytest.raises(varlake.UsageError, match="to delete by key"):
        events.delete([{"id": 1}])
    with pytest.raises(varlake.UsageError, match="not a size"):
        events.compact(memory_limit="much")
    with pytest.raises(varlake.UsageError, match="at least 1 MB"):
        events.compact(memory_limit=512)
    with pytest.raises(varlake.UsageError, match="did you mean 'data'"):
        events.scan("dta")
    with pytest.raises(varlake.DataError, match="INVALID_VARIANT_CAST"):
        events.scan("data:tags::int").to_arrow()
    with pytest.warns(varlake.VarlakeWarning, match="not inserted") as caught:
        varlake.write(events, DOCUMENTS, op="insert")
    assert caught[0].filename == __file__


def test_display(events):
    assert repr(events.scan("id, data:user", "id = 1")).splitlines() == [
        "id     user",
        "int64  variant",
        "-----  ---------------",
        '1      {"name": "ann"}',
        "(1 row)",
    ]
    assert "&quot;price&quot;: 0.1" in events._repr_html_()
    assert "&lt;b&gt;" in events.scan("data:user.name")._repr_html_()


@pytest.mark.parametrize("command", ["write", "scan", "compact", "cluster", "clean", "convert"])
def test_every_flag_is_an_option(command):
    typed = {"write": options.WriteOptions, "scan": options.ScanOptions}.get(command)
    names = {*get_type_hints(typed or options.WriteOptions)}
    names |= {"output", "help", "version", "explain", "op", "select", "where", "by", "dry_run"}
    flags = [line.split() for line in run(command, "--help").stdout.decode().splitlines()]
    flags = {words[0][2:].replace("-", "_") for words in flags if words and words[0][:2] == "--"}
    assert "threads" in flags
    assert flags <= names


def test_real_documents_equal_their_json(shared_json, table):
    varlake.write(table, shared_json / "github_webhooks.jsonl.gz")
    texts = varlake.scan(table, "to_json(data)").fetchall()
    objects = [data for (data,) in varlake.scan(table, "data").fetchall()]
    assert objects == [json.loads(text) for (text,) in texts]
    copy = varlake.write(table.with_name("copy"), objects)
    assert_same(
        [parse(text) for (text,) in copy.scan("to_json(data)").fetchall()],
        [parse(text) for (text,) in texts],
    )


def test_an_unfinished_scan_does_not_hold_up_the_exit(events):
    program = "import sys, varlake; rows = iter(varlake.scan(sys.argv[1])); print(next(rows)['id'])"
    result = subprocess.run(
        [sys.executable, "-c", program, events.path], capture_output=True, timeout=60
    )
    assert (result.returncode, result.stdout, result.stderr) == (0, b"1\n", b"")
