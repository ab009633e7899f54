"""The jobs that load JSON into a new table."""

import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from itertools import pairwise
from pathlib import Path
from statistics import mean

import varlake
from bench.life import newest_totals
from bench.queries import chdb_insert
from bench.report import Comparison, Row, spread
from bench.systems import SHORT_ROUNDS, Bench, Usage, cached, check_agreement, size_of, timed
from tools import datasets

PEAK_MEMORY_TARGET = 600e6
REAL_BYTES_A_ROW = 200
# DuckDB would take minutes over some sets, so it is stopped at this multiple of our time.
PATIENCE = 10
MEMORY_LIMIT = 10**9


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
    yield Comparison("Load, CPU time", "s", cpu, "yardstick", yardstick).cost(at_most=1.25)
    yield Comparison("Load, wall time", "s", wall, "warm Spark", spark).speedup(at_least=8)
    met = max(peak) < PEAK_MEMORY_TARGET
    yield Row("Load, peak memory", spread(peak, "MB"), target="under 600 MB", met=met)
    size = [size_of(bench.table)]
    yield Comparison("Size", "MB", size, "Spark", [size_of(bench.spark_folder, "*.parquet")]).cost(
        at_most=1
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
    yield Comparison("Load, wall time", "s", [ours], "DuckDB", [theirs]).speedup(at_least=3)
    yield Comparison("Size", "MB", [size_of(table)], "DuckDB", [size_of(folder)]).cost()


def chdb(bench: Bench) -> Iterator[Row]:
    from chdb.session import Session

    ours, theirs = [], []
    for _ in range(bench.repeats):
        ours.append(bench.load("load").wall)
        with closing(Session(str(bench.empty("chdb")))) as session:
            theirs.append(timed(chdb_insert, bench, session))
            total = session.query("select sum(toInt128(data.time_us)) from bench.events", "CSV")
    times = bench.column(bench.scratch / "load", "data:time_us::bigint")
    check_agreement("the sum of time_us", varlake=sum(times), chdb=int(str(total)))
    yield Comparison("Load, wall time", "s", ours, "chDB, JSON", theirs).speedup(at_least=1)


def threads(bench: Bench) -> Iterator[Row]:
    """Two whole loads side by side share nothing, and so show what the machine's cores allow."""
    one, two, pairs = [], [], []
    for _ in range(bench.repeats * SHORT_ROUNDS):
        one.append(bench.load("one", threads=1).wall)
        two.append(bench.load("two", threads=2).wall)
        with ThreadPoolExecutor(2) as pool:
            pair = pool.map(partial(bench.load, threads=1), ["left", "right"])
            pairs.append(mean(usage.wall for usage in pair) / 2)
    for name in "one", "two":
        ids = bench.column(bench.scratch / name, "data:id::bigint")
        check_agreement("the keys", varlake=(len(ids), sum(ids)), input=key_totals(bench.rows))
    yield Comparison("Load, two threads", "s", two, "one thread", one).speedup(at_least=1.7)
    measure = "Two loads at once, one thread each, for each load"
    yield Comparison(measure, "s", pairs, "one thread", one).speedup()


def key_totals(rows: int) -> tuple[int, int]:
    return rows, sum(range(rows))


def real(bench: Bench) -> Iterator[Row]:
    for data in datasets.REAL_SETS:
        if data.file.exists():
            source = datasets.repeated(data, bench.rows * REAL_BYTES_A_ROW)
            yield from load_real_set(bench, f"Load `{data.name}`", source)
        else:
            print(f"Skipping {data.file}, which is absent", file=sys.stderr)


def load_real_set(bench: Bench, measure: str, source: Path) -> Iterator[Row]:
    times, events = [], []
    for _ in range(bench.repeats):
        table = bench.empty("real")
        times.append(bench.write(table, cached(source), "--key", datasets.FRESH_KEY).wall)
        events.append(bench.events.stat().st_size / bench.load("load").wall)
    bench.run("verify", table, "--against", source)
    rates = [source.stat().st_size / time for time in times]
    yield Comparison(f"{measure}, rate", "MB/s", rates, "the events", events).speedup(at_least=0.5)

    limit = PATIENCE * times[-1]
    try:
        theirs = bench.duckdb_load(source, limit)
    except TimeoutError:
        against, ratio = (
            f"DuckDB: stopped after {spread([limit], 's')}",
            f"over {PATIENCE}x as fast",
        )
        yield Row(measure, spread(times[-1:], "s"), against, ratio, "at least 2x", met=True)
        return
    [(rows,)] = bench.duckdb(f"select count(*) from '{bench.scratch}/duckdb/*.parquet'")
    check_agreement(measure, varlake=varlake.scan(table).count(), duckdb=rows)
    yield Comparison(measure, "s", times[-1:], "DuckDB", [theirs]).speedup(at_least=2)


def scale(bench: Bench) -> Iterator[Row]:
    """Each round with ten times the events lies between two with the events alone."""
    small, large = [load_upsert_cluster(bench, 1)], []
    for _ in range(bench.repeats):
        large.append(load_upsert_cluster(bench, 10))
        small.append(load_upsert_cluster(bench, 1))
    for step in large[0]:
        measure = f"{step}, ten times the events"
        walls, _, peaks = zip(*(usage[step] for usage in large), strict=True)
        around = [(one[step].wall + other[step].wall) / 2 for one, other in pairwise(small)]
        yield Comparison(measure, "s", walls, "the events", around).cost(at_most=11)
        met = max(peaks) < MEMORY_LIMIT
        yield Row(f"{measure}, peak memory", spread(peaks, "MB"), target="under 1 GB", met=met)


def load_upsert_cluster(bench: Bench, times: int) -> dict[str, Usage]:
    table, limit = bench.empty("scale"), ("--memory-limit", str(MEMORY_LIMIT))
    events = datasets.renumbered(bench.events, times, step=1)
    updates = datasets.renumbered(bench.updates, times, step=10)
    usage = {
        "Load": bench.write(table, cached(events), *datasets.EVENT_KEY, *limit),
        "Upsert": bench.write(table, cached(updates), *limit),
        "Clustering": bench.run("cluster", table, "--by", "data:commit.rkey::string", *limit),
    }
    totals = "select count(distinct id), sum(data:time_us::bigint) from"
    rows, total = newest_totals(bench, "id", bench.events, bench.updates)
    check_agreement(
        "the rows",
        varlake=varlake.sql(f"{totals} '{table}'").fetchall(),
        duckdb=[(rows * times, total * times)],
    )
    return usage


JOBS = load, duckdb, chdb, threads, real, scale
