"""Hands whatever a user has to a write: paths, Arrow streams or Python objects."""

import io
import os
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from itertools import chain, islice
from typing import Any, Protocol, TypeAlias

import pyarrow as pa

from varlake import _native
from varlake._display import type_name
from varlake._feed import DocumentFeed, Feed
from varlake._frames import as_stream
from varlake._work import Operation
from varlake.errors import DataError, UsageError
from varlake.options import Location


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


Data: TypeAlias = Location | ArrowStream | Iterable[Any]


def _is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def _is_file(value: object) -> bool:
    """pandas' readers of chunks have `read` too."""
    return isinstance(value, io.IOBase) or (
        hasattr(value, "read") and not isinstance(value, Iterator)
    )


def _batches_of(tables: Iterable[Any], schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    for number, table in enumerate(tables, 1):
        batches = pa.RecordBatchReader.from_stream(as_stream(table))
        if not batches.schema.equals(schema):
            first, this = (
                ", ".join(f"{field.name} {type_name(field)}" for field in fields)
                for fields in (schema, batches.schema)
            )
            raise DataError(
                f"part {number} of the input has the columns ({this}), but the first ({first}); "
                "give them the same types, or write them one by one"
            )
        yield from batches


def _write_fed(operation: Operation, table: str, feed: Feed) -> dict[str, Any]:
    fill = partial(feed.fill, tick=operation.tick)
    return operation.run(_native.write_batches, table, feed.__arrow_c_stream__(), meanwhile=fill)


def write_data(table: str, data: Data, keywords: Mapping[str, Any]) -> dict[str, Any]:
    operation = Operation(keywords)
    if (stream := as_stream(data)) is not None:
        return operation.run(_native.write_batches, table, stream.__arrow_c_stream__())
    source: Any = io.BytesIO(data) if isinstance(data, bytes) else data
    if _is_file(source):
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
    first = head[0] if head else None
    if (stream := as_stream(first)) is not None:
        reader = pa.RecordBatchReader.from_stream(stream)
        batches = _batches_of(chain([reader], items), reader.schema)
        return _write_fed(operation, table, Feed(reader.schema, batches))
    items = chain(head, items)
    if _is_path(first):
        paths = [os.path.expanduser(path) for path in items]
        return operation.run(_native.write, table, paths)
    if isinstance(first, bytes):
        raise UsageError("cannot write an iterable of bytes: parse each, or join them as lines")
    return _write_fed(operation, table, DocumentFeed(items))
