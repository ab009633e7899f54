"""The Rust reference reads the Variants that Varlake writes to Vortex."""

import pytest
import vortex
import vortex.expr as ve

import nested
import stored
from modelled import assert_rows
from support import assert_same, decode_variant, read_jsonl, run, write_jsonl
from tools import datasets

ROWS = 3000


@pytest.mark.parametrize(
    "layout", ["auto", "off", "k string", "k bigint, more struct<tags: array<string>>"]
)
def test_the_reference_rebuilds_variants_at_any_nesting(tmp_path, layout):
    rows = [nested.row(key, 1) for key in range(400)]
    source = write_jsonl(tmp_path / "in.jsonl", rows)
    run(
        "convert", source, tmp_path / "out.vortex", "--schema", nested.SCHEMA, "--shredding", layout
    )
    assert_rows(
        stored.arrow_rows(vortex.open(str(tmp_path / "out.vortex")).to_arrow().read_all()), rows
    )


@pytest.mark.parametrize("leaf", ["bigint", "timestamp"])
def test_no_layout_is_too_deep_for_the_reference(tmp_path, leaf):
    def convert(levels, status):
        layout = "a " + "struct<a: " * (levels - 1) + leaf + ">" * (levels - 1)
        return run("convert", source, tmp_path / "out.vortex", "--shredding", layout, status=status)

    document = 7
    for _ in range(24):
        document = {"a": document}
    source = write_jsonl(tmp_path / "in.jsonl", [document])
    assert "keep to 24 levels" in convert(25, status=1).stderr
    convert(24, status=0)
    read = vortex.open(str(tmp_path / "out.vortex")).to_arrow().read_all()
    assert_same(map(decode_variant, read["data"].to_pylist()), [document])


def test_the_lists_around_a_variant_count_towards_its_depth(tmp_path):
    def convert(lists, status):
        document = 7
        for _ in range(20):
            document = {"a": document}
        for _ in range(lists):
            document = [document]
        source = write_jsonl(tmp_path / "in.jsonl", [{"v": document}])
        schema = "v " + "array<" * lists + "variant" + ">" * lists
        layout = "a " + "struct<a: " * 19 + "bigint" + ">" * 19
        flags = "--schema", schema, "--shredding", layout
        return run("convert", source, tmp_path / "out.vortex", *flags, status=status)

    assert "shredded this deep" in convert(15, status=1).stderr
    convert(14, status=0)
    assert len(vortex.open(str(tmp_path / "out.vortex")).to_arrow().read_all()) == 1


@pytest.mark.parametrize("data", datasets.REAL_SETS, ids=lambda data: data.name)
def test_the_reference_rebuilds_real_documents(tmp_path, shared_json, data):
    documents = read_jsonl(data.file)[: min(data.rows // 3, 1000)]
    run("convert", write_jsonl(tmp_path / "in.jsonl", documents), tmp_path / "out.vortex")
    read = vortex.open(str(tmp_path / "out.vortex")).to_arrow().read_all()
    assert_same(map(decode_variant, read["data"].to_pylist()), documents)


def test_the_reference_finds_paths_in_shredded_variants(tmp_path):
    documents = [{"n": row, "o": {"k": f"v{row % 7}"} if row % 3 else row} for row in range(ROWS)]
    run("convert", write_jsonl(tmp_path / "in.jsonl", documents), tmp_path / "out.vortex")
    file = vortex.open(str(tmp_path / "out.vortex"))

    def at(path, dtype):
        found = file.scan(ve.variant_get(ve.column("data"), path, dtype)).read_all()
        return found.to_arrow_array().to_pylist()

    assert at(["n"], vortex.int_(64, nullable=True)) == list(range(ROWS))
    wanted = [f"v{row % 7}" if row % 3 else None for row in range(ROWS)]
    assert at(["o", "k"], vortex.utf8(nullable=True)) == wanted
