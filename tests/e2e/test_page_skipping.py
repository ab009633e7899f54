"""Filters that leave out pages give the rows that Python finds."""

import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support import assert_same, column, parse, run, scan, write_jsonl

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
    where = ["--where", "n = 123456"]
    assert column(file, "text", *where) == [texts[123456]]
    read = parse(run("scan", file, *where, "--explain", "--output", "jsonl").stdout)["bytes"][
        "read"
    ]
    assert read < file.stat().st_size / 20
