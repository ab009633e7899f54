"""Hands whatever a user has to a write: paths, Arrow streams or Python objects."""

import io
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Future
from itertools import chain, islice
from queue import SimpleQueue
from threading import Semaphore
from typing import Any, Protocol, TypeAlias

import pyarrow as pa

from varlake import _native, variant
from varlake._arrow import array_of
from varlake._work import Operation
from varlake.errors import UsageError
from varlake.options import Location


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


Data: TypeAlias = Location | ArrowStream | Iterable[Any]

_DOCUMENTS = pa.schema([variant.field("data")])
_BATCH_ROWS = 2048
_BATCHES_AHEAD = 8


def _is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def _documents(objects: Iterator[Any]) -> Iterator[pa.RecordBatch]:
    first_row = 0
    while chunk := list(islice(objects, _BATCH_ROWS)):
        yield pa.record_batch([array_of(_native.from_objects(chunk, first_row))], schema=_DOCUMENTS)
        first_row += len(chunk)


def _with_variants(frame: Any) -> pa.Table:
    """Arrow would force the dicts of a column into one struct type, or refuse them."""
    columns = []
    for name, column in frame.items():
        if _holds_containers(column):
            columns.append((variant.field(str(name)), variant.from_python(_without_nan(column))))
        else:
            values = pa.array(column, from_pandas=True)
            columns.append((pa.field(str(name), values.type), values))
    fields, arrays = zip(*columns, strict=True)
    return pa.table(list(arrays), schema=pa.schema(fields))


def _holds_containers(column: Any) -> bool:
    if column.dtype != object:
        return False
    kinds = set(map(type, column.dropna()))
    return len(kinds) > 1 or any(issubclass(kind, Mapping | list) for kind in kinds)


def _without_nan(column: Any) -> list[Any]:
    return [None if absent else value for value, absent in zip(column, column.isna(), strict=True)]


def _from_pandas(frame: Any) -> Any:
    # An index without a name only numbers the rows.
    frame = frame.reset_index(drop=all(name is None for name in frame.index.names))
    if not any(_holds_containers(column) for _, column in frame.items()):
        return frame
    return _with_variants(frame)


def _write_batches(
    operation: Operation, table: str, schema: pa.Schema, batches: Iterator[pa.RecordBatch]
) -> dict[str, Any]:
    """Iterates on the caller's thread, to which a database cursor or a context may be tied."""
    queue: SimpleQueue[pa.RecordBatch | BaseException | None] = SimpleQueue()
    room = Semaphore(_BATCHES_AHEAD)

    def taken() -> Iterator[pa.RecordBatch]:
        while (batch := queue.get()) is not None:
            if isinstance(batch, BaseException):
                raise batch
            room.release()
            yield batch

    def feed(outcome: Future[Any]) -> None:
        try:
            for batch in batches:
                while not room.acquire(timeout=0.05) and not outcome.done():
                    operation.tick()
                if outcome.done():
                    break
                queue.put(batch)
                operation.tick()
            queue.put(None)
        except BaseException:
            # The end of the stream would be taken for the end of the input, and committed.
            queue.put(InterruptedError("the input failed"))
            raise

    stream = pa.RecordBatchReader.from_batches(schema, taken()).__arrow_c_stream__()
    return operation.run(_native.write_batches, table, stream, meanwhile=feed)


def write_data(table: str, data: Data, keywords: Mapping[str, Any]) -> dict[str, Any]:
    operation = Operation(keywords)
    if (pandas := sys.modules.get("pandas")) and isinstance(data, pandas.DataFrame):
        data = _from_pandas(data)
    if hasattr(data, "__arrow_c_stream__"):
        return operation.run(_native.write_batches, table, data.__arrow_c_stream__())
    source = io.BytesIO(data) if isinstance(data, bytes) else data
    if hasattr(source, "read"):
        if isinstance(source, io.TextIOBase):
            raise UsageError("cannot write a text file: open it with 'rb', or give its path")
        return operation.run(_native.write_bytes, table, getattr(source, "read1", source.read))
    if isinstance(data, Mapping) or not isinstance(data, Iterable | os.PathLike):
        raise UsageError(
            f"cannot write a {type(data).__name__}: give paths, bytes, an iterable of dicts (put a "
            "single one in a list), or a table of pyarrow, pandas, Polars or DuckDB"
        )
    items: Iterator[Any] = iter([data] if _is_path(data) else data)  # type: ignore[arg-type]
    head = list(islice(items, 1))
    items = chain(head, items)
    if head and _is_path(head[0]):
        paths = [os.path.expanduser(path) for path in items]
        return operation.run(_native.write, table, paths)
    if head and isinstance(head[0], pa.RecordBatch):
        return _write_batches(operation, table, head[0].schema, items)
    return _write_batches(operation, table, _DOCUMENTS, _documents(items))
