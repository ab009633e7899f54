"""Reading files that the Rust reference wrote, beside that reference."""

import random
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median

import pyarrow as pa
import vortex as reference

from bench.report import Comparison, Row
from bench.systems import NATIVE, SHORT_ROUNDS, Bench, check_agreement, output_of
from bench.vortex_write import EVENT_COLUMNS, plain_columns

Read = Callable[[reference.VortexFile], pa.Table]
Times = dict[str, float]
CLOCKS = {"wall": time.perf_counter, "cpu": time.process_time}


def time_ours(bench: Bench, file: Path, arguments: list[object]) -> tuple[Times, pa.Table]:
    result = bench.scratch / "rows.arrows"
    output = output_of(NATIVE, "read-vortex", bench.threads, SHORT_ROUNDS, file, result, *arguments)
    lines = map(str.split, output.decode().splitlines())
    times = {clock: median(map(float, samples)) for clock, *samples in lines}
    return times, pa.ipc.open_stream(result.read_bytes()).read_all()


def time_theirs(file: Path, read: Read) -> Times:
    """With and without a memory map, whichever is faster. Its strings stay views."""
    settings = []
    for memory_map in False, True:
        samples: dict[str, list[float]] = {clock: [] for clock in CLOCKS}
        for _ in range(1 + SHORT_ROUNDS):
            starts = {clock: now() for clock, now in CLOCKS.items()}
            read(reference.open(str(file), memory_map=memory_map))
            for clock, now in CLOCKS.items():
                samples[clock].append(now() - starts[clock])
        settings.append({clock: median(times[1:]) for clock, times in samples.items()})
    return {clock: min(times[clock] for times in settings) for clock in CLOCKS}


def compare(
    bench: Bench, name: str, file: Path, arguments: list[object], read: Read
) -> Iterator[Row]:
    ours, theirs = [], []
    for _ in range(bench.repeats):
        times, rows = time_ours(bench, file, arguments)
        ours.append(times)
        theirs.append(time_theirs(file, read))
    expected = read(reference.open(str(file))).cast(rows.schema)
    check_agreement(name, rows_are_equal=len(rows) > 0 and rows.equals(expected), wanted=True)
    for clock, label, target in ("wall", "wall time", 1), ("cpu", "CPU time", None):
        mine, rust = ([times[clock] for times in side] for side in (ours, theirs))
        yield Comparison(f"{name}, {label}", "ms", mine, "Rust", rust).speedup(at_least=target)


def scan(
    select: list[str] | None, where: reference.expr.Expr | None, file: reference.VortexFile
) -> pa.Table:
    return file.to_arrow(select, expr=where).read_all()


def take(rows: list[int], file: reference.VortexFile) -> pa.Table:
    return file.to_arrow(indices=reference.array(pa.array(rows, pa.uint64()))).read_all()


def vortex(bench: Bench) -> Iterator[Row]:
    reference.set_worker_threads(bench.threads)
    events = plain_columns(bench, bench.events, EVENT_COLUMNS)
    events = events.rename_columns([name.replace(".", "_") for name in events.column_names])
    rows = sorted(random.Random(1).sample(range(len(events)), min(100, len(events))))
    select = ["id", "did", "commit_rkey"]
    value = "app.bsky.feed.repost"
    reposts = reference.expr.column("commit_collection") == value
    first = len(events) // 2
    last = first + len(events) // 1000
    ids = (reference.expr.column("id") >= first) & (reference.expr.column("id") <= last)
    queries: list[tuple[str, list[object], Read]] = [
        ("full scan", ["scan", "*", ""], partial(scan, None, None)),
        (
            "filter on a string",
            ["scan", ",".join(select), f"commit_collection = '{value}'"],
            partial(scan, select, reposts),
        ),
        ("0.1% range", ["scan", "*", f"id between {first} and {last}"], partial(scan, None, ids)),
        ("100 random rows", ["take", *rows], partial(take, rows)),
    ]
    for strategy in "default", "compact":
        file = bench.scratch / f"{strategy}.vortex"
        with file.open("wb") as out:
            getattr(reference.io.VortexWriteOptions, strategy)().write_to(events, out)
        for name, arguments, read in queries:
            yield from compare(bench, f"Read {strategy} Vortex, {name}", file, arguments, read)
