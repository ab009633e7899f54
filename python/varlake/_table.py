"""Tables, and writing to them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, Unpack

import pyarrow as pa

from varlake import _display, _files, _native
from varlake._arrow import batch_of
from varlake._inputs import Data, write_data
from varlake._keywords import joined, listed, location, named
from varlake._readers import Changes, Scan
from varlake._rows import Listing
from varlake._work import Operation, interruptibly
from varlake.errors import DataError, UsageError
from varlake.options import (
    DocumentOptions,
    Location,
    Resources,
    Retention,
    RewriteOptions,
    ScanOptions,
    StorageOptions,
    Texts,
    Time,
    WriteOptions,
)
from varlake.summaries import CleanSummary, RewriteSummary, VerifyReport

if TYPE_CHECKING:
    import pandas
    import polars


class Table:
    """A Hudi table, by its folder. Every call sees the latest commit, whoever made it.

    With `as_of` it is the table of that time, which can only be read. Its `storage_options` serve
    every call that gives none.
    """

    def __init__(
        self, path: Location, as_of: Time = None, *, storage_options: StorageOptions = None
    ) -> None:
        self.path = location(path)
        self.as_of = as_of
        self._storage: dict[str, Any] = {"storage_options": storage_options}
        try:
            # Only a table takes this option, so anything else is refused here.
            self.scan(read_optimized=True)
        except (DataError, UsageError):
            # Raises NotFoundError where the cause is that there is no table.
            self.history()
            raise

    @property
    def schema(self) -> pa.Schema:
        """The columns, without Hudi's meta columns."""
        return self.scan().schema

    def scan(
        self, select: Texts = None, where: str | None = None, **options: Unpack[ScanOptions]
    ) -> Scan:
        """Plans a query, in Spark SQL's expressions. No row is read yet.

        table.scan(["id", "data:user.name::string as name"], where="data:kind = 'commit'")
        """
        query = {"select": select, "where": where, "as_of": self.as_of}
        return Scan([self.path], {**self._storage, **query, **options})

    def to_arrow(self) -> pa.Table:
        """All rows, as `scan().to_arrow()`."""
        return self.scan().to_arrow()

    def to_pandas(self) -> pandas.DataFrame:
        """All rows, as `scan().to_pandas()`."""
        return self.scan().to_pandas()

    def to_polars(self) -> polars.DataFrame:
        """All rows, as `scan().to_polars()`."""
        return self.scan().to_polars()

    def changes(
        self,
        since: Time = None,
        until: Time = None,
        *,
        cursor: Location | None = None,
        latest_state: bool = False,
        **options: Unpack[Resources],
    ) -> Changes:
        """What changed after `since`, or after where the file `cursor` says, up to `until`.

        `latest_state` gives instead the current rows that those commits wrote.
        """
        bounds = {"since": since, "until": until or self.as_of, "cursor": cursor}
        return Changes(
            self.path, {**self._storage, **bounds, "latest_state": latest_state, **options}
        )

    def history(self) -> Listing:
        """The table's instants, oldest first, with the counts of each write."""
        return Listing(batch_of(_native.history(self.path, named(self._storage))))

    def upsert(
        self,
        data: Data,
        *,
        on_commit: Callable[[WriteSummary], object] | None = None,
        **options: Unpack[WriteOptions],
    ) -> WriteSummary:
        """Applies `data` in one commit, as `varlake.write` does."""
        return write(self, data, on_commit=on_commit, **options)

    def delete(self, where: str, **options: Unpack[WriteOptions]) -> WriteSummary:
        """Deletes the rows for which `where` is true, in one commit."""
        if not isinstance(where, str | None):
            raise UsageError(
                "where is given as text; to delete by key, use varlake.write(table, rows, "
                "op='delete')"
            )
        keywords = {**self._storage, **options}
        fields = Operation(keywords).run(_native.delete, self._writable(), where or "")
        return WriteSummary(path=self.path, _storage_options=keywords["storage_options"], **fields)

    def compact(self, **options: Unpack[RewriteOptions]) -> RewriteSummary:
        """Merges logs into new base files, whose shredding is derived afresh."""
        operation = Operation({**self._storage, **options})
        return RewriteSummary(**operation.run(_native.compact, self._writable()))

    def cluster(self, by: Texts, **options: Unpack[RewriteOptions]) -> RewriteSummary:
        """Sorts each partition by columns or paths, so that filters on them skip most of it."""
        operation = Operation({**self._storage, **options})
        return RewriteSummary(**operation.run(_native.cluster, self._writable(), joined(by or "")))

    def clean(self, *, dry_run: bool = False, **options: Unpack[Retention]) -> CleanSummary:
        """Removes the files that retained history does not need."""
        operation = Operation({**self._storage, "dry_run": dry_run, **options})
        return CleanSummary(**operation.run(_native.clean, self._writable()))

    def paths(self, *, all_keys: bool = False, **options: Unpack[Resources]) -> Listing:
        """The paths in the table's Variants now, with their types, counts and shredding."""
        return _files.paths(self.path, all_keys=all_keys, **{**self._storage, **options})

    def pin(self, paths: Texts = None, *, unpin: Texts = None) -> list[str]:
        """Keeps paths shredded however rare they are, or no longer, and lists the pinned ones."""
        job, storage = _native.Job(), named(self._storage)
        added, removed = listed(paths), listed(unpin)
        table = self._writable() if added or removed else self.path
        return interruptibly(lambda: _native.pin(job, table, added, removed, storage), job.stop)

    def verify(
        self,
        against: Location | Sequence[Location] | None = None,
        *,
        partial: bool = False,
        **options: Unpack[DocumentOptions],
    ) -> VerifyReport:
        """Checks the timeline, files, keys and every Variant, and changes nothing.

        The inputs `against`, applied in order, must give the table's rows: all, unless `partial`.
        """
        operation = Operation({**self._storage, "against": against, "partial": partial, **options})
        return VerifyReport(**operation.run(_native.verify, self.path))

    def _writable(self) -> str:
        if self.as_of is not None:
            raise UsageError(f"{self!r} is the table's past, which cannot be changed")
        return self.path

    def __arrow_c_schema__(self) -> object:
        return self.scan().__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.scan().__arrow_c_stream__(requested_schema)

    def __repr__(self) -> str:
        past = "" if self.as_of is None else f", as_of={self.as_of!r}"
        return f"varlake.Table({self.path!r}{past})"

    def _repr_html_(self) -> str:
        return _display.as_html(self.scan(limit=_display.SHOWN_ROWS + 1).to_arrow(), repr(self))


@dataclass(frozen=True, kw_only=True)
class WriteSummary:
    """The counts of a write, which also stands for its table: `summary.scan()` works.

    `read` is the sum of `inserted`, `updated`, `deleted`, `stale` and `rejected`, or 0 for a delete
    by a condition. Stale documents changed no row; `skipped` counts those of them that did not lose
    by their ordering value.
    `replaced` counts the rows that an overwrite removed. `instant` is None without a change.
    """

    read: int
    inserted: int
    updated: int
    deleted: int
    stale: int
    skipped: int
    rejected: int
    replaced: int
    instant: str | None
    input_bytes: int = field(repr=False)
    created_table: bool = field(repr=False)
    warnings: list[str] = field(repr=False)
    path: str = field(repr=False)
    _storage_options: StorageOptions = field(default=None, repr=False, compare=False)

    @property
    def table(self) -> Table:
        """The table that was written."""
        return Table(self.path, storage_options=self._storage_options)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.table.__arrow_c_stream__(requested_schema)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(Table, name):
            raise AttributeError(f"neither a WriteSummary nor a Table has {name!r}")
        return getattr(self.table, name)


def write(
    table: Location | Table,
    data: Data,
    *,
    op: Literal["upsert", "insert", "delete", "overwrite"] = "upsert",
    on_commit: Callable[[WriteSummary], object] | None = None,
    **options: Unpack[WriteOptions],
) -> WriteSummary:
    """Applies `data` to a table in one atomic commit, and creates the table if need be.

    `data` is a path, a pattern or several; bytes or a binary file; an iterable of dicts; or
    anything with the Arrow stream protocol, such as a table of pyarrow, pandas, Polars or DuckDB.
    Among the rows of one `key`, the one with the greatest `order_by` wins. Without a key, rows are
    appended.

    Bad input, an exception from the iterable and Ctrl-C all leave the table as it was. With
    `commit_every` there are several commits, and those already made stay. `on_commit` is given the
    counts of each, on the writing thread; an exception from it ends the write.
    """
    path = table._writable() if isinstance(table, Table) else location(table)
    storage = table._storage if isinstance(table, Table) else {}
    keywords: dict[str, Any] = {**storage, "op": op, **options}
    summary = partial(WriteSummary, path=path, _storage_options=keywords.get("storage_options"))
    if on_commit is not None:
        keywords["on_commit"] = lambda fields: on_commit(summary(**fields))
    return summary(**write_data(path, data, keywords))
