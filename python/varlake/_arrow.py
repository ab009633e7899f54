"""Arrow data from the extension, and as Python objects."""

from collections.abc import Callable
from typing import Any

import pyarrow as pa

from varlake import _native

_EXTENSION = "arrow.parquet.variant"
_NAME_KEY = b"ARROW:extension:name"
VARIANT_MARK = {_NAME_KEY: _EXTENSION.encode(), b"ARROW:extension:metadata": b""}


class _Exported:
    def __init__(self, capsules: tuple[object, object]) -> None:
        self._capsules = capsules

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        return self._capsules


def array_of(capsules: tuple[object, object]) -> pa.Array:
    return pa.array(_Exported(capsules))


def batch_of(capsules: tuple[object, object]) -> pa.RecordBatch:
    return pa.record_batch(_Exported(capsules))


def is_variant(field: pa.Field) -> bool:
    marked = (field.metadata or {}).get(_NAME_KEY) == VARIANT_MARK[_NAME_KEY]
    return marked or getattr(field.type, "extension_name", None) == _EXTENSION


def holds_variant(field: pa.Field) -> bool:
    children = (field.type.field(i) for i in range(field.type.num_fields))
    return is_variant(field) or any(map(holds_variant, children))


def is_huge_integer(field: pa.Field) -> bool:
    """As DuckDB gives the sum of any integers."""
    return bool(field.type == pa.decimal128(38, 0))


def _decoder(field: pa.Field, exact: bool) -> Callable[[Any], Any]:
    """Mends what pyarrow makes of a value, in which Variants are still pairs of bytes."""
    kind = field.type
    if not holds_variant(field):
        return lambda value: value
    if is_variant(field):
        return lambda value: value and _native.to_object(value["metadata"], value["value"], exact)
    if pa.types.is_struct(kind):
        members = {member.name: _decoder(member, exact) for member in kind}
        return lambda value: value and {name: members[name](value[name]) for name in value}
    if pa.types.is_map(kind):
        key, item = _decoder(kind.key_field, exact), _decoder(kind.item_field, exact)
        return lambda value: value and [(key(name), item(entry)) for name, entry in value]
    element = _decoder(kind.value_field, exact)
    return lambda value: value and list(map(element, value))


def objects_of(field: pa.Field, column: pa.Array | pa.ChunkedArray, exact: bool) -> list[Any]:
    if is_variant(field):
        chunks = getattr(column, "chunks", [column])
        return [value for chunk in chunks for value in _native.to_objects(chunk, exact)]
    values: list[Any] = column.to_pylist()
    if is_huge_integer(field):
        return [None if value is None else int(value) for value in values]
    return list(map(_decoder(field, exact), values)) if holds_variant(field) else values


def tuples_of(rows: pa.RecordBatch | pa.Table, exact: bool = False) -> list[tuple[Any, ...]]:
    columns = (objects_of(field, rows.column(i), exact) for i, field in enumerate(rows.schema))
    return list(zip(*columns, strict=True))
