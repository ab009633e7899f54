"""`varlake.sql`, and running what it has planned."""

from __future__ import annotations

import math
import os
import sys
from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from datetime import date, datetime
from itertools import chain, islice
from typing import Any, Unpack

import pyarrow as pa

from varlake._arrow import tuples_of
from varlake._frames import is_instance
from varlake._keywords import named, time_in_utc
from varlake._rows import Rows, Run
from varlake._sql import engine, tree
from varlake._sql.catalog import Catalog, NamedPath
from varlake._sql.execution import Execution, Plan, PlannedScan
from varlake._sql.path_syntax import MarkedQuery
from varlake._sql.planner import Planner
from varlake.errors import UsageError
from varlake.options import Resources

Parameters = Sequence[Any] | Mapping[str, Any]


def _literal_of(value: Any) -> tree.Node | None:
    kind = {str: "STRING", int: "INTEGER", bool: "BOOLEAN"}.get(type(value))
    if kind and "\0" not in str(value):
        return tree.constant(kind, str(value).lower() if kind == "BOOLEAN" else str(value))
    if type(value) is float and math.isfinite(value):
        return tree.constant("NUMERIC", f"{value:.17e}")
    if type(value) not in (date, datetime) and not is_instance(value, "pandas", "Timestamp"):
        return None
    kind = "date" if type(value) is date else "timestamptz" if value.tzinfo else "timestamp"
    return tree.build(f"_0::{kind}", tree.constant("STRING", time_in_utc(value)))


def _bind_parameters(root: tree.Node, given: Parameters) -> dict[str, Any]:
    """Puts simple values into the tree, where filters can be pushed, and gives the others."""
    by_position = not isinstance(given, Mapping)
    values: dict[str, Any] = (
        {str(i + 1): it for i, it in enumerate(given)} if by_position else dict(given)
    )
    left, unused = {}, set(values)
    for node in [node for node in tree.walk(root) if node.get("class") == "PARAMETER"]:
        name = node["identifier"]
        if name not in values:
            raise UsageError(f"params has no value for ${name}")
        unused.discard(name)
        value = values[name]
        value = value.item() if is_instance(value, "numpy", "number") else value
        if literal := _literal_of(value):
            tree.replace(node, literal)
        else:
            node["identifier"] = f"p_{name}"
            left[f"p_{name}"] = value
    if by_position and unused:
        raise UsageError(
            f"params has {len(values)} values, {len(unused)} more than the query takes"
        )
    return left


def _database_for(options: Mapping[str, Any]) -> engine.Database:
    given = dict(named({**options, "storage_options": None}))
    numbers = [given.pop(name, "0") for name in ("threads", "memory_limit")]
    if given or not all(map(str.isdigit, numbers)):
        shown = {name: value for name, value in options.items() if name != "storage_options"}
        raise UsageError(
            f"the options are storage_options, and threads and memory_limit from 0; not {shown}"
        )
    return engine.database(*map(int, numbers))


class Query(Rows):
    """A planned query. It runs whenever its rows are asked for, on the latest snapshots."""

    def __init__(
        self,
        text: str,
        parameters: Parameters,
        objects: Mapping[str, Any],
        pushdown: bool,
        options: Mapping[str, Any],
    ) -> None:
        database, catalog = _database_for(options), Catalog(objects, options)
        marked = MarkedQuery(text)
        root = tree.parse(marked)
        has_parameters = parameters or "?" in text or "$" in text
        left = _bind_parameters(root, parameters) if has_parameters else {}
        opaque = Planner(marked, catalog, database, pushdown).plan(root)
        scans = [PlannedScan(source) for source in catalog.sources]
        self._plan = Plan(database, tree.query_text(root), left, scans, catalog.foreign, opaque)
        self._unfetched: Iterator[tuple[Any, ...]] | None = None
        # Binding makes a wrong name an error here. With parameters it would also run the query.
        self._bound = [] if left else [Execution(self._plan)]
        for execution in self._bound:
            execution.bind()

    @property
    def schema(self) -> pa.Schema:
        if self._plan.schema is None:
            with closing(Execution(self._plan)) as run:
                return self._plan.take_schema(run.bind().limit(0).to_arrow_table().schema)
        return self._plan.schema

    def _start(self, whole: bool) -> Run:
        try:
            execution = self._bound.pop()
        except IndexError:
            execution = Execution(self._plan)
        execution.whole = whole
        return execution

    def fetchone(self) -> tuple[Any, ...] | None:
        """The next row of one pass over the result, and None after its last."""
        return next(iter(self.fetchmany(1)), None)

    def fetchmany(self, size: int = 1) -> list[tuple[Any, ...]]:
        """The next rows of that pass."""
        if self._unfetched is None:
            self._unfetched = chain.from_iterable(map(tuples_of, self.to_batches()))
        return list(islice(self._unfetched, size))

    #: As DuckDB names them.
    df, pl, to_arrow_table = Rows.to_pandas, Rows.to_polars, Rows.to_arrow

    def explain(self) -> str:
        """The columns, paths and filters of each scan, and the query that is left for DuckDB."""
        lines = [line for scan in self._plan.scans for line in scan.describe()]
        return "\n".join([*lines, "DuckDB runs", f"  {self._plan.text}"])


def sql(
    query: str,
    params: Parameters = (),
    *,
    tables: Mapping[str, Any] | None = None,
    pushdown: bool = True,
    **options: Unpack[Resources],
) -> Query:
    """Plans a query in DuckDB's SQL, in which `column:path` is a path in a Variant.

    varlake.sql("select data:kind, count(*) from 'lake/events' where id > ? group by all", [10])

    A quoted path names a table, or Parquet or Vortex files. Another name is looked up in `tables`,
    then among the caller's variables, and may be a `Table`, a scan or any Arrow or pandas data.
    In `tables` it may also be a path.
    The paths, columns and filters that the query needs go into Varlake's scans, unless `pushdown`
    is off, which changes only the speed.
    """
    caller = sys._getframe(1)
    given = {
        name: NamedPath(os.fspath(table)) if isinstance(table, str | os.PathLike) else table
        for name, table in (tables or {}).items()
    }
    objects = ChainMap(given, dict(caller.f_locals), caller.f_globals)
    return Query(query, params, objects, pushdown, options)
