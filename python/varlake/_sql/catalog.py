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
from varlake._keywords import named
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


class Catalog:
    def __init__(self, objects: Mapping[str, Any], options: Mapping[str, Any]) -> None:
        self._objects, self._options = objects, options
        self.sources: list[Source] = []
        #: What DuckDB reads by itself, by the name of its view.
        self.foreign: dict[str, Any] = {}

    def source_for(self, reference: Node) -> Source | None:
        """None for what is left to DuckDB, such as a CSV file or a DataFrame."""
        name, options = reference["table_name"], dict(self._options)
        found = self._objects.get(name)
        if isinstance(found, Table | WriteSummary):
            paths, options["as_of"] = [found.path], getattr(found, "as_of", None)
        elif hasattr(found, "__arrow_c_stream__"):
            self.foreign[name] = found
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

    def has_column(self, table: str, column: str) -> bool:
        """Whether it is certain that a table of ours has it."""
        if not self._is_ours(table):
            return False
        names = pa.schema(_native.scan(expand(table), [], [])).names
        return column.lower() in map(str.lower, names)

    @staticmethod
    def _is_ours(name: str) -> bool:
        if name.endswith(_OUR_SUFFIXES) or os.path.isdir(os.path.expanduser(name)):
            return True
        is_duckdbs = _DUCKDB_SUFFIXES.intersection(PurePath(name).suffixes)
        return not is_duckdbs and ("/" in name or glob.has_magic(name))
