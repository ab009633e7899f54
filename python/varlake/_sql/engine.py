"""The DuckDB that answers queries, and the functions that Varlake adds to it."""

from __future__ import annotations

import os
import re
import tempfile
import threading
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple
from uuid import uuid4

import pyarrow as pa

from varlake import _native, variant
from varlake._arrow import array_of

if TYPE_CHECKING:
    import duckdb

_LOCK = threading.RLock()
# CASE alone would give both outcomes one type, and a macro's overloads cannot see an aggregate's.
# The typeof() of a bare NULL is no constant, hence the list.
_IF_VARIANT = """struct_extract(
    struct_pack(converted := case when typeof([v0]) = 'VARIANT[]' then {} end, kept := v0),
    case when typeof([v0]) = 'VARIANT[]' then 'converted' else 'kept' end)"""


def _values_of(expression: str, rows: pa.RecordBatch) -> pa.Array:
    # As in a stored column, the JSON null of a whole document stays one.
    is_whole = expression.startswith(("parse_json(", "try_parse_json("))
    return array_of(_native.evaluate(rows, expression, is_whole))


def _evaluate(expression: pa.ChunkedArray, *operands: pa.ChunkedArray) -> pa.Array:
    """An expression of the scan's language on the Variant `v0` and another value `v1`."""
    fields, arrays = [], []
    for index, operand in enumerate(operands):
        array, name = operand.combine_chunks(), f"v{index}"
        is_variant = pa.types.is_struct(array.type) and array.type.names == ["metadata", "value"]
        if index == 0 and not is_variant:
            text = "it" if pa.types.is_string(array.type) else "to_json(it)"
            array = _values_of(f"parse_json({text})", pa.record_batch({"it": array}))
        marked = is_variant or index == 0
        fields.append(variant.field(name, array.type) if marked else pa.field(name, array.type))
        arrays.append(array)
    rows = pa.record_batch(arrays, schema=pa.schema(fields))
    return _as_bytes(_values_of(expression[0].as_py(), rows))


def _as_bytes(values: pa.Array) -> pa.Array:
    """A function's result has no field to carry the mark of a Variant."""
    if pa.types.is_list(values.type):
        elements = _as_bytes(values.values)
        return pa.ListArray.from_arrays(values.offsets, elements, mask=values.is_null())
    if not pa.types.is_struct(values.type):
        return values
    from pyarrow import compute

    return compute.binary_join_element_wise(*values.flatten(), pa.scalar(b"", pa.binary()))


class Database:
    """Starting one takes longer than a short query, so queries share it, each with a cursor."""

    def __init__(self, threads: int, memory_limit: int) -> None:
        import duckdb

        config: dict[str, Any] = {
            "threads": threads or len(os.sched_getaffinity(0)),
            # DuckDB makes it only to spill, and would otherwise do so in the current folder.
            "temp_directory": os.path.join(tempfile.gettempdir(), f"varlake-sql-{uuid4()}"),
            "autoinstall_known_extensions": False,
            "python_enable_replacements": False,
        }
        if memory_limit:
            config["memory_limit"] = f"{memory_limit}B"
        self._connection = duckdb.connect(config=config)
        self._connection.execute("set global TimeZone = 'UTC'")
        self._functions: set[str] = set()

    def cursor(self) -> duckdb.DuckDBPyConnection:
        with _LOCK:
            cursor = self._connection.cursor()
        cursor.execute("set enable_progress_bar = false")
        return cursor

    def ask(self, query: str, *parameters: object) -> list[tuple[Any, ...]]:
        with _LOCK:
            return self._connection.execute(query, parameters).fetchall()

    def add_evaluator(self, sql_type: str) -> None:
        from duckdb.func import ARROW, SPECIAL

        name = evaluator_name(sql_type)
        with _LOCK:
            if name not in self._functions:
                returned = self._connection.sqltype(sql_type)
                self._connection.create_function(
                    name,
                    lambda *arguments: _evaluate(*arguments),
                    None,
                    returned,
                    type=ARROW,
                    null_handling=SPECIAL,
                )
                self._functions.add(name)

    def add_if_variant(self, sql_type: str, evaluated: str) -> str:
        """Names a macro of `expression` and `v0`: `evaluated` if v0 is a Variant, and else v0.

        DuckDB chooses as it binds the query, so other values are never converted.
        """
        name = f"{evaluator_name(sql_type)}_if_variant"
        with _LOCK:
            if name not in self._functions:
                self._connection.execute(
                    f"create macro {name}(expression, v0) as {_IF_VARIANT.format(evaluated)}"
                )
                self._functions.add(name)
        return name


def evaluator_name(sql_type: str) -> str:
    return "varlake_" + "_".join(re.findall(r"\w+", sql_type.lower().replace("[]", " list")))


@cache
def _database(process: int, threads: int, memory_limit: int) -> Database:
    return Database(threads, memory_limit)


def database(threads: int = 0, memory_limit: int = 0) -> Database:
    with _LOCK:
        return _database(os.getpid(), threads, memory_limit)


def ask(query: str, *parameters: object) -> list[tuple[Any, ...]]:
    return database().ask(query, *parameters)


class Overload(NamedTuple):
    """A macro's types are all ANY."""

    parameters: list[str]
    returned: str


@cache
def overloads_of(function: str) -> list[Overload]:
    """Of one of DuckDB's functions or operators."""
    columns = "parameter_types::varchar[], return_type"
    found = ask(f"select {columns} from duckdb_functions() where function_name = ?", function)
    return [Overload([it or "ANY" for it in types], result or "ANY") for types, result in found]
