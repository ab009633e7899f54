"""DuckDB's syntax tree, in the JSON form that its parser gives and takes."""

import json
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any, TypeAlias

from varlake._sql import engine
from varlake._sql.path_syntax import MarkedQuery, error_at
from varlake.errors import UsageError

Node: TypeAlias = dict[str, Any]


def _serialized(text: str) -> str:
    return str(engine.ask("select json_serialize_sql(?)", text)[0][0])


def parse(query: MarkedQuery) -> Node:
    parsed = json.loads(_serialized(query.text))
    if parsed["error"]:
        cause = query.restore(parsed["error_message"])
        if cause.startswith("Only SELECT"):
            raise UsageError(
                "only queries can be run; EXPLAIN is .explain() or --explain, and a PIVOT needs "
                "its IN list. For anything else, "
                "give DuckDB the result of varlake.sql() or of a scan"
            )
        if parsed.get("position") is None:
            raise UsageError(cause)
        before = query.text.encode()[: int(parsed["position"])].decode(errors="ignore")
        raise error_at(query.original, len(query.restore(before)), cause)
    if len(parsed["statements"]) != 1:
        raise UsageError(f"give one query, not {len(parsed['statements'])}")
    node: Node = parsed["statements"][0]["node"]
    return node


def query_text(node: Node) -> str:
    statements = {"error": False, "statements": [{"node": node, "named_param_map": []}]}
    return str(engine.ask("select json_deserialize_sql(?)", json.dumps(statements))[0][0])


@lru_cache(maxsize=256)
def _select_of(expression: str) -> str:
    return json.dumps(json.loads(_serialized(f"select {expression}"))["statements"][0]["node"])


def expression_text(node: Node) -> str:
    select = json.loads(_select_of("1")) | {"select_list": [node]}
    return query_text(select).removeprefix("SELECT ")


def build(template: str, *operands: Node) -> Node:
    """An expression, in which the columns _0, _1... stand for the operands.

    It shares their parts, so that a subquery among them gets the hidden columns found later.
    """

    def filled(node: Node) -> Node:
        name = "".join(node.get("column_names", ""))
        return operands[int(name[1:])] | {"alias": ""} if name[:1] == "_" else node

    result: Node = json.loads(_select_of(template), object_hook=filled)["select_list"][0]
    return result


def copy(node: Node) -> Node:
    """With no part shared, even within it."""
    result: Node = json.loads(json.dumps(node))
    return result


def column(*names: str) -> Node:
    return build("a") | {"column_names": list(names)}


def constant(kind: str, text: str) -> Node:
    return build("1") | {"literal": {"kind": kind, "text": text}}


def string_of(node: Node) -> str | None:
    literal = node.get("literal", {})
    return literal.get("text", "") if literal.get("kind") == "STRING" else None


def natural_of(node: Node) -> int | None:
    literal = node.get("literal", {})
    is_natural = literal.get("kind") == "INTEGER" and re.fullmatch(r"\d{1,9}", literal["text"])
    return int(literal["text"]) if is_natural else None


def is_arrow(node: Node) -> bool:
    """JSON's -> is parsed as a lambda."""
    return bool(node.get("syntax_type") == "SINGLE_ARROW")


def arguments_of(function: Node) -> list[Node]:
    return [argument["expression"] for argument in function["arguments"]]


def function_name(node: Node) -> str:
    return str(node.get("function_name", "")).lower()


def replace(node: Node, other: Node) -> None:
    """In place, so that whatever holds the node holds the other. An alias stays."""
    replacement = other | {"alias": node["alias"]}
    node.clear()
    node.update(replacement)


def parts(value: Any) -> Iterator[Node]:
    """The objects directly in an object or a list."""
    for part in value.values() if isinstance(value, dict) else value:
        if isinstance(part, dict):
            yield part
        elif isinstance(part, list):
            yield from parts(part)


def operands_of(node: Node) -> Iterator[Node]:
    """The expressions directly beneath a node."""
    for part in parts(node):
        yield from [part] if "class" in part else operands_of(part)


def walk(node: Node) -> Iterator[Node]:
    pending: list[Any] = [node]
    while pending:
        current = pending.pop()
        if type(current) is dict:
            yield current
            current = current.values()
        pending += [part for part in current if part and type(part) in (dict, list)]


def names_in(nodes: Iterable[Node]) -> set[str]:
    """All by which they may mean a column, in lower case."""
    lists = (node.get("column_names", []) + node.get("using_columns", []) for node in nodes)
    return {name.lower() for names in lists for name in names}


def is_query(node: Node) -> bool:
    return "cte_map" in node
