"""The tables of other libraries, as Arrow streams."""

import sys
from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from varlake import variant


def is_instance(value: object, module: str, name: str) -> bool:
    """Without importing a library that the user does not have."""
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], name))


def holds_objects(column: Any) -> bool:
    """Whether Arrow would force a pandas column's values into one type, or refuse them."""
    if column.dtype != object:
        return False
    values = column.dropna()
    kinds = set(map(type, values))
    if kinds == {int}:
        return not -(2**63) <= values.min() <= values.max() < 2**63
    return len(kinds) > 1 or any(issubclass(kind, Mapping | list | tuple) for kind in kinds)


def _column_of(name: str, column: Any) -> tuple[pa.Field, pa.Array]:
    if not holds_objects(column):
        values = pa.array(column, from_pandas=True)
        return pa.field(name, values.type), values
    pairs = zip(column, column.isna(), strict=True)
    return variant.field(name), variant.from_python(None if nan else it for it, nan in pairs)


def _from_pandas(frame: Any) -> pa.Table:
    # An index without a name only numbers the rows.
    levels = [name for name in frame.index.names if name is not None and name not in frame]
    frame = frame.reset_index(levels) if levels else frame
    columns = [_column_of(str(name), column) for name, column in frame.items()]
    return pa.table([it for _, it in columns], schema=pa.schema(field for field, _ in columns))


def as_stream(data: Any) -> Any:
    """Something with `__arrow_c_stream__`, or None if `data` is no table."""
    if is_instance(data, "pandas", "DataFrame"):
        return _from_pandas(data)
    if is_instance(data, "pandas", "Series"):
        return None
    if is_instance(data, "polars", "LazyFrame"):
        return data.collect()
    if is_instance(data, "pyarrow.dataset", "Dataset"):
        return data.scanner().to_reader()
    return data if hasattr(data, "__arrow_c_stream__") else None
