"""Sound inputs from which the fuzz targets start."""

import json
import re
import struct
import zipfile
from collections.abc import Iterator
from pathlib import Path

# Which files are seeds, by their paths.
FILES = {
    "avro": r"\.hoodie/timeline/\d[^/]*$",
    "log": r"\.log\.\d[^.]*(\.cdc)?$",
    "timeline": r"\.hoodie/(hoodie\.properties|(timeline/)?\d[^/]*|timeline/history/manifest_\d+)$",
    "vortex": r"\.vortex$",
    "parquet": r"\.parquet$",
}
LARGEST = 80_000

EVENT = {
    "op": "u",
    "after": {"id": 1, "d": "AIA=", "t": 1700000000, "j": '{"a":1}'},
    "source": {"file": "b.000001", "pos": 4},
}
FIELDS = [
    {"field": "d", "type": "bytes", "name": "org.apache.kafka.connect.data.Decimal"}
    | {"parameters": {"scale": "2"}},
    {"field": "t", "type": "int64", "name": "io.debezium.time.MicroTimestamp"},
    {"field": "j", "type": "string", "name": "io.debezium.data.Json"},
]
WRAPPED = {"schema": {"fields": [{"field": "after", "type": "struct", "fields": FIELDS}]}}
WRAPPED_EVENT = json.dumps(WRAPPED | {"payload": EVENT})
DELETE = {"op": "d", "before": None, "source": {"connector": "mongodb", "ts_ms": 1, "ord": 2}}
MESSAGES = [{"key": key, "value": value} for key in ('{"id":"7"}', 7) for value in (DELETE, None)]
JSON = [
    'j{"a":1,"b":[true,null,-1.5e3,"\\ud83d\\ude00"]}\r\n[NaN]\n12345678901234567890.5e-3',
    'j\ufeff[\n {\n  "a": {}\n },\n "x"\n]\n',
    'j{"a":1},{"a":1,"a":2} {}\n\x1e{\n"b":[]\n}\n',
    'r{"n":[0],"R":[{"a":1},2],"z":{}}\n{"R":null,"R":{}}',
    'n{"a":[0,{"R":[[],{}]}],"b":1}',
    's{"b":1,"a":["x",true]}\0{"b":-2.5e1,"a":["é\\n\\u00e9",null]}',
    's[1, {"k" : ""}]\0["0123456789abcdef0123456789abcdef", {"k" : 1234567890123456789}]',
    "d" + WRAPPED_EVENT,
    "e" + WRAPPED_EVENT,
    "d" + "\n".join(map(json.dumps, MESSAGES)),
    'm{"a":{"$date":"1969-12-31T23:59:59.5Z"},"b":{"$date":{"$numberLong":"-5"}},"c":0.5}',
    'm[{"$numberDecimal":"1.2E+3"},{"$binary":{"base64":"AQI=","subType":"04"}},{"$oid":"5f"}]',
]
EXPRESSIONS = [
    '$["odd.name"].b[0]',
    "a decimal(9,2), `b c` struct<i: variant, m: map<string, array<timestamp_ntz>>>",
    "*, v:b[1]::double as y, s.w:a, cast(n as string), to_json(v), schema_of_variant(v)",
    "variant_get(v, '$.b', 'array<string>'), try_variant_get(v, '$[0].a', 'date')",
    "n between -1 and 2.5 and not t like 'é\\%_%' or d in (1.25, 0, null) or at is not null",
    "is_variant_null(v:b[2]) or at > '2024-01-01 00:00:00+01:00' or v:a::int <> 1e3",
    "-n * 2 + d / 3 - x % 4, parse_json('{\"a\":1}'):a, try_cast(t as timestamp), l",
]
# With the keys a and b: {"a": 1, "b": ["x", 2.5]}, and then one value of each primitive type.
METADATA = bytes.fromhex("07 11020001026162")
VARIANTS = [bytes.fromhex("02 02 0001 00020f 0c01 03 02 000208 0578 200119000000")] + [
    bytes([kind << 2, 1]) + bytes(20) for kind in range(21)
]


def avro_block() -> bytes:
    """One record, which is zeros throughout."""
    pair = [{"name": name, "type": "bytes"} for name in ("metadata", "value")]
    types = [
        *("boolean", "int", "float", "double", "string", ["long", "null"]),
        {"type": "array", "items": ["null", "int"]},
        {"type": "map", "values": "bytes"},
        {"type": "enum", "name": "e", "symbols": ["x"]},
        {"type": "long", "logicalType": "timestamp-micros"},
        {"type": "fixed", "name": "d", "size": 2, "logicalType": "decimal", "precision": 4},
        ["null", {"type": "record", "name": "v", "logicalType": "variant", "fields": pair}],
    ]
    fields = [{"name": f"f{number}", "type": kind} for number, kind in enumerate(types)]
    schema = json.dumps({"type": "record", "name": "r", "fields": fields})
    return schema.encode() + b"\n" + struct.pack(">iii", 3, 1, 24) + bytes(24)


WRITTEN = {
    "variant": [METADATA + value for value in VARIANTS],
    "json": [text.encode() for text in JSON] + [b"j" + '{"é":"😀"}\n'.encode("utf-16")],
    "expression": [text.encode() for text in EXPRESSIONS],
    "avro": [avro_block()],
    "log": [b"AQAAAAAAAAAAAAAAOjAAAAEAAAAAAAIAEAAAAAAAAQAFAA=="],
    "timeline": [b"20240101000000001_20240101000000002.commit", b".f-0_20240101000000.log.1_0-0-0"],
}


def files_under(folder: Path, pattern: str) -> Iterator[bytes]:
    for path in sorted(folder.rglob("*")):
        if path.suffix == ".zip":
            with zipfile.ZipFile(path) as archive:
                names = [name for name in archive.namelist() if re.search(pattern, name)]
                yield from map(archive.read, names)
        elif path.is_file() and re.search(pattern, str(path)):
            yield path.read_bytes()


def seeds(target: str, folders: list[Path]) -> Iterator[bytes]:
    yield from WRITTEN.get(target, [])
    for folder in folders if target in FILES else []:
        yield from (one for one in files_under(folder, FILES[target]) if 0 < len(one) <= LARGEST)
