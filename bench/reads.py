"""The jobs that read paths, rows and whole documents."""

import hashlib
import json
import random
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

import varlake
from bench.life import small_documents
from bench.queries import duckdb_variant_file
from bench.report import Comparison, Row, spread
from bench.systems import SHORT_ROUNDS, ZSTD, Bench, cached, check_agreement, timed
from tools import datasets, peers

KEY_PERCENT_TARGET = 1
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


def scanned(bench: Bench, table: Path, select: str | None, where: str | None = None) -> pa.Table:
    return varlake.scan(table, select, where, threads=bench.threads).to_arrow()


def queried(connection: Any, query: str) -> pa.Table:
    return pa.table(connection.sql(query))


def in_turn(rounds: int, *works: Callable[[], object]) -> list[tuple[float, ...]]:
    return list(zip(*([timed(work) for work in works] for _ in range(rounds)), strict=True))


def unshredded(bench: Bench) -> Iterator[Row]:
    """DuckDB has the text both as JSON Lines and in Parquet, and its better time counts."""
    plain, parquet = bench.empty("plain"), bench.scratch / "text.parquet"
    bench.write(plain, bench.events, *datasets.EVENT_KEY, "--shredding", "off")
    lines = f"read_ndjson_objects('{cached(bench.events)}')"
    bench.duckdb(f"copy (from {lines}) to '{parquet}' {ZSTD}")
    with peers.start_duckdb(bench.threads) as duck:
        for table, path, why in [
            (bench.table, "identity.handle", "too rare to shred"),
            (plain, "commit.record.subject.uri", "`--shredding off`"),
        ]:
            works = [
                partial(scanned, bench, table, f"data:{path}::string"),
                partial(queried, duck, f"select json->>'$.{path}' from {lines}"),
                partial(queried, duck, f"select json->>'$.{path}' from '{parquet}'"),
            ]
            answers = (sorted(pc.drop_null(work()[0]).to_pylist()) for work in works)
            check_agreement(path, **{str(n): hash(tuple(it)) for n, it in enumerate(answers)})
            ours, *theirs = in_turn(bench.repeats, *works)
            best = list(map(min, *theirs))
            measure = f"Extract `{path}` ({why})"
            yield Comparison(measure, "ms", ours, "DuckDB, JSON text", best).speedup(at_least=3)


def one_key(bench: Bench) -> Iterator[Row]:
    rows = 10 * bench.rows
    source = small_documents(bench, "keyed", f"from range({rows}) t(i)", 0)
    table, parquet = bench.empty("keyed"), bench.scratch / "keyed.parquet"
    bench.write(table, source, "--key", "uid", "--order-by", "time_us")
    columns = "{uid: text, time_us: int8, kind: text, n: int8}"
    bench.duckdb(f"copy (from read_ndjson('{source}', columns = {columns})) to '{parquet}' {ZSTD}")
    ours, theirs, percents = [], [], []
    with peers.start_duckdb(bench.threads) as duck:
        for number in random.Random(0).choices(range(rows), k=1 + bench.repeats * SHORT_ROUNDS):
            where = f"uid = '{hashlib.md5(str(number).encode()).hexdigest()}'"
            query = f"from '{parquet}' where {where}"
            ours.append(timed(scanned, bench, table, None, where))
            theirs.append(timed(queried, duck, query))
            check_agreement(
                where,
                varlake=bench.column(table, "data:n::bigint", where),
                duckdb=queried(duck, query)["n"].to_pylist(),
                input=[number],
            )
            fetched = bench.native("bytes", 1, table, where)
            percents.append(100 * fetched["read"][0] / fetched["total"][0])
    measure = f"One random key of {rows:,}"
    # The first round warms up.
    yield Comparison(measure, "ms", ours[1:], "DuckDB, plain columns", theirs[1:]).speedup(10)
    met = max(percents) < KEY_PERCENT_TARGET
    yield Row(f"{measure}, bytes read", spread(percents, "%"), target="under 1%", met=met)


def to_json(bench: Bench) -> Iterator[Row]:
    with peers.start_duckdb(bench.threads) as duck:
        file = duckdb_variant_file(bench, duck)
        texts = {}

        def by_varlake() -> None:
            texts["varlake"] = scanned(bench, bench.table, "to_json(data) as text")

        def by_duckdb() -> None:
            texts["duckdb"] = queried(duck, f"select data::json as text from '{file}'")

        def sample(rows: pa.Table) -> tuple[int, list[object]]:
            duck.register("t", rows)
            query = "select text from t where (text->>'id')::int % 101 = 0 order by text->>'id'"
            found = duck.execute(query).fetchall()
            return len(rows), [json.loads(text) for (text,) in found]

        ours, theirs = in_turn(bench.repeats, by_varlake, by_duckdb)
        same = sample(texts["varlake"]) == sample(texts["duckdb"])
    check_agreement("the documents", same=same, wanted=True)
    yield Comparison("Whole documents to JSON", "s", ours, "DuckDB, Variant", theirs).speedup(2)


JOBS = extract, unshredded, one_key, documents, to_json, policies
