"""Measure Varlake beside its peers and the yardsticks, and print a Markdown table."""

import argparse
import os
import platform
import re
import tempfile
from importlib.metadata import version
from pathlib import Path

from bench import chart, record
from bench.jobs import JOBS
from bench.report import HEADER
from bench.systems import NATIVE, Bench, output_of
from tools.locations import CACHE


def describe(bench: Bench) -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    native = output_of(NATIVE, "versions").decode().partition("(")[0].strip()
    return (
        f"{bench.rows:,} events ({bench.events.stat().st_size / 1e6:.0f} MB), {bench.threads} "
        f"threads, zstd level 1, warm cache, `--repeats {bench.repeats}`. Medians, with the "
        f"range.\n{model[1] if model else platform.machine()}, {memory:.0f} GiB. "
        f"{native}, Spark {version('pyspark')}, DuckDB {version('duckdb')}, "
        f"delta-rs {version('deltalake')}, hudi-rs {version('hudi')}."
    )


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("--rows", type=positive, default=1_000_000)
    parser.add_argument("--repeats", type=positive, default=3)
    parser.add_argument("--threads", type=positive, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--only", choices=JOBS, action="append", help="can be repeated")
    parser.add_argument("--record", action="store_true", help="update docs/ and its chart")
    args = parser.parse_args()
    # Not the system's temporary folder, which may be in memory.
    CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="bench-", dir=CACHE) as scratch:
        bench = Bench(args.rows, args.repeats, args.threads, Path(scratch))
        print(describe(bench), HEADER, sep="\n\n", flush=True)
        for name in args.only or JOBS:
            for row in JOBS[name](bench):
                print(row, flush=True)
                if args.record:
                    record.record(row)
    if args.record:
        chart.CHART.write_text(chart.draw(record.recorded()))


if __name__ == "__main__":
    main()
