"""Writing Vortex beside the Rust reference, from the same Arrow table in memory."""

import sys
import time
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import vortex

from bench.report import Comparison, Row
from bench.systems import NATIVE, Bench, check_agreement, output_of
from tools import datasets, peers

# About what a table's row groups have of the events.
ROW_GROUP = 180_000
REFERENCE = "struct(cid varchar, uri varchar)"
RECORD = f"""struct(
    "$type" varchar, createdAt varchar, subject varchar, text varchar, langs varchar[],
    reply struct(parent {REFERENCE}, root {REFERENCE}),
    embed struct(images struct(alt varchar, size bigint, ratio double)[]))"""
EVENT_COLUMNS = {
    "id": "bigint",
    "did": "varchar",
    "time_us": "bigint",
    "kind": "varchar",
    "commit": f"""struct(
        rev varchar, operation varchar, collection varchar, rkey varchar, cid varchar,
        record {RECORD})""",
}


def plain_columns(bench: Bench, file: Path, columns: dict[str, str] | None = None) -> pa.Table:
    declared = f", columns={columns!r}".replace("\\n", "") if columns else ""
    with peers.start_duckdb(bench.threads) as connection:
        table = connection.sql(f"from read_json('{file}'{declared})").to_arrow_table()
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    return table.combine_chunks()


def order_lines(bench: Bench) -> pa.Table:
    """Numbers, times and codes, where the events are mostly text."""
    query = f"""select id, id // 4 as order_id, (hash(id, 1) % 200000)::bigint as part,
        (hash(id, 2) % 7)::int as line, hash(id, 3) % 10000000 / 100 as price,
        (hash(id, 4) % 11 / 100)::decimal(9, 2) as discount,
        case when hash(id, 5) % 10 > 0 then sqrt(hash(id, 6)) end as weight,
        date '2020-01-01' + (hash(id, 7) % 2500)::int as due,
        make_timestamp(1700000000000000 + 1000 * id + (hash(id, 8) % 1000)::bigint) as placed,
        hash(id, 9) % 3 = 0 as returned,
        ['air', 'mail', 'rail', 'ship', 'truck'][1 + (hash(id, 10) % 5)::int] as mode
        from range({2 * bench.rows}) as ids(id)"""
    with peers.start_duckdb(bench.threads) as connection:
        return connection.sql(query).to_arrow_table().combine_chunks()


def compare_writers(bench: Bench, name: str, table: pa.Table) -> Iterator[Row]:
    rows, ours, theirs = (bench.scratch / file for file in ("rows.arrow", "a.vortex", "b.vortex"))
    with pa.ipc.new_file(rows, table.schema) as writer:
        writer.write_table(table, max_chunksize=ROW_GROUP)
    samples: dict[str, list[float]] = {"wall": [], "cpu": [], "their wall": [], "their cpu": []}
    for _ in range(bench.repeats):
        output = output_of(NATIVE, "write-vortex", bench.threads, 1, "", "", rows, ours)
        for clock, seconds in map(str.split, output.decode().splitlines()):
            samples[clock].append(float(seconds))
        wall, cpu = time.perf_counter(), time.process_time()
        vortex.io.write(table, str(theirs))
        samples["their wall"].append(time.perf_counter() - wall)
        samples["their cpu"].append(time.process_time() - cpu)
    read = [vortex.open(str(file)).to_arrow().read_all() for file in (ours, theirs)]
    check_agreement(f"the rows of {name}", files_are_equal=read[0].equals(read[1]), wanted=True)

    measure = f"Write Vortex, {name}"
    for clock, label in ("wall", "wall time"), ("cpu", "CPU time"):
        times = samples[clock], "Rust", samples[f"their {clock}"]
        yield Comparison(f"{measure}, {label}", "ms", *times).cost(at_most=1.5)
    size, their_size = ([float(file.stat().st_size)] for file in (ours, theirs))
    yield Comparison(f"{measure}, size", "MB", size, "Rust", their_size).cost(at_most=1.15)


def vortex_write(bench: Bench) -> Iterator[Row]:
    vortex.set_worker_threads(bench.threads)
    events = plain_columns(bench, bench.events, EVENT_COLUMNS)
    yield from compare_writers(bench, "events as plain columns", events)
    yield from compare_writers(bench, "order lines", order_lines(bench))
    for data in datasets.REAL_SETS:
        if data.name not in ("wikipedia_edits", "mongo_treasury_yields"):
            continue  # The others have no fixed set of columns.
        if data.file.exists():
            yield from compare_writers(bench, f"`{data.name}`", plain_columns(bench, data.file))
        else:
            print(f"Skipping {data.file}, which is absent", file=sys.stderr)
