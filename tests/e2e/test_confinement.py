"""Whatever a table's timeline says, nothing beside the table is opened or changed."""

import ctypes
import os
import shutil
import subprocess
from contextlib import contextmanager, suppress

import fastavro
import pytest

from support import run, text_of
from tools.locations import VARLAKE

LEDGER = "../../../../../other/.hoodie/.aux/varlake/ledger/"


def outside(name):
    return f"../other/{name}".rstrip("/")


def each_key(mapping):
    return {outside(key): value for key, value in mapping.items()}


#: For each field that names a file or a folder, how to make it name its twin in the other table.
DETOURS = {
    **dict.fromkeys(["path", "partitionPath", "fileId", "baseFile", "prevBaseFile"], outside),
    **dict.fromkeys(["partitionToWriteStats", "partitionToReplaceFileIds", "cdcStats"], each_key),
    "logFiles": lambda names: list(map(outside, names)),
    "varlake.tombstones": lambda lines: LEDGER + lines,
}


def mislead(node, field):
    """Gives how many values it changed."""
    if isinstance(node, list):
        return sum(mislead(element, field) for element in node)
    if not isinstance(node, dict):
        return 0
    if (old := node.get(field)) is not None:
        node[field] = DETOURS[field](old)
        return node[field] != old
    return mislead(list(node.values()), field)


@contextmanager
def watching(top):
    """Gives a function that tells whether anything beneath `top` has been opened or changed."""
    libc, all_events = ctypes.CDLL(None), 0xFFF
    folders = [folder for folder, _, _ in os.walk(top)]
    events = libc.inotify_init1(os.O_NONBLOCK)
    for folder in folders:
        assert libc.inotify_add_watch(events, os.fsencode(folder), all_events) > 0

    def was_touched():
        with suppress(BlockingIOError):
            return bool(os.read(events, 1 << 20))
        return False

    try:
        yield was_touched
    finally:
        os.close(events)


def rows(ids, version):
    return text_of({"id": n, "v": version} for n in ids)


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    """One of each type, with logs or change files, tombstones and replaced file groups."""
    folder = tmp_path_factory.mktemp("originals")
    for table in folder / "mor", folder / "cow":
        flags = ["--key", "id", "--order-by", "v", "--cdc", "data_before_after"]
        run("write", table, "-", *flags, "--type", table.name, stdin=rows(range(9), 1))
        run("write", table, "-", stdin=rows(range(3), 2))
        run("cluster", table, "--by", "v")
        run("write", table, "-", "--op", "delete", stdin=rows([4], 3))
        run("write", table, "-", stdin=rows(range(2), 4))
    return folder


@pytest.mark.parametrize("field", DETOURS)
def test_no_field_leads_out_of_the_table(originals, tmp_path, field):
    original = originals / ("cow" if field in ("cdcStats", "prevBaseFile") else "mor")
    table, other = (shutil.copytree(original, tmp_path / name) for name in ("table", "other"))
    changed = 0
    for file in (table / ".hoodie/timeline").glob("*.*"):
        if file.stat().st_size:
            with file.open("rb") as source:
                reader = fastavro.reader(source)
                records = list(reader)
            changed += mislead(records, field)
            with file.open("wb") as target:
                fastavro.writer(target, reader.writer_schema, records)
    assert changed
    with watching(other) as was_touched:
        for command, *flags in [
            ["scan"],
            ["changes", "--since", "earliest"],
            ["verify"],
            ["write", "-", "--retain", "0s", "--active-commits", "1"],
            ["compact"],
            ["clean", "--retain", "0s", "--retain-tombstones", "0s"],
        ]:
            arguments = [VARLAKE, command, table, *flags]
            result = subprocess.run(arguments, input=rows(range(9), 2), capture_output=True)
            assert result.returncode in (0, 1), result.stderr
            assert not was_touched(), command
        run("scan", other)
        assert was_touched()
