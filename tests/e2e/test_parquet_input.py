"""Parquet files as other writers make them, and as damage leaves them."""

from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import varlake
from support import column, run


@pytest.mark.parametrize(
    "value",
    [
        "((hash(i) >> 32)::bigint - 2147483648)::int",
        "(hash(i) >> 32)::uinteger",
        "((hash(i) >> 56)::int - 128)::tinyint",
        "(hash(i) >> 48)::usmallint",
        "hash(i)",
        "[((hash(i) >> 32)::bigint - 2147483648)::int, null]",
    ],
)
@pytest.mark.parametrize("version", ["V1", "V2"])
def test_widely_spread_integers_from_duckdb(duck, tmp_path, value, version):
    rows = f"select if(i % 7 = 0, null, {value}) as x from range(1000) t(i) order by i"
    file = tmp_path / "numbers.parquet"
    duck.execute(f"copy ({rows}) to '{file}' (parquet_version {version})")
    assert column(file, "x") == [x for (x,) in duck.execute(rows).fetchall()]


@pytest.mark.parametrize("values", [list(range(50)), [[n, n] for n in range(50)]])
def test_a_damaged_row_count_loses_no_row_silently(tmp_path, values):
    file = tmp_path / "rows.parquet"
    pq.write_table(pa.table({"x": values}), file)
    sound = file.read_bytes()
    # Thrift's i64 field that follows another, with the value 50 and then 10.
    damaged = [
        sound[:at] + b"\x16\x14" + sound[at + 2 :]
        for at in range(len(sound))
        if sound[at : at + 2] == b"\x16\x64"
    ]
    (short,) = [
        data for data in damaged if pq.read_metadata(pa.py_buffer(data)).row_group(0).num_rows == 10
    ]
    file.write_bytes(short)
    assert "rows" in run("scan", file, status=1).stderr.replace(str(file), "")


def test_int96_is_an_instant_at_any_depth(tmp_path):
    at = datetime(1500, 2, 3, 4, 5, 6, 7, UTC)
    rows = pa.Table.from_pylist([{"n": 1, "at": at, "s": {"k": "x", "all": [at, None]}}])
    file = tmp_path / "rows.parquet"
    pq.write_table(rows, file, use_deprecated_int96_timestamps=True, store_schema=False)
    assert varlake.scan(file).to_arrow().to_pylist() == rows.to_pylist()
    assert varlake.scan(file, "s.all as x").to_arrow().to_pylist() == [{"x": [at, None]}]
