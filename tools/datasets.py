"""The inputs of the demo, the tests and the benchmark."""

import gzip
import hashlib
import itertools
import os
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from tools.locations import CACHE, ROOT, SHARED_DATA

GENERATOR = ROOT / "tools/make_events.py"
EVENT_KEY = ("--key", "id", "--order-by", "time_us")
FRESH_KEY = "fresh_key"


@dataclass(frozen=True)
class RealSet:
    name: str
    rows: int  # After the upsert.
    key: str = ""
    order_by: str = ""

    @property
    def file(self) -> Path:
        return SHARED_DATA / "json" / f"{self.name}.jsonl.gz"

    @property
    def flags(self) -> list[str]:
        given = {"--key": self.key, "--order-by": self.order_by}
        return [word for flag, paths in given.items() if paths for word in (flag, paths)]


REAL_SETS = [
    RealSet("wikipedia_edits", 29_087, "channel,page", "time"),
    RealSet("spark_events", 9_317),  # Some of its rows have no key.
    RealSet("github_webhooks", 270, "delivery", "seq"),
    RealSet("wikidata_entities", 49, "id"),
    RealSet("mongo_treasury_yields", 5_193, '$._id["$date"]', '$._id["$date"]'),
]


def events(rows: int) -> Path:
    return _generated("events", str(rows))


def updates(rows: int) -> Path:
    """Newer versions of every tenth event."""
    return _generated("updates", str(rows), "--update-every", "10")


def repeated(data: RealSet, size: int) -> Path:
    """The set over and over until it has `size` bytes, each document with a FRESH_KEY."""

    def write(output: BinaryIO) -> None:
        lines = gzip.decompress(data.file.read_bytes()).splitlines()
        for number, line in enumerate(itertools.cycle(lines)):
            output.write(b'{"%s":%d,%s\n' % (FRESH_KEY.encode(), number, line[1:]))
            if output.tell() >= size:
                return

    return _kept(f"{data.name}-{size}", write)


def renumbered(source: Path, times: int, step: int) -> Path:
    """Events over and over, with ids that count on by `step`. Quicker than generating them."""

    def write(output: BinaryIO) -> None:
        ids = itertools.count(0, step)
        for _ in range(times):
            with source.open("rb") as lines:
                output.writelines(
                    b'{"id":%d,%s' % (next(ids), it.split(b",", 1)[1]) for it in lines
                )

    return source if times == 1 else _kept(f"{source.stem}-times-{times}", write)


def _generated(name: str, rows: str, *flags: str) -> Path:
    command = [sys.executable, str(GENERATOR), rows, *flags]
    return _kept(
        f"{name}-{rows}", lambda output: subprocess.run(command, stdout=output, check=True)
    )


def _kept(name: str, write: Callable[[BinaryIO], object]) -> Path:
    version = hashlib.sha256(GENERATOR.read_bytes()).hexdigest()[:12]
    file = CACHE / f"data-{version}" / f"{name}.jsonl"
    if not file.exists():
        print(f"Generating {file}", file=sys.stderr)
        file.parent.mkdir(parents=True, exist_ok=True)
        partial = file.with_suffix(f".{os.getpid()}.part")
        try:
            with partial.open("wb") as output:
                write(output)
            partial.rename(file)
        finally:
            partial.unlink(missing_ok=True)
    return file
