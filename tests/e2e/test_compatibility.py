"""The cells of docs/compatibility.md that no other file pins."""

import pytest
from pyspark.sql.types import StructType, VariantType

import nested
from modelled import Modelled, assert_json_rows, assert_rows
from nested import PLAIN_SCHEMA, plain_row
from readers import read_with_hudi_rs, read_with_java, read_with_spark
from stored import decoded
from support import base_files, parse
from tools.hudi_spark import HudiError

NO_VARIANT_TYPE = "VARIANT type is only supported in Spark 4.0"


def load(path, shredding):
    table = Modelled(path, "--shredding", shredding)
    table.write([nested.row(key, 1) for key in range(60)])
    return table


def update(table):
    table.write([nested.row(key, 2) for key in range(0, 60, 2)])
    return table


@pytest.mark.parametrize("shredding", ["auto", "off"])
def test_spark_3_cannot_open_a_file_with_the_variant_annotation(java_hudi, table, shredding):
    table = load(table, shredding)
    with pytest.raises(HudiError, match=r"NullPointerException.*LogicalType"):
        read_with_spark(java_hudi, table.path, nested.SCHEMA)
    table.rewrite("compact", "--shredding", "unmarked")
    assert_rows(read_with_spark(java_hudi, table.path, nested.SCHEMA), table.rows.values())


def test_spark_3_can_only_read_variants_and_only_with_a_schema(java_hudi, table):
    update(load(table, "unmarked"))
    compact = "op => 'scheduleandexecute', options => 'hoodie.compact.inline.max.delta.commits=1'"
    for statement in (
        f"select * from hudi_table_changes('{table}', 'latest_state', 'earliest')",
        f"call run_compaction(path => '{table}', {compact})",
    ):
        with pytest.raises(HudiError, match=NO_VARIANT_TYPE):
            java_hudi.sql(statement)
    with pytest.raises(HudiError, match=NO_VARIANT_TYPE):
        read_with_spark(java_hudi, table)


def test_java_and_hudi_rs_read_unmarked_variants_and_plain_columns(hudi_jar, tmp_path):
    plain = Modelled(tmp_path / "plain", schema="id bigint, ts bigint, name string")
    plain.write([{"id": key, "ts": 1, "name": "old"} for key in range(9)])
    plain.write([{"id": 3, "ts": 2, "name": "new"}])
    tables = [plain, update(load(tmp_path / "unmarked", "unmarked"))]
    java = read_with_java(hudi_jar, [table.path for table in tables])
    for table in tables:
        assert_rows(java.rows(table.path), table.rows.values())
        assert_rows(read_with_hudi_rs(table.path), table.rows.values())


def compacted(path, shredding):
    table = update(load(path, shredding))
    instant = table.rewrite("compact")
    return table, [str(file) for file in base_files(path) if instant in file.name]


@pytest.mark.parametrize("shredding", ["auto", "off", "unmarked"])
def test_spark_4_reads_compacted_base_files(spark, table, shredding):
    table, files = compacted(table, shredding)
    frame = spark.read.parquet(*files)
    inferred = frame.schema["v"].dataType
    assert isinstance(inferred, StructType if shredding == "unmarked" else VariantType)
    if shredding == "unmarked":
        frame = spark.read.schema(nested.SCHEMA).parquet(*files)
    texts = frame.selectExpr("to_json(struct(id, ts, p, v, s, d, a, m))").collect()
    assert_json_rows([parse(text) for (text,) in texts], table.rows.values())


@pytest.mark.parametrize("shredding", ["auto", "off"])
def test_duckdb_reads_compacted_base_files(duck, table, shredding):
    table, files = compacted(table, shredding)
    query = "select id, v::json, s.inner::json from read_parquet(?)"
    found = duck.execute(query, [files]).fetchall()
    assert_rows(
        [[key, parse(v or "null"), parse(inner or "null")] for key, v, inner in found],
        [[key, row.get("v"), row.get("s", {}).get("inner")] for key, row in table.rows.items()],
    )


def test_duckdb_sees_unmarked_variants_as_structs(duck, table):
    table, files = compacted(table, "unmarked")
    found = duck.execute("select id, v from read_parquet(?)", [files]).fetchall()
    expected = {key: row.get("v") for key, row in table.rows.items()}
    assert all(v is None or v.keys() == {"metadata", "value"} for _, v in found)
    assert {key: decoded(v) for key, v in found} == expected


def test_base_file_readers_read_plain_columns(spark, duck, table):
    table = Modelled(table, schema=PLAIN_SCHEMA)
    table.write([plain_row(key, 1) for key in range(30)])
    files = [str(file) for file in base_files(table.path)]
    rows = [row.asDict(recursive=True) for row in spark.read.parquet(*files).collect()]
    assert_rows(decoded(rows), table.rows.values())
    found = duck.read_parquet(files)
    rows = [dict(zip(found.columns, row, strict=True)) for row in found.fetchall()]
    assert_rows(decoded(rows), table.rows.values())
