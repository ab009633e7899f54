"""Other implementations of Hudi and Avro read our tables."""

import json

import fastavro
import pytest

import orders
from readers import read_with_hudi_rs, read_with_java
from support import assert_same, base_files, log_files

BY_DAY = ["--partition-by", "day(time)"]
KEY = {"id": 1, "time": "2024-01-01T00:00:00Z"}


@pytest.mark.parametrize("flags", [[], BY_DAY], ids=["flat", "partitioned"])
def test_hudi_rs_reads_an_unshredded_upserted_table(table, flags):
    batches = [*orders.batches(reshape=True), orders.moves()]
    expected = orders.load(table, batches, "--shredding", "off", *flags)
    assert log_files(table)
    assert_same([row["data"] for row in read_with_hudi_rs(table)], expected)


def test_java_hudi_reads_an_unshredded_upserted_partitioned_table(hudi_jar, table):
    batches = [*orders.batches(reshape=True), orders.moves()]
    expected = orders.load(table, batches, "--shredding", "off", *BY_DAY)
    assert log_files(table)
    java = read_with_java(hudi_jar, [table])
    assert {"id LONG", "time TIMESTAMP", "data VARIANT"} <= java.columns
    assert_same([row["data"] for row in java.rows(table)], expected)
    assert all(row["_hoodie_record_key"] == str(row["id"]) for row in java.records(table))


# What these readers do with shredded tables. The docs warn of it, so a change must be noticed.


@pytest.mark.parametrize("batches", [1, 3], ids=["base only", "logs shredded otherwise"])
def test_hudi_rs_fails_on_a_table_shredded_by_inference(table, batches):
    orders.load(table, orders.batches(reshape=True)[:batches])
    with pytest.raises(Exception, match='nulls for non-nullable StructArray field "value"'):
        read_with_hudi_rs(table)


def test_hudi_rs_silently_drops_typed_fields_if_every_row_has_a_residual(table):
    orders.load(table, [[{**KEY, "typed": "lost"}]], "--shredding", "typed string")
    assert [row["data"] for row in read_with_hudi_rs(table)] == [KEY]


def test_java_hudi_silently_drops_what_is_shredded(hudi_jar, table):
    orders.load(table, [[{**KEY, "typed": "lost"}]], "--shredding", "typed string")
    whole = table.with_name("whole")
    orders.load(whole, [[KEY]], "--shredding", "id bigint, time string")
    java = read_with_java(hudi_jar, [table, whole])
    assert [row["data"] for row in java.rows(table)] == [KEY]
    assert [row["data"]["value"] for row in java.records(whole)] == [None]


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
