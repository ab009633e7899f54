"""What the names in a FROM stand for: paths, or the caller's objects."""

import glob
import os
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

import pyarrow as pa

from varlake import _native
from varlake._arrow import is_variant
from varlake._files import expand
from varlake._frames import as_stream, holds_objects, is_instance
from varlake._keywords import named
from varlake._rows import Rows
from varlake._sql.scopes import Column, Source
from varlake._sql.tree import Node
from varlake._table import Table, WriteSummary
from varlake.errors import UsageError

_OUR_SUFFIXES = (".parquet", ".vortex")
_DUCKDB_SUFFIXES = {".csv", ".tsv", ".json", ".jsonl", ".ndjson"}


def _as_of(reference: Node) -> str | None:
    if not (clause := reference["at_clause"]):
        return None
    value = clause["expr"].get("child", clause["expr"])
    if "literal" not in value:
        raise UsageError("AT takes a constant, as in AT (TIMESTAMP => '2026-03-01 12:00')")
    return str(value["literal"]["text"])


class NamedPath(str):
    """A path that was given as a table, unlike a variable that merely has a table's name."""


def _for_duckdb(found: Any) -> Any:
    """None if it is no table."""
    if is_instance(found, "pandas", "DataFrame"):
        # DuckDB would make maps of dicts, and text of their values.
        return as_stream(found) if any(holds_objects(it) for _, it in found.items()) else found
    if is_instance(found, "duckdb", "DuckDBPyRelation"):
        # It belongs to another connection, which can stream only one result at a time.
        return found.to_arrow_table()
    is_lazy = is_instance(found, "polars", "LazyFrame") or is_instance(
        found, "pyarrow.dataset", "Dataset"
    )
    return found if is_lazy or hasattr(found, "__arrow_c_stream__") else None


class Catalog:
    def __init__(self, objects: Mapping[str, Any], options: Mapping[str, Any]) -> None:
        self._objects, self._options = objects, options
        self.sources: list[Source] = []
        #: What DuckDB reads by itself, by the name of its view.
        self.foreign: dict[str, Any] = {}

    def source_for(self, reference: Node) -> Source | None:
        """None for what is left to DuckDB, such as a CSV file or a DataFrame."""
        name, options = reference["table_name"], dict(self._options)
        found = self.foreign[name] if name in self.foreign else self._objects.get(name)
        if isinstance(found, Table | WriteSummary):
            table = found if isinstance(found, Table) else found.table
            paths, options["as_of"] = [table.path], table.as_of
            if table._storage["storage_options"] is not None:
                options |= table._storage
        elif isinstance(found, NamedPath):
            paths = expand(str(found))
        elif (data := _for_duckdb(found)) is not None:
            self.foreign[name] = data
            return None
        elif self._is_ours(name):
            paths = expand(name)
        else:
            return None
        options["as_of"] = _as_of(reference) or options.get("as_of")
        source = Source(name, f"varlake_{len(self.sources)}", paths, options)
        for field in pa.schema(_native.scan(paths, named(options), [])):
            source.columns.append(Column(field.name, is_variant(field), source, field))
        self.sources.append(source)
        return source

    def foreign_columns(self, name: str) -> list[Column]:
        """Of what is left to DuckDB, if it tells them: Variants in it follow the same rules."""
        data = self.foreign.get(name)
        schema = data.schema if isinstance(data, Rows | pa.Table | pa.RecordBatchReader) else []
        return [Column(field.name, is_variant(field), None, field) for field in schema]

    def has_column(self, table: str, column: str) -> bool:
        """Whether it is certain that a table of ours has it."""
        if not self._is_ours(table):
            return False
        names = pa.schema(_native.scan(expand(table), named(self._options), [])).names
        return column.lower() in map(str.lower, names)

    @staticmethod
    def _is_ours(name: str) -> bool:
        if name.endswith(_OUR_SUFFIXES) or os.path.isdir(os.path.expanduser(name)):
            return True
        is_duckdbs = _DUCKDB_SUFFIXES.intersection(PurePath(name).suffixes)
        return not is_duckdbs and ("/" in name or glob.has_magic(name))
