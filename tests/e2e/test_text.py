"""Text from documents and from a table's metadata stays text: no command, formula or way out."""

import contextlib
import csv
import io
import json
import os
import pty
import re
import subprocess

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support import base_files, column, run, snapshot, write_jsonl
from test_verify import unpack
from tools.locations import VARLAKE

ESCAPES = "\x1b]0;title\x07\x1b[2J\x9b2J\r\x7f\u202e"


def on_terminal(*arguments):
    screen, terminal = pty.openpty()
    with subprocess.Popen([VARLAKE, *map(str, arguments)], stdout=terminal, stderr=terminal):
        os.close(terminal)
        shown = b""
        with contextlib.suppress(OSError):  # How Linux says that the other end has closed.
            while more := os.read(screen, 65536):
                shown += more
    os.close(screen)
    # What the terminal itself and the progress line add.
    return shown.decode().replace("\r\n", "\n").replace("\r\x1b[K", "")


def test_no_control_character_reaches_a_terminal(table, tmp_path):
    file = write_jsonl(tmp_path / f"in{ESCAPES}.jsonl", [{"id": ESCAPES, ESCAPES: ESCAPES}])
    other = write_jsonl(tmp_path / f"other{ESCAPES}.jsonl", [{"id": ESCAPES, ESCAPES: 1}, {}])
    run("write", table, file, "--key", "id")
    commands = [
        [command, table, "--output", output]
        for command in ("scan", "paths", "changes")
        for output in ("table", "csv", "jsonl")
    ]
    commands += [
        ["write", table, other],
        ["write", tmp_path / "declared", file, "--schema", "id string"],
        ["verify", table, "--against", write_jsonl(file, [{"id": ESCAPES, ESCAPES: 1}])],
        ["scan", table, "--select", f"data:['{ESCAPES}x']"],
        ["scan", table, "--explain"],
    ]
    for command in commands:
        shown = on_terminal(*command)
        assert "title" in shown, command
        assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]", shown), command
    assert json.loads(on_terminal("scan", table, "--output", "jsonl"))["id"] == ESCAPES
    assert "is binary" in on_terminal("scan", table, "--output", "arrow")


def test_csv_hands_a_spreadsheet_no_formula(table, tmp_path):
    formulas = ["=1+1", "+A1", "-A1", "@SUM(A1)", "\t=1", " =1", "\r=1", "-1+1", "'=1"]
    harmless = ["-5", "+1.5", "-", "it's", "'quoted'", "a=b", "a;=1", 'x"\n,y']
    documents = [{"t": text, "n": -1e300} for text in formulas + harmless]
    run("write", table, write_jsonl(tmp_path / "in.jsonl", documents))
    select = "data:t::string as `=name`, data:n::double as n"
    text = run("scan", table, "--select", select, "--output", "csv").stdout.decode()
    header, *rows = csv.reader(io.StringIO(text, newline=""))
    assert header == ["'=name", "n"]
    assert [row[0] for row in rows] == ["'" + formula for formula in formulas] + harmless
    assert {float(row[1]) for row in rows} == {-1e300}
    assert '"a;=1"' in text


def test_a_partition_value_stays_in_a_folder_of_its_own(tmp_path):
    values = ["../x", "..", ".", "a/b", "a", "/abs", ".hoodie", "a\\b", "%2F", "/", "\0", "\n", " "]
    table = tmp_path / "deep" / "table"
    file = write_jsonl(tmp_path / "in.jsonl", [{"id": n, "p": p} for n, p in enumerate(values)])
    run("write", table, file, "--key", "id", "--partition-by", "p")
    assert list(table.parent.iterdir()) == [table]
    folders = {file.parent for file in base_files(tmp_path)}
    assert len(folders) == len(values)
    assert {folder.parent for folder in folders} == {table}
    assert sorted(column(table, "p")) == sorted(values)
    run("verify", table, "--against", file)

    long = write_jsonl(file, [{"id": 99, "p": "x" * 300}])
    assert "too long" in run("write", table, long, status=1).stderr
    run("write", table, write_jsonl(file, [{"id": 99, "p": "a"}]))
    assert "warning" not in run("verify", table).stderr


@pytest.mark.usefixtures("shared_json")
@pytest.mark.parametrize("value", ["../x", "/x", ".hoodie", "a/../../x", "."])
def test_a_table_that_escapes_nothing_refuses_a_way_out(value, tmp_path):
    table = unpack("cow/v9_txns_simple_nometa", tmp_path)
    settings = table / ".hoodie/hoodie.properties"
    settings.write_text(
        settings.read_text().replace(
            "hive_style_partitioning=true", "hive_style_partitioning=false"
        )
    )
    row = json.loads(run("scan", table, "--limit", 1).stdout) | {"region": value}
    before = snapshot(tmp_path)
    said = run("write", table, "-", stdin=json.dumps(row).encode(), status=1).stderr
    assert "cannot be a partition folder" in said
    assert {
        path for path in snapshot(tmp_path).keys() - before.keys() if ".aux" not in path.parts
    } == set()


def edit_commit(file, edit):
    reader = fastavro.reader(io.BytesIO(file.read_bytes()))
    [record] = reader
    edit(record)
    with file.open("wb") as output:
        fastavro.writer(output, reader.writer_schema, [record])


def test_a_commit_cannot_point_outside_the_table(tmp_path):
    table, other = tmp_path / "table", tmp_path / "other"
    for folder, word in (table, "own"), (other, "foreign"):
        for version in 1, 2:
            document = json.dumps({"id": 1, "word": word, "version": version}).encode()
            run(
                "write",
                folder,
                "-",
                "--key",
                "id",
                "--type",
                "cow",
                "--cdc",
                "data_before_after",
                stdin=document,
            )
    [theirs] = sorted(other.glob(".*.cdc"))[-1:]

    def point_outside(record):
        [[stat]] = record["partitionToWriteStats"].values()
        stat["cdcStats"] = {f"../other/{theirs.name}": theirs.stat().st_size}

    edit_commit(max((table / ".hoodie/timeline").glob("*_*.commit")), point_outside)
    before = snapshot(other)
    result = run("changes", table, status=1)
    assert b"foreign" not in result.stdout
    assert "is not in the table" in result.stderr
    assert "not a data file of the table" in run("verify", table, status=1).stderr
    run("write", table, "-", "--retain", "0s", stdin=b'{"id":1}')
    assert snapshot(other) == before


@pytest.mark.usefixtures("shared_json")
@pytest.mark.parametrize(
    ("name", "setting"),
    [
        ("cow/v8_nonpartitioned", "hoodie.timeline.path"),
        ("cow/v8_nonpartitioned", "hoodie.timeline.history.path"),
        ("cow/v6_nonpartitioned", "hoodie.archivelog.folder"),
    ],
)
def test_a_setting_cannot_point_outside_the_table(name, setting, tmp_path):
    table = unpack(name, tmp_path)
    with (table / ".hoodie/hoodie.properties").open("a") as properties:
        properties.write(f"{setting}=../../elsewhere\n")
    assert "outside" in run("scan", table, "--as-of", "2999-01-01", status=1).stderr


@pytest.mark.parametrize(
    "name", ["a\" from (select 'hit' as a) --", "'); select 'hit'; --", "a`b\\", "x */ $1 ? {0} %s"]
)
def test_a_name_cannot_alter_generated_sql(name, table, tmp_path):
    def answer(query):
        return [json.loads(line) for line in run("sql", query).stdout.splitlines()]

    quoted = '"' + name.replace('"', '""') + '"'
    run("write", table, write_jsonl(tmp_path / "in.jsonl", [{name: 1}, {name: 2}, {"a": 3}]))
    assert answer(f"select data:{quoted}::int as n from '{table}' where data:{quoted} > 1") == [
        {"n": 2}
    ]
    rows = [{name: 1, "s": {name: name}}, {name: 2, "s": {name: "other"}}]
    pq.write_table(pa.Table.from_pylist(rows), file := tmp_path / "columns.parquet")
    assert answer(f"from '{file}'") == rows
    text = "'" + name.replace("'", "''") + "'"
    assert answer(f"from '{file}' where {quoted} < 3 and s.{quoted} = {text}") == rows[:1]
