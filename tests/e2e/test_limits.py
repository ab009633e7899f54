"""What is within the documented limits is stored, and what is beyond is refused."""

import json
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support import column, run
from tools.locations import VARLAKE

MIB = 1 << 20


def measured(*arguments, status=0):
    """Runs with at most 1,024 open files. Gives the messages, and the peak of memory in MiB."""
    # Linux counts a parent's memory as its child's peak, so a small process stands between.
    measure = """if True:
        import resource, subprocess, sys
        resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))
        code = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
        print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
        sys.exit(code)"""
    command = [sys.executable, "-S", "-c", measure, VARLAKE, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert result.returncode == status, result.stderr
    return result.stderr, int(result.stdout) >> 10


def refusal(table, file):
    outcome = measured("write", table, file, status=1)
    assert not table.exists()
    return outcome


def with_values(count):
    return b'{"a":[' + b"0," * (count - 2) + b"0]}"


def nested(depth):
    return b'{"a":' * (depth - 1) + b"[]" + b"}" * (depth - 1)


def with_keys(count, first=0):
    return b"{" + b",".join(b'"%x":0' % key for key in range(first, first + count)) + b"}"


@pytest.mark.parametrize(
    "make",
    [lambda: nested(1000), lambda: with_keys(1_000_000), lambda: with_values(10_000_000)],
    ids=["depth", "keys", "values"],
)
def test_a_document_at_a_limit_is_stored(make, table, tmp_path):
    (file := tmp_path / "in.jsonl").write_bytes(make())
    assert measured("write", table, file)[1] < 950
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
        (lambda: with_values(10_000_001), "values than the limit of 10000000"),
        (lambda: b"[%s,%s]" % ((with_values(5_000_000),) * 2), "values than the limit of 10000000"),
    ],
    ids=["depth", "brackets", "keys", "keys in all", "values", "values in all"],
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


@pytest.mark.parametrize("writer", [pa.ipc.new_stream, pa.ipc.new_file])
def test_an_arrow_batch_is_not_expanded_to_whatever_it_claims(writer, table, tmp_path):
    rows, file = pa.table({"n": pa.repeat(0, 123_456)}), tmp_path / "in.arrow"
    with writer(file, rows.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as out:
        out.write(rows)
    # A compressed buffer starts with the size that it expands to.
    size, magic = (123_456 * 8).to_bytes(8, "little"), b"\x28\xb5\x2f\xfd"
    file.write_bytes(
        file.read_bytes().replace(size + magic, (1 << 32).to_bytes(8, "little") + magic)
    )
    message, peak = refusal(table, file)
    assert "claims to expand beyond the limit" in message
    assert peak < 200


@pytest.mark.parametrize("writer", [pa.ipc.new_stream, pa.ipc.new_file])
def test_nor_is_one_in_input_that_is_compressed_as_a_whole(writer, table, tmp_path):
    rows, sink, file = pa.table({"n": pa.repeat(0, 1234)}), pa.BufferOutputStream(), tmp_path / "in"
    with writer(sink, rows.schema) as out:
        out.write(rows)
    content, size, claimed = sink.getvalue().to_pybytes(), 1234 * 8, (1 << 30) + 8
    start = content.index(bytes(size))
    head, tail = (
        part.replace(size.to_bytes(8, "little"), claimed.to_bytes(8, "little"))
        for part in (content[:start], content[start + size :])
    )
    zeros = pa.compress(bytes(1 << 24), "zstd", asbytes=True) * (claimed >> 24)
    head, tail = (pa.compress(part, "zstd", asbytes=True) for part in (head + bytes(8), tail))
    file.write_bytes(head + zeros + tail)
    message, peak = refusal(table, file)
    assert "claims to expand beyond the limit" in message
    assert peak < 200


def test_a_large_arrow_batch_in_a_stream_is_read_whole(table):
    rows, sink = (
        pa.table({"text": [f"{n:08}" * 125_000 for n in range(70)]}),
        pa.BufferOutputStream(),
    )
    with pa.ipc.new_stream(sink, rows.schema) as out:
        out.write(rows)
    run("write", table, "-", stdin=sink.getvalue().to_pybytes())
    assert run("scan", table).stdout.count(b"00000069") == 125_000


def test_a_long_array_is_not_shredded_into_hundreds_of_empty_columns(table, tmp_path):
    text = b'{"x":[' + with_keys(60) + b",{}" * 3_000_000 + b"]}"
    (file := tmp_path / "in.jsonl").write_bytes(text.replace(b":0", b':{"a":0}'))
    message, peak = measured("write", table, file, status=1)
    assert "--shredding" in message
    assert peak < 950
    run("write", table, file, "--shredding", "off")
    run("verify", table, "--against", file)


def varint(number):
    return bytes([number & 127 | 128]) + varint(number >> 7) if number > 127 else bytes([number])


@pytest.mark.parametrize("codec", ["zstd", "snappy", "gzip", "lz4"])
@pytest.mark.parametrize("kind", [pa.string(), pa.binary(2 * MIB)], ids=["ours", "Arrow's reader"])
def test_a_parquet_page_is_not_expanded_to_whatever_it_claims(codec, kind, table, tmp_path):
    values = pa.array([b"x" * 2 * MIB] * 64, kind)
    file = tmp_path / "in.parquet"
    flags = {"use_dictionary": False, "write_statistics": False, "data_page_size": 1 << 30}
    pq.write_table(pa.table({"c": values}), file, compression=codec, **flags)
    content = file.read_bytes()
    # The first page's header starts with its type and its size, which has five bytes.
    assert content[:7] == b"PAR1\x15\x00\x15"
    assert [byte >> 7 for byte in content[7:12]] == [1, 1, 1, 1, 0]
    file.write_bytes(content[:7] + varint(2 * 2_000_000_000) + content[12:])
    message, peak = refusal(table, file)
    assert "in.parquet" in message
    assert "pages claim to expand beyond the limit" in message
    assert peak < 200


def test_parquet_pages_that_expand_too_far_together_are_refused(table, tmp_path):
    values = pa.array(["x" * 60 * MIB])
    columns = pa.table({f"c{number}": values for number in range(10)})
    flags = {"use_dictionary": False, "write_statistics": False}
    pq.write_table(columns, file := tmp_path / "in.parquet", compression="zstd", **flags)
    assert "limit of 512 MiB" in refusal(table, file)[0]


def test_a_parquet_row_has_the_limits_of_a_document(table, tmp_path):
    file = tmp_path / "in.parquet"
    pq.write_table(pa.table({"c": ["", "x" * 129 * MIB]}), file, compression="zstd")
    assert "row 2: the row is larger than the limit of 128 MiB" in refusal(table, file)[0]

    count = 50_100_000
    nulls = pa.ListArray.from_arrays([0, count], pa.nulls(count, pa.int8()))
    pq.write_table(pa.table({"c": nulls}), file)
    message, peak = refusal(table, file)
    assert "limit of 50000000" in message
    assert peak < 400


def test_more_partitions_than_open_files(table, tmp_path):
    partitions, file = 1_500, tmp_path / "in.jsonl"
    limit = ("--memory-limit", "1GB")
    for version in 1, 2:
        rows = ({"id": n, "p": n % partitions, "v": version} for n in range(2 * partitions))
        file.write_text("\n".join(map(json.dumps, rows)))
        assert measured("write", table, file, "--key", "id", "--partition-by", "p", *limit)[1] < 950
    for command in ["scan"], ["changes"], ["compact"], ["cluster", "--by", "id"], ["verify"]:
        assert measured(command[0], table, *command[1:], *limit)[1] < 950
    assert column(table, "data:v::int") == [2] * 2 * partitions
