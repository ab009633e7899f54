"""Rows with Variants in every kind of place. An absent member is SQL NULL; None is Variant null."""

from decimal import Decimal

SCHEMA = (
    "id bigint, ts bigint, p string, v variant, s struct<inner: variant>, "
    "d struct<e: struct<leaf: variant>>, a array<variant>, m map<string, variant>"
)
PLACES = ("v", "s.inner", "d.e.leaf", "a[]", "m[]")

PLAIN_SCHEMA = (
    "id bigint, ts bigint, p string, name string, price decimal(9,2), "
    "s struct<k: string, n: int>, a array<bigint>, m map<string, string>"
)


def variant(n, label):
    """Mostly an object with a string `k`; otherwise something that a column for `k` cannot hold."""
    misfits = {3: {"k": n}, 7: None, 10: {"k": None, "n": n}, 13: [label, {}], 16: {"rare": label}}
    usual = {"k": f"{label}-{n}", "n": n, "more": {"price": Decimal(n) / 4, "tags": ["ü", n]}}
    return misfits.get(n % 17, usual)


def row(key, ts, p=None):
    """The shape moves with `ts`, so updates turn values into NULLs and back."""
    n, label = key + ts, f"{key}@{ts}"
    columns = {
        "id": key,
        "ts": ts,
        "p": p or "xyz"[key % 3],
        "v": variant(n, f"v{label}"),
        "s": {"inner": variant(n + 1, f"s{label}")} if n % 11 != 5 else {},
        "d": {"e": {"leaf": variant(n + 2, f"d{label}")} if n % 7 != 2 else {}} if n % 9 else {},
        "a": [variant(n + i, f"a{label}") for i in range(n % 19 % 4)],
        "m": {name: variant(n + i, f"m{label}") for i, name in enumerate("qr"[: n % 13 % 3])},
    }
    absent = {1: "v", 2: "s", 4: "d", 6: "a", 8: "m"}.get(n % 10)
    return {name: value for name, value in columns.items() if name != absent}


def plain_row(key, ts, p=None):
    """For Spark 3.5, which can do little with a table that has a Variant."""
    n = key + ts
    columns = {
        "id": key,
        "ts": ts,
        "p": p or "xyz"[key % 3],
        "name": f"nämé {key}@{ts}",
        "price": Decimal(n - 20) / 4,
        "s": {"k": f"k{n}", "n": n} if n % 4 else {"n": n},
        "a": list(range(n % 3)),
        "m": {"q": str(n)},
    }
    absent = {1: "name", 2: "s", 4: "price", 6: "a", 8: "m"}.get(n % 10)
    return {name: value for name, value in columns.items() if name != absent}


def without_nulls(value):
    """For comparing with JSON output, which prints SQL NULL and Variant null alike."""
    if not isinstance(value, dict):
        return value

    def members(struct):
        return {name: member for name, member in struct.items() if member is not None}

    columns = members(value)
    for name in columns.keys() & {"s", "d"}:
        columns[name] = members(columns[name])
    if "e" in columns.get("d", {}):
        columns["d"]["e"] = members(columns["d"]["e"])
    return columns


def inner_k(row):
    """What variant_get(s.inner, '$.k', 'string') must give."""
    inner = row.get("s", {}).get("inner")
    k = inner.get("k") if isinstance(inner, dict) else None
    return None if k is None else str(k)
