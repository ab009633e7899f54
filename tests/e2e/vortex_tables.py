"""Seeded tables in shapes that lead the Vortex reference to each of its encodings."""

import random
from decimal import Decimal

import pyarrow as pa

WORDS = [
    "the",
    "quick",
    "brown",
    "fox",
    "jumps",
    "over",
    "a",
    "lazy",
    "dog",
    "größer",
    "東京",
    "https://example.org/",
    "",
]
INTEGERS = {
    f"{sign}int{bits}": (getattr(pa, f"{sign}int{bits}")(), low, low + 2**bits - 1)
    for bits in (8, 16, 32, 64)
    for sign, low in (("", -(2 ** (bits - 1))), ("u", 0))
}


def shapes(rng, rows, draw):
    """The values of `draw` spread, repeated and left out in different ways."""
    few = [draw() for _ in range(5)]
    runs = []
    while len(runs) < rows:
        runs += [rng.choice([draw(), draw(), None])] * rng.randrange(1, 60)
    return {
        "random": [draw() for _ in range(rows)],
        "nullable": [draw() if rng.random() < 0.8 else None for _ in range(rows)],
        "few": [rng.choice([*few, None]) for _ in range(rows)],
        "runs": runs[:rows],
        "mostly_null": [draw() if rng.random() < 0.03 else None for _ in range(rows)],
        "mostly_one": [draw() if rng.random() < 0.03 else few[0] for _ in range(rows)],
        "constant": few[:1] * rows,
        "null": [None] * rows,
    }


def kinds(rng):
    """Each with its type and a way to draw a value."""

    def between(low, high):
        return lambda: rng.randint(low, high)

    def decimal(digits, scale):
        return lambda: Decimal(f"{rng.randint(1 - 10**digits, 10**digits - 1)}e{-scale}")

    def text():
        return " ".join(rng.choices(WORDS, k=rng.randrange(12)))

    def maybe(draw):
        return draw() if rng.random() < 0.8 else None

    def several(draw):
        return [maybe(draw) for _ in range(rng.randrange(4))]

    small = between(-50, 50)
    point = pa.struct([("x", pa.int32()), ("tags", pa.list_(pa.string()))])
    return {
        **{name: (type_, between(low, high)) for name, (type_, low, high) in INTEGERS.items()},
        "small": (pa.int64(), small),
        "outliers": (pa.int32(), lambda: rng.getrandbits(30 if rng.random() < 0.02 else 5)),
        "offset": (pa.uint64(), between(2**63, 2**63 + 999)),
        "multiples": (pa.int64(), lambda: 777 * rng.getrandbits(20)),
        "bool": (pa.bool_(), lambda: rng.random() < 0.5),
        "half": (pa.float16(), lambda: small() / 4),
        "float": (pa.float32(), rng.random),
        "double": (pa.float64(), lambda: rng.gauss(0, 1000)),
        "widened": (pa.float64(), lambda: rng.getrandbits(12) * 2.0 ** rng.randrange(-40, 40)),
        "price32": (pa.float32(), lambda: rng.randrange(10**4) / 100),
        "price": (pa.float64(), lambda: rng.randrange(-(10**6), 10**6) / 100 if small() else 1 / 3),
        "cents": (pa.decimal128(9, 2), decimal(4, 2)),
        "decimal": (pa.decimal128(38, 10), decimal(38, 10)),
        "wide": (pa.decimal256(70, 3), decimal(70, 3)),
        "narrow_wide": (pa.decimal256(45, 1), decimal(12, 1)),
        "text": (pa.string(), text),
        "key": (pa.string(), lambda: f"user-{rng.getrandbits(40):x}"),
        "bytes": (pa.binary(), lambda: rng.randbytes(rng.randrange(30))),
        "uuid": (pa.uuid(), lambda: rng.randbytes(16)),
        "date": (pa.date32(), between(-20000, 20000)),
        "date64": (pa.date64(), lambda: small() * 86_400_000),
        "time_s": (pa.time32("s"), between(0, 86_399)),
        "time_ns": (pa.time64("ns"), between(0, 86_400 * 10**9 - 1)),
        "seconds": (pa.timestamp("us", "UTC"), lambda: rng.randint(-(10**9), 10**9) * 10**6),
        "nanos": (pa.timestamp("ns"), between(-(10**18), 10**18)),
        "list": (pa.list_(pa.int16()), lambda: several(small)),
        "triple": (pa.list_(pa.float32(), 3), lambda: [maybe(small) for _ in range(3)]),
        "map": (pa.map_(pa.string(), pa.int8()), lambda: [(text(), v) for v in several(small)]),
        "struct": (point, lambda: {"x": maybe(small), "tags": maybe(lambda: several(text))}),
        "structs": (pa.list_(point), lambda: several(lambda: {"x": small(), "tags": [text()]})),
    }


def seeded_table(seed, rows, names=None):
    rng = random.Random(seed)
    columns = {"row": pa.array(range(rows), pa.int64()), "nothing": pa.nulls(rows)}
    columns["rising"] = pa.array([i * i // 7 + rng.randrange(3) for i in range(rows)], pa.int64())
    for name, (type_, draw) in kinds(rng).items():
        if names is None or name in names:
            for shape, values in shapes(rng, rows, draw).items():
                columns[f"{name}_{shape}"] = pa.array(values, type_)
    return pa.table(columns)
