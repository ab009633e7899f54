"""The jobs. Each runs its systems in turn, checks their answers and yields rows of the report."""

import gzip
import sys
import zlib
from collections.abc import Iterator
from statistics import median

from bench import life, queries
from bench.forms import forms
from bench.report import Comparison, Row, spread
from bench.systems import SHORT_ROUNDS, Bench, check_agreement, size_of, timed
from bench.vortex_read import vortex
from bench.vortex_write import vortex_write
from tools import datasets

PEAK_MEMORY_TARGET = 600e6
PATHS = [
    ("integer", "time_us", "bigint"),
    ("integer", "commit.record.embed.images[0].size", "bigint"),
    ("few strings", "kind", "string"),
    ("few strings", "commit.collection", "string"),
    ("few strings", "commit.record.langs[0]", "string"),
    ("many strings", "did", "string"),
    ("many strings", "commit.cid", "string"),
    ("many strings", "commit.record.subject.uri", "string"),
]


def load(bench: Bench) -> Iterator[Row]:
    """The whole command, process start included, against rivals that are already running."""
    check_agreement(
        "the documents",
        spark=bench.spark_checksum(bench.spark_folder),
        varlake=bench.spark_checksum(bench.table),
    )
    ours, yardstick, spark = [], [], []
    for _ in range(bench.repeats):
        ours.append(bench.load("load"))
        parts = bench.native("yardstick", 1, bench.events)
        yardstick.append(parts["parse"][0] + parts["write"][0])
        spark.append(bench.spark_load())

    wall, cpu, peak = zip(*ours, strict=True)
    yield Comparison("Load, CPU time", "s", cpu, "yardstick", yardstick).cost(at_most=2)
    yield Comparison("Load, wall time", "s", wall, "warm Spark", spark).speedup(at_least=4)
    met = max(peak) < PEAK_MEMORY_TARGET
    yield Row("Load, peak memory", spread(peak, "MB"), target="under 600 MB", met=met)
    size = [size_of(bench.table)]
    yield Comparison("Size", "MB", size, "Spark", [size_of(bench.spark_folder, "*.parquet")]).cost(
        at_most=1.15
    )


def duckdb(bench: Bench) -> Iterator[Row]:
    """One round, as DuckDB takes over a minute."""
    ours, theirs = bench.load("load").wall, bench.duckdb_load()
    table, folder = bench.scratch / "load", bench.scratch / "duckdb"
    check_agreement(
        "the sum of time_us",
        varlake=sum(bench.column(table, "data:time_us::bigint")),
        duckdb=bench.duckdb(f"select sum(data.time_us::bigint) from '{folder}/*.parquet'")[0][0],
    )
    yield Comparison("Load, wall time", "s", [ours], "DuckDB", [theirs]).speedup()
    yield Comparison("Size", "MB", [size_of(table)], "DuckDB", [size_of(folder)]).cost()


def threads(bench: Bench) -> Iterator[Row]:
    one, two = [], []
    for _ in range(bench.repeats * SHORT_ROUNDS):
        one.append(bench.load("one", threads=1).wall)
        two.append(bench.load("two", threads=2).wall)
    for name in "one", "two":
        ids = bench.column(bench.scratch / name, "data:id::bigint")
        check_agreement("the keys", varlake=(len(ids), sum(ids)), input=key_totals(bench.rows))
    yield Comparison("Load, two threads", "s", two, "one thread", one).speedup(at_least=1.7)


def key_totals(rows: int) -> tuple[int, int]:
    return rows, sum(range(rows))


def extract(bench: Bench) -> Iterator[Row]:
    for kind, path, sql_type in PATHS:
        expression = f"data:{path}::{sql_type}"
        check_extracted_values(bench, expression)
        times = bench.native("extract", bench.repeats * SHORT_ROUNDS, expression)
        measure = f"Extract `{path}` ({kind})"
        yield Comparison(measure, "ms", times["varlake"], "plain", times["arrow"]).cost(at_most=1.5)


def check_extracted_values(bench: Bench, expression: str) -> None:
    values = [value for value in bench.column(bench.table, expression) if value is not None]
    checksum = sum(zlib.crc32(str(value).encode()) for value in values)
    totals = f"count({expression})", f"sum(crc32(string({expression})))"
    expected = bench.spark_read(bench.spark_folder).selectExpr(*totals).collect()[0]
    check_agreement(expression, varlake=(len(values), checksum), spark=tuple(expected))


def documents(bench: Bench) -> Iterator[Row]:
    # Spark rebuilds every document and drops it, which spares it the conversion to Arrow.
    sink = bench.spark_read(bench.spark_folder).write.format("noop").mode("overwrite")
    checksum = bench.spark_checksum(bench.spark_folder)
    sink.save()
    default, as_spark, spark = [], [], []
    for _ in range(bench.repeats):
        times = bench.native("documents", 1)
        check_agreement("the documents", varlake=times["checksum"][0], spark=checksum)
        default += times["parquet"]
        as_spark += times["spark"]
        spark.append(timed(sink.save))
    measure = "Whole documents to Arrow"
    yield Comparison(measure, "s", default, "warm Spark", spark).speedup(at_least=3)
    yield Comparison(f"{measure}, `--policy spark`", "s", as_spark, "warm Spark", spark).speedup()


def policies(bench: Bench) -> Iterator[Row]:
    times = bench.native("policies", bench.repeats * SHORT_ROUNDS)
    for name, options, target in [
        ("checks", "MissingValuePolicy::kSpark", 1.03),
        ("spark", "UnshredOptions::Spark()", None),
    ]:
        measure = f"Unshred, CPU time, `{options}`"
        yield Comparison(measure, "ms", times[name], "default", times["parquet"]).cost(target)


def real(bench: Bench) -> Iterator[Row]:
    """These files are small, so process start is a large part of their time."""
    for data in datasets.REAL_SETS:
        if not data.file.exists():
            print(f"Skipping {data.file}, which is absent", file=sys.stderr)
            continue
        text = gzip.decompress(data.file.read_bytes())
        source = bench.scratch / "real.jsonl"
        source.write_bytes(text)
        rounds = range(bench.repeats * SHORT_ROUNDS)
        times = [bench.write(bench.empty("real"), source, *data.flags).wall for _ in rounds]
        rows = len(bench.column(bench.scratch / "real", "is_variant_null(data)"))
        check_agreement(f"the rows of {data.name}", varlake=rows, published=data.rows)
        measure = f"Load `{data.name}`, {len(text) / 1e6:.1f} MB in {median(times):.2f} s"
        yield Row(measure, spread([len(text) / time for time in times], "MB/s"))


JOBS = {
    job.__name__: job
    for job in (
        load,
        duckdb,
        threads,
        extract,
        documents,
        policies,
        real,
        forms,
        vortex,
        vortex_write,
        *life.JOBS,
        *queries.JOBS,
    )
}
