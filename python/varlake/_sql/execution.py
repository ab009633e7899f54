"""Runs a planned query: DuckDB pulls from Varlake's scans."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, count
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from varlake import _native, variant
from varlake._keywords import named
from varlake._readers import Scan
from varlake._sql import engine
from varlake._sql.lowering import FAILED_CAST
from varlake._sql.scopes import Source
from varlake._sql.terms import identifier
from varlake.errors import DataError, NotFoundError, StorageError, UsageError, VarlakeError

if TYPE_CHECKING:
    import duckdb

_BATCH_ROWS = 65_536
#: As DuckDB gives one.
_VARIANT = pa.struct([pa.field("metadata", pa.binary(), nullable=False), ("value", pa.binary())])


class PlannedScan:
    """A source as DuckDB reads it."""

    def __init__(self, source: Source) -> None:
        self.source = source
        stored = [(identifier(column.name), column.needed) for column in source.columns]
        select = [name if needed else f"null as {name}" for name, needed in stored]
        select += [f"{text} as {name}" for text, name in source.terms.items()]
        self.where = " and ".join(source.filters)
        keywords = source.options | {"select": ", ".join(select), "where": self.where}
        paths = [len(stored) + i for i, name in enumerate(source.hidden) if name in source.variants]
        self.plan = _native.scan_for_sql(source.paths, named(keywords), paths)
        for index, column in enumerate(source.columns):
            if column.is_opaque:
                self.plan.unmark(index)

    def describe(self) -> list[str]:
        source = self.source
        columns = [identifier(column.name) for column in source.columns if column.needed]
        return [
            f"scan {source.label!r} as {source.view}",
            f"  columns  {', '.join(columns) or 'none'}",
            *(f"  path     {text} as {name}" for text, name in source.terms.items()),
            *(f"  filter   {text}" for text in source.filters),
        ]


class _View:
    """DuckDB asks for its schema each time that it binds the query, and may read it many times."""

    def __init__(self, plan: _native.Reader, readers: list[_native.Reader]) -> None:
        self._plan, self._readers = plan, readers
        self._started: list[_native.Reader] = []

    def _reader(self) -> _native.Reader:
        reader = self._plan.again()
        self._readers.append(reader)
        return reader

    def start(self) -> None:
        """From here on, text that the first rows have as a small dictionary stays one."""
        if pa.string() in pa.schema(self._plan).types:
            self._plan = self._reader()
            self._plan.adopt_dictionaries()
            self._started.append(self._plan)

    def __arrow_c_schema__(self) -> object:
        return self._plan.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        try:
            return self._started.pop().export()
        except IndexError:
            return self._reader().export()


def _distinct(names: list[str]) -> list[str]:
    """As DuckDB names a subquery's or a DataFrame's columns: id, id_1, id_2."""
    taken: dict[str, str] = {}
    for name in names:
        choices = chain([name], (f"{name}_{number}" for number in count(1)))
        choice = next(it for it in choices if it.lower() not in taken)
        taken[choice.lower()] = choice
    return list(taken.values())


@dataclass
class Plan:
    database: engine.Database
    #: What is left for DuckDB.
    text: str
    parameters: dict[str, Any]
    scans: list[PlannedScan]
    #: What DuckDB reads by itself, by name.
    foreign: dict[str, Any]
    #: The places in the result of Variants that DuckDB has as plain structs.
    opaque: list[int]
    #: Of the result, once DuckDB has given one.
    schema: pa.Schema | None = None

    def take_schema(self, given: pa.Schema) -> pa.Schema:
        given = pa.schema(map(pa.Field.with_name, given, _distinct(given.names)))
        for place in self.opaque:
            given = given.set(place, variant.field(given.names[place], _VARIANT))
        self.schema = given
        return given

    def with_schema(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        columns = batch.columns
        for place in self.opaque:
            column = columns[place]
            parts = [column.field(name) for name in _VARIANT.names]
            if column.null_count:
                parts[0] = parts[0].fill_null(b"")
            mask = column.is_null() if column.null_count else None
            columns[place] = pa.StructArray.from_arrays(parts, fields=list(_VARIANT), mask=mask)
        return pa.record_batch(columns, schema=self.schema)


class Execution:
    """One run of a plan. If it is to be read `whole`, DuckDB's threads need not wait for us."""

    def __init__(self, plan: Plan) -> None:
        self.whole = False
        self._plan = plan
        self._relation: duckdb.DuckDBPyRelation | None = None
        self._readers: list[_native.Reader] = []
        self._batches: Iterator[pa.RecordBatch] | None = None
        self._views = {scan.source.view: _View(scan.plan, self._readers) for scan in plan.scans}
        self._cursor = plan.database.cursor()
        with self._translated():
            for name, data in (plan.foreign | self._views).items():
                self._cursor.register(name, data)

    def bind(self) -> duckdb.DuckDBPyRelation:
        if self._relation is None:
            with self._translated():
                parameters = self._plan.parameters or None
                self._relation = self._cursor.sql(self._plan.text, params=parameters)
        return self._relation

    def next(self) -> pa.RecordBatch | None:
        with self._translated():
            if self._batches is None:
                self._batches = map(self._plan.with_schema, self._submit())
            return next(self._batches, None)

    def _submit(self) -> Any:
        """Gives an iterable of record batches."""
        for view in self._views.values():
            view.start()
        if self.whole:
            table = self.bind().to_arrow_table(_BATCH_ROWS)
            self._plan.take_schema(table.schema)
            return table.to_batches()
        reader = self.bind().to_arrow_reader(_BATCH_ROWS)
        self._plan.take_schema(reader.schema)
        return reader

    def stop(self) -> None:
        for reader in list(self._readers):
            reader.stop()
        self._cursor.interrupt()

    def close(self) -> None:
        for reader in self._readers:
            reader.close()
        self._batches = iter(())
        self._cursor.close()

    def warnings(self) -> list[str]:
        return list(dict.fromkeys(text for reader in self._readers for text in reader.warnings()))

    @contextmanager
    def _translated(self) -> Iterator[None]:
        import duckdb

        try:
            yield
        except VarlakeError:
            raise
        except (duckdb.Error, OSError, pa.ArrowException) as error:
            for reader in self._readers:
                reader.check()
            raise _error_for(str(error), self._plan.scans) from None


def _error_for(message: str, scans: list[PlannedScan]) -> VarlakeError:
    for scan in scans:
        for name, cast in scan.source.failures.items():
            if f"{FAILED_CAST}{name}." in message:
                return _failed_cast(scan, cast)
    if found := re.search(r"(?:Usage|Data)Error: (?:column 'v\d': )?(?:row \d+: )?(.*)", message):
        return (UsageError if "UsageError" in found[0] else DataError)(found[1])
    if found := re.match(r'Catalog Error: Table with name "?(.*?)"? does not exist', message):
        return NotFoundError(f"{found[1]}: no such table, file or variable")
    # The line that DuckDB quotes is of the rewritten query.
    message = _without_hidden(message.partition("\n\nLINE ")[0], scans)
    if re.match(r"(Binder|Catalog|Parser|Syntax|Not implemented) Error", message):
        return UsageError(message)
    if message.startswith("IO Error"):
        return StorageError(message)
    is_data = re.match(r"(Conversion|Out of Range|Invalid Input) Error", message)
    return DataError(message) if is_data else VarlakeError(message)


def _without_hidden(message: str, scans: list[PlannedScan]) -> str:
    """A hidden column is called by its path, and is not among DuckDB's suggestions."""
    hidden = r'"(?:\w+\.)?(varlake_q?\d\w*)"'
    paths = {name: path for scan in scans for name, path in scan.source.spellings.items()}
    cause, heading, candidates = message.partition("Candidate bindings:")
    cause = re.sub(hidden, lambda found: paths.get(found[1], found[0]), cause)
    candidates = re.sub(f"{hidden}, |(, )?{hidden}", "", candidates)
    return cause + heading + candidates if candidates.strip(" :") else cause.rstrip()


def _failed_cast(scan: PlannedScan, cast: str) -> VarlakeError:
    """DuckDB knows only that the cast failed. A scan finds a file, a row and a value."""
    keywords = scan.source.options | {"select": cast, "where": scan.where}
    try:
        Scan(scan.source.paths, keywords).explain()
    except VarlakeError as error:
        return error
    return DataError(f"[INVALID_VARIANT_CAST] {cast} failed; try_cast gives NULL instead")
