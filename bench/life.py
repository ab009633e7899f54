"""The jobs on a table that lives on: upserts, reads with logs pending, and upkeep."""

import random
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from deltalake import DeltaTable, WriterProperties, write_deltalake
from hudi import HudiTableBuilder

from bench.report import Comparison, Row, spread
from bench.systems import SHORT_ROUNDS, Bench, cached, check_agreement, size_of, timed
from tools import datasets, peers
from tools.hudi_spark import HudiSpark

TIME = "data:time_us::bigint"
RANDOM_KEYS_MEMORY_TARGET = 300e6
RANGES = 60
RANGE_PERCENT_TARGET = 2
QUERIES = [
    ("data:commit.collection::string", ""),
    (TIME, ""),
    ("data:did::string", "data:commit.collection::string = 'app.bsky.feed.post'"),
]
# Spark 3.5 has no Variants. Declaring an object as a string keeps its text.
SPARK_COLUMNS = "id bigint, time_us bigint, did string, kind string, commit string, identity string"
HUDI_OPTIONS = {
    "hoodie.table.name": "events",
    "hoodie.datasource.write.table.type": "MERGE_ON_READ",
    "hoodie.datasource.write.recordkey.field": "id",
    "hoodie.table.ordering.fields": "time_us",
    "hoodie.parquet.compression.codec": "zstd",
    "parquet.compression.codec.zstd.level": "1",
}


def totals(bench: Bench, table: Path) -> tuple[int, int]:
    times = bench.column(table, TIME)
    return len(times), sum(times)


def newest_totals(bench: Bench, key: str, *files: Path) -> tuple[int, int]:
    """What `totals` must give for a table that these files were written to."""
    rows = f"read_ndjson({[str(file) for file in files]}, columns = {{{key}: text, time_us: int8}})"
    newest = f"select max(time_us) as newest from {rows} group by {key}"
    count, total = bench.duckdb(f"select count(*), sum(newest) from ({newest})")[0]
    return count, total


def exact_totals(times: pa.ChunkedArray) -> tuple[int, int]:
    return len(times), int(pc.sum(times.cast(pa.decimal128(38))).as_py())


def updated_copy(bench: Bench, table: Path, name: str) -> Path:
    copy = bench.copy(table, name)
    bench.write(copy, bench.updates)
    check_agreement("whether logs are pending", varlake=any(copy.glob(".*.log.*")), wanted=True)
    return copy


def delta_write(bench: Bench, table: Path, source: Path) -> None:
    """Loads or merges documents as text, beside their key and ordering value."""
    columns = "(json->>'id')::int8 as id, (json->>'time_us')::int8 as time_us, json::text as data"
    with peers.start_duckdb(bench.threads) as connection:
        rows = pa.table(connection.sql(f"select {columns} from read_ndjson_objects('{source}')"))
    properties = WriterProperties(compression="ZSTD", compression_level=1)
    if not table.exists():
        write_deltalake(table, rows, writer_properties=properties)
        return
    merge = DeltaTable(table).merge(
        rows, "s.id = t.id", "s", "t", writer_properties=properties, streamed_exec=False
    )
    merge.when_matched_update_all("s.time_us >= t.time_us").when_not_matched_insert_all().execute()


def upsert(bench: Bench) -> Iterator[Row]:
    """From JSON Lines to the commit, inside a process that has done the same before."""
    expected = newest_totals(bench, "id", bench.events, bench.updates)
    delta_base, hudi_base = bench.empty("delta-base"), bench.empty("hudi-base")
    delta_write(bench, delta_base, bench.events)
    with closing(HudiSpark(bench.scratch, bench.threads, memory="6g")) as spark:

        def hudi_write(table: Path, source: Path, operation: str) -> None:
            options = HUDI_OPTIONS | {"hoodie.datasource.write.operation": operation}
            spark.write(table, source, SPARK_COLUMNS, options)

        hudi_write(hudi_base, bench.events, "bulk_insert")
        hudi_write(bench.copy(hudi_base, "hudi-warm-up"), bench.updates, "upsert")
        delta_write(bench, bench.copy(delta_base, "delta"), bench.updates)
        ours, loads, delta, hudi = [], [], [], []
        for number in range(bench.repeats):
            table, delta_table = bench.copy(bench.table, "upsert"), bench.copy(delta_base, "delta")
            # Spark remembers what it has seen at a path.
            hudi_table = bench.copy(hudi_base, f"hudi-{number}")
            warm_up = bench.copy(bench.table, "warm-up"), cached(bench.updates)
            ours += bench.native("write", 1, *warm_up, table, bench.updates)[table.name]
            loads.append(bench.load("load").wall)
            delta.append(timed(delta_write, bench, delta_table, bench.updates))
            hudi.append(timed(hudi_write, hudi_table, bench.updates, "upsert"))
        spark.sql(f"create temporary view merged using hudi options (path '{hudi_table}')")
        (merged,) = spark.sql("select count(*) n, sum(cast(time_us as decimal(38))) t from merged")
    check_agreement(
        "the upserted rows",
        duckdb=expected,
        varlake=totals(bench, table),
        delta=exact_totals(DeltaTable(delta_table).to_pyarrow_table(columns=["time_us"])[0]),
        hudi=(merged["n"], merged["t"]),
    )
    measure = "Upsert 10% of the keys"
    yield Comparison(measure, "s", ours, "load", loads).cost(at_most=0.2)
    yield Comparison(measure, "s", ours, "delta-rs MERGE", delta).speedup(at_least=20)
    yield Comparison(measure, "s", ours, "warm Spark with Hudi", hudi).speedup(at_least=20)
    command = bench.write(bench.copy(bench.table, "upsert"), bench.updates)
    yield Row(f"{measure}, the whole command", spread([command.wall], "s"))
    yield Row(f"{measure}, peak memory", spread([command.peak], "MB"))


def small_documents(bench: Bench, name: str, numbers: str, time: int) -> Path:
    """A document for each `i` that the query `numbers` gives, with a key that has no order."""
    file = bench.scratch / f"{name}.jsonl"
    fields = f"md5(i::text) as uid, {time} + i % 1000 as time_us, 'k' || i % 7 as kind, i as n"
    bench.duckdb(f"copy (select {fields} from ({numbers})) to '{file}' (format json)")
    return file


def random_keys(bench: Bench) -> Iterator[Row]:
    """The first of these upserts builds the key index, so it is reported by itself."""
    batch, rounds = max(bench.rows // 1000, 1), 1 + bench.repeats * SHORT_ROUNDS
    inputs: dict[Path, list[Path]] = {}
    for name, rows in ("small", bench.rows), ("large", 10 * bench.rows):
        table = bench.empty(name)
        inputs[table] = [small_documents(bench, name, f"from range({rows}) t(i)", 0)]
        bench.write(table, inputs[table][0], "--key", "uid", "--order-by", "time_us")
        for turn in range(1, 2 + rounds):
            sample = f"select hash(range, {turn}) % {rows} as i from range({batch})"
            inputs[table].append(small_documents(bench, f"{name}-{turn}", sample, turn * 1000))
    small, large = inputs
    loaded = size_of(large)
    first = bench.write(large, inputs[large][1])
    bench.write(small, inputs[small][1])
    index = size_of(large) - loaded
    writes = [
        path for turn in range(2, 1 + rounds) for it in inputs for path in (it, inputs[it][turn])
    ]
    times = bench.native("write", 1, *writes)
    last = {table: bench.write(table, files[-1]) for table, files in inputs.items()}
    for table, files in inputs.items():
        expected = newest_totals(bench, "uid", *files)
        check_agreement("the upserted rows", duckdb=expected, varlake=totals(bench, table))

    measure = f"Upsert {batch:,} random keys into {10 * bench.rows:,} rows"
    yield Comparison(measure, "ms", times["large"], "a tenth", times["small"]).cost(at_most=2)
    yield Row(f"{measure}, first time", spread([first.wall], "s"))
    for when, peak in ("first time", first.peak), ("later", last[large].peak):
        met = peak < RANDOM_KEYS_MEMORY_TARGET
        yield Row(
            f"{measure}, {when}, peak memory", spread([peak], "MB"), target="under 300 MB", met=met
        )
    yield Comparison(
        f"Key index of {10 * bench.rows:,} random keys", "MB", [index], "the table", [loaded]
    ).cost()


def logs(bench: Bench) -> Iterator[Row]:
    pending = updated_copy(bench, bench.table, "pending")
    compacted = bench.copy(pending, "compacted")
    bench.run("compact", compacted)
    for select, where in QUERIES:
        answers = {
            table.name: sorted(bench.column(table, select, where), key=str)
            for table in (pending, compacted)
        }
        check_agreement(
            f"the values of {select}", same=answers["pending"] == answers["compacted"], wanted=True
        )
        rounds = bench.repeats * SHORT_ROUNDS
        times = bench.native("scan", rounds, select, where, pending, compacted)
        measure = f"`{select}`{f' where `{where}`' if where else ''}, 10% in logs"
        yield Comparison(measure, "ms", times["pending"], "compacted", times["compacted"]).cost(1.5)


def snapshot(bench: Bench) -> Iterator[Row]:
    """hudi-rs reads only the unshredded table. Both fetch every column, Hudi's own included."""
    bench.write(bench.empty("plain"), bench.events, *datasets.EVENT_KEY, "--shredding", "off")
    tables = [
        updated_copy(bench, bench.scratch / "plain", "unshredded"),
        updated_copy(bench, bench.table, "shredded"),
    ]

    def read() -> pa.Table:
        return pa.Table.from_batches(HudiTableBuilder.from_base_uri(str(tables[0])).build().read())

    rows = read()
    select = ", ".join(rows.column_names)
    check_agreement(
        "the snapshot",
        duckdb=newest_totals(bench, "id", bench.events, bench.updates),
        hudi=exact_totals(rows["time_us"]),
        **{table.name: totals(bench, table) for table in tables},
    )
    del rows
    ours, theirs = [], []
    for _ in range(bench.repeats):
        ours.append(bench.native("scan", 1, select, "", *tables))
        theirs.append(timed(read))
    for name, target in ("unshredded", 2), ("shredded", None):
        times = [samples[name][0] for samples in ours]
        measure = f"Snapshot with 10% in logs, {name}"
        yield Comparison(measure, "s", times, "hudi-rs", theirs).speedup(target)


def compaction(bench: Bench) -> Iterator[Row]:
    pending = updated_copy(bench, bench.table, "pending")
    runs, loads = [], []
    for _ in range(bench.repeats):
        table = bench.copy(pending, "compacted")
        runs.append(bench.run("compact", table))
        loads.append(bench.load("load").wall)
    expected = newest_totals(bench, "id", bench.events, bench.updates)
    check_agreement("the compacted rows", duckdb=expected, varlake=totals(bench, table))
    yield Comparison("Compaction", "s", [run.wall for run in runs], "load", loads).cost(at_most=1)
    yield Row("Compaction, peak memory", spread([run.peak for run in runs], "MB"))


def clustering(bench: Bench) -> Iterator[Row]:
    """By a path that the order of arrival says nothing about."""
    path = "data:commit.rkey::string"
    table = bench.copy(bench.table, "clustered")
    run = bench.run("cluster", table, "--by", path)
    values = sorted(value for value in bench.column(bench.table, path) if value is not None)
    percents = []
    count = max(bench.rows // 1000, 1)
    for start in random.Random(0).choices(range(len(values) - count), k=RANGES):
        wanted = values[start : start + count]
        where = f"{path} between '{wanted[0]}' and '{wanted[-1]}'"
        check_agreement(where, clustered=sorted(bench.column(table, path, where)), loaded=wanted)
        fetched = bench.native("bytes", 1, table, where)
        percents.append(100 * fetched["read"][0] / fetched["total"][0])
    yield Row("Clustering", spread([run.wall], "s"))
    yield Row("Clustering, peak memory", spread([run.peak], "MB"))
    measure = "Bytes read for the documents of a 0.1% range, clustered"
    met = max(percents) < RANGE_PERCENT_TARGET
    yield Row(measure, spread(percents, "%"), target="under 2%", met=met)


def commits(bench: Bench) -> Iterator[Row]:
    """Each commit updates one row. Upkeep runs by its defaults, which keep all this history."""
    many = max(bench.rows // 200, 100)
    tables = {bench.empty("few"): many // 100, bench.empty("many"): many}
    files = [bench.scratch / f"commit-{number}.jsonl" for number in range(many)]
    for number, file in enumerate(files):
        keys = [number % 100] if number else range(100)
        file.write_text("".join(f'{{"id":{key},"time_us":{number}}}\n' for key in keys))
    for table, count in tables.items():
        bench.write(table, files[0], *datasets.EVENT_KEY)
        if count > 1:
            bench.native("write", 1, *(path for file in files[1:count] for path in (table, file)))
        expected = sum(range(max(count - 100, 0), count))
        check_agreement("the rows", varlake=totals(bench, table), input=(100, expected))
    times = bench.native("open", bench.repeats * SHORT_ROUNDS, *tables)
    measure = f"Open after {many:,} commits"
    yield Comparison(measure, "ms", times["many"], f"after {many // 100}", times["few"]).cost(2)


JOBS = upsert, random_keys, logs, snapshot, compaction, clustering, commits
