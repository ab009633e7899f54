"""Java Hudi and Varlake take turns at writing one table."""

import io
import json
from decimal import Decimal

import fastavro
import pytest
from pyspark.sql.types import VariantVal

import nested
import stored
from lives import archived, timeline
from modelled import BY_P, CDC_MODES, KINDS, Modelled, assert_rows, lines
from nested import PLAIN_SCHEMA, plain_row
from readers import read_with_spark
from support import run, to_text, write_jsonl

TYPES = {"cow": "COPY_ON_WRITE", "mor-parquet": "MERGE_ON_READ", "mor-avro": "MERGE_ON_READ"}
COMPACT = {"hoodie.compact.inline": "true", "hoodie.compact.inline.max.delta.commits": "1"}
CLUSTER = {"hoodie.clustering.inline": "true", "hoodie.clustering.inline.max.commits": "1"}
# Unlike Spark, the Java client does not read hudi-defaults.conf.
CLIENT = {
    "hoodie.embed.timeline.server": "false",
    "hoodie.write.markers.type": "DIRECT",
    "hoodie.metadata.enable": "false",
    # Else it takes a file group with logs for a small file, and rewrites it without them.
    "hoodie.parquet.small.file.limit": "0",
}

each_kind = pytest.mark.parametrize("kind", KINDS)
# Only copy-on-write files differ by mode.
each_logging = pytest.mark.parametrize(
    ("kind", "mode"),
    [*(("cow", mode) for mode in CDC_MODES), ("mor-avro", "data_before_after")],
)


def plain_rows(keys, ts):
    return [plain_row(key, ts) for key in keys]


def variant_rows(keys, ts):
    return [nested.row(key, ts) for key in keys]


def log_format(kind):
    return {"hoodie.logfile.data.block.format": "parquet" if kind == "mor-parquet" else "avro"}


def cdc(mode):
    return {"hoodie.table.cdc.enabled": "true", "hoodie.table.cdc.supplemental.logging.mode": mode}


def spark_table(kind):
    return log_format(kind) | {
        "hoodie.table.name": "table",
        "hoodie.datasource.write.table.type": TYPES[kind],
        "hoodie.datasource.write.recordkey.field": "id",
        "hoodie.datasource.write.partitionpath.field": "p",
        "hoodie.table.ordering.fields": "ts",
    }


def completed(table):
    return {name for name in timeline(table) if name[0] != "." and name.endswith("commit")}


def note_java_write(table, earlier, documents, op="upsert"):
    """Records the write, and any table service that followed it."""
    write, *services = sorted(completed(table.path) - earlier)
    # Java neither heeds tombstones nor leaves any.
    tombstones = {key: table.latest.pop(key) for key in table.latest.keys() - table.rows}
    table.apply(documents, op)
    table.latest = tombstones | {key: row["ts"] for key, row in table.rows.items()}
    table.record(op, write.split("_")[0])
    for service in services:
        table.record("cluster" if "replace" in service else "compact", service.split("_")[0])
    table.check(f"after Java's {op}")
    return len(services)


def spark_write(java_hudi, table, documents, options, op="upsert"):
    earlier = completed(table.path) if table.path.exists() else set()
    source = write_jsonl(table.path.parent / "spark.jsonl", documents)
    options = options | {"hoodie.datasource.write.operation": op}
    java_hudi.write(table.path, source, PLAIN_SCHEMA, options)
    return note_java_write(table, earlier, documents, op)


def encoded(value, schema):
    """A document as the Avro record of a schema, its Variants encoded by Spark's Python code."""
    if isinstance(schema, list):
        return encoded(value, schema[1])
    if isinstance(schema, str):
        return value
    if schema.get("logicalType") == "variant":
        variant = VariantVal.parseJson(to_text(value))
        return {"metadata": variant.metadata, "value": variant.value}
    if schema["type"] == "array":
        return [encoded(element, schema["items"]) for element in value]
    if schema["type"] == "map":
        return {key: encoded(member, schema["values"]) for key, member in value.items()}
    fields = (field for field in schema["fields"] if field["name"] in value)
    return {field["name"]: encoded(value[field["name"]], field["type"]) for field in fields}


@pytest.fixture(scope="module")
def avro_schema(tmp_path_factory):
    table = Modelled(tmp_path_factory.mktemp("schema") / "table")
    table.write(variant_rows([1], 1))
    (commit,) = completed(table.path)
    with (table.path / ".hoodie/timeline" / commit).open("rb") as stream:
        return next(fastavro.reader(stream))["extraMetadata"]["schema"]


@pytest.fixture
def client_write(java_hudi, avro_schema):
    schema = json.loads(avro_schema)

    def record(document):
        datum = io.BytesIO()
        fastavro.schemaless_writer(datum, schema, encoded(document, schema))
        return str(document["id"]), f"p={document['p']}", datum.getvalue()

    def write(table, documents, options):
        earlier = completed(table.path) if table.path.exists() else set()
        records = [record(document) for document in documents]
        java_hudi.upsert_with_java_client(table.path, avro_schema, records, CLIENT | options)
        return note_java_write(table, earlier, documents)

    return write


@each_kind
def test_spark_writes_and_maintains_our_table(java_hudi, table, kind):
    table = Modelled(table, *KINDS[kind], *BY_P, schema=PLAIN_SCHEMA)
    options = log_format(kind) | {"hoodie.datasource.write.table.type": TYPES[kind]}
    options |= {"hoodie.clean.automatic": "false"}
    table.write(plain_rows(range(40), 10))
    table.write(plain_rows(range(0, 40, 2), 20))
    table.delete([5, 6])
    table.rewrite("cluster", "--by", "id")
    table.write(plain_rows(range(0, 40, 4), 22))

    spark_write(java_hudi, table, plain_rows(range(0, 50, 3), 15), options)
    table.write(plain_rows(range(0, 54, 5), 16))
    spark_write(java_hudi, table, plain_rows([1, 48], 99), options, op="delete")
    table.write(plain_rows([2, 48], 100))
    if kind != "cow":
        assert spark_write(java_hudi, table, plain_rows([7], 30), options | COMPACT) == 1
        table.write(plain_rows(range(0, 60, 7), 40))
    assert spark_write(java_hudi, table, plain_rows([8], 50), options | CLUSTER) == 1
    table.write(plain_rows(range(0, 60, 8), 60))

    table.check()
    assert_rows(read_with_spark(java_hudi, table.path), table.rows.values())
    for commit in table.commits:
        assert_rows(table.read("--as-of", commit.instant), commit.rows.values(), commit.name)


def test_spark_cleans_and_archives_after_us(java_hudi, table):
    table = Modelled(table, *KINDS["cow"], schema=PLAIN_SCHEMA)
    for ts in range(1, 7):
        table.write(plain_rows(range(ts, 20, 2), ts), "--retain-commits", 2, "--active-commits", 2)
    ours = archived(table.path)
    assert ours
    for ts in range(7, 10):
        spark_write(java_hudi, table, plain_rows(range(ts, 20), ts), SHORT_HISTORY)
    assert set(archived(table.path)) > set(ours)
    assert_history_is_whole(table)


SHORT_HISTORY = {
    "hoodie.clean.commits.retained": "1",
    "hoodie.keep.min.commits": "2",
    "hoodie.keep.max.commits": "3",
    "hoodie.commits.archival.batch": "1",
}


def assert_history_is_whole(table):
    listed = {entry["instant"] for entry in lines("history", table.path)}
    assert listed >= {commit.instant for commit in table.commits}


@each_kind
def test_the_java_client_upserts_and_compacts_our_variants(java_hudi, client_write, table, kind):
    table = Modelled(table, *KINDS[kind], *BY_P, "--shredding", "unmarked")
    table.write(variant_rows(range(40), 10))
    table.write(variant_rows(range(0, 40, 2), 20))
    client_write(table, variant_rows(range(0, 50, 3), 15), log_format(kind))
    table.write(variant_rows(range(0, 54, 5), 16))
    if kind != "cow":
        assert client_write(table, variant_rows([7], 30), log_format(kind) | COMPACT) == 1
        assert_rows(table.read("--read-optimized"), table.rows.values())
    table.write(variant_rows(range(0, 60, 7), 40))
    table.check()
    assert_rows(read_with_spark(java_hudi, table.path, nested.SCHEMA), table.rows.values())


@each_logging
def test_we_read_variants_and_their_changes_from_the_java_client(
    java_hudi, client_write, table, kind, mode
):
    table = Modelled(table)
    options = cdc(mode.upper()) | log_format(kind)
    options |= {
        "hoodie.table.name": "table",
        "hoodie.table.type": TYPES[kind],
        "hoodie.table.recordkey.fields": "id",
        "hoodie.table.partition.fields": "p",
        "hoodie.table.ordering.fields": "ts",
        "hoodie.datasource.write.hive_style_partitioning": "true",
    }
    client_write(table, variant_rows(range(40), 10), options)
    client_write(table, variant_rows(range(0, 46, 2), 20), options)
    client_write(table, variant_rows(range(0, 46, 3), 30), options)
    table.check_changes(table.changes("--since", "earliest"))

    table.write(variant_rows(range(0, 50, 4), 40))
    table.rewrite("compact")
    assert_rows(read_with_spark(java_hudi, table.path, nested.SCHEMA), table.rows.values())

    instant = table.rewrite("cluster", "--by", "id", "--shredding", "k string")
    for file in stored.written_by(table.path, instant, "base"):
        assert stored.layouts(file.read_bytes()) == {
            place: {"k": "string"} for place in nested.PLACES
        }
    table.check()


@each_logging
def test_we_read_sparks_changes(java_hudi, table, kind, mode):
    table, options = Modelled(table), spark_table(kind) | cdc(mode.upper())
    spark_write(java_hudi, table, plain_rows(range(20), 10), options)
    services = {} if kind == "cow" else COMPACT
    spark_write(java_hudi, table, plain_rows(range(0, 26, 2), 20), options | services)
    spark_write(java_hudi, table, plain_rows([1, 2, 24], 99), options, op="delete")
    table.check_changes(table.changes("--since", "earliest"))


@pytest.mark.parametrize("kind", ["cow", "mor-avro"])
def test_we_read_and_write_what_spark_has_cleaned_and_archived(java_hudi, table, kind):
    table, options = Modelled(table), spark_table(kind) | SHORT_HISTORY
    spark_write(java_hudi, table, plain_rows(range(20), 1), options)
    for ts in range(2, 6):
        services = COMPACT if kind != "cow" and ts < 5 else {}
        spark_write(java_hudi, table, plain_rows(range(0, 20, 3), ts), options | services)
    assert archived(table.path)
    assert any(name.endswith(".clean") for name in timeline(table.path))
    assert_history_is_whole(table)
    recent = table.commits[-1]
    assert_rows(table.read("--as-of", recent.instant), recent.rows.values())
    assert "clean" in run("scan", table.path, "--as-of", table.commits[0].instant, status=1).stderr

    table.write(plain_rows(range(0, 30, 2), 10))
    table.write(plain_rows([1, 2], 99), op="delete")
    assert_rows(read_with_spark(java_hudi, table.path), table.rows.values())
    table.rewrite("compact")
    run("clean", table.path, "--retain-commits", 1)
    spark_write(java_hudi, table, plain_rows(range(0, 30, 5), 20), options)
    assert_rows(read_with_spark(java_hudi, table.path), table.rows.values())


def test_we_write_to_sparks_table_only_without_its_metadata_table(java_hudi, table):
    table, with_metadata = Modelled(table), {"hoodie.metadata.enable": "true"}
    spark_write(java_hudi, table, plain_rows(range(20), 1), spark_table("mor-avro") | with_metadata)
    assert (table.path / ".hoodie/metadata").is_dir()
    source = write_jsonl(table.path.parent / "in.jsonl", plain_rows([1], 2))
    assert "--remove-metadata-table" in run("write", table.path, source, status=1).stderr
    table.check()

    table.write(plain_rows(range(10, 30), 2), "--remove-metadata-table")
    table.check()
    assert_rows(read_with_spark(java_hudi, table.path, options=with_metadata), table.rows.values())


@pytest.mark.parametrize(
    ("key", "partitions"),
    [("id,name", []), ("id,name", BY_P), ("id", ["--partition-by", "p,name"])],
)
def test_spark_finds_our_rows_by_compound_keys_and_odd_partitions(
    java_hudi, table, key, partitions
):
    def rows(ts):
        folders = ["a/b", "ü =%", None]
        return [{"id": n, "ts": ts, "p": p, "name": f"n {n}"} for n, p in enumerate(folders)]

    schema, source = "id bigint, ts bigint, p string, name string", table.parent / "in.jsonl"
    flags = ["--key", key, "--order-by", "ts", "--schema", schema, *partitions]
    run("write", table, write_jsonl(source, rows(1)), *flags)
    java_hudi.write(table, write_jsonl(source, rows(2)), schema, {})
    assert_rows(lines("scan", table), rows(2))
    run("write", table, write_jsonl(source, rows(3)))
    assert_rows(read_with_spark(java_hudi, table), stored.decoded(rows(3)))


@pytest.mark.parametrize("kind", ["cow", "mor-avro"])
def test_spark_carries_every_type_through_a_rewrite(java_hudi, table, kind):
    values = {
        "boolean": True,
        "tinyint": -7,
        "smallint": 300,
        "int": -70_000,
        "float": Decimal("1.5"),
        "double": Decimal("-2.25"),
        "date": "2024-02-29",
        "timestamp": "2024-02-29T12:34:56.789012Z",
        "timestamp_ntz": "2024-02-29T12:34:56.789012",
        **{f"decimal({p},2)": Decimal(f"-{'9' * (p - 2)}.25") for p in (3, 9, 10, 18, 19, 38)},
        "array<decimal(9,2)>": [Decimal("4.5")],
        "map<string, decimal(12,3)>": {"x": Decimal("-0.125")},
        "array<struct<x: array<string>>>": [{"x": ["y"]}],
    }
    schema = "id bigint, " + ", ".join(f"c{n} {type}" for n, type in enumerate(values))
    columns = {f"c{n}": value for n, value in enumerate(values.values())}
    source = write_jsonl(table.parent / "in.jsonl", [{"id": key} | columns for key in range(3)])
    run("write", table, source, "--key", "id", "--schema", schema, *KINDS[kind])
    run("write", table, write_jsonl(source, [{"id": 1} | columns]))
    before = lines("scan", table)
    assert len(lines("scan", table, "--where", "c9 = -9.25 and c10 < -9 and c13 < 0")) == 3

    options = {"hoodie.datasource.write.table.type": TYPES[kind]}
    options |= {} if kind == "cow" else COMPACT
    java_hudi.write(table, write_jsonl(source, [{"id": 2} | columns]), schema, options)
    assert lines("history", table)[-1]["action"] == "commit"
    assert_rows(lines("scan", table), before)
