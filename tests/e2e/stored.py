"""What lies in a table's files, found without Varlake's help."""

import io
import json
import struct
from dataclasses import dataclass

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq

from support import decode_variant

DELETE_BLOCK, AVRO_BLOCK, PARQUET_BLOCK, CDC_BLOCK = 1, 3, 5, 6
SCHEMA_HEADER = 2


@dataclass
class Block:
    kind: int
    header: dict
    content: bytes

    def avro_records(self):
        schema = fastavro.parse_schema(json.loads(self.header[SCHEMA_HEADER]))
        stream = io.BytesIO(self.content)
        _version, count = _take(stream, ">ii")
        datums = [stream.read(*_take(stream, ">i")) for _ in range(count)]
        assert not stream.read()
        return [fastavro.schemaless_reader(io.BytesIO(datum), schema) for datum in datums]


def _take(stream, form):
    return struct.unpack(form, stream.read(struct.calcsize(form)))


def blocks(file):
    stream = io.BytesIO(file.read_bytes())
    while magic := stream.read(6):
        assert magic == b"#HUDI#"
        size, _version, kind, entries = _take(stream, ">qiii")
        header = {}
        for _ in range(entries):
            name, length = _take(stream, ">ii")
            header[name] = stream.read(length).decode()
        content = stream.read(*_take(stream, ">q"))
        assert _take(stream, ">iq") == (0, size + 6)
        yield Block(kind, header, content)


def data_files(table):
    files = (file for file in table.rglob("*") if file.is_file() and ".hoodie" not in file.parts)
    return sorted(f for f in files if f.suffix != ".crc" and not f.name.startswith(".hoodie"))


def written_by(table, instant, kind):
    """The "base", "log" or "cdc" files of one commit."""

    def kind_of(file):
        return {".parquet": "base", ".vortex": "base", ".cdc": "cdc"}.get(file.suffix, "log")

    return [file for file in data_files(table) if instant in file.name and kind_of(file) == kind]


def _variants(array, place):
    """Each Variant column with its place, known by its shape."""
    if pa.types.is_map(array.type):
        yield from _variants(array.items, f"{place}[]")
    elif pa.types.is_list(array.type):
        yield from _variants(array.flatten(), f"{place}[]")
    elif pa.types.is_struct(array.type) and array.type.get_field_index("metadata") >= 0:
        yield place, array
    elif pa.types.is_struct(array.type):
        for field, member in zip(array.type, array.flatten(), strict=True):
            yield from _variants(member, f"{place}.{field.name}")


def _columns(parquet):
    rows = pq.ParquetFile(pa.BufferReader(parquet)).read()
    for name in rows.column_names:
        yield from _variants(rows[name].combine_chunks(), name)


def layouts(parquet):
    """By place, the type of each top-level field that has a column. Unshredded has none."""

    def fields(variant):
        if variant.get_field_index("typed_value") < 0:
            return {}
        shredded = variant.field("typed_value").type
        return {field.name: str(field.type[field.type.num_fields - 1].type) for field in shredded}

    return {place: fields(array.type) for place, array in _columns(parquet)}


def typed_values(parquet, place, field):
    """What a shredded field's own column holds."""
    variants = dict(_columns(parquet))[place].drop_null().to_pylist()
    objects = (variant["typed_value"] for variant in variants if variant["typed_value"])
    values = (members[field]["typed_value"] for members in objects)
    return [value for value in values if value is not None]


def decoded(value, to_bytes=bytes):
    """A row from another reader, its Variants decoded and its NULLs and meta columns left out."""
    if isinstance(value, list):
        return [decoded(element, to_bytes) for element in value]
    if not isinstance(value, dict):
        return value
    if value.keys() == {"metadata", "value"}:
        return decode_variant({name: to_bytes(part) for name, part in value.items()})
    return {
        name: decoded(member, to_bytes)
        for name, member in value.items()
        if member is not None and not name.startswith("_hoodie_")
    }


def arrow_rows(table):
    return decoded(table.to_pylist(maps_as_pydicts="strict"))
