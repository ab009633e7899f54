"""Tables that earlier versions wrote are read, and written to, as they were."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest

from support import assert_same, column, parse, run, scan

ARCHIVES = sorted((Path(__file__).parent / "old_tables").glob("*.zip"))


def documents(table, *flags):
    rows = scan(table, "*", *flags)
    return [row.get("data", row) for row in rows]


def test_each_type_and_format_is_kept():
    kinds = {"-".join(archive.stem.split("-")[1:3]) for archive in ARCHIVES}
    assert kinds >= {"mor-parquet", "mor-vortex", "cow-parquet", "cow-vortex"}


@pytest.mark.parametrize("caches", ["kept", "lost"])
@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda archive: archive.stem)
def test_an_old_table_opens(archive, caches, tmp_path, table):
    zipfile.ZipFile(archive).extractall(tmp_path)
    states = parse((tmp_path / "rows.json").read_text())
    *_, before, last = states
    if caches == "lost":
        (table / ".hoodie/.aux/varlake/slices").unlink()
        shutil.rmtree(table / ".hoodie/.aux/varlake/superseded", ignore_errors=True)

    run("verify", table)
    assert_same(documents(table), states[last])
    for instant, rows in states.items():
        assert_same(documents(table, "--as-of", instant), rows)
    changes = map(parse, run("changes", table, "--since", before).stdout.splitlines())
    assert sorted((one["op"], one["before"]["id"]) for one in changes) == [
        ("d", key) for key in (1, 7, 8)
    ]

    # The table's options, keys and tombstones decide which of these count.
    events = [{"id": 7, "at": 4}, {"id": 14, "at": 3}, {"id": 2, "at": 9}, {"id": 99, "at": 9}]
    text = "".join(json.dumps(event) + "\n" for event in events)
    counts = parse(run("write", table, "-", "--output", "jsonl", stdin=text.encode()).stdout)
    assert [counts[name] for name in ("stale", "updated", "inserted")] == [2, 1, 1]
    run("compact", table)
    run("verify", table)
    assert sorted(column(table, "id", "--where", "at = 9")) == [2, 99]
    untouched = [row for row in states[last] if row["id"] != 2]
    assert_same(documents(table, "--where", "at < 9"), untouched)
