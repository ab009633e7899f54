"""Which partition a row goes to, and which partitions a filter leaves unopened."""

import shutil

import pytest

from support import assert_same, base_files, column, log_files, parse, run, scan, text_of

DEFAULT = "__HIVE_DEFAULT_PARTITION__"


def write(table, documents, *flags, status=0):
    return run("write", table, "-", *flags, stdin=text_of(documents), status=status)


def days_of(table, times):
    documents = [{"id": i, "t": time} for i, time in enumerate(times)]
    said = write(table, documents, "--key", "id", "--partition-by", "day(t)").stderr
    return [row["t_day"] for row in sorted(scan(table), key=lambda row: row["id"])], said


def test_a_day_comes_from_any_usual_form_of_time(table):
    times = ["2024-03-01", "20240301", "20240301235959", "20240301T010000+0100"]
    times += ["202403011200", "20240301120000.123", "20240301120000123", "20240301.0"]
    times += [1709251200, "1709251200", "1709251200.5", "1709337599999", 1709251200_000_000]
    days, said = days_of(table, [*times, "", None])
    assert days == ["2024-03-01"] * len(times) + [None, None]
    assert {file.parent.name for file in base_files(table)} == {
        "t_day=2024-03-01",
        f"t_day={DEFAULT}",
    }
    assert "warning" not in said


@pytest.mark.parametrize(
    "text", ["20240230", "20240301250000", "2024", "202403", "2024.0301", "-1709251200", "soon"]
)
def test_text_that_is_no_day_is_refused(table, text):
    result = write(table, [{"t": text}], "--partition-by", "day(t)", status=1)
    assert "line 1" in result.stderr
    assert "has no day" in result.stderr


@pytest.mark.parametrize(
    ("times", "warns"),
    [
        ([20240301, 20240302], True),
        ([20240301120000], True),
        ([20240301.0], True),
        (["2024030112"], True),
        ([1709121120], False),
        ([20240299, 20240300, 20240301], False),
    ],
)
def test_numbers_that_look_like_dates_give_a_warning(table, times, warns):
    assert ("looks like a date" in days_of(table, times)[1]) == warns


def test_a_whole_number_with_a_point_is_the_same_key_and_partition(table):
    write(table, [{"id": 1, "p": 3}, {"id": 200, "p": 3}], "--key", "id", "--partition-by", "p")
    result = run("write", table, "-", stdin=b'{"id":1.00,"p":3e0}\n{"id":2e2,"p":3.0}')
    assert "0 inserted, 2 updated" in result.stderr
    assert "warning" not in result.stderr
    assert_same(scan(table, "id, p"), [{"id": 1, "p": 3}, {"id": 200, "p": 3}])

    said = write(table, [{"id": 1.5, "p": 3}]).stderr
    assert "the key $.id is no longer always an integer" in said
    assert_same(column(table, "id"), ["1", "200", "1.5"])


TEXTS = ["a", "a/b", "a=b", "100%", "%41", "A", "a+b c", "é", "\0", "", None, DEFAULT]
CASES = {
    "string": (
        TEXTS,
        [
            "p = 'a'",
            "p = 'a/b'",
            "p = '%41'",
            "p in ('A', 'a+b c', 'é')",
            "p like 'a%'",
            "p < 'A'",
            "p = ''",
            f"p = '{DEFAULT}'",
            "p is null",
            "p > 'a' and id >= 0",
        ],
    ),
    "bigint": (
        [-5, 0, 9, 10, 2**62, None],
        ["p = 10", "p < 10", "p is null", "p is not null", "not (p >= 0)", "p > 9.5"],
    ),
    "int": ([1, 2, None], ["p = 2", "p <> 2"]),
    "boolean": ([True, False, None], ["p", "not p"]),
    "date": (["1969-12-31", "2024-02-29", "2024-03-01", None], ["p >= date '2024-03-01'"]),
}


@pytest.mark.parametrize("kind", CASES)
def test_a_filter_opens_only_partitions_that_may_match(tmp_path, kind):
    values, filters = CASES[kind]
    documents = [{"id": i, "p": value} for i, value in enumerate(values)]
    table, flat = tmp_path / "table", tmp_path / "flat"
    flags = ("--key", "id", "--schema", f"id bigint, p {kind}")
    write(flat, documents, *flags)
    for _ in "base files", "logs":
        write(table, documents, *flags, "--partition-by", "p")
    assert log_files(table)
    folder_of = {row["id"]: row["f"] for row in scan(table, "id, _hoodie_partition_path as f")}

    for where in filters:
        expected = column(flat, "id", "--where", where)
        # Files that are opened in spite of the filter make the scan fail.
        needed = {folder_of[i] for i in expected} | {f"p={DEFAULT}" if kind == "string" else ""}
        files = base_files(table) + log_files(table)
        spoiled = {file: file.read_bytes() for file in files if file.parent.name not in needed}
        assert spoiled
        for file, content in spoiled.items():
            file.write_bytes(bytes(len(content)))
        assert_same(column(table, "id", "--where", where), expected)
        for file, content in spoiled.items():
            file.write_bytes(content)


def test_days_paths_and_deletes_leave_other_partitions_unopened(table):
    documents = [{"id": i, "t": f"2024-03-0{1 + i % 3}T12:00:00Z", "k": i % 2} for i in range(12)]
    write(table, documents, "--key", "id", "--partition-by", "day(t),k")
    for file in base_files(table):
        if file.parent != table / "t_day=2024-03-02" / "k=1":
            file.write_bytes(bytes(file.stat().st_size))
    where = "t_day = '2024-03-02' and k = 1"
    for condition in where, "_hoodie_partition_path = 't_day=2024-03-02/k=1'":
        assert_same(column(table, "data:id::bigint", "--where", condition), [1, 7])
    run("scan", table, "--where", f"{where} or id = 0", status=1)

    explained = parse(run("scan", table, "--where", where, "--explain", "--output", "jsonl").stdout)
    assert explained["files"] == {"read": 1, "skipped": 5, "total": 6}
    run("delete", table, "--where", f"{where} and id = 7")
    assert column(table, "id", "--where", where) == [1]


def test_skipping_needs_none_of_varlakes_own_files(table):
    write(table, [{"id": 1, "p": "a"}, {"id": 2, "p": "b"}], "--key", "id", "--partition-by", "p")
    shutil.rmtree(table / ".hoodie" / ".aux" / "varlake")
    assert column(table, "id", "--where", "p = 'a'") == [1]


def test_a_partition_column_that_became_text_is_still_matched(table):
    write(table, [{"id": 1, "p": 7}, {"id": 2, "p": 10}], "--key", "id", "--partition-by", "p")
    write(table, [{"id": 3, "p": "x"}, {"id": 4, "p": "7"}])
    assert_same(column(table, "id", "--where", "p = '7'"), [1, 4])
    assert_same(column(table, "id", "--where", "p < '7'"), [2])
