"""Spark writes and compacts tables through the connector as the command does."""

import fcntl
from concurrent.futures import ThreadPoolExecutor

import pytest
from pyspark.sql.functions import expr

import modelled
import varlake.spark
from connector import THOROUGH, documents, load, session
from modelled import BY_P, Modelled, assert_rows, lines
from nested import SCHEMA, row
from s3_server import SECRET
from standalone import wait_for
from support import base_files, column, log_files, run, snapshot, write_jsonl

KINDS = {
    "cow": {"type": "cow", "cdc": "data_before_after"},
    "mor-parquet": {},
    "mor-avro": {"log_format": "avro", "cdc": "op_key_only"},
    "mor-vortex": {"base_format": "vortex"},
}
KEYED = {"key": "id", "order_by": "ts"}
KEYS = range(150)


def rows(keys, ts):
    return [row(key, ts) for key in keys]


def save(frame, table, mode="append", **options):
    frame.write.format("varlake").mode(mode).options(**options).save(str(table))


def texts(spark, tmp_path, documents):
    """In three partitions that keep their order. Files spare the tests Spark's Python workers."""
    file = write_jsonl(tmp_path / "documents.jsonl", documents)
    cut = {"spark.sql.files.maxPartitionBytes": file.stat().st_size // 3 + 1}
    return session(spark, cut | {"spark.sql.files.openCostInBytes": 0}).read.text(str(file))


def last_instant(table):
    return max(entry["instant"] for entry in lines("history", table))


@pytest.mark.parametrize("kind", KINDS if THOROUGH else ["cow", "mor-parquet"])
def test_upserts_deletes_and_compaction(spark, table, tmp_path, kind):
    model = Modelled(table)

    def write(documents, op="upsert", **options):
        save(texts(spark, tmp_path, documents), table, format="json", op=op, **options)
        model.apply(documents, op)
        model.record(op, last_instant(table))
        model.check(op)

    creation = {"schema": SCHEMA, "partition_by": "p", "file_size": 8192, **KEYED, **KINDS[kind]}
    # Versions of a key meet across partitions of the input, and of two that tie the later wins.
    ties = [row(key, 2) | {"v": "later"} for key in KEYS[:100:10]]
    write(rows(KEYS[:100:5], 2) + rows(KEYS[:100], 1) + ties, **creation)
    assert len(base_files(table)) > 3 or kind == "mor-vortex"
    write(rows(KEYS[::2], 3) + [row(key, 4, p="moved") for key in KEYS[::7]], shredding="k string")
    write([{"id": key} for key in KEYS[::11]], op="delete")
    write(rows(KEYS[::3], 2))  # Too old for most rows, and for the tombstones.
    assert any(file.suffix != ".cdc" for file in log_files(table)) == (kind != "cow")

    varlake.spark.compact(spark, table, shredding="n bigint")
    model.record("compact", last_instant(table))
    assert_rows(model.read("--read-optimized"), model.rows.values())
    model.check_changes(model.changes("--since", "earliest"))
    run("verify", table)
    assert not (table / ".hoodie/.aux/varlake/attempts").exists()


def test_typed_rows_keep_nested_variants_and_modes_are_sparks(spark, table, tmp_path):
    source = Modelled(tmp_path / "source", *modelled.KINDS["cow"], *BY_P)
    source.write(rows(KEYS, 1))
    frame = load(session(spark), source.path)
    frame.write.format("varlake").options(**KEYED).partitionBy("p").save(str(table))
    copy = load(session(spark), table)
    assert copy.schema == frame.schema
    assert_rows(documents(copy), source.rows.values())
    assert len({file.parent for file in base_files(table)}) == 3

    before = snapshot(table)
    with pytest.raises(Exception, match="is a table already"):
        save(frame, table, mode="error")
    save(frame.selectExpr("id + 1000 as id", "ts"), table, mode="ignore")
    save(frame.limit(0), table)
    with pytest.raises(Exception, match="cannot overwrite single partitions"):
        save(frame, table, mode="overwrite", partitionOverwriteMode="dynamic")
    dynamic = session(spark, {"spark.sql.sources.partitionOverwriteMode": "DYNAMIC"})
    with pytest.raises(Exception, match="cannot overwrite single partitions"):
        save(load(dynamic, source.path), table, mode="overwrite")
    assert snapshot(table) == before
    save(copy.where("id < 5"), table, mode="overwrite")
    assert_rows(modelled.read(table), rows(range(5), 1))


def test_a_lone_variant_holds_documents_and_tasks_make_distinct_keys(spark, table):
    frame = spark.range(0, 3000, 1, 4).selectExpr("to_variant_object(named_struct('n', id)) as v")
    for _ in range(2):
        save(frame, table, file_size=4096)
    assert len(base_files(table)) > 4
    assert sorted(column(table, "data:n::int")) == sorted(2 * list(range(3000)))
    assert len(set(column(table, "_hoodie_record_key"))) == 6000


def test_an_array_that_is_alone_in_its_partition_is_one_document(spark, table):
    save(spark.range(0, 2, 1, 2).selectExpr("""'[{"a":1},{"a":2}]'"""), table, format="json")
    assert column(table, "data") == 2 * [[{"a": 1}, {"a": 2}]]


def test_a_write_starts_again_if_lost_rows_come_back_in_another_order(spark, table):
    save(spark.range(1).selectExpr("id", "0 as ts"), table, **KEYED)
    frame = spark.range(0, 300, 1, 3).selectExpr("id % 200 as id", "id as ts")
    frame = frame.withColumn("r", expr("reflect('java.lang.Math', 'random')"))
    frame = frame.sortWithinPartitions("r").drop("r")
    context, jobs = spark.sparkContext, spark.sparkContext.statusTracker()

    def write():
        context.setJobGroup("losing", "")
        save(frame, table)

    def states():
        return [jobs.getJobInfo(job).status for job in sorted(jobs.getJobIdsForGroup("losing"))]

    with (
        ThreadPoolExecutor(1) as thread,
        (table / ".hoodie/.aux/varlake/writer.lock").open() as lock,
    ):
        # The driver waits for this once it has measured and fetched the reports.
        fcntl.flock(lock, fcntl.LOCK_EX)
        writing = thread.submit(write)
        wait_for(lambda: states() == 2 * ["SUCCEEDED"] or writing.done(), "the reports")
        staged = max(context._jsc.getPersistentRDDs())
        context._jsc.sc().env().blockManager().master().removeRdd(staged, True)
        fcntl.flock(lock, fcntl.LOCK_UN)
        writing.result()
    assert states().count("FAILED") == 1
    newest = {row % 200: row for row in range(300)}
    assert sorted(load(session(spark), table).collect()) == sorted(newest.items())
    assert len(lines("history", table)) == 2


def test_a_compaction_that_is_due_runs_on_the_executors(spark, table):
    def write(ts):
        frame = spark.range(0, 50, 1, 2).selectExpr("id", f"{ts} as ts")
        save(frame, table, compact_logs=2, **KEYED)

    write(1)
    write(2)
    context = spark.sparkContext
    context.setJobGroup("compacting", "")
    write(3)
    context.setLocalProperty("spark.jobGroup.id", None)
    # Staging, writing, compacting.
    assert len(context.statusTracker().getJobIdsForGroup("compacting")) == 3
    assert column(table, "ts", "--read-optimized") == [3] * 50


def test_s3_with_storage_options(spark, bucket):
    """The JVM is older than the bucket, so its environment leads nowhere."""
    url = bucket.url("table")
    storage = {f"storage_options.{name}": value for name, value in bucket.options.items()}
    for ts, mode in (1, "error"), (2, "append"):
        frame = spark.range(0, 40, ts, 2).selectExpr("id", f"{ts} as ts")
        save(frame, url, mode, **KEYED, **storage)
    expected = {key: 2 - key % 2 for key in range(40)}
    frame = load(session(spark), url, **storage)
    assert dict(frame.collect()) == expected
    assert SECRET not in frame._jdf.queryExecution().toString()
    spark.sparkContext._jsc.sc().listenerBus().waitUntilEmpty()
    executions = spark._jsparkSession.sharedState().statusStore().executionsList()
    last = [executions.apply(executions.size() - n).physicalPlanDescription() for n in (1, 2, 3)]
    assert "storage_options.aws_secret_access_key" in "".join(last)
    assert SECRET not in "".join(last)
    assert load(session(spark), url, since="earliest", **storage).count() == 60
    varlake.spark.compact(spark, url, storage_options=bucket.options)
    assert dict(load(session(spark), url, read_optimized=True, **storage).collect()) == expected


def test_a_failed_job_leaves_the_table_as_it_was(spark, table, tmp_path):
    def write(documents):
        save(texts(spark, tmp_path, documents), table, format="json", **KEYED)

    good = [{"id": key, "ts": 1} for key in range(9)]
    with pytest.raises(Exception, match=r"partition 2: line \d.*\$.id"):
        write([*good, {"ts": 1}])
    assert not table.exists()
    write(good)
    before = snapshot(table)
    # Only the driver sees that the partitions disagree.
    with pytest.raises(Exception, match=r"partition 2: line \d.*\$.ts"):
        write([*good, {"id": 1, "ts": True}])
    with pytest.raises(Exception, match="USER_RAISED_EXCEPTION"):
        save(spark.range(0, 9, 1, 3).selectExpr("id", "if(id = 8, raise_error('no'), 2) ts"), table)
    assert snapshot(table) == before

    attempts = table / ".hoodie/.aux/varlake/attempts"
    attempts.write_text("in the executors' way")
    with pytest.raises(Exception, match=r"Job aborted.*attempts"):
        write([document | {"ts": 2} for document in good])
    assert column(table, "ts") == [1] * 9
    assert len(lines("history", table)) == 1


def test_a_first_write_that_failed_does_not_count_as_a_table(spark, table):
    attempts = table / ".hoodie/.aux/varlake/attempts"
    attempts.parent.mkdir(parents=True)
    attempts.write_text("in the executors' way")
    with pytest.raises(Exception, match=r"Job aborted.*attempts"):
        save(spark.range(3), table, mode="ignore")
    assert (table / ".hoodie/hoodie.properties").exists()
    attempts.unlink(missing_ok=True)
    save(spark.range(3), table, mode="ignore")
    assert sorted(column(table, "id")) == [0, 1, 2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"orderby": "id"}, "did you mean 'order_by'"),
        ({"rejects": "bad.jsonl"}, "no resume, commit_every or rejects"),
        ({"format": "debezium"}, "must be read in order"),
        ({"format": "json"}, "needs one string column"),
    ],
)
def test_bad_options_are_named(spark, table, options, message):
    with pytest.raises(Exception, match=message):
        save(spark.range(1), table, **options)
    assert not table.exists()
