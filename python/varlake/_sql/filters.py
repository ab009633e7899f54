"""Moves the conditions of a WHERE into the scans, where they mean exactly the same there."""

import re
from dataclasses import dataclass, field

import pyarrow as pa

from varlake._sql import terms, tree
from varlake._sql.recognizer import Recognizer
from varlake._sql.scopes import Source
from varlake._sql.terms import Term
from varlake._sql.tree import Node

_EXACT_NUMBER = r"-?\d+(\.\d+)?"
#: The literals with which DuckDB and the scan compare each kind of value alike.
_LITERALS = {
    "text": r"'.*'",
    "boolean": r"true|false",
    "exact": _EXACT_NUMBER,
    "double": r"-?\d{1,15}|(?=.{3,16}$)-?\d+\.\d+|[-\d.]+[eE].*",
    "date": rf"(date )?'{terms.DATE}'",
    "timestamp": rf"(date |timestamp )?'{terms.TIMESTAMP}'",
}
_KINDS_OF_TERMS = {
    **dict.fromkeys(["TINYINT", "SMALLINT", "INTEGER", "BIGINT", "DECIMAL"], "exact"),
    **dict.fromkeys(["TIMESTAMP", "TIMESTAMP WITH TIME ZONE"], "timestamp"),
    **{"VARCHAR": "text", "BOOLEAN": "boolean", "DOUBLE": "double", "DATE": "date"},
}


def _kind_of(column: pa.DataType) -> str:
    if pa.types.is_signed_integer(column) or pa.types.is_decimal128(column):
        return "exact"
    if pa.types.is_timestamp(column):
        return "timestamp" if column.unit == "us" else ""
    plain = {
        pa.string(): "text",
        pa.bool_(): "boolean",
        pa.float64(): "double",
        pa.date32(): "date",
    }
    return plain.get(column, "")


class _NotPushable(Exception):
    pass


@dataclass
class _Translation:
    """Of one condition. Unless it is `strict`, no cast in it fails."""

    recognizer: Recognizer
    strict: bool = False
    source: Source | None = None
    #: Conditions, one of which holds wherever a cast would fail.
    failures: list[str] = field(default_factory=list)

    @property
    def filters(self) -> list[str]:
        """Those of the scan that the condition belongs to."""
        assert self.source
        return self.source.filters

    def condition(self, node: Node) -> str:
        if node["class"] == "CONJUNCTION":
            word = " and " if node["type"] == "CONJUNCTION_AND" else " or "
            return f"({word.join(map(self.condition, node['children']))})"
        if node["type"] == "OPERATOR_NOT":
            return f"not ({self.condition(node['children'][0])})"
        if term := self.recognizer.condition(node):
            text, kind = self._term(term)
        elif test := terms.test_of(node):
            text, kind = self._operand(test.operand)
            pattern = _LITERALS.get(kind, "$^")
            fits = all(re.fullmatch(pattern, literal, re.DOTALL) for literal in test.literals)
            if not fits or ("like" in test.text.split()[:2] and kind != "text"):
                raise _NotPushable
            text, kind = (
                f"({text}) {test.text}" if kind == "boolean" else f"{text} {test.text}",
                "boolean",
            )
        else:
            text, kind = self._operand(node)
        if kind != "boolean":
            raise _NotPushable
        return text

    def _operand(self, node: Node) -> tuple[str, str]:
        if term := self.recognizer.term(node):
            return self._term(term)
        text, stored = self._stored(node)
        return text, _kind_of(stored.type)

    def _term(self, term: Term) -> tuple[str, str]:
        root, _ = self._stored(term.path.root)
        if self.recognizer.path(term.path.root) is None:
            raise _NotPushable
        operand = term.path.text(root)
        if term.fails:
            self.failures.append(term.fails(operand))
        form = term.form if self.strict else term.lenient or term.form
        return form(operand), _KINDS_OF_TERMS.get(term.type.partition("(")[0], "")

    def _stored(self, node: Node) -> tuple[str, pa.Field]:
        scope = self.recognizer.scope
        binding = scope.bind(node)
        if not binding or binding.scope is not scope or not binding.relation.filterable:
            raise _NotPushable
        stored, source = binding.stored(), binding.column.source
        is_scanned = source and binding.column.is_direct()
        if not stored or not is_scanned or self.source not in (None, source):
            raise _NotPushable
        self.source = source
        return stored


def _conjuncts(node: Node) -> list[Node]:
    if node["type"] != "CONJUNCTION_AND":
        return [node]
    return [conjunct for child in node["children"] for conjunct in _conjuncts(child)]


def push_filters(where: Node, recognizer: Recognizer, is_outermost: bool) -> Node | None:
    """Gives what is left for DuckDB."""
    left: list[Node] = []
    fallible: list[tuple[Node, str, _Translation]] = []
    for conjunct in _conjuncts(where):
        translation = _Translation(recognizer)
        try:
            text = translation.condition(conjunct)
        except _NotPushable:
            left.append(conjunct)
            continue
        if translation.failures:
            fallible.append((conjunct, text, translation))
        else:
            translation.filters.append(text)

    # A cast may fail in the scan only on a row that every order of evaluation would cast.
    casts = {failure for *_, translation in fallible for failure in translation.failures}
    is_last = is_outermost and not left and len(recognizer.scope.relations) == len(casts) == 1
    if is_last and all(terms.test_of(conjunct) for conjunct, *_ in fallible):
        filters = fallible[0][2].filters
        if filters:
            # The scan's AND would go on with a row for which its left side is NULL.
            filters.append(f"({' and '.join(filters)}) <=> true")
        filters += (_Translation(recognizer, strict=True).condition(it) for it, *_ in fallible)
        return None
    for conjunct, text, translation in fallible:
        translation.filters.append(f"({' or '.join([text, *dict.fromkeys(translation.failures)])})")
        left.append(conjunct)
    if len(left) > 1:
        return tree.build("a and b") | {"children": left}
    return left[0] if left else None
