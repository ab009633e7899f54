"""Filters that leave out pages give the rows that Python finds."""

import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support import assert_same, base_files, column, parse, run, scan, write_jsonl

ROWS = 40_000


def document(rng, key):
    made = {"id": key, "n": rng.randrange(10**6), "pad": rng.randbytes(60).hex()}
    made["name"] = f"{made['n']:07}"
    if made["n"] // 50_000 % 3:
        made["patchy"] = made["n"] / 4 + 0.125
        made["tags"] = [{"t": rng.randbytes(8).hex()} for _ in range(rng.randrange(4))]
    made["mixed"] = str(made["n"]) if rng.random() < 0.001 else made["n"]
    return made


@pytest.fixture(scope="module")
def clustered(tmp_path_factory):
    """With some rows updated in a log, out of their order."""
    rng, folder = random.Random(7), tmp_path_factory.mktemp("pages")
    documents = {key: document(rng, key) for key in range(ROWS)}
    table = folder / "table"
    run("write", table, write_jsonl(folder / "a.jsonl", documents.values()), "--key", "id")
    run("cluster", table, "--by", "data:n::bigint")
    updates = {key: document(rng, key) for key in rng.sample(range(ROWS), 200)}
    run("write", table, write_jsonl(folder / "b.jsonl", updates.values()))
    return table, list((documents | updates).values())


@pytest.mark.parametrize("seed", range(4))
def test_ranges_give_whole_documents(clustered, seed):
    table, documents = clustered
    rng = random.Random(seed)
    low = rng.choice([it["n"] for it in documents if "patchy" in it])
    high, key = low + rng.choice([300, 3000, 70_000]), rng.randrange(ROWS)
    for where, passes in {
        f"data:n between {low} and {high}": lambda it: low <= it["n"] <= high,
        f"data:mixed::bigint between {low} and {high}": lambda it: low <= it["n"] <= high,
        f"data:name >= '{low:07}' and data:name < '{high:07}'": lambda it: low <= it["n"] < high,
        f"data:patchy::double between {low / 4} and {high / 4}": lambda it: (
            low / 4 <= it.get("patchy", -1) <= high / 4
        ),
        f"data:patchy is null and id % 97 = {seed}": lambda it: (
            "patchy" not in it and it["id"] % 97 == seed
        ),
        f"id = {key} or data:n < 100": lambda it: it["id"] == key or it["n"] < 100,
    }.items():
        found = sorted(column(table, "data", "--where", where), key=lambda it: it["id"])
        assert_same(found, [it for it in documents if passes(it)])


def test_a_path_through_an_array_follows_skipped_pages(clustered):
    table, documents = clustered
    rows = scan(table, "id, data:tags[1].t::string as t", "--where", "id % 1500 = 0")
    assert {row["id"]: row["t"] for row in rows} == {
        it["id"]: it["tags"][1]["t"] if len(it.get("tags", [])) > 1 else None
        for it in documents
        if it["id"] % 1500 == 0
    }


def test_one_row_of_one_large_row_group_costs_a_few_pages(tmp_path):
    rng, file = random.Random(1), tmp_path / "rows.parquet"
    texts = [rng.randbytes(20).hex() for _ in range(200_000)]
    rows = pa.table({"n": range(len(texts)), "text": texts})
    pq.write_table(rows, file, use_dictionary=False, data_page_size=8192, write_page_index=True)
    assert column(file, "text", "--where", "n = 123456") == [texts[123456]]
    assert explained(file, "n = 123456")["bytes"]["read"] < file.stat().st_size / 20


def explained(source, where):
    return parse(run("scan", source, "--where", where, "--explain", "--output", "jsonl").stdout)


@pytest.mark.parametrize("kind", ["text", "number"])
def test_bloom_filters_find_a_random_key_for_us_and_for_duckdb(kind, table, tmp_path, duck):
    rng = random.Random(3)
    keys = [
        rng.randbytes(8).hex() if kind == "text" else rng.randrange(-(2**62), 2**62)
        for _ in range(120_020)
    ]
    stored, absent = keys[20:], keys[:20]
    source = write_jsonl(tmp_path / "in.jsonl", [{"k": key} for key in stored])
    # With more threads, timing decides where row groups end.
    run("write", table, source, "--key", "k", "--memory-limit", "8MB", "--threads", 1)
    [file] = base_files(table)
    metadata = pq.read_metadata(file)
    row_groups = metadata.num_row_groups
    assert row_groups > 1
    assert all(metadata.row_group(i).num_rows >= 8192 for i in range(row_groups)), "gets no filter"
    for key in stored[::9000]:
        assert column(table, "k", "--where", f"k = {key!r}") == [key]
        probe = f"select bloom_filter_excludes from parquet_bloom_probe('{file}', 'k', {key!r})"
        excluded = [row[0] for row in duck.execute(probe).fetchall()]
        assert 0 < sum(excluded) < row_groups
        assert explained(table, f"k = {key!r}")["row_groups"]["read"] == row_groups - sum(excluded)
    assert sum(explained(table, f"k = {key!r}")["row_groups"]["read"] for key in absent) < 5
    many = ", ".join(map(repr, stored[::500] + absent))
    assert sorted(column(table, "k", "--where", f"k in ({many})")) == sorted(stored[::500])
    assert explained(table, f"k != {absent[0]!r}")["rows"] == len(stored)
    assert explained(table, f"not (k = {absent[0]!r})")["rows"] == len(stored)


def test_another_writers_bloom_filters_skip_row_groups(tmp_path, duck):
    file = tmp_path / "duck.parquet"
    rows = "select range % 50 * 2 as n, 'v' || n as text from range(10000)"
    duck.execute(f"copy ({rows}) to '{file}'")
    for hit, miss in [
        ("n = 42", "n = 43"),
        ("n = 42.0", "n = '43'"),
        ("text = 'v42'", "text = 'v43'"),
    ]:
        assert explained(file, hit)["rows"] == 200
        assert explained(file, miss)["row_groups"]["read"] == 0
