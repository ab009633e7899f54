"""Recognises paths and terms in the tree, and what a function expects of a path without a cast."""

import re

from varlake._sql import engine, terms, tree
from varlake._sql.path_syntax import MarkedQuery, Steps, steps_of_dollar_path
from varlake._sql.scopes import Scope
from varlake._sql.terms import Path, Term
from varlake._sql.tree import Node
from varlake.errors import UsageError

#: Their result is one of the values of their first argument.
_PICKERS = {
    *("min", "max", "any_value", "first", "last", "arg_min", "arg_max", "min_by", "max_by", "mode"),
    *("lag", "lead", "first_value", "last_value", "nth_value", "nullif"),
}
#: With a number as a last argument they give a list instead.
_PLAIN_ARITY = {"min": 1, "max": 1, "arg_min": 2, "arg_max": 2, "min_by": 2, "max_by": 2}
_FUNCTIONS = {"to_json": "VARCHAR", "schema_of_variant": "VARCHAR", "is_variant_null": "BOOLEAN"}
#: They take any type, but a Variant is not what their users mean.
_EXPECTED = {
    **dict.fromkeys(["||", "concat", "concat_ws", "string_agg", "listagg"], "string"),
    **dict.fromkeys(["median", "quantile_cont", "mad", "fdiv", "fmod", "roundbankers"], "double"),
    **dict.fromkeys(["geomean", "geometric_mean", "wavg", "weighted_avg"], "double"),
    **dict.fromkeys(["//", "epoch_ms"], "bigint"),
    **dict.fromkeys(["unnest", "generate_subscripts"], "array"),
    **dict.fromkeys(["len", "length"], "size"),
}
#: The aggregates of numbers, which also take a list as list_NAME(l) and list_aggregate(l, 'NAME').
_OF_NUMBERS = {
    *("sum", "fsum", "kahan_sum", "avg", "mean", "favg", "product", "median", "mad", "sem"),
    *("stddev", "stddev_pop", "stddev_samp", "variance", "var_pop", "var_samp"),
    *("skewness", "kurtosis", "kurtosis_pop"),
}
_GENERIC = r'ANY|VARIANT|"NULL"|[A-Z]'
_OF_TIME = re.compile(
    r"interval|date|timestamp.*|now|to_\w*(year|month|week|day|hour|minute|second)s"
)


def _steps_of_subscript(key: Node) -> Steps | None:
    """DuckDB counts from 1 here."""
    index = tree.natural_of(key)
    name = tree.string_of(key)
    return (index - 1,) if index else None if name is None else (name,)


def _steps_of_json_key(key: Node) -> Steps | None:
    """Of what follows -> or ->>, unless it is a path with wildcards, quotes or slashes."""
    index, name = tree.natural_of(key), tree.string_of(key)
    if name is None:
        return None if index is None else (index,)
    if re.fullmatch(r"\$(\.\w+|\[\d+\])*", name):
        return steps_of_dollar_path(name)
    return None if name.startswith(("$", "/")) else (name,)


class Recognizer:
    def __init__(self, query: MarkedQuery, scope: Scope) -> None:
        self.query, self.scope = query, scope

    def path(self, node: Node) -> Path | None:
        """Any expression that is known to be a Variant is a path, if one of no steps."""
        if node["type"] == "ARRAY_EXTRACT":
            root, subscript = node["children"]
            steps = self.query.steps(tree.string_of(subscript))
            if steps is not None:
                return self._extend(root, steps)
            return self._into(root, _steps_of_subscript(subscript))
        if tree.is_arrow(node):
            return self._into(node["lhs"], _steps_of_json_key(node["expr"]))
        if call := self._variant_get(node):
            return call[0] if call[1] == "variant" else None
        if node["class"] == "CAST" and terms.type_name(node) == "variant":
            return self.path(node["child"]) or Path(node)
        return Path(node) if self._is_variant(node) else self._dotted(node)

    def _dotted(self, node: Node) -> Path | None:
        """DuckDB's own spelling, as in data.a.b."""
        names = node.get("column_names", [])
        binding = self.scope.bind(node) if names[1:] else None
        for cut in range(len(names) - len(binding.members), len(names)) if binding else ():
            root = node | {"column_names": names[:cut], "alias": ""}
            if self._is_variant(root):
                return Path(root, tuple(names[cut:]))
        return None

    def selects_variant(self, query: Node) -> bool:
        """Whether a subquery's one column is a Variant by its form, whatever it selects from."""
        if query["type"] != "SELECT_NODE":
            return any(self.selects_variant(it) for it in tree.parts(query) if tree.is_query(it))
        first, *rest = query["select_list"]
        return not rest and Recognizer(self.query, Scope("")).path(first) is not None

    def _into(self, root: Node, steps: Steps | None) -> Path | None:
        """For the spellings that DuckDB also uses on other types."""
        inner = None if steps is None else self.path(root)
        return inner and Path(inner.root, inner.steps + (steps or ()))

    def _extend(self, root: Node, steps: Steps) -> Path:
        inner = self.path(root) or Path(root)
        return Path(inner.root, inner.steps + steps)

    def _variant_get(self, node: Node) -> tuple[Path, str] | None:
        if tree.function_name(node) not in ("variant_get", "try_variant_get"):
            return None
        arguments = tree.arguments_of(node)
        texts = [text for it in arguments[1:] if (text := tree.string_of(it)) is not None]
        if len(arguments) not in (2, 3) or len(texts) != len(arguments) - 1:
            raise UsageError("variant_get takes a Variant, a path in quotes and a type in quotes")
        type_name = texts[1].lower().strip() if texts[1:] else "variant"
        return self._extend(arguments[0], steps_of_dollar_path(texts[0])), type_name

    def _is_variant(self, node: Node) -> bool:
        name = tree.function_name(node)
        if node["class"] == "COLUMN_REF":
            if binding := self.scope.bind(node):
                return binding.is_variant()
            first, *rest = (part.lower() for part in node["column_names"])
            return not rest and (self.scope.aliases | self.scope.shadowed).get(first, False)
        if node.get("subquery_type") == "SCALAR":
            return self.selects_variant(node["subquery"]["node"])
        if name in ("greatest", "least"):
            return any(map(self.path, tree.arguments_of(node)))
        if name in ("if", "ifnull"):
            return any(map(self.path, tree.arguments_of(node)[-2:]))
        if node["type"] == "OPERATOR_COALESCE":
            return any(map(self.path, node["children"]))
        if node["class"] == "CASE":
            results = [check["then_expr"] for check in node["case_checks"]]
            return any(map(self.path, [*results, node["else_expr"]]))
        if name in _PICKERS or name == "unnest":
            arguments = tree.arguments_of(node)
            is_plain = 0 < len(arguments) <= _PLAIN_ARITY.get(name, len(arguments))
            return is_plain and self.path(arguments[0]) is not None
        return name in ("parse_json", "try_parse_json")

    def may_hold_variant(self, node: Node) -> bool:
        """Or be one. Only DuckDB knows every type, so this errs towards true."""
        kind = node["class"]
        if self.path(node) or kind in ("STAR", "POSITIONAL_REFERENCE"):
            return True
        if kind == "COLUMN_REF":
            binding = self.scope.bind(node)
            return not binding or binding.may_hold_variant()
        if kind == "SUBQUERY":
            return bool(node["subquery_type"] == "SCALAR")
        if kind == "CAST":
            parts = tree.walk(node["type_expr"])
            return any(part.get("type_name", "").lower() == "variant" for part in parts)
        if kind in ("COMPARISON", "CONJUNCTION", "BETWEEN") or self.term(node):
            return False
        if "arguments" not in node:
            return any(map(self.may_hold_variant, tree.operands_of(node)))
        is_given_one = tree.function_name(node) != "count" and any(
            expected_type(node, index) in (None, "array")
            if self.path(argument)
            else self.may_hold_variant(argument)
            for index, argument in enumerate(tree.arguments_of(node))
        )
        return is_given_one and _may_return(
            node, _GENERIC + r"|.*[])]|LIST|ARRAY|MAP|STRUCT|TUPLE|UNION"
        )

    def may_be_variant(self, node: Node) -> bool:
        """Of an operand, which DuckDB would round if it were one."""
        if node["class"] == "LAMBDA" or node["type"] == "OPERATOR_UNPACK":
            return False
        if not self.may_hold_variant(node) or tree.function_name(node) in ("||", "concat"):
            return False
        return "arguments" not in node or _may_return(node, _GENERIC)

    def term(self, node: Node) -> Term | None:
        if path := self.path(node):
            return Term(path) if path.root is not node else None
        name = tree.function_name(node)
        if call := self._variant_get(node):
            type_name = {"timestamp": "timestamptz", "decimal": "decimal(10)"}.get(call[1], call[1])
            if term := terms.cast(call[0], type_name, strict=name == "variant_get"):
                return term
            raise UsageError(f"{name} takes no type {call[1]!r} in SQL; cast, as in data:a::int[]")
        if node["class"] == "CAST" and (path := self.path(node["child"])):
            return terms.cast(path, terms.type_name(node), strict=not node["try_cast"])
        if name == "->>":
            root, key = tree.arguments_of(node)
            path = self._into(root, _steps_of_json_key(key))
            return terms.cast(path, "varchar", strict=True) if path else None
        if name in _FUNCTIONS and len(node["arguments"]) == 1:
            (argument,) = tree.arguments_of(node)
            if path := self.path(argument) or (None if name == "to_json" else Path(argument)):
                if_null = False if name == "is_variant_null" else None
                return Term(path, _FUNCTIONS[name], lambda v: f"{name}({v})", if_null=if_null)
        if (test := terms.test_of(node)) and (path := self.path(test.operand)):
            return Term(path, "BOOLEAN", lambda v: f"{v} {test.text}", if_null=test.if_null)
        return None

    def condition(self, node: Node) -> Term | None:
        """The same, where a truth value is wanted."""
        path = self.path(node)
        return Term(path, "BOOLEAN", lambda v: f"({v} and true)") if path else self.term(node)


def _may_return(call: Node, pattern: str) -> bool:
    """Also of what DuckDB does not list, such as unnest."""
    overloads = engine.overloads_of(tree.function_name(call))
    return not overloads or any(re.fullmatch(pattern, it.returned) for it in overloads)


def _is_of_time(node: Node) -> bool:
    name = terms.type_name(node) if node["class"] == "CAST" else tree.function_name(node)
    return _OF_TIME.fullmatch(name) is not None


def expected_type(call: Node, index: int) -> str | None:
    """What a Variant becomes as a function's argument, or None if it may stay one.

    Left alone, DuckDB would pick the first overload, and round fractions to fit it.
    """
    function, arguments = tree.function_name(call), tree.arguments_of(call)
    if function in ("+", "-") and any(map(_is_of_time, arguments)):
        return "timestamp"
    if function == "date_add" and index == 0:
        return "timestamp"
    is_by_name = function in ("list_aggregate", "list_aggr", "array_aggregate", "array_aggr")
    named = f"list_{tree.string_of(arguments[1])}" if is_by_name and arguments[1:] else function
    if named.startswith("list_") and named.lower().removeprefix("list_") in _OF_NUMBERS:
        return None if index else "numbers"
    if function in _EXPECTED:
        return _EXPECTED[function]
    if function in _PICKERS or function in ("count", "list", "array_agg", "list_value"):
        return None
    overloads = engine.overloads_of(function)
    types = {types[index] for types, _ in overloads if len(types) == len(arguments)}
    if types & {"ANY", "T", "VARIANT"}:
        return None
    takes_list = any(kind.endswith("[]") for kind in types)
    if takes_list and function.startswith(("list_", "array_")):
        return "array"
    for wanted in "DOUBLE", "TIMESTAMP", "VARCHAR", "BIGINT":
        if wanted in types:
            return wanted.lower()
    return "array" if takes_list else None
