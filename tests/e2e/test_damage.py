"""Damage that leaves every file well formed gives an error, and never other rows."""

import pytest

from support import base_files, log_files, run, text_of

ROWS = text_of([{"id": n, "p": n % 2, "text": "hello"} for n in range(4)])


def assert_refused(table, cause, *commands):
    before = base_files(table)
    for command, *flags in commands:
        assert cause in run(command, table, *flags, status=1).stderr
    assert base_files(table) == before


def test_a_log_that_is_cut_between_its_blocks(table):
    flags = ["--format", "debezium", "--key", "id"]
    created = [{"op": "c", "after": {"id": n}} for n in range(2)]
    changed = [{"op": "u", "after": {"id": 0, "new": 1}}, {"op": "d", "before": {"id": 1}}]
    for time, events in enumerate([created, changed]):
        events = [event | {"source": {"ts_ms": time}, "ts_ms": time} for event in events]
        run("write", table, "-", *flags, stdin=text_of(events))
    (log,) = log_files(table)
    log.write_bytes(log.read_bytes()[: log.read_bytes().index(b"#HUDI#", 1)])
    assert_refused(table, "bytes that were committed", ["scan"], ["compact"])


def test_a_change_file_that_is_cut_between_its_blocks(table):
    for letter in "ab":
        rows = text_of([{"id": n, "text": letter * 100_000} for n in range(120)])
        flags = "--key", "id", "--type", "cow", "--cdc", "data_before_after"
        run("write", table, "-", *flags, stdin=rows)
    (file,) = table.glob(".*.cdc")
    file.write_bytes(file.read_bytes()[: file.read_bytes().index(b"#HUDI#", 1)])
    assert_refused(table, "bytes that were committed", ["changes", "--since", "earliest"])


@pytest.mark.parametrize("action", ["deltacommit", "replacecommit"])
def test_a_commit_that_is_emptied(table, action):
    run("write", table, "-", "--key", "id", stdin=ROWS)
    run("cluster", table, "--by", "id")
    (commit,) = table.glob(f".hoodie/timeline/*_*.{action}")
    commit.write_bytes(b"")
    assert_refused(table, "it is empty", ["scan"], ["cluster", "--by", "id"])


def test_a_second_name_for_a_partition(table):
    run("write", table, "-", "--key", "id", "--partition-by", "p", stdin=ROWS)
    (table / "latest").symlink_to("p=1")
    assert_refused(table, "the same partition", ["scan"])


@pytest.mark.parametrize("is_archived", [False, True])
def test_a_changed_value_in_vortex_is_not_rewritten(table, is_archived):
    flags = ["--base-format", "vortex", "--active-commits", 2, "--retain-commits", 1]
    run("write", table, "-", "--key", "id", *flags, stdin=ROWS)
    for turn in range(5 if is_archived else 1):
        run("write", table, "-", stdin=text_of([{"id": 0, "turn": turn}]))
    assert any(table.glob(".hoodie/timeline/history/*.parquet")) == is_archived
    (base,) = base_files(table)
    base.write_bytes(base.read_bytes().replace(b"hello", b"jello"))
    assert_refused(table, "checksum", ["compact"], ["cluster", "--by", "id"])
