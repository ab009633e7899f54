"""Adds this version's tables: ./dev python tests/e2e/old_tables/record.py

Those of earlier versions stay as they are. What a table must hold is worked out here, not read.
"""

import json
import os
import subprocess
import tempfile
import zipfile
from pathlib import Path

HERE = Path(__file__).parent
VARLAKE = os.environ.get("VARLAKE_BIN", HERE.parents[2] / "build/release/bin/varlake")
SCHEMA = "id bigint, at bigint, p string, a variant, b array<variant>, s struct<inner: variant>"
KINDS = {
    "mor-parquet": (),
    "mor-parquet-avro-logs": ("--log-format", "avro", "--shredding", "off"),
    "mor-vortex": ("--base-format", "vortex"),
    "mor-declared": ("--schema", SCHEMA),
    "cow-parquet": ("--type", "cow", "--cdc", "data_before_after"),
    "cow-vortex": ("--type", "cow", "--base-format", "vortex"),
}
FOREVER = ("--retain", "36500d", "--retain-tombstones", "36500d")


def run(*arguments):
    return subprocess.run([VARLAKE, *arguments], capture_output=True, check=True, text=True).stdout


def document(key, at):
    return {
        "id": key,
        "at": at,
        "p": "é/x" if key % 4 == 0 else "y",
        "a": key * 1000 if key % 9 else "drift",
        "b": [f"tag {key % 3}", {"a": key / 4}, None][: key % 4],
        "s": {"inner": {"ok": key % 2 == 0, "big": 10**20 + key, "text": f"version {at} " * 8}},
    }


def live(flags):
    """Makes the table `table`, and gives its rows by instant."""
    rows, states = {}, {}

    def write(keys, at, *more):
        documents = {key: document(key, at) for key in keys}
        Path(f"day{at}").write_text("".join(json.dumps(one) + "\n" for one in documents.values()))
        summary = run("write", "table", f"day{at}", *more, "--output", "jsonl")
        rows.update(documents)
        if "delete" in more:
            for key in keys:
                del rows[key]
        states[json.loads(summary)["instant"]] = list(rows.values())

    layout = ("--key", "id", "--order-by", "at", "--partition-by", "p", "--active-commits", "3")
    write(range(50), 1, *layout, *FOREVER, *flags, "--resume")
    write(range(0, 50, 5), 2)
    run("compact", "table")
    run("cluster", "table", "--by", "at")
    write(range(45, 60), 3)
    run("clean", "table", "--retain-commits", "1")
    write(range(0, 60, 7), 4)
    write([1, 7, 8], 5, "--op", "delete")
    return dict(list(states.items())[-3:])


def main():
    version = run("--version").split()[-1]
    for kind, flags in KINDS.items():
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            states = live(flags)
            with zipfile.ZipFile(HERE / f"{version}-{kind}.zip", "x", zipfile.ZIP_DEFLATED) as out:
                out.writestr("rows.json", json.dumps(states))
                for path in sorted(Path("table").rglob("*")):
                    out.write(path)


if __name__ == "__main__":
    main()
