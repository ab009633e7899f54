"""Spark reads tables through the connector as the command does."""

import zipfile

import pytest

import modelled
from connector import SPARK, THOROUGH, documents, load, plan, scan_of, session
from modelled import BY_P, Modelled, assert_rows
from nested import inner_k, row
from support import run, scan, write_jsonl
from test_spark_tables import TABLES
from tools.locations import SHARED_DATA

KINDS = modelled.KINDS | {"mor-vortex": ["--type", "mor", "--base-format", "vortex"]}
KEYS = range(120)


def rows(keys, ts):
    return [row(key, ts) for key in keys]


def check(spark, table, expected, **options):
    frame = load(spark, table.path, **options)
    assert_rows(documents(frame), expected)
    paths = frame.selectExpr(
        "id",
        "variant_get(s.inner, '$.k', 'string') as k",
        "s.inner is not null as has_inner",
        "s is not null as has_s",
    )
    assert {r.id: r[1:] for r in paths.collect()} == {
        r["id"]: (inner_k(r), "inner" in r.get("s", {}), "s" in r) for r in expected
    }
    if SPARK >= (4, 1):
        assert scan_of(paths).endswith("struct<id:bigint,s:struct<inner:struct<0:string>>>")


@pytest.mark.parametrize("kind", KINDS)
def test_nested_variants_through_logs_compaction_clustering_and_changes(spark, table, kind):
    spark = session(spark)
    table = Modelled(table, *KINDS[kind], *BY_P, "--shredding", "k string")
    table.write(rows(KEYS, 1))
    table.write(rows(KEYS[::2], 2), "--shredding", "auto")
    table.write([row(key, 3, p="moved") for key in KEYS[::7]], "--shredding", "off")
    table.delete(KEYS[::11])
    check(spark, table, table.rows.values())
    optimized = load(spark, table.path, read_optimized=True)
    assert_rows(documents(optimized), table.read("--read-optimized"))

    table.rewrite("compact", "--shredding", "n bigint")
    check(spark, table, table.rows.values())
    table.write(rows(KEYS[::5], 4))
    table.rewrite("cluster", "--by", "s.inner:k::string", "--shredding", "auto")
    check(spark, table, table.rows.values())
    check(spark, table, table.commits[1].rows.values(), as_of=table.commits[1].instant)

    changes = load(spark, table.path, since="earliest")
    images = [{"before": None, "after": None} | change for change in documents(changes)]
    table.check_changes(images)
    assert [change["changed"] for change in images] == [c["changed"] for c in table.changes()]
    since = table.commits[0].instant
    ks = load(spark, table.path, since=since, until=table.commits[1].instant).where("op = 'u'")
    ks = ks.selectExpr("after.id", "variant_get(after.s.inner, '$.k', 'string')")
    assert dict(ks.collect()) == {r["id"]: inner_k(r) for r in rows(KEYS[::2], 2)}
    latest = load(spark, table.path, since=table.commits[3].instant, latest_state=True)
    assert_rows(documents(latest.where("id > 9")), rows(KEYS[10::5], 4))


def test_a_frame_stays_at_the_instant_of_its_load(spark, table):
    table = Modelled(table)
    table.write(rows(KEYS, 1))
    table.write(rows(KEYS[::2], 2))
    frame, before = load(session(spark), table.path), list(table.rows.values())
    declared = session(spark).read.schema("id bigint").format("varlake").load(str(table.path))
    table.write(rows(range(200), 3))
    table.rewrite("compact")
    assert_rows(documents(frame), before)
    assert len(declared.collect()) == len(before)
    assert load(session(spark), table.path, latest_state=False).columns == frame.columns
    run("clean", table.path, "--retain-commits", 1)
    with pytest.raises(Exception, match="o such"):
        frame.collect()


def test_ranges_of_a_slice_give_each_row_once(spark, table, tmp_path):
    small = session(spark, {"spark.sql.files.maxPartitionBytes": 3000})
    table = Modelled(table)
    for ts in range(1, 5):
        table.write(rows(KEYS[::ts], ts))
    frame = load(small, table.path)
    assert frame._jdf.rdd().getNumPartitions() > 4
    assert_rows(documents(frame), table.rows.values())
    assert load(small, table.path, since="earliest").count() == len(table.changes())


def test_meta_columns_show_when_asked_for_and_filters_are_pushed(spark, table, tmp_path):
    source = write_jsonl(tmp_path / "in.jsonl", [{"id": n, "k": f"k{n}"} for n in range(9)])
    run("write", table, source, "--key", "id")
    spark = session(spark)
    assert load(spark, table).schema.simpleString() == "struct<id:bigint,data:variant>"
    frame = load(spark, table, meta_columns=True).where("variant_get(data, '$.k', 'string') = 'k3'")
    frame = frame.select("_hoodie_record_key")
    assert [tuple(r) for r in frame.collect()] == [("3",)]
    assert "PushedFilters: [variant_get(`data`, '$.k', 'string') = 'k3']" in plan(frame)
    assert "VarlakeScan" in plan(frame)


def test_two_variants_of_which_a_query_looks_into_one(spark, table):
    table = Modelled(
        table, schema="id bigint, ts bigint, v variant, w variant, s struct<a: variant, b: variant>"
    )
    table.write([{"id": 1, "ts": 1, "v": {"k": 1}, "w": 2, "s": {"a": {"k": 3}, "b": 4}}])
    frame = load(session(spark), table.path)
    get = "variant_get({}, '$.k', 'int')".format
    for expressions, expected, is_pushed in (
        (["v is null"], (False,), True),
        ([get("v"), "w is null"], (1, False), True),
        ([get("s.a")], (3,), True),
        ([get("s.a"), "s.b is null"], (3, False), True),
        ([get("s.a"), "cast(s.b as int)", get("v")], (3, 4, 1), True),
        ([get("s.a"), "to_json(s)"], (3, '{"a":{"k":3},"b":4}'), False),
    ):
        query = frame.where("id > 0").selectExpr(*expressions)
        assert [tuple(r) for r in query.collect()] == [expected]
        assert (":variant" not in scan_of(query)) == (is_pushed and SPARK >= (4, 1))
        assert "PushedFilters: [`id` is not null and `id` > 0]" in plan(query)


def test_vortex_files(spark, tmp_path):
    expected = [{"id": n, "k": f"k{n % 3}"} for n in range(50)]
    run("convert", write_jsonl(tmp_path / "in.jsonl", expected), tmp_path / "rows.vortex")
    frame = load(session(spark), tmp_path / "rows.vortex")
    assert [r["data"] for r in documents(frame)] == expected
    assert frame.where("variant_get(data, '$.k', 'string') = 'k1'").count() == 17


@pytest.mark.parametrize(
    "name", [name for name in TABLES if THOROUGH or "mor_parquet" in TABLES[name]["zip"]]
)
def test_tables_that_java_hudi_wrote(spark, tmp_path, name):
    case = TABLES[name]
    zipfile.ZipFile(SHARED_DATA / "hudi" / case["zip"]).extractall(tmp_path)
    table = tmp_path / case["table_dir"]
    frame = load(session(spark), table)
    simple = [column for column, kind in frame.dtypes if kind in ("string", "int", "bigint")]
    found = [{column: r[column] for column in simple} for r in frame.collect()]
    assert_rows(found, scan(table, ", ".join(f"`{column}`" for column in simple)))
    assert len(found) == len(case["rows"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"asof": "1"}, "did you mean 'as_of'"),
        ({"as_of": "2001-01-01"}, "before the table began"),
        ({"where": "id = 1"}, "a plan has no select, where or limit"),
        ({"policy": "parquet"}, "no option 'policy'"),
        ({"meta_columns": "yes"}, "must be true or false"),
    ],
)
def test_bad_options_are_named(spark, table, options, message):
    Modelled(table).write(rows(KEYS[:1], 1))
    with pytest.raises(Exception, match=message):
        load(session(spark), table, **options)


def test_a_missing_table_is_named(spark, table):
    with pytest.raises(Exception, match="no such table or file"):
        load(session(spark), table)
