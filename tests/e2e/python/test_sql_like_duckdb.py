"""Paths without casts, against plain DuckDB on typed columns of the same values."""

from datetime import datetime

import duckdb
import pytest

import varlake
from support import parse, run

ROWS = [
    {"id": 1, "n": 2.5, "k": "b", "l": [0.5, 1.25]},
    {"id": 2, "n": None, "k": None, "l": None},
    {"id": 3},
    {"id": 4, "n": 1, "k": "a", "l": [2]},
]
FIRST = "(select data:n x from t where id = 1)"

NULLS = [
    "select max(data:n), min(data:n), arg_max(id, data:n), count(data:n) from t",
    "select id from t order by data:n desc, id",
    "select data:k, count(*) from t group by all order by 1",
    "select distinct data:k from t order by 1",
    "select coalesce(data:n, 0), ifnull(data:n, 0) from t order by id",
    "select a.id, b.id from t a join t b on a.data:k = b.data:k order by 1",
    "select id from t where data:k <> lower('b')",
    "select id from t where data:k not in (select 'b')",
    "select id from t where data:n > all (select 2)",
    "select id, rank() over (order by data:n desc) from t order by id",
]
FRACTIONS = [
    "select sum(if(id > 0, data:n, 0)), sum(ifnull(data:n, 0)) from t",
    f"select x * 2 from {FIRST} join (select data:n x from t) using (x)",
    f"select x * 2 from {FIRST} natural join (select data:n x from t)",
    "select id * 2 from (select * replace (data:n as id) from t) order by 1",
    "select y * 2 from (select * rename (x as y) from (select data:n x from t)) order by 1",
    f"select x * 2 from (select 1 y union all by name from {FIRST}) order by 1",
    f"select x * 2 from (select 1 x union all by name from {FIRST}) order by 1",
    "select x * 2 from (select 1 x union all select [data:n][1] from t) order by 1",
    "select s.a * 2, s['a'] * 2, l[1] * 2 from (select {a: data:n} s, [data:n] l from t where id = 1)",
    "select map {'a': data:n}['a'] * 2, list_extract([data:n], 1) * 2 from t where id = 1",
    f"select (select x from {FIRST}) * 2",
    "select sum(x), avg(x), round(max(x), 1), abs(-max(x)) from (select unnest([data:n]) x from t)",
    "select sum(x) from t, unnest([data:n, data:n]) u(x)",
    "select list_transform([data:n], lambda x: x * 2) from t where id = 1",
    "select list_sum(data:l), list_avg(data:l), list_aggregate(data:l, 'sum') from t order by id",
    "select list_sum(list(data:n)), list_max(list(data:n)) * 2 from t",
    "select list_extract(data:l, 2) * 2, ([data:n] || [1])[1] * 2, list_sum([data:n] || [1]) from t where id = 1",
    "select [data:n][1] x, x * 2, (select x * 2), first([data:n][1]) over () * 2 from t where id = 1",
    "select struct_pack(a := data:n).a * 2, list_sort([data:n])[1] * 2, list_max([data:n]) * 2 from t where id = 1",
    "select fmod(data:n, 2), fdiv(data:n, 1) from t where id = 1",
    "select weighted_avg(data:n, id), median(data:n) from t",
    "select x * 2 from (select data:n from t where id = 1) u(x)",
    f"select #1 * 2, columns(*) * 2 from {FIRST}",
    "select x * 2 from t, (values (data:n)) v(x) where id = 1",
    "select x * 2, count(*) from (select [data:n][1] x from t) group by x * 2 order by x * 2",
    f"with recursive r(i, x) as (select 0, x from {FIRST} union all select i + 1, x from r where i < 1) select sum(x) from r",
    "select v * 2 from (unpivot (select data:n a from t) on a into name k value v) order by 1",
]
BY_NAME = [
    "with c as (from t) from query('select sum(id) from c')",
    "with c as (from t) select id from query_table('c') order by id",
    "with c as (select id from t) from query_table(c) order by id",
    "with c as (from t) select count(*) from query_table(['c', 'c']) where id > 1",
]
#: What might have been a Variant, but is none, keeps its type and its name.
PLAIN = [
    "select x + 1, upper(y), z + 1, x::int, y || z from (values (2.5, 'a', null)) v(x, y, z)",
    "select unnest(s), list_sum(l), unnest(l) from (values ({a: 1, b: 2}, [1, 2])) v(s, l)",
    "select sum(columns(*)), greatest(*columns(*)) from range(3) group by range order by 1",
    "select range + 1, date '2024-01-01' + range::int, count(*) from range(2) group by all order by 1",
    "select " + " + ".join(["range"] * 40) + " from range(2)",
    "select " + " || ".join(["x"] * 40) + " from (values ('a')) v(x)",
    "select max(x) + 1 m, m + 1, (select max(x) + 1), first(max(x)) over () + 1 from (values (1)) v(x) having max(x) + 1 > 0",
    "select x + 1, 1 digits, round(2.55, digits), list_transform([], lambda i: i + y), (select sum(x + range) from range(2)) s from (select 1 y), (values (1)) v(x) order by x + 1",
    "select distinct upper(x), list_transform([1], lambda i: i + 1) from (values ('a')) v(x) union select upper(x), [] from (values ('b')) v(x) order by 1",
    "with recursive r(n) as (select 1 union all select n + 1 from r where n < 3) from r",
    "from (values (1, 2)) v(a, b) pivot (sum(b) for a in (1))",
    "select 1 id, 2 id, 3 id_1, 4 ID, 5 id",
]


@pytest.fixture(scope="module")
def t(tmp_path_factory):
    return varlake.write(tmp_path_factory.mktemp("like") / "t", ROWS, key="id").table


@pytest.fixture
def plain():
    with duckdb.connect() as connection:
        connection.execute("create table t (id bigint, n double, k varchar, l double[])")
        values = [[row.get(name) for name in ("id", "n", "k", "l")] for row in ROWS]
        connection.executemany("insert into t values (?, ?, ?, ?)", values)
        yield connection


@pytest.mark.filterwarnings("ignore::varlake.VarlakeWarning")
@pytest.mark.parametrize("query", NULLS + FRACTIONS + BY_NAME)
def test_answers(t, plain, query):
    expected = plain.sql(query.replace("data:", "")).fetchall()
    for pushdown in True, False:
        assert varlake.sql(query, pushdown=pushdown).fetchall() == expected


@pytest.mark.parametrize("query", PLAIN)
def test_other_values_are_left_alone(plain, query):
    expected = plain.sql(f"from ({query})").to_arrow_table()
    assert varlake.sql(query).to_arrow() == expected


def test_a_cast_is_sparks_wherever_the_variant_comes_from(t):
    query = "select [data:n][1]::int, try_cast([data:k][1] as int), [data:l][1]::string from t"
    assert varlake.sql(f"{query} where id = 1").fetchall() == [(int(2.5), None, "[0.5,1.25]")]
    later = varlake.sql("""select date_add(parse_json('"2024-02-29"'), interval 1 day)""")
    assert later.fetchall() == [(datetime(2024, 3, 1),)]
    with pytest.raises(varlake.DataError, match="INVALID_VARIANT_CAST"):
        varlake.sql("select [data:k][1] + 1 from t").fetchall()


def test_columns_of_one_name_are_told_apart(t, plain):
    query = "select a.id, b.id, a.data:k, b.data:k from t a, t b where a.id = 4 and b.id = 1"
    (expected,) = plain.sql(query.replace("data:", "")).df().to_dict("records")
    result = varlake.sql(query)
    assert result.to_pylist() == list(result) == result.df().to_dict("records") == [expected]
    assert result.columns == result.to_polars().columns == list(expected)
    assert parse(run("sql", query.replace(" t ", f" '{t.path}' ")).stdout) == expected
    both = varlake.sql("from t a, t b where a.id = 3 and b.id = 3").to_pylist()
    assert both == [{"id": 3, "data": ROWS[2], "id_1": 3, "data_1": ROWS[2]}]


@pytest.mark.parametrize("source", ["t", "(from t)", "(from (from t)) u"])
@pytest.mark.parametrize("cast", ["", "::string", "::int"])
def test_a_path_that_is_not_grouped_is_named(t, source, cast):
    with pytest.raises(varlake.UsageError, match="column data:k must appear") as caught:
        varlake.sql(f"select data:k{cast}, count(*) from {source}")
    assert "varlake_" not in str(caught.value)


def test_duckdbs_relations_are_tables(t, plain):
    ids, halves = plain.sql("select id from t where id > 1"), plain.sql("select 2.5::variant v")
    query = "select id, data:k, v * 2 from t join ids using (id) join ids b using (id), halves order by id"
    result = varlake.sql(query)
    assert result.fetchall() == result.fetchall() == [(2, None, 5), (3, None, 5), (4, "a", 5)]
    assert len(ids.fetchall() + halves.fetchall()) == 4
