"""SQL against answers worked out by hand, with and without pushing."""

import os
import re
import subprocess
from collections import Counter
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import varlake
from support import parse, run, write_jsonl
from tools.locations import VARLAKE

EVENTS = [
    {"id": 1, "kind": "post", "n": 2, "v": 7, "user": "ann", "tags": ["a", "b"], "ok": True},
    {"id": 2, "kind": "post", "n": 10, "v": 8, "user": "bob", "tags": ["b"], "odd.name": 1},
    {"id": 3, "kind": "like", "n": 2.5, "v": "x", "user": "ann", "items": [{"q": 1}, {"q": 4.5}]},
    {"id": 4, "n": 1e-5, "v": [], "user": None, "at": "2024-02-29T12:00:00+01:00", "from": "é"},
]

ANSWERS = {
    "select data:kind, count(*) from e group by 1 order by 1": [
        ("like", 1),
        ("post", 2),
        (None, 1),
    ],
    "select id from e order by data:n": [(4,), (1,), (3,), (2,)],
    "select sum(data:n), max(data:n), round(min(data:n) + 1, 5) from e": [(14.50001, 10, 1.00001)],
    "select data:n::int from e where id = 3": [(2,)],
    "select id from e where data:n > 2 and data:v != 8": [(3,)],
    "select id from e where data:v > (select avg(id) from e) order by id": [(1,), (2,)],
    "select id from e where data:n = (select 2.5e0)": [(3,)],
    "select id from e where data:n between id and 3": [(1,)],
    "select id from e where data:ok": [(1,)],
    "select upper(data:user), data:kind || '!', len(data:tags), len(data:user) from e where id = 1": [
        ("ANN", "post!", 2, 3)
    ],
    "select data:user.upper() from e where data:user like 'b%'": [("BOB",)],
    "select strftime(data:at, '%Y'), hour(data:at) from e where id = 4": [("2024", 11)],
    "select coalesce(data:odd, data:n) * 2 from e where id = 3": [(5,)],
    "select data:['odd.name'], data:\"odd.name\", data:tags[0] from e where id = 2": [(1, 1, "b")],
    "select data:from::string, data:at::timestamp, data:at::timestamptz, data:at::date from e where id = 4": [
        ("é", datetime(2024, 2, 29, 11), datetime(2024, 2, 29, 11, tzinfo=UTC), date(2024, 2, 29))
    ],
    "select data:n::decimal(4,2), data:items::json, data:items[0]::string from e where id = 3": [
        (Decimal("2.50"), '[{"q":1},{"q":4.5}]', '{"q":1}')
    ],
    "select data:tags::varchar[], list_contains(data:tags, 'b') from e where id = 2": [
        (["b"], True)
    ],
    "select is_variant_null(data:user), data:user is null, data:x is null from e where id = 4": [
        (True, False, True)
    ],
    "select variant_get(data, '$.v', 'int'), try_variant_get(data, '$.user', 'int'), schema_of_variant(data:tags) from e where id = 1": [
        (7, None, "ARRAY<STRING>")
    ],
    # Rows that the query does not cast hold values that would not convert.
    "select sum(data:v::int) from e where upper(data:kind) = 'POST'": [(15,)],
    "select sum(case when data:kind = 'post' then data:v::int end) from e": [(15,)],
    "select id from e where data:kind = 'post' and data:v::int > 7": [(2,)],
    "select id from e where id % 4 in (1, 2) and data:v::int > 7": [(2,)],
    "select tag, count(*) from e, unnest(data:tags) t(tag) group by tag order by tag": [
        ("a", 1),
        ("b", 2),
    ],
    "select sum(item:q), max(item:q::int) from e, unnest(e.data:items) as t(item)": [(5.5, 4)],
    "select id, unnest(data:tags)::string from e where id > 1": [(2, "b")],
    "select count(*) from e, unnest(data:v)": [(0,)],
    "select list_transform(data:items, lambda data: data:q::double) from e where id = 3": [
        ([1, 4.5],)
    ],
    "select sum(x) from (select data:n as x from e where id < 4)": [(14.5,)],
    "with p as (select * from e) select a.id, b.id from p a join p b on a.data:user = b.data:user and a.id < b.id": [
        (1, 3)
    ],
    "select a.id, b.data:n is null from e a left join e b on a.id = b.id + 3 where b.data:kind is null order by 1": [
        (1, True),
        (2, True),
        (3, True),
    ],
    "select id from e qualify row_number() over (partition by data:user::string order by data:n desc) = 2": [
        (1,)
    ],
    "select id from e a where exists (from e where id > a.id and data:user = a.data:user)": [(1,)],
    "select data:kind::string from e group by data:kind having data:kind = 'post'": [("post",)],
    "select data:user u from e where id = 1 union all select data:v from e where id = 2 order by u": [
        (8,),
        ("ann",),
    ],
    "select * from e where data:kind = 'like'": [(3, EVENTS[2])],
    "select e from e where data:kind::string = 'like' and data:n::int = 2": [
        ({"id": 3, "data": EVENTS[2]},)
    ],
    "select columns('^[iv]'), data:n from e where id = 1": [(1, 2)],
    "select b:n, a from e t(a, b) where a = 2": [(10, 2)],
    "select _hoodie_record_key, * exclude (data) from e where id = 1": [("1", 1)],
    'select j:a.b::int, parse_json(j):a from (select \'{"a": {"b": 1}}\' j)': [(1, {"b": 1})],
    "select data.user, data.n::int, e.data.tags from e where data.kind = 'post' and data.n < 3": [
        ("ann", 2, ["a", "b"])
    ],
    "select greatest(data:n, 3), least(3, data:n), nullif(data:n, 2.5::double), data:n // 4 from e where id in (2, 3) order by id": [
        (10, 3, 10, 2),
        (3, 2.5, None, 0),
    ],
    "select id from e where data:n in (2.5::double, id + 1) order by id": [(1,), (3,)],
    "select id from e where data:n in (select 2.5::double)": [(3,)],
    "select id from e where id::double in (select data:n from e)": [(2,)],
    "select (select data:n from e where id = 3) + 1, (select max(data:n) from e where id > 2) * 2": [
        (3.5, 5)
    ],
    "select id from e where data:n > (select avg(data:n) from (select * from e))": [(2,)],
    "select sum(x + 1) from (select 1 x union all select data:n from e where id = 3)": [(5.5,)],
    "select list_transform(parse_json('[0.5, 1e-1]'), lambda x, i: x + i)": [([1.5, 2.1],)],
    "select data:items[1]::map(varchar, double), histogram(data:user) from e where id = 3 group by 1": [
        ([("q", 4.5)], [("ann", 1)])
    ],
    "select x, count(*) from unnest(parse_json('[1, 1e0, null]')) t(x) group by x order by x": [
        (1, 2),
        (None, 1),
    ],
    "select data['n'] + 1, data['items'][2]['q'], data.items[1]['q'] * 2 from e where id = 3": [
        (3.5, 4.5, 2)
    ],
    "select data->'items'->1->>'q', data->>'$.items[0]', (data->'n') + 1, data->'$.items[*].q', data->>'/v' from e where data->>'kind' = 'like'": [
        ("4.5", '{"q":1}', 3.5, ["1", "4.5"], "x")
    ],
    "select data:at + interval 1 day, date '2024-03-01' - data:at from e where id = 4": [
        (datetime(2024, 3, 1, 11), pa.MonthDayNano([0, 0, 13 * 3600 * 10**9]))
    ],
    # Among the values of a path, JSON's null is NULL.
    "select count(data:user), count(distinct data:user), max(data:user), max(coalesce(data:user, 'z')) from e": [
        (3, 2, "bob", "z")
    ],
    "select data:user from e order by 1 desc": [("bob",), ("ann",), ("ann",), (None,)],
    "select count(*) from e a join e b on a.data:user = b.data:user": [(5,)],
    "select j:a, count(*) from (values ('{}'), ('{\"a\": null}')) t(j) group by all": [(None, 2)],
    "select count(x), is_variant_null(parse_json('null')) from unnest(parse_json('[1, null]')) t(x)": [
        (1, True)
    ],
    "select total: 1, {a:id}, [5, 6, 7][2:id], 'data:x' /* a:b */ from e where id = 2 -- c:d": [
        (1, {"a": 2}, [6], "data:x")
    ],
}


@pytest.fixture(scope="module")
def events(tmp_path_factory):
    return varlake.write(tmp_path_factory.mktemp("sql") / "events", EVENTS, key="id").table


@pytest.mark.filterwarnings("ignore::varlake.VarlakeWarning")
@pytest.mark.parametrize("query", ANSWERS)
def test_answers(events, query):
    for pushdown in True, False:
        assert (
            varlake.sql(query, tables={"e": events}, pushdown=pushdown).fetchall() == ANSWERS[query]
        )


def test_only_what_is_needed_is_scanned(events):
    query = f"""
        with posts as (select * from '{events.path}' where data:kind = 'post' and id % 2 = ?)
        select data:user::string, sum(data:n), data:tags[0] from posts group by all"""
    result = varlake.sql(query, [1])
    assert result.to_pylist() == [{"user": "ann", "sum(data:n)": 2, "tags": "a"}]
    plan = result.explain()
    assert "\n  columns  id\n" in plan
    assert "\n  path     data:user::string as" in plan
    assert "\n  filter   data:kind = 'post'\n" in plan
    exists = varlake.sql("from range(3) where exists (from events where data:n::int = range)")
    assert "columns  none" in exists.explain()
    skipping = varlake.sql("from events where data:id::int > 9 and data:kind = 'post'")
    assert "filter   data:id::int > 9\n" in skipping.explain()
    assert "filter   id = 1" in varlake.sql("from events where id = $it", {"it": 1}).explain()


def test_arrays_and_dotted_paths_are_pushed(events):
    plan = varlake.sql("select data.user, tag from events, unnest(data:tags) t(tag)").explain()
    assert "columns  none" in plan
    assert "path     try_cast(data:tags as array<variant>)" in plan
    plan = varlake.sql("select data['tags'][1] from events where data->'a'->>'b' = 'c'").explain()
    assert "columns  none\n  path     data:tags[0] as" in plan
    assert "filter   data:a.b::string = 'c'" in plan


@pytest.mark.parametrize(
    ("time", "ids"),
    [
        (date(2024, 2, 29), [(4,)]),
        (datetime(2024, 2, 29, 11), []),
        (datetime(2024, 2, 29, 10, 59, 59, 999_999), [(4,)]),
        (pd.Timestamp("2024-02-29 11:30+01:00"), [(4,)]),
    ],
)
def test_a_time_as_a_parameter_is_pushed(events, time, ids):
    query = varlake.sql("select id from events where data:at::timestamp > ?", [time])
    assert query.fetchall() == ids
    assert "\n  filter" in query.explain()


@pytest.mark.parametrize(
    ("query", "opaque"),
    [
        ("select * from e order by data:n desc limit 2", [1]),
        ("select data d, data:kind, e.data from e where id > 1 order by id", [0, 2]),
        ("select range, e.* from range(3) left join e on id = range order by range", [2]),
        ("select a.id, b.data from e a left join e b on a.id = b.id + 2 order by a.id", [1]),
        ("select data from e where false", [0]),
        ("select data d, d:kind k from e order by id", []),
        ("select data, variant_typeof(data) t from e order by id", []),
        ("select data from e order by 1", []),
        ("select distinct data from e order by data", []),
        ("select b from e t(a, b) order by a", []),
        ("select data from e where id = 1 union all select data from e where id = 1", []),
    ],
)
def test_documents_that_are_only_given_back_stay_as_they_are(events, query, opaque):
    pushed, plain = (varlake.sql(query, tables={"e": events}, pushdown=it) for it in (True, False))
    assert sorted(pushed._plan.opaque) == opaque
    assert pushed.schema.equals(plain.schema, check_metadata=True)
    pushed.to_arrow().validate(full=True)
    assert pushed.fetchall() == plain.fetchall() == [tuple(row.values()) for row in pushed]


def test_a_cast_that_can_fail_skips_row_groups_wherever_it_is(table):
    for part in [1, 2], [8, 9], [3, "x"]:
        varlake.write(table, [{"p": part[0], "n": n} for n in part], partition_by="p")
    query = varlake.sql(f"select count(*) from (from '{table}' where data:n::int > 7)")
    (where,) = re.findall("filter   (.*)", query.explain())
    assert varlake.scan(table, "data:n", where).explain().row_groups == (2, 3)
    with pytest.raises(varlake.DataError, match='"x"'):
        query.fetchall()


@pytest.mark.parametrize("order", ["abc", "bca", "cab"])
def test_text_is_the_same_whichever_files_have_it_as_a_dictionary(tmp_path, order):
    """The first file decides in which form DuckDB gets the others."""
    parts = {
        "a": ["an é that is not inlined", "", None] * 1500,
        "b": [f"the text number {n}" if n % 7 else None for n in range(5000)],
        "c": ["x", 1, None] * 1000,
    }
    for number, name in enumerate(order):
        rows = [{"i": i, "s": s} if s is not None else {"i": i} for i, s in enumerate(parts[name])]
        varlake.convert(write_jsonl(tmp_path / "in.jsonl", rows), tmp_path / f"{number}.parquet")
    for first in 0, 5:
        values = [s for name in order for s in parts[name][first:]]
        expected = Counter(None if s is None else str(s) for s in values)
        rows = f"from '{tmp_path}/*.parquet' where data:i >= {first}"
        counts = varlake.sql(f"select data:s::string, count(*) {rows} group by all")
        assert dict(counts.fetchall()) == expected
        texts = varlake.sql(f"select data:s::string s {rows}").to_arrow()
        assert (texts["s"].type, Counter(texts["s"].to_pylist())) == (pa.string(), expected)


def test_tables_files_and_frames_together(events, tmp_path):
    varlake.convert(
        write_jsonl(tmp_path / "u.jsonl", [{"name": "bob", "age": 3}]), tmp_path / "users.parquet"
    )
    (tmp_path / "ages.csv").write_text("age,word\n3,three\n")
    labels = pd.DataFrame({"word": ["three"], "day": [date(2024, 1, 1)]})  # noqa: F841
    query = f"""
        select id from events join '{tmp_path}/*.parquet' u on events.data:user = u.data:name
        join '{tmp_path}/ages.csv' on ages.age = u.data:age::int join labels using (word) where day = ?"""
    assert varlake.sql(query, [date(2024, 1, 1)]).fetchall() == [(2,)]


def test_variants_from_other_sources_follow_the_same_rules(events):
    scan = events.scan("id, data:n")
    for data in scan, scan.to_arrow(), pd.DataFrame({"id": [3, 4], "n": [2.5, {"a": 1}]}):
        query = varlake.sql("select n + 1, n::int from t where id = 3", tables={"t": data})
        assert query.fetchall() == [(3.5, 2)]
    tables = {"p": Path(events.path), "lazy": pl.LazyFrame({"id": [3]})}
    assert varlake.sql("select data:n from p join lazy using (id)", tables=tables).fetchall() == [
        (2.5,)
    ]


def test_duckdbs_habits(events):
    query = varlake.sql("select id from events where id > ? order by id", [np.int64(2)])
    assert [query.fetchone() for _ in range(3)] == [(3,), (4,), None]
    assert (query.columns, varlake.sql("from range(3)").fetchmany(2)) == (["id"], [(0,), (1,)])
    assert query.df()["id"].tolist() == query.pl()["id"].to_list() == [3, 4]
    with pytest.raises(varlake.UsageError, match="1 more than"):
        varlake.sql("select ?", [1, 2])


def test_time_travel_and_nested_variants(table):
    schema = "id bigint, s struct<v: variant>"
    first = varlake.write(table, [{"id": 1, "s": {"v": {"a": 1}}}], key="id", schema=schema)
    varlake.write(table, [{"id": 1, "s": {"v": {"a": 2}}}])
    query = f"select old.s.v:a, new.s from '{table}' old at (version => '{first.instant}'), '{table}' new"
    assert varlake.sql(query).fetchall() == [(1, {"v": {"a": 2}})]


def test_a_result_streams_and_can_be_read_again(events, duck):
    result = varlake.sql("select id, range from events, range(50_000)")
    assert len(list(result.to_batches())) > 1
    assert duck.sql("select count(*) from result").fetchall() == [(200_000,)]
    assert varlake.sql("select sum(id) s from events").to_pandas()["s"].dtype == "int64"
    assert varlake.sql("select id from events where false").to_arrow().schema.names == ["id"]


@pytest.mark.parametrize("pushdown", [True, False])
@pytest.mark.parametrize(
    ("query", "kind", "message"),
    [
        ("select data:v::int from events", varlake.DataError, r'INVALID_VARIANT_CAST.*"x"'),
        ("from events where data:v::int > 0", varlake.DataError, "INVALID_VARIANT_CAST"),
        ("select data:a, dta from events", varlake.UsageError, '"dta" not found'),
        (
            "select data:abc frm events e",
            varlake.UsageError,
            r"syntax error.*\n.*data:abc.*\n {22}\^",
        ),
        ("select data:tags[-1] from events", varlake.UsageError, "number from 0"),
        ("from 'no/table'", varlake.NotFoundError, "no such table"),
        ("from 'evnts'", varlake.NotFoundError, "evnts: no such table"),
        ("from lake.events", varlake.NotFoundError, "^lake.events: no such table"),
        ("delete from events", varlake.UsageError, "only queries"),
        ("select 'x'::int", varlake.DataError, "Could not convert"),
    ],
)
def test_errors(events, query, kind, message, pushdown):
    with pytest.raises(kind, match=message) as caught:
        varlake.sql(query, pushdown=pushdown).to_arrow()
    assert "varlake_" not in str(caught.value)


def test_the_command(events):
    query = f"select data:tags, data:n::json n, sum(id) s, interval 1 day d from '{events.path}' where id = 1 group by all"
    assert parse(run("sql", query).stdout) == {"tags": ["a", "b"], "n": 2, "s": 1, "d": "1 day"}
    stream = pa.ipc.open_stream(run("sql", query, "--output", "arrow").stdout)
    assert stream.schema.field("tags").metadata[b"ARROW:extension:name"] == b"arrow.parquet.variant"
    assert b"\n  filter   id = 1\n" in run("sql", query, "--explain").stdout
    assert "syntax error" in run("sql", "selec", status=2).stderr
    failing = f"select data:v::int from '{events.path}'"
    assert "INVALID_VARIANT_CAST" in run("sql", failing, status=1).stderr

    early = f"set -o pipefail; '{VARLAKE}' sql 'from range(100_000_000)' --output csv | head -2"
    result = subprocess.run(["bash", "-c", early], capture_output=True)
    assert (result.returncode, result.stdout, result.stderr) == (0, b"range\n0\n", b"")
    environment = os.environ | {"PYTHONPATH": "", "VARLAKE_PYTHON": "python3"}
    result = subprocess.run([VARLAKE, "sql", "select 1"], env=environment, capture_output=True)
    assert (result.returncode, b"pip install" in result.stderr) == (1, True)
