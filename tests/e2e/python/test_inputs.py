"""What varlake.write takes, and what becomes of a write that cannot finish."""

import fcntl
import gzip
import io
import itertools
import json
import queue
import signal
import threading
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from uuid import UUID

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pytest

import varlake
from support import decode_variant, scan, snapshot, write_jsonl
from varlake import variant

ROWS = [{"id": 1, "name": "a", "n": 1.5}, {"id": 2, "name": None, "n": 2.5}]


@pytest.mark.parametrize(
    "make",
    [
        pa.Table.from_pylist,
        lambda rows: iter(pa.Table.from_pylist(rows).to_batches(1)),
        pd.DataFrame,
        lambda rows: pd.DataFrame(rows).set_index("id"),
        lambda rows: pd.DataFrame(rows, index=[7, 3]),
        pl.DataFrame,
    ],
)
def test_frames_keep_their_columns(table, make):
    assert varlake.write(table, make(ROWS), key="id").inserted == 2
    assert scan(table) == ROWS


def test_duckdb_results_and_scans_can_be_written(table, duck):
    rows = duck.sql("select range as id, {'a': [range]}::variant as v from range(2)")
    first = varlake.write(table, rows, key="id")
    second = varlake.write(table.with_name("copy"), varlake.sql("select v from first"))
    assert second.scan("to_json(data)").fetchall() == [('{"a":[0]}',), ('{"a":[1]}',)]
    assert first.upsert(first.scan()).updated == 2


def test_a_tables_own_rows_go_back_unchanged(table):
    events = varlake.write(table, ROWS, key="id").table
    for rows in events.to_arrow(), events.to_pandas():
        assert events.upsert(rows).updated == 2
        assert events.scan("data").fetchall() == [(row,) for row in ROWS]


def test_a_pandas_column_of_dicts_becomes_variants(table):
    values = [{"a": 1}, {"b": ["x"]}, 3, None]
    varlake.write(table, pd.DataFrame({"id": range(4), "v": values}), key="id")
    assert varlake.Table(table).to_pandas()["v"].tolist() == values


def test_paths_and_patterns(table, tmp_path):
    files = [write_jsonl(tmp_path / f"{row['id']}.jsonl", [row]) for row in ROWS]
    assert varlake.write(table, files, key=["id"]).inserted == 2
    assert varlake.write(table, str(tmp_path / "*.jsonl")).updated == 2
    with pytest.raises(varlake.NotFoundError):
        varlake.write(table, tmp_path / "absent.jsonl")
    with pytest.raises(varlake.UsageError, match="single one in a list"):
        varlake.write(table, ROWS[0])


def test_several_commits_and_resuming(table, tmp_path):
    file = write_jsonl(tmp_path / "in.jsonl", [{"id": id} for id in range(5)])
    summary = varlake.write(table, file, key="id", resume=True, commit_every=[2, "1h"])
    assert [commit["inserted"] for commit in summary.history()] == [2, 2, 1]
    assert (summary.read, varlake.write(table, file, resume=True).read) == (5, 0)


def test_bytes_and_binary_files(table):
    text = "".join(json.dumps(row) + "\n" for row in ROWS).encode()
    assert varlake.write(table, text, key="id").inserted == 2
    assert varlake.write(table, io.BytesIO(gzip.compress(text))).updated == 2
    cut_short = gzip.GzipFile(fileobj=io.BytesIO(gzip.compress(text)[:-9]))
    with pytest.raises(varlake.StorageError, match="EOFError"):
        varlake.write(table, cut_short)


def test_objects_are_stored_as_their_json_is():
    values = [
        0.1,
        2.0,
        1e-7,
        1e16,
        1e-4,
        0.1 + 0.2,
        2**63,
        -(10**37),
        300,
        "é" * 70,
        {"b": [], "a": {}},
    ]
    assert variant.from_python(values).equals(variant.parse_json(map(json.dumps, values)))
    back = variant.to_python(variant.from_python(values))
    assert [(type(value), value) for value in back] == [(type(value), value) for value in values]


def test_tables_that_are_lazy_or_come_in_parts(tmp_path):
    rows = [{"id": 1, "s": "a"}, {"id": 2, "s": "b"}]
    whole = pa.Table.from_pylist(rows)
    sources = [
        pl.LazyFrame(rows),
        pyarrow.dataset.dataset(whole),
        [whole[:1], whole[1:]],
        pd.read_csv(io.StringIO("id,s\n1,a\n2,b"), chunksize=1),
        pd.DataFrame(rows).set_index("id", drop=False),
    ]
    for number, source in enumerate(sources):
        assert varlake.write(tmp_path / str(number), source).scan().to_pylist() == rows
    with pytest.raises(varlake.DataError, match=r"part 2 .* \(id double\)"):
        varlake.write(tmp_path / "unlike", [pa.table({"id": [1]}), pa.table({"id": [1.5]})])
    with pytest.raises(varlake.UsageError, match="iterable of bytes"):
        varlake.write(tmp_path / "messages", [b'{"id": 1}'])
    odd = pd.DataFrame({"pair": [(1, "a")], "huge": [2**70]})
    assert varlake.write(tmp_path / "odd", odd).scan().fetchall() == [([1, "a"], 2**70)]


def test_types_that_json_lacks_are_kept():
    moment = datetime(1969, 12, 31, 1, 2, 3, 4)
    shared = [moment, moment.replace(tzinfo=UTC), date(2024, 2, 29), b"\0\xff", float("inf")]
    shared += [Decimal("0.12345678901234567890123")]
    assert list(map(decode_variant, variant.from_python(shared).to_pylist())) == shared
    values = [*shared, time(1, 2), UUID(int=5)]
    assert variant.to_python(variant.from_python(values)) == values

    @dataclass
    class Point:
        x: int

    others = [Point(1), {1: (2,)}, np.int8(3), np.array([0.5]), pd.NA, np.datetime64(1500, "ns")]
    assert variant.to_json(variant.from_python(others)).to_pylist() == [
        *('{"x":1}', '{"1":[2]}', "3", "[0.5]", "null", '"1970-01-01 00:00:00.0000015"')
    ]


def looped():
    value = []
    value.append(value)
    return value


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ({"a": [0, {1, 2}]}, r"row 3000: \$.a\[1\]: .* of type set"),
        ({(1,): 2}, "key of type tuple"),
        ("\ud83d", "surrogate"),
        (10**38 + 1, "over 38 digits"),
        (looped(), "holds itself"),
    ],
    ids=["set", "key", "surrogate", "digits", "loop"],
)
def test_an_object_that_cannot_be_stored_is_named(table, value, message):
    with pytest.raises(varlake.DataError, match=message):
        varlake.write(table, [*itertools.repeat({}, 3000), value])
    assert not table.exists()


def test_the_iterable_runs_on_the_callers_thread(table):
    threads, seen = set(), []

    def rows():
        for i in range(5000):
            threads.add(threading.get_ident())
            yield {"id": i}

    assert varlake.write(table, rows(), progress=seen.append).inserted == 5000
    assert threads == {threading.get_ident()}
    assert all(isinstance(progress, varlake.Progress) for progress in seen)


def test_a_failure_on_either_side_ends_an_endless_write(table):
    varlake.write(table, ROWS, key="id")
    before = snapshot(table)
    with pytest.raises(ZeroDivisionError):
        varlake.write(table, ({"id": i, "n": 1 / (9000 - i)} for i in itertools.count()))
    with pytest.raises(varlake.DataError, match="id is missing"):
        varlake.write(table, itertools.repeat({"no key": 1}))
    assert snapshot(table) == before


def test_a_silent_iterable_is_committed_by_time(table):
    commits = queue.SimpleQueue()

    def events():
        for key in range(3):
            yield {"id": key}
            assert commits.get(timeout=30).inserted == 1
            assert varlake.scan(table).count() == key + 1

    every = timedelta(milliseconds=10)
    assert varlake.write(table, events(), commit_every=every, on_commit=commits.put).read == 3


def test_a_bad_object_ends_a_slow_write(table):
    def events():
        yield {"a": {1}}
        while not threading.Event().wait(0.02):
            yield {}

    with pytest.raises(varlake.DataError, match=r"^row 0: \$.a: .* of type set"):
        varlake.write(table, events())


def test_an_exception_from_on_commit_ends_the_write(table):
    endless = ({"id": key} for key in itertools.count())
    with pytest.raises(ZeroDivisionError):
        varlake.write(table, endless, commit_every=5, on_commit=lambda commit: commit.read / 0)
    assert varlake.scan(table).count() == 5


def ctrl_c():
    signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)


def test_ctrl_c_ends_work_that_would_never_end(table):
    events = varlake.write(table, ROWS, key="id").table
    before = snapshot(table)
    batch = pa.record_batch({"id": range(1000)})
    endless = pa.RecordBatchReader.from_batches(batch.schema, itertools.repeat(batch))
    with pytest.raises(KeyboardInterrupt):
        events.upsert(endless, progress=lambda _: ctrl_c())

    with (table / ".hoodie/.aux/varlake/writer.lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        query = varlake.sql(
            "select count(*) from events, range(10_000_000_000_000) r(i) where i % 7 = id"
        )
        for work in events.compact, query.to_arrow, lambda: next(iter(query)):
            # The timer runs only if the GIL is free.
            threading.Timer(0.3, ctrl_c).start()
            with pytest.raises(KeyboardInterrupt):
                work()
    assert snapshot(table) == before
    assert not any(thread.name == "varlake" for thread in threading.enumerate())
