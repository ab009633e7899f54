"""Real processes that race for one table, are killed, and share it with Java Hudi."""

import json
import os
import random
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from support import assert_same, column, run, scan, text_of, write_jsonl
from tools.hudi_spark import HudiError
from tools.locations import VARLAKE

KEYED = ["--key", "id", "--order-by", "v"]
SCHEMA = "id bigint, v bigint, p string"
SHORT_HISTORY = ["--retain-commits", 2, "--active-commits", 2, "--compact-logs", 3]


def pending(table):
    names = os.listdir(table / ".hoodie/timeline")
    done = {name.split("_")[0] for name in names if "_" in name}
    return {name.split(".")[0] for name in names if name.endswith("inflight")} - done


def assert_no_remains(table):
    assert not pending(table)
    left = [*table.rglob("*.draft"), *table.glob(".hoodie/lock")]
    left += [*table.glob(".hoodie/.temp/*"), *table.glob(".hoodie/.heartbeat/[0-9]*")]
    assert left == []
    run("verify", table)


@pytest.mark.parametrize("place", ["disk", "s3"])
def test_racing_writers_lose_no_update_and_double_no_key(request, table, place):
    if place == "s3":
        bucket = request.getfixturevalue("bucket")
        os.environ["AWS_ENDPOINT_URL"] = bucket.options["aws_endpoint_url"]
        table = bucket.url("table")
    writers, rounds = 3, 4 if place == "disk" else 2

    def rows_of(writer, turn):
        """Each writer inserts the same new keys, and one of its own."""
        shared = range(turn * 5, turn * 5 + 10)
        ids = [*shared, 1000 + turn * writers + writer]
        return [{"id": n, "v": turn * writers + (writer + n) % writers} for n in ids]

    def work(writer):
        for turn in range(rounds):
            rows = text_of(rows_of(writer, turn))
            assert (
                "warning" not in run("write", table, "-", *KEYED, *SHORT_HISTORY, stdin=rows).stderr
            )
            run(*[["compact", table], ["cluster", table, "--by", "v"], ["clean", table]][writer])
            # Cleaning may overtake a reader, but never hides a row from it.
            seen = subprocess.run([VARLAKE, "scan", table], capture_output=True)
            ids = [json.loads(line)["id"] for line in seen.stdout.splitlines()]
            assert len(set(ids)) == len(ids)
            assert seen.returncode == 1 or set(ids) >= {row["id"] for row in rows_of(writer, turn)}

    with ThreadPoolExecutor(writers) as pool:
        list(pool.map(work, range(writers)))
    written = [row for w in range(writers) for turn in range(rounds) for row in rows_of(w, turn)]
    latest = {row["id"]: row for row in sorted(written, key=lambda row: row["v"])}
    assert_same(column(table, "data"), latest.values())
    run("verify", table)


@pytest.mark.parametrize("kind", ["mor", "cow"])
def test_a_process_can_be_killed_at_any_moment(table, tmp_path, kind):
    """VARLAKE_KILLS sets how many operations are tried."""
    chance, lock, rows = random.Random(kind), table / ".hoodie/lock", {}
    flags = [*KEYED, *SHORT_HISTORY, "--type", kind, "--partition-by", "p"]
    held_for, caught, turn = 0.0, 0, 0
    while (turn := turn + 1) <= int(os.environ.get("VARLAKE_KILLS", 15)) or not caught:
        assert turn < 200 or caught, "no kill came amid a commit"
        batch = [{"id": n, "v": turn, "p": n % 3} for n in chance.sample(range(300), 60)]
        source = write_jsonl(tmp_path / "in.jsonl", batch)
        upserted = rows | {row["id"]: row for row in batch}
        kept = {n: row for n, row in rows.items() if n % 17 != turn % 17}
        operations = [
            (["write", table, source, *flags], upserted),
            (["write", table, source, *flags], upserted),
            (["delete", table, "--where", f"id in {tuple(range(turn % 17, 300, 17))}"], kept),
            (["cluster", table, "--by", "v"], rows),
            (["compact", table], rows),
        ]
        arguments, new_rows = chance.choice(operations) if rows else operations[0]
        stale = lock.read_bytes() if lock.exists() else None
        with subprocess.Popen(
            [VARLAKE, *map(str, arguments)], stderr=subprocess.DEVNULL
        ) as process:
            while process.poll() is None and read_if_there(lock) in (stale, None):
                time.sleep(0.0005)
            start = time.monotonic()
            if turn == 1:
                process.wait()
                held_for = time.monotonic() - start
            time.sleep(chance.uniform(0, held_for))
            process.kill()
        assert process.returncode in (0, -signal.SIGKILL)
        caught += bool(pending(table))
        found = column(table, "data")
        outcomes = [new_rows] if process.returncode == 0 else [new_rows, rows]
        assert sorted(found, key=lambda row: row["id"]) in [
            [outcome[n] for n in sorted(outcome)] for outcome in outcomes
        ]
        rows = {row["id"]: row for row in found}
    run("write", table, write_jsonl(source, [{"id": 1000, "v": 0, "p": 0}]))
    run("clean", table)
    assert len(scan(table)) == len(rows) + 1
    assert_no_remains(table)


def read_if_there(file):
    try:
        return file.read_bytes()
    except FileNotFoundError:
        return None


JAVA = {
    "hoodie.datasource.write.table.type": "COPY_ON_WRITE",
    "hoodie.write.concurrency.mode": "OPTIMISTIC_CONCURRENCY_CONTROL",
    "hoodie.clean.failed.writes.policy": "LAZY",
    "hoodie.write.lock.provider": "org.apache.hudi.client.transaction.lock."
    "FileSystemBasedLockProvider",
    "hoodie.write.lock.wait_time_ms": "50",
    "hoodie.write.lock.wait_time_ms_between_retry": "20",
    "hoodie.write.lock.max_wait_time_ms_between_retry": "20",
    "hoodie.write.lock.client.wait_time_ms_between_retry": "20",
    "hoodie.write.lock.num_retries": "10000",
    "hoodie.write.lock.client.num_retries": "10000",
}
OTHER_LOCK = {
    "hoodie.write.lock.provider": "org.apache.hudi.client.transaction.lock.InProcessLockProvider"
}
IMPATIENT = {"hoodie.write.lock.num_retries": "2", "hoodie.write.lock.client.num_retries": "2"}


def rows_in(partition, ids, version):
    return [{"id": n, "v": version, "p": partition} for n in ids]


def create_shared(table, rows):
    flags = [*KEYED, "--type", "cow", "--partition-by", "p", "--schema", SCHEMA]
    run("write", table, "-", *flags, stdin=text_of(rows))


def java_write(java_hudi, table, rows, options):
    java_hudi.write(table, write_jsonl(table.parent / "java.jsonl", rows), SCHEMA, options)


def is_stopped(process):
    event = os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
    return event.si_code == os.CLD_STOPPED


@contextmanager
def paused_amid_a_write(table, rows):
    """Gives its instant. The write is repeated until it is caught before its last checks."""
    source = write_jsonl(table.parent / "ours.jsonl", rows)
    while True:
        with subprocess.Popen([VARLAKE, "write", table, source], stderr=subprocess.PIPE) as ours:
            while ours.poll() is None and not pending(table):
                pass
            ours.send_signal(signal.SIGSTOP)
            try:
                instants = pending(table) if ours.poll() is None and is_stopped(ours) else None
                if instants and not any(table.glob(f"*/*_{min(instants)}.parquet")):
                    yield instants.pop()
                    break
            finally:
                ours.send_signal(signal.SIGCONT)
                assert ours.wait() == 0, ours.stderr.read()


def committed(table):
    return [json.loads(line)["instant"] for line in run("history", table).stdout.splitlines()]


def test_java_waits_for_our_lock(java_hudi, table):
    create_shared(table, rows_in("a", range(3), 1))
    with (
        paused_amid_a_write(table, rows_in("a", range(3), 2)),
        pytest.raises(HudiError, match=r"(?i)unable to acquire (the )?lock"),
    ):
        java_write(java_hudi, table, rows_in("a", [0], 3), JAVA | IMPATIENT)
    java_write(java_hudi, table, rows_in("a", [1], 3), JAVA)
    assert {row["id"]: row["v"] for row in scan(table)} == {0: 2, 1: 3, 2: 2}


@pytest.mark.parametrize(
    ("options", "partition", "survives"),
    [(JAVA | OTHER_LOCK, "b", True), (JAVA | OTHER_LOCK, "a", False), ({}, "b", False)],
    ids=["heeds our heartbeat", "changes our file group", "rolls us back"],
)
def test_we_finish_a_write_that_java_overtook_without_the_lock(
    java_hudi, table, options, partition, survives
):
    create_shared(table, rows_in("a", range(3), 1))
    ours, theirs = rows_in("a", range(3), 2), rows_in(partition, [5], 1)
    with paused_amid_a_write(table, ours) as instant:
        java_write(java_hudi, table, theirs, options)
        assert (instant in pending(table)) == bool(options)
    assert (instant in committed(table)) == survives
    assert_same(scan(table), ours + theirs)
    assert_no_remains(table)


def test_java_and_we_update_one_file_group_at_once(java_hudi, table):
    create_shared(table, rows_in("a", range(1000), 0))

    def java():
        for n in range(3):
            while True:
                try:
                    java_write(java_hudi, table, rows_in("a", [n], 1), JAVA)
                    break
                except HudiError as error:
                    if "HoodieWriteConflictException" not in str(error):
                        raise
                    conflicts.append(n)

    conflicts, ours = [], []
    with ThreadPoolExecutor(1) as pool:
        theirs = pool.submit(java)
        # Were we never to rest, Java would never win.
        while not theirs.done() and len(conflicts) < 2 and len(ours) < 900:
            ours.append(len(ours) + 3)
            run("write", table, "-", stdin=text_of(rows_in("a", ours[-1:], 1)))
            time.sleep(0.3)
        theirs.result()
    assert conflicts
    assert sorted(column(table, "id", "--where", "v = 1")) == [0, 1, 2, *ours]
    assert len(java_hudi.read(table)) == len(scan(table)) == 1000
