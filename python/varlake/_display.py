"""The first rows of a result, as text and as HTML."""

import html
import json
import unicodedata
from typing import Any

import pyarrow as pa

from varlake._arrow import is_variant, tuples_of

SHOWN_ROWS = 10
_WIDEST = 60


def type_name(field: pa.Field) -> str:
    kind = field.type
    if is_variant(field):
        return "variant"
    if pa.types.is_struct(kind):
        return f"struct<{', '.join(f'{member.name}: {type_name(member)}' for member in kind)}>"
    if pa.types.is_map(kind):
        return f"map<{kind.key_type}, {type_name(kind.item_field)}>"
    return f"list<{type_name(kind.value_field)}>" if pa.types.is_list(kind) else str(kind)


def _cell(value: Any) -> str:
    if value is None:
        return "NULL"
    nested = isinstance(value, dict | list)
    text = json.dumps(value, ensure_ascii=False, default=str) if nested else str(value)
    text = "".join(c if c.isprintable() else repr(c)[1:-1] for c in text[: _WIDEST + 1])
    return text if len(text) <= _WIDEST else text[: _WIDEST - 1] + "…"


def _width(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text)


def _lines(rows: pa.Table, most: int) -> tuple[list[list[str]], str]:
    """Names, types and values, and a note that says whether there are more than `most` rows."""
    lines = [rows.schema.names, map(type_name, rows.schema), *tuples_of(rows.slice(0, most))]
    count = f"{min(rows.num_rows, most):,} row{'s' * (min(rows.num_rows, most) != 1)}"
    note = f"first {count}" if rows.num_rows > most else count
    return [list(map(_cell, line)) for line in lines], note


def as_text(rows: pa.Table, most: int = SHOWN_ROWS) -> str:
    lines, note = _lines(rows, most)
    widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]
    lines.insert(2, ["-" * width for width in widths])

    def padded(line: list[str]) -> str:
        pairs = zip(line, widths, strict=True)
        return "  ".join(text + " " * (width - _width(text)) for text, width in pairs).rstrip()

    return "\n".join([*map(padded, lines), f"({note})"])


def as_html(rows: pa.Table, title: str = "") -> str:
    lines, note = _lines(rows, SHOWN_ROWS)
    names, types, *body = ([html.escape(text) for text in line] for line in lines)
    head = "".join(f"<th>{n}<br><small>{t}</small></th>" for n, t in zip(names, types, strict=True))
    cells = ("".join(f'<td style="text-align:left">{text}</td>' for text in line) for line in body)
    return (
        f"<table><caption>{html.escape(title)}</caption><thead><tr>{head}</tr></thead><tbody>"
        f"{''.join(f'<tr>{line}</tr>' for line in cells)}</tbody></table><small>{note}</small>"
    )
