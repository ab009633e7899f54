"""A small keyed stream with updates, stale rows, ties and rows that change partition."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal

from support import Model, reported_counts, run, write_jsonl

START = datetime(2024, 2, 28, tzinfo=UTC)


def order(key, version, day=None, **fields):
    time = START + timedelta(days=key % 3 if day is None else day, seconds=version)
    return {
        "id": key,
        "time": time.strftime("%Y-%m-%dT%H:%M:%SZ"),
        "price": Decimal(key) / 4,
        "buyer": {"name": f"büyer {key % 7}", "vip": key % 2 == 0},
        "tags": ["new", key][: key % 3],
        **fields,
    }


def batches(reshape=False):
    """With `reshape`, later batches have other fields and types, and so are shredded otherwise."""
    change = {"price": "free", "coupon": {"code": "X"}} if reshape else {"price": Decimal("9.75")}
    return [
        [order(key, 10) for key in range(300)],
        [order(key, 20, **change) for key in range(0, 360, 2)]
        + [order(key, 5, **change) for key in range(1, 60, 2)],
        [order(key, 20, **change, tags=["tie"]) for key in range(0, 90, 6)],
    ]


def moves():
    return [order(key, 30, day=3) for key in range(0, 300, 25)]


def load(table, inputs, *flags):
    """Writes each batch, checks the reported counts, and returns what the table must hold."""
    model = Model(lambda row: row["id"], lambda row: row["time"])
    options = ["--key", "id", "--order-by", "time", *flags]
    for batch in inputs:
        result = run("write", table, write_jsonl(table.parent / "batch.jsonl", batch), *options)
        assert reported_counts(result) == model.upsert(batch)
        options = []
    return model.documents
