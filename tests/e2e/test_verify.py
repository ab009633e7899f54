"""`verify` passes on whole tables, and fails on each kind of damage and on a changed input."""

import gzip
import json
import re
import shutil
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import vortex

from base_formats import base_format  # noqa: F401
from support import base_files, log_files, parse, run, snapshot, write_jsonl
from test_spark_tables import EXPECTED, TABLES
from tools.datasets import REAL_SETS


def problems(table, *flags):
    result = run("verify", table, *flags, "--output", "jsonl", status=1)
    return [f"{row['check']}: {row['message']}" for row in map(parse, result.stdout.splitlines())]


def unpack(name, folder):
    zipfile.ZipFile(EXPECTED.parent / TABLES[name]["zip"]).extractall(folder)
    return folder / TABLES[name]["table_dir"]


@pytest.mark.parametrize("name", TABLES)
def test_javas_tables_pass(name, tmp_path):
    said = run("verify", unpack(name, tmp_path)).stderr
    assert f" {len(TABLES[name]['rows'])} rows" in said
    assert ("more than one row" in said) == ("duplicate key" in TABLES[name]["covers"])


@pytest.mark.usefixtures("shared_json")
def test_a_java_table_is_checked_by_hadoops_checksums(tmp_path):
    table = unpack("spark_gold/table_evo_promotion", tmp_path)
    log = next(file for file in log_files(table) if file.suffix != ".crc")
    # In the schema's name, where no reader would notice.
    log.write_bytes(log.read_bytes().replace(b'_record"', b'_recorD"', 1))
    assert "Hadoop's checksums" in problems(table)[0]


@pytest.mark.usefixtures("shared_json")
@pytest.mark.parametrize("data", REAL_SETS, ids=lambda data: data.name)
def test_real_sets_equal_their_input(data, table):
    run("write", table, data.file, *data.flags)
    said = run("verify", table, "--against", data.file, "--memory-limit", "4MB").stderr
    assert f" {data.rows:,} rows" in said


def day(number, keys):
    return [{"id": key, "at": number, "user": {"name": f"u{key}", "tags": [1, 2]}} for key in keys]


@pytest.fixture(scope="module", params=["parquet", "vortex"])
def lived(request, tmp_path_factory):
    """A base file that history needs, a current one and a log, from three inputs."""
    folder = tmp_path_factory.mktemp("lived")
    days = [day(1, range(100)), day(2, range(10)), day(3, range(5, 15))]
    inputs = [write_jsonl(folder / f"day{n}.jsonl", rows) for n, rows in enumerate(days, 1)]
    flags = "--key", "id", "--order-by", "at", "--base-format", request.param
    for file in inputs:
        run("write", folder / "table", file, *flags)
        if file == inputs[1]:
            run("compact", folder / "table")
    return folder / "table", inputs


def commits(table):
    return sorted((table / ".hoodie/timeline").glob("*_*"))


def by_age(files):
    return sorted(files, key=lambda file: file.name.split("_")[1 if ".log." in file.name else 2])


def base(table):
    return by_age(base_files(table))[-1]


def cut(file, size):
    file.write_bytes(file.read_bytes()[:size])


def forget(table, commit):
    for file in (table / ".hoodie/timeline").glob(commit.name.split("_")[0] + "*"):
        file.unlink()


def double_the_base(table):
    shutil.copy(base(table), table / ("ffff" + base(table).name[4:]))


def rewrite_base(table, edit):
    file = base(table)
    if file.suffix == ".vortex":
        rows = vortex.open(str(file)).to_arrow().read_all()
        vortex.io.write(edit(rows), str(file))
    else:
        pq.write_table(edit(pq.ParquetFile(file, arrow_extensions_enabled=False).read()), file)


def with_variant(metadata, value):
    def edit(rows):
        data = [{"metadata": b"\1\0\0", "value": b"\0"}] * len(rows)
        data[42] = {"metadata": metadata, "value": value}
        return rows.drop_columns("data").append_column("data", pa.array(data))

    return lambda table: rewrite_base(table, edit)


DAMAGE = {
    "base missing": (lambda t: base(t).unlink(), "is missing.*current rows"),
    "log missing": (lambda t: by_age(log_files(t))[-1].unlink(), "is missing.*current rows"),
    "history missing": (lambda t: by_age(base_files(t))[0].unlink(), "is missing.*time travel"),
    "base cut": (lambda t: cut(base(t), -1), "file: .* bytes, and the commit"),
    "log emptied": (lambda t: cut(by_age(log_files(t))[-1], 0), "file: .* has 0 bytes"),
    "commit cut": (lambda t: cut(commits(t)[1], 300), "timeline: .*deltacommit"),
    "commit emptied": (lambda t: cut(commits(t)[0], 0), "timeline: .* it is empty"),
    "completion lost": (lambda t: commits(t)[-1].unlink(), "timeline: .* has lost the commit"),
    "last instant lost": (lambda t: forget(t, commits(t)[-1]), "timeline: .* has lost the commit"),
    "first instant lost": (lambda t: forget(t, commits(t)[0]), "timeline: .* has lost"),
    "properties cut": (
        lambda t: cut(t / ".hoodie/hoodie.properties", 40),
        "timeline: .*properties",
    ),
    "options missing": (
        lambda t: (t / ".hoodie/.aux/varlake/options.properties").unlink(),
        "options.properties is missing",
    ),
    "stray file": (double_the_base, "file: .*ffff.* does not name it"),
    "doubled keys": (double_the_base, "key: keys with more than one row: 100, such as '0'"),
    "rows lost": (
        lambda t: rewrite_base(t, lambda rows: rows[:99]),
        "99 rows, and its commit wrote 100",
    ),
    "value cut": (with_variant(b"\1\0\0", b"\x15ab"), "row: .*row 42.*MALFORMED_VARIANT"),
    "not UTF-8": (with_variant(b"\1\0\0", b"\x05\xff"), "row: .*row 42.*not valid UTF-8"),
    "unsorted keys": (with_variant(b"\x11\2\0\1\2ba", b"\0"), "row: .*row 42.*claims to be sorted"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_is_found(damage, lived, table):
    shutil.copytree(lived[0], table)
    harm, expected = DAMAGE[damage]
    harm(table)
    assert re.search(expected, "\n".join(problems(table)))


@pytest.mark.parametrize("rewrite", [["compact"], ["cluster", "--by", "id"]])
@pytest.mark.usefixtures("base_format")
def test_history_that_starts_with_a_rewrite_needs_no_file_before_it(table, rewrite):
    for version in 1, 2:
        run("write", table, "-", "--key", "id", stdin=b'{"id":1,"v":%d}' % version)
    run(rewrite[0], table, *rewrite[1:])
    run("clean", table, "--retain-commits", 1)
    assert len(list(table.glob("*_*-*-*"))) == 1
    run("verify", table)


def test_a_whole_table_passes_untouched_also_after_cleaning_and_archiving(lived, table):
    shutil.copytree(lived[0], table)
    before = snapshot(table)
    assert "100 rows" in run("verify", table, "--against", *lived[1]).stderr
    assert snapshot(table) == before
    for _ in range(3):
        run(
            "write",
            table,
            lived[1][2],
            "--compact-logs",
            2,
            "--retain",
            "0s",
            "--active-commits",
            1,
        )
    assert any((table / ".hoodie/timeline/history").iterdir())
    assert "warning" not in run("verify", table, "--against", *lived[1]).stderr
    base(table).unlink()
    assert "is missing" in problems(table)[0]


CHANGES = [
    ('"u50"', '"U50"', 'line 51: key \'50\': data:user.name is "U50" here, and "u50" in the table'),
    ('"u50","tags":[1,2]', '"u50","tags":[1,"2"]', 'data:user.tags[1] is "2" here, and 2 in'),
    ('"id":50,', '"id":50,"x":null,', "line 51: key '50': data:x is null here, and missing in"),
    ('"id":50,', '"id":500,', "line 51: key '500': the table has no such row"),
    ('"at":1,"id":7,', '"at":9,"id":7,', "line 8: key '7': data:at is 9 here, and 3 in the table"),
    (
        "[1,2]",
        "[2,1]",
        "line 16: key '15': data:user.tags[0] is 2 here, and 1 in the table (the first of 85",
    ),
]


@pytest.mark.parametrize(("old", "new", "expected"), CHANGES)
def test_a_changed_input_is_found(old, new, expected, lived, tmp_path):
    table, (first, *others) = lived
    changed = tmp_path / "changed.jsonl"
    changed.write_text(first.read_text().replace(old, new))
    [found] = [it for it in problems(table, "--against", changed, *others) if str(changed) in it]
    assert expected in found


def test_spelling_and_losing_versions_do_not_count(lived, tmp_path):
    table, (first, *others) = lived
    respelt = first.read_text().replace("[1,2]", "[ 1.00, 2 ]").replace('"u', '"\\u0075')
    run("verify", table, "--against", "-", *others, stdin=respelt.replace('"u3"', '"x"').encode())


def test_some_of_the_inputs_pass_only_as_partial(lived):
    table, (_, second, _) = lived
    assert "no document accounts for: 90," in "".join(problems(table, "--against", second))
    run("verify", table, "--against", second, "--partial")
    changed = second.read_bytes().replace(b'"u2"', b'"x"')
    assert (
        "line 3"
        in run("verify", table, "--against", "-", "--partial", stdin=changed, status=1).stderr
    )


@pytest.mark.usefixtures("base_format")
def test_a_row_that_is_newer_by_a_nanosecond_is_newer(table, tmp_path):
    rows = [{"id": 1, "at": f"2026-01-01T00:00:00.00000000{n}Z"} for n in (1, 2, 3)]
    files = [write_jsonl(tmp_path / f"{n}.jsonl", [row]) for n, row in enumerate(rows)]
    run("write", table, files[1], "--key", "id", "--order-by", "at")
    run("verify", table, "--against", files[1], files[0])
    run("verify", table, "--against", files[0], "--partial")
    assert "data:at is" in problems(table, "--against", files[2], "--partial")[0]


@pytest.mark.usefixtures("base_format")
def test_without_a_key_copies_are_counted(table, tmp_path):
    documents = [{"a": 1, "b": 1}, {"a": 1, "b": 1}, {"a": 2, "b": 2}, "text"]
    run("write", table, write_jsonl(tmp_path / "in.jsonl", documents))

    def against(rows):
        return ["--against", write_jsonl(tmp_path / "again.jsonl", rows)]

    run("verify", table, *against(documents[::-1]))
    assert "line 5: the table has no such row" in problems(table, *against([*documents, "text"]))[0]
    assert "accounts for: 1," in problems(table, *against(documents[1:]))[0]
    changed = [*documents[:2], {"a": 2, "b": 3}, "other"]
    assert (
        "line 3: the table has no such row; beside the likest, data:b is 3"
        in problems(table, *against(changed))[0]
    )


@pytest.mark.usefixtures("base_format")
def test_declared_columns_and_delete_markers(table, tmp_path):
    schema = "id bigint, m map<string,double>, s struct<v: variant>, _hoodie_is_deleted boolean"
    documents = [{"id": n, "m": {"a": 1, "b": n}, "s": {"v": [n]}} for n in range(3)]
    deletion = {"id": 1, "_hoodie_is_deleted": True}
    first = write_jsonl(tmp_path / "first.jsonl", documents)
    second = write_jsonl(tmp_path / "second.jsonl", [deletion])
    run("write", table, first, "--key", "id", "--schema", schema)
    assert "deleted here, but the table has it" in problems(table, "--against", first, second)[0]
    run("write", table, second)
    run("verify", table, "--against", first, second)
    documents[2]["m"]["b"] = 5
    assert (
        'm["b"] is 5.0 here'
        in problems(table, "--against", write_jsonl(first, documents), second)[0]
    )


def test_every_form_of_input_is_replayed(shared_json, tmp_path):
    rows = [{"id": n, "name": f"n{n}"} for n in range(3)]
    (array := tmp_path / "array.json").write_text(json.dumps(rows, indent=1))
    (wrapped := tmp_path / "wrapped.json").write_text(json.dumps({"Records": rows}))
    pq.write_table(pa.Table.from_pylist(rows), typed := tmp_path / "typed.parquet")
    (bad := tmp_path / "bad.jsonl").write_text('{"id":1,"name":"n1"}\n{"id":\n')
    cases = [
        (array, [], "line 6"),
        (wrapped, ["--records", "Records"], "line 1"),
        (typed, [], "row 2"),
        (bad, ["--rejects", tmp_path / "rejects"], "line 1"),
    ]
    for file, flags, place in cases:
        table = tmp_path / file.stem
        run("write", table, file, "--key", "id", *flags)
        run("verify", table, "--against", file, *flags)
        run("write", table, "-", stdin=b'{"id":1,"name":"other"}')
        [found] = problems(table, "--against", file, *flags)
        assert f"{file}: {place}" in found
        assert 'name is "n1" here, and "other" in the table' in found

    for name, form, key in (
        ("debezium_mysql_products", "debezium", "id"),
        ("mongo_treasury_yields", "mongo", "_id"),
    ):
        file, table = shared_json / f"{name}.jsonl.gz", tmp_path / form
        run("write", table, file, "--key", key, "--format", form)
        run("verify", table, "--against", file, "--format", form)
        shorter = b"".join(gzip.decompress(file.read_bytes()).splitlines(True)[:-1])
        run("verify", table, "--against", "-", "--format", form, stdin=shorter, status=1)


@pytest.mark.usefixtures("base_format")
def test_a_change_stream_with_late_events_and_unchanged_values(table, tmp_path):
    def event(lsn, key, **row):
        image = {"after" if row else "before": {"id": key, **row}}
        return {
            "op": "u" if row else "d",
            "source": {"connector": "postgresql", "lsn": lsn},
            **image,
        }

    batches = [
        [event(1, 1, text="long", n=1), event(2, 2, text="gone", n=1)],
        [event(5, 1, text="__debezium_unavailable_value", n=2), event(6, 2)],
        [event(3, 2, text="late", n=2)],
    ]
    files = [write_jsonl(tmp_path / f"{n}.jsonl", batch) for n, batch in enumerate(batches)]
    for file in files:
        run("write", table, file, "--key", "id", "--format", "debezium")
    assert " 1 rows" in run("verify", table, "--against", *files).stderr
    run("verify", table, "--against", files[1], "--partial")
    files[0].write_text(files[0].read_text().replace("long", "lung"))
    assert 'data:text is "lung" here' in problems(table, "--against", *files)[0]

    [tombstones] = (table / ".hoodie/.aux/varlake/ledger").glob("2*")
    tombstones.unlink()
    assert tombstones.name in problems(table)[0]


def test_damaged_or_lost_positions_fail(table, tmp_path):
    # More files than a commit lists itself.
    files = [write_jsonl(tmp_path / f"{n}.jsonl", [{"n": n}]) for n in range(40)]
    run("write", table, *files, "--resume")
    run("verify", table)
    [positions] = (table / ".hoodie/.aux/varlake/ledger").glob("*.positions")
    positions.write_bytes(positions.read_bytes().replace(b"39.jsonl", b"93.jsonl"))
    assert positions.name in problems(table)[0]
    positions.unlink()
    assert positions.name in problems(table)[0]


def test_a_table_passes_while_a_writer_replaces_its_tombstones(table, tmp_path):
    rows = write_jsonl(tmp_path / "rows.jsonl", day(1, range(60)))
    run("write", table, rows, "--key", "id", "--order-by", "at")
    with ThreadPoolExecutor() as pool:
        deleting = pool.submit(run, "write", table, rows, "--op", "delete", "--commit-every", 1)
        while not deleting.done():
            run("verify", table)
        deleting.result()


@pytest.mark.parametrize("kind", ["mor", "cow"])
@pytest.mark.usefixtures("base_format")
def test_every_operation_can_be_replayed(tmp_path, table, kind):
    steps = [
        ("upsert", day(9, range(20))),
        ("overwrite", day(2, range(10))),
        ("delete", [{"id": 0}, {"id": 1, "at": 1}, {"id": 2, "at": 3}]),
        ("where", "data:user.name::string in ('u3', 'u4') or at = 7"),
        ("insert", day(1, [2, 3]) + day(7, [4, 5, 10]) + day(8, [10])),
        ("upsert", day(2, [0])),
    ]
    against = []
    for number, (operation, what) in enumerate(steps):
        if operation == "where":
            run("delete", table, "--where", what)
        else:
            what = write_jsonl(tmp_path / str(number), what)
            flags = ("--key", "id", "--order-by", "at", "--type", kind, "--op", operation)
            run("write", table, what, *flags)
        against.append(what if operation == "upsert" else f"{operation}:{what}")
        run("verify", table, "--against", *against)
    for left_out in range(1, len(steps)):
        assert problems(table, "--against", *against[:left_out], *against[left_out + 1 :])
    (found,) = problems(table, "--against", *against, "where:id = 6")
    assert found.endswith("line 7: key '6': it is deleted where id = 6, but the table has it")


@pytest.mark.usefixtures("base_format")
def test_a_delete_by_condition_is_replayed_without_keys(tmp_path, table):
    file = write_jsonl(tmp_path / "in", day(1, range(4)))
    run("write", table, file)
    run("delete", table, "--where", "data:id::int < 2")
    run("write", table, file)
    run("verify", table, "--against", file, "where:data:id::int < 2", file)
    assert problems(table, "--against", file, file, "where:data:id::int < 2")
