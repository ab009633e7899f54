"""One table taken through every kind of operation, and copied after each."""

import shutil
from dataclasses import dataclass
from pathlib import Path

import nested
from modelled import BY_P, KINDS, Modelled
from stored import data_files
from support import run


@dataclass
class Stage:
    path: Path
    schema: str
    rows: list


def timeline(table):
    return [file.name for file in (table / ".hoodie/timeline").iterdir()]


def archived(table):
    return list((table / ".hoodie/timeline/history").glob("*.parquet"))


def live(folder, kind, shredding=None):
    """The stages by name. Without `shredding` the table has no Variants."""
    make, columns = nested.row, nested.SCHEMA
    flags = [*KINDS[kind], *([] if kind == "mor-avro" else BY_P), "--shredding", shredding or "off"]
    if shredding is None:
        make, columns = nested.plain_row, nested.PLAIN_SCHEMA
    schema = f"{columns}, count int"
    table = Modelled(folder / "table", *flags, schema=schema)
    stages = {}

    def rows(keys, ts, **more):
        return [make(key, ts) | {"count": key} | more for key in keys]

    def keep(name):
        table.check(name)
        copy = shutil.copytree(table.path, folder / name)
        stages[name] = Stage(copy, schema, list(table.rows.values()))

    table.write(rows(range(60), 10))
    table.write(rows(range(0, 70, 2), 20) + rows(range(1, 20, 2), 5) + rows([3, 4], 21, p="moved"))
    keep("upsert")
    table.write(rows(range(55, 80), 30), op="insert")
    keep("insert")
    table.delete(range(0, 80, 7))
    table.delete_where("id between 30 and 33", lambda row: 30 <= row["id"] <= 33)
    keep("delete")
    table.write([{"id": key, "ts": 15} for key in range(40, 50)], op="delete")
    table.latest = {key: row["ts"] for key, row in table.rows.items()}
    table.write(rows([7, 14, 41], 1), "--retain-tombstones", 0)
    # A commit without files, which only leaves a tombstone.
    assert table.write([{"id": 999, "ts": 15}], op="delete")
    keep("delete-in-order")
    table.rewrite("compact")
    table.write(rows(range(0, 80, 5), 40))
    keep("compact")
    table.rewrite("cluster", "--by", "ts, id")
    table.write(rows(range(0, 80, 6), 50))
    keep("cluster")
    table.write(rows(range(20, 50), 2), op="overwrite")
    table.write(rows(range(20, 50, 4), 3))
    keep("overwrite")
    schema = f"{columns}, count int, added string"
    table.write(rows(range(21, 50, 9), 60, added="new"), "--schema", schema)
    keep("add-column")

    retired = shutil.copytree(table.path, folder / "retire")
    run("write", retired, "-", "--op", "delete", "--active-commits", 2, stdin=b'{"id":998,"ts":1}')
    assert not any(name.endswith(".replacecommit") for name in timeline(retired))
    stages["retire"] = Stage(retired, schema, list(table.rows.values()))

    before = data_files(table.path)
    run("clean", table.path, "--retain-commits", 2)
    assert set(data_files(table.path)) < set(before)
    assert any(name.endswith(".clean") for name in timeline(table.path))
    keep("clean")
    for ts in range(70, 74):
        table.write(rows(range(ts - 50, 50, 8), ts), "--retain-commits", 2, "--active-commits", 2)
    assert archived(table.path)
    assert not any(table.commits[-7].instant in name for name in timeline(table.path))
    keep("archive")
    schema = f"{columns}, count bigint, added string"
    table.write(rows(range(22, 50, 9), 80, count=2**40), "--schema", schema)
    keep("widen")
    return stages


STAGES = ["upsert", "insert", "delete", "delete-in-order", "compact", "cluster", "overwrite"]
STAGES += ["add-column", "retire", "clean", "archive", "widen"]
