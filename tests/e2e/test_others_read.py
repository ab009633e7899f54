"""Java Hudi and hudi-rs read our tables after each kind of operation."""

import json
import shutil
from decimal import Decimal
from functools import cache

import pytest
from hudi import HudiReadOptions

import nested
from lives import STAGES, live
from modelled import BY_P, CDC_MODES, KINDS, Modelled, assert_json_rows, assert_rows, read
from readers import read_with_hudi_rs, read_with_java, read_with_spark
from stored import decoded
from support import run, write_jsonl

CANNOT_WIDEN = "has type Int32 but the table schema expects Int64"

each_kind = pytest.mark.parametrize("kind", KINDS)
each_stage = pytest.mark.parametrize("name", STAGES)


@pytest.fixture(scope="module")
def stages(tmp_path_factory):
    return cache(lambda kind, shredding: live(tmp_path_factory.mktemp(kind), kind, shredding))


@pytest.fixture(scope="module")
def java(hudi_jar, stages):
    paths = [stage.path for kind in KINDS for stage in stages(kind, "off").values()]
    return read_with_java(hudi_jar, paths)


@each_stage
@each_kind
def test_java_reads_unshredded_variants(java, stages, kind, name):
    stage = stages(kind, "off")[name]
    assert_rows(java.rows(stage.path), stage.rows)


@each_stage
@each_kind
def test_spark_reads_unmarked_variants(java_hudi, stages, kind, name):
    stage = stages(kind, "unmarked")[name]
    assert_rows(read_with_spark(java_hudi, stage.path, stage.schema), stage.rows)


@each_stage
@pytest.mark.parametrize("kind", ["cow", "mor-parquet"])
def test_spark_reads_plain_columns(java_hudi, stages, kind, name):
    stage = stages(kind, None)[name]
    assert_rows(read_with_spark(java_hudi, stage.path), stage.rows)


@each_stage
@each_kind
def test_hudi_rs_reads_unshredded_variants(stages, table, kind, name):
    stage = stages(kind, "off")[name]
    if name == "widen" and kind != "cow":
        with pytest.raises(Exception, match=CANNOT_WIDEN):
            read_with_hudi_rs(stage.path)
        run("cluster", shutil.copytree(stage.path, table), "--by", "id")
    assert_rows(read_with_hudi_rs(table if table.exists() else stage.path), stage.rows)


def test_hudi_rs_fails_on_widening_in_sparks_own_table_too(java_hudi, table):
    options = {
        "hoodie.table.name": "table",
        "hoodie.datasource.write.table.type": "MERGE_ON_READ",
        "hoodie.datasource.write.recordkey.field": "id",
    }
    for width, keys in [("int", [1, 2]), ("int", [1]), ("bigint, added string", [2])]:
        source = write_jsonl(table.parent / "in.jsonl", [{"id": key, "count": 1} for key in keys])
        java_hudi.write(table, source, f"id bigint, count {width}", options)
    assert_rows(read(table), [{"id": 1, "count": 1}, {"id": 2, "count": 1}])
    with pytest.raises(Exception, match=CANNOT_WIDEN):
        read_with_hudi_rs(table)


def rows(keys, ts, p=None):
    """Without the decimal, which Hudi's change images print as {"zero": false}."""
    made = (nested.plain_row(key, ts, p) for key in keys)
    return [{name: value for name, value in row.items() if name != "price"} for row in made]


def changing_table(path, *flags):
    table = Modelled(path, *BY_P, *flags, schema=nested.PLAIN_SCHEMA)
    table.write([row for row in rows(range(30), 10) if row["p"] != "z"] + rows([2], 10))
    table.write(rows(range(0, 36, 3), 20) + rows([1], 5) + rows([4], 20, p="x"))
    table.write(rows(range(0, 36, 6), 30))
    table.delete([2, 3, 7])
    table.write([{"id": 999, "ts": 1}], op="delete")
    table.rewrite("compact")
    table.write(rows([9, 10], 40))
    table.rewrite("cluster", "--by", "id")
    table.write(rows([12], 50))
    return table


def table_changes(java_hudi, table, form, start="earliest"):
    return java_hudi.sql(f"select * from hudi_table_changes('{table}', '{form}', '{start}')")


def as_our_changes(changes):
    """Spark promises no order within a commit, so a key's removal is put before its arrival."""

    def image(text):
        return decoded(json.loads(text or "null", parse_float=Decimal))

    return [
        {"op": row["op"], "instant": row["ts_ms"]}
        | {name: image(row[name]) for name in ("before", "after")}
        for row in sorted(changes, key=lambda row: (row["ts_ms"], row["op"]))
    ]


@each_kind
@pytest.mark.parametrize("mode", CDC_MODES)
def test_spark_reads_our_changes(java_hudi, table, kind, mode):
    table = changing_table(table, *KINDS[kind], "--cdc", mode)
    table.write(rows([12, 13, 99], 1), op="overwrite")
    table.check_changes(as_our_changes(table_changes(java_hudi, table.path, "cdc")))


@each_kind
def test_spark_reads_the_past_and_the_latest_state(java_hudi, table, kind):
    table = changing_table(table, *KINDS[kind])
    past = table.commits[2]
    as_of = {"as.of.instant": past.instant}
    assert_rows(read_with_spark(java_hudi, table.path, options=as_of), past.rows.values())

    (completed,) = (table.path / ".hoodie/timeline").glob(f"{past.instant}_*")
    start = completed.stem.split("_")[1]
    changed = [row for row in table.rows.values() if row["ts"] > 30]
    assert_rows(decoded(table_changes(java_hudi, table.path, "latest_state", start)), changed)
    assert_json_rows(table.changes("--since", start, "--latest-state"), changed)

    optimized = {"hoodie.datasource.query.type": "read_optimized"}
    expected = table.commits[-1 if kind == "cow" else -2].rows.values()
    assert_rows(read_with_spark(java_hudi, table.path, options=optimized), expected)


@each_kind
def test_hudi_rs_reads_the_past(table, kind):
    table = changing_table(table, *KINDS[kind])
    for commit in table.commits:
        options = HudiReadOptions().with_as_of_timestamp(commit.instant)
        assert_rows(read_with_hudi_rs(table.path, options), commit.rows.values(), commit.name)


@each_kind
def test_hudi_rs_reads_a_table_with_change_files(table, kind):
    table = changing_table(table, *KINDS[kind], "--cdc", "data_before_after")
    assert kind != "cow" or list(table.path.rglob("*.cdc"))
    assert_rows(read_with_hudi_rs(table.path), table.rows.values())


@pytest.mark.parametrize("order_by", [None, "long", "text", "time", "real", "long,text"])
def test_both_honour_updates_and_deletes_under_each_ordering(java_hudi, table, order_by):
    def write(versions, *flags):
        documents = [
            {
                "id": key,
                "long": n,
                "text": f"t{n}",
                "time": f"2024-01-0{n}T00:00:00Z",
                "real": n / 2,
            }
            for key, n in versions.items()
        ]
        run("write", table, write_jsonl(table.parent / "in.jsonl", documents), *flags)

    schema = "id bigint, long bigint, text string, time timestamp, real double"
    ordering = ["--order-by", order_by] if order_by else []
    write(dict.fromkeys(range(6), 5), "--key", "id", "--schema", schema, *ordering)
    write({0: 4, 1: 6})
    write({2: 4, 3: 5, 4: 6}, "--op", "delete")
    expected = {0: 5, 1: 6, 2: 5, 5: 5} if order_by else {0: 4, 1: 6, 5: 5}
    readings = [read(table), read_with_spark(java_hudi, table)]
    if order_by == "long,text":
        with pytest.raises(Exception, match=r"Multiple ordering fields .* not yet supported"):
            read_with_hudi_rs(table)
    else:
        readings.append(read_with_hudi_rs(table))
    for reading in readings:
        assert sorted((row["id"], row["long"]) for row in reading) == list(expected.items())
