"""What is within the documented limits is stored, and what is beyond is refused."""

import subprocess
import sys

import pyarrow as pa
import pytest

from support import run
from tools.locations import VARLAKE

MIB = 1 << 20


def refusal(table, file):
    """The message, and the peak of resident memory in MiB."""
    # Linux counts a parent's memory as its child's peak, so a small process stands between.
    measure = "import resource as r, subprocess as s, sys; code = s.call(sys.argv[1:]); "
    measure += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss); sys.exit(code)"
    command = [sys.executable, "-S", "-c", measure, VARLAKE, "write", table, file]
    result = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert result.returncode == 1, result.stderr
    assert not table.exists()
    return result.stderr, int(result.stdout) >> 10


def nested(depth):
    return b'{"a":' * (depth - 1) + b"[]" + b"}" * (depth - 1)


def with_keys(count, first=0):
    return b"{" + b",".join(b'"%x":0' % key for key in range(first, first + count)) + b"}"


@pytest.mark.parametrize(
    "make", [lambda: nested(1000), lambda: with_keys(1_000_000)], ids=["depth", "keys"]
)
def test_a_document_at_a_limit_is_stored(make, table, tmp_path):
    (file := tmp_path / "in.jsonl").write_bytes(make())
    run("write", table, file)
    run("verify", table, "--against", file)
    assert run("paths", table, "--output", "table").stdout.count(b"\n") <= 1002


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: nested(1001), "deeper than 1000 levels"),
        (lambda: b"[" * MIB + b"]" * MIB, "deeper than 1000 levels"),
        (lambda: with_keys(1_000_001), "limit of 1000000"),
        (
            lambda: b"[%s,%s]" % (with_keys(500_001), with_keys(500_000, 500_001)),
            "limit of 1000000",
        ),
    ],
    ids=["depth", "brackets", "keys", "keys in all"],
)
def test_a_document_beyond_a_limit_is_refused(make, cause, table, tmp_path):
    (file := tmp_path / "in.jsonl").write_bytes(b"{}\n" + make() + b"\n")
    message, peak = refusal(table, file)
    assert "in.jsonl: line 2" in message
    assert cause in message
    assert peak < 400


@pytest.mark.parametrize(
    ("codec", "start", "filling"),
    [
        ("gzip", b'{}\n{"a":"', b"x"),
        ("zstd", b'{}\n{"a":', b" "),
        ("zstd", b'{}\n{"a":[', b"0,"),
    ],
)
def test_a_compression_bomb_is_refused(codec, start, filling, table, tmp_path):
    def compress(text):
        return pa.compress(text, codec, asbytes=True)

    # Members follow one another, and expand to 4 GiB or more.
    (file := tmp_path / "bomb").write_bytes(compress(start) + compress(filling * 4 * MIB) * 1024)
    message, peak = refusal(table, file)
    assert "line 2" in message
    assert "128 MiB" in message
    assert peak < 500
