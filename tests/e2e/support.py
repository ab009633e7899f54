"""Runs the command, and compares JSON value for value."""

import gzip
import json
import re
import subprocess
from decimal import Context, Decimal, localcontext
from functools import cache

from pyspark.sql.types import VariantVal

from tools.locations import VARLAKE

EXACT = Context(prec=1000)

# Added to each `write`, by the fixture `base_format`.
WRITE_FLAGS = ()


def run(*arguments, stdin=b"", status=0):
    command = [VARLAKE, *map(str, arguments), *(WRITE_FLAGS if arguments[:1] == ("write",) else ())]
    result = subprocess.run(command, input=stdin, capture_output=True, timeout=300)
    result.stderr = result.stderr.decode()
    assert result.returncode == status, result.stderr
    return result


def parse(text):
    return json.loads(text, parse_float=Decimal)


def scan(source, select="*", *flags):
    lines = run("scan", source, "--select", select, *flags).stdout.splitlines()
    return [parse(line) for line in lines]


def column(source, expression, *flags):
    return [row["it"] for row in scan(source, f"{expression} as it", *flags)]


def to_text(value, number=str):
    if isinstance(value, dict):
        members = (f"{to_text(name)}:{to_text(value[name], number)}" for name in sorted(value))
        return "{" + ",".join(members) + "}"
    if isinstance(value, list):
        return "[" + ",".join(to_text(element, number) for element in value) + "]"
    if isinstance(value, int | float | Decimal) and not isinstance(value, bool):
        return number(value)
    return json.dumps(value, ensure_ascii=False)


def canonical(value):
    """Equal for 1.0 and 1, but unlike Python's == not for true and 1."""
    return to_text(value, lambda number: f"{Decimal(str(number)).normalize(EXACT):f}")


def assert_same(actual, expected):
    """In any order. Shows one difference, since a whole data set is too long to read."""
    actual, expected = sorted(map(canonical, actual)), sorted(map(canonical, expected))
    assert expected, "comparing with nothing proves nothing"
    assert len(actual) == len(expected)
    for got, wanted in zip(actual, expected, strict=True):
        assert got == wanted


def text_of(documents):
    return "".join(to_text(document) + "\n" for document in documents).encode()


def write_jsonl(file, documents):
    file.write_bytes(text_of(documents))
    return file


@cache
def read_jsonl(file):
    content = file.read_bytes()
    lines = (gzip.decompress(content) if file.suffix == ".gz" else content).splitlines()
    return [parse(line) for line in lines]


def decode_variant(variant):
    """Decodes an unshredded Variant with Spark's Python decoder, which shares nothing with ours."""
    with localcontext(EXACT):
        return VariantVal(variant["value"], variant["metadata"]).toPython()


def base_files(table):
    files = (*table.rglob("*.parquet"), *table.rglob("*.vortex"))
    return sorted(file for file in files if ".hoodie" not in file.parts)


def log_files(table):
    return sorted(file for file in table.rglob(".*.log.*") if ".hoodie" not in file.parts)


def snapshot(folder):
    """Every name beneath a folder, with each file's bytes."""
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


class Model:
    """What a keyed table must hold: rows are applied one by one, and a tie goes to the later."""

    def __init__(self, key, order=lambda document: 0):
        self.key, self.order, self.rows = key, order, {}

    def upsert(self, documents):
        counts = {"inserted": 0, "updated": 0, "stale": 0}
        for document in documents:
            old = self.rows.get(self.key(document))
            if old is not None and self.order(document) < self.order(old):
                counts["stale"] += 1
            else:
                counts["inserted" if old is None else "updated"] += 1
                self.rows[self.key(document)] = document
        return counts

    @property
    def documents(self):
        return list(self.rows.values())


def reported_counts(result):
    found = re.findall(r"([\d,]+) (inserted|updated|stale)", result.stderr)
    return {name: int(number.replace(",", "")) for number, name in found}
