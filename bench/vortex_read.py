"""Reading files that the Rust reference wrote, beside that reference."""

import random
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median

import pyarrow as pa
import vortex as reference

from bench.report import Comparison, Row, spread
from bench.systems import NATIVE, Bench, check_agreement, output_of
from bench.vortex_write import EVENT_COLUMNS, order_lines, plain_columns

# In a new process, the first few rounds pay for memory that the allocator then keeps.
ROUNDS = 7

Read = Callable[[reference.VortexFile], pa.Table]


def native(*arguments: object) -> dict[str, float]:
    lines = map(str.split, output_of(NATIVE, *arguments).decode().splitlines())
    return {name: median(map(float, samples)) for name, *samples in lines}


def time_theirs(file: Path, read: Read) -> float:
    """With and without a memory map, whichever is faster. Its strings stay views."""
    settings = []
    for memory_map in False, True:
        samples = []
        for _ in range(1 + ROUNDS):
            start = time.perf_counter()
            read(reference.open(str(file), memory_map=memory_map))
            samples.append(time.perf_counter() - start)
        settings.append(median(samples[1:]))
    return min(settings)


def compare(
    bench: Bench, name: str, file: Path, arguments: list[object], read: Read, target: float
) -> Row:
    result = bench.scratch / "rows.arrows"
    ours, theirs = [], []
    for _ in range(bench.repeats):
        ours.append(native("read-vortex", bench.threads, ROUNDS, file, result, *arguments)["wall"])
        theirs.append(time_theirs(file, read))
    rows = pa.ipc.open_stream(pa.memory_map(str(result))).read_all()
    expected = read(reference.open(str(file))).cast(rows.schema)
    check_agreement(name, rows_are_equal=len(rows) > 0 and rows.equals(expected), wanted=True)
    return Comparison(name, "ms", ours, "Rust", theirs).speedup(at_least=target)


def scan(
    select: list[str] | None, where: reference.expr.Expr | None, file: reference.VortexFile
) -> pa.Table:
    return file.to_arrow(select, expr=where).read_all()


def take(rows: list[int], file: reference.VortexFile) -> pa.Table:
    return file.to_arrow(indices=reference.array(pa.array(rows, pa.uint64()))).read_all()


def reads(
    bench: Bench, name: str, table: pa.Table, select: list[str], filtered: list[str]
) -> Iterator[Row]:
    """Each of the `filtered` columns is compared with a value that it has."""
    column = reference.expr.column
    rows = sorted(random.Random(1).sample(range(len(table)), min(100, len(table))))
    first = len(table) // 2
    last = first + len(table) // 1000
    ids = (column("id") >= first) & (column("id") <= last)
    queries: list[tuple[str, list[object], Read]] = [
        ("full scan", ["scan", "*", ""], partial(scan, None, None)),
        ("0.1% range", ["scan", "*", f"id between {first} and {last}"], partial(scan, None, ids)),
        ("100 random rows", ["take", *rows], partial(take, rows)),
    ]
    for key in filtered:
        value = table[key][first:].drop_null()[0].as_py()
        arguments: list[object] = ["scan", ",".join(select), f"{key} = {value!r}"]
        queries.append((f"one `{key}`", arguments, partial(scan, select, column(key) == value)))
    for strategy in "default", "compact":
        file = bench.scratch / f"{strategy}.vortex"
        with file.open("wb") as out:
            getattr(reference.io.VortexWriteOptions, strategy)().write_to(table, out)
        for query, arguments, read in queries:
            measure = f"Read {strategy} Vortex, {name}, {query}"
            yield compare(bench, measure, file, arguments, read, 1.5 if query == "full scan" else 1)


def sparse_count(bench: Bench) -> Row:
    """Of 100 rows for each of `--rows`, with a patch in every 100,000."""
    period = pa.array([None] * 99_999 + ["error"])
    patches = max(bench.rows // 1000, 1)
    small, large = bench.scratch / "small.vortex", bench.scratch / "sparse.vortex"
    for file, count in (small, 1), (large, patches):
        reference.io.write(pa.table({"status": pa.chunked_array([period] * count)}), str(file))
    found = native("count-vortex", 1, 1, large, small, "error")
    check_agreement("the count of patches", counted=int(found["count"]), wanted=patches)
    return Row(
        f"Open and count {patches * len(period):,} sparse strings in Vortex, extra memory",
        spread([found["memory"]], "MB"),
        target="under 1 MB",
        met=found["memory"] < 1e6,
    )


def vortex(bench: Bench) -> Iterator[Row]:
    reference.set_worker_threads(bench.threads)
    events = plain_columns(bench, bench.events, EVENT_COLUMNS)
    events = events.rename_columns([name.replace(".", "_") for name in events.column_names])
    select = ["id", "did", "commit_rkey"]
    yield from reads(bench, "events", events, select, ["commit_collection", "commit_cid"])
    yield from reads(bench, "order lines", order_lines(bench), ["id", "price", "due"], ["part"])
    yield sparse_count(bench)
