"""A scan's batches reach Python in the buffers that the library filled."""

import tracemalloc

import pyarrow as pa
import pytest

import varlake

TEXTS = [f"{number:01000}" for number in range(4000)]
READS = {
    "stream": lambda scan: list(pa.RecordBatchReader.from_stream(scan)),
    "batches": lambda scan: list(scan.to_batches()),
    "table": lambda scan: scan.to_arrow().to_batches(),
}
#: A pool must outlive its buffers.
POOLS = []


def with_allocated(work):
    """Its result, and the most bytes that pyarrow and Python held for it."""
    before = pa.default_memory_pool()
    POOLS.append(pool := pa.proxy_memory_pool(before))
    pa.set_memory_pool(pool)
    tracemalloc.start()
    try:
        return work(), pool.max_memory() + tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
        pa.set_memory_pool(before)


@pytest.mark.parametrize("read", READS)
def test_a_scan_is_handed_over_without_a_copy(table, read):
    scan = varlake.write(table, [{"s": text} for text in TEXTS]).scan("data:s::string as s, data")
    batches, allocated = with_allocated(lambda: READS[read](scan))
    result = pa.Table.from_batches(batches)
    assert sorted(result["s"].to_pylist()) == TEXTS
    assert allocated < result.nbytes / 20
    # The same measure sees a copy.
    assert with_allocated(lambda: pa.concat_batches(batches * 2))[1] >= result.nbytes
