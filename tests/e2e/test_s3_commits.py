"""Commits and the lock on S3, when replies are lost and requests come late."""

import json
import queue
import random
import threading
import time
from email.utils import formatdate

import pytest

from s3_server import Proxy, Reply, refusal
from s3_tables import KEYED, LEASE, assert_no_remains, documents, scan_history, start, write
from support import assert_same, column, run, scan, write_jsonl


def test_a_write_survives_the_loss_of_each_first_reply(bucket):
    proxy, lost = bucket.proxy, set()

    def answer(request):
        reply = proxy.forward(request)
        if request.method != "PUT" or (request.path, request.body) in lost:
            return reply
        lost.add((request.path, request.body))
        return None

    proxy.answer = answer
    write(bucket.url("table"), documents(range(3), 1))
    assert_same(column(bucket.url("table"), "data"), documents(range(3), 1))
    assert json.loads(bucket.get(LEASE))["expired"]


def is_decision(request):
    return request.path.endswith(LEASE) and b"varlakeCommit" in request.body


@pytest.mark.parametrize("has_landed", [False, True])
@pytest.mark.parametrize("step", ["decision", "copy"])
def test_a_commit_without_an_answer_is_reported_as_unknown(bucket, monkeypatch, step, has_landed):
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    monkeypatch.setenv("VARLAKE_S3_LOCK_LEASE", "1")
    table, proxy = bucket.url("table"), bucket.proxy
    write(table, documents([1], 1))

    def answer(request):
        if not (request.is_commit if step == "copy" else is_decision(request)):
            return proxy.forward(request)
        proxy.answer = lambda request: None
        if has_landed:
            proxy.forward(request)
        return None

    proxy.answer = answer
    assert "it is unknown whether" in write(table, documents([2], 1), status=1).stderr
    proxy.answer = proxy.forward
    write(table, documents([3], 1))
    is_decided = has_landed or step == "copy"
    assert_same(column(table, "data"), documents([1, 2, 3] if is_decided else [1, 3], 1))
    assert_no_remains(bucket)


def test_a_copy_that_the_server_finishes_late_changes_nothing(bucket, monkeypatch):
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    table, proxy, begun = bucket.url("table"), bucket.proxy, {}
    write(table, documents([1], 1), *KEYED)

    def answer(request):
        if not request.is_commit:
            return proxy.forward(request)
        source, target = request.headers["x-amz-copy-source"], request.path
        begun[target.split("/", 2)[2]] = bucket.get(source.split("/", 2)[2])
        return refusal(504, "GatewayTimeout")

    proxy.answer = answer
    assert "it is unknown whether" in write(table, documents([2], 1), status=1).stderr
    proxy.answer = proxy.forward
    write(table, documents([2, 3], 2))
    bucket.put(*begun.popitem())
    assert_same(column(table, "data"), documents([1], 1) + documents([2, 3], 2))
    assert_no_remains(bucket)


def test_a_200_without_a_result_is_not_a_success(bucket):
    proxy, cut_short = bucket.proxy, set()

    def answer(request):
        is_slow = request.is_commit or (request.method == "POST" and "uploadId" in request.target)
        if not is_slow or request.path in cut_short:
            return proxy.forward(request)
        cut_short.add(request.path)
        body = b'<?xml version="1.0" encoding="UTF-8"?>\n   '
        return Reply(200, {"content-length": str(len(body))}, body)

    proxy.answer = answer
    rows = [{"text": random.Random(n).randbytes(1 << 20).hex()} for n in range(10)]
    write(bucket.url("table"), rows)
    assert len(cut_short) == 2
    assert_same(column(bucket.url("table"), "data"), rows)


def test_a_lock_cannot_have_a_commit_placed_outside_the_table(bucket):
    write(bucket.url("table"), documents([1], 1))
    bucket.put("table/.hoodie/.locks/drafts/1", b"planted")
    lease = json.loads(bucket.get(LEASE)) | {"varlakeCommit": "1/%2E%2E/%2E%2E/other"}
    bucket.put(LEASE, json.dumps(lease).encode())
    assert "outside the table" in write(bucket.url("table"), [{}], status=1).stderr
    assert not any("other" in request.path for request in bucket.proxy.requests)


@pytest.mark.parametrize("ignored", ["if-none-match", "if-match", None])
def test_a_store_without_conditional_writes_is_only_read(bucket, ignored):
    write(bucket.url("table"), documents([1], 1))

    def answer(request):
        if not ignored and {"if-match", "if-none-match"} & set(request.headers):
            return refusal(501, "NotImplemented")
        request.headers.pop(ignored, None)
        return bucket.proxy.forward(request.signed_anew())

    bucket.proxy.answer, before = answer, bucket.files("table")
    assert "lacks conditional writes" in write(bucket.url("table"), [{}], status=1).stderr
    assert bucket.files("table") == before
    assert len(scan(bucket.url("table"))) == 1


PAUSES = {
    "request": lambda request: request.method == "PUT" and request.path.endswith(".requested"),
    "marker": lambda request: ".marker." in request.path,
    "data file": lambda request: request.method == "PUT" and "/table/." not in request.path
    and request.path.endswith(".parquet"),
    "decision": is_decision,
    "commit": lambda request: request.is_commit,
    "tidying": lambda request: request.is_listing and "ledger" in request.target,
}  # fmt: skip


@pytest.mark.parametrize("pause", PAUSES)
def test_a_paused_writer_is_overtaken_and_harms_nothing(bucket, tmp_path, pause):
    table, is_paused, may_go_on = bucket.url("table"), threading.Event(), threading.Event()
    write(table, documents([1, 2], 1), *KEYED, "--type", "cow")
    source = write_jsonl(tmp_path / "in.jsonl", documents([1, 3], 2))
    with Proxy(bucket.port) as slow:
        # Held on its way, a request has passed every check that its sender could make.
        def answer(request):
            if PAUSES[pause](request):
                is_paused.set()
            if is_paused.is_set():
                may_go_on.wait()
            return slow.forward(request)

        slow.answer = answer
        with start(slow.server_port, "write", table, source, VARLAKE_S3_LOCK_LEASE="1") as paused:
            try:
                assert is_paused.wait(120)
                write(table, documents([3, 4], 3))
                write(table, documents([2], 3), "--op", "delete")
            finally:
                may_go_on.set()
            assert paused.wait() == 0, paused.stderr.read()
    write(table, documents([2], 2))
    assert_same(column(table, "data"), documents([1], 2) + documents([3, 4], 3))
    assert len(scan_history(table)) == 4
    assert_no_remains(bucket)


def test_a_dead_writers_file_that_arrives_after_its_rollback_is_not_read(bucket, tmp_path):
    table, on_its_way = bucket.url("table"), queue.Queue()
    source = write_jsonl(tmp_path / "in.jsonl", documents([1], 1))
    with Proxy(bucket.port) as slow:
        slow.answer = lambda it: on_its_way.put(it) if PAUSES["data file"](it) else slow.forward(it)
        with start(
            slow.server_port, "write", table, source, *KEYED, VARLAKE_S3_LOCK_LEASE="1"
        ) as dead:
            late = on_its_way.get(timeout=120)
            dead.kill()
        write(table, documents([1], 2), *KEYED)
        assert slow.forward(late).status == 200
    assert_same(column(table, "data"), documents([1], 2))
    assert len(run("changes", table, "--since", "earliest").stdout.splitlines()) == 1
    write(table, documents([1], 3), "--retain-commits", 1)
    run("clean", table)
    assert_same(column(table, "data"), documents([1], 3))
    assert_no_remains(bucket)


@pytest.mark.parametrize("is_copy", [False, True])
def test_a_request_that_lands_after_archiving_hides_no_commit(bucket, is_copy):
    table, flags = bucket.url("table"), (*KEYED, "--partition-by", "id", "--active-commits", 2)
    write(table, documents([0], 1), *flags)
    requested, completed = (
        next(name for name in bucket.files("table/.hoodie/timeline") if mark in name)
        for mark in (".requested", "_")
    )
    late = requested.replace(requested.split("/")[-1][:17], completed.split("_")[-1][:17])
    content = bucket.get(requested)
    for key in range(1, 7):
        write(table, documents([key], 1))
    # As in another engine's table, only the listing then says which files there are.
    settings = "table/.hoodie/hoodie.properties"
    bucket.put(settings, bucket.get(settings).replace(b"varlake.created=true\n", b""))
    bucket.put("table/.hoodie/.aux/varlake/slices", b"")
    bucket.put(requested if is_copy else late, content)
    assert_same(column(table, "data"), documents(range(7), 1))
    for key in 0, 2:
        write(table, documents([key], 2))
    assert sorted(column(table, "id")) == list(range(7))
    assert not {requested, late} & set(bucket.files("table/.hoodie/timeline"))


def test_no_name_is_removed_and_then_used(bucket):
    """The removal could time out, and land after the file."""
    table = bucket.url("table")
    write(table, documents(range(4), 1), *KEYED, "--active-commits", 1, "--pin", "id")
    for key in range(4):
        write(table, documents([key], 2), "--op", "delete")
    assert bucket.files("table/.hoodie/timeline/history")
    removed = set()
    for request in bucket.proxy.requests:
        # Caches and drafts can be lost without harm.
        if request.method == "DELETE" and not request.path.endswith(("/slices", ".next")):
            removed.add(request.path)
        assert request.method != "PUT" or request.path not in removed


def test_a_plan_is_withdrawn_before_its_time_is_recorded_as_rolled_back(bucket):
    table, proxy = bucket.url("table"), bucket.proxy
    for version in 1, 2:
        write(table, documents([1], version), *KEYED)

    def answer(request):
        return refusal(403, "No") if PAUSES["data file"](request) else proxy.forward(request)

    proxy.answer = answer
    run("compact", table, status=1)
    steps = [f"{request.method} {request.path}" for request in proxy.requests]
    withdrawn, recorded = (
        next(n for n, step in enumerate(steps) if step.startswith(method) and part in step)
        for method, part in (("DELETE", "compaction.requested"), ("PUT", "/rolled_back/"))
    )
    assert withdrawn < recorded


def test_a_lease_goes_by_the_servers_clock(bucket, tmp_path):
    """Our clock is a day ahead, so by it Java's lease has long run out."""
    proxy, day, looks = bucket.proxy, 86_400, threading.Semaphore(0)
    write(bucket.url("table"), documents([1], 1))
    javas = {"expired": False, "validUntil": int(time.time() - day + 3600) * 1000, "owner": "java"}
    bucket.put(LEASE, json.dumps(javas, indent=2).encode())

    def answer(request):
        reply = proxy.forward(request.signed_anew())
        reply.headers["date"] = formatdate(time.time() - day, usegmt=True)
        if request.path.endswith(LEASE):
            looks.release()
        return reply

    proxy.answer = answer
    source = write_jsonl(tmp_path / "in.jsonl", documents([2], 1))
    with start(proxy.server_port, "write", bucket.url("table"), source) as waiting:
        try:
            assert all(looks.acquire(timeout=120) for _ in range(3))
            assert json.loads(bucket.get(LEASE)) == javas
        finally:
            bucket.put(LEASE, json.dumps(javas | {"expired": True}).encode())
        assert waiting.wait() == 0
    ours = json.loads(bucket.get(LEASE))
    assert ours.keys() == javas.keys()
    assert ours["validUntil"] < javas["validUntil"]
    assert len(scan(bucket.url("table"))) == 2
