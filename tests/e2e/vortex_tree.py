"""The encodings in a Vortex file, as the Rust reference prints them."""

import io
import re
from dataclasses import dataclass, field

import vortex

LINE = re.compile(
    r"( *)([^:]+): ([\w.]+?)(?:\.v2)?\((.*), len=(\d+)\) nbytes=.*?(?:nulls=(\d+).*)?"
)


@dataclass
class Node:
    encoding: str
    dtype: str
    length: int
    nulls: int
    children: dict = field(default_factory=dict)

    def walk(self):
        yield self
        for child in self.children.values():
            yield from child.walk()


def read(content):
    """Of a file that is small enough to be one chunk."""
    text = vortex.open_readable(io.BytesIO(content)).scan().read_all().display_tree()
    path = []
    for match in filter(None, map(LINE.fullmatch, text.splitlines())):
        indent, name, encoding, dtype, length, nulls = match.groups()
        path[len(indent) // 2 :] = [Node(encoding, dtype, int(length), int(nulls or 0))]
        if indent:
            path[-2].children[name] = path[-1]
    return path[0]


def _variants(node, place):
    if node.encoding == "vortex.parquet.variant":
        yield place, node
    elif node.encoding == "vortex.map":
        yield from _variants(
            node.children["entries"].children["elements"].children["value"], f"{place}[]"
        )
    elif node.encoding == "vortex.list":
        yield from _variants(node.children["elements"], f"{place}[]")
    else:
        for name, child in node.children.items():
            yield from _variants(child, f"{place}.{name}".lstrip("."))


def typed_columns(content):
    """By the place of a Variant, the typed column of each top-level field that has one."""

    def fields(variant):
        groups = (
            variant.children["typed_value"].children if "typed_value" in variant.children else {}
        )
        return {
            name: [*group.children.values()][-1]
            for name, group in groups.items()
            if group.children and name != "validity"
        }

    return {place: fields(variant) for place, variant in _variants(read(content), "")}
