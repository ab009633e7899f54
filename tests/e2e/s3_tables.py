"""Small tables on S3."""

import subprocess

from s3_server import environment
from support import parse, run, text_of
from tools.locations import VARLAKE

KEYED = ["--key", "id", "--order-by", "v"]
LEASE = "table/.hoodie/.locks/table_lock.json"


def documents(ids, version):
    return [{"id": n, "v": version, "p": f"a b+&<é{n % 2}"} for n in ids]


def write(table, rows, *flags, status=0):
    return run("write", table, "-", *flags, stdin=text_of(rows), status=status)


def start(port, *arguments, **settings):
    command = [VARLAKE, *map(str, arguments)]
    return subprocess.Popen(
        command, env=environment(port, **settings), stderr=subprocess.PIPE, text=True
    )


def assert_no_remains(bucket):
    assert "inflight" not in str(scan_history(bucket.url("table")))
    for folder in ".temp", ".heartbeat", ".locks/drafts":
        assert bucket.files(f"table/.hoodie/{folder}") == []
    instants = {entry["instant"] for entry in scan_history(bucket.url("table"))}
    for file in bucket.files("table"):
        assert "/.hoodie" in file or any(instant in file for instant in instants)
    run("verify", bucket.url("table"))


def scan_history(table):
    return [parse(line) for line in run("history", table).stdout.splitlines()]
