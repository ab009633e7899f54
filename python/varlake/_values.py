"""The Python types that JSON lacks, to and from the numbers that a Variant stores for them."""

import dataclasses
import sys
from collections.abc import Mapping
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from typing import Any
from uuid import UUID

from varlake.errors import DataError

_EPOCH = datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)


def make_uuid(raw: bytes) -> UUID:
    return UUID(bytes=raw)


def make_datetime(count: int, per_microsecond: int, zoned: bool) -> datetime:
    try:
        moment = _EPOCH + count // per_microsecond * _MICROSECOND
    except OverflowError:
        cause = "a date lies outside Python's years 1 to 9999; cast it to a string"
        raise DataError(cause) from None
    return moment.replace(tzinfo=UTC) if zoned else moment


def make_date(days: int) -> date:
    return make_datetime(days * 86_400_000_000, 1, False).date()


def make_time(microseconds: int) -> time:
    return make_datetime(microseconds, 1, False).time()


def key_text(key: object) -> str | None:
    """Integer keys become text, as in `json.dumps`."""
    return str(key) if type(key) is int else None


def _describe_datetime(value: datetime) -> tuple[str, int]:
    offset = value.utcoffset()
    kind = "timestamp_ntz" if offset is None else "timestamp"
    clock = datetime.combine(value.date(), value.time())
    microseconds = (clock - _EPOCH - (offset or timedelta(0))) // _MICROSECOND
    if nanoseconds := getattr(value, "nanosecond", 0):
        return f"{kind}_nanos", microseconds * 1000 + nanoseconds
    return kind, microseconds


def _describe_numpy(value: Any) -> tuple[str, Any] | None:
    if value.dtype.kind == "M":
        # tolist() would give nanoseconds as bare integers.
        if value.ndim:
            return "plain", list(value)
        moment = value.tolist()
        if isinstance(moment, int):
            return "timestamp_ntz_nanos", int(value.astype("datetime64[ns]").astype("int64"))
        return "plain", moment
    is_plain = value.dtype.kind in "biuUSO" or value.dtype.name in ("float16", "float32", "float64")
    return ("plain", value.tolist()) if is_plain else None


def describe(value: Any) -> tuple[str, Any] | None:
    """A kind of value and its payload, where that of "plain" is another object to store instead."""
    pandas, numpy = sys.modules.get("pandas"), sys.modules.get("numpy")
    if pandas and (value is pandas.NA or value is pandas.NaT):
        return "plain", None
    if numpy and isinstance(value, numpy.generic | numpy.ndarray):
        return _describe_numpy(value)
    match value:
        case datetime():
            return _describe_datetime(value)
        case date():
            return "date", (value - _EPOCH.date()).days
        case time() if value.tzinfo is None:
            return "time", (datetime.combine(_EPOCH, value) - _EPOCH) // _MICROSECOND
        case Decimal() if not value.is_finite():
            return "plain", float(value)
        case Decimal() | int():
            return "number", f"{Decimal(value):f}"
        case UUID():
            return "uuid", value.bytes
        case bytearray() | memoryview():
            return "plain", bytes(value)
        case Mapping():
            return "plain", dict(value)
        case Enum():
            return "plain", value.value
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return "plain", {part.name: getattr(value, part.name) for part in dataclasses.fields(value)}
    return None


__all__ = ["Decimal"]
