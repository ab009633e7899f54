"""Load, upsert and query generated events, or load and query a JSON Lines file."""

import argparse
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from tools import datasets
from tools.locations import VARLAKE

SAMPLE_ROWS = 500
NAME = r"[A-Za-z_][A-Za-z0-9_]*"
SQL_TYPES = {bool: "boolean", int: "bigint", str: "string"}
Scalar = bool | int | str


def step(title: str, *arguments: str | Path) -> None:
    words = [str(argument) for argument in arguments]
    print(f"\n# {title}\n$ ./dev varlake {' '.join(map(quoted, words))}", flush=True)
    start = time.perf_counter()
    status = subprocess.run([VARLAKE, *words]).returncode
    if status != 0:
        sys.exit(status)
    print(f"[{time.perf_counter() - start:.2f} s, process start included]", flush=True)


def quoted(word: str) -> str:
    return f'"{word}"' if "'" in word and not re.search(r'["$`\\!]', word) else shlex.quote(word)


def query(title: str, table: str, select: str, *flags: str) -> None:
    step(title, "scan", table, "--select", select, *flags, "--output", "table")


def tour_of_events(table: str, rows: int) -> None:
    events, updates = datasets.events(rows), datasets.updates(rows)
    step(f"Load {rows:,} events into a new table", "write", table, events, *datasets.EVENT_KEY)
    step("Upsert newer versions of a tenth of them", "write", table, updates)
    text = (
        "id, data:commit.record.langs[0]::string as lang, data:commit.record.text::string as text"
    )
    posts = "data:commit.collection::string = 'app.bsky.feed.post' and id < 40"
    query("Query paths inside the documents", table, text, "--where", posts)
    step("Fetch one whole document", "scan", table, "--select", "data", "--where", "id = 10")
    kind = "data:kind::string as kind"
    query("See how little of the table a path needs", table, kind, "--explain")
    step("Replay the first file: old versions lose", "write", table, events)


def scalars(value: object, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Scalar]]:
    if isinstance(value, dict):
        for name, member in value.items():
            if not re.search(r"""["'\\]""", name):
                yield from scalars(member, (*path, name))
    elif isinstance(value, bool | str) or (isinstance(value, int) and abs(value) < 2**63):
        yield path, value


def expression(path: tuple[str, ...]) -> str:
    steps = (f".{name}" if re.fullmatch(NAME, name) else f"['{name}']" for name in path)
    return "data:" + "".join(steps).removeprefix(".") if path else "data"


def literal(value: Scalar) -> str:
    if isinstance(value, str):
        return "'" + re.sub(r"(['\\])", r"\\\1", value) + "'"
    return json.dumps(value)


def common_paths(table: str) -> dict[tuple[str, ...], Counter[Scalar]]:
    """The most frequent scalar paths among the first rows, with their values."""
    command = [str(VARLAKE), "scan", table, "--select", "data", "--limit", str(SAMPLE_ROWS)]
    lines = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.splitlines()
    values: dict[tuple[str, ...], Counter[Scalar]] = defaultdict(Counter)
    for line in lines:
        for path, value in scalars(json.loads(line)["data"]):
            values[path][value] += 1
    ranked = sorted(values, key=lambda path: (-values[path].total(), len(path)))
    return {path: values[path] for path in ranked[:4]}


def tour_of_file(table: str, file: Path) -> None:
    step("Load the file; without --key, rows are appended", "write", table, file)
    paths = common_paths(table) if Path(table).exists() else {}
    if not paths:
        print("\nThe file has no strings, integers or booleans to query.")
        return
    select = ", ".join(map(expression, paths))
    query("Query its most common paths", table, select, "--limit", "5")

    # A path with few values, but more than one, makes the most telling filter.
    path = min(paths, key=lambda path: (len(paths[path]) == 1, len(paths[path])))
    value = paths[path].most_common(1)[0][0]
    # A row beyond the sample may hold another type, which must not end the demo with an error.
    typed = f"try_cast({expression(path)} as {SQL_TYPES[type(value)]})"
    where = f"{typed} = {literal(value)}"
    query("Filter on one of them", table, select, "--where", where, "--limit", "5")
    query("See how little of the table a path needs", table, typed, "--explain")


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev demo", description=__doc__)
    parser.add_argument("file", type=Path, nargs="?", help="JSON Lines: plain, gzip or zstd")
    parser.add_argument("--rows", type=int, default=200_000, help="how many events to generate")
    parser.add_argument("--folder", type=Path, required=True, help=argparse.SUPPRESS)
    args = parser.parse_args()
    table = os.path.relpath(args.folder / "table")
    shutil.rmtree(table, ignore_errors=True)
    if args.file:
        tour_of_file(table, args.file)
    else:
        tour_of_events(table, args.rows)
    print(f"\nThe table stays in {table} until the next demo.")


if __name__ == "__main__":
    main()
