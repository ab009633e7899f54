"""Spark 4.1 and DuckDB 2.0 read our files, and we read theirs."""

import json

import pyarrow.parquet as pq
import pytest
from pyspark.sql.types import VariantType

import orders
from support import (
    assert_same,
    base_files,
    column,
    parse,
    read_jsonl,
    run,
    scan,
    to_text,
    write_jsonl,
)
from tools.datasets import REAL_SETS

EDGES = [
    *({"k": "x" * length} for length in range(62, 66)),
    *({"k": list(range(size))} for size in range(255, 258)),
    *({"k": {f"m{n}": n for n in range(size)}} for size in range(255, 258)),
    *({"k": 2**bits - 1, "n": -(2**bits)} for bits in (7, 15, 31, 63)),
    {"k": parse("12345678901234567890.123456789"), "n": parse("0.05")},
    {"k": None, "n": {}},
    {"k": [], "n": [None, [{}]]},
    {"id": 1, "name": "u", "city": "c"},
    {},
    [1, "two"],
    "text",
    None,
]
SCHEMA = "id bigint, v variant, s struct<inner: variant>, a array<variant>, m map<string, variant>"
NESTED = [
    {
        "id": n,
        "v": {"k": f"v{n}", "rest": n},
        "s": {"inner": {"k": f"s{n}" if n % 5 else n}},
        "a": [{"k": f"a{n}"}, {"k": "b", "rest": [n]}, n][: n % 4],
        "m": {"x": {"k": f"m{n}"}, "y": {"k": "y", "rest": True}},
    }
    for n in range(100)
]

each_real_set = pytest.mark.parametrize("real", REAL_SETS, ids=lambda real: real.name)
each_shredding = pytest.mark.parametrize("shredding", ["auto", "off", "k string", "k bigint"])


def write(table, source, *flags):
    run("write", table, source, *flags)
    return [str(file) for file in base_files(table)]


def spark_values(frame, expression):
    return [parse(row[0]) for row in frame.selectExpr(f"to_json({expression})").collect()]


def duck_values(duck, files):
    rows = duck.execute("select data::json from read_parquet(?)", [files]).fetchall()
    return [parse(text or "null") for (text,) in rows]


def leaf_paths(file):
    return [leaf.path for leaf in pq.read_metadata(file).schema]


@each_real_set
def test_spark_reads_real_sets(shared_json, spark, table, real):
    frame = spark.read.parquet(*write(table, real.file))
    assert frame.schema["data"].dataType == VariantType()
    assert_same(spark_values(frame, "data"), read_jsonl(real.file))


@each_shredding
def test_spark_reads_edge_values(spark, tmp_path, table, shredding):
    files = write(table, write_jsonl(tmp_path / "in.jsonl", EDGES), "--shredding", shredding)
    assert_same(spark_values(spark.read.parquet(*files), "data"), EDGES)


def test_spark_pushes_paths_into_our_files(spark, table):
    rows = orders.load(table, orders.batches()[:1])
    frame = (
        spark.read.parquet(*map(str, base_files(table)))
        .where("variant_get(data, '$.buyer.vip', 'boolean')")
        .selectExpr("id", "variant_get(data, '$.buyer.name', 'string')", "data:tags[1]::int")
    )
    assert "data:struct<0:" in frame._jdf.queryExecution().executedPlan().toString()
    assert_same(
        map(list, frame.collect()),
        [
            [row["id"], row["buyer"]["name"], row["id"] if len(row["tags"]) == 2 else None]
            for row in rows
            if row["buyer"]["vip"]
        ],
    )


@pytest.mark.parametrize("shredding", ["auto", "k string"])
def test_spark_reads_nested_variants(spark, tmp_path, table, shredding):
    source = write_jsonl(tmp_path / "in.jsonl", NESTED)
    (file,) = write(table, source, "--key", "id", "--schema", SCHEMA, "--shredding", shredding)
    shredded = {path[0] for path in leaf_paths(file) if path.endswith(".k.typed_value")}
    assert shredded == {"v", "s", "a", "m"}

    frame = spark.read.parquet(file).select("id", "v", "s", "a", "m")
    assert frame.schema.simpleString() == (
        "struct<id:bigint,v:variant,s:struct<inner:variant>,a:array<variant>,m:map<string,variant>>"
    )
    assert_same(spark_values(frame, "struct(*)"), NESTED)
    assert_same(scan(table), NESTED)
    where = "variant_get(s.inner, '$.k', 'string') in ('s7', '10')"
    assert sorted(row.id for row in frame.where(where).collect()) == [7, 10]
    assert sorted(column(table, "id", "--where", where)) == [7, 10]


@pytest.mark.parametrize("shredding", ["off", "k00 bigint"])
def test_spark_finds_every_key_in_utf16_order(spark, tmp_path, table, shredding):
    # Spark searches by halves only from 32 fields on.
    keys = [*(f"k{n:02}" for n in range(40)), "Ａ", "😀"]
    source = write_jsonl(tmp_path / "in.jsonl", [{key: n for n, key in enumerate(keys)}])
    files = write(table, source, "--key-order", "utf16", "--shredding", shredding)
    paths = [f"""variant_get(data, '$["{key}"]', 'int') as c{n}""" for n, key in enumerate(keys)]
    assert list(spark.read.parquet(*files).selectExpr(*paths).first()) == list(range(len(keys)))
    assert list(scan(table, ", ".join(paths))[0].values()) == list(range(len(keys)))


@each_real_set
@pytest.mark.parametrize("policy", ["parquet", "spark"])
def test_we_read_what_spark_writes(shared_json, spark, tmp_path, real, policy):
    folder = tmp_path / "out"
    spark.read.text(str(real.file)).selectExpr("parse_json(value) data").write.parquet(str(folder))
    assert any("typed_value" in path for path in leaf_paths(base_files(folder)[0]))
    assert_same(column(folder, "data", "--policy", policy), read_jsonl(real.file))


def test_we_read_nested_variants_from_spark(spark, tmp_path):
    source, folder = write_jsonl(tmp_path / "in.jsonl", NESTED), tmp_path / "out"
    spark.read.schema(SCHEMA).json(str(source)).write.parquet(str(folder))
    assert_same(scan(folder), NESTED)
    assert column(folder, "id", "--where", "s.inner:k::string = 's7'") == [7]


@each_real_set
def test_duckdb_reads_real_sets(shared_json, duck, table, real):
    assert_same(duck_values(duck, write(table, real.file)), read_jsonl(real.file))


@each_shredding
def test_duckdb_reads_edge_values(duck, tmp_path, table, shredding):
    files = write(table, write_jsonl(tmp_path / "in.jsonl", EDGES), "--shredding", shredding)
    assert duck.read_parquet(files).select("typeof(data)").distinct().fetchall() == [("VARIANT",)]
    assert_same(duck_values(duck, files), EDGES)


@each_real_set
def test_we_read_what_duckdb_writes(shared_json, duck, tmp_path, real):
    file = tmp_path / "out.parquet"
    documents = f"select json::variant as data from read_ndjson_objects('{real.file}')"
    duck.execute(f"copy ({documents}) to '{file}'")
    # DuckDB stores every fraction as the nearest double.
    assert_same(column(file, "data"), [json.loads(to_text(row)) for row in read_jsonl(real.file)])
