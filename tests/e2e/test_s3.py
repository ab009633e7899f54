"""Tables and input on a real S3 server."""

import gzip
import random
import subprocess
import sys
import threading
import time
from collections import Counter
from itertools import count

import hudi
import pyarrow as pa
import pytest

import varlake
from s3_server import KEY, REGION, SECRET, Proxy, Reply, environment, refusal, self_signed
from s3_tables import KEYED, assert_no_remains, documents, scan_history, write
from support import Model, assert_same, column, parse, run, text_of, write_jsonl
from tools import datasets
from tools.locations import VARLAKE


@pytest.mark.parametrize(
    "kind",
    [["--type", "cow", "--cdc", "data_before_after"], ["--log-format", "avro"],
     ["--base-format", "vortex"]],
    ids=lambda flags: flags[1],
)  # fmt: skip
def test_a_table_lives_as_on_a_disk(bucket, tmp_path, kind):
    def live(table, cursor):
        seen = []
        write(table, documents(range(40), 1), *KEYED, "--partition-by", "p", *kind)
        first = scan_history(table)[0]["instant"]
        write(table, documents(range(30, 50), 2), "--pin", "rare")
        write(table, documents(range(5), 3), "--op", "delete")
        write(table, documents(range(3), 2))
        run("delete", table, "--where", "id = 7")
        seen += [column(table, "data"), column(table, "data", "--as-of", first)]
        changes = run("changes", table, "--since", "earliest", "--cursor", cursor).stdout
        seen.append([parse(line) | {"instant": 0} for line in changes.splitlines()])
        assert run("changes", table, "--cursor", cursor).stdout == b""
        run("compact", table)
        run("cluster", table, "--by", "v")
        write(table, documents([60], 4), "--retain-commits", 1, "--active-commits", 1)
        assert "clean" in run("scan", table, "--as-of", first, status=1).stderr
        seen.append(column(table, "data", "--where", "id > 20"))
        write(table, documents(range(4), 9), "--op", "overwrite")
        run("verify", table)
        return [*seen, column(table, "data"), [entry["action"] for entry in scan_history(table)]]

    on_s3 = live(bucket.url("table"), bucket.url("jobs/cursor"))
    for actual, expected in zip(on_s3, live(tmp_path / "table", tmp_path / "cursor"), strict=True):
        assert_same(actual, expected)
    assert bucket.files("table/.hoodie/timeline/history")
    assert_no_remains(bucket)


def test_input_comes_from_objects_folders_and_patterns(bucket, table, tmp_path):
    parts = [documents(range(n, n + 3), 1) for n in range(0, 9, 3)]
    bucket.put("in/day=1/a b.jsonl", text_of(parts[0]))
    bucket.put("in/day=1/empty.jsonl", b"")
    bucket.put("in/day=2/b+.jsonl.gz", gzip.compress(text_of(parts[1])))
    bucket.put("in/_SUCCESS", b"not JSON")
    source = write_jsonl(tmp_path / "c.jsonl", parts[2])
    run("convert", source, bucket.url("files/c.parquet"))
    assert bucket.files("files") == ["files/c.parquet"]
    for name, expected in [
        ("in", parts[0] + parts[1]),
        ("in/", parts[0] + parts[1]),
        ("*/day=?/*.gz", parts[1]),
        ("in/**/a*", parts[0]),
        ("files/c.parquet", parts[2]),
    ]:
        run("write", table, bucket.url(name), "--op", "overwrite")
        assert_same(column(table, "data"), expected)
    for name in "files", "files/*.parquet":
        assert_same(column(bucket.url(name), "data"), parts[2])
    assert_same(column(f"s3a://{bucket.name}/files", "data"), parts[2])


def test_a_write_resumes_with_the_objects_that_are_new(bucket):
    for day in range(2):
        bucket.put(f"in/{day}.jsonl", text_of(documents([day], 1)))
        run("write", bucket.url("table"), bucket.url("in"), "--resume")
    assert_same(column(bucket.url("table"), "data"), documents(range(2), 1))


def test_what_is_missing_or_refused_is_named(bucket, table):
    assert "no such table or file" in run("scan", bucket.url("nothing"), status=1).stderr
    assert "no such bucket" in run("scan", "s3://absent/table", status=1).stderr
    assert "no file matches" in run("write", table, bucket.url("*.json"), status=1).stderr
    bucket.put("taken/notes.txt", b"mine")
    assert "not empty" in write(bucket.url("taken"), [{}], status=1).stderr


def test_hudi_rs_reads_our_table(bucket):
    flags = ["--schema", "id bigint, v bigint, p string", "--type", "cow"]
    write(bucket.url("table"), documents(range(9), 1), *KEYED, *flags)
    write(bucket.url("table"), documents(range(5), 2))
    theirs = hudi.HudiTableBuilder.from_base_uri(bucket.url("table"))
    batches = theirs.with_storage_options(bucket.options).build().read()
    rows = pa.Table.from_batches(batches).select(["id", "v", "p"]).to_pylist()
    assert_same(rows, documents(range(5), 2) + documents(range(5, 9), 1))


def test_python_takes_storage_options(bucket, monkeypatch):
    # Without the options nothing works, and nothing leaves this machine.
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    given, url = {"storage_options": bucket.options}, bucket.url("table")
    bucket.put("in/a.jsonl", text_of(documents(range(9), 1)))
    table = varlake.write(url, bucket.url("in/*.jsonl"), key="id", order_by="v", **given).table
    table.upsert(documents([1], 2))
    table.delete("id = 2")
    table.compact()
    table.cluster("v")
    table.clean()
    assert table.pin("rare") == ["data:rare"]
    assert len(table.history().to_arrow()) == 5
    assert table.paths().to_arrow().num_rows > 0
    assert not table.verify().problems
    with table.changes("earliest", cursor=bucket.url("cursor")) as changes:
        assert changes.to_arrow().num_rows == 11
    assert table.changes(cursor=bucket.url("cursor")).to_arrow().num_rows == 0
    assert pa.table(table).num_rows == varlake.scan(url, **given).count() == 8
    for query in (
        varlake.sql(f"select max(data:v::int) v from '{url}'", **given),
        varlake.sql("select max(data:v::int) v from t", tables={"t": table}),
    ):
        assert query.to_arrow().to_pylist() == [{"v": 2}]
    varlake.convert(bucket.url("in/a.jsonl"), bucket.url("a.vortex"), **given)
    assert len(varlake.VortexFile(bucket.url("a.vortex"), **given)) == 9
    assert SECRET not in repr(table) + repr(table.scan())
    with pytest.raises(varlake.StorageError, match="403"):
        varlake.Table(url)
    with pytest.raises(varlake.UsageError, match="no storage option 'endpont'"):
        varlake.Table(url, storage_options={"endpont": "x"})


def test_credentials_come_from_a_profile_and_the_region_from_the_server(bucket, tmp_path):
    write(bucket.url("table"), documents([1], 1))
    profiles = tmp_path / "credentials"
    profiles.write_text(f"[lake]\naws_access_key_id={KEY}\naws_secret_access_key={SECRET}\n")
    settings = {"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": "", "AWS_REGION": "us-west-2"}
    settings["AWS_SHARED_CREDENTIALS_FILE"] = str(profiles)

    def run_as(profile, *command):
        given = environment(bucket.proxy.server_port, AWS_PROFILE=profile, **settings)
        return subprocess.run(command, env=given, capture_output=True, text=True)

    def redirect(request):
        if f"/{REGION}/" in request.headers["authorization"]:
            return bucket.proxy.forward(request)
        return Reply(301, {"x-amz-bucket-region": REGION, "content-length": "0"}, b"")

    bucket.proxy.answer = redirect
    program = f"import varlake; print(varlake.Table('{bucket.url('table')}').scan().count())"
    for command in [VARLAKE, "scan", bucket.url("table")], [sys.executable, "-c", program]:
        result = run_as("lake", *command)
        assert (result.returncode, result.stderr, result.stdout.count("\n")) == (0, "", 1)
    assert "no AWS credentials" in run_as("none", VARLAKE, "scan", bucket.url("table")).stderr


def test_https_needs_a_trusted_certificate(bucket, tmp_path, monkeypatch):
    write(table := bucket.url("table"), documents([1], 1))
    certificate = self_signed(tmp_path / "server.pem")
    program = f"import varlake; print(varlake.Table('{table}').scan().count())"
    with Proxy(bucket.port, certificate) as secure:
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"https://127.0.0.1:{secure.server_port}")
        assert "certificate" in run("scan", table, status=1).stderr
        assert secure.requests == []
        monkeypatch.setenv("AWS_CA_BUNDLE", str(certificate))
        for command in [VARLAKE, "scan", table], [sys.executable, "-c", program]:
            result = subprocess.run(command, capture_output=True, text=True)
            assert (result.returncode, result.stderr, result.stdout.count("\n")) == (0, "", 1)


def test_secrets_reach_no_message_log_or_file(bucket, monkeypatch):
    monkeypatch.setenv("VARLAKE_S3_LOG_REQUESTS", "true")
    said = write(bucket.url("table"), documents([1], 1), *KEYED).stderr
    assert said.count("s3 request: ") == len(bucket.proxy.requests)
    said += run("scan", f"s3://{KEY}:{SECRET}@{bucket.name}/table", status=2).stderr
    table, source, url = (
        bucket.url("table"),
        bucket.url("in"),
        f"s3://{KEY}:{SECRET}@{bucket.name}/a",
    )
    bucket.put("in", b"{}")
    for arguments in [
        ["write", table, url],
        ["write", table, source, "--rejects", url],
        ["convert", source, url],
        ["convert", url, bucket.url("a.parquet")],
        ["changes", table, "--cursor", url],
        ["verify", table, "--against", url],
    ]:
        said += run(*arguments, status=2).stderr
    monkeypatch.setenv("AWS_SESSION_TOKEN", "made-up-token")
    bucket.proxy.answer = lambda request: refusal(403, "Denied", f"{SECRET} {request.headers}")
    said += run("scan", bucket.url("table"), status=1).stderr
    assert "HTTP 403 Denied" in said
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://{KEY}:{SECRET}@127.0.0.1:{bucket.port}")
    said += run("scan", bucket.url("table"), status=2).stderr
    everything = said.encode() + b"".join(map(bucket.get, bucket.files("table")))
    assert b"made-up" not in everything


def test_listings_are_paged(bucket):
    def two_at_a_time(request):
        if request.is_listing and "max-keys" not in request.target:
            request.target += "&max-keys=2"
        return bucket.proxy.forward(request.signed_anew())

    bucket.proxy.answer = two_at_a_time
    for version in range(2):
        write(bucket.url("table"), documents(range(7), version), *KEYED, "--partition-by", "id")
    assert_same(column(bucket.url("table"), "data"), documents(range(7), 1))
    assert any("continuation-token" in request.target for request in bucket.proxy.requests)
    assert_no_remains(bucket)


def test_large_objects_go_in_parts_and_come_back_in_ranges(bucket):
    noise, proxy = random.Random(1), bucket.proxy
    rows = [{"id": n, "k": n % 7, "text": noise.randbytes(1000).hex()} for n in range(12_000)]
    bucket.put("in.jsonl", text_of(rows))
    lost, together = set(), threading.Barrier(2, timeout=120)

    def answer(request):
        # These two get their replies only if they are under way at once.
        if request.headers.get("range", "").startswith(("bytes=524288-", "bytes=4718592-")):
            together.wait()
        reply = proxy.forward(request)
        if "uploadId" in request.target and request.target not in lost:
            lost.add(request.target)
            return refusal(500, "InternalError")
        return reply

    proxy.answer = answer
    run("write", bucket.url("table"), bucket.url("in.jsonl"), "--key", "id")
    assert len(lost) >= 3
    assert not together.broken
    proxy.answer = proxy.forward
    assert_same(column(bucket.url("table"), "data"), rows)

    fetched = []
    proxy.answer = lambda request: fetched.append(reply := proxy.forward(request)) or reply
    assert sum(column(bucket.url("table"), "data:k::int")) == sum(row["k"] for row in rows)
    assert sum(len(reply.body) for reply in fetched) < 2_000_000


def test_requests_stay_few(bucket):
    def requests_of(*arguments):
        bucket.proxy.requests.clear()
        run(*arguments)
        kinds = ["LIST" if it.is_listing else it.method for it in bucket.proxy.requests]
        print(arguments[0], len(kinds), dict(Counter(kinds)))
        return len(kinds)

    table = bucket.url("table")
    assert requests_of("write", table, datasets.events(1000), *datasets.EVENT_KEY) <= 100
    assert requests_of("scan", table) <= 20
    assert requests_of("write", table, datasets.updates(1000)) <= 100
    assert requests_of("scan", table, "--where", "data:kind = 'commit'") <= 30


def test_a_life_through_a_network_that_throttles_drops_and_stalls(bucket, monkeypatch):
    monkeypatch.setenv("VARLAKE_S3_TIMEOUT", "2")
    proxy, numbers, met = bucket.proxy, count(), Counter()

    def answer(request):
        number = next(numbers)
        faults = ["throttled", "unheard", "unanswered", "failed late", "cut short"]
        fault = "stalled" if number == 40 else faults[number // 7 % 5] if number % 7 == 0 else None
        met[fault] += 1
        if fault in ("throttled", "unheard"):
            return refusal(503, "SlowDown") if fault == "throttled" else None
        reply = proxy.forward(request)
        if fault == "stalled":
            time.sleep(60)
        if fault == "cut short":
            reply.body = reply.body[: len(reply.body) // 2]
        return {"unanswered": None, "failed late": refusal(500, "InternalError")}.get(fault, reply)

    proxy.answer = answer
    table, model = bucket.url("table"), Model(lambda row: row["id"], lambda row: row["v"])
    for version in range(2):
        model.upsert(rows := documents(range(version * 5, version * 5 + 10), version))
        assert "warning" not in write(table, rows, *KEYED).stderr
    run("compact", table)
    assert_same(column(table, "data"), model.documents)
    assert len(met) == 7
    proxy.answer = proxy.forward
    assert len(scan_history(table)) == 3
    assert_no_remains(bucket)
