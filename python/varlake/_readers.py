"""Scans and change feeds."""

from types import TracebackType
from typing import Any, Self

import pyarrow as pa

from varlake import _native
from varlake._arrow import batch_of
from varlake._keywords import named
from varlake._rows import Rows, Run
from varlake._work import interruptibly, warn
from varlake.summaries import Count, ScanStatistics


class _NativeRun:
    def __init__(self, reader: _native.Reader) -> None:
        self._reader = reader
        self.stop, self.close, self.warnings = reader.stop, reader.close, reader.warnings

    def next(self) -> pa.RecordBatch | None:
        capsules = self._reader.next()
        return capsules and batch_of(capsules)


def _statistics_of(reader: _native.Reader) -> ScanStatistics:
    fields = reader.statistics()
    fields |= {name: Count(*pair) for name, pair in fields.items() if isinstance(pair, tuple)}
    return ScanStatistics(**fields)


class _NativeRows(Rows):
    def __init__(self, plan: _native.Reader) -> None:
        self._plan = plan

    @property
    def schema(self) -> pa.Schema:
        return pa.schema(self._plan)

    def _reader(self) -> _native.Reader:
        return self._plan.again()

    def _start(self, whole: bool) -> Run:
        return _NativeRun(self._reader())

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._reader().export()


class Scan(_NativeRows):
    """A query of a table or of files. Without `as_of`, each read sees the latest snapshot."""

    def __init__(self, sources: list[str], keywords: dict[str, Any]) -> None:
        self._sources, self._keywords = sources, keywords
        super().__init__(_native.scan(sources, named(keywords), []))

    def __reduce__(self) -> tuple[Any, ...]:
        return Scan, (self._sources, self._keywords)

    def explain(self) -> ScanStatistics:
        """Runs the scan, and tells what it read and skipped."""
        reader = self._reader()

        def drain() -> None:
            while reader.next() is not None:
                pass

        interruptibly(drain, reader.stop)
        warn(reader.warnings())
        return _statistics_of(reader)

    def count(self) -> int:
        """The number of rows. Only the filter's columns are read."""
        return Scan(self._sources, self._keywords | {"select": "true"}).explain().rows


class Changes(_NativeRows):
    """What a range of commits changed, as `{op, instant, before, after, changed}` in their order.

    Reading never moves a cursor. Call `save_cursor()` once the rows are safe, or use a `with`
    block, which does so if it ends without an exception.
    """

    def __init__(self, table: str, keywords: dict[str, Any]) -> None:
        super().__init__(_native.changes(table, named(keywords)))
        self._latest = self._plan

    def _reader(self) -> _native.Reader:
        self._latest = self._plan.again()
        return self._latest

    def _first(self, count: int) -> pa.Table:
        # A look at the rows is not a read that the cursor may pass.
        return self._collect(_NativeRun(self._plan.again()), count)

    def save_cursor(self) -> None:
        """Moves the cursor past the latest read, which must have reached its end."""
        self._latest.save_cursor()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if error is None:
            self.save_cursor()
