"""Hands whatever a user has to a write: paths, Arrow streams or Python objects."""

import io
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from itertools import chain, islice
from typing import Any, Protocol, TypeAlias

import pyarrow as pa

from varlake import _native, variant
from varlake._feed import DocumentFeed, Feed
from varlake._work import Operation
from varlake.errors import UsageError
from varlake.options import Location


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


Data: TypeAlias = Location | ArrowStream | Iterable[Any]


def _is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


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


def _write_fed(operation: Operation, table: str, feed: Feed) -> dict[str, Any]:
    fill = partial(feed.fill, tick=operation.tick)
    return operation.run(_native.write_batches, table, feed.__arrow_c_stream__(), meanwhile=fill)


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
        return _write_fed(operation, table, Feed(head[0].schema, items))
    return _write_fed(operation, table, DocumentFeed(items))
