import csv
import io
import os
import pty
import random
import re
import subprocess

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import orders
from support import (
    assert_same,
    base_files,
    column,
    decode_variant,
    parse,
    read_jsonl,
    run,
    scan,
    write_jsonl,
)
from tools.locations import VARLAKE

SELECT = "id, data:note::string as note, data:v as v"
NOTE = 'a "b",\nc'


@pytest.fixture
def small(table):
    lines = rb'{"id":1,"note":"a \"b\",\nc","v":{"n":12345678901234567890.123456789}}'
    run("write", table, "-", "--key", "id", stdin=lines + b'\n{"id":2,"v":[true]}')
    return table


V = [parse('{"n":12345678901234567890.123456789}'), [True]]


def test_json_lines_nest_variants_and_keep_every_digit(small):
    expected = [{"id": 1, "note": NOTE, "v": V[0]}, {"id": 2, "note": None, "v": V[1]}]
    assert_same(scan(small, SELECT), expected)
    assert_same(scan(small, SELECT, "--output", "jsonl"), expected)


def test_csv(small):
    text = run("scan", small, "--select", SELECT, "--output", "csv").stdout.decode()
    header, *rows = csv.reader(io.StringIO(text, newline=""))
    assert header == ["id", "note", "v"]
    assert_same([[*row[:2], parse(row[2])] for row in rows], [["1", NOTE, V[0]], ["2", "", V[1]]])


def test_arrow_carries_unshredded_variants(small):
    stream = run("scan", small, "--select", SELECT, "--output", "arrow").stdout
    assert b"arrow.parquet.variant" in stream
    rows = pa.ipc.open_stream(stream).read_all().to_pylist()
    assert_same([row["note"] for row in rows], [NOTE, None])
    assert [set(row["v"]) for row in rows] == [{"metadata", "value"}] * 2
    assert_same([decode_variant(row["v"]) for row in rows], V)


def test_a_terminal_gets_a_table(small):
    screen, terminal = pty.openpty()
    select = ["--select", "id, data:v[0] as first"]
    subprocess.run([VARLAKE, "scan", small, *select], stdout=terminal, check=True)
    shown = os.read(screen, 4096).decode()
    os.close(terminal)
    os.close(screen)
    for text in shown, run("scan", small, *select, "--output", "table").stdout.decode():
        assert re.search(r"id\b.*first(.|\n)*2\b.*true", text)
        assert "{" not in text


def test_limit(table):
    orders.load(table, orders.batches())
    assert [len(scan(table, "id", "--limit", limit)) for limit in (0, 7, 1000)] == [0, 7, 330]


def test_a_closed_pipe_ends_the_scan_quietly(table):
    run("write", table, "-", stdin=b'{"a":"0123456789"}\n' * 100_000)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([VARLAKE, "scan", table], **pipes) as process:
        assert process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""


def explain(source, *flags):
    return parse(run("scan", source, "--explain", "--output", "jsonl", *flags).stdout)


def test_explain_shows_that_only_the_path_is_read(table):
    # Incompressible, since a small file is fetched whole along with its footer.
    noise = random.Random(1)
    orders.load(table, [[orders.order(n, 0, blob=noise.randbytes(2000).hex()) for n in range(300)]])
    select = ["--select", "data:buyer.name::string"]
    leaf = "data.typed_value.buyer.typed_value.name.typed_value"
    report = explain(table, *select)
    assert [it["path"] for it in report["leaf_columns"]] == [leaf]
    assert report["columns"]["total"] == pq.read_metadata(base_files(table)[0]).num_columns
    assert 0 < report["bytes"]["read"] < report["bytes"]["skipped"]
    text = run("scan", table, "--explain", *select).stdout.decode()
    assert leaf in text
    assert re.search("row groups +1 of 1 read, 0 skipped", text)


@pytest.mark.parametrize("path", ["id", "data:id::bigint"])
def test_explain_shows_row_groups_skipped_by_statistics(table, path):
    orders.load(table, orders.batches()[:1])
    assert explain(table, "--where", f"{path} >= 299")["rows"] == 1
    groups = explain(table, "--where", f"{path} > 299")["row_groups"]
    assert groups == {"read": 0, "skipped": 1, "total": 1}


def test_statistics_do_not_hide_a_match_in_the_residual(tmp_path, table):
    file = write_jsonl(tmp_path / "in.jsonl", [{"n": 1}, {"n": 2}, {"n": "450"}])
    run("write", table, file, "--shredding", "n bigint")
    assert column(table, "data", "--where", "data:n::bigint = 450") == [{"n": "450"}]


@pytest.mark.parametrize(
    ("flags", "status", "named"),
    [
        (["--select", "nope"], 2, "nope"),
        (["--where", "id = = 1"], 2, "id = = 1"),
        (["--output", "xml"], 2, "xml"),
        (["--select", "data:note::bigint"], 1, "INVALID_VARIANT_CAST"),
        (["--select", "parse_json(data:note::string)"], 1, "MALFORMED_RECORD_IN_PARSING"),
    ],
)
def test_errors(small, flags, status, named):
    assert named in run("scan", small, *flags, status=status).stderr


def test_a_missing_source_is_named(table):
    assert str(table) in run("scan", table, status=1).stderr


@pytest.mark.parametrize("command", ["write", "scan", "convert"])
def test_help_has_an_example(command):
    assert re.search(rf"(?is)example.*varlake {command} ", run(command, "--help").stdout.decode())


@pytest.mark.parametrize("shredding", ["auto", "off", "price string"])
def test_convert_both_ways(tmp_path, shredding):
    rows = [row for batch in orders.batches(reshape=True) for row in batch]
    parquet, back = tmp_path / "out.parquet", tmp_path / "back.jsonl"
    run("convert", write_jsonl(tmp_path / "in.jsonl", rows), parquet, "--shredding", shredding)
    assert ("typed_value" in str(pq.read_metadata(parquet).schema)) == (shredding != "off")
    assert column(parquet, "data") == rows
    run("convert", parquet, back)
    assert read_jsonl(back) == rows


def test_files_carry_the_annotation_statistics_and_a_page_index(table):
    orders.load(table, orders.batches()[:1])
    (file,) = base_files(table)
    metadata = pq.read_metadata(file)
    assert re.search(r"group .*data \(Variant", str(metadata.schema))
    group = metadata.row_group(0)
    chunks = {group.column(n).path_in_schema: group.column(n) for n in range(group.num_columns)}
    assert all(chunk.has_offset_index for chunk in chunks.values())
    assert {chunk.compression for chunk in chunks.values()} == {"ZSTD"}
    for path, bounds in {
        "id": (0, 299),
        "data.typed_value.id.typed_value": (0, 299),
        "data.typed_value.buyer.typed_value.name.typed_value": ("büyer 0", "büyer 6"),
    }.items():
        assert chunks[path].has_column_index
        assert (chunks[path].statistics.min, chunks[path].statistics.max) == bounds


def test_columns_that_arrow_spells_its_own_way_are_read_and_rewritten(tmp_path):
    source, copy = tmp_path / "source.parquet", tmp_path / "copy.parquet"
    columns = {
        "embedding": pa.array([[0.5, 1.5], None], pa.list_(pa.float32(), 2)),
        "large": pa.array(["a", None], pa.large_string()),
        "coded": pa.array(["b", None]).dictionary_encode(),
        "at": pa.array([1500, None], pa.timestamp("ms")),
    }
    pq.write_table(pa.table(columns).slice(0, 1), source)
    run("convert", source, copy)
    row = {"embedding": [0.5, 1.5], "large": "a", "coded": "b", "at": "1970-01-01 00:00:01.5"}
    assert scan(source) == scan(copy) == [row]


def test_a_uuid_is_known_by_its_parquet_annotation(tmp_path):
    file = tmp_path / "ids.parquet"
    pq.write_table(
        pa.table({"id": pa.array([bytes(range(16))], pa.uuid())}), file, store_schema=False
    )
    assert scan(file) == [{"id": "00010203-0405-0607-0809-0a0b0c0d0e0f"}]


def test_partition_columns_come_from_the_names_of_folders(tmp_path):
    rows = [
        {"n": 1, "city": "a/b c+é", "year": 2024},
        {"n": 2, "city": None, "year": 2025},
        {"n": 3, "city": "007", "year": -1},
    ]
    pq.write_to_dataset(pa.Table.from_pylist(rows), tmp_path, partition_cols=["city", "year"])
    assert_same(scan(tmp_path), rows)
    assert column(tmp_path, "n", "--where", "year > 2024 or city = '007'") == [3, 2]
    assert (
        "1 of 3 read"
        in run("scan", tmp_path, "--where", "year = 2024", "--explain").stdout.decode()
    )


def test_a_pattern_names_what_a_shell_would_but_no_files_of_a_table(tmp_path):
    rows = [{"n": n, "year": 2024 + n, "day": 7} for n in range(2)]
    pq.write_to_dataset(pa.Table.from_pylist(rows), tmp_path / "p", partition_cols=["year", "day"])
    (tmp_path / "p/year=2024/notes.txt").write_text("not data")
    assert scan(tmp_path / "p/year=*") == [{"n": 0, "day": 7}, {"n": 1, "day": 7}]
    (tmp_path / "p/year=2024/notes.txt").unlink()
    for pattern in "p/**/*", "p/**/**/*.parquet":
        assert column(tmp_path / pattern, "n") == [0, 1]
    run("write", tmp_path / "t", "-", stdin=b"{}")
    assert len(scan(tmp_path / "**/day=7")) == 2
    for pattern in "t/*", "**/*.parquet":
        for command in ["scan"], ["write", tmp_path / "copy"]:
            assert "belongs to a table" in run(*command, tmp_path / pattern, status=1).stderr


def test_integers_are_not_rounded_to_fit_another_files_doubles(tmp_path):
    pq.write_table(pa.table({"a": [2**53 + 1]}), tmp_path / "1.parquet")
    pq.write_table(pa.table({"a": [0.5]}), tmp_path / "2.parquet")
    assert "2.parquet" in run("scan", tmp_path, status=1).stderr
