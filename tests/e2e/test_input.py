"""Every ordinary form of input gives the table that clean JSON Lines give."""

import base64
import bz2
import gzip
import io
import json
import lzma
import random
import uuid
from datetime import UTC, date, datetime, time
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support import assert_same, column, parse, read_jsonl, run, scan, snapshot, to_text

DOCUMENTS = [
    {"id": n, "text": 'é 😀 "}], \\' * (n % 3), "list": [{"n": n}, [], None], "map": {}}
    for n in range(300)
]
SMALL_CHUNKS = ("--memory-limit", "1MiB")


def each(documents=DOCUMENTS, before="", after="\n", **style):
    return "".join(
        before + json.dumps(one, ensure_ascii=False, **style) + after for one in documents
    )


def compress(codec, text):
    return pa.compress(text.encode(), codec, asbytes=True)


LINES, PRETTY_ARRAY = each(), json.dumps(DOCUMENTS, indent=2, ensure_ascii=False)
FORMS = {
    "array": json.dumps(DOCUMENTS),
    "pretty array": PRETTY_ARRAY,
    "joined arrays": each([DOCUMENTS[:100], DOCUMENTS[100:]], before="\ufeff", after=""),
    "pretty": each(indent=4),
    "unindented": each(indent=0),
    "concatenated": each(after=""),
    "lines, then pretty": each(DOCUMENTS[:100]) + each(DOCUMENTS[100:], indent="\t"),
    "dump": "[\n" + each(after=",\n")[:-2] + "\n]\n",
    "commas": each(after=",\n"),
    "rfc 7464": each(before="\x1e", indent=1),
    "windows": "\ufeff" + each(after="\r\n\r\n").rstrip(),
    "lines, then ctrl-z": LINES + "\x1a",
    "no newline, then ctrl-z": LINES.rstrip() + "\x1a",
    "array, then ctrl-z": json.dumps(DOCUMENTS) + "\x1a",
    "utf-16": LINES.encode("utf-16"),
    "utf-16-le": PRETTY_ARRAY.encode("utf-16-le"),
    "utf-16-be": ("\ufeff" + PRETTY_ARRAY).encode("utf-16-be"),
    "utf-32": LINES.encode("utf-32"),
    "gzip members": gzip.compress(LINES.encode()[:999]) + gzip.compress(LINES.encode()[999:]),
    "gzip utf-16": gzip.compress(LINES.encode("utf-16")),
    "bzip2": bz2.compress(PRETTY_ARRAY.encode()),
    "zstd": compress("zstd", LINES),
    "lz4": compress("lz4", LINES),
}


def saved(file, content):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content.encode() if isinstance(content, str) else content)
    return file


def summary_of(*arguments, **options):
    return parse(run("write", *arguments, "--output", "jsonl", **options).stdout)


@pytest.mark.parametrize("form", FORMS)
def test_a_form_is_known_by_content_in_a_file_and_in_a_pipe(tmp_path, table, form):
    file = saved(tmp_path / "día uno", FORMS[form])
    run("write", table, file, "-", *SMALL_CHUNKS, stdin=file.read_bytes())
    assert column(table, "data") == DOCUMENTS + DOCUMENTS


def test_an_array_and_a_wrapper_longer_than_the_lookahead_are_streamed(tmp_path):
    many = [{"id": n, "pad": "x" * 9000} for n in range(1200)]
    wrapper = {"type": "FeatureCollection", "features": many, "bbox": [0, {"a": "]"}]}
    for content, flags in ((many, ()), (wrapper, ("--records", "features"))):
        text, out = json.dumps(content), tmp_path / "out.parquet"
        run("convert", saved(tmp_path / "in.json", text), out, *flags)
        assert column(out, "data:id") == list(range(1200))
        cut = run("convert", saved(tmp_path / "in.json", text[:-1]), out, *flags, status=1)
        assert "is not closed" in cut.stderr


@pytest.mark.parametrize(
    ("before", "after", "cause"),
    [
        ('"n":tru,', "", "the wrapper, before its records"),
        ("", ',"n":tru', "the wrapper, after its records"),
        ("", ',"R":[]', "duplicate key on the path"),
    ],
)
def test_a_streamed_wrapper_is_checked_too(tmp_path, table, before, after, cause):
    records = json.dumps([{"pad": "x" * 90_000}] * 200)
    file = saved(tmp_path / "in", f'{{{before}"R":{records}{after}}}')
    assert cause in run("write", table, file, "--records", "R", status=1).stderr
    counts = summary_of(table, file, "--records", "R", "--rejects", tmp_path / "rejects")
    assert (counts["inserted"], counts["rejected"]) == (200, 1)


def test_a_real_set_is_the_same_as_a_dump(shared_json, tmp_path, table):
    entities = read_jsonl(shared_json / "wikidata_entities.jsonl.gz")
    dump = "[\n" + ",\n".join(map(to_text, entities)) + "\n]\n"
    run("write", table, saved(tmp_path / "dump.json", dump), "--key", "id")
    assert_same(column(table, "data"), entities)


def test_a_lone_line_with_an_array_stays_one_document_in_json_lines(tmp_path, table):
    run(
        "write",
        table,
        saved(tmp_path / "a.jsonl", "[1,2]\n"),
        saved(tmp_path / "b.json", "[3,4]\n"),
    )
    assert column(table, "data") == [[1, 2], 3, 4]


def test_globs_and_folders_are_read_in_the_order_of_their_names(tmp_path):
    folder = tmp_path / "in"
    for number, name in enumerate(["a 1.json", "b/c/é.json", "b/d.txt", "e[1].json"]):
        saved(folder / name, f"{number}\n")
    for name in ["_SUCCESS", ".a.crc", "_temporary/f.json"]:
        saved(folder / name, "not JSON")
    saved(folder / "empty.json", "")
    cases = {
        "": [0, 1, 2, 3],
        "*.json": [0, 3],
        "**/*.json": [0, 3, 1],
        "?/*": [1, 2],
        "e[1].json": [3],
    }
    for number, (pattern, expected) in enumerate(cases.items()):
        run("write", tmp_path / f"t{number}", f"{folder}/{pattern}")
        assert column(tmp_path / f"t{number}", "data") == expected, pattern
    assert "no file matches" in run("write", tmp_path / "t", f"{folder}/*.gz", status=1).stderr
    assert "belongs to a table" in run("write", tmp_path / "t", tmp_path / "t0", status=1).stderr


@pytest.mark.parametrize(
    ("content", "flags", "cause"),
    [
        (lzma.compress(b"{}"), (), "compressed with xz"),
        ('{"a":"é"}'.encode("latin-1"), (), "line 1: invalid JSON: the text is not valid UTF-8"),
        (gzip.compress(LINES.encode())[:-9], (), "Truncated"),
        (b"id,name\n1,a\n", (), "line 1: invalid JSON"),
        (b"// note\n{}", (), "JSON has no comments"),
        (b'{\n"a": [1,\n]}', (), "on line 3 (JSON allows no comma before a closing bracket)"),
        (b"{'a': 1}", (), "double quotes"),
        (b"{}", ("--format", "parquet"), "this is not Parquet"),
        (b'{"a":1,"a":2}', ("--strict",), "line 1: an object has a duplicate key"),
    ],
)
def test_what_cannot_be_read_is_named_and_commits_nothing(tmp_path, table, content, flags, cause):
    run("write", table, "-", stdin=b"{}")
    before = snapshot(table)
    error = run("write", table, saved(tmp_path / "in", content), *flags, status=1).stderr
    assert cause in error
    assert str(tmp_path / "in") in error
    assert snapshot(table) == before


def test_nan_and_infinity_are_doubles(table):
    run("write", table, "-", stdin=json.dumps({"a": [float("nan"), float("-inf")]}).encode())
    assert column(table, "schema_of_variant(data:a)") == ["ARRAY<DOUBLE>"]
    assert column(table, "data:a") == [["NaN", "-Infinity"]]


@pytest.mark.parametrize("schema", [(), ("--schema", "id bigint, n int, v variant")])
def test_rejects_are_saved_whole_and_in_order_while_the_rest_lands(tmp_path, table, schema):
    bad = {
        b'{"id":1,"ts":1,"v":"cut': "not closed",
        b'{"ts":1}': "the key $.id is missing",
        b'{"id":1,"ts":"noon"}': "the ordering value $.ts is text",
        b'{"id":1,"ts":9,"v":"\xff"}': "UTF-8",
        b'{"id":1,"ts":9,"v":1,"v":2}': "duplicate key",
    } | ({b'{"id":1,"ts":9,"n":1.5}': "without loss"} if schema else {})
    lines, expected = [], []
    for n in range(600):
        if n % 50 == 0:
            lines.append(list(bad)[n // 50 % len(bad)])
            expected.append((len(lines), lines[-1]))
        lines.append(b'{"id":%d,"ts":%d,"n":%d}' % (n % 400, n % 2 * n + 400 - n, n))
    file, rejects = saved(tmp_path / "in", b"\n".join(lines)), tmp_path / "rejects"
    flags = ("--key", "id", "--order-by", "ts", "--strict", "--rejects", rejects, *SMALL_CHUNKS)
    counts = summary_of(table, file, *flags, *schema)

    assert [counts[name] for name in ("inserted", "updated", "stale", "rejected")] == [
        400,
        100,
        100,
        12,
    ]
    winners = [n + 400 if n < 200 and n % 2 else n for n in range(400)]
    assert sorted(column(table, "n" if schema else "data:n")) == sorted(winners)
    for reject, (line, text) in zip(
        map(parse, rejects.read_text().splitlines()), expected, strict=True
    ):
        whole = (
            base64.b64decode(reject["base64"]) if "base64" in reject else reject["text"].encode()
        )
        assert (reject["file"], reject["line"], whole) == (str(file), line, text)
        assert bad[text] in reject["reason"]

    run("write", table, file, *flags)
    assert len(rejects.read_text().splitlines()) == 24
    assert "both an input" in run("write", table, rejects, *flags, status=2).stderr


@pytest.mark.parametrize("way", ["file", "pipe", "files", "parts", "array"])
@pytest.mark.parametrize(
    ("odd", "usual"),
    [
        ("n/a", 5),
        (0, "2024-01-01T00:00:00Z"),
        ("", "2024-01-01T00:00:00Z"),
        (True, 1.5),
        (1.5, 2**60),
    ],
)
def test_an_odd_first_ordering_value_is_the_one_rejected(tmp_path, table, way, odd, usual):
    documents = [{"id": n, "ts": usual if n else odd} for n in range(4)]
    inputs = {
        "file": [saved(tmp_path / "all", each(documents))],
        "pipe": ["-"],
        "files": [saved(tmp_path / f"{one['id']}.json", each([one])) for one in documents],
        "parts": ["-", "--commit-every", "1"],
        "array": [saved(tmp_path / "array", json.dumps(documents))],
    }[way]
    flags = ("--key", "id", "--order-by", "ts", "--rejects", tmp_path / "rejects")
    for _ in "new table", "existing table":
        assert summary_of(table, *inputs, *flags, stdin=each(documents).encode())["rejected"] == 1
        assert sorted(column(table, "id")) == [1, 2, 3]


@pytest.mark.parametrize("ending", ["\n", "\r\n", ",\n"])
def test_a_line_cut_anywhere_takes_no_other_with_it(tmp_path, table, ending):
    chance, lines, good, cut = random.Random(3), [], [], []
    for document in DOCUMENTS * 5:
        lines.append(json.dumps(document))
        if chance.random() < 0.7:
            good.append(document)
        else:
            lines[-1] = lines[-1][: chance.randrange(1, len(lines[-1]))]
            cut.append(lines[-1].rstrip(", "))
    rejects = tmp_path / "rejects"
    text = "".join(line + ending for line in lines)
    run("write", table, "-", "--rejects", rejects, *SMALL_CHUNKS, stdin=text.encode())
    assert column(table, "data") == good
    assert [parse(line)["text"].rstrip(", ") for line in rejects.read_text().splitlines()] == cut


MOMENT = datetime(2024, 2, 29, 1, 2, 3, 4000)
# The value and its type in the input, and the type that it keeps.
TYPED = {
    "id": (1, pa.int64(), pa.int64()),
    "small": (200, pa.uint8(), pa.int32()),
    "huge": (2**64 - 1, pa.uint64(), pa.decimal128(20, 0)),
    "real": (0.1, pa.float32(), pa.float32()),
    "price": (Decimal("-1.50"), pa.decimal128(9, 2), pa.decimal128(9, 2)),
    "word": ("é", pa.dictionary(pa.int8(), pa.string()), pa.string()),
    "long": ("x", pa.large_string(), pa.string()),
    "raw": (b"\xff\x00", pa.binary(2), pa.binary()),
    "day": (date(1969, 12, 31), pa.date32(), pa.date32()),
    "clock": (time(1, 2, 3), pa.time32("ms"), pa.time64("us")),
    "local": (MOMENT, pa.timestamp("ns"), pa.timestamp("us")),
    "at": (MOMENT.replace(tzinfo=UTC), pa.timestamp("ms", "Asia/Tokyo"), pa.timestamp("us", "UTC")),
    "nested": ({"a": [1, None]}, pa.struct({"a": pa.large_list(pa.int32())}), None),
    "pairs": ([("k", True)], pa.map_(pa.string(), pa.bool_()), None),
}
ROWS = pa.table(
    {
        name: pa.array([value, 2 if name == "id" else None], given)
        for name, (value, given, _) in TYPED.items()
    }
)


def serialized(rows, form):
    sink = io.BytesIO()
    if form == "parquet":
        pq.write_table(rows, sink, row_group_size=1)
    else:
        with (pa.ipc.new_file if form == "file" else pa.ipc.new_stream)(sink, rows.schema) as out:
            out.write_table(rows, max_chunksize=1)
    return sink.getvalue()


def as_arrow(source):
    return pa.ipc.open_stream(run("scan", source, "--output", "arrow").stdout).read_all()


@pytest.mark.parametrize("form", ["parquet", "file", "stream"])
def test_typed_columns_are_kept(tmp_path, table, form):
    content = serialized(ROWS, form)
    run("write", table, saved(tmp_path / "in", content), "--key", "id", "--order-by", "id")
    assert summary_of(table, "-", stdin=gzip.compress(content))["updated"] == 2
    assert as_arrow(table).sort_by("id").to_pylist() == ROWS.to_pylist()
    assert all(kept in (None, as_arrow(table)[name].type) for name, (_, _, kept) in TYPED.items())


def test_convert_takes_what_write_takes(tmp_path):
    out = tmp_path / "out.parquet"
    run("convert", "-", out, stdin=serialized(ROWS, "stream"))
    assert as_arrow(out).to_pylist() == ROWS.to_pylist()
    for name in "a", "b":
        saved(
            tmp_path / "in" / f"{name}.parquet", serialized(pa.table({"n": [name, "7"]}), "parquet")
        )
    run("convert", tmp_path / "in/*.parquet", out)
    assert column(out, "n") == ["a", "7", "b", "7"]
    flags = ("--schema", "n int", "--rejects", tmp_path / "rejects")
    assert "documents rejected" in run("convert", tmp_path / "in/a.parquet", out, *flags).stderr
    assert column(out, "n") == [7]


def test_columns_taken_whole_equal_those_that_go_through_documents(tmp_path):
    rows = pa.concat_tables([ROWS.drop(["huge", "pairs"])] * 3000).combine_chunks()
    rows = rows.set_column(0, "id", pa.array(range(len(rows))))
    sink = io.BytesIO()
    with pa.ipc.new_stream(sink, rows.schema) as out:
        out.write_table(rows)
    flags = ("-", "--key", "id", "--partition-by", "day(at)", *SMALL_CHUNKS)
    for name, more in ("whole", ()), ("checked", ("--rejects", tmp_path / "rejects")):
        run("write", tmp_path / name, *flags, *more, stdin=sink.getvalue())
        assert (
            as_arrow(tmp_path / name).sort_by("id").drop("at_day").to_pylist() == rows.to_pylist()
        )


def test_typed_rows_keep_their_types_within_whole_documents(tmp_path, table):
    rows = pa.table(
        {
            "the id": [b"\xfe", b"\xff"],
            "at": [MOMENT] * 2,
            "u": pa.array([uuid.UUID(int=1).bytes] * 2, pa.uuid()),
        }
    )
    flags = ("--key", '$["the id"]', "--order-by", "at", "--partition-by", "day(at)")
    result = run("write", table, saved(tmp_path / "in", serialized(rows, "stream")), *flags)
    assert "stored whole" in result.stderr
    assert (
        column(table, "schema_of_variant(data)")
        == ["OBJECT<at: TIMESTAMP_NTZ, `the id`: BINARY, u: UUID>"] * 2
    )
    assert column(table, "at_day") == ["2024-02-29"] * 2


def test_a_folder_of_parquet_gives_the_columns_of_all_files_and_folders(tmp_path, table):
    saved(
        tmp_path / "in/k=1/a",
        serialized(pa.table({"id": pa.array([1], pa.int32()), "a": [None]}), "parquet"),
    )
    saved(
        tmp_path / "in/k=2/b",
        serialized(pa.table({"id": [2**40], "a": ["x"], "b": [True]}), "parquet"),
    )
    run("write", table, tmp_path / "in")
    assert scan(table) == [
        {"id": 1, "a": None, "b": None, "k": 1},
        {"id": 2**40, "a": "x", "b": True, "k": 2},
    ]


@pytest.mark.parametrize(
    "schema", [(), ("--schema", "id bigint, list array<variant>, map variant, text string")]
)
def test_shredded_variants_come_through_parquet_and_arrow(tmp_path, table, schema):
    shredded = tmp_path / "in.parquet"
    run("convert", saved(tmp_path / "in.jsonl", LINES), shredded, *schema)
    run("write", table, shredded)
    run("write", table, "-", stdin=run("scan", shredded, "--output", "arrow").stdout)
    assert (scan(table) if schema else column(table, "data")) == DOCUMENTS + DOCUMENTS


def test_the_scan_of_a_table_of_documents_can_be_written_back(tmp_path, table):
    run("write", table, saved(tmp_path / "in", LINES), "--key", "id")
    rows = run("scan", table, "--output", "arrow").stdout
    assert summary_of(table, "-", stdin=rows)["updated"] == len(DOCUMENTS)
    assert_same(column(table, "data"), DOCUMENTS)


def test_a_row_that_would_lose_digits_is_named(tmp_path, table):
    file = saved(
        tmp_path / "in",
        serialized(pa.table({"at": pa.array([1000, 1001], pa.timestamp("ns"))}), "parquet"),
    )
    assert "in: row 2: $.at: " in run("write", table, file, status=1).stderr
    assert summary_of(table, file, "--rejects", tmp_path / "rejects")["rejected"] == 1
