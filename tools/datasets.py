"""The inputs of the demo, the tests and the benchmark."""

import hashlib
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from tools.locations import CACHE, ROOT, SHARED_DATA

EVENT_KEY = ("--key", "id", "--order-by", "time_us")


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


def _generated(name: str, rows: str, *flags: str) -> Path:
    generator = ROOT / "tools/make_events.py"
    version = hashlib.sha256(generator.read_bytes()).hexdigest()[:12]
    file = CACHE / f"data-{version}" / f"{name}-{rows}.jsonl"
    if not file.exists():
        print(f"Generating {file}", file=sys.stderr)
        file.parent.mkdir(parents=True, exist_ok=True)
        partial = file.with_suffix(f".{os.getpid()}.part")
        try:
            with partial.open("wb") as output:
                subprocess.run([sys.executable, generator, rows, *flags], stdout=output, check=True)
            partial.rename(file)
        finally:
            partial.unlink(missing_ok=True)
    return file
