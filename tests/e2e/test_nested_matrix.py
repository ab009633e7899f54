"""Nested Variants keep their values through every rewrite, in the layout that was asked for."""

import pytest

import modelled
import stored
import vortex_tree
from modelled import CDC_MODES, Modelled, assert_json_rows, assert_rows
from nested import PLACES, inner_k, row
from support import scan

FORCED, OTHER = "k string", "n bigint"
KEYS = range(120)
KINDS = modelled.KINDS | {
    f"{kind}-vortex": ["--type", kind, "--base-format", "vortex"] for kind in ("cow", "mor")
}

each_log_format = pytest.mark.parametrize("kind", ["mor-parquet", "mor-avro", "mor-vortex"])


def shredding(layout):
    return ["--shredding", layout]


def rows(keys, ts):
    return [row(key, ts) for key in keys]


def variants_at(place, row):
    values = [row]
    for step in place.removesuffix("[]").split("."):
        values = [value[step] for value in values if step in value]
    if place.endswith("[]"):
        return [v for each in values for v in (each.values() if place == "m[]" else each)]
    return values


def assert_vortex_layout(file, layout, expected_rows, places):
    """The reference does not hand out a typed column, but says how many values it has."""
    columns = vortex_tree.typed_columns(file)
    field, kind = ("n", int) if layout == OTHER else ("k", str)
    for place in places:
        found = {name: column.dtype for name, column in columns[place].items()}
        if layout == "auto":
            assert found.keys() >= {"k", "n", "more"}, place
        else:
            assert found == {"off": {}, FORCED: {"k": "utf8?"}, OTHER: {"n": "i64?"}}[layout], place
        if layout != "off":
            typed = columns[place][field]
            assert typed.length - typed.nulls == len(fitting(place, field, kind, expected_rows))


def fitting(place, field, kind, rows):
    variants = [variant for row in rows for variant in variants_at(place, row)]
    values = [variant.get(field) for variant in variants if isinstance(variant, dict)]
    return sorted(value for value in values if type(value) is kind)


def assert_layout(parquets, layout, expected_rows, places=PLACES):
    """The footers have the layout, and the typed columns hold every value that fits them."""
    assert parquets
    if parquets[0].startswith(b"VTXF"):
        assert_vortex_layout(*parquets, layout, expected_rows, places)
        return
    field, kind = ("n", int) if layout == OTHER else ("k", str)
    for place in places:
        for found in (stored.layouts(parquet)[place] for parquet in parquets):
            if layout == "auto":
                assert found.keys() >= {"k", "n", "more"}, place
            else:
                wanted = {"off": {}, FORCED: {"k": "string"}, OTHER: {"n": "int64"}}[layout]
                assert found == wanted, place
        if layout != "off":
            typed = [v for parquet in parquets for v in stored.typed_values(parquet, place, field)]
            assert typed
            assert sorted(typed) == fitting(place, field, kind, expected_rows)


def bases(table, instant):
    return [file.read_bytes() for file in stored.written_by(table.path, instant, "base")]


def assert_logged(table, instant, kind, layout, expected_rows):
    logs = stored.written_by(table.path, instant, "log")
    blocks = [block for log in logs for block in stored.blocks(log)]
    if kind == "mor-avro":
        assert {block.kind for block in blocks} == {stored.AVRO_BLOCK}
        records = [record for block in blocks for record in block.avro_records()]
        assert_rows(stored.decoded(records), expected_rows)
    else:
        assert {block.kind for block in blocks} == {stored.PARQUET_BLOCK}
        assert_layout([block.content for block in blocks], layout, expected_rows)


def test_the_rows_have_null_structs_null_variants_and_variant_nulls():
    sample = rows(KEYS, 1)
    for shape in ({}, {"inner": None}, "absent"):
        assert shape in [row.get("s", "absent") for row in sample]
    for shape in ({}, {"e": {}}, {"e": {"leaf": None}}, "absent"):
        assert shape in [row.get("d", "absent") for row in sample]
    for place in PLACES:
        assert None in [variant for row in sample for variant in variants_at(place, row)]


@each_log_format
@pytest.mark.parametrize("base", [FORCED, "auto"])
def test_merge_on_read_through_logs_compactions_and_clustering(table, kind, base):
    table = Modelled(table, *KINDS[kind], *shredding(base))
    first = rows(KEYS, 1)
    assert_layout(bases(table, table.write(first)), base, first)

    for ts, layout in enumerate([FORCED, "auto", "off"], start=2):
        updates = rows(KEYS[::ts], ts)
        assert_logged(table, table.write(updates, *shredding(layout)), kind, layout, updates)
        table.check(layout)
    assert_rows(table.read("--read-optimized"), first)

    for ts, layout in enumerate([OTHER, "off", None], start=5):
        table.write(rows(KEYS[::ts], ts))
        table.delete([ts])
        instant = table.rewrite("compact", *(shredding(layout) if layout else []))
        assert_layout(bases(table, instant), layout or base, table.rows.values())
        table.check(layout)
        assert_rows(table.read("--read-optimized"), table.rows.values())

    for ts, layout in enumerate([OTHER, "off", "auto"], start=8):
        table.write(rows(KEYS[::ts], ts))
        instant = table.rewrite("cluster", "--by", "s.inner:k::string", *shredding(layout))
        assert_layout(bases(table, instant), layout, table.rows.values())
        table.check(layout)
        order = [k for k in map(inner_k, table.read("--read-optimized")) if k is not None]
        assert order == sorted(order)

    for commit in table.commits:
        assert_rows(table.read("--as-of", commit.instant), commit.rows.values(), commit.name)


@each_log_format
def test_each_variant_takes_the_layout_named_for_it(table, kind):
    table = Modelled(table, *KINDS[kind], *shredding(FORCED))
    table.write(rows(KEYS, 1))
    table.write(rows(KEYS[::2], 2))
    wanted = {"v": "off", "s.inner": OTHER, "d.e.leaf": "auto", "a[]": FORCED, "m[]": OTHER}
    flags = [f for place, layout in wanted.items() for f in shredding(f"{place}={layout}")]
    files = bases(table, table.rewrite("compact", *flags))
    for place, layout in wanted.items():
        assert_layout(files, layout, table.rows.values(), [place])
    table.check()


@pytest.mark.parametrize("kind", ["cow", "cow-vortex"])
@pytest.mark.parametrize("base", [FORCED, "auto"])
def test_copy_on_write_through_small_file_merges_and_clustering(table, kind, base):
    table = Modelled(table, *KINDS[kind], *shredding(base))
    (first,) = stored.written_by(table.path, table.write(rows(KEYS, 1)), "base")
    assert_layout([first.read_bytes()], base, table.rows.values())

    for n, layout in enumerate([FORCED, "off", OTHER, "auto"], start=1):
        instant = table.write(
            rows(range(200 * n, 200 * n + 20), 1), *shredding(layout), op="insert"
        )
        (merged,) = stored.written_by(table.path, instant, "base")
        assert merged.name.split("_")[0] == first.name.split("_")[0]
        assert_layout([merged.read_bytes()], layout, table.rows.values())
        table.check(layout)

    assert_layout(bases(table, table.write(rows(KEYS[::3], 2))), base, table.rows.values())
    table.check()
    for layout in (OTHER, "off", "auto"):
        instant = table.rewrite("cluster", "--by", "d.e.leaf:n::bigint, id", *shredding(layout))
        assert_layout(bases(table, instant), layout, table.rows.values())
        table.check(layout)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("mode", CDC_MODES)
def test_change_images_are_whole(table, kind, mode):
    table = Modelled(table, *KINDS[kind], "--cdc", mode, *shredding(FORCED))
    first = table.write(rows(KEYS, 1))
    assert_layout(bases(table, first), FORCED, table.rows.values())
    assert not stored.written_by(table.path, first, "cdc"), "inserts are to be inferred"

    update = table.write(rows(KEYS[::2], 2), *shredding("auto"))
    table.write(rows(range(100, 140), 3), *shredding("off"))
    table.delete(KEYS[::5])
    table.rewrite("compact", *shredding(OTHER))
    table.write(rows(KEYS[::3], 4))
    table.rewrite("cluster", "--by", "id", *shredding("auto"))
    table.write(rows(KEYS[::4], 5), *shredding(OTHER))

    changes = table.changes("--since", "earliest")
    table.check_changes(changes)
    inserts = [change["after"] for change in changes if change["instant"] == first]
    assert_json_rows(inserts, rows(KEYS, 1))
    assert [change["op"] for change in changes if change["instant"] == update] == ["u"] * 60

    if kind.startswith("cow"):
        (file,) = stored.written_by(table.path, update, "cdc")
        records = [record for block in stored.blocks(file) for record in block.avro_records()]
        images = {"before": rows(KEYS[::2], 1), "after": rows(KEYS[::2], 2)}
        for image, expected in images.items():
            logged = [stored.decoded(record[image]) for record in records if image in record]
            assert_rows(logged, expected if image in mode else [])


@pytest.mark.parametrize("kind", KINDS)
def test_a_change_lists_the_paths_that_differ(table, kind):
    table = Modelled(table, *KINDS[kind], "--cdc", "op_key_only", *shredding(FORCED))
    before = {"id": 1, "ts": 1, "v": {"k": "same"}, "s": {"inner": {"k": "old", "n": 1}}}
    first = table.write([before])
    table.write([before | {"s": {"inner": {"k": "new", "n": 1}}}], *shredding("off"))
    (change,) = table.changes("--since", first)
    assert change["changed"] == ["s.inner:k"]


@each_log_format
@pytest.mark.parametrize("log", [FORCED, OTHER, "off"])
def test_paths_see_the_newest_value_and_filters_revive_nothing(table, kind, log):
    table = Modelled(table, *KINDS[kind], *shredding(FORCED))
    first = rows(KEYS, 1)
    assert_layout(bases(table, table.write(first)), FORCED, first)
    table.write(rows(KEYS[::2], 2), *shredding("auto"))
    updates = rows(KEYS[::3], 3)
    assert_logged(table, table.write(updates, *shredding(log)), kind, log, updates)
    table.delete(KEYS[::5])

    path = "variant_get(s.inner, '$.k', 'string')"
    expected = [{"id": key, "k": inner_k(row)} for key, row in table.rows.items()]
    assert_rows(scan(table.path, f"id, {path} as k"), expected)
    as_variants = scan(table.path, "id, variant_get(s.inner, '$.k') as k")
    assert_rows([row | {"k": row["k"] and str(row["k"])} for row in as_variants], expected)

    replaced, deleted, newest = (inner_k(row(*at)) for at in [(6, 1), (55, 1), (18, 3)])
    assert all([replaced, deleted, newest])
    filters = {
        f"{path} = '{replaced}'": lambda k: False,
        f"{path} = '{deleted}'": lambda k: False,
        f"{path} = '{newest}'": lambda k: k == newest,
        f"{path} like '%@1-%'": lambda k: "@1-" in (k or ""),
        f"{path} like '%@2-%'": lambda k: "@2-" in (k or ""),
        f"not {path} like '%@3-%'": lambda k: k is not None and "@3-" not in k,
        f"{path} is null": lambda k: k is None,
    }
    for where, matches in filters.items():
        wanted = [row for row in table.rows.values() if matches(inner_k(row))]
        assert_rows(table.read("--where", where), wanted, where)
    for k in (replaced, deleted):
        assert len(table.read("--read-optimized", "--where", f"{path} = '{k}'")) == 1


@each_log_format
def test_a_filter_revives_nothing_when_statistics_rule_out_the_log(table, kind):
    table = Modelled(table, *KINDS[kind], *shredding(FORCED))
    table.write([{"id": key, "ts": 1, "s": {"inner": {"k": "old"}}} for key in KEYS])
    table.write([{"id": key, "ts": 2, "s": {"inner": {"k": "new"}}} for key in KEYS[1:]])
    for k, keys in {"old": KEYS[:1], "new": KEYS[1:]}.items():
        found = table.read("--where", f"variant_get(s.inner, '$.k', 'string') = '{k}'")
        assert_rows(found, [table.rows[key] for key in keys])


@each_log_format
def test_array_elements_are_shredded_as_declared(table, kind):
    def check_layout(instant):
        assert_layout(bases(table, instant), FORCED, table.rows.values(), ["a[]"])
        assert_layout(bases(table, instant), "off", [], set(PLACES) - {"a[]"})

    flags = [*KINDS[kind], *shredding("off"), *shredding(f"a[]={FORCED}")]
    table = Modelled(table, *flags)
    check_layout(table.write(rows(KEYS, 1)))
    table.check()
    table.write(rows(KEYS[::2], 2))
    table.check()
    check_layout(table.rewrite("compact"))
    table.check()
    second = [(row.get("a") or [])[1:2] for row in table.rows.values()]
    expected = [v["n"] for each in second for v in each if isinstance(v, dict) and "n" in v]
    found = scan(table.path, "a[1]:n::bigint as n", "--where", "a[1]:n::bigint is not null")
    assert sorted(row["n"] for row in found) == sorted(expected)
