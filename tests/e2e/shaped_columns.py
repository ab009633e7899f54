"""Seeded columns of every flat type, each in the shapes that make a compressor choose."""

import random
import struct
import uuid
from decimal import Decimal

import pyarrow as pa

SPECIAL_FLOATS = [float("nan"), float("inf"), float("-inf"), -0.0, 5e-324]


def _integers(bits, signed):
    low, high = (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) if signed else (0, 2**bits - 1)
    return {
        "any": lambda rng, row: rng.choice([low, high, rng.randint(low, high)]),
        "small": lambda rng, row: rng.randrange(13),
        "high": lambda rng, row: high - rng.randrange(13),
        "outliers": lambda rng, row: high - row % 50 if row % 211 == 5 else rng.randrange(7),
        "near_zero": lambda rng, row: (
            low + row % 9 if row % 307 == 5 else rng.randrange(8) + max(low, -4)
        ),
        "rising": lambda rng, row: min(high, low + 3 * row),
        "falling": lambda rng, row: max(low, high - 3 * row),
    }


def _floats(form):
    def of_any_bits(rng, row):
        return struct.unpack(form, rng.randbytes(struct.calcsize(form)))[0]

    return {
        "any": lambda rng, row: rng.uniform(1, 9) if row % 97 else rng.uniform(-1e30, 1e30),
        "prices": lambda rng, row: rng.randrange(-9999, 9999) / 100,
        "odd": lambda rng, row: rng.randrange(999) / 10 if row % 89 else rng.choice(SPECIAL_FLOATS),
        "bits": of_any_bits,
    }


def _texts(encode):
    words = random.Random(0)
    vocabulary = [
        "".join(words.choices("abcdefghijklmnopqrstuvwxyzé日\0", k=7)) for _ in range(300)
    ]
    makers = {
        "any": lambda rng, row: f"id-{rng.getrandbits(48):x}" + "\0" * rng.randrange(3),
        "prose": lambda rng, row: " ".join(rng.choices(vocabulary, k=rng.randrange(12))),
        "long": lambda rng, row: rng.choice(["\x7f", "¿", "日"]) * 70 + str(row),
    }
    return {name: lambda *at, make=make: encode(make(*at)) for name, make in makers.items()}


def _decimals(digits):
    def scaled(unscaled):
        return Decimal(f"{unscaled}e-2")

    return {
        "any": lambda rng, row: scaled(rng.randrange(1 - 10**digits, 10**digits)),
        "small": lambda rng, row: scaled(rng.randrange(-500, 500)),
    }


def _instants(per_second):
    return {
        "any": lambda rng, row: rng.randrange(-(10**9) * per_second, 10**9 * per_second),
        "seconds": lambda rng, row: rng.randrange(-(10**7), 10**7) * per_second,
    }


# By Arrow type, ways to make a row's value. The first is the one that the shapes repeat.
KINDS = {
    pa.bool_(): {"any": lambda rng, row: rng.random() < 0.5},
    **{getattr(pa, f"int{bits}")(): _integers(bits, True) for bits in (8, 16, 32, 64)},
    **{getattr(pa, f"uint{bits}")(): _integers(bits, False) for bits in (8, 16, 32, 64)},
    pa.float32(): _floats("f"),
    pa.float64(): _floats("d"),
    pa.decimal128(9, 2): _decimals(9),
    pa.decimal128(38, 2): _decimals(38),
    pa.decimal256(60, 2): _decimals(60),
    pa.string(): _texts(str),
    pa.binary(): {**_texts(str.encode), "noise": lambda rng, row: rng.randbytes(rng.randrange(80))},
    pa.date32(): {"any": lambda rng, row: rng.randrange(-9999, 99999)},
    pa.time64("us"): {"any": lambda rng, row: rng.randrange(86_400 * 10**6)},
    pa.timestamp("ms"): _instants(10**3),
    pa.timestamp("us", "UTC"): _instants(10**6),
    pa.timestamp("ns"): _instants(10**9),
    pa.uuid(): {"any": lambda rng, row: uuid.UUID(int=rng.getrandbits(128)).bytes},
}


def family(data_type):
    tests = {
        "boolean": pa.types.is_boolean,
        "signed": pa.types.is_signed_integer,
        "unsigned": pa.types.is_unsigned_integer,
        "float": pa.types.is_floating,
        "decimal": pa.types.is_decimal,
        "text": pa.types.is_string,
        "binary": pa.types.is_binary,
        "timestamp": pa.types.is_timestamp,
    }
    return next((name for name, test in tests.items() if test(data_type)), "date, time, UUID")


def _shapes(rng, make, rows):
    def fresh():
        return [make(rng, rng.randrange(1, 89)) for _ in range(rows)]

    pool = fresh()
    return {
        "constant": pool[:1] * rows,
        "filled": [value if row % 150 == 7 else pool[0] for row, value in enumerate(fresh())],
        "runs": [pool[row // 130] for row in range(rows)],
        "few": [rng.choice(pool[:11]) for _ in range(rows)],
    }


def columns(data_type, rows, seed):
    """Each way and shape without NULLs, with some, with most and with nearly only NULLs."""
    rng = random.Random(f"{seed} {data_type}")
    makers = KINDS[data_type]
    plain = {name: [make(rng, row) for row in range(rows)] for name, make in makers.items()}
    plain |= _shapes(rng, makers["any"], rows)
    arrays = {"nulls": pa.nulls(rows, data_type)}
    for name, values in plain.items():
        for nulls in (0, 10, 70, 99):
            kept = [value if rng.randrange(100) >= nulls else None for value in values]
            arrays[f"{name}_{nulls}"] = pa.array(kept, data_type)
    return pa.table(arrays)
