"""The five path queries, through SQL, in one process."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeAlias

import varlake
from bench.report import Comparison, Row
from bench.systems import SHORT_ROUNDS, ZSTD, Bench, cached, check_agreement, timed
from tools import peers

Answer: TypeAlias = list[tuple[Any, ...]]
System: TypeAlias = Callable[[str], Answer]

PATHS = {
    "kind": "kind",
    "operation": "commit.operation",
    "collection": "commit.collection",
    "did": "did",
    "time": "time_us",
}
CREATES = "from {table} where {kind} = 'commit' and {operation} = 'create'"
POSTS = CREATES + " and {collection} = 'app.bsky.feed.post'"
QUERIES = {
    "Events by collection": "select {collection} c, count(*) n from {table} "
    "group by 1 order by n desc",
    "Creates and users by collection": "select {collection} c, count(*) n, count(distinct {did}) u "
    + CREATES
    + " group by 1 order by n desc",
    "Posts, reposts and likes by hour": "select {collection} c, {hour} h, count(*) n "
    + CREATES
    + " and {collection} in ('app.bsky.feed.post', 'app.bsky.feed.repost', 'app.bsky.feed.like') "
    "group by 1, 2 order by h, c",
    "The earliest posters": "select {did} u, min({time}) t "
    + POSTS
    + " group by 1 order by t, u limit 3",
    "The longest spans": "select {did} u, max({time}) - min({time}) s "
    + POSTS
    + " group by 1 order by s desc, u limit 3",
}
DUCKDB_HOUR = "hour(make_timestamp({}))"


def typed(spelling: str, text: str = "string", number: str = "bigint") -> dict[str, str]:
    kinds = {name: number if name == "time" else text for name in PATHS}
    return {name: spelling.format(path=PATHS[name], type=kinds[name]) for name in PATHS}


def system(run: Callable[[str], Any], table: str, hour: str, values: dict[str, str]) -> System:
    def ask(query: str) -> Answer:
        text = query.format(table=table, hour=hour.format(values["time"]), **values)
        return [tuple(row) for row in run(text)]

    return ask


def kept(bench: Bench, name: str, package: str, write: Callable[[Path], object]) -> Path:
    """A peer's folder of the events. Writing some takes minutes, so they stay for later runs."""
    folder = bench.events.with_name(
        f"{name}-{bench.rows}-{package}-{version(package)}-{bench.threads}-threads"
    )
    if not folder.exists():
        write(bench.empty(name))
        shutil.move(bench.scratch / name, folder)
    for file in filter(Path.is_file, folder.rglob("*")):
        cached(file)
    return folder


def varlake_sql(bench: Bench) -> System:
    def run(text: str) -> Answer:
        return varlake.sql(text, threads=bench.threads).fetchall()

    return system(run, f"'{bench.table}'", DUCKDB_HOUR, typed("data:{path}::{type}"))


def duckdb_sql(connection: Any, table: str, values: dict[str, str]) -> System:
    return system(
        lambda text: connection.execute(text).fetchall(), f"'{table}'", DUCKDB_HOUR, values
    )


def plain_columns(bench: Bench, connection: Any) -> System:
    """DuckDB reads the JSON and writes the file itself."""

    def write(folder: Path) -> None:
        folder.mkdir()
        values = typed("(json->>'$.{path}')::{type}")
        select = ", ".join(f'{value} as "{name}"' for name, value in values.items())
        rows = f"select {select} from read_ndjson_objects('{bench.events}')"
        target = f"'{folder}/events.parquet' {ZSTD}"
        connection.execute(f"copy ({rows}) to {target}")

    file = kept(bench, "columns", "duckdb", write) / "events.parquet"
    return duckdb_sql(connection, str(file), {name: f'"{name}"' for name in PATHS})


def duckdb_variant_file(bench: Bench, connection: Any) -> Path:
    """DuckDB shreds and writes the file itself. It is given Variants, since it would leave the
    integers of JSON text unshredded, and then read them ten times as slowly."""

    def write(folder: Path) -> None:
        folder.mkdir()
        connection.register("documents", varlake.scan(bench.table, "data"))
        target = f"'{folder}/events.parquet' {ZSTD}"
        connection.execute(f"copy documents to {target}")

    return kept(bench, "variants", "duckdb", write) / "events.parquet"


def duckdb_variant(bench: Bench, connection: Any) -> System:
    file = duckdb_variant_file(bench, connection)
    # With it, a count of distinct values rebuilds whole documents.
    connection.execute("set disabled_optimizers = 'distinct_aggregate_rewrite'")
    return duckdb_sql(connection, str(file), typed("data.{path}::{type}"))


def spark_sql(bench: Bench) -> System:
    def write(folder: Path) -> None:
        shutil.copytree(bench.spark_folder, folder)

    bench.spark.conf.set("spark.sql.variant.pushVariantIntoScan", "true")
    bench.spark_read(kept(bench, "variants", "pyspark", write)).createOrReplaceTempView("events")
    values = typed("variant_get(data, '$.{path}', '{type}')")
    return system(
        lambda text: bench.spark.sql(text).collect(), "events", "hour(timestamp_micros({}))", values
    )


def chdb_insert(bench: Bench, session: Any) -> None:
    """With the types of the paths declared, as ClickHouse is at its best."""
    few = "LowCardinality(Nullable(String))"
    hints = (
        f"kind {few}, commit.operation {few}, commit.collection {few}, did String, time_us Int64"
    )
    # Each of the rare keys would otherwise have files of its own, more than a process may open.
    hints = f"max_dynamic_paths = 0, {hints}"
    session.query(f"set max_threads = {bench.threads}, max_insert_threads = {bench.threads}")
    session.query("create database bench")
    session.query(
        f"create table bench.events (data JSON({hints}) codec(zstd(1))) "
        "engine MergeTree order by () settings old_parts_lifetime = 0"
    )
    session.query(f"insert into bench.events select * from file('{bench.events}', JSONAsObject)")


def chdb_table(bench: Bench, folder: Path) -> None:
    from chdb.session import Session

    with closing(Session(str(folder))) as session:
        chdb_insert(bench, session)
        session.query("optimize table bench.events final")


def chdb_json(bench: Bench, session: Any) -> System:
    session.query(f"set max_threads = {bench.threads}")

    def run(text: str) -> Answer:
        return list(zip(*session.query(text, "ArrowTable").to_pydict().values(), strict=True))

    hour = "toHour(fromUnixTimestamp64Micro({}, 'UTC'))"
    return system(run, "bench.events", hour, typed("data.{path}"))


def measure(systems: dict[str, System], rounds: int) -> dict[str, dict[str, list[float]]]:
    """Seconds by system and query. Checking the answers also warms each system up."""
    for name, query in QUERIES.items():
        answers = {who: sorted(ask(query), key=repr) for who, ask in systems.items()}
        check_agreement(name, **answers)
    times: dict[str, dict[str, list[float]]] = {who: {} for who in systems}
    for _ in range(rounds):
        for name, query in QUERIES.items():
            for who, ask in systems.items():
                times[who].setdefault(name, []).append(timed(ask, query))
    for by_query in times.values():
        by_query["The five queries"] = list(map(sum, zip(*by_query.values(), strict=True)))
    return times


def compare(times: dict[str, dict[str, list[float]]], name: str, rival: str) -> Comparison:
    return Comparison(name, "ms", times["varlake"][name], rival, times[rival][name])


def sql(bench: Bench) -> Iterator[Row]:
    from chdb.session import Session

    folder = kept(bench, "json", "chdb", partial(chdb_table, bench))
    with peers.start_duckdb(bench.threads) as duck, closing(Session(str(folder))) as session:
        systems = {
            "varlake": varlake_sql(bench),
            "DuckDB, plain columns": plain_columns(bench, duck),
            "chDB, JSON": chdb_json(bench, session),
        }
        times = measure(systems, bench.repeats * SHORT_ROUNDS)
    for name in times["varlake"]:
        yield compare(times, name, "DuckDB, plain columns").cost(None if name in QUERIES else 1.1)
        yield compare(times, name, "chDB, JSON").cost(None if name in QUERIES else 1)


def sql_variants(bench: Bench) -> Iterator[Row]:
    """Apart from `sql`, because these rivals take minutes to write their files."""
    with peers.start_duckdb(bench.threads) as duck:
        systems = {
            "varlake": varlake_sql(bench),
            "DuckDB, Variant": duckdb_variant(bench, duck),
            "warm Spark": spark_sql(bench),
        }
        times = measure(systems, bench.repeats)
    for name in QUERIES:
        yield compare(times, name, "DuckDB, Variant").cost(at_most=1)
        yield compare(times, name, "warm Spark").speedup(at_least=10)


def python_load(bench: Bench) -> Iterator[Row]:
    write = partial(
        varlake.write, key="id", order_by="time_us", threads=bench.threads, progress=False
    )
    ours, command = [], []
    for _ in range(bench.repeats):
        ours.append(timed(write, bench.empty("python"), bench.events))
        command.append(bench.load("load").wall)
    check_agreement(
        "the rows", python=varlake.scan(bench.scratch / "python").count(), input=bench.rows
    )
    yield Comparison("Load from Python", "s", ours, "the command", command).cost(at_most=1.05)


JOBS = sql, sql_variants, python_load
