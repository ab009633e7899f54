"""What scans, change feeds, queries and listings have in common."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import TYPE_CHECKING, Any, Protocol, overload

import pyarrow as pa

from varlake import _display, _native
from varlake._arrow import (
    array_of,
    holds_variant,
    is_huge_integer,
    is_variant,
    objects_of,
    tuples_of,
)
from varlake._work import ProgressLine, interruptibly, warn
from varlake.summaries import Progress

if TYPE_CHECKING:
    import pandas
    import polars


class Run(Protocol):
    """One pass over the rows."""

    def next(self) -> pa.RecordBatch | None: ...
    def stop(self) -> None: ...
    def close(self) -> None: ...
    def warnings(self) -> list[str]: ...


class Rows(ABC):
    """Rows that are read when asked for, as often as asked for.

    They follow the Arrow stream protocol, so DuckDB, Polars and pyarrow take them as they are.
    Iterating gives a dict a row. In Python objects a Variant is a dict, a list or a scalar, and a
    fraction in it is a float, or a `Decimal` where a float would lose digits.
    """

    @property
    @abstractmethod
    def schema(self) -> pa.Schema:
        """The columns. A Variant is a struct whose field names `arrow.parquet.variant`."""

    @property
    def columns(self) -> list[str]:
        """Their names."""
        return list(self.schema.names)

    @abstractmethod
    def _start(self, whole: bool) -> Run:
        """`whole` says that all rows will be read and kept."""

    def _collect(self, run: Run, most: int | None = None) -> pa.Table:
        batches: list[pa.RecordBatch] = []
        rows = 0

        def read() -> None:
            nonlocal rows
            while (most is None or rows < most) and (batch := run.next()) is not None:
                batches.append(batch)
                rows += batch.num_rows

        line = ProgressLine()
        try:
            interruptibly(read, run.stop, lambda: line(Progress("reading", rows, None)))
        finally:
            line.erase()
            run.close()
        warn(run.warnings())
        return pa.Table.from_batches(batches, None if batches else self.schema).slice(0, most)

    def _first(self, count: int) -> pa.Table:
        return self._collect(self._start(whole=False), count)

    def to_batches(self) -> Iterator[pa.RecordBatch]:
        """Streams the rows, in memory that does not grow with their number."""
        with closing(self._start(whole=False)) as run:
            while (batch := interruptibly(run.next, run.stop)) is not None:
                yield batch
        warn(run.warnings())

    def to_arrow(self) -> pa.Table:
        """All rows, without a copy."""
        return self._collect(self._start(whole=True))

    def to_pylist(self, *, exact_decimals: bool = False) -> list[dict[str, Any]]:
        """A dict for each row. `exact_decimals` keeps every decimal in a Variant a `Decimal`."""
        table = self.to_arrow()
        names = table.schema.names
        return [dict(zip(names, row, strict=True)) for row in tuples_of(table, exact_decimals)]

    def fetchall(self) -> list[tuple[Any, ...]]:
        """A tuple for each row."""
        return tuples_of(self.to_arrow())

    def to_pandas(self, *, exact_decimals: bool = False) -> pandas.DataFrame:
        """A DataFrame, with Variants as Python objects. Integers stay integers beside NULLs."""
        import pandas

        table = self.to_arrow()
        columns = {}
        for i, (field, column) in enumerate(zip(table.schema, table.columns, strict=True)):
            if is_huge_integer(field):
                with suppress(pa.ArrowInvalid):
                    column = column.cast(pa.int64())
            if holds_variant(field):
                columns[i] = pandas.Series(objects_of(field, column, exact_decimals), dtype=object)
            elif pa.types.is_integer(column.type) and column.null_count:
                name = str(column.type).replace("u", "U").replace("i", "I")
                columns[i] = column.to_pandas(
                    types_mapper={column.type: pandas.api.types.pandas_dtype(name)}.get
                )
            else:
                columns[i] = column.to_pandas()
        return pandas.DataFrame(columns, copy=False).set_axis(table.schema.names, axis="columns")

    def to_polars(self) -> polars.DataFrame:
        """A DataFrame. Polars has no Variant type, so a column of them becomes JSON text."""
        import polars

        table = self.to_arrow()
        for i, field in enumerate(table.schema):
            if is_variant(field):
                texts = [array_of(_native.to_json(chunk, [])) for chunk in table.column(i).chunks]
                table = table.set_column(i, field.name, pa.chunked_array(texts, pa.string()))
        return polars.DataFrame(table)

    def show(self, rows: int = _display.SHOWN_ROWS) -> None:
        """Prints the first rows."""
        print(_display.as_text(self._first(rows + 1), rows))

    def __iter__(self) -> Iterator[dict[str, Any]]:
        for batch in self.to_batches():
            names = batch.schema.names
            yield from (dict(zip(names, row, strict=True)) for row in tuples_of(batch))

    def __arrow_c_schema__(self) -> object:
        return self.schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        reader = pa.RecordBatchReader.from_batches(self.schema, self.to_batches())
        return reader.__arrow_c_stream__(requested_schema)

    def __repr__(self) -> str:
        return _display.as_text(self._first(_display.SHOWN_ROWS + 1))

    def _repr_html_(self) -> str:
        return _display.as_html(self._first(_display.SHOWN_ROWS + 1))


class _Replay:
    def __init__(self, batch: pa.RecordBatch) -> None:
        self._left = [batch]

    def next(self) -> pa.RecordBatch | None:
        return self._left.pop() if self._left else None

    def stop(self) -> None:
        self._left.clear()

    close = stop

    def warnings(self) -> list[str]:
        return []


class Listing(Rows):
    """Rows that are already in memory, and so also have a length and an index."""

    def __init__(self, batch: pa.RecordBatch) -> None:
        self._batch = batch

    @property
    def schema(self) -> pa.Schema:
        return self._batch.schema

    def _start(self, whole: bool) -> Run:
        return _Replay(self._batch)

    def __len__(self) -> int:
        return int(self._batch.num_rows)

    @overload
    def __getitem__(self, index: int) -> dict[str, Any]: ...
    @overload
    def __getitem__(self, index: slice) -> list[dict[str, Any]]: ...
    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return self.to_pylist()[index]
        (row,) = Listing(self._batch.slice(range(len(self))[index], 1))
        return row
