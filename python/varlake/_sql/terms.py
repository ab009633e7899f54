"""The parts of a query that Varlake evaluates: a path, and the one operation applied to it.

A term is an expression of the scan's language. Whether a scan evaluates it or a function called by
DuckDB does, the same code gives its value.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

from varlake._sql import tree
from varlake._sql.path_syntax import Steps
from varlake._sql.tree import Node

#: From the text of an operand to that of the whole.
Form: TypeAlias = Callable[[str], str]

COMPARISONS = {
    "COMPARE_EQUAL": "=",
    "COMPARE_NOTEQUAL": "!=",
    "COMPARE_LESSTHAN": "<",
    "COMPARE_LESSTHANOREQUALTO": "<=",
    "COMPARE_GREATERTHAN": ">",
    "COMPARE_GREATERTHANOREQUALTO": ">=",
}
MIRRORED = {"=": "=", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}

#: DuckDB's type, the scan's, and other names for them.
_TYPES = [
    ("VARCHAR", "string", "text"),
    ("BIGINT", "bigint", "int8 long int64"),
    ("INTEGER", "int", "int4 int32 signed"),
    ("SMALLINT", "smallint", "int2 short int16"),
    ("TINYINT", "tinyint", "int1 byte"),
    ("DOUBLE", "double", "float8"),
    ("FLOAT", "float", "real float4"),
    ("BOOLEAN", "boolean", "bool"),
    ("BLOB", "binary", "bytea varbinary"),
    ("DATE", "date", ""),
    ("TIME", "time", ""),
    ("TIMESTAMP WITH TIME ZONE", "timestamp", "timestamptz timestamp_ltz"),
    ("TIMESTAMP", "timestamp_ntz", "datetime timestamp"),
]
_TYPE_BY_NAME = {
    name: (ours, scans)
    for ours, scans, others in _TYPES
    for name in (ours.lower(), scans, *others.split())
}


@dataclass(frozen=True)
class Path:
    root: Node
    steps: Steps = ()

    def text(self, root: str) -> str:
        spelled = "".join(map(_step_text, self.steps))
        return f"{root}:{spelled.removeprefix('.')}" if spelled else root


@dataclass(frozen=True)
class Term:
    path: Path
    #: As DuckDB names it.
    type: str = "VARIANT"
    form: Form = str
    #: For a term that can fail: the form that gives NULL instead.
    lenient: Form | None = None
    #: And the condition that holds where it does.
    fails: Form | None = None
    #: The value for a NULL root, such as an outer join makes, if that is not NULL.
    if_null: bool | None = None


def quoted(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"


def identifier(name: str) -> str:
    is_plain = re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) and name.lower() not in _KEYWORDS
    return name if is_plain else "`" + name.replace("`", "``") + "`"


_KEYWORDS = {"and", "or", "not", "in", "between", "like", "is", "null", "as", "true", "false"}


def _step_text(step: str | int) -> str:
    if isinstance(step, int):
        return f"[{step}]"
    return f".{step}" if identifier(step) == step else f"[{quoted(step)}]"


def type_name(cast: Node) -> str:
    kind = cast["type_expr"]
    name = str(kind["type_name"]).lower()
    sizes = [child.get("literal", {}).get("text", "") for child in kind["children"]]
    return f"{name}({','.join(sizes)})" if sizes and name != "varchar" else name


def cast(path: Path, type_name: str, strict: bool) -> Term | None:
    """By Spark's rules. None for a type that only DuckDB has."""
    decimal = re.fullmatch(r"(?:decimal|numeric|dec)(?:\((\d+)(?:, *(\d+))?\))?", type_name)
    if decimal:
        scans = f"decimal({decimal[1]},{decimal[2] or 0})" if decimal[1] else "decimal(18,3)"
        ours = scans.upper()
    elif type_name in _TYPE_BY_NAME:
        ours, scans = _TYPE_BY_NAME[type_name]
    else:
        return None
    # DuckDB moves a time with an offset to UTC, where Spark's timestamp_ntz drops the offset.
    types = ["timestamp", scans] if ours == "TIMESTAMP" and type_name != scans else [scans]

    def form(operand: str) -> str:
        return "::".join([operand, *types])

    def lenient(operand: str) -> str:
        return "::".join([f"try_cast({operand} as {types[0]})", *types[1:]])

    def fails(operand: str) -> str:
        return f"cast_fails({operand}, '{types[0]}')"

    if ours == "VARCHAR":
        return Term(path, ours, form)
    return Term(path, ours, form, lenient, fails) if strict else Term(path, ours, lenient)


def elements(path: Path) -> Term:
    """NULL for what is no array."""
    return Term(path, "VARIANT[]", "try_cast({} as array<variant>)".format)


def literal(node: Node) -> str | None:
    """A constant as the scan spells it, if it means the same there."""
    if node["class"] == "CAST":
        text, kind = tree.string_of(node["child"]) or "", type_name(node)
        if kind == "date" and re.fullmatch(DATE, text):
            return f"date '{text}'"
        is_time = kind in ("timestamp", "timestamptz") and re.fullmatch(TIMESTAMP, text)
        return f"timestamp '{text}'" if is_time else None
    kind, text = (node.get("literal", {}).get(part, "") for part in ("kind", "text"))
    if kind == "STRING":
        return quoted(text)
    is_number = re.fullmatch(r"-?\d{1,19}(\.\d{1,18})?([eE][-+]?\d{1,2})?", text)
    return text if kind == "BOOLEAN" or (kind in ("INTEGER", "NUMERIC") and is_number) else None


DATE = r"\d{4}-\d\d-\d\d"
TIMESTAMP = DATE + r"([ T]([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d{1,6})?)?"


@dataclass(frozen=True)
class Test:
    """A condition on one operand and literals."""

    operand: Node
    #: What follows the operand.
    text: str
    literals: list[str]
    if_null: bool | None = None


def test_of(node: Node) -> Test | None:
    kind = node["type"]
    if kind in ("OPERATOR_IS_NULL", "OPERATOR_IS_NOT_NULL"):
        is_null = kind == "OPERATOR_IS_NULL"
        return Test(node["children"][0], "is null" if is_null else "is not null", [], is_null)
    if kind in COMPARISONS:
        sign, operand, others = COMPARISONS[kind], node["left"], [node["right"]]
        if literal(operand) is not None:
            sign, operand, others = MIRRORED[sign], node["right"], [operand]
        template = f"{sign} {{}}"
    elif kind == "COMPARE_BETWEEN":
        template, operand, others = (
            "between {} and {}",
            node["input"],
            [node["lower"], node["upper"]],
        )
    elif kind in ("COMPARE_IN", "COMPARE_NOT_IN"):
        operand, *others = node["children"]
        template = f"{'not ' * (kind != 'COMPARE_IN')}in ({', '.join(['{}'] * len(others))})"
    elif tree.function_name(node) in ("~~", "!~~"):
        operand, *others = tree.arguments_of(node)
        # In DuckDB's patterns a backslash is an ordinary character.
        pattern = tree.string_of(others[0])
        if pattern is None:
            return None
        others = [tree.constant("STRING", pattern.replace("\\", "\\\\"))]
        template = "like {}" if tree.function_name(node) == "~~" else "not like {}"
    else:
        return None
    literals = [text for other in others if (text := literal(other)) is not None]
    return (
        Test(operand, template.format(*literals), literals)
        if len(literals) == len(others)
        else None
    )
