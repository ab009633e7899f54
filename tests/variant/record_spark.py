"""Records what Spark gives for edge cases of casts and schemas, into spark_edges.jsonl.

Run it with pyspark installed. Each line has a value's bytes in hex and its `schema`, and in `casts`
the result of try_variant_get as text for every target type that is not NULL.
"""

import json
import struct
from decimal import Decimal
from pathlib import Path

import pyspark
from pyspark.sql import SparkSession
from pyspark.sql.types import VariantVal

TYPES = [
    "boolean", "tinyint", "int", "bigint", "float", "double", "decimal(5,2)", "decimal(38,0)",
    "decimal(38,10)", "decimal(38,38)", "date", "time", "timestamp", "timestamp_ntz",
]  # fmt: skip

NUMBERS = """
    +-1|-+1|++1|- 1|+|.|-.5|+.5e1|1.e1|e1|1e|1e+|1E-2|1e1d|1D|1.5F|1dd|d|0x|0x1|0x1p|0X1.8P1
    0x.8p0f|0x1p99999|0x1p-99999|0x1dp0|-0x1p-1074|+NaN|-NaN|NAN|-nan|+nan|NaNd|INF|+inf|-INF
    infinity|infd|+Infinity|Infinityd|infinit|1e-400|-1e-400|1e39|1e-46|3.4028235e38|3.4028236e38
    1e38|1e37|1e-38|5e-39|4.9e-39|0e10|0e38|0e100|0e-100|0.005|0.00499999|-0.005|999.994|999.995
    00000000000000000000000000000000000000001|9223372036854775807|-9223372036854775808
    -9223372036854775809|2147483647|2147483648|-128|-129|1_0
    99999999999999999999999999999999999999.4|99999999999999999999999999999999999999.5
    1e99999999999|0.123456789012345678901234567890123456789012345|16777217
    1.00000005960464477539062500001|٣.٥|१e२|１x|\x001|\x1f1\x0b|\u20031|T|Y|nO|FALSE|tr|01|1.0
"""
DATES = """
    024-01-01|0000-01-01|02024-01-01|+2024|-2024-1|2024-|2024-1-|2024-001-01|2024-13-01|2024-00-01
    2024-01-00|2024-02-30|1900-02-29|2000-02-29|2024-01 x|2024 x|2024T|2024-01-01x|2024-01-01-
    2024-01-01t01:02|294247-01-10 04:00:54.775807|294247-01-10 04:00:54.775808
    -290308-12-21 19:59:05.224192|-290308-12-21 19:59:05.224191|999999-01-01|5881580-07-11
    5881580-07-12|-5877641-06-23|-5877641-06-22|12345678-01-01|2024-01-01 1|2024-01-01 1:
    2024-01-01 1:2|2024-01-01 1:2:|2024-01-01 1:2:3|2024-01-01  1:2:3|2024-01-01 001:02
    2024-01-01 01:60|2024-01-01 01:02Z|2024-01-01 01Z|2024-01-01 01:02+01:00|2024-01-01Z
    2024-01-01 01:02:03.|2024-01-01 01:02:03.Z|2024-01-01 01:02:03,5|2024-01-01 01:02:03.1.2
    2024-01-01 01:02:003|2024-01-01 01:02:03.0000019999999999999|1969-12-31 23:59:59.9999999
    2024-01-01 01:02.5|25:00|-01:02|T|now
"""
ZONES = """
    z|UTC|GMT|UT|utc|+1|+01|+001|+0130|+01:30|+1:30|+01:3|+1:3|+013015|+01:30:15|+1:30:15|+01:3:15
    +01:30:1|+01:|+0130:15|+18:00|+18:01|-18|+19|+01:60|-00:00|+|UTC+1|GMT-8|UT+01:30|GMT+1:3|UTC+
    UTC 1|GMT0|UTC0|Z+1|ACT|AET|AGT|ART|AST|BET|BST|CAT|CNT|CST|CTT|EAT|ECT|EST|HST|IET|IST|JST
    MIT|MST|NET|NST|PLT|PNT|PRT|PST|SST|VST|PDT|CET|CEST|EST5EDT|Etc/GMT+5|Europe/Paris
    europe/paris|Asia/Kathmandu|US/Pacific|Mars/Olympus|Zulu|../UTC
"""
TIMES = """
    1:2|01:02:03.5|T1|T01:02|23:59:59.9999999|01:02:03Z|1:02 PM|12:00:00 am|12:30pm|13:00 PM
    0:00 AM|1 PM
"""
CLOCK_CHANGES = """
    2024-03-10 02:30:00 America/New_York|2024-11-03 01:30:00 America/New_York
    1800-01-01 00:00:00 America/New_York|2100-07-01 00:00:00 America/New_York
    99999-07-01 00:00:00 America/New_York|-9999-07-01 00:00:00 Asia/Tokyo
    2011-12-30 12:00:00 Pacific/Apia|2024-04-07 01:45:00 Australia/Lord_Howe
    2024-01-01 00:00:00 Europe/Dublin
"""


def split(table):
    return [text for line in table.strip(" \n").split("\n") for text in line.strip(" ").split("|")]


def primitive(type_id, layout, *values):
    return struct.pack("<B" + layout, type_id << 2, *values)


def string(text):
    return primitive(16, "I", len(text.encode())) + text.encode()


def decimal(text):
    sign, digits, exponent = Decimal(text).as_tuple()
    unscaled = int("".join(map(str, digits))) * (-1 if sign else 1)
    return primitive(10, "B", -exponent) + unscaled.to_bytes(16, "little", signed=True)


def array(*elements):
    ends = [sum(map(len, elements[:i])) for i in range(len(elements) + 1)]
    return bytes([3, len(elements), *ends]) + b"".join(elements)


def inputs():
    zoned = [f"2024-07-01 12:00:00{' ' * (i % 2)}{zone}" for i, zone in enumerate(split(ZONES))]
    for text in split(NUMBERS) + split(DATES) + split(TIMES) + zoned + split(CLOCK_CHANGES):
        yield f"string {text}", string(text)
    for number in [127.9, 128, -129, 2147483647.9, -2147483648.9, 0.005, 999.995, 1e-50, 1e37, 1e38,
                   3.5e38, -(2.0**63), 2.0**63 + 2048, 2.0**63 / 1e6, -1.5e-6]:  # fmt: skip
        yield f"double {number}", primitive(7, "d", number)
    for number in [127.9, 2147483520, -2147483648, 2.0**63, 1e-45, 1.005]:
        yield f"float {number}", primitive(14, "f", number)
    for text in ["-128.9", "-129.0", "0.005", "-0.005", "0.5", "9223372036854775807.9",
                 "-9223372036854775808.9", "9223372036854.775807", "9223372036854.775808",
                 "0.1234567890123456789012345678901234567", "1200", "0.0100"]:  # fmt: skip
        yield f"decimal {text}", decimal(text)
    for days in [-(2**31), 2**31 - 1, 106751991, 106751992, -719529, 2932897]:
        yield f"date {days}", primitive(11, "i", days)
    for micros in [-(2**63), 2**63 - 1, -1, 5000, 127999999, 253402300799999999]:
        yield f"timestamp {micros}", primitive(12, "q", micros)
        yield f"timestamp_ntz {micros}", primitive(13, "q", micros)
    kinds = {
        "boolean": primitive(1, ""),
        "int": primitive(3, "b", 1),
        "decimal": decimal("1.5"),
        "float": primitive(14, "f", 1),
        "double": primitive(7, "d", 1),
        "date": primitive(11, "i", 1),
        "timestamp": primitive(12, "q", 1),
        "timestamp_ntz": primitive(13, "q", 1),
        "string": string("a"),
        "binary": primitive(15, "I", 0),
        "uuid": primitive(20, "qq", 1, 2),
    }
    for i, left in enumerate(kinds):
        for right in list(kinds)[i:]:
            yield f"[{left}, {right}]", array(kinds[left], kinds[right])
    wide = [primitive(6, "q", 1), decimal("1.50"), string("a")]
    yield "[wide encodings]", array(*wide)
    for text in [
        b"\xed\xa0\x80",
        b"\xe2\x82",
        b"\xf0\x9f\x98a",
        b"\xc0\x80",
        b"\xe0\x80\x80",
        b"\xf4\x90\x80\x80",
    ]:
        yield f"[bytes {text.hex()}]", array(primitive(16, "I", len(text)) + text)


def main():
    spark = (
        SparkSession.builder.master("local[1]")
        .config("spark.driver.host", "127.0.0.1")
        .config("spark.driver.bindAddress", "127.0.0.1")
        .config("spark.ui.enabled", "false")
        .config("spark.sql.session.timeZone", "UTC")
        .config("spark.sql.timeType.enabled", "true")
        .getOrCreate()
    )
    cases = list(inputs())
    frame = spark.createDataFrame(
        [(VariantVal(value, b"\x01\x00\x00"),) for _, value in cases], "v variant"
    )
    casts = [f"try_variant_get(v, '$', '{name}')" for name in TYPES]
    # Before Java 19, floating-point numbers do not always print in their shortest form.
    casts = [
        c if name in ("float", "double") else f"string({c})"
        for name, c in zip(TYPES, casts, strict=True)
    ]
    rows = frame.selectExpr(
        "schema_of_variant(v)", "to_json(v)", "variant_get(v, '$')", *casts
    ).collect()
    with Path(__file__).with_name("spark_edges.jsonl").open("w", encoding="utf-8") as out:
        for (name, value), (schema, to_json, copy, *results) in zip(cases, rows, strict=True):
            record = {"input": name, "value": value.hex(), "schema": schema}
            if not name.startswith(("string", "double", "float")):
                record |= {"to_json": to_json, "copy": bytes(copy.value).hex()}
            record["casts"] = {
                t: str(r) for t, r in zip(TYPES, results, strict=True) if r is not None
            }
            if name.removeprefix("string ") in split(TIMES) and "timestamp" in record["casts"]:
                # Its date would be the day of recording.
                record["casts"]["timestamp"] = "today"
            print(json.dumps(record, ensure_ascii=False, separators=(",", ":")), file=out)
    print(f"Recorded {len(rows)} values from Spark {pyspark.__version__}")


if __name__ == "__main__":
    main()
