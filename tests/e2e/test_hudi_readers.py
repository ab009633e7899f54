"""Other implementations of Hudi and Avro read our tables."""

import json
import subprocess
from pathlib import Path

import fastavro
import pyarrow as pa
import pyspark
import pytest
from hudi import HudiTableBuilder

import orders
from support import assert_same, base_files, decode_variant, log_files, run, write_jsonl

BY_DAY = ["--partition-by", "day(time)"]
KEY = {"id": 1, "time": "2024-01-01T00:00:00Z"}


def read_with_hudi_rs(table):
    return pa.Table.from_batches(HudiTableBuilder.from_base_uri(str(table)).build().read())


def read_with_java(jar, table):
    output = table.parent / "java.jsonl"
    # Spark's jars provide the Hadoop, Parquet and Avro that the bundle expects.
    class_path = f"{Path(pyspark.__file__).parent}/jars/*:{jar}"
    program = Path(__file__).with_name("ReadHudiTable.java")
    command = ["java", "-Djol.skipHotspotSAAttach=true", "-cp", class_path, program, table, output]
    result = subprocess.run(command, capture_output=True, text=True, timeout=300)
    rows = [json.loads(line) for line in output.read_bytes().splitlines()]
    return result, rows


def from_java(variant):
    return decode_variant({name: text.encode("latin-1") for name, text in variant.items()})


@pytest.mark.parametrize("flags", [[], BY_DAY], ids=["flat", "partitioned"])
def test_hudi_rs_reads_an_unshredded_upserted_table(table, flags):
    batches = [*orders.batches(reshape=True), orders.moves()]
    expected = orders.load(table, batches, "--shredding", "off", *flags)
    assert log_files(table)
    assert_same(map(decode_variant, read_with_hudi_rs(table)["data"].to_pylist()), expected)


def test_java_hudi_reads_an_unshredded_upserted_partitioned_table(hudi_jar, table):
    batches = [*orders.batches(reshape=True), orders.moves()]
    expected = orders.load(table, batches, "--shredding", "off", *BY_DAY)
    assert log_files(table)
    result, rows = read_with_java(hudi_jar, table)
    assert result.returncode == 0, result.stderr
    assert {"id LONG", "time TIMESTAMP", "data VARIANT"} <= set(result.stdout.splitlines())
    assert_same([from_java(row["data"]) for row in rows], expected)
    assert all(row["_hoodie_record_key"] == str(row["id"]) for row in rows)


# What these readers do with shredded tables. The docs warn of it, so a change must be noticed.


@pytest.mark.parametrize("batches", [1, 3], ids=["base only", "logs shredded otherwise"])
def test_hudi_rs_fails_on_a_table_shredded_by_inference(table, batches):
    orders.load(table, orders.batches(reshape=True)[:batches])
    with pytest.raises(Exception, match='nulls for non-nullable StructArray field "value"'):
        read_with_hudi_rs(table)


def test_hudi_rs_silently_drops_typed_fields_if_every_row_has_a_residual(table):
    orders.load(table, [[{**KEY, "typed": "lost"}]], "--shredding", "typed string")
    assert [decode_variant(it) for it in read_with_hudi_rs(table)["data"].to_pylist()] == [KEY]


def test_java_hudi_silently_drops_what_is_shredded(hudi_jar, table):
    orders.load(table, [[{**KEY, "typed": "lost"}]], "--shredding", "typed string")
    source = write_jsonl(table.parent / "whole.jsonl", [{**KEY, "id": 2}])
    run("write", table, source, "--shredding", "id bigint, time string")
    result, rows = read_with_java(hudi_jar, table)
    assert result.returncode == 0, result.stderr
    data = {row["id"]: row["data"] for row in rows}
    assert from_java(data[1]) == KEY
    assert data[2]["value"] is None


def test_fastavro_reads_the_timeline(table):
    batches = orders.batches()
    orders.load(table, batches, *BY_DAY)
    commits = []
    for file in sorted((table / ".hoodie/timeline").glob("*_*.deltacommit")):
        with file.open("rb") as stream:
            commits += fastavro.reader(stream)
    assert [commit["operationType"] for commit in commits] == ["UPSERT"] * len(batches)

    stats = [
        [stat for partition in commit["partitionToWriteStats"].values() for stat in partition]
        for commit in commits
    ]
    assert [sum(stat["numInserts"] for stat in each) for each in stats] == [300, 30, 0]
    assert [sum(stat["numUpdateWrites"] for stat in each) for each in stats] == [0, 150, 15]
    sizes = {table / stat["path"]: stat["fileSizeInBytes"] for each in stats for stat in each}
    assert sizes == {file: file.stat().st_size for file in base_files(table) + log_files(table)}

    schema = json.loads(commits[-1]["extraMetadata"]["schema"])
    fastavro.parse_schema(schema)
    (data,) = (field for field in schema["fields"] if field["name"] == "data")
    assert data["type"][1]["logicalType"] == "variant"
