"""How each system is run on the same input, threads and codec."""

import os
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
from duckdb import InterruptException
from pyspark.sql import DataFrame, SparkSession

from tools import datasets, peers
from tools.locations import VARLAKE

NATIVE = VARLAKE.with_name("varlake_bench")
# A short job gets this many rounds for each repeat.
SHORT_ROUNDS = 3
ZSTD = "(compression zstd, compression_level 1)"


class Usage(NamedTuple):
    wall: float
    cpu: float
    peak: float


def output_of(*command: object) -> bytes:
    result = subprocess.run([str(word) for word in command], capture_output=True)
    if result.returncode != 0:
        sys.exit(result.stderr.decode())
    return result.stdout


def size_of(folder: Path, pattern: str = "*") -> float:
    return sum(file.stat().st_size for file in folder.rglob(pattern) if file.is_file())


def timed(work: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def cached(file: Path) -> Path:
    """Reads a file, as the system may have dropped it from its cache while others ran."""
    with file.open("rb") as stream:
        while stream.read(1 << 20):
            pass
    return file


def check_agreement(what: str, **answers: object) -> None:
    first, *others = answers.values()
    if any(other != first for other in others):
        sys.exit(f"The systems disagree on {what}: {answers}")


@dataclass
class Bench:
    rows: int
    repeats: int
    threads: int
    scratch: Path

    @property
    def events(self) -> Path:
        return datasets.events(self.rows)

    @property
    def updates(self) -> Path:
        return datasets.updates(self.rows)

    def empty(self, name: str) -> Path:
        shutil.rmtree(self.scratch / name, ignore_errors=True)
        return self.scratch / name

    def copy(self, table: Path, name: str) -> Path:
        """Synced, so that the next job that syncs does not pay for it."""
        copy = Path(shutil.copytree(table, self.empty(name)))
        os.sync()
        return copy

    def run(self, *arguments: object, threads: int = 0) -> Usage:
        command = [VARLAKE, *arguments, "--threads", threads or self.threads]
        measure = Path(__file__).with_name("measure.py")
        return Usage(*map(float, output_of(sys.executable, "-I", measure, *command).split()))

    def write(self, table: Path, source: Path, *flags: str, threads: int = 0) -> Usage:
        return self.run("write", table, source, *flags, threads=threads)

    def load(self, name: str, threads: int = 0) -> Usage:
        return self.write(
            self.empty(name), cached(self.events), *datasets.EVENT_KEY, threads=threads
        )

    @cached_property
    def table(self) -> Path:
        """The events, loaded once for the jobs that read them."""
        self.load("events")
        return self.scratch / "events"

    def column(self, table: Path, expression: str, where: str = "") -> list[Any]:
        query = ["--select", expression, *(["--where", where] if where else [])]
        stream = output_of(VARLAKE, "scan", table, *query, "--output", "arrow")
        return list(pa.ipc.open_stream(stream).read_all().column(0).to_pylist())

    def native(self, job: str, repeats: int, *arguments: object) -> dict[str, list[float]]:
        scratch = self.scratch / "plain.parquet"
        output = output_of(NATIVE, job, self.threads, repeats, self.table, scratch, *arguments)
        lines = map(str.split, output.decode().splitlines())
        return {name: [float(value) for value in values] for name, *values in lines}

    @cached_property
    def spark(self) -> SparkSession:
        session = peers.start_spark(self.scratch, self.threads, memory="6g")
        session.conf.set("parquet.compression.codec.zstd.level", "1")
        return session

    def spark_load(self) -> float:
        folder = str(self.empty("spark"))
        documents = self.spark.read.text(str(cached(self.events))).selectExpr(
            "parse_json(value) as data"
        )
        return timed(lambda: documents.write.parquet(folder))

    @cached_property
    def spark_folder(self) -> Path:
        """The events as Spark writes them. The first write also warms the JVM up."""
        self.spark_load()
        return self.scratch / "spark"

    def spark_read(self, folder: Path) -> DataFrame:
        return self.spark.read.parquet(*map(str, folder.glob("*.parquet"))).select("data")

    def spark_checksum(self, folder: Path) -> int:
        """Of every document's JSON text, as the native job `documents` computes it."""
        total = self.spark_read(folder).selectExpr("sum(crc32(to_json(data)))").collect()[0][0]
        return int(total) % 2**32

    def duckdb(self, query: str, limit: float | None = None) -> list[Any]:
        """Raises TimeoutError after `limit` seconds."""
        with peers.start_duckdb(self.threads) as connection:
            connection.execute("set preserve_insertion_order = false")
            alarm = threading.Timer(limit or threading.TIMEOUT_MAX, connection.interrupt)
            alarm.start()
            try:
                return connection.execute(query).fetchall()
            except InterruptException:
                raise TimeoutError(query) from None
            finally:
                alarm.cancel()

    def duckdb_load(self, source: Path | None = None, limit: float | None = None) -> float:
        folder = self.empty("duckdb")
        folder.mkdir()
        lines = f"read_ndjson_objects('{cached(source or self.events)}')"
        target = f"'{folder}/events.parquet' {ZSTD}"
        return timed(
            self.duckdb, f"copy (select json::variant as data from {lines}) to {target}", limit
        )
