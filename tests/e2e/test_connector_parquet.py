"""In Spark, Varlake reads Parquet files as Spark's own reader does, by either way in."""

import json
import re
import shutil
from functools import cache, partial
from itertools import product

import pytest

import connector
import nested
from connector import (
    EXTENSION,
    PUSH,
    SPARK,
    THOROUGH,
    VECTORIZED,
    ZONE,
    by_extension,
    by_source,
    for_sparks_reader,
    is_ours,
    outcome,
    plan,
    session,
)
from support import run, write_jsonl
from tools.locations import SHARED_DATA

RECORDED = SHARED_DATA / "spark"
CASES = [
    {**case, "path": RECORDED / folder / case["file"]}
    for folder in ("missing", "written")
    if RECORDED.is_dir()
    for case in json.loads((RECORDED / folder / "cases.json").read_text())
]
COLUMN_TYPES = {
    "v": "variant",
    "s.v": "struct<v: variant>",
    "s.inner": "struct<inner: variant>",
    "s.t.inner": "struct<t: struct<inner: variant>>",
    "arr[0]": "array<variant>",
    "get(arr, 0)": "array<variant>",
    "get(arr, 0).inner": "array<struct<inner: variant>>",
    "m['x']": "map<string, variant>",
}


#: Whether paths are pushed, whether Spark's own reader is vectorized, and the way into Varlake's.
EVERY_MODE = list(product([True, False], [True, False], [by_extension, by_source]))
PUSHED = [(True, True, by_extension), (True, True, by_source)]


def modes_for(turn):
    return EVERY_MODE if THOROUGH else [EVERY_MODE[turn % len(EVERY_MODE)]]


def compare(spark, path, query, schema=None, *, settings=None, modes=PUSHED, their_path=None):
    """Gives Spark's outcome and ours, wherever they differ."""

    @cache
    def theirs(push, vectorized):
        own = {**(settings or {}), VECTORIZED: vectorized, PUSH: push, EXTENSION: False}
        return outcome(lambda: query(by_extension(session(spark, own), their_path or path, schema)))

    @cache
    def ours(push, way):
        frame = query(way(session(spark, {**(settings or {}), PUSH: push}), path, schema))
        assert is_ours(frame)
        return outcome(lambda: frame)

    pairs = [
        # Before 4.1, Spark pushes paths only into its own file sources.
        (theirs(push and (SPARK >= (4, 1) or way is by_extension), vectorized), ours(push, way))
        for push, vectorized, way in modes
    ]
    return [pair for pair in pairs if pair[0] != pair[1]]


def select(*expressions):
    aliased = [f"{expression} as c{i}" for i, expression in enumerate(expressions)]
    return lambda frame: frame.selectExpr(*aliased)


def is_documented(case, theirs, ours):
    if case.get("state") == "element_struct_null":
        return (theirs, ours) == ("NullPointerException", "MALFORMED_VARIANT")
    # Spark refuses the file. Varlake gives it bytes, which it refuses when it looks into them.
    return "time_nanos_uuid" in case["file"] and isinstance(theirs, str) and isinstance(ours, list)


def test_the_recordings_are_there(shared_json):
    assert {case["path"] for case in CASES} == set(RECORDED.glob("*/*.parquet"))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_recorded_files(spark, tmp_path, case):
    variant = case["variant_column"]
    schema = f"{case['column']} {COLUMN_TYPES[variant]}"
    failing = {case["column"]: "error" in case["spark_full_read"]}
    for get in case["spark_variant_get"]:
        text = f"{get['function']}({variant}, \"{get['path']}\", '{get['type']}')"
        failing[text] = "error" in get["pushdown_on"] or "error" in get["pushdown_off"]
    # One error would hide the other outcomes, and the whole column would keep paths from a scan.
    paths = [text for text, fails in list(failing.items())[1:] if not fails]
    queries = [[text] for text in failing if text not in paths] + ([paths] if paths else [])
    turn = CASES.index(case)
    if not THOROUGH:
        # Each invalid state is in three files, which share its queries among them.
        queries = [queries[turn % len(queries)] if "state" in case else list(failing)]
    reading = {"modes": modes_for(turn), "their_path": for_sparks_reader(case["path"], tmp_path)}
    for expressions in queries:
        for theirs, ours in compare(spark, case["path"], select(*expressions), schema, **reading):
            assert is_documented(case, theirs, ours), (expressions, theirs, ours)


def ordered(*expressions, where="true"):
    return lambda frame: (
        select("id", *expressions)(frame.where(where)).coalesce(1).sortWithinPartitions("c0")
    )


LAYOUTS = ["auto", "off", "k string", "k bigint, more struct<tags: array<string>>"]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_generated_layouts(spark, tmp_path, layout):
    source = write_jsonl(tmp_path / "rows.jsonl", [nested.row(key, 1) for key in range(300)])
    file = tmp_path / "rows.parquet"
    run("convert", source, file, "--schema", nested.SCHEMA, "--shredding", layout)
    paths = [
        "variant_get(v, '$.k', 'string')",
        "try_variant_get(v, '$.k', 'int')",
        "variant_get(v, '$.more', 'struct<price: decimal(30,2), tags: array<variant>>')",
        "try_variant_get(s.inner, '$.more', 'map<string, double>')",
        "variant_get(d.e.leaf, '$.more.tags[1]', 'smallint')",
        "variant_get(get(a, 0), '$.n', 'bigint')",
        "to_json(variant_get(m['q'], '$.more'))",
        *(f"{column} is null" for column in ("v", "s", "s.inner", "d", "d.e", "d.e.leaf")),
    ]
    differences = partial(
        compare, spark, file, schema=nested.SCHEMA, their_path=for_sparks_reader(file, tmp_path)
    )
    turn = 3 * LAYOUTS.index(layout)
    assert differences(ordered("v", "s", "d", "a", "m"), modes=modes_for(turn + 4)) == []
    assert differences(ordered(*paths), modes=modes_for(turn)) == []
    bad_cast = select("variant_get(s.inner, '$.k', 'int')")
    assert differences(bad_cast, modes=modes_for(turn + 1)) == []
    assert outcome(lambda: bad_cast(by_source(session(spark), file))) == "INVALID_VARIANT_CAST"


@pytest.fixture(scope="module")
def typed(spark, tmp_path_factory):
    """Spark's own files, in partitions and small row groups, with every type of column."""
    folder = tmp_path_factory.mktemp("typed") / "rows"
    own = session(spark, {EXTENSION: False})
    columns = {
        "id": "id",
        "part": "cast(id % 2 as int)",
        "MixedCase": "cast(id as tinyint) % 5",
        "small": "cast(id as smallint)",
        "flag": "id % 3 = 0",
        "f": "cast(id / 10 as float)",
        "d": "if(id = 7, double('nan'), id / 4 - 1)",
        "price": "cast(id / 4 as decimal(9,2))",
        "huge": "cast(id as decimal(38,10)) * -1e20BD",
        "text": "if(id % 7 = 0, null, concat('it''s \\\\%_\\0😀', id % 4))",
        "bytes": "cast(string(id) as binary)",
        "day": "date_add(date '1500-01-01', int(id) * 3000)",
        "at": "timestamp_micros(id * 4000000001)",
        "wall": "cast(timestamp_micros(id * 4000000001) as timestamp_ntz)",
        "months": "make_ym_interval(0, int(id))",
        "span": "make_dt_interval(int(id))",
        "pairs": "map(id, array(named_struct('Inner', id, 'other', 'x')))",
        "s": "if(id % 4 = 0, null, named_struct('a', nullif(id % 3, 0), 'B', string(id)))",
    }
    frame = own.range(0, 120, 1, 1).selectExpr(
        *(f"{value} as {name}" for name, value in columns.items())
    )
    times = "'at', if(id > 100, at, null), 'iso', '2024-02-29 23:30:00'"
    document = f"named_struct('n', id, 'text', text, {times})"
    frame.selectExpr("*", f"to_variant_object({document}) as v").write.partitionBy("part").options(
        **{
            "parquet.block.size": 1,
            "parquet.page.size.row.check.min": 20,
            "parquet.page.size.row.check.max": 20,
        }
    ).parquet(str(folder))
    return folder


def schema_of(spark, folder):
    return session(spark, {EXTENSION: False}).read.parquet(str(folder)).schema


@pytest.mark.parametrize("whole_stage", [True, False])
def test_plain_columns_partitions_and_ranges_of_files(spark, typed, whole_stage):
    settings = {
        "spark.sql.files.maxPartitionBytes": 12_000,
        "spark.sql.files.openCostInBytes": 1,
        "spark.sql.codegen.wholeStage": whole_stage,
    }
    schema = schema_of(spark, typed)
    query = ordered(*(f"cast({name} as string)" for name in schema.names))
    assert compare(spark, typed, query, schema, settings=settings) == []
    for way in by_extension, by_source:
        frame = way(session(spark, settings), typed, schema)
        assert frame._jdf.rdd().getNumPartitions() > 2
        assert frame.count() == 120


def test_names_match_without_case_unless_spark_says_so(spark, typed):
    # Spark 4.0 takes a struct for NULL if the file has none of the wanted members.
    other = ", other: string" if SPARK < (4, 1) else ""
    schema = (
        "ID bigint, mixedcase int, absent string, V variant, S struct<b: string, absent: int>, "
        f"pairs map<bigint, array<struct<inner: bigint{other}>>>"
    )
    wanted = ["mixedcase", "absent", "S", "pairs", "variant_get(V, '$.n', 'int')"]

    def query(frame):
        return select("ID", *wanted)(frame).orderBy("c0")

    for sensitive in True, False:
        settings = {"spark.sql.caseSensitive": sensitive}
        assert compare(spark, typed / "part=0", query, schema, settings=settings) == []
    loose = session(spark, {"spark.sql.caseSensitive": False})
    assert by_source(loose, typed, "PART int, v variant").where("PART = 1").count() == 60


FILTERS = {
    "id >= 30 and id < 50 and not (small = 33 or flag)": True,
    "text = 'it''s \\\\%_\\0😀1' or text is null": True,
    "startswith(text, 'it''s \\\\%_') and text <=> 'it''s \\\\%_\\0😀2'": True,
    "id in (1, 2, 3, 5, 8, 13, 21, 34, 55, 89, 144, -9223372036854775808)": True,
    "d > 20 or d = -0.0 or f = 0.3F": True,
    "price between 1.25 and 3 and huge < -5e20BD": True,
    "day > date '1582-10-10' and at < timestamp '1970-01-02 03:00:00.000001'": True,
    "wall >= timestamp_ntz '1970-01-03 00:00:00' and s.a is not null": True,
    "variant_get(v, '$.n', 'int') > 110 and part = 1": True,
    "cast(variant_get(v, '$.n') as bigint) = 4": True,
    "id % 9 = 0 and s is null": False,
}


@pytest.mark.parametrize("where", FILTERS)
def test_filters(spark, typed, where):
    schema = schema_of(spark, typed)
    query = ordered(where=where)
    assert compare(spark, typed, query, schema) == []
    frame = query(by_source(session(spark), typed, schema))
    assert 0 < len(frame.collect()) < 120
    assert bool(re.search(r"PushedFilters: \[.*[=<>(].*\] Runtime", plan(frame))) == FILTERS[where]


@pytest.mark.parametrize(
    "guard",
    ["id % 7 = 0", "text is null", "try_variant_get(v, '$.at', 'date') < date '1000-01-01'"],
)
def test_a_pushed_filter_casts_no_row_that_spark_would_not(spark, typed, guard):
    query = ordered(where=f"{guard} and cast(variant_get(v, '$.text') as int) = 1")
    assert compare(spark, typed, query, schema_of(spark, typed)) == []
    assert outcome(lambda: query(by_extension(session(spark), typed))) == []


def test_casts_follow_the_sessions_time_zone(spark, typed):
    """Timestamps come late in each file, after strings have been given without Spark's help."""
    schema = schema_of(spark, typed)
    gets = [
        ("at", "string"),
        ("at", "date"),
        ("iso", "timestamp"),
        ("at", "timestamp_ntz"),
        ("text", "string"),
    ]
    queries = [
        ordered(*(f"cast(variant_get(v, '$.{path}', '{kind}') as string)" for path, kind in gets)),
        ordered("cast(v as map<string, string>)", "cast(v as struct<n: int, at: string>)"),
        ordered("try_cast(v as struct<text: date, iso: timestamp>)"),
        ordered(where="variant_get(v, '$.at', 'string') = '1970-01-05 08:13:20.000101'"),
    ]
    settings = {ZONE: "America/Los_Angeles"}
    for query in queries:
        assert compare(spark, typed, query, schema, settings=settings) == []
        assert query(by_extension(session(spark, settings), typed)).collect()


@pytest.mark.parametrize("way", [by_extension, by_source])
def test_paths_above_aggregates_joins_and_sorts_reach_the_scan(spark, typed, way):
    n, text = "variant_get(b.v, '$.n', 'int')", "variant_get(b.v, '$.text', 'string')"
    queries = [
        f"select flag, min({n}), count(distinct {text}) from t b group by 1 order by 1",
        "select sum(if(id < 0, variant_get(v, '$.text', 'int'), 1)) from t",
        f"select {n} from t b order by {text}, id limit 9",
        f"select a.id, {text} from t a left join t b on a.id = {n} * 2 order by 1",
    ]
    own, ours = session(spark, {EXTENSION: False}), session(spark)
    by_extension(own, typed).createOrReplaceTempView("t")
    way(ours, typed, schema_of(spark, typed)).createOrReplaceTempView("t")
    for query in queries:
        frame = ours.sql(query)
        assert frame.collect() == own.sql(query).collect()
        if SPARK >= (4, 1) or way is by_extension:
            # Neither the whole Variant nor a column that is not used.
            read = connector.scan_of(frame)
            assert "v:variant" not in read
            assert "price" not in read
            assert "variant_get(v#" not in plan(frame)


def test_types_are_inferred_as_spark_does(spark, typed):
    """Spark writes its timestamps as INT96."""
    frame = by_source(session(spark), typed / "part=0")
    expected = dict(by_extension(session(spark), typed / "part=0").dtypes)
    assert dict(frame.dtypes) == expected | {"months": "int", "span": "bigint"}


def test_the_plan_shows_whose_scan_runs(spark, typed, tmp_path):
    ours = session(spark)
    assert "FileScan varlake" in plan(ours.read.parquet(str(typed)))
    assert not is_ours(session(spark, {EXTENSION: False}).read.parquet(str(typed)))
    assert not is_ours(ours.read.option("ignoreCorruptFiles", True).parquet(str(typed)))
    assert not is_ours(ours.read.option("datetimeRebaseMode", "LEGACY").parquet(str(typed)))
    assert not is_ours(ours.read.schema("id bigint").parquet(str(typed)))
    assert not is_ours(ours.read.parquet(str(typed)).select("v", "_metadata.row_index"))


def test_patterns_and_a_folder_column_without_its_zone(spark, typed, tmp_path):
    assert by_source(session(spark), typed / "part=[01]/*.parquet").count() == 120
    shutil.copytree(typed / "part=0", tmp_path / "hour=2024-01-01 07%3A00%3A00")
    frame = by_source(session(spark), tmp_path, "hour timestamp_ntz")
    assert frame.selectExpr("hour(hour)").first()[0] == 7
    with pytest.raises(Exception, match="does not say its time zone"):
        by_source(session(spark), tmp_path, "hour timestamp").collect()


def test_sparks_reader_is_not_kept_in_silence(spark, typed):
    log4j, log = spark._jvm.org.apache.logging.log4j, spark._jvm.java.io.StringWriter()
    appender = log4j.core.appender.WriterAppender.createAppender(None, None, log, "t", False, True)
    appender.start()
    logger = log4j.LogManager.getLogger("io.varlake.spark.ParquetRule")
    logger.addAppender(appender)
    logger.setAdditive(False)
    logger.setLevel(log4j.Level.WARN)
    assert not is_ours(session(spark).read.option("ignoreCorruptFiles", True).parquet(str(typed)))
    logger.removeAppender(appender)
    assert re.search("own reader keeps .* since ignoreCorruptFiles", log.toString())


def test_a_missing_file_is_ignored_if_spark_says_so(spark, typed, tmp_path):
    folder = shutil.copytree(typed, tmp_path / "copy")
    frame = session(spark).read.option("ignoreMissingFiles", True).parquet(str(folder))
    shutil.rmtree(folder / "part=0")
    assert is_ours(frame)
    assert len(frame.selectExpr("string(day)").collect()) == 60


def test_an_error_has_sparks_class_and_names_file_and_row(spark, shared_json):
    frame = by_source(session(spark), RECORDED / "missing/element_missing.root.parquet")
    with pytest.raises(Exception, match=r"element_missing.root.parquet.*row 1") as caught:
        frame.collect()
    assert type(caught.value).__name__ == "SparkRuntimeException"
    assert caught.value.getCondition() == "MALFORMED_VARIANT"
    bad_path = partial(frame.selectExpr, "variant_get(v, 'a', 'int')")
    assert outcome(bad_path) == "INVALID_VARIANT_GET_PATH"
