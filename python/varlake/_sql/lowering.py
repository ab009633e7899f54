"""Rewrites the terms of an expression: to a hidden column of a scan, or else to a call."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from varlake._sql import engine, terms, tree
from varlake._sql.recognizer import Recognizer, expected_type
from varlake._sql.scopes import Binding, Scope, Source
from varlake._sql.terms import Path, Term
from varlake._sql.tree import Node

FAILED_CAST = "[INVALID_VARIANT_CAST] in "

# A cast raises the error, since error() is volatile, which a window's partition must not be.
_GUARDED = "case when _0 then (case when concat(_1, _0)::boolean then _2 end) else _2 end"
_FROM_BYTES = {
    "VARIANT": "variant_bytes_to_variant({})",
    "VARIANT[]": "list_transform({}, lambda bytes: variant_bytes_to_variant(bytes))",
}
_AS_EXACT = "case when typeof(_0) in ('DOUBLE', 'FLOAT') then _1 else _0::variant end"
#: DuckDB's greatest and least would compare how Variants are stored.
_OF_VARIANTS = {"greatest": "list_max([{}])", "least": "list_min([{}])", "nullif": "nullif({})"}
_EQUALITIES = (
    "COMPARE_EQUAL",
    "COMPARE_NOTEQUAL",
    "COMPARE_DISTINCT_FROM",
    "COMPARE_NOT_DISTINCT_FROM",
)


def _is_lambda(node: Node) -> bool:
    return bool(node.get("syntax_type") == "LAMBDA_KEYWORD")


def _as_equalities(node: Node) -> Node:
    """Of IN with a list."""
    value, *members = node["children"]
    tests = [tree.build("_0 = _1", value, member) for member in members]
    either = tree.build("a or b") | {"children": tests} if tests[1:] else tests[0]
    return either if node["type"] == "COMPARE_IN" else tree.build("not _0", either)


@dataclass
class Lowering:
    recognizer: Recognizer
    database: engine.Database
    #: Its last argument says that only the columns which are named are used.
    lower_query: Callable[[Node, Scope, bool], object]
    hides: bool
    #: Whether an operand that may be a Variant is wrapped, to be converted if it is one.
    wraps: bool = True

    @property
    def scope(self) -> Scope:
        return self.recognizer.scope

    def condition(self, node: Node) -> None:
        if term := self.recognizer.condition(node):
            tree.replace(node, self._term(term))
        else:
            self.expression(node)

    def expression(self, node: Node) -> None:
        if term := self.recognizer.term(node):
            tree.replace(node, self._term(term))
        elif (lowered := self._special(node)) is not None:
            tree.replace(node, lowered)
        else:
            self._children(node)

    def within(self, node: Node) -> None:
        """Lowers all that is beneath something that is no expression, such as a modifier."""
        for key, value in node.items():
            for part in tree.parts([value]) if key != "type_expr" else ():
                if tree.is_query(part):
                    self.lower_query(part, self.scope, False)
                elif "class" not in part:
                    self.within(part)
                elif key in ("when_expr", "filter", "filter_expr"):
                    self.condition(part)
                else:
                    self.expression(part)

    def _children(self, node: Node) -> None:
        if node["class"] == "CONJUNCTION" or node["type"] == "OPERATOR_NOT":
            for child in node["children"]:
                self.condition(child)
        elif _is_lambda(node):
            self._lambda(node, over_variants=False)
        elif node.get("subquery_type") == "EXISTS":
            self.lower_query(node["subquery"]["node"], self.scope, True)
        elif "arguments" in node:
            self._arguments(node)
            self.within({key: value for key, value in node.items() if key != "arguments"})
        else:
            self.within(node)

    def _lambda(self, node: Node, over_variants: bool) -> None:
        before = self.scope.shadowed
        parts = (part for part in tree.walk(node["lhs"]) if "column_names" in part)
        names = [part["column_names"][0].lower() for part in parts]
        # The walk goes from right to left, and only the leftmost is the element.
        self.scope.shadowed = before | dict.fromkeys(names, False) | {names[-1]: over_variants}
        self.expression(node["expr"])
        self.scope.shadowed = before

    def _arguments(self, call: Node) -> None:
        arguments = tree.arguments_of(call)
        maps = arguments[1:] and "reduce" not in tree.function_name(call)
        over_variants = bool(maps and self.recognizer.path(arguments[0]))
        for index, argument in enumerate(arguments):
            if _is_lambda(argument):
                self._lambda(argument, over_variants)
            else:
                self._argument(call, index, argument)

    def _argument(self, call: Node, index: int, argument: Node) -> None:
        path = self.recognizer.path(argument)
        is_suspect = path or (self.wraps and self.recognizer.may_hold_variant(argument))
        wanted = (is_suspect and expected_type(call, index)) or ""
        operand, is_list = path or Path(argument), wanted in ("array", "numbers")
        term = terms.elements(operand) if is_list else terms.cast(operand, wanted, strict=True)
        if term and path:
            value = self._term(term)
        else:
            is_wrapped = term and self.recognizer.may_be_variant(argument)
            self.expression(argument)
            value = self._if_variant(term, argument) if term and is_wrapped else dict(argument)
        if wanted == "numbers":
            element = tree.column("element")
            number = self._if_variant(Term(Path(element), "DOUBLE", "{}::double".format), element)
            value = tree.build("list_transform(_0, lambda element: _1)", value, number)
        tree.replace(argument, value)

    def _if_variant(self, term: Term, value: Node) -> Node:
        """The term of `value` if DuckDB finds that to be a Variant, and else the value itself."""
        macro = self.database.add_if_variant(term.type, self._template(term.type, "expression, v0"))
        return tree.build(f"{macro}(_0, _1)", tree.constant("STRING", term.form("v0")), value)

    def _special(self, node: Node) -> Node | None:
        """What involves a Variant, and would go wrong if left to DuckDB."""
        path_of, name = self.recognizer.path, tree.function_name(node)
        if name in ("parse_json", "try_parse_json") and len(node["arguments"]) == 1:
            text = self._lowered(tree.build("_0::varchar", *tree.arguments_of(node)))
            return self._call("VARIANT", f"{name}(v1)", tree.build("null::variant"), text)
        if name in ("len", "length") and len(node["arguments"]) == 1:
            if path := path_of(*tree.arguments_of(node)):
                text = self._term(Term(path, "VARCHAR", "{}::string".format))
                return tree.build(
                    "coalesce(len(_0), len(_1))", self._term(terms.elements(path)), text
                )
        elif name in _OF_VARIANTS and any(map(path_of, tree.arguments_of(node))):
            values = [self._as_variant(argument) for argument in tree.arguments_of(node)]
            names = ", ".join(f"_{index}" for index in range(len(values)))
            return tree.build(_OF_VARIANTS[name].format(names), *values)
        elif node["class"] == "CAST" and terms.type_name(node).startswith(("json", "map(")):
            # DuckDB makes a map of a JSON object, but not of a Variant's.
            if path := path_of(node["child"]):
                text = self._term(Term(path, "VARCHAR", "to_json({})".format))
                return node | {"child": tree.build("_0::json", text)}
        elif node["class"] == "CAST":
            child = node["child"]
            term = terms.cast(Path(child), terms.type_name(node), strict=not node["try_cast"])
            if term and self.wraps and self.recognizer.may_be_variant(child):
                return node | {"child": self._if_variant(term, self._lowered(child))}
        elif tree.is_arrow(node) and path_of(node["lhs"]):
            return self._lowered(node | {"lhs": tree.build("_0::json", node["lhs"])})
        elif node["type"] in ("COMPARE_IN", "COMPARE_NOT_IN"):
            if any(map(path_of, node["children"])):
                return self._lowered(_as_equalities(node))
        elif node.get("subquery_type") == "ANY" and node["comparison_type"] in _EQUALITIES:
            return self._membership(node)
        elif node["type"] == "COMPARE_BETWEEN":
            operands = [node["input"], node["lower"], node["upper"]]
            if any(map(path_of, operands)):
                return self._lowered(tree.build("_0 >= _1 and _0 <= _2", *operands))
        elif node["class"] == "COMPARISON" and (path_of(node["left"]) or path_of(node["right"])):
            return self._comparison(node)
        return None

    def _comparison(self, node: Node) -> Node:
        """Of a Variant with more than a literal."""
        left, right = node["left"], node["right"]
        if node["type"] in _EQUALITIES:
            # Left to DuckDB, which can then join by hashing.
            return node | {"left": self._as_variant(left), "right": self._as_variant(right)}
        sign, sides = terms.COMPARISONS[node["type"]], [self._lowered(left), self._lowered(right)]
        if self.recognizer.path(left):
            return self._call("BOOLEAN", f"v0 {sign} v1", *sides)
        return self._call("BOOLEAN", f"v1 {sign} v0", *reversed(sides))

    def _membership(self, node: Node) -> Node | None:
        """Of IN with a query, if either side is a Variant."""
        query = node["subquery"]["node"]
        has_variants = self.recognizer.selects_variant(query)
        if not has_variants and not self.recognizer.path(node["child"]):
            return None
        child = self._as_variant(node["child"])
        self.lower_query(query, self.scope, False)
        if not has_variants:
            outer = tree.build("(select 1 from (select 1) varlake_members(member))")
            query, inner = outer["subquery"]["node"], query
            query["from_table"]["subquery"]["node"] = inner
            query["select_list"] = [self._exact(tree.column("member"))]
        return node | {"child": child, "subquery": node["subquery"] | {"node": query}}

    def _as_variant(self, node: Node) -> Node:
        lowered = self._lowered(node)
        return lowered if self.recognizer.path(node) else self._exact(lowered)

    def _exact(self, value: Node) -> Node:
        """A plain value as a Variant that DuckDB finds equal to those from scans."""
        return tree.build(_AS_EXACT, value, self._call("VARIANT", "v0", value))

    def _lowered(self, node: Node) -> Node:
        copy = tree.copy(node) | {"alias": ""}
        self.expression(copy)
        return copy

    def _template(self, sql_type: str, arguments: str) -> str:
        returned = sql_type.replace("VARIANT", "BLOB")
        self.database.add_evaluator(returned)
        call = f"{engine.evaluator_name(returned)}({arguments})"
        return _FROM_BYTES.get(sql_type, "{}").format(call)

    def _call(self, sql_type: str, expression: str, *operands: Node) -> Node:
        names = ", ".join(f"_{index}" for index in range(len(operands) + 1))
        template = self._template(sql_type, names)
        return tree.build(template, tree.constant("STRING", expression), *operands)

    def identity(self, path: Path) -> tuple[Any, ...]:
        """Equal for two spellings of one path."""
        if binding := self.scope.bind(path.root):
            return ((binding.relation, binding.column, *binding.members), *path.steps)
        return (tree.expression_text(path.root | {"alias": ""}), *path.steps)

    def _term(self, term: Term) -> Node:
        path, is_path = term.path, term.type == "VARIANT"
        whole = self.identity(path) if self.scope.keys else ()
        keys = [len(key) - 1 for key in self.scope.keys if whole[: len(key)] == key]
        if keys and not (is_path and min(keys) == len(path.steps)):
            key = self._term(Term(replace(path, steps=path.steps[: min(keys)])))
            rest = Path(key, path.steps[min(keys) :])
            return self._call(term.type, term.form(rest.text("v0")), key)
        if is_path and not path.steps:
            return self._lowered(path.root)
        binding = self.scope.bind(path.root) if self.hides else None
        # An outer query that is grouped has no hidden column left.
        if binding and (binding.scope is self.scope or not binding.scope.keys):
            source, stored = binding.column.source, binding.stored()
            if source and stored and binding.is_variant():
                return self._pushed(term, binding, source, path.text(stored[0]))
        return self._call(term.type, term.form(path.text("v0")), self._lowered(path.root))

    def _pushed(self, term: Term, binding: Binding, source: Source, operand: str) -> Node:
        def reference(name: str) -> Node:
            carried = binding.column.carry(name)
            source.spellings[carried] = operand
            return binding.relation.reference(carried)

        name = source.hide((term.lenient or term.form)(operand))
        if term.type in _FROM_BYTES:
            source.variants.add(name)
        if term.if_null is not None:
            return tree.build(f"coalesce(_0, {term.if_null})", reference(name))
        if term.fails is None:
            return reference(name)
        # The scan sees rows that the query never casts, so it only says which casts would fail.
        fails = source.hide(term.fails(operand))
        source.failures[fails] = term.form(operand)
        message = tree.constant("STRING", f"{FAILED_CAST}{fails}.")
        return tree.build(_GUARDED, reference(fails), message, reference(name))
