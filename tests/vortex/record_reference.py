"""Has the Vortex reference write the small files that damage_test.cc reads and spoils.

Run as `./dev python tests/vortex/record_reference.py`.
"""

import sys
from pathlib import Path

import pyarrow as pa
import vortex

HERE = Path(__file__).parent
sys.path.append(str(HERE.parent / "e2e"))
from vortex_tables import seeded_table  # noqa: E402

ROWS = 200
COLUMNS = [
    "rising",
    "small_runs",
    "small_nullable",
    "outliers_random",
    "price_nullable",
    "double_random",
    "cents_few",
    "text_nullable",
    "key_mostly_null",
    "uuid_few",
    "seconds_random",
    "map_runs",
    "structs_runs",
    "triple_few",
]


def variants():
    def group(typed):
        return pa.struct([("value", pa.binary()), ("typed_value", typed)])

    numbers = pa.list_(pa.field("element", group(pa.int64()), False))
    fields = [pa.field("a", group(pa.int64()), False), pa.field("b", group(numbers), False)]
    storage = pa.struct([pa.field("metadata", pa.binary(), False), *group(pa.struct(fields))])
    elements = [{"typed_value": 1}, {"value": b"\4"}]
    rows = [
        {"a": {"typed_value": i}, "b": {"typed_value": elements} if i % 2 else {"value": b"\0"}}
        for i in range(ROWS - 1)
    ]
    values = [{"metadata": b"\1\2\0\1\2ab", "typed_value": row} for row in rows]
    mark = {"ARROW:extension:name": "arrow.parquet.variant", "ARROW:extension:metadata": ""}
    return pa.field("v", storage, metadata=mark), pa.array([*values, None], storage)


table = seeded_table(1, ROWS).select(COLUMNS).append_column(*variants())
for strategy in "default", "compact":
    with (HERE / "recordings" / f"{strategy}.vortex").open("wb") as out:
        getattr(vortex.io.VortexWriteOptions, strategy)().write_to(table, out)

notes = pa.table({"note": [f"note {i}" if i % 37 == 5 else None for i in range(65_536)]})
vortex.io.write(notes, str(HERE / "recordings/mostly_null.vortex"))
