"""Brings keyword arguments into the form that the extension takes."""

import os
import re
from collections.abc import Callable, Mapping
from datetime import UTC, date, datetime, timedelta
from numbers import Number
from typing import Any

from varlake.errors import UsageError

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
#: Ours, by those of deltalake and pyiceberg.
_NAMES_ELSEWHERE = {
    "mode": "op",
    "version": "as_of",
    **dict.fromkeys(["columns", "selected_fields"], "select"),
    **dict.fromkeys(["filter", "filters", "predicate", "row_filter"], "where"),
}


def joined(texts: Any) -> Any:
    return ", ".join(texts) if isinstance(texts, list | tuple) else texts


def listed(texts: Any) -> list[str]:
    return [texts] if isinstance(texts, str) else list(texts or ())


def size_in_bytes(size: Any) -> int:
    found = re.fullmatch(r"(\d+(?:\.\d+)?) ?(?:([kmgt])(i?))?b?", str(size).lower())
    unit = (1024 if found[3] else 1000) ** ("kmgt".index(found[2]) + 1) if found and found[2] else 1
    if not found or not 1 <= float(found[1]) * unit < 2**63:
        raise UsageError(f"{size!r} is not a size such as '512MB' or '2GiB'")
    return int(float(found[1]) * unit)


def _seconds(duration: Any) -> int:
    if isinstance(duration, timedelta) and duration >= timedelta(0):
        return int(duration.total_seconds())
    if found := re.fullmatch(r"(\d+)([smhd])", str(duration)):
        return int(found[1]) * _SECONDS[found[2]]
    raise UsageError(f"{duration!r} is not a duration such as '90s', '12h' or '7d'")


def _interval(limits: Any) -> Any:
    if isinstance(limits, list | tuple):
        return list(map(_interval, limits))
    if isinstance(limits, timedelta):
        return f"{limits // timedelta(milliseconds=1)}ms"
    return f"{_seconds(limits) * 1000}ms" if re.fullmatch(r"\d+[smhd]", str(limits)) else limits


def time_in_utc(time: Any) -> Any:
    if not isinstance(time, datetime):
        return time.isoformat() if isinstance(time, date) else time
    return (time.astimezone(UTC).replace(tzinfo=None) if time.tzinfo else time).isoformat(" ")


def location(path: str | os.PathLike[str]) -> str:
    """Absolute, so that a table or a lazy scan is not lost to a change of folder."""
    text = os.fspath(path)
    return text if "://" in text or not text else os.path.abspath(os.path.expanduser(text))


_FORMS: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(["key", "order_by", "partition_by", "select"], joined),
    **dict.fromkeys(["memory_limit", "file_size"], size_in_bytes),
    **dict.fromkeys(["as_of", "since", "until"], time_in_utc),
    **dict.fromkeys(["cursor", "rejects"], location),
    **dict.fromkeys(["retain", "retain_tombstones"], _seconds),
    "commit_every": _interval,
}


def _storage_pairs(options: Any) -> list[tuple[str, str]]:
    if not isinstance(options, Mapping | None):
        raise UsageError(f"storage_options is a dict, not a {type(options).__name__}")
    return named({f"storage_options.{name}": value for name, value in (options or {}).items()})


def named(keywords: Mapping[str, Any]) -> list[tuple[str, str]]:
    """A name and a text for each value, and for each element of a list."""
    pairs = []
    for name, given in keywords.items():
        if name == "storage_options":
            pairs += _storage_pairs(given)
            continue
        if name in _NAMES_ELSEWHERE:
            raise UsageError(
                f"there is no option {name!r}; did you mean {_NAMES_ELSEWHERE[name]!r}?"
            )
        value = _FORMS[name](given) if name in _FORMS and given is not None else given
        for part in value if isinstance(value, list | tuple) else [value]:
            if not isinstance(part, str | Number | os.PathLike | None):
                raise UsageError(f"{name} is given as text, not as a {type(part).__name__}")
            if part is not None:
                pairs.append((name, str(part).lower() if isinstance(part, bool) else str(part)))
    return pairs
