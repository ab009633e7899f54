import gzip
import os
import pty
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import orders
from base_formats import base_format  # noqa: F401
from support import (
    assert_same,
    base_files,
    column,
    log_files,
    reported_counts,
    run,
    scan,
    snapshot,
    write_jsonl,
)
from tools.locations import VARLAKE

CODECS = {
    "": bytes,
    ".gz": gzip.compress,
    ".zst": lambda content: pa.compress(content, "zstd", asbytes=True),
}


@pytest.mark.parametrize("suffix", CODECS)
@pytest.mark.parametrize("piped", [False, True], ids=["file", "stdin"])
def test_input_may_be_compressed_in_several_members(tmp_path, table, suffix, piped):
    rows = orders.batches()[0]
    text = write_jsonl(tmp_path / "text", rows).read_bytes()
    content = CODECS[suffix](text[:1000]) + CODECS[suffix](text[1000:])
    file = tmp_path / f"in.jsonl{suffix}"
    file.write_bytes(content)
    run("write", table, "-" if piped else file, "--key", "id", stdin=content if piped else b"")
    assert_same(column(table, "data"), rows)


@pytest.mark.parametrize("shredding", ["auto", "off", "price string, buyer struct<vip: boolean>"])
@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.usefixtures("base_format")
def test_upserts_match_the_model(table, shredding, threads):
    flags = ["--shredding", shredding, "--threads", threads]
    expected = orders.load(table, orders.batches(reshape=True), *flags)
    assert log_files(table)
    assert_same(column(table, "data"), expected)
    assert_same(column(table, "data:price"), [row["price"] for row in expected])
    free = column(table, "id", "--where", "data:price::string = 'free'")
    assert_same(free, [row["id"] for row in expected if row["price"] == "free"])


@pytest.mark.usefixtures("base_format")
def test_a_filter_does_not_bring_back_a_replaced_row(table):
    orders.load(table, [[orders.order(1, 1, price=5)], [orders.order(1, 2, price=900)]])
    assert column(table, "id", "--where", "data:price::bigint = 5") == []
    assert column(table, "id", "--where", "data:price::bigint = 900") == [1]


@pytest.mark.usefixtures("base_format")
def test_a_key_is_unique_across_partitions(table):
    expected = orders.load(
        table, [*orders.batches(), orders.moves()], "--partition-by", "day(time)"
    )
    assert_same(column(table, "data"), expected)
    partitions = scan(table, "_hoodie_partition_path as folder, data:time::string as time")
    days = {(row["folder"], row["time"][:10]) for row in partitions}
    assert len(days) == len({file.parent for file in base_files(table)}) == 4


def test_key_ordering_and_partition_values_are_also_columns(table):
    orders.load(table, orders.batches(), "--partition-by", "buyer.name")
    (row,) = scan(table, "*", "--where", "id = 101")
    assert set(row) == {"id", "time", "buyer_name", "data"}
    assert row["buyer_name"] == "büyer 3"
    assert pa.types.is_timestamp(pq.read_schema(base_files(table)[0]).field("time").type)


@pytest.mark.usefixtures("base_format")
def test_composite_keys_with_separators_stay_apart(tmp_path, table):
    rows = [{"a": "x,b:y", "b": "z"}, {"a": "x", "b": "y,b:z"}]
    run("write", table, write_jsonl(tmp_path / "in.jsonl", rows), "--key", "a,b")
    assert_same(column(table, "data"), rows)


@pytest.mark.usefixtures("base_format")
def test_without_a_key_rows_are_appended(table):
    for _ in range(2):
        run("write", table, "-", stdin=b'{"a":1}\n[2]\nnull\n"s"')
    assert_same(column(table, "data"), [{"a": 1}, [2], None, "s"] * 2)


def test_of_a_repeated_name_the_last_is_kept_with_a_warning(table):
    assert "warning" in run("write", table, "-", stdin=b'{"a":1,"a":2}').stderr
    assert column(table, "data") == [{"a": 2}]


@pytest.mark.usefixtures("base_format")
def test_writers_at_once_lose_nothing_and_repeat_no_key(tmp_path, table):
    batches = [[orders.order(key, n) for key in range(n * 50, n * 50 + 100)] for n in range(4)]
    files = [write_jsonl(tmp_path / f"{n}.jsonl", batch) for n, batch in enumerate(batches)]
    flags = ["--key", "id", "--order-by", "time"]
    with ThreadPoolExecutor(len(files)) as pool:
        list(pool.map(lambda file: run("write", table, file, *flags), files))
    newest = {row["id"]: row for batch in batches for row in batch}
    assert_same(column(table, "data"), newest.values())


GOOD = b'{"id":1,"time":"2030-01-01T00:00:00Z"}\n'
BAD_LINES = {
    "cut short": (b'{"id":2,"time":', "JSON"),
    "two values": (GOOD.strip() + b" 7", "JSON"),
    "bad UTF-8": (b'{"id":2,"time":"2030-01-01T00:00:00Z","s":"\xff"}', "UTF-8"),
    "no key": (b'{"time":"2030-01-01T00:00:00Z"}', r"key.*\bid\b|\bid\b.*key"),
    "null key": (b'{"id":null,"time":"2030-01-01T00:00:00Z"}', r"key.*\bid\b|\bid\b.*key"),
}


@pytest.mark.parametrize("case", BAD_LINES)
@pytest.mark.parametrize("line", [3, 150_000])
def test_bad_input_is_named_and_changes_nothing(tmp_path, table, case, line):
    orders.load(table, orders.batches())
    before = snapshot(table)
    text, cause = BAD_LINES[case]
    (tmp_path / "good.jsonl").write_bytes(GOOD)
    (tmp_path / "bad.jsonl").write_bytes(GOOD * (line - 1) + text + b"\n" + GOOD)
    error = run("write", table, tmp_path / "good.jsonl", tmp_path / "bad.jsonl", status=1).stderr
    assert re.search(rf"bad\.jsonl(:|: line |, line ){line}\b", error), error
    assert re.search(cause, error.partition("bad.jsonl")[2]), error
    assert snapshot(table) == before


@pytest.mark.parametrize("suffix", [".gz", ".zst"])
def test_a_truncated_archive_changes_nothing(tmp_path, table, suffix):
    orders.load(table, orders.batches())
    before = snapshot(table)
    file = tmp_path / f"cut.jsonl{suffix}"
    file.write_bytes(CODECS[suffix](GOOD * 1000)[:-3])
    assert file.name in run("write", table, file, status=1).stderr
    assert snapshot(table) == before


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        (["--kye", "id"], "--kye"),
        (["--key", "price"], "price"),
        (["--order-by", "time["], "time["),
        (["--threads", "many"], "--threads"),
        (["--shredding", "k strnig"], "strnig"),
        (["--memory-limit", "lots"], "--memory-limit"),
        (["--memory-limit", "512"], "less than 1MB"),
    ],
)
def test_a_wrong_flag_is_named_and_changes_nothing(table, flags, named):
    orders.load(table, orders.batches())
    before = snapshot(table)
    assert named in run("write", table, "-", *flags, stdin=GOOD, status=2).stderr
    assert snapshot(table) == before


def test_a_failed_first_write_leaves_no_table(tmp_path, table):
    assert "absent.jsonl" in run("write", table, tmp_path / "absent.jsonl", status=1).stderr
    run("write", table, "-", "--key", "wrong", stdin=GOOD, status=1)
    assert not table.exists()


def test_the_summary_is_one_line_on_standard_error(table):
    orders.load(table, orders.batches())
    result = run("write", table, "-", stdin=GOOD)
    assert result.stdout == b""
    assert re.fullmatch(r"[^\r\n\x1b]*\d ?m?s\b[^\r\n\x1b]*MB/s[^\r\n\x1b]*\n", result.stderr)
    assert reported_counts(result) == {"inserted": 0, "updated": 1, "stale": 0}


def test_a_terminal_shows_progress_before_the_input_ends(table):
    screen, terminal = pty.openpty()
    os.set_blocking(screen, False)
    command = [VARLAKE, "write", table, "-"]
    shown = b""
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=terminal) as process:
        for _ in range(200):
            process.stdin.write(GOOD * 25_000)
            with suppress(BlockingIOError):
                shown += os.read(screen, 4096)
            if b"rows" in shown:
                break
    os.close(terminal)
    os.close(screen)
    assert process.returncode == 0
    assert re.search(rb"\r[^\n]*\d rows", shown), shown


@pytest.mark.parametrize(
    ("text", "warns"),
    [
        ("20240101T120000+0200", False),
        ("20240101T1230.5", True),
        ("31.01.2024", True),
        ("1-31-2024", True),
        ("1.2.3", False),
    ],
)
def test_times_that_are_ordered_as_text_give_a_warning(tmp_path, table, text, warns):
    source = write_jsonl(tmp_path / "in.jsonl", [{"id": 1, "t": text}])
    assert (
        "warning" in run("write", table, source, "--key", "id", "--order-by", "t").stderr
    ) == warns
