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
_AS_ARRAY = "case when variant_type(_0) = 'ARRAY' then _0::variant[] end"
_SIZE = "case when variant_type(_0) = 'ARRAY' then len(_0::variant[]) else len(_1) end"
_AS_EXACT = "case when typeof(_0) in ('DOUBLE', 'FLOAT') then _1 else _0::variant end"
_EQUALITIES = (
    "COMPARE_EQUAL",
    "COMPARE_NOTEQUAL",
    "COMPARE_DISTINCT_FROM",
    "COMPARE_NOT_DISTINCT_FROM",
)


@dataclass
class Lowering:
    recognizer: Recognizer
    database: engine.Database
    #: Its last argument says that only the columns which are named are used.
    lower_query: Callable[[Node, Scope, bool], object]
    hides: bool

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
        elif node["class"] == "LAMBDA" and node["syntax_type"] == "LAMBDA_KEYWORD":
            before = list(self.scope.shadowed)
            names = (part.get("column_names", []) for part in tree.walk(node["lhs"]))
            self.scope.shadowed += [name.lower() for part in names for name in part]
            self.expression(node["expr"])
            self.scope.shadowed = before
        elif node.get("subquery_type") == "EXISTS":
            self.lower_query(node["subquery"]["node"], self.scope, True)
        elif "arguments" in node:
            for index, argument in enumerate(tree.arguments_of(node)):
                self._argument(node, index, argument)
            self.within({key: value for key, value in node.items() if key != "arguments"})
        else:
            self.within(node)

    def _argument(self, call: Node, index: int, argument: Node) -> None:
        path = self.recognizer.path(argument)
        wanted = path and expected_type(tree.function_name(call), index, len(call["arguments"]))
        if path and wanted == "array":
            tree.replace(argument, tree.build(_AS_ARRAY, self._term(Term(path))))
        elif path and wanted and (term := terms.cast(path, wanted, strict=True)):
            tree.replace(argument, self._term(term))
        else:
            self.expression(argument)

    def _special(self, node: Node) -> Node | None:
        """What involves a Variant, and would go wrong if left to DuckDB."""
        path_of, name = self.recognizer.path, tree.function_name(node)
        if name in ("parse_json", "try_parse_json") and len(node["arguments"]) == 1:
            text = self._lowered(tree.build("_0::varchar", *tree.arguments_of(node)))
            return self._call("VARIANT", f"{name}(v1)", tree.build("null::variant"), text)
        if name in ("len", "length") and len(node["arguments"]) == 1:
            if path := path_of(*tree.arguments_of(node)):
                text = self._term(Term(path, "VARCHAR", "{}::string".format))
                return tree.build(_SIZE, self._term(Term(path)), text)
        elif node["class"] == "CAST" and terms.type_name(node) == "json":
            if path := path_of(node["child"]):
                return node | {"child": self._term(Term(path, "VARCHAR", "to_json({})".format))}
        elif node["type"] == "COMPARE_BETWEEN":
            operands = [node["input"], node["lower"], node["upper"]]
            if any(map(path_of, operands)):
                return self._lowered(tree.build("_0 >= _1 and _0 <= _2", *operands))
        elif node["class"] == "COMPARISON" and (path_of(node["left"]) or path_of(node["right"])):
            return self._comparison(node)
        return None

    def _comparison(self, node: Node) -> Node:
        """Of a Variant with more than a literal."""
        is_variant = [self.recognizer.path(node[side]) is not None for side in ("left", "right")]
        sides = [self._lowered(node[side]) for side in ("left", "right")]
        if node["type"] in _EQUALITIES:
            # Left to DuckDB, which can then join by hashing.
            left, right = (
                side if known else tree.build(_AS_EXACT, side, self._call("VARIANT", "v0", side))
                for side, known in zip(sides, is_variant, strict=True)
            )
            return node | {"left": left, "right": right}
        sign = terms.COMPARISONS[node["type"]]
        if is_variant[0]:
            return self._call("BOOLEAN", f"v0 {sign} v1", *sides)
        return self._call("BOOLEAN", f"v1 {sign} v0", *reversed(sides))

    def _lowered(self, node: Node) -> Node:
        copy = tree.build("_0", node)
        self.expression(copy)
        return copy

    def _call(self, sql_type: str, expression: str, *operands: Node) -> Node:
        returned = "BLOB" if sql_type == "VARIANT" else sql_type
        self.database.add_evaluator(returned)
        names = ", ".join(f"_{index}" for index in range(len(operands) + 1))
        template = f"{engine.evaluator_name(returned)}({names})"
        if sql_type == "VARIANT":
            template = f"variant_bytes_to_variant({template})"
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
            return binding.relation.reference(binding.column.carry(name))

        name = source.hide((term.lenient or term.form)(operand))
        if term.type == "VARIANT":
            source.variants.add(name)
        if term.if_null is not None:
            return tree.build(f"coalesce(_0, {term.if_null})", reference(name))
        if term.lenient is None:
            return reference(name)
        # The scan sees rows that the query never casts, so it only says which casts would fail.
        fails = source.hide(terms.failure(term).form(operand))
        source.failures[fails] = term.form(operand)
        message = tree.constant("STRING", f"{FAILED_CAST}{fails}.")
        return tree.build(_GUARDED, reference(fails), message, reference(name))
