"""Kernels on Arrow arrays of Variants, which need no table.

A Variant array is a struct with `metadata`, and `value`, `typed_value` or both. Each function takes
an array or a chunked array of any library that speaks Arrow, and returns pyarrow's.
`policy="spark"` reads doubtful shredding as Spark does.
"""

from collections.abc import Callable, Iterable
from typing import Any, Literal, TypeAlias

import pyarrow as pa

from varlake import _native
from varlake._arrow import VARIANT_MARK, array_of
from varlake.options import KeyOrder, Policy

__all__ = [
    "field",
    "from_python",
    "is_variant_null",
    "parse_json",
    "schema_of_variant",
    "shred",
    "to_json",
    "to_python",
    "try_variant_get",
    "unshred",
    "variant_get",
]

Column: TypeAlias = pa.Array | pa.ChunkedArray

_UNSHREDDED = pa.struct([pa.field(name, pa.binary(), False) for name in ("metadata", "value")])


def _column(values: Any) -> Column:
    if hasattr(values, "__arrow_c_array__") or not hasattr(values, "__arrow_c_stream__"):
        array = values if isinstance(values, pa.Array) else pa.array(values)
        return array.cast(pa.string()) if pa.types.is_null(array.type) else array
    return pa.chunked_array(values)


def _apply(kernel: Callable[..., tuple[object, object]], values: Any, *arguments: Any) -> Column:
    column = _column(values)
    if isinstance(column, pa.Array):
        return array_of(kernel(column, *arguments))
    chunks = column.chunks or [pa.array([], column.type)]
    return pa.chunked_array([array_of(kernel(chunk, *arguments)) for chunk in chunks])


def field(name: str, storage: pa.DataType = _UNSHREDDED) -> pa.Field:
    """A field that marks a column as Variants, for Varlake, DuckDB and other engines."""
    return pa.field(name, storage, metadata=VARIANT_MARK)


def parse_json(
    texts: Any,
    *,
    duplicate_keys: Literal["reject", "last_wins"] = "reject",
    key_order: KeyOrder = "utf8",
) -> Column:
    """Parses one JSON document a row, keeping every digit of its numbers."""
    keywords = [("duplicate_keys", duplicate_keys), ("key_order", key_order)]
    return _apply(_native.parse_json, texts, keywords)


def from_python(objects: Iterable[Any]) -> pa.Array:
    """Encodes dicts, lists and scalars, dates and decimals among them. None is Variant null."""
    return array_of(_native.from_objects(list(objects), 0))


def to_python(variants: Any, *, exact_decimals: bool = False) -> list[Any]:
    """Decodes each value. A decimal is a float if that loses no digit, unless `exact_decimals`."""
    column = _column(variants)
    chunks = getattr(column, "chunks", [column])
    return [value for chunk in chunks for value in _native.to_objects(chunk, exact_decimals)]


def to_json(variants: Any, *, policy: Policy = "parquet") -> Column:
    """Each value as JSON text, as Spark writes it."""
    return _apply(_native.to_json, variants, [("policy", policy)])


def variant_get(
    variants: Any, path: str, type: str = "variant", *, policy: Policy = "parquet"
) -> Column:
    """The value at a path such as "$.a[0]", cast to a Spark SQL type such as "bigint".

    A missing path is NULL. A value that does not convert raises `DataError`.
    """
    return _apply(_native.variant_get, variants, path, type, True, [("policy", policy)])


def try_variant_get(
    variants: Any, path: str, type: str = "variant", *, policy: Policy = "parquet"
) -> Column:
    """As `variant_get`, but a value that does not convert is NULL."""
    return _apply(_native.variant_get, variants, path, type, False, [("policy", policy)])


def schema_of_variant(variants: Any, *, policy: Policy = "parquet") -> Column:
    """Each value's type as Spark spells it, such as "OBJECT<a: BIGINT>"."""
    return _apply(_native.schema_of_variant, variants, [("policy", policy)])


def is_variant_null(variants: Any, *, policy: Policy = "parquet") -> Column:
    """Whether each value is JSON's null. SQL NULL gives false."""
    return _apply(_native.is_variant_null, variants, [("policy", policy)])


def shred(variants: Any, shredding: str = "auto") -> pa.Array:
    """Moves common paths, or fields such as "k string, n bigint", into typed columns.

    Nothing is lost. Chunks are joined first, so that all rows get one layout.
    """
    column = _column(variants)
    whole = column if isinstance(column, pa.Array) else column.combine_chunks()
    return array_of(_native.shred(whole, shredding))


def unshred(variants: Any, *, policy: Policy = "parquet") -> Column:
    """Rebuilds whole values, as a struct of `metadata` and `value`."""
    return _apply(_native.unshred, variants, [("policy", policy)])
