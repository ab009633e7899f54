"""The real data sets come back equal, and give the answers published with them."""

import random
from collections import Counter
from decimal import Decimal
from functools import cache

import pyarrow.parquet as pq
import pytest

from support import (
    Model,
    assert_same,
    base_files,
    column,
    read_jsonl,
    reported_counts,
    run,
    scan,
    write_jsonl,
)


def row_id(change):
    return (change["after"] or change["before"])["id"]


# name: --key, --order-by, then the same two in Python
KEYED = {
    "wikipedia_edits": (
        "channel,page",
        "time",
        lambda row: (row["channel"], row["page"]),
        lambda row: row["time"],
    ),
    "spark_events": (
        '$["Task Info"]["Task ID"]',
        '$["Task Info"]["Finish Time"]',
        lambda row: row["Task Info"]["Task ID"],
        lambda row: row["Task Info"]["Finish Time"],
    ),
    "github_webhooks": ("delivery", "seq", lambda row: row["delivery"], lambda row: row["seq"]),
    "wikidata_entities": ("id", None, lambda row: row["id"], lambda row: 0),
    "mongo_treasury_yields": (
        '$._id["$date"]',
        '$._id["$date"]',
        lambda row: row["_id"]["$date"],
        lambda row: row["_id"]["$date"],
    ),
    "debezium_mysql_products": (
        "after.id",
        "source.file,source.pos,source.row",
        row_id,
        lambda row: tuple(row["source"][part] for part in ("file", "pos", "row")),
    ),
}
HAS_KEY = {
    "spark_events": lambda row: "Task Info" in row,
    "debezium_mysql_products": lambda row: row["after"] is not None,
}


def keyed_rows(shared_json, name):
    return list(filter(HAS_KEY.get(name), read_jsonl(shared_json / f"{name}.jsonl.gz")))


def key_flags(name):
    key, order_by = KEYED[name][:2]
    return ["--key", key, *(["--order-by", order_by] if order_by else [])]


@pytest.fixture(scope="module")
def appended(shared_json, tmp_path_factory):
    @cache
    def load(name):
        table = tmp_path_factory.mktemp(name) / "table"
        run("write", table, shared_json / f"{name}.jsonl.gz")
        return table

    return load


@pytest.mark.parametrize("name", [*KEYED, "debezium_forms"])
def test_without_a_key_every_row_comes_back(shared_json, appended, name):
    assert_same(column(appended(name), "data"), read_jsonl(shared_json / f"{name}.jsonl.gz"))


@pytest.mark.parametrize(
    ("name", "keys"), list(zip(KEYED, [29_087, 4_502, 270, 49, 5_193, 11], strict=True))
)
def test_with_a_key_the_newest_rows_come_back(shared_json, tmp_path, table, name, keys):
    rows, model = keyed_rows(shared_json, name), Model(*KEYED[name][2:])
    file = shared_json / f"{name}.jsonl.gz"
    if name in HAS_KEY:
        file = write_jsonl(tmp_path / "keyed.jsonl", rows)
    assert reported_counts(run("write", table, file, *key_flags(name))) == model.upsert(rows)
    assert len(model.documents) == keys
    assert_same(column(table, "data"), model.documents)


@pytest.mark.parametrize("name", KEYED)
def test_shuffled_overlapping_batches_match_the_model(shared_json, tmp_path, table, name):
    rows, model = keyed_rows(shared_json, name), Model(*KEYED[name][2:])
    for batch_number in range(3):
        sample = random.Random(batch_number).sample(rows, len(rows) // 2)
        batch = [{**row, "batch": batch_number} for row in sample]
        file = write_jsonl(tmp_path / "batch.jsonl", batch)
        assert reported_counts(run("write", table, file, *key_flags(name))) == model.upsert(batch)
    assert_same(column(table, "data"), model.documents)


def test_wikipedia_answers(appended):
    table = appended("wikipedia_edits")
    assert Counter(column(table, "data:channel::string")).most_common(3) == [
        ("#vi.wikipedia", 9_707),
        ("#en.wikipedia", 7_815),
        ("#de.wikipedia", 1_763),
    ]
    deltas = column(table, "data:delta::bigint", "--where", "data:isRobot::boolean")
    assert (len(deltas), sum(deltas)) == (13_745, 359_820)
    anonymous = "data:isAnonymous::boolean and data:countryIsoCode::string is not null"
    countries = Counter(column(table, "data:countryIsoCode::string", "--where", anonymous))
    assert countries.most_common(3) == [("US", 502), ("IT", 242), ("GB", 222)]


def test_spark_events_answers(appended):
    table = appended("spark_events")
    events = Counter(column(table, "data:Event::string"))
    kinds = ["TaskStart", "TaskEnd", "JobStart"]
    assert [events[f"SparkListener{kind}"] for kind in kinds] == [4_502, 4_502, 49]

    run_time = """variant_get(data, '$["Task Metrics"]["Executor Run Time"]', 'bigint')"""
    for stage, total in [(50, 1_237_992), (55, 424_142)]:
        where = f"""variant_get(data, '$["Stage ID"]', 'int') = {stage}"""
        assert sum(filter(None, column(table, run_time, "--where", where))) == total

    accumulables = """variant_get(data, '$["Task Info"].Accumulables')"""
    ends = column(table, accumulables, "--where", "data:Event::string = 'SparkListenerTaskEnd'")
    rows = [
        int(it["Update"]) for end in ends for it in end if it["Name"] == "number of output rows"
    ]
    assert (len(rows), sum(rows)) == (1_559, 12_435_976_834)


def test_github_answers(appended):
    table = appended("github_webhooks")
    events = Counter(column(table, "data:event::string"))
    assert (events["issues"], events["pull_request"]) == (28, 27)
    types = Counter(column(table, "schema_of_variant(data:payload.repository.created_at)"))
    assert (types["STRING"], types["BIGINT"]) == (226, 6)
    labels = filter(None, column(table, "data:payload.pull_request.labels"))
    assert sum(any(label["name"] == "bug" for label in each) for each in labels) == 36


def test_wikidata_answers(appended):
    table = appended("wikidata_entities")
    label = column(table, "data:labels.en.value::string", "--where", "data:id::string = 'Q31'")
    assert label == ["Belgium"]

    def values(claims):
        return [claim["mainsnak"].get("datavalue", {}) for claim in claims]

    classes = filter(None, column(table, "data:claims.P31"))
    assert sum(any(it["value"]["numeric-id"] == 5 for it in values(c)) for c in classes) == 4
    claims = [each for entity in column(table, "data:claims") for each in entity.values()]
    types = Counter(value.get("type") for each in claims for value in values(each))
    assert [types[it] for it in ("wikibase-entityid", "string", "quantity")] == [1_965, 1_220, 674]


def test_identifiers_as_keys_do_not_blow_up_the_schema(appended):
    (file,) = base_files(appended("wikidata_entities"))
    assert pq.read_metadata(file).num_columns < 20_823 // 10


def test_treasury_answers(appended):
    table = appended("mongo_treasury_yields")
    assert len(scan(table, "data:_id", "--where", "data:bc30Year::double is null")) == 994
    assert max(filter(None, column(table, "data:bc10Year::double"))) == Decimal("9.09")
    inverted = "data:bc2Year::double > data:bc10Year::double"
    assert len(scan(table, "data:_id", "--where", inverted)) == 508


def test_debezium_answers(appended):
    products = appended("debezium_mysql_products")
    assert Counter(column(products, "data:op::string")) == {"c": 11, "u": 4, "d": 1}
    replayed = {row_id(change): change["after"] for change in column(products, "data")}
    assert sorted(key for key, row in replayed.items() if row) == list(range(101, 111))
    assert replayed[110]["description"] == "new water resistent white wind breaker"
    assert replayed[110]["weight"] == Decimal("0.5")

    forms = appended("debezium_forms")
    assert len(scan(forms, "data:key", "--where", "data:value.schema is not null")) == 7
    case = "variant_get(data, '$.case', 'string') like 'schemaevolution/debezium-data-{}%'"
    age = "data:value.payload.after.age"
    assert [column(forms, age, "--where", case.format(n)) for n in (4, 5)] == [[24], ["24"]]
