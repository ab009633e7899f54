"""Debezium's change events and MongoDB's Extended JSON."""

import json
import random
from decimal import Decimal

import pytest

from base_formats import base_format  # noqa: F401
from support import assert_same, column, parse, read_jsonl, run, scan, to_text, write_jsonl

DEBEZIUM = ("--format", "debezium", "--key", "id")
UNCHANGED = "__debezium_unavailable_value"


def write(table, documents, *flags, status=0):
    text = "".join(to_text(document) + "\n" for document in documents)
    result = run(
        "write", table, "-", *flags, "--output", "jsonl", stdin=text.encode(), status=status
    )
    return result.stderr if status else parse(result.stdout) | {"said": result.stderr}


def event(op, lsn, row, /, **source):
    images = {"before": row, "after": None} if op == "d" else {"before": None, "after": row}
    return {**images, "op": op, "source": source or {"connector": "postgresql", "lsn": lsn}}


def as_kcat(key, value):
    return {"topic": "t", "offset": 0, "key": json.dumps(key), "payload": value and to_text(value)}


@pytest.mark.parametrize("kind", ["mor", "cow"])
@pytest.mark.parametrize("key", ["id", "after.id"])
@pytest.mark.usefixtures("base_format")
def test_the_mysql_stream_replays_in_any_order(shared_json, tmp_path, kind, key):
    events = read_jsonl(shared_json / "debezium_mysql_products.jsonl.gz")
    flags = ("--format", "debezium", "--key", key, "--type", kind)
    counts = write(tmp_path / "whole", events, *flags)
    assert [counts[name] for name in ("inserted", "updated", "deleted")] == [11, 4, 1]
    rows = {row["id"]: row for row in column(tmp_path / "whole", "data")}
    assert sorted(rows) == list(range(101, 111))
    assert rows[110]["description"] == "new water resistent white wind breaker"
    assert rows[110]["weight"] == Decimal("0.5")

    # The table remembers the format.
    write(tmp_path / "backwards", events[:11:-1], *flags)
    write(tmp_path / "backwards", events[11::-1])
    assert_same(column(tmp_path / "backwards", "data"), rows.values())


@pytest.fixture
def forms(shared_json):
    lines = read_jsonl(shared_json / "debezium_forms.jsonl.gz")
    return lambda prefix: [line for line in lines if line["case"].startswith(prefix)]


@pytest.mark.usefixtures("base_format")
def test_the_schema_wrapper_gives_types(forms, table):
    write(table, forms("alltype"), "--format", "debezium", "--key", "_id")
    expected = {
        "pt": ("DECIMAL(2,1)", Decimal("1.1")),
        "_numeric": ("DECIMAL(7,2)", Decimal("12345.110")),
        "_bigint_unsigned": ("BIGINT", 20000000000),
        "_date": ("DATE", "2023-03-23"),
        "_datetime6": ("TIMESTAMP_NTZ", "2023-03-23 14:30:05.123456"),
        "_json": ("OBJECT<a: STRING>", {"a": "b"}),
        "_bin": ("BINARY", "Ynl0ZXMAAAAAAA=="),
    }
    select = ", ".join(f"schema_of_variant(data:{name}) as {name}" for name in expected)
    types, row = scan(table, select)[0], column(table, "data")[0]
    assert {name: (types[name], row[name]) for name in expected} == expected


@pytest.mark.usefixtures("base_format")
def test_columns_may_come_and_change_their_type(forms, table):
    write(table, [line["value"] for line in forms("schemaevolution")], *DEBEZIUM)
    assert {row["id"]: row["age"] for row in column(table, "data")} == {103: 18, 104: 24, 105: "24"}


@pytest.mark.parametrize("delete", range(3))
@pytest.mark.usefixtures("base_format")
def test_mongodb_events_hold_documents_in_strings_and_deletes_only_a_key(forms, table, delete):
    write(
        table,
        forms("mongodb/insert") + forms("mongodb/update"),
        "--format",
        "debezium",
        "--key",
        "_id",
    )
    select = "_id, data:tags as tags, data:created_at as n, schema_of_variant(data:updated_at) as t"
    expected = {
        "_id": "67ab25755c0d5ac87eb8c632",
        "tags": ["succeed"],
        "n": 1736207571013,
        "t": "TIMESTAMP",
    }
    assert scan(table, select) == [expected]
    assert write(table, [forms("mongodb/delete")[delete]])["deleted"] == 1
    assert scan(table) == []


@pytest.mark.usefixtures("base_format")
def test_decimals_in_base64_keep_sign_and_scale(table):
    def field(name, scale):
        named = {"name": "org.apache.kafka.connect.data.Decimal", "parameters": {"scale": scale}}
        return {"field": name, "type": "bytes", **named}

    variable = {"field": "c", "type": "struct", "name": "io.debezium.data.VariableScaleDecimal"}
    fields = [field("a", "4"), field("b", "-2"), variable]
    row = {"id": 1, "a": "/w==", "b": "AIA=", "c": {"scale": 3, "value": "MDk="}}
    schema = {"type": "struct", "fields": [{"field": "after", "type": "struct", "fields": fields}]}
    write(table, [{"schema": schema, "payload": event("r", 1, row)}], *DEBEZIUM)
    assert column(table, "data") == [
        {"id": 1, "a": Decimal("-0.0001"), "b": 12800, "c": Decimal("12.345")}
    ]


@pytest.mark.usefixtures("base_format")
def test_tombstones_delete_and_notices_are_passed_over(table):
    write(table, [as_kcat({"id": n}, event("r", 5, {"id": n})) for n in (1, 2, 3, 4)], *DEBEZIUM)
    messages = [
        as_kcat({"schema": {}, "payload": {"id": 1}}, None),
        as_kcat({"id": 2}, event("d", 6, None)),
        as_kcat({"id": 2}, None),
        # Replayed, and older than the row.
        as_kcat({"id": 3}, event("d", 4, {"id": 3})),
        as_kcat({"id": 3}, None),
        None,
        {"schema": None, "payload": None},
        {"ts_ms": 1},
        {"status": "BEGIN", "id": "1", "event_count": None},
    ]
    counts = write(table, messages)
    assert (counts["deleted"], counts["skipped"]) == (2, 6)
    assert sorted(column(table, "id")) == [3, 4]


@pytest.mark.parametrize(
    ("connector", "key", "row"),
    [
        ("postgresql", "7", {"id": "7"}),
        ("mongodb", "7", {"_id": 7}),
        ("mongodb", '{"$numberLong": "7"}', {"_id": 7}),
    ],
)
def test_a_replayed_tombstone_is_matched_to_its_delete_whatever_the_key(table, connector, key, row):
    def change(op, at, image):
        return as_kcat({"id": key}, event(op, at, image, connector=connector, lsn=at, ts_ms=at))

    write(table, [change("c", 3, row)], "--format", "debezium", "--key", *row)
    counts = write(table, [change("d", 2, None), as_kcat({"id": key}, None)])
    assert (counts["deleted"], counts["stale"]) == (0, 2)
    assert column(table, "data") == [row]


@pytest.mark.parametrize("parting", ["chunks", "commits", "files", "writes", "resumed writes"])
@pytest.mark.usefixtures("base_format")
def test_a_replayed_tombstone_spares_a_newer_row_however_far_from_its_delete(
    tmp_path, table, parting
):
    ids = range(40 if parting == "chunks" else 3)
    write(table, [as_kcat({"id": n}, event("c", 9, {"id": n})) for n in [*ids, 99]], *DEBEZIUM)
    deletes = [as_kcat({"id": n}, event("d", 5, {"id": n, "pad": "x" * 900})) for n in ids]
    tombstones = [as_kcat({"id": n}, None) for n in [*ids, 99]]
    if parting == "writes":
        write(table, deletes)
        write(table, tombstones)
    elif parting == "files":
        first, second = (
            write_jsonl(tmp_path / "a", deletes),
            write_jsonl(tmp_path / "b", tombstones),
        )
        run("write", table, first, second)
    elif parting == "resumed writes":
        for messages in deletes, deletes + tombstones:
            run("write", table, write_jsonl(tmp_path / "log", messages), "--resume")
    else:
        flags = ("--memory-limit", "1MiB") if parting == "chunks" else ("--commit-every", "1")
        write(table, deletes + tombstones, *flags)
    assert sorted(column(table, "id")) == list(ids)
    assert write(table, deletes + tombstones)["instant"] == ""


def test_a_tombstone_deletes_a_row_that_came_back_after_a_delete(table):
    changes = [as_kcat({"id": 1}, event(op, lsn, {"id": 1})) for lsn, op in enumerate("cdc")]
    counts = write(table, [*changes, as_kcat({"id": 1}, None)], *DEBEZIUM, "--commit-every", "2")
    assert (counts["deleted"], scan(table)) == (2, [])


@pytest.mark.parametrize(
    ("key", "value"),
    [
        (7, 7),
        ("7", 7),
        ("a b", "a b"),
        ('"a b"', "a b"),
        ("007", "007"),
        ("1e3", "1e3"),
        ({"schema": {"type": "int32"}, "payload": 7}, 7),
    ],
)
@pytest.mark.parametrize("payload", [None, event("d", 2, None)], ids=["tombstone", "delete"])
def test_a_message_key_may_be_just_the_value(table, key, value, payload):
    other = 8 if value == 7 else "8"
    write(table, [event("c", 1, {"k": {"id": n}}) for n in (value, other)], *DEBEZIUM[:3], "k.id")
    assert write(table, [{"key": key, "payload": payload}])["deleted"] == 1
    assert column(table, "k_id") == [other]


@pytest.mark.parametrize(
    ("key", "message_key", "cause"),
    [("id,n", "7", "is no object"), ("id", "Struct{id=7}", "is not JSON"), ("id", "[7]", "array")],
)
def test_a_tombstone_that_names_no_row_is_bad(table, key, message_key, cause):
    assert cause in write(
        table, [{"key": message_key, "payload": None}], *DEBEZIUM[:3], key, status=1
    )


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ({"file": "b.999999", "pos": 900, "row": 0}, {"file": "b.1000000", "pos": 4, "row": 0}),
        ({"file": "b.000001", "pos": 9, "row": 9}, {"file": "b.000001", "pos": 9, "row": 10}),
        (
            {"connector": "postgresql", "lsn": None, "ts_ms": 9},
            {"connector": "postgresql", "lsn": 1},
        ),
        (
            {"connector": "mongodb", "ts_ms": 1000, "ord": 9},
            {"connector": "mongodb", "ts_ms": 1000, "ord": 10},
        ),
        ({"connector": "postgresql", "lsn": 99.0}, {"connector": "postgresql", "lsn": 100.0}),
        ({"connector": "oracle", "scn": "99"}, {"connector": "oracle", "scn": "100"}),
        (
            {"connector": "sqlserver", "commit_lsn": "00000027:00000758:0005", "change_lsn": None},
            {
                "connector": "sqlserver",
                "commit_lsn": "00000027:00000758:0005",
                "change_lsn": "00000027:00000758:0003",
            },
        ),
    ],
)
def test_the_source_position_orders(table, earlier, later):
    events = [
        event("u", 0, {"id": 1, "v": "later"}, **later),
        event("u", 0, {"id": 1, "v": "earlier"}, **earlier),
    ]
    write(table, events, *DEBEZIUM)
    assert column(table, "data:v") == ["later"]


def test_a_delete_wins_although_its_row_has_no_true_ordering_value(table):
    events = [event("c", 1, {"id": 1, "version": 7}), event("d", 2, {"id": 1, "version": 0})]
    assert write(table, events, *DEBEZIUM, "--order-by", "version")["deleted"] == 1


@pytest.mark.parametrize("kind", ["mor", "cow"])
@pytest.mark.parametrize(
    "schema", [(), ("--schema", "id int, n int, text string, list array<int>, doc struct<k: int>")]
)
@pytest.mark.usefixtures("base_format")
def test_unchanged_values_stay(table, kind, schema):
    chance, rows, lsn = random.Random(7), {}, 0
    placeholders = {"text": UNCHANGED, "list": list(UNCHANGED.encode()), "doc": UNCHANGED}
    for _ in range(4):
        events = []
        for lsn in range(lsn + 1, lsn + 200):  # noqa: B020
            key = chance.randrange(60)
            row = {
                "id": key,
                "n": lsn,
                "text": chance.choice([None, f"t{lsn}"]),
                "list": [lsn],
                "doc": {"k": lsn},
            }
            kept = [name for name in placeholders if key in rows and chance.random() < 0.7]
            if key in rows and chance.random() < 0.1:
                events.append(event("d", lsn, {"id": rows.pop(key)["id"]}))
                continue
            events.append(event("u", lsn, row | {name: placeholders[name] for name in kept}))
            rows[key] = row | {name: rows[key][name] for name in kept}
        chance.shuffle(events)
        result = write(table, events, *DEBEZIUM, "--type", kind, *schema, "--memory-limit", "1MiB")
        assert "unchanged" not in result["said"]
        stored = scan(table, "id, n, text, list, doc") if schema else column(table, "data")
        assert_same(stored, rows.values())


@pytest.mark.parametrize(
    "flags",
    [("p",), ("p.region",), ("after.p",), ("p", "--schema", "id bigint, p string")],
    ids=" ".join,
)
def test_an_unchanged_value_cannot_say_which_partition_a_row_is_in(table, flags):
    events = [event("u", 1, {"id": 1, "p": UNCHANGED})]
    said = write(table, events, *DEBEZIUM, "--partition-by", *flags, status=1)
    assert "line 1" in said
    assert "left out of the event as unchanged" in said


def test_an_unchanged_value_that_was_never_seen_is_reported(table):
    events = [event("u", 1, {"id": 1, "text": UNCHANGED})]
    assert "such as in 'text': 1" in write(table, events, *DEBEZIUM, "--strict", status=1)
    assert "such as in 'text': 1" in write(table, events, *DEBEZIUM)["said"]


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        ({"id": 1, "value": None}, "not a Debezium change event"),
        (event("d", 1, None), "kcat -J"),
        (event("t", 1, None), "truncated"),
        (event("u", 1, None, connector="mongodb"), "change_streams_update_full"),
        (event("c", 1, {"name": "x"}), "the key $.id is missing"),
    ],
)
def test_an_event_that_cannot_be_applied_is_named(table, document, cause):
    error = write(table, [event("c", 1, {"id": 1}), document], *DEBEZIUM, status=1)
    assert "line 2: " in error
    assert cause in error


def test_without_a_key_the_events_themselves_are_kept(forms, tmp_path):
    file = tmp_path / "in.jsonl"
    file.write_text("\n".join(map(to_text, forms("mongodb/insert") + forms("mongodb/delete"))))
    run("convert", file, tmp_path / "out.parquet", "--format", "debezium")
    rows = scan(tmp_path / "out.parquet", "data:op as op, data:after.created_at as n")
    assert rows == [{"op": "c", "n": 1736207571013}] + [{"op": "d", "n": None}] * 3


@pytest.mark.usefixtures("base_format")
def test_the_treasury_yields_get_timestamps(shared_json, table):
    file = shared_json / "mongo_treasury_yields.jsonl.gz"
    run("write", table, file, "--format", "mongo", "--key", "_id")
    rows = column(table, "data")
    assert len(rows) == 5193
    assert min(row["_id"] for row in rows).startswith("1990-01-02 00:00:00")
    assert sum(row["bc30Year"] is None for row in rows) == 994
    assert max(row["bc10Year"] for row in rows) == Decimal("9.09")
    assert len(scan(table, "_id", "--where", "data:bc2Year::double > data:bc10Year::double")) == 508


UUID = "b84dbfe2-fe4c-4953-a225-990ea3700f29"
# The type, the value, and its spellings.
EXTENDED = [
    ("STRING", "5f", [{"$oid": "5f"}, {"$symbol": "5f"}]),
    ("BIGINT", 7, [7, {"$numberInt": "7"}, {"$numberLong": "7"}]),
    ("DOUBLE", Decimal("7.9"), [Decimal("7.9"), {"$numberDouble": "7.9"}]),
    ("DOUBLE", "-Infinity", [{"$numberDouble": "-Infinity"}, {"$numberDecimal": "-Infinity"}]),
    (
        "DECIMAL(3,3)",
        Decimal("0.125"),
        [{"$numberDecimal": "0.125"}, {"$numberDecimal": "1.25E-1"}],
    ),
    ("DECIMAL(4,0)", 1200, [{"$numberDecimal": "1200"}, {"$numberDecimal": "1.2E+3"}]),
    (
        "TIMESTAMP",
        "1969-12-31 23:59:59.5+00:00",
        [
            {"$date": value}
            for value in (
                -500,
                -500.0,
                {"$numberLong": "-500"},
                "1969-12-31T23:59:59.500Z",
                "1970-01-01T00:59:59.500+0100",
            )
        ],
    ),
    (
        "BINARY",
        "AQI=",
        [{"$binary": "AQI=", "$type": "00"}, {"$binary": {"base64": "AQI=", "subType": "00"}}],
    ),
    ("UUID", UUID, [{"$uuid": UUID}, {"$binary": "uE2/4v5MSVOiJZkOo3APKQ==", "$type": "4"}]),
    ("VOID", None, [{"$undefined": True}]),
    ("OBJECT<`$minKey`: BIGINT>", {"$minKey": 1}, [{"$minKey": 1}]),
]


@pytest.mark.usefixtures("base_format")
def test_extended_json_becomes_variant_types(table):
    write(table, [{"a": [form]} for _, _, forms in EXTENDED for form in forms], "--format", "mongo")
    expected = [{"type": type_, "value": value} for type_, value, forms in EXTENDED for _ in forms]
    assert scan(table, "schema_of_variant(data:a[0]) as type, data:a[0] as value") == expected
    assert "is not valid Extended JSON" in write(table, [{"a": {"$date": "noon"}}], status=1)
    assert "stored as doubles: 1" in write(table, [{"$numberDecimal": "1E+100"}])["said"]
