"""The Spark connector: its scan beside Spark's own and Comet's in one Spark, and its writes."""

import os
import re
import shutil
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from pyspark.sql import DataFrame, SparkSession

import varlake.spark
from bench import queries
from bench.life import TIME, exact_totals, newest_totals
from bench.report import Comparison, Row, spread
from bench.systems import Bench, cached, check_agreement, timed
from tools import peers

TOTAL = "The five queries"
WARM_UP_ROUNDS = 2
FILES, TABLE = "on the same files", "on a table of the same events"
EXTENDED = f"{FILES} by the extension"
OWN, OVER_OWN = "Spark's reader", "Comet, over Spark's scan"
# Spark names a pushed path by its number.
PUSHED = "struct<0:"
EXTENSION = "spark.varlake.parquet.enabled"
COMET = "spark.comet.enabled"
PUSH = "spark.sql.variant.pushVariantIntoScan"


def start(bench: Bench, settings: dict[str, str]) -> SparkSession:
    # With the usual 100, systems that take turns would evict each other's generated code.
    cache = {"spark.sql.codegen.cache.maxEntries": "5000"}
    others = peers.connector_settings() | cache | settings
    return peers.start_spark(bench.scratch, bench.threads, "6g", others)


def comet_settings() -> dict[str, str]:
    return {
        "spark.driver.extraClassPath": os.environ["VARLAKE_COMET_JAR"],
        "spark.plugins": "org.apache.spark.CometPlugin",
        "spark.shuffle.manager": "org.apache.spark.sql.comet.execution.shuffle.CometShuffleManager",
        "spark.memory.offHeap.enabled": "true",
        "spark.memory.offHeap.size": "4g",
    }


def with_paths(frame: DataFrame) -> queries.System:
    """The paths are selected first, since Spark pushes only those into its own scan."""
    paths = queries.typed("variant_get(data, '$.{path}', '{type}')")
    frame.selectExpr(*(f"{path} as {name}" for name, path in paths.items())).createTempView("t")
    names = {name: name for name in paths}
    hour = "hour(timestamp_micros({}))"
    return queries.system(lambda text: frame.sparkSession.sql(text).collect(), "t", hour, names)


def scan_of(frame: DataFrame) -> str:
    """The scan of the last query, once with_paths() has been called."""
    query = [*queries.QUERIES.values()][-1].format(table="t", **{n: n for n in queries.PATHS})
    plan = frame.sparkSession.sql(query)._jdf.queryExecution().executedPlan().toString()
    return str(next(line for line in plan.splitlines() if "Scan" in line))


class Readers:
    def __init__(self, bench: Bench) -> None:
        self.spark = start(bench, comet_settings())
        self.repeats = bench.repeats

        def write(folder: Path) -> None:
            session = self.session()
            session.conf.set("parquet.compression.codec.zstd.level", "1")
            texts = session.read.text(str(bench.events))
            texts.selectExpr("parse_json(value) as data").write.parquet(str(folder))

        self.files = str(queries.kept(bench, "variants", "pyspark", write))
        self.systems = {
            FILES: self.by_connector(self.files),
            TABLE: self.by_connector(str(bench.table)),
            EXTENDED: self.on_files(f"FileScan varlake.*{PUSHED}", EXTENSION, PUSH),
            OWN: self.on_files(f"FileScan parquet.*{PUSHED}", PUSH),
            OVER_OWN: self.on_files(f"FileScan parquet.*{PUSHED}", COMET, PUSH),
        }

    def session(self, *switched_on: str) -> SparkSession:
        new = self.spark.newSession()
        new.conf.set("spark.sql.maxMetadataStringLength", "10000")
        for setting in EXTENSION, COMET, PUSH:
            new.conf.set(setting, setting in switched_on)
        return new

    @staticmethod
    def checked(frame: DataFrame, scan: str) -> queries.System:
        system = with_paths(frame)
        if not re.search(scan, scan_of(frame)):
            sys.exit(f"Expected a scan like {scan}, but the plan has {scan_of(frame)}")
        return system

    def by_connector(self, path: str) -> queries.System:
        frame = self.session(PUSH).read.format("varlake").load(path)
        return self.checked(frame, f"VarlakeScan.*{PUSHED}")

    def on_files(self, scan: str, *switched_on: str) -> queries.System:
        return self.checked(self.session(*switched_on).read.parquet(self.files), scan)

    def warm_up(self) -> None:
        """The JVM is still compiling after the one round in which answers are checked."""
        for query in [*queries.QUERIES.values()] * WARM_UP_ROUNDS:
            for ask in self.systems.values():
                ask(query)

    def compare(self) -> Iterator[Row]:
        times = queries.measure(self.systems, self.repeats)
        for source in FILES, TABLE, EXTENDED:
            for rival, target in (OWN, 3), (OVER_OWN, 1):
                ours, theirs = times[source][TOTAL], times[rival][TOTAL]
                name = f"{TOTAL} in Spark, {source}"
                yield Comparison(name, "s", ours, rival, theirs).speedup(at_least=target)

        # Comet takes the scan only if no path is pushed, which is too slow for more than this.
        name, query = next(iter(queries.QUERIES.items()))
        pair = self.systems[FILES], self.on_files(r"Comet\w*Scan", COMET)
        check_agreement(name, varlake=pair[0](query), comet=pair[1](query))
        once = [[timed(ask, query)] for ask in pair]
        name += f" in Spark, {FILES}"
        yield Comparison(name, "s", once[0], "Comet, native scan", once[1]).speedup(at_least=1)


def read(bench: Bench) -> Iterator[Row]:
    readers = Readers(bench)
    readers.warm_up()
    return readers.compare()


def seconds_in_jobs(spark: SparkSession) -> float:
    context = spark.sparkContext._jsc.sc()
    context.listenerBus().waitUntilEmpty()
    jobs = context.statusStore().jobsList(None)
    return 1e-3 * sum(
        int(job.completionTime().get().getTime() - job.submissionTime().get().getTime())
        for job in map(jobs.apply, range(jobs.size()))
    )


def write(bench: Bench) -> Iterator[Row]:
    spark = start(bench, {})
    table = bench.scratch / "by-spark"

    def save(source: Path) -> None:
        writer = spark.read.text(str(source)).write.format("varlake").mode("append")
        writer.options(format="json", key="id", order_by="time_us").save(str(table))

    steps: dict[str, Callable[[], None]] = {
        "Load": lambda: save(bench.events),
        "Upsert 10% of the keys": lambda: save(bench.updates),
        "Compaction": lambda: varlake.spark.compact(spark, table),
    }
    walls: dict[str, list[float]] = {name: [] for name in steps}
    alone: dict[str, list[float]] = {name: [] for name in steps}
    commands = []
    # The first round warms the JVM up.
    for _ in range(1 + bench.repeats):
        shutil.rmtree(table, ignore_errors=True)
        commands.append(bench.load("load").wall)
        cached(bench.updates)
        for name, step in steps.items():
            before = seconds_in_jobs(spark)
            walls[name].append(timed(step))
            alone[name].append(walls[name][-1] - (seconds_in_jobs(spark) - before))
    compacted = varlake.scan(table, TIME, read_optimized=True).to_arrow()[0]
    expected = newest_totals(bench, "id", bench.events, bench.updates)
    check_agreement("the compacted rows", spark=exact_totals(compacted), duckdb=expected)
    for name in steps:
        if name == "Load":
            yield Comparison(
                "Load in Spark", "s", walls[name][1:], "the command", commands[1:]
            ).cost()
        else:
            yield Row(f"{name} in Spark", spread(walls[name][1:], "s"))
        yield Row(f"{name} in Spark, the driver alone", spread(alone[name][1:], "ms"))


def rows_of(job: Callable[[Bench], Iterator[Row]], bench: Bench) -> list[Row]:
    # Beside each of Spark's threads, a scan has one of its own.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: bench.threads])
    return list(job(bench))


def apart(job: Callable[[Bench], Iterator[Row]], bench: Bench) -> Iterator[Row]:
    """A process has one Spark, and the other jobs need theirs without these plugins."""
    fresh = Bench(bench.rows, bench.repeats, bench.threads, bench.empty("connector"))
    fresh.scratch.mkdir()
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as process:
        yield from process.submit(rows_of, job, fresh).result()


def spark_read(bench: Bench) -> Iterator[Row]:
    return apart(read, bench)


def spark_write(bench: Bench) -> Iterator[Row]:
    return apart(write, bench)


JOBS = spark_read, spark_write
