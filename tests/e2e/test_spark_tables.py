"""Tables that Spark wrote, against the rows that Spark or their SQL gives."""

import json
import zipfile
from collections import Counter
from decimal import Decimal

import pytest

from support import assert_same, parse, run, write_jsonl
from tools.locations import SHARED_DATA

EXPECTED = SHARED_DATA / "hudi" / "expected.json"
TABLES = (
    json.loads(EXPECTED.read_text(), parse_float=Decimal)["tables"] if EXPECTED.exists() else {}
)


def rows(*arguments):
    return [parse(line) for line in run(*arguments).stdout.splitlines()]


def cell(value):
    """expected.json has decimals as strings."""
    return str(value) if isinstance(value, Decimal) else value


def counted(records):
    return Counter(json.dumps(record, default=cell) for record in records)


@pytest.fixture(params=TABLES)
def case(request, tmp_path):
    expected = TABLES[request.param]
    zipfile.ZipFile(EXPECTED.parent / expected["zip"]).extractall(tmp_path)
    return tmp_path / expected["table_dir"], expected


@pytest.mark.usefixtures("shared_json")
def test_the_tables_are_there():
    assert len(TABLES) >= 31


def test_queries(case):
    table, expected = case
    queries = [(["scan"], expected["rows"])]
    if past := expected.get("as_of"):
        queries.append((["scan", "--as-of", past["instant"]], past["rows"]))
    if "read_optimized_rows" in expected:
        queries.append((["scan", "--read-optimized"], expected["read_optimized_rows"]))
    for window in expected.get("incremental", []):
        bounds = ["--since", window["start"], "--until", window["end"]]
        queries.append((["changes", "--latest-state", *bounds], window["rows"]))
    for query, answer in queries:
        found = [[row[name] for name in expected["columns"]] for row in rows(*query, table)]
        assert counted(found) == counted(answer), query


def check_replay(table):
    state = Counter()
    for change in rows("changes", table):
        if change["op"] != "i":
            before = counted([change["before"]])
            assert before <= state, change
            state -= before
        if change["op"] != "d":
            state += counted([change["after"]])
    assert state == counted(rows("scan", table))


def test_replaying_the_changes_gives_the_snapshot(case):
    check_replay(case[0])


class SparkTable:
    """Checks each statement's outcome against Spark's own reading of it."""

    def __init__(self, spark, path, columns, **properties):
        self.spark, self.path, self.name = spark, path, path.parent.name
        self.columns = columns
        self.options = {key: value for key, value in properties.items() if "hoodie" in key}
        listed = ", ".join(f"'{key}' = '{value}'" for key, value in properties.items())
        spark.sql(
            f"create table {self.name} ({columns}) using hudi location '{path}' "
            f"tblproperties (type = 'mor', 'hoodie.metadata.enable' = 'false', {listed})"
        )

    def run(self, statement):
        self.spark.sql(statement.replace("$t", self.name))
        self.check()

    def write(self, operation, documents):
        source = write_jsonl(self.path.parent / "input.jsonl", documents)
        options = {"hoodie.datasource.write.operation": operation, "hoodie.table.name": self.name}
        self.spark.write(self.path, source, self.columns, options | self.options)
        self.check()

    def check(self):
        ours = rows("scan", self.path)
        theirs = self.spark.read(self.path)
        assert_same(ours, [{name: row.get(name) for name in ours[0]} for row in theirs])
        check_replay(self.path)

    def logs(self):
        return b"".join(path.read_bytes() for path in self.path.rglob(".*.log.*[0-9]"))


@pytest.mark.parametrize("mode", ["EVENT_TIME_ORDERING", "COMMIT_TIME_ORDERING"])
def test_partial_updates(java_hudi, table, mode):
    properties = {"primaryKey": "id", "orderingFields": "ts", "hoodie.record.merge.mode": mode}
    spark = SparkTable(java_hudi, table, "id int, ts bigint, a string, b string", **properties)
    spark.run("insert into $t select cast(id as int), 5, 'a0', 'b0' from range(1, 6)")
    for column, updates in [
        ("a", "(1, 6L, 'a1'), (2, 4L, 'a1'), (3, 8L, 'a1'), (4, 6L, null)"),
        ("b", "(1, 7L, 'b2'), (2, 6L, 'b2'), (3, 7L, 'b2')"),
    ]:
        spark.run(
            f"merge into $t t using (select * from values {updates} as v(id, ts, x)) s "
            f"on t.id = s.id when matched then update set t.ts = s.ts, t.{column} = s.x"
        )
    assert b"\0\0\0\7\0\0\0\4true" in spark.logs(), "Spark wrote no partial block"
    spark.run("delete from $t where id = 4")


@pytest.mark.parametrize("key", ["id", "id,name"])
def test_logs_without_meta_fields(java_hudi, table, key):
    properties = {"primaryKey": key, "orderingFields": "ts", "hoodie.populate.meta.fields": "false"}
    spark = SparkTable(java_hudi, table, "id int, name string, ts bigint, n int", **properties)
    spark.run("insert into $t values (1, 'a', 5, 0), (2, 'b', 5, 0), (3, 'c', 5, 0)")
    for operation, documents in [
        ("upsert", [{"id": 1, "name": "a", "ts": 6, "n": 1}, {"id": 2, "name": "b", "ts": 4}]),
        ("delete", [{"id": 3, "name": "c", "ts": 9}]),
    ]:
        spark.write(operation, documents)
    assert spark.logs()


def test_a_nested_ordering_field(java_hudi, table):
    columns = "id int, s struct<x: string, ts: bigint>"
    spark = SparkTable(java_hudi, table, columns, primaryKey="id", orderingFields="s.ts")
    for ts in [(5, 5), (6, 4)]:
        spark.write("upsert", [{"id": i, "s": {"x": str(ts), "ts": ts[i]}} for i in (0, 1)])
    assert spark.logs()
    assert sorted(row["s"]["ts"] for row in rows("scan", table)) == [5, 6]


def test_a_key_that_is_twice_in_one_file(java_hudi, table):
    columns = "id int, ts bigint, v string"
    spark = SparkTable(java_hudi, table, columns, primaryKey="id", orderingFields="ts")
    twins = [{"id": i, "ts": ts, "v": v} for i in range(4) for ts, v in [(1, "x"), (9, "y")]]
    spark.write("insert", twins)
    spark.write("upsert", [{"id": 0, "ts": 10, "v": "both"}, {"id": 1, "ts": 5, "v": "one"}])
    spark.run("delete from $t where id = 2 and v = 'y'")
    assert spark.logs()
    assert len(rows("scan", table)) == 7
